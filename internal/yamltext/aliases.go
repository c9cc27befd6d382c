package yamltext

import (
	"bytes"
	"fmt"

	yamlv3 "gopkg.in/yaml.v3"
)

// toJSON measures a document's aliases before convert expands them. The decoder
// bounds how many nodes they may add, but not how many bytes.
func (r *Reader) toJSON(doc []byte, convert func([]byte) ([]byte, error)) ([]byte, error) {
	if bytes.Contains(doc, []byte("&")) {
		var root yamlv3.Node
		if err := yamlv3.Unmarshal(doc, &root); err != nil {
			return nil, err
		}
		if r.charge(&root, false); r.left < 0 {
			return nil, fmt.Errorf("YAML aliases expand past the limit of %d MiB", r.limitMiB)
		}
	}
	if err := checkWhole(doc); err != nil {
		return nil, err
	}
	return convert(doc)
}

// nodeCost stands for the memory of one decoded node. It also bounds the depth
// of charge on an alias that contains itself.
const nodeCost = 256

func (r *Reader) charge(node *yamlv3.Node, aliased bool) {
	if aliased {
		r.left -= nodeCost + len(node.Value)
	}
	if r.left < 0 {
		return
	}
	if node.Alias != nil {
		r.charge(node.Alias, true)
	}
	for _, child := range node.Content {
		r.charge(child, aliased)
	}
}
