package report

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/yaml"

	"github.com/maistra/ior-labelsync/cmd/ior/internal/explain"
	"github.com/maistra/ior-labelsync/internal/route"
)

// WriteManifest writes r as a YAML document.
func WriteManifest(w io.Writer, r *route.Route) error {
	text, err := manifest(r)
	if err == nil {
		_, err = fmt.Fprintf(w, "---\n%s", text)
	}
	return err
}

func manifest(r *route.Route) ([]byte, error) {
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(r)
	if err != nil {
		return nil, err
	}
	if r.CreationTimestamp.IsZero() {
		unstructured.RemoveNestedField(fields, "metadata", "creationTimestamp")
	}
	text, err := json.MarshalIndent(fields, "", "  ")
	if err != nil {
		return nil, err
	}
	// These two line separators are the hidden characters that encoding/json has escaped already.
	separators := bytes.Contains(text, []byte(`\u2028`)) || bytes.Contains(text, []byte(`\u2029`))
	if !separators && bytes.IndexFunc(text, explain.IsHidden) < 0 {
		return yaml.JSONToYAML(text)
	}
	// The YAML encoder leaves some hidden characters raw. Flow style is YAML too.
	var escaped strings.Builder
	for _, r := range string(text) {
		if explain.IsHidden(r) {
			escaped.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		} else {
			escaped.WriteRune(r)
		}
	}
	return []byte(escaped.String() + "\n"), nil
}
