package explain

import (
	"regexp"
	"strings"

	routev1 "github.com/openshift/api/route/v1"
	"golang.org/x/exp/slices"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/maistra/ior-labelsync/cmd/ior/internal/gatewayapi"
	"github.com/maistra/ior-labelsync/cmd/ior/internal/simulate"
	"github.com/maistra/ior-labelsync/internal/gateway"
	"github.com/maistra/ior-labelsync/internal/kube"
	"github.com/maistra/ior-labelsync/internal/route"
)

// This file chooses among the rules of VirtualServices (virtualservice.go) and of Gateway API's routes (gatewayapi.go).

// routing is what one server, or all the plain ones of a port, do with the requests for a host.
type routing struct {
	// name is the host or wildcard that the rules are for, or "" if there are none.
	name  string
	rules []rule
	// redirects is set if the server sends every request on to HTTPS.
	redirects bool
	// unknown says why there may be other rules.
	unknown string
}

// add keeps the rules for the most specific name, since Envoy uses no others.
func (r *routing) add(other routing) {
	r.unknown = kube.Or(other.unknown, r.unknown)
	if isCloser(other.name, r.name) {
		r.name, r.rules, r.redirects = other.name, other.rules, other.redirects
	} else if other.name != "" && !isCloser(r.name, other.name) {
		r.rules, r.redirects = append(r.rules, other.rules...), r.redirects || other.redirects
	}
}

// pathKind is a way to match a path. Of Gateway API's rules, the one with the greater kind wins.
type pathKind int

const (
	byRegex pathKind = iota
	bySegments
	exactly
	byPrefix
)

// rule is one match of a rule of a VirtualService or route, with what the rule does.
type rule struct {
	owner      simulate.Ref
	kind       pathKind
	path       string
	ignoreCase bool
	// hostname is the closest to the request's among those that an HTTPRoute has itself.
	hostname string
	// conditional is set if the rule takes only the requests with some header, query or method other than GET.
	conditional bool
	// narrow is set if it names a method or an authority, so that Istio does not move it to the end. otherHost and
	// otherServer are set if it is limited to another than the request's.
	narrow, otherHost, otherServer bool
	// A rule has destinations unless the gateway itself answers. toHTTPS is set if that answer only changes the scheme.
	destinations     []destination
	answers, toHTTPS bool
}

// destination is a Service or else, as written, another kind of host.
type destination struct {
	service key
	port    int32
	other   string
	// referrer is set if it is a route of Gateway API that names the Service.
	referrer *gatewayapi.Object
}

func (r rule) takesAll() bool { return !r.conditional && !r.narrow && r.hasEveryPath() }

func (r rule) hasEveryPath() bool {
	return (r.kind == byPrefix || r.kind == bySegments) && (r.path == "" || r.path == "/")
}

func (r rule) takes(path string) bool {
	own := r.path
	if r.ignoreCase && r.kind != byRegex {
		own, path = strings.ToLower(own), strings.ToLower(path)
	}
	switch r.kind {
	case byPrefix:
		return strings.HasPrefix(path, own)
	case bySegments:
		return strings.HasPrefix(path+"/", strings.TrimSuffix(own, "/")+"/")
	case exactly:
		return path == own
	}
	matched, _ := regexp.MatchString("^(?:"+own+")$", path) // Envoy has the same syntax, and rejects what does not compile
	return matched
}

// hides reports whether r takes every request that a later rule would.
func (r rule) hides(later rule) bool {
	if r.kind == byRegex || later.kind == byRegex || r.kind == exactly {
		return r.takesAll() || !r.conditional && r.kind == later.kind && r.path == later.path
	}
	return !r.conditional && r.takes(later.path) && (r.ignoreCase || !later.ignoreCase)
}

func (r rule) String() string {
	switch {
	case r.kind == byRegex:
		return "~" + r.path
	case r.kind == exactly:
		return r.path
	case r.hasEveryPath():
		return "*"
	}
	return r.path + "*"
}

// takersOf groups rules by their owner, and leaves out those that an earlier rule hides.
func takersOf(rules []rule) (takers []Taker) {
	for i, r := range rules {
		if slices.ContainsFunc(rules[:i], func(earlier rule) bool { return earlier.hides(r) }) {
			continue
		}
		if at := slices.IndexFunc(takers, func(t Taker) bool { return t.Ref == r.owner }); at >= 0 {
			takers[at].Paths = append(takers[at].Paths, r.String())
		} else {
			takers = append(takers, Taker{Ref: r.owner, Paths: []string{r.String()}})
		}
	}
	return takers
}

// maxTaking limits the rules whose destinations are checked if no path is asked about.
const maxTaking = 50

