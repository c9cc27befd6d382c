package preview

import (
	"bytes"
	"fmt"
	"io"
	"sort"
	"strings"
	"text/tabwriter"

	"github.com/maistra/ior-labelsync/pkg/labelsync"
	"github.com/maistra/ior-labelsync/pkg/route"
)

// The short table shows at most maxRoutes Routes, and maxFindings findings of
// a type. With more Routes than that, it shows one of each kind of change, and
// of its labels only those that are not simply copied or kept.
const maxRoutes, maxFindings = 10, 5

const seeWide = "-o wide shows all"

// table collects rows.
type table struct{ *tabwriter.Writer }

func (t table) row(cells ...string) {
	for i := range cells {
		cells[i] = Printable(cells[i])
	}
	_, _ = fmt.Fprintln(t, strings.Join(cells, "\t"))
}

func newTable(w io.Writer) table { return table{tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)} }

// WriteFindings prints the findings as the short table does.
func WriteFindings(w io.Writer, report Report) {
	t := newTable(w)
	t.findings(report.Findings, false)
	_ = t.Flush()
}

func writeTable(w io.Writer, report Report, wide bool) error {
	var text bytes.Buffer
	t := newTable(&text)
	t.routes(report.Routes, wide)
	t.findings(report.Findings, wide)

	s := report.Summary
	summary := fmt.Sprintf("%d to create, %d to update, %d to delete, %d unchanged", s.Create, s.Update, s.Delete, s.Unchanged)
	if n := len(report.Findings); n > 0 {
		summary += fmt.Sprintf("; findings: %d, failing --check: %d", n, s.Failures)
	}
	t.row(summary)
	_ = t.Flush()
	_, err := text.WriteTo(w)
	return err
}

var urgency = map[route.Action]int{route.Delete: 0, route.Update: 1, route.Create: 2, route.Unchanged: 3}

func (t table) routes(all []Route, wide bool) {
	routes := append([]Route(nil), all...)
	sort.SliceStable(routes, func(i, j int) bool { return urgency[routes[i].Action] < urgency[routes[j].Action] })
	full := wide || len(routes) <= maxRoutes
	if len(routes) == 0 || !full && routes[0].Action == route.Unchanged {
		return
	}
	t.row("ACTION", "ROUTE AND LABELS", "WHY")
	defer t.row()
	if full {
		for _, r := range routes {
			t.route(r, true)
		}
		return
	}

	var examples []Route
	alike := map[string]int{}
	for _, r := range routes {
		if r.Action == route.Unchanged {
			continue
		}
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
			t.row(string(r.Action), fmt.Sprintf("and %d more like it", n-1), seeWide)
		}
	}
	if hidden > 0 {
		t.row("", fmt.Sprintf("and %d other changes", hidden), seeWide)
	}
}

// notable reports whether a label earns a row when there are many Routes.
func notable(r Route, l Label) bool {
	return l.State == Withheld || l.Change != "" && r.Action != route.Create
}

// signature is the same for Routes that change in the same way, whatever their labels' values.
func signature(r Route) string {
	parts := append([]string{string(r.Action), r.Source.Kind, r.Reason, fmt.Sprint(r.Routers)}, r.OtherChanges...)
	for _, l := range r.Labels {
		if notable(r, l) {
			parts = append(parts, l.Key, string(l.Change), string(l.Rule))
		}
	}
	return strings.Join(parts, "\n")
}

func (t table) route(r Route, everyLabel bool) {
	why := r.Source.String()
	if r.Host != "" {
		why += ", host " + r.Host
	}
	if r.Reason != "" {
		why += ": " + r.Reason
	}
	t.row(string(r.Action), r.key(), why)

	explained := len(r.OtherChanges) > 0
	for _, l := range r.Labels {
		explained = explained || l.Change != ""
		if everyLabel || notable(r, l) {
			t.row("", marks[l.Change]+l.Key+"="+l.Value, describe(l))
		}
	}
	for _, other := range r.OtherChanges {
		t.row("", marks[labelsync.Updated]+other, "changed")
	}
	if r.Action == route.Update && !explained {
		t.row("", marks[labelsync.Updated]+"ownership record", "changed")
	}
	if r.Action == route.Create && r.Routers != nil {
		t.row("", marks[""]+"routers", orNone(strings.Join(r.Routers.After, ", ")))
	}
}

var marks = map[labelsync.Op]string{"": "  ", labelsync.Added: "+ ", labelsync.Updated: "~ ", labelsync.Removed: "- "}

func orNone(text string) string {
	if text == "" {
		return "none"
	}
	return text
}

func describe(l Label) string {
	switch {
	case l.Previous != nil:
		return fmt.Sprintf("copied, was %q", *l.Previous)
	case l.State == Foreign:
		return "foreign, kept"
	case l.State == Copied || l.State == Kept:
		return string(l.State)
	}
	return string(l.State) + ": " + map[labelsync.Rule]string{
		"":                        "no longer on the source",
		labelsync.RuleReserved:    l.Pattern + " is reserved",
		labelsync.RuleDisabled:    "copyLabels is disabled",
		labelsync.RuleExcluded:    "matches exclude " + l.Pattern,
		labelsync.RuleTracking:    "tracking key of " + l.Tool,
		labelsync.RuleNotIncluded: "matches nothing in include",
	}[l.Rule]
}

// findings expects those of one type to stand together.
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
		if shown[f.Type]++; wide || shown[f.Type] <= maxFindings {
			t.row(f.Type + ": " + subject + f.Message)
		} else if shown[f.Type] == total[f.Type] {
			t.row(fmt.Sprintf("%s: and %d more; %s", f.Type, total[f.Type]-maxFindings, seeWide))
		}
	}
	if len(findings) > 0 {
		t.row()
	}
}
