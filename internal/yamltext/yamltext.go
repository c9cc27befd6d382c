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
	"regexp"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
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

// Manifests calls each for every document that is not empty. As for kubectl,
// JSON objects may follow each other with or without a --- line between them.
func (r *Reader) Manifests(in io.Reader, each func(doc []byte) error) error {
	return r.documents(in, true, each, func(text []byte) (doc, rest []byte, err error) {
		if object, rest := cutJSON(text); object != nil {
			return object, rest, nil
		}
		if len(text) > MaxObjectMiB<<20 {
			doc, err = r.largeList(text)
		} else {
			doc, err = r.toJSON(text, yaml.YAMLToJSON)
		}
		return doc, nil, err
	})
}

// cutJSON returns the JSON object that text starts with, and what follows it.
// The object is nil for YAML, even if that is in flow style and so starts with a brace too.
func cutJSON(text []byte) (object json.RawMessage, rest []byte) {
	text, isJSON := startsLikeJSON(text)
	if !isJSON {
		return nil, nil
	}
	decoder := json.NewDecoder(bytes.NewReader(text))
	if decoder.Decode(&object) != nil {
		return nil, nil
	}
	return object, bytes.TrimLeft(text[decoder.InputOffset():], " \t\n")
}

// startsLikeJSON reports whether text starts with a brace. It returns text without
// the --- line that the splitter leaves in place if nothing comes before it.
func startsLikeJSON(text []byte) ([]byte, bool) {
	text = bytes.TrimPrefix(text, []byte("---\n"))
	return text, utilyaml.IsJSONBuffer(text)
}

// Strict is Manifests for settings: it refuses a repeated key, which would
// silently drop the first value.
func (r *Reader) Strict(in io.Reader, each func(doc []byte) error) error {
	return r.documents(in, false, each, func(text []byte) (doc, rest []byte, err error) {
		doc, err = r.toJSON(text, yaml.YAMLToJSONStrict)
		return doc, nil, err
	})
}

// documents splits the input at its --- lines. first converts the first
// document of such a part, and returns what is left of the part. With parallel,
// it is skipped for the parts that convertPlain can do.
func (r *Reader) documents(in io.Reader, parallel bool, each func([]byte) error, first func(text []byte) (doc, rest []byte, err error)) error {
	text, err := r.text(in)
	if err != nil {
		return err
	}
	input := parts{reader: utilyaml.NewYAMLReader(bufio.NewReader(bytes.NewReader(text))), convert: parallel}
	var rest []byte
	for n := 1; ; n++ {
		var doc []byte
		if len(rest) == 0 {
			if rest, doc, err = input.next(); errors.Is(err, io.EOF) {
				return nil
			}
		}
		if doc != nil {
			rest = nil
		} else if err == nil {
			doc, rest, err = first(rest)
		}
		if err != nil {
			err = explainSyntax(err)
		} else if string(doc) != "null" {
			err = each(doc)
		}
		if err != nil && n > 1 {
			return fmt.Errorf("document %d: %w", n, err)
		} else if err != nil {
			return err
		}
	}
}

// quotesInput matches the parser's errors that go on to quote the input, which
// may be a private key.
var quotesInput = regexp.MustCompile(`^.*?(invalid Yaml document separator|invalid map key|[Uu]nsupported map key|cannot decode !!\w+|unknown anchor)`)

func explainSyntax(err error) error {
	if start := quotesInput.FindString(err.Error()); start != "" {
		err = errors.New(start)
	}
	switch text := err.Error(); {
	case strings.Contains(text, "did not find expected alphabetic"), strings.Contains(text, "unknown anchor"):
		return fmt.Errorf("%w; if a value starts with *, put it in quotes", err)
	case strings.Contains(text, "invalid map key"):
		return fmt.Errorf("%w; if this is a template with {{ }}, render it first", err)
	case strings.Contains(text, "cannot start any token"):
		return fmt.Errorf("%w; look for a tab in the indentation, a Markdown fence, or an unquoted @ or %%", err)
	case strings.Contains(text, "mapping values are not allowed"):
		return fmt.Errorf("%w; look at this line and the one before for wrong indentation, a no-break space, a // comment or an unquoted colon", err)
	case strings.Contains(text, "document separator"):
		return fmt.Errorf("%w; a line that starts with --- must hold nothing else", err)
	}
	return err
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