// checkRouting passes if a rule takes the request's path or, if none was asked about, some path that the Route serves.
func (e *explainer) checkRouting(t *trace) *finding {
	if t.answering == nil {
		return notChecked("the server is not known")
	} else if t.answering.TLSMode == "AUTO_PASSTHROUGH" {
		return notChecked("the server routes by SNI alone")
	}
	path, asked := e.pathAtGateway(t)
	var conditional *finding
	for _, r := range t.routing.rules {
		isBeneath := !asked && (r.kind == byRegex || strings.HasPrefix(r.path, path))
		if !r.takes(path) && !isBeneath {
			continue
		}
		if r.conditional && asked {
			conditional = notChecked("%s takes the path only with certain headers, query parameters or methods", r.owner)
		} else if t.taking = append(t.taking, r); asked || r.takesAll() || len(t.taking) == maxTaking {
			break
		}
	}
	if len(t.taking) == 0 {
		return kube.Or(conditional, e.whyNoRule(t, path))
	}
	first := t.taking[0]
	if redirects := first.toHTTPS && (asked || first.takesAll()); !redirects {
		return passed("%s takes %s", first.owner, first)
	} else if t.answering.isPlainHTTP() {
		return e.checkRedirect(t, first.owner.String())
	}
	return failed(reasonRedirectLoop, "%s redirects a request over HTTPS to HTTPS again", first.owner).
		advise("limit that rule to the plain HTTP port")
}

// pathAtGateway returns the path that the gateway is asked for. If asked is not set, any path under it will do.
func (e *explainer) pathAtGateway(t *trace) (path string, asked bool) {
	if path, asked = e.subject.Path, e.subject.Path != ""; !asked || !t.HasPath(path) {
		path = "/" + strings.TrimPrefix(t.Path, "/")
	}
	if t.route != nil && t.TLS != routev1.TLSTerminationPassthrough {
		if target := t.route.Annotations["haproxy.router.openshift.io/rewrite-target"]; target == "/" {
			path = "/" + strings.TrimPrefix(strings.TrimPrefix(path, t.Path), "/")
		} else if target != "" {
			path = target + strings.TrimPrefix(path, t.Path)
		}
	}
	return path, asked
}

func (e *explainer) whyNoRule(t *trace, path string) *finding {
	s, rules, leftOut := t.answering, t.routing.rules, t.listener.leftOutFor(t.name)
	switch {
	case t.routing.unknown != "":
		return notChecked("%s", t.routing.unknown)
	case len(rules) > 0:
		paths := sets.List(sets.New(kube.Map(rules, rule.String)...))
		return failed(reasonPathNotServed, "the gateway answers 404 for %.300s, since it has rules only for %s", path, route.Some(paths)).
			advise("add the path to %s, or correct the URL", rules[0].owner)
	case leftOut != nil:
		return leftOut
	case t.isVague() && (s.api != nil && len(s.api.Routes) > 0 || s.api == nil && len(e.boundTo(s.Gateway.Key(), "")) > 0):
		return notChecked("it depends on the name that is asked for")
	case s.api != nil:
		return failed(reasonNoVirtualService, "no route gives the server for %s a rule for the host", s).
			advise("attach a route for the host: its parentRefs must name %s, and the listener's allowedRoutes must take its namespace",
				s.Gateway)
	}
	return failed(reasonNoVirtualService, "no VirtualService gives the server for %s a rule for the host", s).advise("%s", e.howToBind(t))
}

// checkDestination passes if one of the rules that take the request leads only to Services that exist.
func (e *explainer) checkDestination(t *trace) (best *finding) {
	for _, r := range t.taking {
		found := failed(reasonServiceMissing, "the rule of %s for %s has no destination", r.owner, r).advise("give the rule a destination")
		if r.answers {
			found = passed("the gateway itself answers")
		}
		for j, d := range r.destinations {
			if next := e.checkOneDestination(r.owner, d); j == 0 || next.result == Failed {
				found = next
			}
		}
		if found.result == Failed && len(t.taking) > 1 {
			t.warn(found)
		}
		if best == nil || best.result == Failed && found.result != Failed {
			best = found
		}
	}
	return kube.Or(best, notChecked("the rule is not known"))
}

func (e *explainer) checkOneDestination(owner simulate.Ref, d destination) *finding {
	if d.other != "" {
		// Istio completes only a name that has no dot.
		name, namespace, _ := strings.Cut(strings.TrimSuffix(d.other, ".svc"), ".")
		if e.Services[key{Namespace: namespace, Name: name}] != nil || strings.HasSuffix(d.other, ".svc") {
			return failed(reasonServiceMissing, "%s leads to %s, which Istio does not take for a Service", owner, d.other).
				advise("write %s.%s.svc.cluster.local", name, namespace)
		}
		return notChecked("%.253s is not a Service of the cluster", d.other)
	}
	if f := e.missingGrant(d.referrer, "Service", d.service); f != nil {
		return f
	}
	services, unknown := e.servicesIn(d.service.Namespace)
	switch service := services[d.service.Name]; {
	case service == nil && unknown != "":
		return notChecked("%s: %s", d.service, unknown)
	case service == nil:
		return failed(reasonServiceMissing, "%s leads to Service %s, which does not exist%s", owner, d.service, e.where()).
			advise("create the Service, or correct the destination")
	case d.port == 0, !gateway.Selects(service) && len(service.Spec.Ports) == 0,
		slices.ContainsFunc(service.Spec.Ports, func(port corev1.ServicePort) bool { return port.Port == d.port }):
		return passed("Service %s", d.service)
	}
	return failed(reasonServiceMissing, "%s leads to port %d, which Service %s does not have", owner, d.port, d.service).
		advise("name a port of the Service, not of its Pods")
}
