package gatewayapi

import (
	"sort"
	"time"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/maistra/ior-labelsync/internal/gateway"
	"github.com/maistra/ior-labelsync/internal/kube"
)

// NamespaceLabels returns a Namespace's labels, and false if they are not known.
type NamespaceLabels func(namespace string) (labels.Set, bool)

// Surroundings is what decides a Gateway's hosts, besides the Gateway.
type Surroundings struct {
	// Attachments may include those of other Gateways.
	Attachments []*Attachment
	Labels      NamespaceLabels
	// Unread holds, by kind, the namespaces that could not be listed. All are "".
	Unread map[*kube.API]sets.Set[string]
	// FromFiles has an attachment with no status judged by its spec.
	FromFiles bool
	// only, if set, has the hosts to describe. Attachments may then lack those that bear on none of them.
	only sets.Set[string]
}

func (around Surroundings) verdictOn(a *Attachment, p parent) verdict {
	if around.FromFiles && a.noStatus {
		return verdict{}
	}
	return p.verdict
}

// servingNoHost holds Istio's classes that take only the mesh's own traffic, or run in another cluster.
var servingNoHost = sets.New("istio-waypoint", "istio-agentgateway-waypoint", "istio-remote")

// claim says that a listener would serve a hostname.
type claim struct {
	*Listener
	verdict verdict
	// route is nil for the listener's own exact hostname.
	route *Attachment
	// namespace has made the claim, and since is when.
	namespace string
	since     time.Time
}

// redirects reports whether the claim is that of a route which redirects HTTP to HTTPS.
func (c claim) redirects() bool { return c.route != nil && !c.hasTLS() && c.route.redirects }

// servesPlain reports whether the claim is that of any other route on plain HTTP.
func (c claim) servesPlain() bool { return c.route != nil && !c.hasTLS() && !c.route.redirects }

// slot tells apart the listeners of one Gateway or ListenerSet.
type slot struct {
	owner              Object
	port               uint32
	protocol, hostname string
}

// survey holds all the claims on one Gateway.
type survey struct {
	Surroundings
	gateway   *Gateway
	listeners []*Listener
	slots     sets.Set[slot]
	// claims is by hostname, which may be a wildcard or gateway.AnyHost.
	claims map[string][]claim
}

func (g *Gateway) survey(around Surroundings) *survey {
	s := &survey{Surroundings: around, gateway: g, slots: sets.New[slot](), claims: map[string][]claim{}}
	if !servingNoHost.Has(g.spec.Class) {
		s.listeners = g.mergeListeners(around)
	}
	byOwner := map[Object][]*Listener{}
	for _, l := range s.listeners {
		byOwner[l.Owner] = append(byOwner[l.Owner], l)
		s.slots.Insert(slot{l.Owner, l.Port, l.Protocol, l.Hostname})
		if l.routable() && !isWildcard(l.Hostname) {
			s.claims[l.Hostname] = append(s.claims[l.Hostname], claim{l, l.verdict, nil, l.Owner.Name.Namespace, l.created})
		}
	}
	for _, a := range s.Attachments {
		for _, p := range a.parents {
			for _, l := range byOwner[p.Object] {
				s.attach(a, p, l)
			}
		}
	}
	return s
}

// attach adds the claims that a route makes through one listener of its parent. A parent that names no listener is
// accepted if any listener takes the route, so each listener's own rules count too.
func (s *survey) attach(route *Attachment, p parent, l *Listener) {
	named := (p.section == "" || p.section == l.Name) && (p.port == 0 || p.port == l.Port)
	if !named || !l.takesKind(route.object.API) || !l.takesNamespace(route.Namespace) {
		return
	}
	hostnames, both := route.hostnames, l.verdict.and(s.verdictOn(route, p))
	if len(hostnames) == 0 {
		hostnames = []string{gateway.AnyHost}
	}
	for _, hostname := range hostnames {
		if name, ok := l.intersect(hostname); ok && !s.isolated(l, name) {
			s.claims[name] = append(s.claims[name], claim{l, both, route, route.Namespace, route.created})
		}
	}
}

// isolated reports whether a listener on the same port with a more specific hostname takes the requests for name away
// from l. Istio does not apply this to TLSRoutes.
func (s *survey) isolated(l *Listener, name string) bool {
	closest, found := kube.Find(gateway.Covering(name), func(hostname string) bool {
		return s.slots.Has(slot{l.Owner, l.Port, l.Protocol, hostname})
	})
	return found && closest != l.Hostname && l.Protocol != "TLS"
}

// covering returns the claims on the wildcards that match name, unless a more specific listener takes its requests.
func (s *survey) covering(name string) (claims []claim) {
	for _, wildcard := range gateway.Covering(name)[1:] {
		claims = append(claims, s.claims[wildcard]...)
	}
	return kube.Filter(claims, func(c claim) bool { return !s.isolated(c.Listener, name) })
}

// Listeners returns the Gateway's listeners, in their order of precedence, with what it takes to follow a request through them.
func (g *Gateway) Listeners(around Surroundings) []*Listener {
	s := g.survey(around)
	for _, l := range s.listeners {
		if l.verdict.standing == refused {
			l.Refusal, l.Remedy = l.verdict.objection, l.verdict.remedy
		}
	}
	for hostname, claims := range s.claims {
		attached := kube.Filter(claims, func(c claim) bool { return c.route != nil && c.verdict.standing != refused })
		sort.Slice(attached, func(i, j int) bool { return attached[i].route.precedes(attached[j].route) })
		for _, c := range attached {
			c.Routes[hostname] = append(c.Routes[hostname], c.route.object)
		}
	}
	return s.listeners
}

// AssumesNamespace reports whether a selector is taken to match a Namespace whose labels are not known.
func (g *Gateway) AssumesNamespace(around Surroundings) (assumes bool) {
	labelsOf := around.Labels
	around.Labels = func(namespace string) (labels.Set, bool) {
		set, known := labelsOf(namespace)
		assumes = assumes || !known
		return set, known
	}
	g.survey(around)
	return assumes
}

// opening is a listener without an exact hostname, to which routes can therefore add hosts.
type opening struct {
	hostname string
	tls      bool
}

// openings returns where objects of a kind could add hosts, from a namespace or from any for "". It also reports
// whether those in a namespace other than the Gateway's could.
func (s *survey) openings(api *kube.API, namespace string) (open []opening, shared bool) {
	if rule := s.gateway.spec.AllowedListeners.Namespaces; isListenerSet(api) && rule.test(s.gateway.Namespace, s.Labels)(namespace) {
		return []opening{{gateway.AnyHost, false}, {gateway.AnyHost, true}}, rule.From != fromSame
	}
	for _, l := range s.listeners {
		if isWildcard(l.Hostname) && l.verdict.standing != refused && l.takesKind(api) && l.takesNamespace(namespace) {
			open = append(open, opening{l.Hostname, l.hasTLS()})
			shared = shared || l.AllowedRoutes.Namespaces.From != fromSame || l.Owner.Name.Namespace != s.gateway.Namespace
		}
	}
	return open, shared
}
