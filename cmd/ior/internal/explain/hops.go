package explain

import (
	"fmt"
	"strings"

	"github.com/maistra/ior-labelsync/cmd/ior/internal/simulate"
	"github.com/maistra/ior-labelsync/internal/gateway"
	"github.com/maistra/ior-labelsync/internal/route"
)

// hops lists what must hold for a request to get from a router to the application, in order. A check records in the
// trace what it has found, such as the Service or the server, for the later ones.
var hops = []struct {
	name  string
	check func(*explainer, *trace) finding
}{
	{"Router", (*explainer).checkRouter},
	{"Service", (*explainer).checkService},
	{"Pods", (*explainer).checkPods},
	{"Server", (*explainer).checkServer},
	{"Certificate", (*explainer).checkCertificate},
	{"Routing", (*explainer).checkRouting},
	{"Destination", (*explainer).checkDestination},
}

// finding is the result of one hop's check.
type finding struct {
	result Result
	detail string
	fault  *fault
	// worded is set if detail says for itself what was not checked.
	worded bool
	// last is set if the request ends at this hop, though nothing is wrong.
	last bool
}

func passed(format string, args ...any) finding {
	return finding{result: Passed, detail: fmt.Sprintf(format, args...)}
}

func notChecked(format string, args ...any) finding {
	return finding{result: NotChecked, detail: fmt.Sprintf(format, args...)}
}

func failed(reason, remedy, format string, args ...any) finding {
	return failedBy(&fault{reason: reason, remedy: remedy, cause: fmt.Sprintf(format, args...)})
}

func failedBy(f *fault) finding {
	if f.unknown {
		return finding{result: NotChecked, detail: f.cause, fault: f}
	}
	return finding{result: Failed, detail: "fails: " + f.reason, fault: f}
}

// judge gives each trace its warnings, and walks its hops until one fails.
func (e *explainer) judge(traces []*trace) {
	for _, t := range traces {
		if t.hops != nil {
			continue // it has been judged
		}
		switch t.warnings = e.warningsOf(t); {
		case t.fault != nil:
		case t.route == nil && !t.reported:
			t.fault = e.whyNoRoute(t)
		default:
			e.walk(t)
		}
	}
}

func (e *explainer) walk(t *trace) {
	if t.name = t.Host; e.host != "" {
		t.name = e.host
	}
	for _, hop := range hops {
		found := hop.check(e, t)
		if found.result == NotChecked && !found.worded {
			found.detail = "not checked: " + found.detail
		}
		t.hops = append(t.hops, Hop{Name: hop.name, Result: found.result, Detail: found.detail})
		if found.fault != nil {
			t.fault = found.fault
		}
		if found.last || found.result == Failed {
			break
		}
	}
	for _, check := range cautions {
		t.warn(check(e, t))
	}
}

// isVague reports whether the request's host is a wildcard, or is generated under a domain that is not known.
func (t *trace) isVague() bool {
	return strings.HasPrefix(t.name, "*") || strings.HasSuffix(t.name, simulate.UnknownDomain)
}

// warn adds f, which may be nil, to t's warnings.
func (t *trace) warn(f *fault) {
	if f != nil {
		t.warnings = append(t.warnings, route.Warning{Reason: f.reason, Message: f.cause, Remedy: f.remedy})
	}
}

// warningsOf returns the controller's warnings about t's host, and then those about all of its source's hosts.
func (e *explainer) warningsOf(t *trace) (warnings []route.Warning) {
	if t.route != nil {
		warnings = append(warnings, e.RouteWarnings[t.route.Key()]...)
	}
	if t.plan == nil {
		return warnings
	}
	if t.plan.Gateway != nil && e.planIsBlind() {
		return reportedWarnings(t.plan.Gateway, t.Host)
	}
	if e.planned[t.plan] == nil {
		e.planned[t.plan] = map[string][]route.Warning{}
		for _, w := range t.plan.Warnings {
			e.planned[t.plan][gateway.Hostname(w.Host)] = append(e.planned[t.plan][gateway.Hostname(w.Host)], w)
		}
	}
	host := t.Host
	if t.server != nil {
		host = gateway.Hostname(t.server.Name)
	}
	for _, w := range e.planned[t.plan][host] {
		if host != "" && (w.ServerPort == 0 || t.server == nil || w.ServerPort == t.server.Port) {
			warnings = append(warnings, w)
		}
	}
	return e.withReported(t, append(warnings, e.planned[t.plan][""]...))
}

func faultOf(w route.Warning) *fault {
	return &fault{reason: w.Reason, cause: w.Message, remedy: w.Remedy, rule: w.Rule}
}

// faultAmong words the first warning that has one of reasons.
func faultAmong(warnings []route.Warning, reasons ...string) *fault {
	for _, reason := range reasons {
		for _, w := range warnings {
			if w.Reason == reason {
				return faultOf(w)
			}
		}
	}
	return nil
}

// Hosts judges every Route that the controllers would leave, and each host that they are asked for and give no Route.
func Hosts(run *simulate.Run) []Host {
	e := newExplainer(run, false)
	var traces []*trace
	traced := map[*route.Route]bool{nil: true}
	for _, plan := range run.Plans {
		for _, t := range e.tracesOf(plan) {
			if traced[t.route] = true; t.route != nil || isManaged(plan) {
				traces = append(traces, t)
			}
		}
	}
	for _, name := range simulate.Sorted(e.state.Routes) {
		if r := e.state.Routes[name]; !traced[r] {
			traces = append(traces, e.traceOf(r, e.hosts[name][0]))
		}
	}
	e.judge(traces)
	hosts := make([]Host, len(traces))
	for i, t := range traces {
		hosts[i] = hostOf(t)
	}
	return hosts
}
