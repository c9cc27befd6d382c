package explain

import (
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/maistra/ior-labelsync/internal/gateway"
	"github.com/maistra/ior-labelsync/internal/kube"
	"github.com/maistra/ior-labelsync/internal/route"
)

// judge finds the first fault on each trace's way.
func (e *explainer) judge(traces []*trace) {
	pods := podCache{}
	for _, t := range traces {
		t.warnings = warningsOf(t)
		if t.route == nil {
			t.fault = e.whyNoRoute(t)
			continue
		}
		t.answers = e.answersTo(t.route)
		if t.fault = routerFault(t); t.fault == nil {
			t.fault = e.backendFault(t, pods)
		}
	}
}

// warningsOf returns the warnings of t's plan that bear on its host.
func warningsOf(t *trace) (warnings []route.Warning) {
	if t.plan == nil || t.server == nil && t.route != nil {
		return nil
	}
	for _, warning := range t.plan.Warnings {
		if t.server == nil || warning.Host == "" || warning.Host == t.server.Name {
			warnings = append(warnings, warning)
		}
	}
	return warnings
}

// noRouteReasons are the warnings that can leave a host without a Route, the likeliest first.
var noRouteReasons = []string{
	route.ReasonInvalidGateway, route.ReasonRefused, route.ReasonNameTaken, route.ReasonNoBackend, route.ReasonBackendAmbiguous, route.ReasonInvalidAnnotation,
}

func (e *explainer) whyNoRoute(t *trace) *fault {
	plan := t.plan
	switch {
	case plan.Skipped != "":
		return &fault{fmt.Sprintf("the controller does not see %s, because %s", plan.Ref, plan.Skipped),
			"check --namespaces, --member-roll, --namespace-selector and --revision, or move it into the mesh"}
	case plan.Ingress != nil:
		return &fault{fmt.Sprintf("OpenShift makes no Route from %s for this host", plan.Ref),
			"give the Ingress a rule with a host and a path to a Service that exists, and no ingressClassName of another controller"}
	case plan.Gateway.OptedOut != "":
		return &fault{fmt.Sprintf("%s is opted out of Routes: %s", plan.Ref, plan.Gateway.OptedOut),
			fmt.Sprintf(`select an ingress gateway and annotate the Gateway with %s: "true", or write the Route yourself`, gateway.ManageRouteAnnotation)}
	case t.planned != nil:
		return &fault{fmt.Sprintf("the controller has not made Route %s", t.planned.Key()),
			"check that `ior run`, or IOR in istiod, is running for this namespace, and read its log and the Gateway's Events"}
	}
	// A warning about the whole Gateway, such as its size, is in the plan alone.
	for _, warnings := range [][]route.Warning{t.warnings, plan.Warnings} {
		if f := faultAmong(warnings, noRouteReasons...); f != nil {
			return f
		}
	}
	if t.server != nil {
		return &fault{fmt.Sprintf("%s gets no new Route, because it or the host's last Route is being deleted", plan.Ref), "wait until that is gone"}
	}
	return &fault{fmt.Sprintf("%s has no host", plan.Ref), "give a server or listener a host, or attach an HTTPRoute that has one"}
}

// usualRemedies is for the warnings that do not say what to do.
var usualRemedies = map[string]string{
	route.ReasonInvalidGateway: "correct the Gateway's spec", route.ReasonRefused: "correct the host", route.ReasonInvalidAnnotation: "correct the annotation",
	route.ReasonNoBackend: "check the Service's ports", route.ReasonPortMismatch: "give the host an HTTP or TLS server, or expose it without a router",
}

// faultAmong words the first warning that has one of reasons. A message says
// what is wrong and, after its last semicolon, what to do.
func faultAmong(warnings []route.Warning, reasons ...string) *fault {
	for _, reason := range reasons {
		for _, w := range warnings {
			if w.Reason != reason {
				continue
			}
			if i := strings.LastIndex(w.Message, "; "); i >= 0 {
				return &fault{reason + ": " + w.Message[:i], w.Message[i+2:]}
			}
			return &fault{reason + ": " + w.Message, usualRemedies[reason]}
		}
	}
	return nil
}

func (e *explainer) backendFault(t *trace, pods podCache) *fault {
	b := e.backendOf(t)
	reasons := sets.New(route.ReasonNoBackend, route.ReasonPortMismatch)
	if e.Live && !e.Knows(b.name.Namespace, kube.Pods) && t.server != nil && t.plan.Candidate(b.name) == nil {
		reasons.Delete(route.ReasonNoBackend) // only the Pods can show that
	}
	switch {
	case b.service == nil && e.Knows(b.name.Namespace, kube.Services):
		return &fault{fmt.Sprintf("%s: the Route leads to Service %s, which does not exist", route.ReasonNoBackend, b.name),
			"create the Service, or start the gateway that it stands for"}
	case b.service != nil && gateway.Selects(b.service) && e.Knows(b.name.Namespace, kube.Pods) && len(e.podsOf(b.service, pods)) == 0:
		return &fault{fmt.Sprintf("%s: Service %s has no Pod", route.ReasonNoBackend, b.name), "start its Pods, or correct its selector"}
	}
	if f := faultAmong(t.warnings, sets.List(reasons)...); f != nil {
		return f
	}
	if b.service != nil && !b.assumed && b.port == nil && len(b.service.Spec.Ports) > 0 {
		return &fault{fmt.Sprintf("%s: the Route names port %s, which Service %s does not have", route.ReasonPortMismatch, b.target, b.name),
			"add the port to the Service, or correct the Route's spec.port"}
	}
	if f := faultAmong(t.warnings, route.ReasonSpecConflict); f != nil {
		return f // its TLS does not suit the server
	}
	return nil
}
