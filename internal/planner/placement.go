package planner

import (
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/maistra/ior-labelsync/internal/gateway"
	"github.com/maistra/ior-labelsync/internal/kube"
	"github.com/maistra/ior-labelsync/internal/route"
)

// verdict is what is known of the Service that a Route leads to.
type verdict int

const (
	// gone means that there is no such Service.
	gone verdict = iota
	// candidate means that it leads to a Pod which the Gateway selects.
	candidate
	// idle means that it has no Pod just now, which is no reason to move a Route.
	idle
	// disproved means that it leads, or can only lead, to Pods that the Gateway does not select.
	disproved
)

// placement decides which namespaces and Services a Gateway's Routes may use.
// The Gateway's own namespace and the trusted ones are its home. Any tenant can
// make look-alike Pods, Services and Routes elsewhere, so nothing there counts.
type placement struct {
	gateway    key
	dedicated  bool
	trusted    sets.Set[string]
	targetPort string

	verdicts map[key]verdict
	services map[key]*corev1.Service
	// candidates has only those at home. elsewhere names the namespaces of the others.
	candidates map[string][]*corev1.Service
	elsewhere  sets.Set[string]
	// internal names the candidates that get no new Route. allInternal says so of any that the Gateway could have.
	internal    sets.Set[key]
	allInternal bool

	// oldestAtOwn is the oldest of the Gateway's Routes in its own namespace, if it has one there.
	oldestAtOwn *route.Route

	// These remember answers that take a pass over the candidates.
	bests     map[choice]*corev1.Service
	listeners map[string]map[int32]*corev1.Service
}

func newPlacement(in Input) *placement {
	pl := &placement{
		gateway: in.Gateway, dedicated: in.Kind.Dedicated, verdicts: map[key]verdict{}, services: map[key]*corev1.Service{},
		candidates: map[string][]*corev1.Service{}, elsewhere: sets.New[string](),
		bests: map[choice]*corev1.Service{}, listeners: map[string]map[int32]*corev1.Service{},
	}
	if !pl.dedicated {
		pl.trusted = in.Trusted
	}
	if in.Source == nil {
		return pl
	}
	pl.targetPort = in.Source.TargetPort
	atOwn := kube.Filter(in.Routes, func(r *route.Route) bool {
		return r.Namespace == in.Gateway.Namespace && !route.IsReleased(r) && isGenerated(r)
	})
	if len(atOwn) > 0 {
		pl.oldestAtOwn = oldestFirst(atOwn)[0]
	}
	if !in.Source.OptedIn {
		pl.internal, pl.allInternal = in.Services.Internal, gateway.IsInternal(in.Source.Selector)
	}
	for _, service := range in.Services.Unselected {
		pl.note(service, disproved)
	}
	for _, service := range in.Services.Idle {
		if gateway.Contradicts(service, in.Source.Selector) {
			pl.note(service, disproved)
		} else {
			pl.note(service, idle)
		}
	}
	for _, service := range in.Services.Candidates {
		switch {
		case len(in.Source.Selector) == 0 && !pl.dedicated:
		case pl.isHome(service.Namespace):
			pl.note(service, candidate)
			pl.candidates[service.Namespace] = append(pl.candidates[service.Namespace], service)
		default:
			pl.elsewhere.Insert(service.Namespace)
		}
	}
	return pl
}

func (pl *placement) note(service *corev1.Service, v verdict) {
	pl.verdicts[kube.KeyOf(service)], pl.services[kube.KeyOf(service)] = v, service
}

func (pl *placement) isInternal(service *corev1.Service) bool {
	return pl.allInternal || pl.internal.Has(kube.KeyOf(service))
}

// onlyInternal reports whether a new Route could only lead to a gateway for egress or cluster-local traffic.
func (pl *placement) onlyInternal() bool {
	candidates := pl.candidatesIn(anyHome)
	return pl.allInternal || len(candidates) > 0 && len(kube.Filter(candidates, pl.isInternal)) == len(candidates)
}

func (pl *placement) isHome(namespace string) bool {
	return namespace == pl.gateway.Namespace || pl.trusted.Has(namespace)
}

func (pl *placement) atHome(routes []*route.Route) []*route.Route {
	return kube.Filter(routes, func(r *route.Route) bool { return pl.isHome(r.Namespace) })
}

// anyHome stands for the Gateway's namespace if that has a candidate, and else for the trusted ones.
const anyHome = ""

func (pl *placement) candidatesIn(namespace string) []*corev1.Service {
	if namespace != anyHome {
		return pl.candidates[namespace]
	}
	if own := pl.candidates[pl.gateway.Namespace]; len(own) > 0 {
		return own
	}
	var trusted []*corev1.Service
	for _, services := range pl.candidates {
		trusted = append(trusted, services...)
	}
	return trusted
}

// trustSetting says how to trust the first of namespaces as well.
func (v *view) trustSetting(namespaces sets.Set[string]) string {
	first := sets.List(namespaces)[0]
	list := strings.Join(sets.List(v.Trusted.Clone().Insert(first)), ",")
	return fmt.Sprintf("if a shared ingress gateway runs in %s, set gatewayNamespaces: [%s] in the control plane's policy, "+
		"--gateway-namespaces=%[2]s for ior run, or IOR_GATEWAY_NAMESPACES=%[2]s in istiod", first, list)
}

// backendProblem returns a warning if a new Route would have nowhere to go.
func (v *view) backendProblem() []route.Warning {
	switch pl := v.placement; {
	case pl.onlyInternal():
		return warning(route.ReasonInternalGateway,
			fmt.Sprintf(`annotate it with %s: "true" to expose it even so, or "false" to end this warning`, gateway.ManageRouteAnnotation),
			"the Gateway selects a gateway for egress or cluster-local traffic, by its label istio or app, so it gets no new Route")
	case len(pl.candidates) > 0:
		return nil
	case len(v.Source.Addresses) > 0:
		return warning(route.ReasonNoBackend, "create the Service, or correct the address",
			"its namespace has no Service %s, which spec.addresses names, so the Gateway gets no new Route", v.Source.Addresses[0])
	case pl.dedicated:
		return warning(route.ReasonNoBackend, "check that its GatewayClass has a controller, and that spec.addresses is unset or names a Service there",
			"no Service in its namespace is owned by the Gateway or labelled with its name, so the Gateway gets no new Route")
	case len(v.Source.Selector) == 0:
		return warning(route.ReasonNoBackend, "select the ingress gateway's Pods", "the Gateway has no selector, so it gets no new Route")
	case v.OwnPodsOnly:
		return warning(route.ReasonNoBackend, "move the Gateway to the ingress gateway's namespace, or run an ingress gateway in its own",
			"istiod has PILOT_SCOPE_GATEWAY_TO_NAMESPACE, and no Service in the Gateway's own namespace leads to a Pod that it selects")
	case pl.elsewhere.Len() == 0:
		return warning(route.ReasonNoBackend, "check its selector and the ingress gateway",
			"no Service leads to a Pod with labels %.300q, so the Gateway gets no new Route", v.Source.Selector.String())
	default:
		return warning(route.ReasonBackendAmbiguous, "start the ingress gateway, or "+v.trustSetting(pl.elsewhere),
			"the Gateway's selector fits Services in %s, but it has no Pod in its own or a trusted namespace, so it gets no new Route", some(pl.elsewhere))
	}
}
