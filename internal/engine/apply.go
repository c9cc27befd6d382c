package engine

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"reflect"
	"sort"
	"time"

	"golang.org/x/exp/slices"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/rest"

	"github.com/maistra/ior-labelsync/internal/kube"
	"github.com/maistra/ior-labelsync/internal/route"
	"github.com/maistra/ior-labelsync/internal/routers"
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
	// waits says how soon each skipped write may go ahead.
	waits    []time.Duration
	failures int
}

// apply makes the plan's writes. A write that fails is tried again later, and holds up only the later writes for the same host.
func (p *pass) apply(ctx context.Context) error {
	began := p.Clock.Now()
	writes := kube.Filter(p.result.Plan.Changes, func(change route.Change) bool { return change.Action != route.Unchanged })
	p.backoff.keepOnly(sets.New(kube.Map(writes, targetOf)...), began)
	for _, group := range p.groups(writes) {
		othersWaiting, _ := p.queue.depth()
		if spent := p.Clock.Since(began); spent > longPass || spent > shortPass && othersWaiting > 0 {
			p.queue.add(p.owner, true)
			break
		}
		if err := p.applyGroup(ctx, group); err != nil {
			return err
		}
	}
	if slices.Sort(p.waits); len(p.waits) > 0 {
		p.retryAfter(p.owner, p.waits[0])
	}
	return nil
}

// groups divides the writes by host. The hosts whose writes have failed come last, because a pass ends after a few
// failures and would otherwise never reach the others.
func (p *pass) groups(writes []route.Change) (groups [][]route.Change) {
	for _, change := range writes {
		if last := len(groups) - 1; last >= 0 && change.Host != "" && change.Host == groups[last][0].Host {
			groups[last] = append(groups[last], change)
		} else {
			groups = append(groups, []route.Change{change})
		}
	}
	failedAt := func(group []route.Change) time.Time {
		if a := p.backoff[targetOf(group[0])]; a.outcome == failed {
			return a.at
		}
		return time.Time{}
	}
	sort.SliceStable(groups, func(i, j int) bool { return failedAt(groups[i]).Before(failedAt(groups[j])) })
	return groups
}

// applyGroup stops at the first write that is not made. It returns an error only if the whole pass should end.
func (p *pass) applyGroup(ctx context.Context, group []route.Change) error {
	for i, change := range group {
		name := change.Route().Key()
		if p.skipped.Has(name) {
			return nil
		}
		if delay := p.delay(change, group[i+1:]); delay > 0 {
			p.skipped.Insert(name)
			p.waits = append(p.waits, delay)
			return nil
		}
		if err := p.send(ctx, change); err != nil {
			p.skipped.Insert(name)
			return p.fail(ctx, change, err)
		}
		p.failures = 0
		p.checkStored(change)
	}
	return nil
}

// delay says how long a change has to wait. rest are those that follow it in its group.
func (p *pass) delay(change route.Change, rest []route.Change) time.Duration {
	to, want, now := targetOf(change), change.After, p.Clock.Now()
	if change.Action == route.Delete && len(rest) > 0 && targetOf(rest[0]) == to && p.backoff[to].action == route.Create {
		want = rest[0].After // this deletion makes room for a new Route, so it waits as long as that Route has to
	}
	if delay := p.backoff.delay(to, p.base(change), want, now); delay > 0 {
		return delay
	}
	return p.conflicts.delay(to.name, now)
}

// base returns the Route that a change starts from, which this pass may have written already.
func (p *pass) base(change route.Change) *route.Route {
	if change.Action == route.Create {
		return nil
	}
	return kube.Or(p.stored[change.Route().Key()], change.Before)
}

// fail puts a failed write into the backoff. It returns an error only if the whole pass should end.
func (p *pass) fail(ctx context.Context, change route.Change, err error) error {
	if errors.Is(err, kube.ErrStale) {
		return nil // the event that changed the Route queues the owner again
	}
	if errors.Is(err, kube.ErrFenced) || ctx.Err() != nil {
		return err
	}
	to := targetOf(change)
	a := attempt{outcome: outcomeOf(change.Action, err), action: change.Action, host: change.Host, sent: change.After, cause: describeError(err, change)}
	if a.outcome == failed {
		p.failures++
		p.Log.V(1).Info("A write failed and will be retried", "route", to.name.String(), "error", a.cause)
	}
	if a.outcome == refused && change.Action == route.Update && !to.status {
		err = p.sendLabelsAlone(ctx, change)
		a.labelsDue = err != nil && outcomeOf(change.Action, err) != refused
	}
	a.left = p.base(change)
	p.waits = append(p.waits, p.backoff.record(to, a, p.Clock.Now()))
	if p.failures >= maxFailures {
		return fmt.Errorf("%d writes in a row failed, the last of them to Route %s: %s", p.failures, to.name, a.cause)
	}
	return nil
}

// sendLabelsAlone follows a refused update. Labels decide who can reach a Route, so they wait for nothing else.
func (p *pass) sendLabelsAlone(ctx context.Context, change route.Change) error {
	whole := change.After
	change.After = route.LabelsOnly(change.Before, whole)
	if labels.Equals(unstamped(change.Before).Labels, unstamped(whole).Labels) || sameContent(change.After, whole) {
		return nil
	}
	return p.send(ctx, change)
}

