package preview

import (
	"encoding/json"
	"fmt"
	"io"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/yaml"

	"github.com/maistra/ior-labelsync/pkg/route"
)

// Formats holds the ways to print a Report, by the value of -o.
var Formats = map[string]func(io.Writer, Report) error{
	"table": func(w io.Writer, r Report) error { return writeTable(w, r, false) },
	"wide":  func(w io.Writer, r Report) error { return writeTable(w, r, true) },
	"yaml":  writeRoutes,
	"json": func(w io.Writer, r Report) error {
		encoder := json.NewEncoder(w)
		encoder.SetIndent("", "  ")
		return encoder.Encode(r)
	},
}

// writeRoutes prints the Routes that exist afterwards.
func writeRoutes(w io.Writer, report Report) error {
	// A Route can be updated and then deleted, so its last entry counts.
	last := map[string]*route.Route{}
	for _, r := range report.Routes {
		last[r.key()] = r.Result
	}
	for _, r := range report.Routes {
		if r.Result == nil || r.Result != last[r.key()] {
			continue
		}
		fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(r.Result)
		if err != nil {
			return err
		}
		if r.Result.CreationTimestamp.IsZero() {
			unstructured.RemoveNestedField(fields, "metadata", "creationTimestamp")
		}
		text, err := yaml.Marshal(fields)
		if err != nil {
			return err
		}
		if _, err := fmt.Fprintf(w, "---\n%s", text); err != nil {
			return err
		}
	}
	return nil
}

// Printable escapes what would move a terminal's cursor or start another line.
func Printable(text string) string {
	if strings.IndexFunc(text, func(r rune) bool { return !strconv.IsPrint(r) }) < 0 {
		return text
	}
	return strconv.Quote(text)
}
