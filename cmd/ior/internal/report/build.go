package report

import (
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/maistra/ior-labelsync/cmd/ior/internal/explain"
	"github.com/maistra/ior-labelsync/cmd/ior/internal/simulate"
	"github.com/maistra/ior-labelsync/internal/ingress"
	"github.com/maistra/ior-labelsync/internal/route"
)

type key = types.NamespacedName

// Options are the flags that bear on a Report but not on the plans.
type Options struct {
	Trackers simulate.Trackers
	Gate     Gate
	// ShowSecrets leaves private keys in the resulting Routes.
	ShowSecrets bool
}

// builder judges one Run.
type builder struct {
	*simulate.Run
	Options
	findings []Finding
	// sources holds the Gateway or Ingress of each Route that has one.
	sources map[key]*simulate.Ref
	// predecessors holds, for each Route afterwards, the one that it is or takes the place of.
	predecessors map[key]*route.Route
	// hosts is what explain says of each host afterwards, and earlierHosts what it says in the base.
	hosts, earlierHosts []explain.Host
}

func newBuilder(run *simulate.Run, options Options) *builder {
	b := &builder{Run: run, Options: options, sources: map[key]*simulate.Ref{}, hosts: explain.Hosts(run)}
	for name, r := range run.Before.Routes {
		// An Ingress that is gone has no plan, since its Routes go with it.
		if owner, owned := ingress.OwnerOf(r); owned {
			b.sources[name] = &simulate.Ref{Kind: "Ingress", Namespace: owner.Namespace, Name: owner.Name}
		}
	}
	for _, plan := range run.Plans {
		for _, change := range plan.Changes {
			b.sources[change.Route().Key()] = &plan.Ref
		}
	}
	b.findPredecessors()
	return b
}

// Build describes and checks the plans of run. It fails only as simulate.New does.
func Build(run *simulate.Run, options Options) (Report, error) {
	b, standing := newBuilder(run, options), sets.New[identity]()
	if run.Base != nil {
		// A finding stands if a change that edits nothing would get it too.
		unchanged, err := run.WithoutChange()
		if err != nil {
			return Report{}, err
		}
		base := newBuilder(unchanged, options)
		base.earlierHosts, b.earlierHosts = base.hosts, base.hosts
		base.check()
		for _, f := range base.findings {
			standing.Insert(f.identity())
		}
	}
	b.check()
	for i := range b.findings {
		b.findings[i].Standing = standing.Has(b.findings[i].identity())
	}
	b.checkUnjudged()

	report := Report{
		Policy: run.Meshes.Policy().Block(), AnnotationPolicy: run.Meshes.Policy().AnnotationsBlock(),
		Meshes: b.meshes(), Routes: []Route{}, Findings: append([]Finding{}, b.findings...),
	}
	b.describeRoutes(&report)
	for _, waiver := range b.Gate.judge(&report) {
		b.Note("--allow %s matches no finding", waiver)
	}
	report.Notes = run.AllNotes()
	return report, nil
}

// check finds all but what could not be judged.
func (b *builder) check() {
	for _, plan := range b.Plans {
		b.checkPlan(plan)
	}
	for _, name := range simulate.Sorted(b.After.Routes) {
		r := b.After.Routes[name]
		b.checkMove(r)
		b.checkAdmission(r)
		b.checkOthersGuards(r)
		for _, warning := range b.RouteWarnings[name] {
			b.findFor(r, warning.Reason, warning.String())
		}
	}
	b.checkHosts()
	b.checkServed()
	b.checkGateways()
	b.checkPolicy()
}

func (b *builder) checkPlan(plan *simulate.Plan) {
	seen := sets.New[key]()
	for _, change := range plan.Changes {
		// A Route can have two changes. The first says how it is today, and the last how it ends.
		name := change.Route().Key()
		if !seen.Has(name) && change.Before != nil {
			b.checkPrunable(plan, change)
		}
		seen.Insert(name)
		if change.After != nil && change.After == b.After.Routes[name] {
			b.checkTracking(plan, change)
			b.checkUpgrade(plan, change)
		}
	}
	b.checkStale(plan)
	for _, warning := range plan.Warnings {
		b.find(Finding{Type: warning.Reason, Source: &plan.Ref, Message: warning.String()})
	}
}

func (b *builder) find(finding Finding) { b.findings = append(b.findings, finding) }

// findFor adds a finding about a Route, and returns it for the caller to complete.
func (b *builder) findFor(r *route.Route, findingType, message string) *Finding {
	b.find(Finding{Type: findingType, Source: b.sourceOf(r), Route: r.Key().String(), Message: message})
	return &b.findings[len(b.findings)-1]
}

// sourceOf returns the Gateway or Ingress of a Route from before or after, or nil if no plan has the Route.
func (b *builder) sourceOf(r *route.Route) *simulate.Ref {
	source := b.sources[r.Key()]
	// A Route can pass from one Gateway to another in place.
	if name, named := route.GatewayOf(r, route.Generator(r)); named && source != nil && source.Kind == "Gateway" {
		return &simulate.Ref{Kind: source.Kind, Group: source.Group, Namespace: name.Namespace, Name: name.Name}
	}
	return source
}

// ownerOf returns a Route's source, or else the Route itself.
func (b *builder) ownerOf(r *route.Route) *simulate.Ref {
	if source := b.sourceOf(r); source != nil {
		return source
	}
	return &simulate.Ref{Kind: "Route", Namespace: r.Namespace, Name: r.Name}
}
