package engine

import (
	"bytes"
	"encoding/json"
	"reflect"
	"time"

	"golang.org/x/exp/maps"
	"golang.org/x/exp/slices"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/maistra/ior-labelsync/internal/kube"
	"github.com/maistra/ior-labelsync/internal/route"
)

// outcome is how a write went wrong. Those of an error are also the values of a metric's label.
type outcome string

const (
	// altered means that the server stored something other than what was sent.
	// That is harmless unless the next plan wants the same again.
	altered outcome = "altered"
	// reverted is an altered write that the next plan did want again, as when a webhook undoes it.
	reverted outcome = "reverted"
	// refused means that sending the same again soon is pointless.
	refused outcome = "refused"
	// conflicted means that the Route was not the one that the write was planned from.
	conflicted outcome = "conflict"
	// failed is any other error, which may pass.
	failed outcome = "error"
)

func outcomeOf(action route.Action, err error) outcome {
	switch {
	case apierrors.IsInvalid(err), apierrors.IsForbidden(err), apierrors.IsBadRequest(err), apierrors.IsRequestEntityTooLargeError(err),
		apierrors.IsNotFound(err) && action == route.Create:
		return refused
	case apierrors.IsConflict(err), apierrors.IsAlreadyExists(err), apierrors.IsNotFound(err):
		return conflicted
	}
	return failed
}

// target is what a write goes to: a Route, or its status.
type target struct {
	name   Key
	status bool
}

func targetOf(change route.Change) target {
	return target{name: change.Route().Key(), status: change.Cause == route.CauseStaleStatus}
}

// attempt is the last write to a target, if it went wrong.
type attempt struct {
	outcome outcome
	action  route.Action
	host    string
	// sent is the Route that we asked for, and left is the one that the server had afterwards. Each may be nil.
	sent, left *route.Route
	// cause is the error's text, fit to be shown.
	cause         string
	at, notBefore time.Time
	// labelsDue is set if the write was refused, and a second one with only the labels failed but may succeed later.
	labelsDue bool
	streak
}

// streak sums up the writes in a row that went wrong.
type streak struct {
	count       int
	wasReverted bool
	// short is the last wait for a cause that may pass, and long is the last for one that will not.
	short, long time.Duration
}

// mayPass reports whether the cause may go away by itself.
func (a attempt) mayPass() bool { return a.outcome == failed || a.outcome == conflicted }

// doubled returns the wait that follows last: first, and then twice as long each time, up to most.
func doubled(last, first, most time.Duration) time.Duration {
	if 2*last > most {
		return most
	}
	return kube.Or(2*last, first)
}

// backoff spaces out the writes to one owner's Routes that keep going wrong.
// It delays only a write that repeats the last one: a new label goes at once.
type backoff map[target]attempt

// record notes an attempt, and returns how long the next one has to wait.
func (b backoff) record(to target, a attempt, now time.Time) (delay time.Duration) {
	a.streak = b[to].streak
	a.wasReverted = a.wasReverted || a.outcome == reverted
	if a.mayPass() || a.labelsDue {
		a.short = doubled(a.short, 250*time.Millisecond, 30*time.Second)
		delay, a.count = a.short, a.count+1
	} else if a.outcome != altered {
		a.long = doubled(a.long, 5*time.Second, 5*time.Minute)
		delay, a.count = a.long, a.count+1
	}
	a.at, a.notBefore = now, now.Add(delay)
	b[to] = a
	return delay
}

// delay says how long to wait before a Route goes from have to want, each of which may be nil.
func (b backoff) delay(to target, have, want *route.Route, now time.Time) time.Duration {
	switch a, tried := b[to]; {
	case !tried || !a.isRepeatedBy(have, want):
		if to.status {
			delete(b, to) // the Route has changed routers again, so this removes a different entry from its status
		}
		return 0
	case a.outcome == altered:
		a.outcome = reverted
		return b.record(to, a, now)
	default:
		return a.notBefore.Sub(now)
	}
}

// isRepeatedBy reports whether a write from have to want starts where the attempt left off, and asks for nothing new.
func (a attempt) isRepeatedBy(have, want *route.Route) bool {
	switch {
	case !sameContent(a.left, have), a.outcome == conflicted && have != nil && have.ResourceVersion != a.left.ResourceVersion:
		return false
	case a.sent == nil || want == nil:
		return a.sent == want
	case have == nil:
		return sameContent(unstamped(a.sent), unstamped(want))
	}
	return hasChanges(unstamped(a.sent), unstamped(have), unstamped(want))
}

// statusMemory is how long the removal of a status entry is remembered, to notice a router that puts it back.
const statusMemory = 10 * time.Minute

// keepOnly forgets the targets that the plan no longer writes.
func (b backoff) keepOnly(written sets.Set[target], now time.Time) {
	maps.DeleteFunc(b, func(to target, a attempt) bool {
		recentRemoval := to.status && a.outcome == altered && now.Sub(a.at) < statusMemory
		return !written.Has(to) && !recentRemoval
	})
}

// sameContent reports whether two versions of a Route, either of which may be nil, differ in nothing that a plan sets.
func sameContent(a, b *route.Route) bool {
	if a == nil || b == nil {
		return a == b
	}
	return labels.Equals(a.Labels, b.Labels) && labels.Equals(a.Annotations, b.Annotations) &&
		reflect.DeepEqual(a.OwnerReferences, b.OwnerReferences) && (bytes.Equal(a.Spec, b.Spec) || reflect.DeepEqual(fieldsOf(a), fieldsOf(b)))
}

// unstamped returns r without the version of its Gateway, which any write to the Gateway changes, even to its status.
func unstamped(r *route.Route) *route.Route {
	copied := *r
	copied.Labels = kube.Omit(r.Labels, route.GatewayVersionLabel)
	return &copied
}

// fieldsOf returns the fields of a Route's spec, its labels and its annotations, each under a name of its own.
func fieldsOf(r *route.Route) map[string]any {
	fields, spec := map[string]any{}, map[string]any{}
	_ = json.Unmarshal(r.Spec, &spec) // a spec that is no object has no fields
	maps.Copy(fields, spec)
	for key, value := range r.Labels {
		fields["label "+key] = value
	}
	for key, value := range r.Annotations {
		fields["annotation "+key] = value
	}
	return fields
}

// hasChanges reports whether r agrees with after in each field that differs between before and after.
func hasChanges(r, before, after *route.Route) bool {
	have, old, now := fieldsOf(r), fieldsOf(before), fieldsOf(after)
	return !slices.ContainsFunc(append(maps.Keys(old), maps.Keys(now)...), func(name string) bool {
		return !reflect.DeepEqual(old[name], now[name]) && !reflect.DeepEqual(have[name], now[name])
	})
}
