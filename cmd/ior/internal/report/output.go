package report

import (
	"bytes"
	"fmt"
	"io"

	"github.com/maistra/ior-labelsync/cmd/ior/internal/output"
	"github.com/maistra/ior-labelsync/cmd/ior/internal/parallel"
	"github.com/maistra/ior-labelsync/internal/route"
)

// Formats holds the ways to print a Report, by the value of -o.
var Formats = map[string]func(io.Writer, Report) error{
	"table": func(w io.Writer, r Report) error { return writeTable(w, r, false) },
	"wide":  func(w io.Writer, r Report) error { return writeTable(w, r, true) },
	"yaml":  writeRoutes,
	"json":  writeJSON,
}

// writeJSON encodes a batch of Routes at a time, since the text of all can be far larger than the Report.
func writeJSON(w io.Writer, report Report) error {
	const routesKey, indent, batch = "\n  \"routes\": [", "    ", 64
	routes := report.Routes
	report.Routes = []Route{}
	frame, err := output.JSON(report, "")
	if err != nil {
		return err
	}
	// No string holds a raw line end, so this is the key itself.
	head, tail, _ := bytes.Cut(frame, []byte(routesKey))
	if _, err := fmt.Fprintf(w, "%s%s", head, routesKey); err != nil {
		return err
	}
	type encoded struct {
		text []byte
		err  error
	}
	encode := func(r Route) encoded {
		text, err := output.JSON(r, indent)
		return encoded{text, err}
	}
	write := func(i int, e encoded) error {
		if e.err != nil {
			return e.err
		}
		end := ","
		if i == len(routes)-1 {
			end = "\n  "
		}
		_, err := fmt.Fprintf(w, "\n%s%s%s", indent, e.text, end)
		return err
	}
	if err := parallel.InOrder(routes, batch, encode, write); err != nil {
		return err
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
		if err := output.WriteManifest(w, r.Result); err != nil {
			return err
		}
	}
	return nil
}
