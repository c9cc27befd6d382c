package report

import (
	"fmt"
	"io"
	"strings"

	"github.com/maistra/ior-labelsync/cmd/ior/internal/explain"
	"github.com/maistra/ior-labelsync/cmd/ior/internal/simulate"
	"github.com/maistra/ior-labelsync/internal/kube"
	"github.com/maistra/ior-labelsync/internal/route"
	"github.com/maistra/ior-labelsync/pkg/labelsync"
)

// Write prints the Report as a table or a wide one, as yaml or as json.
func (r Report) Write(w io.Writer, format string) error {
	switch format {
	case "json":
		return r.writeJSON(w)
	case "yaml":
		return WriteManifests(w, r.results()...)
	}
	t := table{explain.NewTable(w), format == "wide"}
	t.routes(r.Routes)
	t.findings(r.Findings)

	s := r.Summary
	summary := fmt.Sprintf("%d to create, %d to update, %d to delete, %d unchanged", s.Create, s.Update, s.Delete, s.Unchanged)
	if n := len(r.Findings); n > 0 {
		summary += fmt.Sprintf("; findings: %d, failing --check: %d", n, s.Failures)
	}
	t.Row(summary)
	return t.Flush()
}

// results returns the Routes that exist afterwards. A Route can be updated and then deleted, so its last entry counts.
func (r Report) results() []*route.Route {
	last := map[key]*route.Route{}
	for _, entry := range r.Routes {
		last[key{Namespace: entry.Namespace, Name: entry.Name}] = entry.Result
	}
	all := kube.Map(r.Routes, func(entry Route) *route.Route { return entry.Result })
	return kube.Filter(all, func(result *route.Route) bool { return result != nil && result == last[result.Key()] })
}

// writeJSON encodes one Route at a time, since the text of all can be far larger than the Report.
func (r Report) writeJSON(w io.Writer) error {
	const routesKey, indent = "\n  \"routes\": [", "    "
	routes := r.Routes
	r.Routes = []Route{}
	frame, err := explain.JSON(r, "")
	if err != nil {
		return err
	}
	// No string holds a raw line end, so this is the key itself.
	head, tail, _ := strings.Cut(string(frame), routesKey)
	if _, err := fmt.Fprint(w, head+routesKey); err != nil {
		return err
	}
	for i, entry := range routes {
		text, err := explain.JSON(entry, indent)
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
	_, err = fmt.Fprintln(w, tail)
	return err
}

// The short table shows at most maxRoutes changes, and maxFindings findings of
// a type. With more Routes than that, it shows one of each kind of change, and
// of its keys only those that are not simply copied or kept.
const maxRoutes, maxFindings = 10, 5

const seeWide = "-o wide shows all"

type table struct {
	explain.Table
	wide bool
}

// WriteFindings prints the findings as the short table does.
func WriteFindings(w io.Writer, report Report) {
	t := table{Table: explain.NewTable(w)}
	t.findings(report.Findings)
	_ = t.Flush()
}

func (t table) routes(all []Route) {
	var routes []Route
	for _, action := range []route.Action{route.Delete, route.Update, route.Create, route.Unchanged} {
		if t.wide || action != route.Unchanged {
			routes = append(routes, kube.Filter(all, func(r Route) bool { return r.Action == action })...)
		}
	}
	if len(routes) == 0 {
		return
	}
	t.Row("ACTION", "ROUTE AND LABELS", "WHY")
	defer t.Row()
	if t.wide || len(routes) <= maxRoutes {
		for _, r := range routes {
			t.route(r, true)
		}
		return
	}

	var examples []Route
	alike, hidden := map[string]int{}, len(routes)
	for _, r := range routes {
		kind := signature(r)
		if alike[kind]++; alike[kind] == 1 && len(examples) < maxRoutes {
			examples = append(examples, r)
		}
	}
	for _, r := range examples {
		n := alike[signature(r)]
		hidden -= n
		if t.route(r, false); n > 1 {
			t.Row(string(r.Action), fmt.Sprintf("and %d more like it", n-1), seeWide)
		}
	}
	if hidden > 0 {
		t.Row("", fmt.Sprintf("and %d other changes", hidden), seeWide)
	}
}

// notable reports whether a key earns a row when there are many Routes.
func notable(r Route, f simulate.KeyOutcome) bool {
	return f.State == simulate.Withheld || f.State == simulate.Held || f.Change != "" && r.Action != route.Create
}

// signature is the same for Routes that change in the same way, whatever their labels' values.
func signature(r Route) string {
	parts := append([]string{string(r.Action), r.Source.Kind, r.Reason, fmt.Sprint(r.Routers)}, r.OtherChanges...)
	add := func(f simulate.KeyOutcome) {
		if notable(r, f) {
			parts = append(parts, f.Key, string(f.Change), string(f.Rule))
		}
	}
	for _, l := range r.Labels {
		add(l.KeyOutcome)
	}
	for _, a := range r.Annotations {
		add(a.KeyOutcome)
	}
	return strings.Join(parts, "\n")
}

func (t table) route(r Route, everyKey bool) {
	why := r.Source.String()
	if r.Host != "" {
		why += ", host " + r.Host
	}
	if r.GeneratedHost != "" && !strings.HasSuffix(r.GeneratedHost, simulate.UnknownDomain) {
		why += " (" + r.GeneratedHost + ")"
	}
	if r.Reason != "" {
		why += ": " + r.Reason
	}
	t.Row(string(r.Action), r.Namespace+"/"+r.Name, why)

	explained := len(r.OtherChanges) > 0
	for _, l := range r.Labels {
		explained = explained || l.Change != ""
		if everyKey || notable(r, l.KeyOutcome) {
			t.detail(l.Cells())
		}
	}
	shown := map[string]bool{}
	for _, a := range r.Annotations {
		if everyKey || notable(r, a.KeyOutcome) {
			t.detail(a.Cells())
			shown["annotation "+a.Key] = a.Change != ""
		}
	}
	for _, other := range r.OtherChanges {
		if !shown[other] {
			t.detail(simulate.Mark(labelsync.Updated)+other, "changed")
		}
	}
	if r.Action == route.Update && !explained {
		t.detail(simulate.Mark(labelsync.Updated)+"list of copied keys", "changed")
	}
	if r.Action == route.Create && r.Routers != nil {
		t.detail(simulate.Mark("")+"routers", orNone(r.Routers.After, ", "))
	}
}

func (t table) detail(what, why string) { t.Row("", what, why) }

func orNone(items []string, separator string) string {
	return kube.Or(strings.Join(items, separator), "none")
}

func (t table) findings(findings []Finding) {
	total, shown := map[string]int{}, map[string]int{}
	for _, f := range findings {
		total[f.Type]++
	}
	for _, f := range findings {
		subject := f.Route
		if subject == "" && f.Source != nil {
			subject = f.Source.String()
		}
		if subject != "" {
			subject += ": "
		}
		if f.Allowed {
			f.Message += " (allowed)"
		} else if f.Standing {
			f.Message += " (standing)"
		}
		if shown[f.Type]++; t.wide || shown[f.Type] <= maxFindings {
			t.Row(f.Type + ": " + subject + f.Message)
		} else if shown[f.Type] == total[f.Type] {
			t.Row(fmt.Sprintf("%s: and %d more; %s", f.Type, total[f.Type]-maxFindings, seeWide))
		}
	}
	if len(findings) > 0 {
		t.Row()
	}
}
