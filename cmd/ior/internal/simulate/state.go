package simulate

import (
	"k8s.io/apimachinery/pkg/labels"

	"github.com/maistra/ior-labelsync/cmd/ior/internal/input"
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
	verdicts Verdicts
}

func newState(o *input.Objects) *State {
	return &State{Routes: make(map[key]*route.Route, len(o.Routes)), Routers: RoutersOf(o)}
}

// RoutersOf returns the routers among o.
func RoutersOf(o *input.Objects) *routers.Set {
	return &routers.Set{
		Routers:    o.Routers,
		Incomplete: o.UnreadableRouters != "",
		Unreadable: o.UnreadableRouters,
		AppsDomain: o.AppsDomain,
		NamespaceLabels: func(name string) (labels.Set, bool) {
			set, known := o.Namespaces[name]
			return set, known
		},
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

// Verdicts returns what the routers make of each Route. Do not modify the result.
func (s *State) Verdicts() Verdicts {
	if s.verdicts == nil {
		s.verdicts = s.predict()
	}
	return s.verdicts
}

func (s *State) predict() Verdicts {
	position := make(map[key]int, len(s.created))
	for i, name := range s.created {
		position[name] = i
	}
	var existing, created []*route.Route
	for name, r := range s.Routes {
		if _, isNew := position[name]; !isNew {
			existing = append(existing, r)
		}
	}
	for i, name := range s.created {
		if r := s.Routes[name]; r != nil && position[name] == i {
			created = append(created, r)
		}
	}
	set := s.Routers
	if s.RoutersAssumed() {
		set = &routers.Set{Routers: map[string]routers.Router{"default": routers.Default()}, AppsDomain: set.AppsDomain}
	}
	return Predict(set, existing, created)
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
		for _, selected := range routes {
			if _, known := r.Namespaces[selected.Namespace]; !known && !router.Spec.Namespaces.Empty() && router.Spec.Routes.Matches(labels.Set(selected.Labels)) {
				r.Note("a Namespace that was not read is assumed to match the namespaceSelector of router %q", name)
				break
			}
		}
	}
}

// Exposed returns the Routes that exist, as they are. For files, it adds those that their sources have yet to get.
func (r *Run) Exposed() *State {
	if r.Live {
		return r.Before
	}
	s := newState(r.Objects)
	s.Routes = copyOf(r.After.Routes)
	for _, plan := range r.Plans {
		for _, change := range plan.Changes {
			if change.Replaces != nil && r.Routes[change.Replaces.Key()] != nil {
				delete(s.Routes, change.After.Key())
			}
		}
	}
	for name, existing := range r.Routes {
		s.Routes[name] = existing
	}
	for _, name := range r.After.created {
		if r.Routes[name] == nil {
			s.created = append(s.created, name)
		}
	}
	return s
}
