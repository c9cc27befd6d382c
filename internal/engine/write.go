package engine

import (
	"context"
	"errors"
	"reflect"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/maistra/ior-labelsync/internal/kube"
	"github.com/maistra/ior-labelsync/internal/route"
	"github.com/maistra/ior-labelsync/internal/routers"
)

// write carries out one change, and reports whether it did. It returns an error only if the write was interrupted.
// Any other failure goes into the backoff.
func (p *pass) write(ctx context.Context, change route.Change) (bool, error) {
	to := targetOf(change)
	stored, err := p.send(ctx, change)
	if err == nil {
		p.failures = 0
		p.checkStored(change, stored)
		return true, nil
	}
	if isInterrupted(ctx, err) {
		return false, err
	}

	a := attempt{
		outcome: outcomeOf(change.Action, err), action: change.Action, host: change.Host,
		sent: change.After, left: p.base(change), cause: describeError(err, change),
	}
	if a.outcome == failed {
		p.failures++
		p.Log.V(1).Info("A write failed and will be retried", "route", to.name.String(), "error", a.cause)
	}
	if a.outcome == refused && change.Action == route.Update && !to.status {
		err = p.sendLabelsAlone(ctx, change)
		a.left = p.base(change)
		a.labelsDue = err != nil && outcomeOf(change.Action, err) != refused
	}
	p.retryWithin(p.backoff.record(to, a, p.Clock.Now()))
	return false, nil
}

func isInterrupted(ctx context.Context, err error) bool {
	return errors.Is(err, kube.ErrStale) || errors.Is(err, kube.ErrFenced) || ctx.Err() != nil
}

// sendLabelsAlone follows a refused update. Labels decide who can reach a Route, so they wait for nothing else.
func (p *pass) sendLabelsAlone(ctx context.Context, change route.Change) error {
	whole := change.After
	change.After = route.LabelsOnly(change.Before, whole)
	if labels.Equals(unstamped(change.Before).Labels, unstamped(whole).Labels) || sameContent(change.After, whole) {
		return nil
	}
	_, err := p.send(ctx, change)
	return err
}

// checkStored notes a write that the server may have altered. If the next plan wants the same again, it did.
func (p *pass) checkStored(change route.Change, stored *route.Route) {
	to := targetOf(change)
	claimed := change.Action == route.Update && !reflect.DeepEqual(change.Before.ManagedFields, change.After.ManagedFields)
	switch {
	case change.Action == route.Delete:
		if a := p.backoff.attempts[to]; a != nil && a.action == route.Delete {
			p.backoff.forget(to)
		}
	case to.status || claimed || !sameContent(change.After, stored):
		a := attempt{outcome: altered, action: change.Action, host: change.Host, sent: change.After, left: stored}
		p.backoff.record(to, a, p.Clock.Now())
		p.queue.add(p.owner, false) // a write that changed nothing has no event
	default:
		p.backoff.forget(to)
	}
}

// base returns the Route that a change starts from, which this pass may have written already.
func (p *pass) base(change route.Change) *route.Route {
	if stored := p.stored[change.Route().Key()]; stored != nil && change.Action != route.Create {
		return stored
	}
	return change.Before
}

// send makes the one request for a change, and accounts for it.
func (p *pass) send(ctx context.Context, change route.Change) (*route.Route, error) {
	name, base := change.Route().Key(), p.base(change)
	if change.Cause == route.CauseStaleStatus && !labels.Equals(base.Labels, change.Before.Labels) {
		return nil, kube.ErrStale // the labels that would take it off the router were not stored, so the router stays in its status
	}
	if !p.Routes.expect(p.owner, change, base) {
		return nil, kube.ErrStale
	}
	stored, err := request(ctx, p.config.Client, change, base)
	unchanged := stored != nil && base != nil && stored.ResourceVersion == base.ResourceVersion
	if err != nil || unchanged {
		p.Routes.unexpect(name, p.stored[name])
	}
	p.metrics.countWrite(change, err)
	if err != nil {
		return nil, err
	}

	p.Log.Info("Wrote a Route", "action", verbOf(change), "route", name.String(), p.config.Name, p.owner.String())
	p.stored[name] = stored
	if change.Action == route.Create {
		p.created = append(p.created, stored)
	}
	if p.conflicts.wrote(change, p.Clock.Now()) {
		p.metrics.repairs.Inc()
	}
	p.announceMove(change, stored)
	return stored, nil
}

func (p *pass) announceMove(change route.Change, stored *route.Route) {
	before, set := change.Before, p.result.Routers
	if change.Action == route.Create {
		before = change.Replaces
	}
	if set == nil || before == nil || stored == nil || p.result.Object.UID == "" {
		return
	}
	if move := routers.DescribeMove(set.Selecting(before), set.Selecting(stored)); move != "" {
		p.recorder.Eventf(&p.result.Object, corev1.EventTypeNormal, routers.ReasonMove, "Route %s %s", stored.Key(), move)
	}
}
