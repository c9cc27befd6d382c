package explain

import (
	"fmt"
	"io"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/maistra/ior-labelsync/cmd/ior/internal/simulate"
	"github.com/maistra/ior-labelsync/internal/gateway"
	"github.com/maistra/ior-labelsync/internal/route"
)

// To keep to one screen, one trace is shown in full, and each list is cut.
const maxKeys, maxRows = 20, 6

// Write prints the explanation, which ends with the cause and the remedy.
func (x *Explanation) Write(w io.Writer) error {
	out, t := screen{NewTable(w)}, x.traces[0]
	if t.Host != "" {
		out.Row("Host", t.Host)
	}
	if t.plan != nil || t.route != nil {
		out.Row("Source", describeSource(t))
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
	if out.list("Probe", x.describeReplies(), len(x.replies)); len(x.replies) > 0 {
		out.Row()
	}
	out.Row(x.conclusion())
	if t.fault != nil {
		out.Row("Cause:", t.fault.String())
		if t.fault.remedy != "" {
			out.Row("Remedy:", t.fault.remedy)
		}
	}
	if x.ProbeFailed() {
		out.Row("The probe found a router that does not do what it should.")
	}
	for _, w := range x.warnings() {
		if w.Rule != "" {
			out.Row()
			out.Row("An administrator can end the hold with this rule, in the ConfigMap ior-host-rules:")
			for _, line := range strings.Split(strings.TrimRight(w.Rule, "\n"), "\n") {
				out.Row(line)
			}
			break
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
	switch {
	case x.Verdict() == Unknown:
		return fmt.Sprintf("Cannot tell whether %s is served.", name)
	case x.Verdict() == NotServed:
		return fmt.Sprintf("%s %s served.", name, isNot)
	case len(x.traces) > 1 && x.subject.Host == "" && t.plan == nil:
		return fmt.Sprintf("Every host of %s %s.", x.subject, served)
	case len(x.traces) > 1 && x.subject.Host == "":
		return fmt.Sprintf("Every host of %s %s.", t.plan.Ref, served)
	case t.reported:
		return fmt.Sprintf("%s %s, says the condition of %s.", name, served, t.plan.Ref)
	}
	return fmt.Sprintf("%s %s by Route %s.", name, served, t.route.Key())
}

// describeOthers gives a verdict for each trace but the first. Other sources' Routes are under Rivals.
func (x *Explanation) describeOthers() (rows [][2]string) {
	first := x.traces[0]
	for _, t := range x.traces[1:] {
		verdict := "served"
		switch {
		case t.fault == nil:
		case first.fault != nil && *t.fault == *first.fault:
			verdict = "the same"
		case t.fault.unknown:
			verdict = "cannot tell: " + t.fault.cause
		default:
			verdict = "not served: " + t.fault.String()
		}
		switch {
		case x.subject.Host == "":
			rows = append(rows, [2]string{t.Host + strings.TrimSuffix(t.Path, "/"), verdict})
		case t.route == nil && !t.reported:
			rows = append(rows, [2]string{t.plan.Ref.String(), verdict})
		case t.route != nil && t.plan != nil && t.plan == first.plan:
			rows = append(rows, [2]string{"Route " + t.route.Key().String(), verdict})
		}
	}
	return rows
}

func describeOutcome(o outcome) string {
	switch {
	case o.verdict() == Unknown:
		return "cannot tell"
	case o.verdict() == NotServed:
		return "not served"
	case o.redirected:
		return "redirected"
	}
	return "served"
}

func (x *Explanation) writeRoute(out screen, t *trace) {
	switch {
	case t.route != nil:
		out.Row("Route", x.describeRoute(t))
	case t.reported:
		out.Row("Route", "may not be read; by the condition "+gateway.RoutesReady+", its TLS is "+t.DescribeTLS())
	case t.fault.unknown:
		out.Row("Route", "none that may be read")
	default:
		out.Row("Route", "none")
	}
	if x.plain.verdict() == Served || x.secure.verdict() == Served {
		out.Row("Schemes", "HTTP "+describeOutcome(x.plain)+", HTTPS "+describeOutcome(x.secure))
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

	var warnings [][2]string
	for _, w := range x.warnings() {
		shown := t.fault != nil && strings.Contains(t.fault.cause, w.Message) || t.route != nil && w.Reason == route.ReasonNotAdmitted
		if !shown {
			warnings = append(warnings, [2]string{w.Reason, w.String()})
		}
	}
	if t.plan != nil {
		for _, change := range t.plan.IfOptedIn {
			if change.Before == t.route && !labels.Equals(change.Before.Labels, change.After.Labels) {
				warnings = append(warnings,
					[2]string{"StaleLabels", "the Route's labels differ from the Ingress's, which has not opted in"})
			}
		}
	}
	out.list("Warnings", warnings, maxRows)
}

// warnings returns those of the deciding trace and, unless one request is asked about, those of the other traces that are served.
func (x *Explanation) warnings() (all []route.Warning) {
	seen := sets.New[string]()
	for i, t := range x.traces {
		for _, w := range t.warnings {
			if (i == 0 || x.subject.Path == "" && t.fault == nil) && !seen.Has(w.Message) {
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

func (x *Explanation) describeRoute(t *trace) string {
	parts, spec := []string{t.route.Key().String()}, route.SpecOf(t.route)
	if spec.Path != "" {
		parts = append(parts, "path "+spec.Path)
	}
	if t.TLS != "" {
		parts = append(parts, fmt.Sprintf("%.32s", t.DescribeTLS()))
	}
	// A plan that was made without some right may not be the controller's.
	if change := t.change; change != nil && x.Refused.Len() == 0 {
		pending := map[route.Action]string{
			route.Create: "to be created", route.Update: "to be updated", route.Delete: "to be deleted",
			route.Unchanged: "left alone",
		}
		if change.Reason != "" {
			parts = append(parts, pending[change.Action]+": "+change.Reason)
		} else if change.Action != route.Unchanged {
			parts = append(parts, pending[change.Action])
		}
	}
	return strings.Join(parts, ", ")
}

// describeKeys gives the fate of each label and annotation.
func (x *Explanation) describeKeys(t *trace) (rows [][2]string) {
	if t.route == nil {
		return nil
	}
	change := route.Change{Cause: route.CauseOptedOut, Before: t.route, After: t.route}
	var plan route.Plan
	var offered metav1.ObjectMeta
	if t.change != nil && t.change.After != nil && x.Refused.Len() == 0 {
		change, plan, offered = *t.change, t.plan.Plan, t.plan.Meta()
	}
	add := func(what, why string) {
		if change.Action == route.Create {
			what = strings.TrimPrefix(what, "+")
		}
		rows = append(rows, [2]string{strings.TrimSpace(what), why})
	}
	trackers := simulate.KnownTrackers()
	for _, label := range simulate.Labels(change, offered.Labels, plan.Withheld, trackers) {
		add(label.Cells())
	}
	for _, annotation := range simulate.Annotations(change, offered.Annotations, plan.WithheldAnnotations, trackers) {
		add(annotation.Cells())
	}
	return rows
}

type screen struct{ Table }

// list prints the first rows under a title, and counts the rest.
func (s screen) list(title string, rows [][2]string, most int) {
	for i, row := range rows {
		if i == most {
			s.Row(title, fmt.Sprintf("and %d more", len(rows)-most))
			return
		}
		s.Row(title, row[0], row[1])
		title = ""
	}
}
