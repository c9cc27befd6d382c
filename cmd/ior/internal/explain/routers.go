package explain

import (
	"fmt"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/maistra/ior-labelsync/cmd/ior/internal/simulate"
	"github.com/maistra/ior-labelsync/internal/route"
)

// describeRouters returns a name and a verdict for each router, whether or not it selects t's Route.
func (e *explainer) describeRouters(t *trace) (rows [][2]string) {
	answered := sets.New[string]()
	for _, a := range t.answers {
		name, text := a.Router, a.Reason
		if a.Predicted && e.state.RoutersAssumed() {
			name += " (assumed)"
		}
		if a.Predicted && e.Live {
			text += ", by prediction: the router has not answered"
		}
		answered.Insert(a.Router)
		rows = append(rows, [2]string{name, text})
	}
	if t.route == nil {
		return rows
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
func (x *Explanation) describeRivals(t *trace) (rows [][2]string) {
	e := x.explainer
	holders := sets.New[*route.Route]()
	for _, a := range t.answers {
		holders.Insert(a.Holder)
	}
	rivals := map[key]*route.Route{}
	for name, r := range e.state.Routes {
		if holders.Has(r) || e.hosts[name][0] == t.Host {
			rivals[name] = r
		}
	}
	for _, own := range x.traces {
		if own.route != nil && (own == t || own.plan != nil && own.plan == t.plan && !holders.Has(own.route)) {
			delete(rivals, own.route.Key())
		}
	}
	var others [][2]string
	for _, name := range simulate.Sorted(rivals) {
		r := rivals[name]
		text := "claims " + simulate.AddressOf(e.state.Routers, r).String()
		answers := e.Answers(e.state, r, e.Live)
		for _, a := range answers {
			text += fmt.Sprintf(", %s on %s", a.Reason, a.Router)
		}
		if len(answers) == 0 && !e.state.RoutersAssumed() {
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
