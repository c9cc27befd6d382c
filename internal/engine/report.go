package engine

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/maistra/ior-labelsync/internal/route"
)

// report gives each warning one Event and one log line for as long as it stands, and keeps the owner's share of the
// gauges. It returns the warnings that stand.
func (t *term) report(owner Key, h *history, result Result) (standing []route.Warning) {
	current := sets.New[route.Warning]()
	for _, warning := range append(h.warnings(), result.Plan.Warnings...) {
		if current.Has(warning) {
			continue
		}
		current.Insert(warning)
		standing = append(standing, warning)
		if !h.warned.Has(warning) {
			t.warn(owner, result.Object, warning)
		}
	}
	h.warned = current
	h.setGauges(t.metrics.gaugesFor(result, standing))
	return standing
}

func (t *term) warn(owner Key, object corev1.ObjectReference, warning route.Warning) {
	text := route.Printable(warning.String())
	t.Log.Error(nil, "Warning", t.config.Name, owner.String(), "reason", warning.Reason, "message", text)
	if object.UID != "" {
		t.recorder.Event(&object, corev1.EventTypeWarning, warning.Reason, text)
	}
}

// warnings returns the problems that only the writes could show.
func (h *history) warnings() (warnings []route.Warning) {
	for to, a := range h.backoff.attempts {
		if warning := a.warning(to); warning.Reason != "" {
			warning.Host = a.host
			warnings = append(warnings, warning)
		}
	}
	h.noteFailing()
	if h.failing != nil {
		warnings = append(warnings, *h.failing)
	}
	return append(warnings, h.conflicts.warnings()...)
}

// warning returns the zero Warning if the attempt calls for none of its own.
func (a *attempt) warning(to target) route.Warning {
	switch {
	case a.outcome == refused:
		return route.Warning{
			Reason:  route.ReasonRefused,
			Message: fmt.Sprintf("the API server refused to %s Route %s: %s", a.action, to.name, a.cause),
			Remedy:  "fix the cause and it will be retried",
		}
	case a.mayPass() || !a.wasReverted:
		return route.Warning{}
	case to.status:
		return route.Warning{
			Reason: route.ReasonContested,
			Message: fmt.Sprintf("a router keeps putting its entry back in the status of Route %s, "+
				"though its IngressController does not select it", to.name),
			Remedy: "check that the router has rolled out",
		}
	}
	return route.Warning{
		Reason: route.ReasonContested,
		Message: fmt.Sprintf("the API server stores Route %s without a change that was sent, "+
			"as a mutating webhook can cause", to.name),
		Remedy: "exempt the Route from the webhook, or make the source agree with it",
	}
}

// mayPass reports whether the cause may go away by itself.
func (a *attempt) mayPass() bool { return a.outcome == failed || a.outcome == conflicted }

// noteFailing gives one warning for all the writes that keep failing. Its text stays the same until none fails, so it has one Event.
func (h *history) noteFailing() {
	var worst *attempt
	var name Key
	failures := 0
	for to, a := range h.backoff.attempts {
		if !a.mayPass() {
			continue
		}
		failures++
		if worst == nil || a.streak > worst.streak {
			worst, name = a, to.name
		}
	}
	switch {
	case failures == 0:
		h.failing = nil
	case h.failing != nil:
	case worst.outcome == failed && worst.streak >= warnAt, worst.streak >= 2*warnAt, failures >= 2*maxFailures:
		h.failing = &route.Warning{
			Reason: route.ReasonRefused,
			Message: fmt.Sprintf("writes keep failing and will be retried, among them one to %s Route %s: %s",
				worst.action, name, worst.cause),
			Remedy: "check the API server and its webhooks",
		}
	}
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
		warnings = append(warnings, route.Warning{
			Reason: route.ReasonContested, Host: series.host,
			Message: fmt.Sprintf("%s keeps rewriting or deleting Route %s", other, name),
			Remedy:  "stop it (stock IOR does this if it is left on)",
		})
	}
	return warnings
}

// printable returns err in a form that is fit for the log.
func printable(err error) error { return errors.New(route.Printable(err.Error())) }

const redacted = "REDACTED"

var privateKey = regexp.MustCompile(`(?s)-----BEGIN [A-Z ]*PRIVATE KEY-----.*?(-----END [A-Z ]*PRIVATE KEY-----|$)`)

// describeError returns the text of a write's error, cut short and without the
// Route's private key, which a webhook can quote. The key is looked for line by
// line, because a quotation escapes its line ends in one way or another.
func describeError(err error, change route.Change) string {
	text := privateKey.ReplaceAllString(err.Error(), redacted)
	if tls := route.SpecOf(change.Route()).TLS; tls != nil {
		for _, line := range strings.Split(tls.Key, "\n") {
			line = strings.TrimSpace(line)
			if line != "" {
				text = strings.ReplaceAll(text, line, redacted)
			}
		}
	}
	return fmt.Sprintf("%.700s", route.Printable(text))
}
