package yamltext

import (
	"bytes"
	"encoding/json"
	"fmt"
	"regexp"

	"sigs.k8s.io/yaml"
)

// MaxObjectMiB is the size of the largest object that Manifests reads from YAML.
// It is also the most that an API server accepts. The YAML parser can need over
// a hundred times its input in memory, so it is never given more than this.
const MaxObjectMiB = 3

var errTooLarge = fmt.Errorf("one object in YAML may have at most %d MiB; a larger List must be JSON, or in block style as kubectl prints it", MaxObjectMiB)

// itemsKey matches the key of a List's items, and captures the first item's indentation and dash.
var itemsKey = regexp.MustCompile(`(?m)^items: *(?:#.*)?\n(?: *(?:#.*)?\n)*( *-)\s`)

// largeList converts a List in block style one item at a time.
func (r *Reader) largeList(text []byte) ([]byte, error) {
	match := itemsKey.FindSubmatchIndex(text)
	if match == nil {
		return nil, errTooLarge
	}
	items, after := splitItems(text[match[2]:], text[match[2]:match[3]])

	var list map[string]json.RawMessage
	if err := r.decodePart(append(bytes.Clone(text[:match[2]]), after...), &list); err != nil {
		return nil, err
	}
	if string(list["items"]) != "null" {
		return nil, errTooLarge
	}
	var converted []json.RawMessage
	for i, plain := range convertPlain(items) {
		// An item reads as a list of one.
		var one []json.RawMessage
		if plain != nil && json.Unmarshal(plain, &one) == nil {
			converted = append(converted, one...)
			continue
		}
		if err := r.decodePart(items[i], &one); err != nil {
			return nil, fmt.Errorf("items[%d], read on its own as the List has over %d MiB: %w", i, MaxObjectMiB, err)
		}
		converted = append(converted, one...)
	}
	var err error
	if list["items"], err = json.Marshal(converted); err != nil {
		return nil, err
	}
	return json.Marshal(list)
}

// splitItems cuts text before each line that starts with dash, up to the next
// key of the List, with which after begins.
func splitItems(text, dash []byte) (items [][]byte, after []byte) {
	start, end := 0, 0
	for end < len(text) && bytes.IndexByte([]byte(" \t\n#-"), text[end]) >= 0 {
		line, _, _ := bytes.Cut(text[end:], []byte("\n"))
		if end > start && bytes.HasPrefix(line, dash) {
			items, start = append(items, text[start:end]), end
		}
		end += len(line) + 1 // every line of a document has its line end
	}
	return append(items, text[start:end]), text[end:]
}

func (r *Reader) decodePart(text []byte, into any) error {
	if len(text) > MaxObjectMiB<<20 {
		return errTooLarge
	}
	doc, err := r.toJSON(text, yaml.YAMLToJSON)
	if err != nil {
		return err
	}
	return explain(json.Unmarshal(doc, into))
}
