package simulate

import (
	"fmt"
	"sort"

	routev1 "github.com/openshift/api/route/v1"
	"golang.org/x/exp/maps"
	"golang.org/x/exp/slices"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/maistra/ior-labelsync/cmd/ior/internal/input"
	"github.com/maistra/ior-labelsync/internal/kube"
	"github.com/maistra/ior-labelsync/internal/route"
	"github.com/maistra/ior-labelsync/internal/routers"
)

// State is a cluster's Routes and routers at one time.
type State struct {
	Routes map[key]*route.Route
	// Routers holds the IngressControllers that were read, of which there may be none.
	Routers *routers.Set

	// created lists the Routes that have no creationTimestamp yet, oldest first.
	// A name can be there twice, or be no longer in Routes.
	created []key
	// verdicts is nil until Verdicts is called.
	verdicts map[key][]Verdict
}

func newState(o *input.Objects) *State {
	return &State{Routes: maps.Clone(o.Routes), Routers: RoutersOf(o)}
}

// RoutersOf returns the routers among o.
func RoutersOf(o *input.Objects) *routers.Set {
	return &routers.Set{
		Routers: o.Routers, NamespaceLabels: o.NamespaceLabels, AppsDomain: o.AppsDomain,
		Incomplete: o.UnreadableRouters != "", Unreadable: o.UnreadableRouters,
	}
}

func (s *State) apply(change route.Change) {
	switch change.Action {
	case route.Create:
		s.create(change.After)
	case route.Delete:
		delete(s.Routes, change.Before.Key())
	default:
		s.Routes[change.After.Key()] = change.After
	}
}

func (s *State) create(r *route.Route) {
	s.Routes[r.Key()], s.created = r, append(s.created, r.Key())
}

// RoutersAssumed reports whether no IngressController was read, so that Verdicts
// are those of one router with default settings.
func (s *State) RoutersAssumed() bool { return len(s.Routers.Routers) == 0 }

// Verdicts returns, for each Route, the answer of every router that selects it, in the order of the routers' names.
// Do not modify the result.
func (s *State) Verdicts() map[kube.Key][]Verdict {
	if s.verdicts == nil {
		set := s.Routers
		if s.RoutersAssumed() {
			set = &routers.Set{Routers: map[string]routers.Router{"default": routers.Default()}, AppsDomain: set.AppsDomain}
		}
		s.verdicts = predict(set, s.oldestFirst())
	}
	return s.verdicts
}

// oldestFirst puts the created Routes last. Of the others, one without a creationTimestamp, as in a manifest, is the younger.
func (s *State) oldestFirst() []*route.Route {
	routes, position := maps.Values(s.Routes), make(map[key]int, len(s.created))
	for i, name := range s.created {
		position[name] = i + 1
	}
	sort.Slice(routes, func(i, j int) bool {
		a, b := routes[i], routes[j]
		switch x, y, order := a.CreationTimestamp, b.CreationTimestamp, position[a.Key()]-position[b.Key()]; {
		case order != 0:
			return order < 0
		case !x.Equal(&y):
			return y.IsZero() || !x.IsZero() && x.Before(&y)
		case a.UID != b.UID:
			return a.UID < b.UID
		}
		return kube.IsBefore(a.Key(), b.Key())
	})
	return routes
}

// NoteRouters notes what the verdicts on routes had to assume.
func (r *Run) NoteRouters(routes []*route.Route) {
	if len(routes) == 0 {
		return
	}
	set := r.After.Routers
	if _, hasDefault := set.Routers["default"]; r.After.RoutersAssumed() {
		r.Note("no IngressController was read, so moves between routers are not checked, and admission assumes one router with default settings")
	} else if !hasDefault {
		r.Note("no IngressController is named default, so the cluster may have a router that is not accounted for")
	}
	for name, router := range set.Routers {
		isAssumed := func(selected *route.Route) bool {
			_, known := r.Namespaces[selected.Namespace]
			return !known && router.Spec.Routes.Matches(labels.Set(selected.Labels))
		}
		if !router.Spec.Namespaces.Empty() && slices.ContainsFunc(routes, isAssumed) {
			r.Note("a Namespace that was not read is assumed to match the namespaceSelector of router %q", name)
		}
	}
}

