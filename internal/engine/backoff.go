package engine

import (
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/util/workqueue"

	"github.com/maistra/ior-labelsync/internal/route"
)

// outcome is how a write went wrong.
type outcome int

const (
	// altered means that the server stored something other than what was sent.
	// That is harmless unless the next plan wants the same again.
	altered outcome = iota
	// reverted is an altered write that the next plan did want again, as when a webhook undoes it.
	reverted
	// refused means that sending the same again soon is pointless.
	refused
	// conflicted means that the Route was not the one that the write was planned from.
	conflicted
	// failed is any other error, which may pass.
	failed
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
	// streak counts the writes in a row that went wrong.
	streak int
	// labelsDue is set if the write was refused, and a second one with only the labels failed but may succeed later.
	labelsDue bool
	// wasReverted is set if any write of the streak was reverted.
	wasReverted bool
}

// backoff spaces out the writes to one owner's Routes that keep going wrong.
// It delays only a write that repeats the last one: a new label goes at once.
type backoff struct {
	attempts   map[target]*attempt
	slow, fast workqueue.RateLimiter
}

// record notes an attempt, and returns how long the next one has to wait.
func (b *backoff) record(to target, a attempt, now time.Time) time.Duration {
	if b.attempts == nil {
		b.attempts = map[target]*attempt{}
		b.slow = workqueue.NewItemExponentialFailureRateLimiter(5*time.Second, 5*time.Minute)
		b.fast = workqueue.NewItemExponentialFailureRateLimiter(250*time.Millisecond, 30*time.Second)
	}
	if last := b.attempts[to]; last != nil {
		a.streak, a.wasReverted = last.streak, last.wasReverted
	}
	a.wasReverted = a.wasReverted || a.outcome == reverted
	var delay time.Duration
	switch {
	case a.outcome == conflicted, a.outcome == failed, a.labelsDue:
		delay, a.streak = b.fast.When(to), a.streak+1
	case a.outcome == reverted, a.outcome == refused:
		delay, a.streak = b.slow.When(to), a.streak+1
	}
	a.at, a.notBefore = now, now.Add(delay)
	b.attempts[to] = &a
	return delay
}

func (b *backoff) forget(to target) {
	if b.attempts[to] != nil {
		delete(b.attempts, to)
		b.slow.Forget(to)
		b.fast.Forget(to)
	}
}

// delay says how long to wait before a Route goes from have to want, each of which may be nil.
func (b *backoff) delay(to target, have, want *route.Route, now time.Time) time.Duration {
	a := b.attempts[to]
	switch {
	case a == nil:
		return 0
	case !a.isRepeatedBy(have, want):
		if to.status {
			b.forget(to) // the Route has changed routers again, so this removes a different entry from its status
		}
		return 0
	case a.outcome == altered:
		again := *a
		again.outcome = reverted
		return b.record(to, again, now)
	}
	return a.notBefore.Sub(now)
}

// isRepeatedBy reports whether a write from have to want starts where the attempt left off, and asks for nothing new.
func (a *attempt) isRepeatedBy(have, want *route.Route) bool {
	switch {
	case !sameContent(a.left, have), a.outcome == conflicted && have != nil && have.ResourceVersion != a.left.ResourceVersion:
		return false
	case a.sent == nil || want == nil:
		return a.sent == want
	}
	sent := unstamped(a.sent)
	if have == nil {
		return sameContent(sent, unstamped(want))
	}
	return onlyRepeats(unstamped(have).Labels, unstamped(want).Labels, sent.Labels) &&
		onlyRepeats(have.Annotations, want.Annotations, sent.Annotations) &&
		onlyRepeats(specFields(have), specFields(want), specFields(sent))
}

// statusMemory is how long the removal of a status entry is remembered, to notice a router that puts it back.
const statusMemory = 10 * time.Minute

// keepOnly forgets the targets that the plan no longer writes.
func (b *backoff) keepOnly(written func(target) bool, now time.Time) {
	for to, a := range b.attempts {
		recentRemoval := to.status && a.outcome == altered && now.Sub(a.at) < statusMemory
		if !written(to) && !recentRemoval {
			b.forget(to)
		}
	}
}
