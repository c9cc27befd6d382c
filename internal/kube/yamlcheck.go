package kube

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"

	yamlv3 "gopkg.in/yaml.v3"
)

// unindentedBlock matches the start of a mapping or list in block style, in the first column.
var unindentedBlock = regexp.MustCompile(`\A(?:(?:---)? *(?:#.*)?\n)*(?:\w|- )`)

// check looks for the two things that Kubernetes' converter to JSON lets pass: aliases that expand to any number of
// bytes, and text after the end of the document, which it would drop without a word.
func (r *YAMLReader) check(text []byte) error {
	// The usual document need not be parsed twice: it has no alias, and only a "..." line could end it early.
	if unindentedBlock.Match(text) && !bytes.Contains(text, []byte("\n...")) && !bytes.Contains(text, []byte("&")) {
		return nil
	}
	var root yamlv3.Node
	decoder := yamlv3.NewDecoder(bytes.NewReader(text))
	if err := decoder.Decode(&root); errors.Is(err, io.EOF) {
		return nil
	} else if err != nil {
		return err
	}
	if r.chargeAliases(&root, false); r.left < 0 {
		return limitError{fmt.Errorf("YAML aliases expand past the limit of %d MiB", r.limitMiB)}
	}
	if !errors.Is(decoder.Decode(&root), io.EOF) {
		return errors.New("more text follows the end of the object; " +
			"check the indentation, or if it is another object, put a --- line before it")
	}
	return nil
}

// nodeCost is about the memory of one decoded node. Charging it also ends the descent into an alias that contains itself.
const nodeCost = 256

func (r *YAMLReader) chargeAliases(node *yamlv3.Node, aliased bool) {
	if aliased {
		r.left -= nodeCost + len(node.Value)
	}
	if r.left < 0 {
		return
	}
	if node.Alias != nil {
		r.chargeAliases(node.Alias, true)
	}
	for _, child := range node.Content {
		r.chargeAliases(child, aliased)
	}
}
