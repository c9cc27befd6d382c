package explain

import (
	"fmt"
	"regexp"
	"sort"
	"strings"

	routev1 "github.com/openshift/api/route/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/maistra/ior-labelsync/cmd/ior/internal/gatewayapi"
	"github.com/maistra/ior-labelsync/cmd/ior/internal/simulate"
	"github.com/maistra/ior-labelsync/internal/gateway"
	"github.com/maistra/ior-labelsync/internal/kube"
	"github.com/maistra/ior-labelsync/internal/route"
)

// This file chooses among the rules of VirtualServices (virtualservice.go) and of Gateway API's routes (httproute.go).

// routing is what one server, or all the plain ones of a port, do with the requests for a host.
type routing struct {
	// name is the host or wildcard that the rules are for, or "" if there are none. Envoy uses only the rules for the most specific name.
	name  string
	rules []rule
	// redirects is set if the server sends every request on to HTTPS.
	redirects bool
	// unknown says why there may be other rules.
	unknown string
	// takers sums up the rules. byAuthority is set if they may differ for another host under name.
	takers      []Taker
	byAuthority bool
}

// add keeps the rules for the most specific name.
func (r *routing) add(other routing) {
	if other.unknown != "" {
		r.unknown = other.unknown
	}
	switch {
	case other.name == "" || isCloser(r.name, other.name):
	case isCloser(other.name, r.name):
		r.name, r.rules, r.redirects = other.name, other.rules, other.redirects
	default:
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
	// conditional is set if the rule takes only the requests with some header, query or method other than GET.
	conditional bool
	// narrow is set if it names a method or an authority, so that Istio does not move it to the end. otherHost is set if
	// that authority is not the one that is asked for.
	narrow, otherHost bool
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

func (r rule) takesAll() bool {
	return !r.conditional && !r.narrow && (r.kind == byPrefix || r.kind == bySegments) && strings.TrimPrefix(r.path, "/") == ""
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
	case strings.TrimPrefix(r.path, "/") == "":
		return "*"
	}
	return r.path + "*"
}

// choose gives t the one among servers that answers for its host, and the rules in the order in which Envoy tries them.
// The plain servers of a port share their rules. Among those with TLS, the most specific name in SNI decides, and
// clash is set if two have it.
func (e *explainer) choose(t *trace, servers []*server) (clash *fault) {
	best := ""
	for _, s := range servers {
		var own routing
		if s.api != nil {
			own = e.routesOf(s.api, t)
		} else {
			own = e.virtualServicesOf(s, t)
		}
		if own.name == "" && own.unknown != "" {
			// The server is taken to have rules for its hosts.
			own.name, own.redirects = closest(s, t.name), s.GetTls().GetHttpsRedirect()
		}
		name := own.name
		if s.hasTLS() && !s.passesThrough() && (name != "" || s.readsHTTP()) {
			name = s.nameInSNI(t.name)
		}
		closer := t.answering == nil || isCloser(name, best) || best == "" && isCloser(closest(s, t.name), closest(t.answering, t.name))
		if closer {
			t.answering, best, clash = s, name, nil
		} else if name == best && name != "" && s.hasTLS() && (!s.passesThrough() || !t.answering.passesThrough()) {
			clash = clashOf(t.answering, s, name)
		}
		if s.isPlainHTTP() {
			t.routing.add(own)
		} else if closer {
			t.routing = own
		}
	}
	t.routing.byAuthority = len(kube.Filter(t.routing.rules, func(r rule) bool { return r.narrow || r.answers })) > 0
	rules := kube.Filter(t.routing.rules, func(r rule) bool { return !r.otherHost })
	sort.SliceStable(rules, func(i, j int) bool { return !rules[i].takesAll() && rules[j].takesAll() })
	t.routing.rules, t.routing.takers = rules, takersOf(rules)
	return clash
}

// maxTaking limits the rules whose destinations are checked if no path is asked about.
const maxTaking = 50

// checkRouting passes if a rule takes the request's path or, if none was asked about, some path that the Route serves.
func (e *explainer) checkRouting(t *trace) finding {
	switch s := t.answering; {
	case s == nil:
		return notChecked("the server is not known")
	case s.mode() == "AUTO_PASSTHROUGH":
		return notChecked("the server routes by SNI alone")
	}
	path, asked := e.pathAtGateway(t)
	var conditional *rule
	for i, r := range t.routing.rules {
		switch {
		case !r.takes(path) && (asked || r.kind != byRegex && !strings.HasPrefix(r.path, path)):
			continue
		case r.conditional && asked:
			conditional = &t.routing.rules[i]
			continue
		}
		if t.taking = append(t.taking, r); asked || r.takesAll() || len(t.taking) == maxTaking {
			break
		}
	}
	kinds := "VirtualService"
	if t.answering.api != nil {
		kinds = "route"
	}
	switch {
	case len(t.taking) > 0 && t.taking[0].toHTTPS && (asked || t.taking[0].takesAll()) && t.answering.isPlainHTTP():
		return e.checkRedirect(t, t.taking[0].owner.String())
	case len(t.taking) > 0 && t.taking[0].toHTTPS && (asked || t.taking[0].takesAll()):
		return failed(reasonRedirectLoop, "limit that rule to the plain HTTP port", "%s redirects a request over HTTPS to HTTPS again", t.taking[0].owner)
	case len(t.taking) > 0:
		return passed("%s takes %s", t.taking[0].owner, t.taking[0])
	case conditional != nil:
		return notChecked("%s takes the path only with certain headers, query parameters or methods", conditional.owner)
	case t.routing.unknown != "":
		return notChecked("%s", t.routing.unknown)
	case len(t.routing.rules) > 0:
		paths := sets.New[string]()
		for _, r := range t.routing.rules {
			paths.Insert(r.String())
		}
		return failed(reasonPathNotServed, fmt.Sprintf("add the path to %s, or correct the URL", t.routing.rules[0].owner),
			"the gateway answers 404 for %.300s, since it has rules only for %s", path, route.Some(sets.List(paths)))
	}
	s := t.answering
	if f := t.listener.leftOutFor(t.name); f != nil {
		return failedBy(f)
	} else if t.isVague() && (s.api != nil && len(s.api.Routes) > 0 || s.api == nil && len(e.bindings().byHost[bindingKey{gateway: s.gatewayKey()}]) > 0) {
		return notChecked("it depends on the name that is asked for")
	}
	return failed(reasonNoVirtualService, e.howToBind(t), "no %s gives the server for %s a rule for the host", kinds, t.answering)
}

// pathAtGateway returns the path that the gateway is asked for. If asked is not set, any path under it will do.
func (e *explainer) pathAtGateway(t *trace) (path string, asked bool) {
	if path, asked = e.path, e.path != ""; !asked || !t.HasPath(path) {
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

// checkDestination passes if one of the rules that take the request leads only to Services that exist.
func (e *explainer) checkDestination(t *trace) finding {
	best := notChecked("the rule is not known")
	for i, r := range t.taking {
		found := failed(reasonServiceMissing, "give the rule a destination", "the rule of %s for %s has no destination", r.owner, r)
		if r.answers {
			found = passed("the gateway itself answers")
		}
		for j, d := range r.destinations {
			if next := e.checkOneDestination(r.owner, d); j == 0 || next.result == Failed {
				found = next
			}
		}
		if found.result == Failed && len(t.taking) > 1 {
			t.warn(found.fault)
		}
		if i == 0 || best.result == Failed && found.result != Failed {
			best = found
		}
	}
	return best
}

func (e *explainer) checkOneDestination(owner simulate.Ref, d destination) finding {
	if d.other != "" {
		// Istio completes only a name that has no dot.
		name, namespace, _ := strings.Cut(strings.TrimSuffix(d.other, ".svc"), ".")
		if e.Services[key{Namespace: namespace, Name: name}] != nil || strings.HasSuffix(d.other, ".svc") {
			return failed(reasonServiceMissing, fmt.Sprintf("write %s.%s.svc.cluster.local", name, namespace), "%s leads to %s, which Istio does not take for a Service", owner, d.other)
		}
		return notChecked("%.253s is not a Service of the cluster", d.other)
	}
	if d.referrer != nil {
		if found := e.checkGrant(*d.referrer, "Service", d.service); found.result != Passed {
			return found
		}
	}
	services, unknown := e.servicesIn(d.service.Namespace)
	service := services[d.service.Name]
	if service == nil && unknown != "" {
		return notChecked("%s: %s", d.service, unknown)
	} else if service == nil {
		return failed(reasonServiceMissing, "create the Service, or correct the destination", "%s leads to Service %s, which does not exist%s", owner, d.service, e.where())
	}
	hasPort := d.port == 0 || !gateway.Selects(service) && len(service.Spec.Ports) == 0
	for _, port := range service.Spec.Ports {
		hasPort = hasPort || port.Port == d.port
	}
	if !hasPort {
		return failed(reasonServiceMissing, "name a port of the Service, not of its Pods", "%s leads to port %d, which Service %s does not have", owner, d.port, d.service)
	}
	return passed("Service %s", d.service)
}

// takersOf groups rules by their owner, and leaves out those that an earlier rule hides.
func takersOf(rules []rule) (takers []Taker) {
	place := map[simulate.Ref]int{}
next:
	for i, r := range rules {
		for _, earlier := range rules[:i] {
			if earlier.hides(r) {
				continue next
			}
		}
		if _, seen := place[r.owner]; !seen {
			place[r.owner], takers = len(takers), append(takers, Taker{Ref: r.owner})
		}
		takers[place[r.owner]].Paths = append(takers[place[r.owner]].Paths, r.String())
	}
	return takers
}
