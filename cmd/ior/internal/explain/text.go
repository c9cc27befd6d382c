package explain

import (
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	routev1 "github.com/openshift/api/route/v1"
	"golang.org/x/exp/slices"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/maistra/ior-labelsync/cmd/ior/internal/simulate"
	"github.com/maistra/ior-labelsync/internal/gateway"
	"github.com/maistra/ior-labelsync/internal/kube"
	"github.com/maistra/ior-labelsync/internal/route"
)

// Table aligns rows of Printable cells, so that what users wrote cannot drive a terminal. Flush writes them.
type Table struct{ *tabwriter.Writer }

// NewTable returns a Table that writes to w.
func NewTable(w io.Writer) Table { return Table{tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)} }

// Row adds a row.
func (t Table) Row(cells ...string) {
	_, _ = fmt.Fprintln(t, strings.Join(kube.Map(cells, route.Printable), "\t"))
}

// item is one row of a list.
type item struct{ name, text string }

// list prints the first items under a title, and counts the rest.
func (t Table) list(title string, items []item, most int) {
	for i, item := range items {
		if i == most {
			t.Row(title, fmt.Sprintf("and %d more", len(items)-most))
			return
		}
		t.Row(title, item.name, item.text)
		title = ""
	}
}

// To keep to one screen, one trace is shown in full, and each list is cut.
const maxKeys, maxRows = 20, 6

// Write prints the explanation, which ends with the cause and the remedy.
func (x *Explanation) Write(w io.Writer) error {
	out, t := NewTable(w), x.traces[0]
	if t.Host != "" {
		out.Row("Host", t.Host)
	}
	if t.exists() {
		x.writeRoute(out, t)
	}
	out.list("Also", x.describeOthers(), maxRows)
	if t.Host != "" || t.plan != nil {
		out.Row()
	}
	for _, hop := range t.hops {
		out.Row(hop.Name, hop.Detail)
	}
	if len(t.hops) > 0 {
		out.Row()
	}
	if out.list("Probe", kube.Map(x.replies, Reply.describe), len(x.replies)); len(x.replies) > 0 {
		out.Row()
	}
	out.Row(x.conclusion())
	if t.Verdict != Served {
		out.Row("Cause:", t.Reason+": "+t.Cause)
	}
	if t.Remedy != "" {
		out.Row("Remedy:", t.Remedy)
	}
	if x.ProbeFailed() {
		out.Row("The probe found a router that does not do what it should.")
	}
	if hold, found := kube.Find(x.warnings(), func(w route.Warning) bool { return w.Rule != "" }); found {
		out.Row()
		out.Row("An administrator can end the hold with this rule, in the ConfigMap ior-host-rules:")
		for _, line := range strings.Split(strings.TrimRight(hold.Rule, "\n"), "\n") {
			out.Row(line)
		}
	}
	return out.Flush()
}

func (x *Explanation) conclusion() string {
	t, name := x.traces[0], x.subject.String()
	if x.subject.Host == "" && t.Host != "" {
		name = t.Host + strings.TrimSuffix(t.Path, "/")
	}
	is, isNot := "would be", "would not be"
	if x.Live {
		is, isNot = "is", "is not"
	}
	served := is + " served"
	if x.subject.Scheme == "http" && x.plain.redirected {
		served = is + " redirected to HTTPS, and there " + served
	}
	switch several := len(x.traces) > 1 && x.subject.Host == ""; {
	case t.Verdict == Unknown:
		return fmt.Sprintf("Cannot tell whether %s is served.", name)
	case t.Verdict == NotServed:
		return fmt.Sprintf("%s %s served.", name, isNot)
	case several && t.plan == nil:
		return fmt.Sprintf("Every host of %s %s.", x.subject, served)
	case several:
		return fmt.Sprintf("Every host of %s %s.", t.plan.Ref, served)
	case t.reported:
		return fmt.Sprintf("%s %s, says the condition of %s.", name, served, t.plan.Ref)
	}
	return fmt.Sprintf("%s %s by Route %s.", name, served, t.route.Key())
}

var verdictWords = map[Verdict]string{Served: "served", NotServed: "not served", Unknown: "cannot tell"}

