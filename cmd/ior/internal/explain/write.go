package explain

import (
	"fmt"
	"io"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/maistra/ior-labelsync/cmd/ior/internal/output"
	"github.com/maistra/ior-labelsync/cmd/ior/internal/report"
	"github.com/maistra/ior-labelsync/internal/gateway"
	"github.com/maistra/ior-labelsync/internal/route"
)

// To keep to one screen, one trace is shown in full, and each list is cut.
const maxKeys, maxRows = 20, 6

// Write prints the explanation, which ends with the cause and the remedy.
func (x *Explanation) Write(w io.Writer) error {
	out, t := screen{output.NewTable(w)}, x.traces[0]
	if t.host != "" {
		out.Row("Host", t.host)
	}
	if t.plan != nil || t.route != nil {
		out.Row("Source", describeSource(t))
		x.writeRoute(out, t)
	}
	var others [][2]string
	for _, other := range x.traces[1:] {
		verdict := "served"
		if other.fault != nil && t.fault != nil && *other.fault == *t.fault {
			verdict = "not served, for the same cause"
		} else if other.fault != nil {
			verdict = "not served: " + other.fault.cause
		}
		if x.subject.Host == "" {
			others = append(others, [2]string{other.host, verdict})
		} else if other.route == nil {
			others = append(others, [2]string{other.plan.Ref.String(), verdict})
		}
	}
	out.list("Also", others, maxRows)

	if t.host != "" || t.plan != nil {
		out.Row()
	}
	is, isNot := "would be", "would not be"
	if x.present {
		is, isNot = "is", "is not"
	}
	switch {
	case t.fault == nil && len(x.traces) > 1 && x.subject.Host == "":
		out.Row(fmt.Sprintf("Every host of %s %s served.", t.plan.Ref, is))
	case t.fault == nil:
		out.Row(fmt.Sprintf("%s %s served by Route %s.", x.nameOf(t), is, t.route.Key()))
	default:
		out.Row(fmt.Sprintf("%s %s served.", x.nameOf(t), isNot))
		out.Row("Cause:", t.fault.cause)
		out.Row("Remedy:", t.fault.remedy)
	}
	return out.Flush()
}

func (x *Explanation) nameOf(t *trace) string {
	if x.subject.Host != "" || t.host == "" {
		return x.subject.String()
	}
	return t.host
}

func (x *Explanation) writeRoute(out screen, t *trace) {
	if t.route == nil {
		out.Row("Route", "none")
		out.list("Rivals", x.describeRivals(t), maxRows)
		return
	}
	out.Row("Route", x.describeRoute(t))
	d := x.backendOf(t)
	out.Row("Service", x.describeService(d))
	out.Row("Port", describePort(d))
	out.Row("Pods", x.describePods(d))
	out.list("Labels", describeKeys(t), maxKeys)
	out.list("Routers", x.describeRouters(t), maxKeys)
	out.list("Rivals", x.describeRivals(t), maxRows)

	var warnings [][2]string
	for _, w := range t.warnings {
		if t.fault == nil || !strings.HasPrefix(t.fault.cause, w.Reason) {
			warnings = append(warnings, [2]string{w.Reason, w.String()})
		}
	}
	if t.plan != nil {
		for _, change := range t.plan.IfOptedIn {
			if change.Before == t.route && !labels.Equals(change.Before.Labels, change.After.Labels) {
				warnings = append(warnings, [2]string{"StaleLabels", "the Route's labels differ from the Ingress's, which has not opted in"})
			}
		}
	}
	out.list("Warnings", warnings, maxRows)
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
	if spec.TLS != nil {
		parts = append(parts, fmt.Sprintf("%.16s", spec.TLS.Termination))
	}
	if change := t.change; change != nil {
		pending := map[route.Action]string{route.Create: "to be created", route.Update: "to be updated", route.Delete: "to be deleted", route.Unchanged: "left alone"}
		if change.Reason != "" {
			parts = append(parts, pending[change.Action]+": "+change.Reason)
		} else if change.Action != route.Unchanged {
			parts = append(parts, pending[change.Action])
		}
	}
	return strings.Join(parts, ", ")
}

// describeKeys gives the fate of each label and annotation.
func describeKeys(t *trace) (rows [][2]string) {
	change := route.Change{Cause: route.CauseOptedOut, Before: t.route, After: t.route}
	var plan route.Plan
	var offered metav1.ObjectMeta
	if t.change != nil && t.change.After != nil {
		change, plan, offered = *t.change, t.plan.Plan, t.plan.Meta()
	}
	add := func(what, why string) {
		if change.Action == route.Create {
			what = strings.TrimPrefix(what, "+")
		}
		rows = append(rows, [2]string{strings.TrimSpace(what), why})
	}
	trackers := report.KnownTrackers()
	for _, label := range report.Labels(change, offered.Labels, plan.Withheld, trackers) {
		add(label.Cells())
	}
	for _, annotation := range report.Annotations(change, offered.Annotations, plan.WithheldAnnotations, trackers) {
		add(annotation.Cells())
	}
	return rows
}

type screen struct{ output.Table }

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
