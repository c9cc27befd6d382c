package report

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	"golang.org/x/exp/maps"
	"golang.org/x/exp/slices"
	yamlv3 "gopkg.in/yaml.v3"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/maistra/ior-labelsync/cmd/ior/internal/input"
	"github.com/maistra/ior-labelsync/internal/kube"
	"github.com/maistra/ior-labelsync/internal/route"
)

// WriteManifests writes a YAML document for each Route.
func WriteManifests(w io.Writer, routes ...*route.Route) error {
	for _, r := range routes {
		fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(r)
		if err != nil {
			return err
		}
		if r.CreationTimestamp.IsZero() {
			unstructured.RemoveNestedField(fields, "metadata", "creationTimestamp")
		}
		if err := writeYAML(w, fields); err != nil {
			return err
		}
	}
	return nil
}

// writeYAML escapes the control and format characters that the encoder leaves raw.
func writeYAML(w io.Writer, fields map[string]any) error {
	var text strings.Builder
	encoder := yamlv3.NewEncoder(&text)
	encoder.SetIndent(2)
	if err := errors.Join(encoder.Encode(withQuotes(fields)), encoder.Close()); err != nil {
		return err
	}
	lines := kube.Map(strings.Split(text.String(), "\n"), route.Printable)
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
		return kube.Map(value, withQuotes)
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

// redact hides the private key of r, which must be a copy. It leaves the original's spec and annotations as they are.
func redact(r *route.Route) {
	secret := secretAnnotations(r)
	r.Annotations = maps.Clone(r.Annotations)
	for _, name := range secret {
		r.Annotations[name] = input.Redacted
	}
	// JSON can spell the field's name only plainly or with escapes, and this spares most Routes the decoding.
	if bytes.Contains(r.Spec, []byte("key")) || bytes.Contains(r.Spec, []byte(`\u`)) {
		// The editor finds the key even if the rest of the spec is malformed.
		if spec := route.EditSpec(r.Spec); slices.Contains(spec.Fields("tls"), "key") {
			spec.SetString(input.Redacted, "tls", "key")
			r.Spec = spec.JSON()
		}
	}
}

// appliedKey matches the key in the manifest that kubectl or kapp keeps in an
// annotation. That can be an older key than the Route's own.
var appliedKey = regexp.MustCompile(`(?s)"tls"\s*:.*"key"\s*:`)

// compressedManifest is where Fleet keeps the manifest, in a form that cannot be searched.
const compressedManifest = "objectset.rio.cattle.io/applied"

// secretAnnotations names the annotations of r that may hold a private key.
func secretAnnotations(r *route.Route) []string {
	tls := route.SpecOf(r).TLS
	return kube.Filter(maps.Keys(r.Annotations), func(name string) bool {
		value := r.Annotations[name]
		return !route.IsOwnAnnotation(name) && (name == compressedManifest || strings.Contains(value, "PRIVATE KEY") ||
			appliedKey.MatchString(value) || tls != nil && tls.Key != "" && strings.Contains(value, tls.Key))
	})
}