// describeOthers gives a verdict for each trace but the first. Other sources' Routes are under Rivals.
func (x *Explanation) describeOthers() (items []item) {
	first := x.traces[0]
	for _, t := range x.traces[1:] {
		verdict := verdictWords[t.Verdict]
		switch {
		case t.Verdict == Served:
		case t.Judgement == first.Judgement:
			verdict = "the same"
		case t.Verdict == Unknown:
			verdict += ": " + t.Cause
		default:
			verdict += ": " + t.Reason + ": " + t.Cause
		}
		switch {
		case x.subject.Host == "":
			items = append(items, item{t.Host + strings.TrimSuffix(t.Path, "/"), verdict})
		case t.route == nil && !t.reported:
			items = append(items, item{t.plan.Ref.String(), verdict})
		case t.route != nil && t.plan != nil && t.plan == first.plan:
			items = append(items, item{"Route " + t.route.Key().String(), verdict})
		}
	}
	return items
}

func (o outcome) String() string {
	if o.redirected && o.verdict() == Served {
		return "redirected"
	}
	return verdictWords[o.verdict()]
}

func (x *Explanation) writeRoute(out Table, t *trace) {
	out.Row("Source", describeSource(t))
	out.Row("Route", x.describeRoute(t))
	if better(x.plain, x.secure).verdict() == Served {
		out.Row("Schemes", fmt.Sprintf("HTTP %s, HTTPS %s", x.plain, x.secure))
	}
	switch {
	case t.AllowlistIgnored:
		out.Row("Allowed", "every address, despite an allowlist: "+route.WhyIgnored)
	case len(t.Allowlist) > 0:
		out.Row("Allowed", route.Some(t.Allowlist.Strings()))
	case t.restricted:
		out.Row("Allowed", "the addresses of an allowlist")
	}
	out.list("Labels", x.describeKeys(t), maxKeys)
	out.list("Routers", x.describeRouters(t), maxKeys)
	out.list("Rivals", x.describeRivals(t), maxRows)

	var warnings []item
	for _, w := range x.warnings() {
		if shown := strings.Contains(t.Cause, w.Message) || t.route != nil && w.Reason == route.ReasonNotAdmitted; !shown {
			warnings = append(warnings, item{w.Reason, w.String()})
		}
	}
	isStale := func(c route.Change) bool {
		return c.Before == t.route && !labels.Equals(c.Before.Labels, c.After.Labels)
	}
	if t.plan != nil && slices.ContainsFunc(t.plan.IfOptedIn, isStale) {
		warnings = append(warnings, item{"StaleLabels", "the Route's labels differ from the Ingress's, which has not opted in"})
	}
	out.list("Warnings", warnings, maxRows)
}

// warnings returns those of the deciding trace and, unless one request is asked about, those of the other traces that are served.
func (x *Explanation) warnings() (all []route.Warning) {
	seen := sets.New[string]()
	for i, t := range x.traces {
		for _, w := range t.warnings {
			if (i == 0 || x.subject.Path == "" && t.Verdict == Served) && !seen.Has(w.Message) {
				all, seen = append(all, w), seen.Insert(w.Message)
			}
		}
	}
	return all
}

var protocols = map[gateway.Protocol]string{
	gateway.HTTP: "HTTP", gateway.TCP: "TCP", gateway.RedirectOnly: "a redirect to HTTPS",
	gateway.TerminatedTLS: "TLS that it terminates", gateway.PassthroughTLS: "TLS that it passes on",
}

func describeSource(t *trace) string {
	switch {
	case t.plan == nil:
		return "none: the Route is not generated from a Gateway or Ingress in scope"
	case t.plan.Meta().Name == "":
		return t.plan.Ref.String() + ", which is gone"
	case t.server != nil:
		return fmt.Sprintf("%s, with %s on port %d", t.plan.Ref, protocols[t.server.Protocol], t.server.Port)
	}
	return t.plan.Ref.String()
}

var actions = map[route.Action]string{
	route.Create: "to be created", route.Update: "to be updated", route.Delete: "to be deleted", route.Unchanged: "left alone",
}

