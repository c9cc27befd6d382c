// Package yamltext turns YAML or JSON, as users save it, into JSON documents,
// within a limit on their size.
package yamltext

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	yamlv3 "gopkg.in/yaml.v3"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/yaml"
)

// Reader reads any number of inputs against one limit.
type Reader struct {
	limitMiB, left int
}

// NewReader returns a Reader that accepts limitMiB in all, counting what YAML
// aliases expand to.
func NewReader(limitMiB int) *Reader {
	return &Reader{limitMiB: limitMiB, left: limitMiB << 20}
}

// Manifests calls each for every document that is not empty, decoded as
// kubectl decodes it.
func (r *Reader) Manifests(in io.Reader, each func(doc []byte) error) error {
	text, err := r.text(in)
	if err != nil {
		return err
	}
	if !utilyaml.IsJSONBuffer(text) {
		if err := r.chargeAliases(text); err != nil {
			return err
		}
	}
	decoder := utilyaml.NewYAMLOrJSONDecoder(bytes.NewReader(text), len(text))
	return visit(each, func() ([]byte, error) {
		var doc json.RawMessage
		err := decoder.Decode(&doc)
		return doc, err
	})
}

// Strict is Manifests for settings: it takes flow-style YAML, and refuses a
// repeated key, which would silently drop the first value.
func (r *Reader) Strict(in io.Reader, each func(doc []byte) error) error {
	text, err := r.text(in)
	if err != nil {
		return err
	}
	if err := r.chargeAliases(text); err != nil {
		return err
	}
	documents := split(text)
	return visit(each, func() ([]byte, error) {
		doc, err := documents.Read()
		if err != nil {
			return nil, err
		}
		return yaml.YAMLToJSONStrict(doc)
	})
}

func split(text []byte) *utilyaml.YAMLReader {
	return utilyaml.NewYAMLReader(bufio.NewReader(bytes.NewReader(text)))
}

func visit(each func([]byte) error, next func() ([]byte, error)) error {
	for n := 1; ; n++ {
		doc, err := next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err == nil && len(doc) > 0 && string(doc) != "null" {
			err = each(doc)
		}
		if err == nil {
			continue
		}
		if text := err.Error(); strings.Contains(text, "did not find expected alphabetic") || strings.Contains(text, "unknown anchor") {
			err = fmt.Errorf("%w; if a value starts with *, put it in quotes", err)
		}
		if n > 1 {
			err = fmt.Errorf("document %d: %w", n, err)
		}
		return err
	}
}

func (r *Reader) text(in io.Reader) ([]byte, error) {
	decoded := transform.NewReader(in, unicode.BOMOverride(transform.Nop))
	text, err := io.ReadAll(io.LimitReader(decoded, int64(r.left)+1))
	if err != nil {
		return nil, err
	}
	if r.left -= len(text); r.left < 0 {
		return nil, fmt.Errorf("the input is larger than the limit of %d MiB", r.limitMiB)
	}
	// YAML also ends a line at a lone CR, but the splitter of documents does not.
	return bytes.ReplaceAll(bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n")), []byte("\r"), []byte("\n")), nil
}

// chargeAliases measures aliases before anything expands them. The decoder
// bounds how many nodes they may add, but not how many bytes.
func (r *Reader) chargeAliases(text []byte) error {
	documents := split(text)
	return visit(func(doc []byte) error {
		if !bytes.Contains(doc, []byte("&")) {
			return nil
		}
		var root yamlv3.Node
		if err := yamlv3.Unmarshal(doc, &root); err != nil {
			return err
		}
		if r.charge(&root, false); r.left < 0 {
			return fmt.Errorf("YAML aliases expand past the limit of %d MiB", r.limitMiB)
		}
		return nil
	}, documents.Read)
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
