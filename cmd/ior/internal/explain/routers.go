package explain

import (
	"fmt"
	"sort"

	routev1 "github.com/openshift/api/route/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/maistra/ior-labelsync/cmd/ior/internal/admission"
	"github.com/maistra/ior-labelsync/cmd/ior/internal/simulate"
	"github.com/maistra/ior-labelsync/internal/route"
)

// answer is a router's verdict on a Route that it selects.
type answer struct {
	router string
	// reason is Admitted, or why not. predicted is set unless the Route's status gives it.
	reason    string
	predicted bool
	// rejection is nil if the Route is admitted.
	rejection *fault
	holder    *route.Route
}

// answersTo prefers what a router has said to what it is predicted to say. For
// files that goes only for a rejection that cannot be predicted, as of a certificate.
func (e *explainer) answersTo(r *route.Route) []answer {
	answers := map[string]answer{}
	for _, v := range e.state.Verdicts()[r.Key()] {
		a := answer{router: v.Router, reason: string(v.Outcome()), predicted: true, holder: v.Holder}
		if v.Outcome() != admission.Admitted {
			a.rejection = &fault{v.Why(), v.Remedy()}
		}
		answers[v.Router] = a
	}

	said := map[string]answer{}
	for _, entry := range route.StatusOf(r).Ingress {
		a, answered := answerIn(entry, r)
		predictable := sets.New(admission.Admitted, admission.HostAlreadyClaimed, admission.RouteNotAdmitted).Has(admission.Outcome(a.reason))
		predicted, selects := answers[entry.RouterName]
		if !answered || !e.present && predictable || !selects && !e.state.RoutersAssumed() {
			continue
		}
		if predicted.reason == a.reason {
			a.rejection, a.holder = predicted.rejection, predicted.holder
		} else if a.reason == string(admission.HostAlreadyClaimed) && predicted.reason == string(admission.Admitted) {
			// A router that allows wildcards does not look again when the holder goes.
			a.rejection.remedy = "no Route that was read holds the host there now; if the holder has gone, " +
				"change this Route, as with `oc annotate`, so that the router looks again"
		}
		said[a.router] = a
	}
	if len(said) > 0 && e.state.RoutersAssumed() {
		answers = map[string]answer{}
	}
	for name, a := range said {
		answers[name] = a
	}

	sorted := make([]answer, 0, len(answers))
	for _, a := range answers {
		sorted = append(sorted, a)
	}
	sort.Slice(sorted, func(i, j int) bool { return sorted[i].router < sorted[j].router })
	return sorted
}

// answerIn returns false for a status entry without a verdict, or with one on an earlier host.
func answerIn(entry routev1.RouteIngress, r *route.Route) (answer, bool) {
	a, spec := answer{router: entry.RouterName, reason: string(admission.Admitted)}, route.SpecOf(r)
	if entry.Host != "" && spec.Host != "" && entry.Host != spec.Host {
		return a, false
	}
	if rejection := route.Rejection(entry); rejection != nil {
		a.reason = fmt.Sprintf("%.64s", rejection.Reason)
		a.rejection = &fault{fmt.Sprintf("%.300s", rejection.Message), "correct what the router names"}
		return a, true
	}
	for _, condition := range entry.Conditions {
		if condition.Type == routev1.RouteAdmitted && condition.Status == corev1.ConditionTrue {
			return a, true
		}
	}
	return a, false
}

// routerFault is nil if any router admits t's Route.
func routerFault(t *trace) *fault {
	if len(t.answers) == 0 {
		f := &fault{fmt.Sprintf("NoRouter: no router selects Route %s", t.route.Key()), "give the Route the labels that a router selects by"}
		switch {
		case t.change == nil || t.change.Cause == route.CauseReleased:
		case t.plan.Ingress != nil:
			f.remedy = fmt.Sprintf(`give %s the labels that a router selects by, and the annotation %s: "true"`, t.plan.Ref, route.ReconcileLabelsAnnotation)
		default:
			f.remedy = fmt.Sprintf("give %s the labels that a router selects by, and check that they are not withheld", t.plan.Ref)
		}
		return f
	}
	for _, a := range t.answers {
		if a.rejection == nil {
			return nil
		}
	}
	a := t.answers[0]
	return &fault{fmt.Sprintf("%s: router %s rejects the Route: %s", a.reason, a.router, a.rejection.cause), a.rejection.remedy}
}

// describeRouters returns a name and a verdict for each router, whether or not it selects t's Route.
func (e *explainer) describeRouters(t *trace) (rows [][2]string) {
	answered := sets.New[string]()
	for _, a := range t.answers {
		name, text := a.router, a.reason
		if a.predicted && e.state.RoutersAssumed() {
			name += " (assumed)"
		}
		if a.predicted && e.present {
			text += ", by prediction: the router has not answered"
		}
		answered.Insert(a.router)
		rows = append(rows, [2]string{name, text})
	}
	stale := sets.New[string]()
	for _, entry := range route.StatusOf(t.route).Ingress {
		stale.Insert(entry.RouterName)
	}
	for _, name := range sets.List(sets.KeySet(e.state.Routers.Routers).Difference(answered)) {
		selectors := e.state.Routers.Routers[name].Spec
		text := "not selected: its routeSelector is " + selectors.Routes.String()
		if selectors.Routes.Matches(labels.Set(t.route.Labels)) {
			text = "not selected: its namespaceSelector is " + selectors.Namespaces.String()
		}
		if stale.Has(name) {
			text += "; its entry in the status is stale"
		}
		rows = append(rows, [2]string{name, text})
	}
	return rows
}

// describeRivals returns the other Routes that claim t's host, or that are in its way, and where each stands.
func (e *explainer) describeRivals(t *trace) (rows [][2]string) {
	holders := sets.New[*route.Route]()
	for _, a := range t.answers {
		holders.Insert(a.holder)
	}
	var others [][2]string
	for _, name := range simulate.Sorted(e.state.Routes) {
		r := e.state.Routes[name]
		if r == t.route || !holders.Has(r) && e.hostOf(r) != t.host {
			continue
		}
		text := "claims " + admission.AddressOf(e.state.Routers, r).String()
		answers := e.answersTo(r)
		for _, a := range answers {
			text += fmt.Sprintf(", %s on %s", a.reason, a.router)
		}
		if len(answers) == 0 {
			text += ", on no router"
		}
		if row := [2]string{"Route " + name.String(), text}; holders.Has(r) {
			rows = append(rows, row)
		} else {
			others = append(others, row)
		}
	}
	return append(rows, others...)
}