// checkStored notes a write that the server may have altered. If the next plan wants the same again, it did.
func (p *pass) checkStored(change route.Change) {
	to := targetOf(change)
	stored := p.stored[to.name]
	switch {
	case to.status || claimsFields(change) || !sameContent(change.After, stored):
		p.backoff.record(to, attempt{outcome: altered, action: change.Action, host: change.Host, sent: change.After, left: stored}, p.Clock.Now())
		p.queue.add(p.owner, false) // a write that changed nothing has no event
	case change.Action != route.Delete || p.backoff[to].action == route.Delete:
		delete(p.backoff, to)
	}
}

// send makes the one request for a change, and accounts for it.
func (p *pass) send(ctx context.Context, change route.Change) error {
	to, base, verb := targetOf(change), p.base(change), string(change.Action)
	if to.status {
		verb = "update-status"
	}
	if to.status && !labels.Equals(base.Labels, change.Before.Labels) {
		return kube.ErrStale // the labels that would take it off the router were not stored, so the router stays in its status
	}
	if !p.Routes.expect(p.owner, change, base) {
		return kube.ErrStale
	}
	stored, err := write(ctx, p.config.Client, change, base)
	unchanged := stored != nil && base != nil && stored.ResourceVersion == base.ResourceVersion
	if err != nil || unchanged {
		p.Routes.unexpect(to.name, p.stored[to.name])
	}
	if err != nil {
		if !errors.Is(err, kube.ErrFenced) && !errors.Is(err, kube.ErrStale) { // those made no request
			p.metrics.writes.WithLabelValues(verb, string(outcomeOf(change.Action, err))).Inc()
		}
		return err
	}

	p.metrics.writes.WithLabelValues(verb, "success").Inc()
	p.Log.Info("Wrote a Route", "action", verb, "route", to.name.String(), p.config.Name, p.owner.String())
	p.stored[to.name] = stored
	if change.Action == route.Create {
		p.created = append(p.created, stored)
	}
	if p.conflicts.wrote(change, p.Clock.Now()) {
		p.metrics.repairs.Inc()
	}
	before, set := kube.Or(change.Before, change.Replaces), p.result.Routers
	if set != nil && before != nil && stored != nil && p.result.Object.UID != "" {
		if move := routers.DescribeMove(set.Selecting(before), set.Selecting(stored)); move != "" {
			p.recorder.Eventf(&p.result.Object, corev1.EventTypeNormal, routers.ReasonMove, "Route %s %s", to.name, move)
		}
	}
	return nil
}

// write sends a change to the API server, and returns the Route as stored, or nil for a deletion. An update or a delete
// applies only to base: a Route that has since been replaced, or has stopped being ours, gives a conflict.
func write(ctx context.Context, client *kube.Connection, change route.Change, base *route.Route) (*route.Route, error) {
	ctx, cancel := context.WithTimeout(ctx, kube.RequestTimeout)
	defer cancel()
	if change.Action == route.Delete {
		return nil, client.Resource(route.Resource).Namespace(base.Namespace).Delete(ctx, base.Name, metav1.DeleteOptions{
			Preconditions: &metav1.Preconditions{UID: &base.UID, ResourceVersion: &base.ResourceVersion},
		})
	}

	body := *change.After
	body.Status = nil // the server keeps its own
	request := client.Request(http.MethodPost, route.Resource, body.Namespace)
	if change.Action == route.Update {
		request = client.Request(http.MethodPut, route.Resource, body.Namespace).Name(body.Name)
		body.ResourceVersion = base.ResourceVersion
	}
	if targetOf(change).status {
		// The cache has only part of each router's entry. OpenShift also stores the metadata of a write to the status, and
		// no webhook sees that. So both are taken from the stored Route.
		d, err := kube.GetDocument(ctx, client, route.Resource, base.Key())
		if d == nil || err != nil {
			return nil, kube.Or(err, kube.ErrStale)
		}
		request, body = request.SubResource("status"), route.Route{TypeMeta: d.TypeMeta, ObjectMeta: d.ObjectMeta, Spec: d.Spec, Status: d.Status}
		body.ResourceVersion = base.ResourceVersion
		kept := sets.New(kube.Map(route.AdmissionsOf(change.After), func(a route.Admission) string { return a.Router })...)
		if body.Status, _ = route.StatusKeeping(&body, kept.Has); body.Status == nil {
			return nil, kube.ErrStale
		}
	}
	if !claimsFields(change) {
		body.ManagedFields = nil // the server keeps its own, and the cache does not have them all
	}
	stored := &route.Route{}
	if err := submit(ctx, request, runtime.ContentTypeJSON, &body, stored); err != nil {
		return nil, err
	}
	stored.ManagedFields = nil // nothing reads them, and the Route may stay in memory for a while
	return stored, nil
}

// claimsFields reports whether a change edits a Route's managedFields.
func claimsFields(change route.Change) bool {
	return change.Action == route.Update && !reflect.DeepEqual(change.Before.ManagedFields, change.After.ManagedFields)
}

// submit sends body as JSON, and decodes the response into stored.
func submit(ctx context.Context, request *rest.Request, contentType string, body any, stored runtime.Object) error {
	text, err := json.Marshal(body)
	if err != nil {
		return err
	}
	return request.Param("fieldManager", route.FieldManager).SetHeader("Content-Type", contentType).Body(text).Do(ctx).Into(stored)
}
