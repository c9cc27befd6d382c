package explain

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"strconv"
	"strings"
	"text/tabwriter"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/maistra/ior-labelsync/internal/route"
)

// This file prints what users wrote so that it stays text: it cannot drive a terminal or reorder a line.

// Table aligns rows of Printable cells. Flush writes them.
type Table struct{ *tabwriter.Writer }

// NewTable returns a Table that writes to w.
func NewTable(w io.Writer) Table { return Table{tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)} }

// Row adds a row.
func (t Table) Row(cells ...string) {
	for i := range cells {
		cells[i] = route.Printable(cells[i])
	}
	_, _ = fmt.Fprintln(t, strings.Join(cells, "\t"))
}

// JSON returns value as indented JSON, each line but the first after prefix. It escapes the control and format
// characters that encoding/json leaves raw.
func JSON(value any, prefix string) ([]byte, error) {
	text, err := json.MarshalIndent(value, prefix, "  ")
	if err != nil || bytes.IndexFunc(text, isHidden) < 0 {
		return text, err
	}
	var escaped []byte
	for _, r := range string(text) {
		if !isHidden(r) {
			escaped = utf8.AppendRune(escaped, r)
			continue
		}
		for _, unit := range utf16.Encode([]rune{r}) {
			escaped = fmt.Appendf(escaped, `\u%04x`, unit)
		}
	}
	return escaped, nil
}

// isHidden reports whether r is a control or format character beyond ASCII.
func isHidden(r rune) bool { return r > '~' && !strconv.IsGraphic(r) }
