package planner

import (
	"fmt"
	"strings"

	"golang.org/x/exp/slices"
	corev1 "k8s.io/api/core/v1"

	"github.com/maistra/ior-labelsync/internal/gateway"
	"github.com/maistra/ior-labelsync/internal/kube"
	"github.com/maistra/ior-labelsync/internal/policy"
	"github.com/maistra/ior-labelsync/internal/route"
)

// row is one Route that the Gateway has or should have. Each step fills in more of it.
type row struct {
	*host
	state state
	// have is the Route that there is. It is nil if one is to be made.
	have *route.Route
	// service is where the Route is to lead. If it is nil, the spec of have stays as it is.
	service *corev1.Service
	// name is that of the Route to be made.
	name key
	// returns holds the Routes that have just been deleted and that a new one stands for, oldest first.
	returns []*route.Route
	// replaces is the Route that a new one takes over from, and absorbs are the duplicates that have makes needless.
	replaces *route.Route
	absorbs  []*route.Route
	// misplaced is set if have cannot be updated to what it should be. wasAltered is set if that is because the API
	// server did not store it as it was sent, so that another replacement would come out no better.
	misplaced, wasAltered bool
	// cause and reason say why a Route goes, or is left as it is.
	cause  route.Cause
	reason string

	// passes is set if have was another team's. The row then counts as a new Route, but keeps the object.
	passes bool
	// awaitsOwner is set while another team's Route, which it has given up, still has the host.
	awaitsOwner bool
	// notOwner is set if have is for a host that the Gateway may not have.
	notOwner bool

	// inherits is what the Route takes from the host's other and earlier Routes. storeDamaged is set if it may lack some.
	inherits     route.Memory
	storeDamaged bool
	// want is the Route as it should be. It is nil if have is to stay as it is, or if no new Route is made.
	want *route.Route
	// held is set if no new Route is made.
	held     bool
	warnings []route.Warning
}

// state says what is to become of a row's Route.
type state int

const (
	// following Routes are made, and kept in step with their host.
	following state = iota
	// obsolete ones go once the host has a successor, as they cannot be updated in place.
	obsolete
	// duplicate ones go because an older Route serves their host.
	duplicate
	// dropped ones have lost their host or their Gateway, and go after the grace.
	dropped
	// stranded ones stay, though it is not known whether they have a host. Their labels follow.
	stranded
	// leftAlone ones are released, or their Gateway has opted out.
	leftAlone
)

// isNew reports whether the row gives the Gateway a Route that it does not have.
func (r *row) isNew() bool { return r.have == nil || r.passes }

// namespace is the one that the row's Route is in, or will be.
func (r *row) namespace() string {
	if r.have != nil {
		return r.have.Namespace
	}
	return r.name.Namespace
}

// returning returns the Route that has just been deleted and that the row brings back, or nil.
func (r *row) returning() (latest *route.Route) {
	for _, deleted := range r.returns {
		if deleted.Namespace == r.namespace() {
			latest = deleted
		}
	}
	return latest
}

// outcome returns the Route that the row has once the plan is carried out, or nil.
func (r *row) outcome() *route.Route {
	if r.held {
		return nil
	}
	return kube.Or(r.want, r.have)
}

// warn adds a warning about the row's host.
func (r *row) warn(reason, remedy, format string, args ...any) {
	w := route.Warning{Reason: reason, Host: r.Name, Message: fmt.Sprintf(format, args...), Remedy: remedy}
	if (r.hasTwin || r.isTwin) && (reason == route.ReasonNoBackend || reason == route.ReasonPortMismatch) {
		w.ServerPort = r.Port
	}
	r.warnings = append(r.warnings, w)
}

// hold keeps a new Route from being made, and says why.
func (r *row) hold(reason, remedy, format string, args ...any) {
	r.warn(reason, remedy, "host %.300q gets no Route: %s", r.Name, fmt.Sprintf(format, args...))
	r.held, r.warnings[len(r.warnings)-1].NoRoute = true, true
}

// host is a Gateway's host, and what it means for a Route.
type host struct {
	gateway.Host
	// routeHost is the Route's spec.host in the Gateway's letter case.
	routeHost string
	// generated is set if OpenShift is to make up the host.
	generated, wildcard bool
	// id is what route.HostOf gives for its Routes.
	id   string
	rule policy.HostSettings

	// routes are the Gateway's for this host, and deleted those that it has just lost, on either scheme.
	routes, deleted []*route.Route
	// A host with both schemes is planned as two. hasTwin is set on the plain one, and isTwin on the other.
	hasTwin, isTwin bool
}

// newHost describes a host of a Gateway in namespace.
func newHost(from gateway.Host, namespace string) *host {
	h := &host{Host: from, routeHost: from.Name}
	if _, rest, ok := strings.Cut(h.routeHost, "/"); ok {
		h.routeHost = rest
	}
	if domain, ok := strings.CutPrefix(h.routeHost, "*."); ok {
		h.routeHost, h.wildcard = route.WildcardPrefix+domain, true
	}
	h.id = strings.ToLower(h.routeHost)
	if h.routeHost == gateway.AnyHost {
		h.routeHost, h.generated, h.id = "", true, route.GeneratedHost(namespace)
	}
	return h
}

// recordedHost returns the host that r says it was made for.
func recordedHost(r *route.Route) *host {
	return newHost(gateway.Host{Name: r.Annotations[route.OriginalHostAnnotation]}, teamOf(r))
}

// teamOf returns the namespace of the Gateway that r names.
func teamOf(r *route.Route) string { return r.Labels[route.GatewayNamespaceLabel] }

// hostnameOf returns the name by which a Gateway's servers know a Route's host.
func hostnameOf(r *route.Route) string {
	if route.Generator(r) != "" && recordedHost(r).generated {
		return gateway.AnyHost
	}
	return route.ServedHost(route.SpecOf(r))
}

// hostname returns the same for a Gateway's host.
func (h *host) hostname() string { return gateway.Hostname(h.Name) }

// tlsTwin returns the host as its TLS server has it.
func (h *host) tlsTwin() *host {
	twin := *h
	twin.Host, twin.hasTwin, twin.isTwin = *h.AlsoTLS, false, true
	twin.Name = h.Name
	return &twin
}

func (h *host) hasRouteIn(namespace string) bool {
	return slices.ContainsFunc(h.routes, func(r *route.Route) bool { return r.Namespace == namespace })
}
