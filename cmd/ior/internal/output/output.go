// Package output prints what users wrote so that it stays text: it cannot drive
// a terminal, reorder a line, or show a private key.
package output

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"strconv"
	"strings"
	"text/tabwriter"
	"unicode/utf16"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/yaml"

	"github.com/maistra/ior-labelsync/internal/route"
)

// Printable escapes what would move a terminal's cursor or start another line.
func Printable(text string) string {
	if strings.IndexFunc(text, func(r rune) bool { return !strconv.IsPrint(r) }) < 0 {
		return text
	}
	return strconv.Quote(text)
}

// Some lists the first few of names, and counts the rest.
func Some(names []string) string {
	const most = 3
	if len(names) <= most {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
}

// Table aligns rows of Printable cells. Flush writes them.
type Table struct{ *tabwriter.Writer }

// NewTable returns a Table that writes to w.
func NewTable(w io.Writer) Table { return Table{tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)} }

// Row adds a row.
func (t Table) Row(cells ...string) {
	for i := range cells {
		cells[i] = Printable(cells[i])
	}
	_, _ = fmt.Fprintln(t, strings.Join(cells, "\t"))
}

// JSON returns value as indented JSON, each line but the first after prefix.
func JSON(value any, prefix string) ([]byte, error) {
	text, err := json.MarshalIndent(value, prefix, "  ")
	return escape(text, func(r rune) string {
		var units string
		for _, unit := range utf16.Encode([]rune{r}) {
			units += fmt.Sprintf(`\u%04x`, unit)
		}
		return units
	}), err
}

// isHidden reports whether r is a control or format character that encoding/json leaves raw.
func isHidden(r rune) bool { return r > '~' && !strconv.IsGraphic(r) }

// hasHidden skips the ASCII at the start, which is usually all of text.
func hasHidden(text []byte) bool {
	for i, b := range text {
		if b > '~' {
			return bytes.IndexFunc(text[i:], isHidden) >= 0
		}
	}
	return false
}

// escape replaces the hidden characters in JSON, all of which are within strings.
func escape(text []byte, as func(rune) string) []byte {
	if !hasHidden(text) {
		return text
	}
	var escaped bytes.Buffer
	for _, r := range string(text) {
		if isHidden(r) {
			escaped.WriteString(as(r))
		} else {
			escaped.WriteRune(r)
		}
	}
	return escaped.Bytes()
}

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
	if !separators && !hasHidden(text) {
		return yaml.JSONToYAML(text)
	}
	// The YAML encoder leaves some hidden characters raw. Flow style is YAML too.
	return append(escape(text, func(r rune) string { return strings.Trim(strconv.QuoteRuneToASCII(r), "'") }), '\n'), nil
}
