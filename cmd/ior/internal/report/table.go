package report

import (
	"fmt"
	"io"
	"sort"
	"strings"

	"github.com/maistra/ior-labelsync/cmd/ior/internal/explain"
	"github.com/maistra/ior-labelsync/cmd/ior/internal/simulate"
	"github.com/maistra/ior-labelsync/internal/route"
	"github.com/maistra/ior-labelsync/pkg/labelsync"
)

// The short table shows at most maxRoutes changes, and maxFindings findings of
// a type. With more Routes than that, it shows one of each kind of change, and
// of its keys only those that are not simply copied or kept.
const maxRoutes, maxFindings = 10, 5

const seeWide = "-o wide shows all"

type table struct{ explain.Table }

// WriteFindings prints the findings as the short table does.
func WriteFindings(w io.Writer, report Report) {
	t := table{explain.NewTable(w)}
	t.findings(report.Findings, false)
	_ = t.Flush()
}

func writeTable(w io.Writer, report Report, wide bool) error {
	t := table{explain.NewTable(w)}
	t.routes(report.Routes, wide)
	t.findings(report.Findings, wide)

	s := report.Summary
	summary := fmt.Sprintf("%d to create, %d to update, %d to delete, %d unchanged", s.Create, s.Update, s.Delete, s.Unchanged)
	if n := len(report.Findings); n > 0 {
		summary += fmt.Sprintf("; findings: %d, failing --check: %d", n, s.Failures)
	}
	t.Row(summary)
	return t.Flush()
}

var urgency = map[route.Action]int{route.Delete: 0, route.Update: 1, route.Create: 2, route.Unchanged: 3}

func (t table) routes(all []Route, wide bool) {
	var routes []Route
	for _, r := range all {
		if wide || r.Action != route.Unchanged {
			routes = append(routes, r)
		}
	}
	if len(routes) == 0 {
		return
	}
	sort.SliceStable(routes, func(i, j int) bool { return urgency[routes[i].Action] < urgency[routes[j].Action] })
	t.Row("ACTION", "ROUTE AND LABELS", "WHY")
	defer t.Row()
	if wide || len(routes) <= maxRoutes {
		for _, r := range routes {
			t.route(r, true)
		}
		return
	}

	var examples []Route
	alike := map[string]int{}
	for _, r := range routes {
		kind := signature(r)
		if alike[kind]++; alike[kind] == 1 {
			examples = append(examples, r)
		}
	}
	hidden := 0
	for i, r := range examples {
		n := alike[signature(r)]
		if i >= maxRoutes {
			hidden += n
			continue
		}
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
	t.Row(string(r.Action), r.key(), why)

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
			shown[annotationChange(a.Key)] = a.Change != ""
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
		t.detail(simulate.Mark("")+"routers", orNone(strings.Join(r.Routers.After, ", ")))
	}
}

func (t table) detail(what, why string) { t.Row("", what, why) }

func orNone(text string) string {
	if text == "" {
		return "none"
	}
	return text
}

func (t table) findings(findings []Finding, wide bool) {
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
		if shown[f.Type]++; wide || shown[f.Type] <= maxFindings {
			t.Row(f.Type + ": " + subject + f.Message)
		} else if shown[f.Type] == total[f.Type] {
			t.Row(fmt.Sprintf("%s: and %d more; %s", f.Type, total[f.Type]-maxFindings, seeWide))
		}
	}
	if len(findings) > 0 {
		t.Row()
	}
}
