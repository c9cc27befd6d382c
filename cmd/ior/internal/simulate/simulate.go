// Package simulate runs the controllers' planners over a set of objects, and works
// out what the routers serve before and after. It fills in what files leave out,
// with a note for each assumption. plan, explain and export all start from it.
package simulate

import (
	"fmt"
	"sort"
	"strings"

	"golang.org/x/exp/maps"
	"golang.org/x/exp/slices"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/maistra/ior-labelsync/cmd/ior/internal/input"
	"github.com/maistra/ior-labelsync/internal/gateway"
	"github.com/maistra/ior-labelsync/internal/ingress"
	"github.com/maistra/ior-labelsync/internal/kube"
	"github.com/maistra/ior-labelsync/internal/planner"
	"github.com/maistra/ior-labelsync/internal/route"
	"github.com/maistra/ior-labelsync/internal/routers"
)

type key = types.NamespacedName

// Input is what a Run is made from.
type Input struct {
	*input.Objects
	// Base, if set, is the manifests before a change. Their Routes stand in for the cluster's.
	Base *Input
	// Diagnosis also follows sources whose backends could not be read.
	Diagnosis bool
}

// Run is what the controllers would do.
type Run struct {
	Input
	// Plans has one entry for each Gateway and Ingress, and for each Gateway that is gone.
	Plans         []*Plan
	Before, After *State
	// RouteWarnings holds what is wrong with the Routes that no Gateway of ours makes.
	RouteWarnings map[types.NamespacedName][]route.Warning
	// Earlier is the Run of Base, if there is one.
	Earlier *Run

	notes sets.Set[string]
	// index holds the Routes as the plans so far leave them.
	index route.Index
	// assumed names the Routes that stand for those that OpenShift makes from Ingresses.
	assumed sets.Set[key]
	budget  budget
}

// Ref names a Gateway, an Ingress or a control plane.
type Ref struct {
	Kind string `json:"kind"`
	// Group is set for a Gateway API Gateway alone.
	Group     string `json:"group,omitempty"`
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
}

// Key returns the namespace and name.
func (r Ref) Key() types.NamespacedName { return key{Namespace: r.Namespace, Name: r.Name} }

func (r Ref) String() string { return r.Kind + " " + strings.TrimPrefix(r.Namespace+"/"+r.Name, "/") }

// Plan is the plan of one Gateway or Ingress. For a Gateway that is gone, both are nil.
type Plan struct {
	route.Plan
	Ref     Ref
	Gateway *gateway.Source
	Ingress *networkingv1.Ingress
	// Skipped says why the controllers do not see the source, if they do not.
	Skipped string
	// IfOptedIn holds the changes that an Ingress which has not opted in would get.
	IfOptedIn []route.Change

	input planner.Input
	// overwritten holds what the index had under each name that the plan writes. It is nil until the plan's first turn.
	overwritten map[key]*route.Route
}

// Meta returns the source's metadata, which is empty if it is gone.
func (p *Plan) Meta() metav1.ObjectMeta {
	switch {
	case p.Gateway != nil:
		return p.Gateway.ObjectMeta
	case p.Ingress != nil:
		return p.Ingress.ObjectMeta
	}
	return metav1.ObjectMeta{}
}

// IsManaged reports whether a controller is to give the source its Routes.
func (p *Plan) IsManaged() bool {
	return p.Skipped == "" && p.Meta().Name != "" && (p.Gateway == nil || p.Gateway.OptedOut == "")
}

// Candidate returns the Service of that name if the plan could lead to it. It may be an assumed one.
func (p *Plan) Candidate(name key) *corev1.Service {
	service, _ := kube.Find(p.input.Services.Candidates, func(s *corev1.Service) bool { return kube.KeyOf(s) == name })
	return service
}

// New plans every Gateway and Ingress in scope. It fails only if the plans would pass MaxMiB.
// With a base, it completes the objects of each side from those of the other.
func New(in Input) (*Run, error) {
	if in.Base == nil {
		return start(in, nil)
	}
	in.Follow(in.Base.Objects)
	earlier, err := start(*in.Base, nil)
	if err != nil {
		return nil, fmt.Errorf("--base: %w", err)
	}
	return start(in, earlier)
}

