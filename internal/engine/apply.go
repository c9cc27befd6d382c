package engine

import (
	"context"
	"errors"
	"fmt"
	"sort"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/maistra/ior-labelsync/internal/kube"
	"github.com/maistra/ior-labelsync/internal/route"
)

const (
	// A pass stops after shortPass if a change is waiting for a worker. It stops after longPass in any case, because
	// its plan, and the live reads that confirmed it, go out of date. The owner is then planned again.
	shortPass, longPass = time.Second, 10 * time.Second
	// maxFailures in a row end a pass: the API server or a webhook is probably down.
	maxFailures = 5
)

// pass is the carrying out of one plan.
type pass struct {
	*term
	*history
	owner  Key
	result Result
	// stored holds each Route as this pass last wrote it, and skipped those that it could not.
	stored  map[Key]*route.Route
	skipped sets.Set[Key]
	// retryIn is the least time after which a skipped write may go ahead.
	retryIn  time.Duration
	failures int
}

// apply makes a plan's writes, and reports whether any succeeded. A write that fails is tried again later, and holds
// up only the later writes for the same host.
func (t *term) apply(ctx context.Context, owner Key, h *history, result Result) (wrote bool, err error) {
	changes := result.Plan.Changes
	edited := t.Routes.takeEdits(owner, changes)
	planned, targets := make(map[Key]bool, len(changes)), sets.New[target]()
	for _, change := range changes {
		name, written := change.Route().Key(), change.Action != route.Unchanged
		planned[name] = planned[name] || written
		if written {
			targets.Insert(targetOf(change))
		}
		if undoes(change, edited[name]) {
			h.conflicts.startRepair(name)
		}
	}
	began := t.Clock.Now()
	h.backoff.keepOnly(targets.Has, began)
	h.conflicts.keepOnly(planned, began)
	if targets.Len() == 0 {
		return false, nil
	}

	p := &pass{term: t, history: h, owner: owner, result: result, stored: map[Key]*route.Route{}, skipped: sets.New[Key]()}
	for _, group := range p.groups(changes) {
		othersWaiting, _ := t.queue.depth()
		if spent := t.Clock.Since(began); spent > longPass || spent > shortPass && othersWaiting > 0 {
			t.queue.add(owner, true)
			break
		}
		if err := p.applyGroup(ctx, group); err != nil {
			return len(p.stored) > 0, err
		}
	}
	if p.retryIn > 0 {
		t.retryAfter(owner, p.retryIn)
	}
	return len(p.stored) > 0, nil
}

// groups divides the writes by host. The hosts whose writes have failed come last, because a pass ends after a few
// failures and would otherwise never reach the others.
func (p *pass) groups(changes []route.Change) (groups [][]route.Change) {
	for _, change := range changes {
		if change.Action == route.Unchanged {
			continue
		}
		if last := len(groups) - 1; last >= 0 && change.Host != "" && change.Host == groups[last][0].Host {
			groups[last] = append(groups[last], change)
		} else {
			groups = append(groups, []route.Change{change})
		}
	}
	failedAt := func(group []route.Change) time.Time {
		if a := p.backoff.attempts[targetOf(group[0])]; a != nil && a.outcome == failed {
			return a.at
		}
		return time.Time{}
	}
	if len(p.backoff.attempts) > 0 {
		sort.SliceStable(groups, func(i, j int) bool { return failedAt(groups[i]).Before(failedAt(groups[j])) })
	}
	return groups
}

// applyGroup returns an error only if the whole pass should end.
func (p *pass) applyGroup(ctx context.Context, group []route.Change) error {
	for i, change := range group {
		name := change.Route().Key()
		if p.skipped.Has(name) {
			return nil
		}
		if delay := p.delay(group[i:]); delay > 0 {
			p.retryWithin(delay)
			p.skipped.Insert(name)
			return nil
		}
		done, err := p.write(ctx, change)
		if errors.Is(err, kube.ErrStale) {
			err = nil // the event that changed the Route queues the owner again
		}
		if err == nil && p.failures >= maxFailures {
			cause := p.backoff.attempts[targetOf(change)].cause
			err = fmt.Errorf("%d writes in a row failed, the last of them to Route %s: %s", p.failures, name, cause)
		}
		if !done {
			p.skipped.Insert(name)
			return err
		}
	}
	return nil
}

// delay says how long the first of a group's remaining changes has to wait.
func (p *pass) delay(rest []route.Change) time.Duration {
	change, now := rest[0], p.Clock.Now()
	to, have, want := targetOf(change), change.Before, change.After
	if stored, written := p.stored[to.name]; written && change.Action != route.Create {
		have = stored
	}
	if a := p.backoff.attempts[to]; change.Action == route.Delete && len(rest) > 1 && targetOf(rest[1]) == to && a != nil && a.action == route.Create {
		// This deletion makes room for a new Route, so it waits as long as that Route has to.
		want = rest[1].After
	}
	if delay := p.backoff.delay(to, have, want, now); delay > 0 {
		return delay
	}
	return p.conflicts.delay(to.name, now)
}

func (p *pass) retryWithin(delay time.Duration) {
	if p.retryIn == 0 || delay < p.retryIn {
		p.retryIn = delay
	}
}
