package engine

import (
	"errors"
	"fmt"
	"regexp"
	"sort"
	"strings"

	"k8s.io/client-go/kubernetes/scheme"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/tools/record"

	"golang.org/x/exp/maps"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/maistra/ior-labelsync/internal/kube"
	"github.com/maistra/ior-labelsync/internal/route"
)

// report gives each warning one Event and one log line for as long as it stands, and keeps the owner's share of the
// gauges. It returns the warnings that stand.
func (p *pass) report() (standing []route.Warning) {
	current := sets.New[route.Warning]()
	for _, warning := range append(p.warnings(), p.result.Plan.Warnings...) {
		if current.Has(warning) {
			continue
		}
		current.Insert(warning)
		if standing = append(standing, warning); p.warned.Has(warning) {
			continue
		}
		text := route.Printable(warning.String())
		p.Log.Error(nil, "Warning", p.config.Name, p.owner.String(), "reason", warning.Reason, "message", text)
		if p.result.Object.UID != "" {
			p.recorder.Event(&p.result.Object, corev1.EventTypeWarning, warning.Reason, text)
		}
	}
	p.warned = current
	p.setGauges(p.metrics.gaugesFor(p.result, standing))
	return standing
}

// warnings returns the problems that only the writes could show.
func (h *history) warnings() (warnings []route.Warning) {
	warn := func(reason, host, remedy, format string, args ...any) {
		warnings = append(warnings, route.Warning{Reason: reason, Host: host, Message: fmt.Sprintf(format, args...), Remedy: remedy})
	}
	for to, a := range h.backoff {
		switch {
		case a.outcome == refused:
			warn(route.ReasonRefused, a.host, "fix the cause and it will be retried",
				"the API server refused to %s Route %s: %s", a.action, to.name, a.cause)
		case a.mayPass() || !a.wasReverted:
		case to.status:
			warn(route.ReasonContested, a.host, "check that the router has rolled out",
				"a router keeps putting its entry back in the status of Route %s, though its IngressController does not select it", to.name)
		default:
			warn(route.ReasonContested, a.host, "exempt the Route from the webhook, or make the source agree with it",
				"the API server stores Route %s without a change that was sent, as a mutating webhook can cause", to.name)
		}
	}
	if h.noteFailing(); h.failing != nil {
		warnings = append(warnings, *h.failing)
	}
	for name, s := range h.conflicts {
		other := "another controller"
		if s.manager != "" {
			other += fmt.Sprintf(" (field manager %q)", s.manager)
		}
		if s.repairs >= warnAt {
			warn(route.ReasonContested, s.host, "stop it (stock IOR does this if it is left on)",
				"%s keeps rewriting or deleting Route %s", other, name)
		}
	}
	return warnings
}

// noteFailing gives one warning for all the writes that keep failing. Its text stays the same until none fails, so it has one Event.
func (h *history) noteFailing() {
	failing := kube.Filter(maps.Keys(h.backoff), func(to target) bool { return h.backoff[to].mayPass() })
	if len(failing) == 0 {
		h.failing = nil
		return
	}
	sort.Slice(failing, func(i, j int) bool { return h.backoff[failing[i]].count > h.backoff[failing[j]].count })
	worst := h.backoff[failing[0]]
	if h.failing == nil && (worst.outcome == failed && worst.count >= warnAt || worst.count >= 2*warnAt || len(failing) >= 2*maxFailures) {
		h.failing = &route.Warning{
			Reason: route.ReasonRefused, Remedy: "check the API server and its webhooks",
			Message: fmt.Sprintf("writes keep failing and will be retried, among them one to %s Route %s: %s",
				worst.action, failing[0].name, worst.cause),
		}
	}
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

// NewRecorder sends Events until stop is called. It drops them if events is nil.
func NewRecorder(events typedcorev1.EventsGetter) (_ record.EventRecorder, stop func()) {
	broadcaster := record.NewBroadcaster()
	if events != nil {
		broadcaster.StartRecordingToSink(&typedcorev1.EventSinkImpl{Interface: events.Events("")})
	}
	return broadcaster.NewRecorder(scheme.Scheme, corev1.EventSource{Component: route.FieldManager}), broadcaster.Shutdown
}
