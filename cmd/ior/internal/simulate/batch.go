package simulate

import (
	"context"
	"runtime"

	"k8s.io/client-go/util/workqueue"

	"github.com/maistra/ior-labelsync/internal/planner"
	"github.com/maistra/ior-labelsync/internal/route"
)

// batchBytes ends a batch. A plan counts against MaxMiB only once it is added to
// the Run, so this bounds what is held beyond that limit.
const batchBytes = 1 << 20

// batch plans Gateways on every processor, with the same result as one after the other.
type batch struct {
	run   *Run
	plans []*Plan
	// heirs holds the Gateway that each Route passes to, if it does.
	heirs map[key]key
	// size estimates the labels and annotations that the plans will have.
	size int
}

// add takes a Plan whose input is complete, or one that is skipped.
func (b *batch) add(p *Plan) {
	b.plans = append(b.plans, p)
	if p.Gateway == nil {
		b.flush()
		return
	}
	routes := len(p.Gateway.Hosts) + len(p.input.Routes)
	if b.size += routes * (bareRouteBytes + sizeOf(p.Gateway.Labels) + sizeOf(p.Gateway.Annotations)); b.size > batchBytes {
		b.flush()
	}
}

// flush makes the plans, and adds them to the Run in order.
func (b *batch) flush() {
	// One plan depends on the earlier ones only through who holds the names that it asks for.
	holders := make([]map[key]*route.Route, len(b.plans))
	workqueue.ParallelizeUntil(context.Background(), runtime.GOMAXPROCS(0), len(b.plans), func(i int) {
		if p := b.plans[i]; p.Skipped == "" {
			in := p.input
			holders[i] = map[key]*route.Route{}
			in.Holder = func(name key) *route.Route {
				holders[i][name] = p.input.Holder(name)
				return holders[i][name]
			}
			p.Plan = planner.Plan(in).Plan
		}
	})
	for i, p := range b.plans {
		for name, holder := range holders[i] {
			if p.input.Holder(name) != holder {
				p.Plan = planner.Plan(p.input).Plan
				break
			}
		}
		b.dropPassedOn(p)
		b.run.add(p)
	}
	b.plans, b.size = nil, 0
}

// dropPassedOn leaves the Routes that pass to another Gateway to that one's plan.
func (b *batch) dropPassedOn(p *Plan) {
	kept := p.Changes[:0]
	for _, change := range p.Changes {
		if heir, passes := b.heirs[change.Route().Key()]; !passes || heir == p.input.Gateway {
			kept = append(kept, change)
		}
	}
	p.Changes = kept
}
