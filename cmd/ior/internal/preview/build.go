package preview

import (
	"sort"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/maistra/ior-labelsync/cmd/ior/internal/manifest"
	"github.com/maistra/ior-labelsync/cmd/ior/internal/scope"
	"github.com/maistra/ior-labelsync/cmd/ior/internal/smcp"
	"github.com/maistra/ior-labelsync/internal/annotation"
	"github.com/maistra/ior-labelsync/ior"
	"github.com/maistra/ior-labelsync/pkg/copylabels"
	"github.com/maistra/ior-labelsync/pkg/ingress"
	"github.com/maistra/ior-labelsync/pkg/route"
)

type key = types.NamespacedName

// Input is what a Report is made from.
type Input struct {
	*manifest.Objects
	Scope  scope.Scope
	Policy copylabels.Policy
	// ControlPlane is the SMCP that Policy is from, if it is from one.
	ControlPlane *smcp.ControlPlane
}

type builder struct {
	Input
	report Report
	notes  sets.Set[string]
}

// Build plans every Gateway and Ingress in scope.
func Build(in Input) Report {
	b := &builder{
		Input: in, notes: sets.New(in.Notes...),
		report: Report{Policy: in.Policy.Block(), Routes: []Route{}, Findings: []Finding{}},
	}
	if in.Scope.Gateways {
		b.planGateways()
		b.checkPolicy()
	}
	if in.Scope.Ingresses {
		b.planIngresses()
	}
	if len(in.Routers) == 0 && b.report.Summary.Update > 0 {
		b.notes.Insert("no IngressController was read, so moves between routers are not checked")
	}
	b.report.Notes = sets.List(b.notes)
	sort.SliceStable(b.report.Findings, func(i, j int) bool {
		x, y := b.report.Findings[i], b.report.Findings[j]
		if x.FailsCheck != y.FailsCheck {
			return x.FailsCheck
		}
		return x.Type < y.Type
	})
	return b.report
}

func (b *builder) planGateways() {
	owned := b.routesBy(ior.GatewayOf)
	backends := newBackends(b.Objects, b.notes)
	// planned overlays the Routes that earlier plans create or delete.
	planned := map[key]*route.Route{}
	holder := func(name key) *route.Route {
		if r, ok := planned[name]; ok {
			return r
		}
		return b.Routes[name]
	}
	plan := func(name key, in ior.Input, source map[string]string) {
		in.Routes, in.Policy, in.Holder = owned[name], b.Policy, holder
		p := ior.Plan(in)
		for _, change := range p.Changes {
			planned[change.Route().Key()] = change.After
		}
		b.add(Source{Kind: "Gateway", Namespace: name.Namespace, Name: name.Name}, source, p)
	}

	for _, name := range sorted(owned) {
		if b.Gateways[name] != nil || b.Elsewhere[name] || !b.Live && !b.Scope.Contains(name.Namespace) {
			continue
		}
		if !b.Live {
			b.notes.Insert("a Route whose Gateway is not among the inputs is shown as deleted, as it would be if the Gateway were gone")
		}
		plan(name, ior.Input{}, nil)
	}
	for _, name := range sorted(b.Gateways) {
		if gateway := b.Gateways[name]; b.inScope(name) {
			plan(name, ior.Input{Gateway: gateway, Services: backends.candidates(name, gateway.Spec.Selector, owned[name])}, gateway.Labels)
		}
	}
}

func (b *builder) planIngresses() {
	owned := b.routesBy(ingress.OwnerOf)
	for _, name := range sorted(b.Ingresses) {
		if !b.inScope(name) {
			continue
		}
		meta, routes := *b.Ingresses[name], owned[name]
		if meta.UID == "" {
			// A manifest has no UID, and stands for the Ingress that made the newest Route.
			var newest metav1.Time
			for _, r := range routes {
				if !r.CreationTimestamp.Before(&newest) {
					newest, meta.UID = r.CreationTimestamp, metav1.GetControllerOfNoCopy(r).UID
				}
			}
		}
		source := Source{Kind: "Ingress", Namespace: name.Namespace, Name: name.Name}
		b.add(source, meta.Labels, ingress.Plan(&meta, routes))
		if optedIn, _ := annotation.Bool(meta.Annotations, annotation.ReconcileLabels, false); !optedIn {
			meta.Annotations = map[string]string{annotation.ReconcileLabels: "true"}
			b.checkStale(source, ingress.Plan(&meta, routes))
		}
	}
}

// inScope filters files. What was read from a cluster is in scope already.
func (b *builder) inScope(name key) bool { return b.Live || b.Scope.Contains(name.Namespace) }

func (b *builder) routesBy(ownerOf func(*route.Route) (key, bool)) map[key][]*route.Route {
	owned := map[key][]*route.Route{}
	for _, name := range sorted(b.Routes) {
		if owner, ok := ownerOf(b.Routes[name]); ok && b.inScope(name) {
			owned[owner] = append(owned[owner], b.Routes[name])
		}
	}
	return owned
}

func sorted[T any](objects map[key]T) []key {
	names := sets.KeySet(objects).UnsortedList()
	sort.Slice(names, func(i, j int) bool {
		if names[i].Namespace != names[j].Namespace {
			return names[i].Namespace < names[j].Namespace
		}
		return names[i].Name < names[j].Name
	})
	return names
}

// add puts one source's plan in the report.
func (b *builder) add(source Source, sourceLabels map[string]string, plan route.Plan) {
	// replaced holds, by host, a Route that a new one takes over from.
	replaced := map[string]*route.Route{}
	for _, change := range plan.Changes {
		if change.Action == route.Delete && change.Host != "" {
			replaced[change.Host] = change.Before
		}
	}
	for _, change := range plan.Changes {
		r := explain(source, sourceLabels, plan, change)
		b.checkRouters(&r, change, replaced[change.Host])
		b.checkTracking(r, change)
		b.report.Routes = append(b.report.Routes, r)
		b.report.Summary.count(change.Action)
	}
	for _, warning := range plan.Warnings {
		b.find(Finding{Type: warning.Reason, Source: &source, Message: warning.Message, FailsCheck: warning.Reason == route.ReasonRefused})
	}
}

func (b *builder) find(finding Finding) {
	b.report.Findings = append(b.report.Findings, finding)
	if finding.FailsCheck {
		b.report.Summary.Failures++
	}
}
