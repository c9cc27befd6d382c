package kube

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	yamlv3 "gopkg.in/yaml.v3"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/yaml"
)

// YAMLReader turns YAML or JSON, as users save it, into JSON documents. Kubernetes' libraries split and convert the
// text. It adds one limit on the size of all its inputs, and errors that name the cause and quote no private key.
type YAMLReader struct {
	limitMiB, left int
}

// NewYAMLReader returns a YAMLReader that accepts limitMiB in all, counting what YAML
// aliases expand to.
func NewYAMLReader(limitMiB int) *YAMLReader {
	return &YAMLReader{limitMiB: limitMiB, left: limitMiB << 20}
}

type limitError struct{ error }

// IsPastLimit reports whether err says that the input is past a limit, and not that it is malformed.
func IsPastLimit(err error) bool { return errors.As(err, &limitError{}) }

// Manifests calls each for every document that is not empty. As for kubectl,
// JSON objects may follow each other with or without a --- line between them.
func (r *YAMLReader) Manifests(in io.Reader, each func(doc []byte) error) error {
	return r.documents(in, false, each)
}

// Strict is Manifests for settings: it refuses a repeated key, which would silently drop the first value.
func (r *YAMLReader) Strict(in io.Reader, each func(doc []byte) error) error {
	return r.documents(in, true, each)
}

func (r *YAMLReader) documents(in io.Reader, strict bool, each func(doc []byte) error) error {
	text, err := r.text(in)
	if err != nil {
		return err
	}
	done := 0
	emit := func(doc []byte) (err error) {
		if string(doc) != "null" {
			err = each(doc)
		}
		if err == nil {
			done++
		}
		return err
	}
	for parts := utilyaml.NewYAMLReader(bufio.NewReader(bytes.NewReader(text))); err == nil; {
		var part []byte
		if part, err = parts.Read(); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			err = explainSyntax(err)
		} else {
			err = r.part(part, strict, emit)
		}
	}
	if done > 0 {
		return fmt.Errorf("document %d: %w", done+1, err)
	}
	return err
}

// part emits the documents in the text between two --- lines.
func (r *YAMLReader) part(text []byte, strict bool, emit func(doc []byte) error) (err error) {
	if !strict {
		if text, err = emitJSON(text, emit); err != nil || len(text) == 0 {
			return err
		}
	}
	var doc []byte
	if len(text) > maxObjectMiB<<20 {
		doc, err = r.largeList(text)
	} else {
		doc, err = r.toJSON(text, strict)
	}
	if err != nil {
		return explainSyntax(err)
	}
	return emit(doc)
}

// emitJSON emits the JSON objects that text starts with, and returns the rest, which is for the YAML parser.
func emitJSON(text []byte, emit func(doc []byte) error) (rest []byte, err error) {
	// The splitter leaves a --- line in place if nothing comes before it.
	objects := bytes.TrimPrefix(text, []byte("---\n"))
	if !utilyaml.IsJSONBuffer(objects) {
		return text, nil
	}
	// Most of what kubectl prints is indentation, which each later decoding would scan again.
	if compact := new(bytes.Buffer); json.Compact(compact, objects) == nil {
		return nil, emit(compact.Bytes())
	}
	for decoder := json.NewDecoder(bytes.NewReader(objects)); err == nil; {
		var object json.RawMessage
		if decoder.Decode(&object) != nil {
			break
		}
		err = emit(object)
		if text = bytes.TrimLeft(objects[decoder.InputOffset():], " \t\n"); !utilyaml.IsJSONBuffer(text) {
			break
		}
	}
	return text, err
}

// toJSON converts one YAML document as kubectl does.
func (r *YAMLReader) toJSON(text []byte, strict bool) ([]byte, error) {
	if err := r.check(text); err != nil {
		return nil, err
	}
	if strict {
		return yaml.YAMLToJSONStrict(text)
	}
	return yaml.YAMLToJSON(text)
}

// text reads in as UTF-8 with LF line ends.
func (r *YAMLReader) text(in io.Reader) ([]byte, error) {
	decoded := transform.NewReader(in, unicode.BOMOverride(transform.Nop))
	text, err := io.ReadAll(io.LimitReader(decoded, int64(r.left)+1))
	if err != nil {
		return nil, err
	}
	if r.left -= len(text); r.left < 0 {
		return nil, limitError{fmt.Errorf("the input is larger than the limit of %d MiB", r.limitMiB)}
	}
	// The splitter of documents drops a last line that has no line end and fills
	// its buffer exactly. Unlike YAML, it also does not end a line at a lone CR.
	if !bytes.HasSuffix(text, []byte("\n")) {
		text = append(text, '\n')
	}
	if bytes.Contains(text, []byte("\r")) {
		text = bytes.ReplaceAll(bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n")), []byte("\r"), []byte("\n"))
	}
	return text, nil
}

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