func (x *Explanation) describeRoute(t *trace) string {
	switch {
	case t.reported:
		return "may not be read; by the condition " + gateway.RoutesReady + ", its TLS is " + t.DescribeTLS()
	case t.route == nil && t.Verdict == Unknown:
		return "none that may be read"
	case t.route == nil:
		return "none"
	}
	text := t.route.Key().String()
	if t.Path != "" {
		text += ", path " + t.Path
	}
	if t.TLS != "" {
		text += fmt.Sprintf(", %.32s", t.DescribeTLS())
	}
	switch change := t.change; {
	case change == nil || x.Refused.Len() > 0: // a plan that was made without some right may not be the controller's
	case change.Reason != "":
		text += ", " + actions[change.Action] + ": " + change.Reason
	case change.Action != route.Unchanged:
		text += ", " + actions[change.Action]
	}
	return text
}

// describeKeys says what becomes of each label and annotation.
func (x *Explanation) describeKeys(t *trace) (items []item) {
	if t.route == nil {
		return nil
	}
	change, plan, offered := route.Change{Cause: route.CauseOptedOut, Before: t.route, After: t.route}, route.Plan{}, metav1.ObjectMeta{}
	if t.change != nil && t.change.After != nil && x.Refused.Len() == 0 {
		change, plan, offered = *t.change, t.plan.Plan, t.plan.Meta()
	}
	add := func(what, why string) {
		if change.Action == route.Create {
			what = strings.TrimPrefix(what, "+")
		}
		items = append(items, item{strings.TrimSpace(what), why})
	}
	trackers := simulate.KnownTrackers()
	for _, label := range simulate.Labels(change, offered.Labels, plan.Withheld, trackers) {
		add(label.Cells())
	}
	for _, annotation := range simulate.Annotations(change, offered.Annotations, plan.WithheldAnnotations, trackers) {
		add(annotation.Cells())
	}
	return items
}

// describeRouters gives a verdict for each router, whether or not it selects t's Route.
func (x *Explanation) describeRouters(t *trace) (items []item) {
	silent := sets.KeySet(x.state.Routers.Routers)
	for _, a := range t.answers {
		name, text := a.Router, a.Reason
		if a.Predicted && x.state.RoutersAssumed() {
			name += " (assumed)"
		}
		if a.Predicted && x.Live {
			text += ", by prediction: the router has not answered"
		}
		items = append(items, item{name, text})
		silent.Delete(a.Router)
	}
	if t.route == nil {
		return items
	}
	for _, name := range sets.List(silent) {
		selectors := x.state.Routers.Routers[name].Spec
		text := "not selected: its routeSelector is " + selectors.Routes.String()
		if selectors.Routes.Matches(labels.Set(t.route.Labels)) {
			text = "not selected: its namespaceSelector is " + selectors.Namespaces.String()
		}
		if _, stale := statusEntry(t.route, name); stale {
			text += "; its entry in the status is stale"
		}
		items = append(items, item{name, text})
	}
	return items
}

func statusEntry(r *route.Route, router string) (routev1.RouteIngress, bool) {
	return kube.Find(route.StatusOf(r).Ingress, func(entry routev1.RouteIngress) bool { return entry.RouterName == router })
}

// describeRivals lists the Routes that are in the way of t's, and then the other sources' that claim its host.
func (x *Explanation) describeRivals(t *trace) (items []item) {
	holders := sets.New(kube.Map(t.answers, func(a simulate.Verdict) *route.Route { return a.Holder })...)
	own := sets.New(routesOf(kube.Filter(x.traces, func(other *trace) bool { return other.plan != nil && other.plan == t.plan }))...)
	others := kube.Filter(x.claimants[t.Host], func(r *route.Route) bool {
		return r != t.route && !own.Has(r) && !holders.Has(r) && x.mainHost(r) == t.Host
	})
	for _, r := range append(kube.Filter(x.routes, holders.Has), others...) {
		text := "claims " + simulate.AddressOf(x.state.Routers, r).String()
		answers := x.Answers(x.state, r, x.Live)
		for _, a := range answers {
			text += fmt.Sprintf(", %s on %s", a.Reason, a.Router)
		}
		if len(answers) == 0 && !x.state.RoutersAssumed() {
			text += ", on no router"
		}
		items = append(items, item{"Route " + r.Key().String(), text})
	}
	return items
}
