package report

import (
	"bytes"
	"fmt"
	"io"

	"github.com/maistra/ior-labelsync/cmd/ior/internal/explain"
	"github.com/maistra/ior-labelsync/internal/route"
)

// Formats holds the ways to print a Report, by the value of -o.
var Formats = map[string]func(io.Writer, Report) error{
	"table": func(w io.Writer, r Report) error { return writeTable(w, r, false) },
	"wide":  func(w io.Writer, r Report) error { return writeTable(w, r, true) },
	"yaml":  writeRoutes,
	"json":  writeJSON,
}

// writeJSON encodes one Route at a time, since the text of all can be far larger than the Report.
func writeJSON(w io.Writer, report Report) error {
	const routesKey, indent = "\n  \"routes\": [", "    "
	routes := report.Routes
	report.Routes = []Route{}
	frame, err := explain.JSON(report, "")
	if err != nil {
		return err
	}
	// No string holds a raw line end, so this is the key itself.
	head, tail, _ := bytes.Cut(frame, []byte(routesKey))
	if _, err := fmt.Fprintf(w, "%s%s", head, routesKey); err != nil {
		return err
	}
	for i, r := range routes {
		text, err := explain.JSON(r, indent)
		if err != nil {
			return err
		}
		end := ","
		if i == len(routes)-1 {
			end = "\n  "
		}
		if _, err := fmt.Fprintf(w, "\n%s%s%s", indent, text, end); err != nil {
			return err
		}
	}
	_, err = fmt.Fprintf(w, "%s\n", tail)
	return err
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
		if err := WriteManifest(w, r.Result); err != nil {
			return err
		}
	}
	return nil
}
