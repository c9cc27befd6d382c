package engine

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/maistra/ior-labelsync/internal/route"
)

// report gives each warning one Event and one log line for as long as it holds,
// and keeps the owner's share of the gauges.
func (t *term) report(owner Key, h *history, result Result) {
	var current sets.Set[route.Warning]
	for _, warning := range append(h.warnings(), result.Plan.Warnings...) {
		if !h.warned.Has(warning) && !current.Has(warning) {
			t.Log.Error(nil, "Warning", t.config.Name, owner.String(), "reason", warning.Reason, "message", warning.String())
			if result.Object.UID != "" {
				t.recorder.Event(&result.Object, corev1.EventTypeWarning, warning.Reason, warning.String())
			}
		}
		if current == nil {
			current = sets.New[route.Warning]()
		}
		current.Insert(warning)
	}
	now := countsOf(result)
	t.metrics.count(h.counts, now)
	h.warned, h.counts = current, now
}

// warnings returns the problems that only the writes could show.
func (h *history) warnings() (warnings []route.Warning) {
	failures := 0
	var worst target
	for to, a := range h.backoff.attempts {
		switch {
		case a.outcome == refused:
			warnings = append(warnings, route.Warning{Reason: route.ReasonRefused, Message: fmt.Sprintf(
				"the API server refused to %s Route %s; fix the cause and it will be retried: %s", a.action, to.name, a.cause)})
		case a.outcome == failed || a.outcome == conflicted:
			if failures == 0 || a.streak > h.backoff.attempts[worst].streak {
				worst = to
			}
			failures++
		case !a.wasReverted:
		case to.status:
			warnings = append(warnings, route.Warning{Reason: route.ReasonContested, Message: fmt.Sprintf(
				"a router keeps putting its entry back in the status of Route %s, though its IngressController does not select it; "+
					"check that the router has rolled out", to.name)})
		default:
			warnings = append(warnings, route.Warning{Reason: route.ReasonContested, Message: fmt.Sprintf(
				"the API server stores Route %s without a change that was sent, as a mutating webhook can cause; "+
					"exempt the Route from the webhook, or make the source agree with it", to.name)})
		}
	}

	if failures == 0 {
		h.failing = nil
	} else if a := h.backoff.attempts[worst]; h.failing == nil && (a.streak >= warnAt && a.outcome == failed || a.streak >= 2*warnAt || failures >= 2*maxFailures) {
		h.failing = &route.Warning{Reason: route.ReasonRefused, Message: fmt.Sprintf(
			"writes keep failing and will be retried, among them one to %s Route %s: %s", a.action, worst.name, a.cause)}
	}
	if h.failing != nil {
		warnings = append(warnings, *h.failing)
	}
	return append(warnings, h.conflicts.warnings()...)
}

func (c *conflicts) warnings() (warnings []route.Warning) {
	for name, series := range c.byName {
		if series.repairs < warnAt {
			continue
		}
		other := "another controller"
		if series.manager != "" {
			other = fmt.Sprintf("another controller (field manager %q)", series.manager)
		}
		warnings = append(warnings, route.Warning{Reason: route.ReasonContested, Message: fmt.Sprintf(
			"%s keeps rewriting or deleting Route %s; stop it (stock IOR does this if it is left on)", other, name)})
	}
	return warnings
}
