package report

import (
	"context"
	"runtime"
	"sort"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/workqueue"

	"github.com/maistra/ior-labelsync/cmd/ior/internal/simulate"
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

type builder struct {
	*simulate.Run
	Options
	report Report
	// sources holds the Gateway or Ingress of each planned Route.
	sources map[key]*simulate.Ref
	// deletedAt holds the Routes that the plans delete, by host. Only --base fills it.
	deletedAt map[string]*route.Route
}

// Build describes and checks the plans of run.
func Build(run *simulate.Run, options Options) Report {
	b := &builder{Run: run, Options: options, sources: make(map[key]*simulate.Ref, len(run.After.Routes)), report: Report{
		Policy: run.Meshes.Policy().Block(), AnnotationPolicy: run.Meshes.Policy().AnnotationsBlock(), Findings: []Finding{},
	}}
	b.findDeleted()
	// The hosts are compared while the plans are described.
	var before, after admitted
	changed := make(chan []changedHost, 1)
	go func() {
		before, after = admittedByHost(run.Before), admittedByHost(run.After)
		changed <- changedHosts(before, after)
	}()
	b.addPlans()
	b.checkUnplanned()
	b.checkHosts(<-changed)
	b.checkProtection(before, after)
	b.checkUnrendered()
	b.addMeshes()
	b.checkPolicy()
	b.finishResults()

	for _, note := range b.Gate.judge(&b.report) {
		b.Note("%s", note)
	}
	b.report.Notes = run.AllNotes()
	sort.SliceStable(b.report.Findings, func(i, j int) bool {
		x, y := b.report.Findings[i], b.report.Findings[j]
		if x.FailsCheck != y.FailsCheck {
			return x.FailsCheck
		}
		return x.Type < y.Type
	})
	return b.report
}

// addPlans gives each plan a builder of its own, and then joins their reports in order.
func (b *builder) addPlans() {
	parts := make([]builder, len(b.Plans))
	workqueue.ParallelizeUntil(context.Background(), runtime.GOMAXPROCS(0), len(parts), func(i int) {
		parts[i] = builder{Run: b.Run, Options: b.Options, deletedAt: b.deletedAt}
		parts[i].add(b.Plans[i])
	})
	b.report.Routes = make([]Route, 0, len(b.After.Routes))
	for i, plan := range b.Plans {
		b.report.Routes = append(b.report.Routes, parts[i].report.Routes...)
		b.report.Findings = append(b.report.Findings, parts[i].report.Findings...)
		for _, change := range plan.Changes {
			b.sources[change.Route().Key()] = &plan.Ref
			b.report.Summary.count(change.Action)
		}
	}
}

// add puts one source's plan in the report.
func (b *builder) add(plan *simulate.Plan) {
	seen := map[key]bool{}
	for i, change := range plan.Changes {
		name := change.Route().Key()
		r := b.describe(plan, i)
		b.setRouters(&r, change)
		// A Route can have two changes. The first says how it is today, and the last how it ends.
		if !seen[name] && change.Before != nil {
			b.checkPrunable(plan, change)
		}
		seen[name] = true
		if change.After != nil && change.After == b.After.Routes[name] {
			b.checkTracking(plan, change)
			b.checkRouters(plan, change)
			b.checkUpgrade(plan, change)
		}
		b.report.Routes = append(b.report.Routes, r)
		if change.Cause == route.CauseSourceGone && !b.Live && b.Base == nil {
			b.Note("a Route whose Gateway is not among the inputs is shown as deleted, as it would be if the Gateway were gone")
		}
	}
	b.checkStale(plan)
	for _, warning := range plan.Warnings {
		b.find(Finding{Type: warning.Reason, Source: &plan.Ref, Message: warning.String()})
	}
}

// finishResults notes what the verdicts on the resulting Routes assume, and takes out what must not be shown.
func (b *builder) finishResults() {
	var results []*route.Route
	for _, r := range b.report.Routes {
		if r.Result != nil {
			results = append(results, r.Result)
		}
	}
	workqueue.ParallelizeUntil(context.Background(), runtime.GOMAXPROCS(0), len(b.report.Routes), func(i int) {
		if r := &b.report.Routes[i]; r.Result != nil {
			r.Result = b.shown(r.Result)
		}
	})
	b.NoteRouters(results)
}

func (b *builder) shown(r *route.Route) *route.Route {
	if !b.ShowSecrets {
		r = redact(r)
	}
	shown := *r
	shown.ManagedFields = nil
	return &shown
}

func (b *builder) find(finding Finding) { b.report.Findings = append(b.report.Findings, finding) }

func (b *builder) findFor(plan *simulate.Plan, r *route.Route, findingType, message string) {
	b.find(Finding{Type: findingType, Source: &plan.Ref, Route: r.Key().String(), Message: message})
}
