package kube

import (
	"bytes"
	"encoding/json"
	"fmt"
	"regexp"
)

// maxObjectMiB is the most that an API server accepts for one object. The YAML parser can need over a hundred times
// its input in memory, so it is never given more than this.
const maxObjectMiB = 3

var errTooLarge = limitError{fmt.Errorf("one object in YAML may have at most %d MiB; "+
	"a larger List must be JSON, or in block style as kubectl prints it", maxObjectMiB)}

// itemsKey matches the key of a List's items, and captures the first item's indentation and dash.
var itemsKey = regexp.MustCompile(`(?m)^items: *(?:#.*)?\n(?: *(?:#.*)?\n)*( *-)\s`)

// largeList converts a List in block style one item at a time.
func (r *YAMLReader) largeList(text []byte) ([]byte, error) {
	match := itemsKey.FindSubmatchIndex(text)
	if match == nil {
		return nil, errTooLarge
	}
	items, after := splitItems(text[match[2]:], text[match[2]:match[3]])
	list, err := decodePart[map[string]json.RawMessage](r, append(bytes.Clone(text[:match[2]]), after...))
	if err != nil {
		return nil, err
	}
	if string(list["items"]) != "null" {
		return nil, errTooLarge
	}
	var converted []json.RawMessage
	for i, item := range items {
		listOfOne, err := decodePart[[]json.RawMessage](r, item)
		if err != nil {
			return nil, fmt.Errorf("items[%d], read on its own as the List has over %d MiB: %w", i, maxObjectMiB, err)
		}
		converted = append(converted, listOfOne...)
	}
	if list["items"], err = json.Marshal(converted); err != nil {
		return nil, err
	}
	return json.Marshal(list)
}

// splitItems cuts text before each line that starts with dash, up to the List's next key, with which after begins.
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

func decodePart[T any](r *YAMLReader, text []byte) (value T, err error) {
	if len(text) > maxObjectMiB<<20 {
		return value, errTooLarge
	}
	doc, err := r.toJSON(text, false)
	if err != nil {
		return value, err
	}
	return Decode[T](doc)
}
