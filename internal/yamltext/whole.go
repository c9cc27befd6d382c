package yamltext

import (
	"bytes"
	"errors"
	"io"
	"regexp"

	yamlv3 "gopkg.in/yaml.v3"
)

// unindentedBlock matches the start of a mapping or list in block style, in the first column.
var unindentedBlock = regexp.MustCompile(`\A(?:(?:---)? *(?:#.*)?\n)*(?:\w|- )`)

// checkWhole fails if text goes on after its first YAML document. The converter
// to JSON would drop the rest without a word.
func checkWhole(text []byte) error {
	// Only a ... line can end such a block early, so the usual document is not parsed twice.
	if unindentedBlock.Match(text) && !bytes.Contains(text, []byte("\n...")) {
		return nil
	}
	var node yamlv3.Node
	decoder := yamlv3.NewDecoder(bytes.NewReader(text))
	// An error in the first document is for the converter to report.
	if parsed := decoder.Decode(&node) == nil; parsed && !errors.Is(decoder.Decode(&node), io.EOF) {
		return errors.New("more text follows the end of the object; check the indentation, or if it is another object, put a --- line before it")
	}
	return nil
}
