package planner

import (
	"fmt"
	"strings"

	routev1 "github.com/openshift/api/route/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/maistra/ior-labelsync/internal/gateway"
	"github.com/maistra/ior-labelsync/internal/route"
)

// verdict is what is known of the Service that a Route leads to.
type verdict int

const (
	gone verdict = iota
	candidate
	// idle means that it has no Pod, which is no evidence against it.
	idle
	// disproved means that it leads, or can only lead, to Pods that the Gateway does not select.
	disproved
)

// placement decides which namespaces and Services a Gateway's Routes may use.
// The Gateway's own namespace and the trusted ones are its home. Any tenant can
// make look-alike Pods, Services and Routes elsewhere.
type placement struct {
	trust Trust
	own   string

	gatewayName, targetPort string
	// byListenerNumber is set for Gateway API, whose Service has a port for each listener's number.
	byListenerNumber bool

	verdicts   map[key]verdict
	services   map[key]*corev1.Service
	candidates map[string][]*corev1.Service
	// contenders are the namespaces with a Service that is a candidate, or may
	// become one as soon as it has a Pod.
	contenders sets.Set[string]
	// atHome is set if one of the contenders is at home.
	atHome bool
}

func keyOf(service *corev1.Service) key { return key{Namespace: service.Namespace, Name: service.Name} }

func newPlacement(in Input, trust Trust) placement {
	pl := placement{
		trust: trust, own: in.Gateway.Namespace, verdicts: map[key]verdict{}, services: map[key]*corev1.Service{},
		candidates: map[string][]*corev1.Service{}, contenders: sets.New[string](),
		gatewayName: in.Gateway.Name, targetPort: in.Source.TargetPort, byListenerNumber: in.Generator == route.ByGatewayAPI,
	}
	selector := in.Source.Selector
	for _, service := range in.Services.Unselected {
		pl.note(service, disproved)
	}
	for _, service := range in.Services.Idle {
		if pl.note(service, idle); gateway.Contradicts(service, selector) {
			pl.note(service, disproved)
		} else if gateway.Includes(service, selector) {
			pl.contend(service.Namespace)
		}
	}
	if len(selector) > 0 || in.Generator == route.ByGatewayAPI {
		for _, service := range in.Services.Candidates {
			pl.note(service, candidate)
			pl.candidates[service.Namespace] = append(pl.candidates[service.Namespace], service)
			pl.contend(service.Namespace)
		}
	}

	// A Route at home shows where the real backend is, even while that has no
	// Pod or is being made again, so it keeps the look-alikes out too.
	for _, r := range in.Routes {
		if !pl.atHome && pl.isHome(r.Namespace) && pl.verdicts[route.ServiceOf(r)] != disproved {
			pl.contend(r.Namespace)
		}
	}
	for _, r := range in.Deleted {
		if !pl.atHome && pl.isHome(r.Namespace) && pl.verdicts[route.ServiceOf(r)] == idle {
			pl.contend(r.Namespace)
		}
	}
	return pl
}

func (pl *placement) note(service *corev1.Service, v verdict) {
	pl.verdicts[keyOf(service)], pl.services[keyOf(service)] = v, service
}

func (pl *placement) contend(namespace string) {
	pl.contenders.Insert(namespace)
	pl.atHome = pl.atHome || pl.isHome(namespace)
}

func (pl *placement) isHome(namespace string) bool {
	return namespace == pl.own || pl.trust.Namespaces.Has(namespace)
}

// counts reports whether a Route in namespace can be the Gateway's.
func (pl *placement) counts(namespace string) bool {
	return pl.isHome(namespace) || !pl.trust.Exclusive && !pl.atHome
}

func (pl *placement) counted(routes []*route.Route) []*route.Route {
	var counted []*route.Route
	for _, r := range routes {
		if pl.counts(r.Namespace) {
			counted = append(counted, r)
		}
	}
	return counted
}

// atHomeChoices returns the candidates in the Gateway's namespace, or else those in trusted ones.
func (pl *placement) atHomeChoices() []*corev1.Service {
	if own := pl.candidates[pl.own]; len(own) > 0 {
		return own
	}
	var trusted []*corev1.Service
	for namespace := range pl.trust.Namespaces {
		trusted = append(trusted, pl.candidates[namespace]...)
	}
	return trusted
}

// choices returns the Services that a new Route may lead to.
func (pl *placement) choices() []*corev1.Service {
	if choices := pl.atHomeChoices(); len(choices) > 0 || pl.trust.Exclusive || pl.contenders.Len() != 1 {
		return choices
	}
	return pl.candidates[pl.contenders.UnsortedList()[0]]
}

// serviceFor returns the Service that an existing Route should lead to, or nil
// if its spec is to stay as it is. A Route leaves its Service only on evidence.
func (pl *placement) serviceFor(r *route.Route, spec routev1.RouteSpec, h *host) *corev1.Service {
	present := key{Namespace: r.Namespace, Name: spec.To.Name}
	switch v := pl.verdicts[present]; {
	case v == candidate || v == idle && gateway.Selects(pl.services[present]):
		return pl.services[present]
	case v == idle:
		return nil
	case len(pl.candidates[r.Namespace]) > 0:
		return pl.best(pl.candidates[r.Namespace], h)
	case v == gone:
		return pl.best(pl.atHomeChoices(), h)
	}
	return pl.best(pl.choices(), h)
}

// ownRoutes returns the Routes that can be the Gateway's, and warns of the others.
func (p *planner) ownRoutes() []*route.Route {
	ignored := sets.New[string]()
	for _, r := range p.Routes {
		if !p.placement.counts(r.Namespace) && !route.IsReleased(r) {
			ignored.Insert(r.Key().String())
		}
	}
	if ignored.Len() > 0 {
		p.warn(route.ReasonRouteIgnored, "Route %s has this Gateway's labels but is outside its own and the trusted namespaces, so it is left as it is; "+
			"delete it, or if an ingress gateway runs there, add the namespace to %s", some(ignored), trustSetting)
	}
	return p.placement.counted(p.Routes)
}

// checkBackend warns if a new Route would have nowhere to go.
func (p *planner) checkBackend() {
	switch pl := &p.placement; {
	case len(pl.choices()) > 0:
	case p.names.gatewayAPI:
		p.warn(route.ReasonNoBackend, "no Service in its namespace is owned by the Gateway or labelled with its name, so the Gateway gets no new Route; "+
			"check that its GatewayClass has a controller")
	case len(p.Source.Selector) == 0:
		p.warn(route.ReasonNoBackend, "the Gateway has no selector, so it gets no new Route; select the ingress gateway's Pods")
	case len(pl.candidates) == 0:
		p.warn(route.ReasonNoBackend, "no Service leads to a Pod with labels %.300q, so the Gateway gets no new Route; check its selector and the ingress gateway",
			p.Source.Selector.String())
	default:
		p.warn(route.ReasonBackendAmbiguous, "the Gateway's selector fits Services in %s, but it has no Pod in its own or a trusted namespace, so it gets no new Route; "+
			"start the ingress gateway, or name its namespace in %s", some(pl.contenders), trustSetting)
	}
}

// some lists the first few names, so that a tenant cannot make a message long.
func some(names sets.Set[string]) string {
	const most = 5
	all := sets.List(names)
	if len(all) <= most {
		return strings.Join(all, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(all[:most], ", "), len(all)-most)
}
