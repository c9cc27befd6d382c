package engine

import (
	"bytes"
	"fmt"
	"reflect"
	"time"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/maistra/ior-labelsync/internal/managed"
	"github.com/maistra/ior-labelsync/pkg/labelsync"
	"github.com/maistra/ior-labelsync/pkg/route"
)

const (
	// A refused write is repeated after a delay that doubles between these.
	firstRefusalDelay, lastRefusalDelay = 5 * time.Second, 5 * time.Minute

	// Repairs of a Route form a series while less than contestGap lies between
	// them. A series of contestWarnAt raises a warning. From contestSlowAt on,
	// the Route is written once in contestDelay.
	contestGap    = 10 * time.Minute
	contestWarnAt = 3
	contestSlowAt = 10
	contestDelay  = time.Second
)

// history is what earlier passes over an owner mean for the next.
type history struct {
	refusals map[Key]refusal
	contests map[Key]contest
	// repairing marks Routes whose repair has yet to succeed.
	repairing sets.Set[Key]
	// warned and withheld are what was last reported.
	warned   sets.Set[route.Warning]
	withheld map[string]labelsync.Decision
}

type refusal struct {
	change route.Change
	err    error
	delay  time.Duration
	until  time.Time
}

type contest struct {
	repairs int
	last    time.Time
	rival   string
}

func (e *Engine) history(t *term, owner Key) *history {
	e.mu.Lock()
	defer e.mu.Unlock()
	if h := t.histories[owner]; h != nil {
		return h
	}
	return &history{refusals: map[Key]refusal{}, contests: map[Key]contest{}, repairing: sets.New[Key]()}
}

func (e *Engine) saveHistory(t *term, owner Key, h *history) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if len(h.refusals)+len(h.contests)+len(h.repairing)+len(h.warned)+len(h.withheld) == 0 {
		delete(t.histories, owner)
	} else {
		t.histories[owner] = h
	}
}

// delay says how long change has to wait.
func (h *history) delay(change route.Change) time.Duration {
	name := change.Route().Key()
	if r, ok := h.refusals[name]; ok && reflect.DeepEqual(r.change, change) {
		return time.Until(r.until)
	}
	if c := h.contests[name]; c.repairs >= contestSlowAt {
		return contestDelay - time.Since(c.last)
	}
	return 0
}

// refuse notes a refusal, and returns when to try again.
func (h *history) refuse(change route.Change, err error) time.Duration {
	name := change.Route().Key()
	delay := 2 * h.refusals[name].delay
	if delay < firstRefusalDelay {
		delay = firstRefusalDelay
	} else if delay > lastRefusalDelay {
		delay = lastRefusalDelay
	}
	h.refusals[name] = refusal{change: change, err: err, delay: delay, until: time.Now().Add(delay)}
	return delay
}

// undoes reports whether change takes back any of what someone else did to a
// Route that used to be as was. Their edit to some other field is no rivalry.
func undoes(change route.Change, was *route.Route) bool {
	if was == nil || change.Action != route.Update {
		return was != nil && change.Action == route.Create
	}
	theirs, ours := change.Before, change.After
	return changedTwice(was.Labels, theirs.Labels, ours.Labels) || changedTwice(was.Annotations, theirs.Annotations, ours.Annotations) ||
		!bytes.Equal(was.Spec, theirs.Spec) && !bytes.Equal(theirs.Spec, ours.Spec)
}

func changedTwice(first, second, third labels.Set) bool {
	for key := range labels.Merge(first, second) {
		same := func(other labels.Set) bool { return other.Has(key) == second.Has(key) && other[key] == second[key] }
		if !same(first) && !same(third) {
			return true
		}
	}
	return false
}

// wrote notes a successful write, and reports whether it was a repair.
func (h *history) wrote(change route.Change) bool {
	name := change.Route().Key()
	repair := h.repairing.Has(name) && change.Action != route.Delete
	delete(h.refusals, name)
	delete(h.repairing, name)
	if !repair {
		return false
	}
	c := h.contests[name]
	if time.Since(c.last) > contestGap {
		c = contest{}
	}
	c.repairs, c.last = c.repairs+1, time.Now()
	if change.Before != nil && c.rival == "" {
		c.rival = managed.LastWriter(change.Before.ManagedFields, route.FieldManager)
	}
	h.contests[name] = c
	return true
}

// prune forgets what no longer bears on the plan's Routes.
func (h *history) prune(plan route.Plan) {
	present, written := sets.New[Key](), sets.New[Key]()
	for _, change := range plan.Changes {
		present.Insert(change.Route().Key())
		if change.Action != route.Unchanged {
			written.Insert(change.Route().Key())
		}
	}
	for name := range h.refusals {
		if !written.Has(name) {
			delete(h.refusals, name)
		}
	}
	for name := range h.repairing {
		if !written.Has(name) {
			delete(h.repairing, name)
		}
	}
	for name, c := range h.contests {
		if !present.Has(name) || time.Since(c.last) > contestGap {
			delete(h.contests, name)
		}
	}
}

// warnings returns the problems that only the writes could show.
func (h *history) warnings() []route.Warning {
	var warnings []route.Warning
	for name, r := range h.refusals {
		warnings = append(warnings, route.Warning{Reason: route.ReasonRefused, Message: fmt.Sprintf(
			"the API server refused to %s Route %s; fix the cause and it will be retried: %v", r.change.Action, name, r.err)})
	}
	for name, c := range h.contests {
		if c.repairs < contestWarnAt {
			continue
		}
		rival := "another controller"
		if c.rival != "" {
			rival = fmt.Sprintf("another controller (field manager %q)", c.rival)
		}
		warnings = append(warnings, route.Warning{Reason: route.ReasonContested, Message: fmt.Sprintf(
			"%s keeps rewriting or deleting Route %s; stop it (stock IOR does this if it is left on)", rival, name)})
	}
	return warnings
}
