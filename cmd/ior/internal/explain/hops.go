package explain

import (
	"fmt"
	"sort"

	"golang.org/x/exp/slices"

	"github.com/maistra/ior-labelsync/internal/kube"
	"github.com/maistra/ior-labelsync/internal/route"
)

// hops lists what must hold for a request to get from a router to the application, in order. A check records in the
// trace what it has found, such as the Service or the server, for the later ones.
var hops = []struct {
	name  string
	check func(*explainer, *trace) *finding
}{
	{"Router", (*explainer).checkRouter},
	{"Service", (*explainer).checkService},
	{"Pods", (*explainer).checkPods},
	{"Server", (*explainer).checkServer},
	{"Certificate", (*explainer).checkCertificate},
	{"Routing", (*explainer).checkRouting},
	{"Destination", (*explainer).checkDestination},
}

// The reasons that several checks give, besides those of the controller's warnings and the routers' own.
const (
	// ReasonNoServer is the cause of a host for which the ingress gateway has no server.
	ReasonNoServer = "NoServer"

	reasonNotFound           = "NotFound"
	reasonOutOfScope         = "OutOfScope"
	reasonNoRoute            = "NoRoute"
	reasonSchemeNotServed    = "SchemeNotServed"
	reasonPathNotServed      = "PathNotServed"
	reasonForbidden          = "Forbidden"
	reasonServiceMissing     = "ServiceMissing"
	reasonMutualTLS          = "MutualTLSRequired"
	reasonServerConflict     = "ServerConflict"
	reasonRedirectLoop       = "RedirectLoop"
	reasonCertificateMissing = "CertificateMissing"
	reasonRefNotPermitted    = "RefNotPermitted"
	reasonNoVirtualService   = "NoVirtualService"
)

// judge gives a verdict to each trace that has none yet. It returns traces, sorted by the order of verdicts if one is given.
func (e *explainer) judge(traces []*trace, order ...Verdict) []*trace {
	for _, t := range traces {
		switch {
		case t.Verdict != "":
		case t.route == nil && !t.reported:
			t.Judgement = e.whyNoRoute(t).Judgement
		default:
			e.walk(t)
		}
	}
	sort.SliceStable(traces, func(i, j int) bool {
		return slices.Index(order, traces[i].Verdict) < slices.Index(order, traces[j].Verdict)
	})
	return traces
}

// walk checks t's hops until one fails, and then adds the warnings of cautions.go.
func (e *explainer) walk(t *trace) {
	t.name, t.Verdict = kube.Or(e.subject.Host, t.Host), Served
	for _, hop := range hops {
		found := hop.check(e, t)
		t.hops = append(t.hops, Hop{Name: hop.name, Result: found.result, Detail: found.detail})
		t.Judgement = kube.Or(found.Judgement, t.Judgement)
		if found.last {
			break
		}
	}
	for _, check := range cautions {
		t.warn(check(e, t))
	}
}

// finding is the result of a check. Its Judgement is empty unless it is a fault, which decides the host's verdict.
type finding struct {
	Judgement
	result Result
	detail string
	// last is set if the request goes no further than this hop.
	last bool
}

func passed(format string, args ...any) *finding {
	return &finding{result: Passed, detail: fmt.Sprintf(format, args...)}
}

func notChecked(format string, args ...any) *finding {
	return &finding{result: NotChecked, detail: "not checked: " + fmt.Sprintf(format, args...)}
}

// failed returns a fault by which the host is not served.
func failed(reason, cause string, args ...any) *finding {
	judgement := Judgement{Verdict: NotServed, Reason: reason, Cause: fmt.Sprintf(cause, args...)}
	return &finding{Judgement: judgement, result: Failed, detail: "fails: " + reason, last: true}
}

// cannotTell returns a fault that leaves it open whether the host is served.
func cannotTell(reason, cause string, args ...any) *finding {
	f := notChecked(cause, args...)
	f.Judgement = Judgement{Verdict: Unknown, Reason: reason, Cause: fmt.Sprintf(cause, args...)}
	return f
}

// advise gives a fault its remedy.
func (f *finding) advise(format string, args ...any) *finding {
	f.Remedy = fmt.Sprintf(format, args...)
	return f
}

// faultAmong returns, as a fault, the first warning with the first of reasons that any has. It returns nil if there is none.
func faultAmong(warnings []route.Warning, reasons ...string) *finding {
	for _, reason := range reasons {
		if w, found := kube.Find(warnings, func(w route.Warning) bool { return w.Reason == reason }); found {
			return faultOf(w)
		}
	}
	return nil
}

func faultOf(w route.Warning) *finding {
	f := failed(w.Reason, "%s", w.Message)
	f.Remedy, f.Rule = w.Remedy, w.Rule
	return f
}