// WithoutChange returns the Run of a change that leaves the base as it is.
func (r *Run) WithoutChange() (*Run, error) {
	return start(Input{Objects: r.Base.Objects, Base: r.Base}, r.Earlier)
}

// IsAssumed reports whether a Route only stands for one that OpenShift would make from an Ingress.
func (r *Run) IsAssumed(name types.NamespacedName) bool { return r.assumed.Has(name) }

func start(in Input, earlier *Run) (*Run, error) {
	r := &Run{Input: in, Earlier: earlier, notes: sets.New(in.Notes...), assumed: sets.New[key]()}
	r.Before, r.After = newState(in.Objects), newState(in.Objects)
	if earlier != nil {
		r.standOn(earlier)
	}
	if !in.Live {
		r.convertIngresses()
	}
	r.indexRoutes()
	for _, kind := range in.Scope.Kinds {
		r.planGateways(kind)
	}
	if in.Scope.Ingresses {
		r.planIngresses()
	}
	r.judgeOutcome()
	return r, r.budget.err
}

// standOn starts from the Routes that base leaves, as if they were the cluster's, and applies the change's Route
// manifests to them.
func (r *Run) standOn(base *Run) {
	for _, note := range base.Notes {
		if !r.notes.Has(note) {
			r.Note("--base: %s", note)
		}
	}
	r.Before = base.After
	r.After.created = slices.Clone(r.Before.created)
	for _, name := range Sorted(r.Routes) {
		switch declared, old := *r.Routes[name], r.Before.Routes[name]; {
		case old != nil:
			// Applying a manifest keeps the Route's age, and so its claim.
			declared.CreationTimestamp, declared.UID = old.CreationTimestamp, old.UID
			r.After.Routes[name] = &declared
		case wasStored(&declared):
			r.Before.Routes[name] = &declared
		default:
			r.After.create(&declared)
		}
	}
	for name, old := range r.Before.Routes {
		owner, ofIngress := ingress.OwnerOf(old)
		lostIngress := base.Ingresses[owner] != nil && r.Ingresses[owner] == nil
		// A Route that only a manifest declared is pruned with that manifest.
		outlivesManifest := wasStored(old) || ofIngress || route.Generator(old) != "" && !route.IsReleased(old)
		if r.Routes[name] == nil && !base.assumed.Has(name) && !lostIngress && outlivesManifest {
			r.After.Routes[name] = old
		}
	}
}

// wasStored reports whether r was dumped from a cluster, not written by hand.
func wasStored(r *route.Route) bool { return r.UID != "" || !r.CreationTimestamp.IsZero() }

func (r *Run) indexRoutes() {
	r.index = route.Index{}
	for name, existing := range r.After.Routes {
		r.index.Put(name, existing)
	}
}

// add appends a plan, with what the controllers add to it from the Routes' status.
func (r *Run) add(p *Plan) {
	p.Warnings = append(p.Warnings, r.After.Routers.Rejections(p.Changes)...)
	p.Changes = r.watchedRouters().PruneStatus(p.Changes)
	for _, change := range p.Changes {
		r.After.apply(change)
	}
	r.Plans = append(r.Plans, p)
}

// watchedRouters returns the routers as the controllers know them, which is nil if none selects by label.
func (r *Run) watchedRouters() *routers.Set {
	if !r.Scope.Routers || r.After.RoutersAssumed() && !r.After.Routers.Incomplete {
		return nil
	}
	return r.After.Routers
}

// Note adds to the notes.
func (r *Run) Note(format string, args ...any) { r.notes.Insert(fmt.Sprintf(format, args...)) }

// AllNotes says, in order, what was assumed or could not be read.
func (r *Run) AllNotes() []string { return sets.List(r.notes) }

// Sorted returns the names of objects in order.
func Sorted[T any](objects map[key]T) []types.NamespacedName {
	names := maps.Keys(objects)
	sort.Slice(names, func(i, j int) bool { return kube.IsBefore(names[i], names[j]) })
	return names
}
