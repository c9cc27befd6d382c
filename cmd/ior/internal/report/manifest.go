package report

import (
	"errors"
	"fmt"
	"io"
	"strings"

	yamlv3 "gopkg.in/yaml.v3"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/maistra/ior-labelsync/internal/route"
)

// WriteManifest writes r as a YAML document.
func WriteManifest(w io.Writer, r *route.Route) error {
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(r)
	if err != nil {
		return err
	}
	if r.CreationTimestamp.IsZero() {
		unstructured.RemoveNestedField(fields, "metadata", "creationTimestamp")
	}
	return writeYAML(w, fields)
}

// writeYAML escapes the control and format characters that the encoder leaves raw.
func writeYAML(w io.Writer, fields map[string]any) error {
	var text strings.Builder
	encoder := yamlv3.NewEncoder(&text)
	encoder.SetIndent(2)
	if err := errors.Join(encoder.Encode(withQuotes(fields)), encoder.Close()); err != nil {
		return err
	}
	lines := strings.Split(text.String(), "\n")
	for i := range lines {
		lines[i] = route.Printable(lines[i])
	}
	_, err := fmt.Fprintf(w, "---\n%s", strings.Join(lines, "\n"))
	return err
}

// withQuotes puts in double quotes each string in value that needs escapes, or that a block would not keep as it is.
func withQuotes(value any) any {
	switch value := value.(type) {
	case map[string]any:
		quoted := make(map[any]any, len(value))
		for key, field := range value {
			quoted[withQuotes(key)] = withQuotes(field)
		}
		return quoted
	case []any:
		quoted := make([]any, len(value))
		for i, item := range value {
			quoted[i] = withQuotes(item)
		}
		return quoted
	case string:
		if oneLine := strings.ReplaceAll(value, "\n", " "); route.Printable(oneLine) != oneLine || strings.HasPrefix(oneLine, " ") || value == "<<" {
			return quotedString(value)
		}
	}
	return value
}

type quotedString string

// MarshalYAML implements yamlv3.Marshaler.
func (s quotedString) MarshalYAML() (any, error) {
	return &yamlv3.Node{Kind: yamlv3.ScalarNode, Style: yamlv3.DoubleQuotedStyle, Value: string(s)}, nil
}