// Exposed returns the Routes that exist, as they are. For files, it adds those that their sources have yet to get.
func (r *Run) Exposed() *State {
	if r.Live {
		return r.Before
	}
	s := &State{Routes: maps.Clone(r.After.Routes), Routers: r.After.Routers}
	for _, plan := range r.Plans {
		for _, change := range plan.Changes {
			if change.Replaces != nil && r.Routes[change.Replaces.Key()] != nil {
				delete(s.Routes, change.After.Key())
			}
		}
	}
	maps.Copy(s.Routes, r.Routes)
	s.created = kube.Filter(r.After.created, func(name key) bool { return r.Routes[name] == nil })
	return s
}

// predictable holds the reasons that follow from the Routes and the routers' settings alone.
var predictable = sets.New(Admitted, route.HostAlreadyClaimed, RouteNotAdmitted)

// Answers returns the routers' verdicts on one of state's Routes, in the order of their names. For a Route that is
// as it was stored, its status wins over a prediction. For one that would change, only a rejection that cannot be
// predicted does, such as that of a certificate. On a cluster no router is assumed.
func (r *Run) Answers(state *State, of *route.Route, stored bool) []Verdict {
	answers := map[string]Verdict{}
	for _, entry := range route.StatusOf(of).Ingress {
		said := verdictIn(entry, of)
		if said.Reason != "" && !state.Routers.HasLeft(of, said.Router) && (stored || !predictable.Has(said.Reason)) {
			answers[said.Router] = said
		}
	}
	selecting := state.Routers.Selecting(of)
	if state.RoutersAssumed() && !r.Live && len(answers) == 0 {
		selecting.Insert("default")
	}
	for name := range selecting {
		said, answered := answers[name]
		if said.Admits() {
			continue
		}
		predicted, found := kube.Find(state.Verdicts()[of.Key()], func(v Verdict) bool { return v.Router == name })
		switch {
		case !answered && found && r.canPredict(of, name):
			said = predicted
		case !answered:
			said = Verdict{Router: name, Reason: Pending}
		case said.Reason == predicted.Reason:
			said.Cause, said.Remedy, said.Holder = predicted.Cause, predicted.Remedy, predicted.Holder
		case said.Reason == route.HostAlreadyClaimed && predicted.Admits() && !r.Refused.Has(route.Resource):
			// A router that allows wildcards does not look again when the holder goes.
			said.Remedy = "no Route that was read holds the host there now; if the holder has gone, " +
				"change this Route, as with `oc annotate`, so that the router looks again"
		}
		answers[name] = said
	}
	return kube.Map(kube.SortedKeys(answers), func(name string) Verdict { return answers[name] })
}

// canPredict reports whether a prediction would rest on no assumption about a cluster.
func (r *Run) canPredict(of *route.Route, router string) bool {
	_, knowsNamespace := r.Namespaces[of.Namespace]
	return !r.Live || !r.Refused.Has(route.Resource) && (knowsNamespace || r.Routers[router].Spec.Namespaces.Empty())
}

// verdictIn returns no Reason for a status entry without a verdict, or with one on an earlier host.
func verdictIn(entry routev1.RouteIngress, r *route.Route) Verdict {
	v := Verdict{Router: entry.RouterName}
	if host := route.SpecOf(r).Host; entry.Host != "" && host != "" && entry.Host != host {
		return v
	}
	admission, admitted := kube.Find(entry.Conditions, func(c routev1.RouteIngressCondition) bool {
		return c.Type == routev1.RouteAdmitted && c.Status == corev1.ConditionTrue
	})
	if rejection := route.Rejection(entry); rejection != nil {
		v.Reason, v.Cause = fmt.Sprintf("%.64s", rejection.Reason), fmt.Sprintf("%.300s", rejection.Message)
		v.Remedy = "correct what the router names"
		if v.Reason == "" || v.Reason == Admitted || v.Reason == Pending {
			v.Reason = RouteNotAdmitted
		}
	} else if admitted {
		v.Reason, v.Since = Admitted, admission.LastTransitionTime
	}
	return v
}
