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

// servingNoHost holds Istio's classes that take only the mesh's own traffic, or run in another cluster.
var servingNoHost = sets.New("istio-waypoint", "istio-agentgateway-waypoint", "istio-remote")

// merged is a listener in the one list that a Gateway and its ListenerSets make together.
type merged struct {
	listener
	// order is its precedence, and since is the age of its ListenerSet.
	order          int
	since          time.Time
	takesNamespace func(string) bool
}

// claim says that a listener would serve a hostname.
type claim struct {
	*merged
	verdict verdict
	// route is nil for the listener's own exact hostname.
	route *Attachment
}

// neighbours names a group of listeners, of which only the one with the most specific hostname takes a request.
type neighbours struct {
	owner    ref
	port     uint32
	protocol string
}

// opening is a listener without an exact hostname, to which routes can therefore add hosts.
type opening struct {
	hostname string
	tls      bool
}

// survey holds all the claims on one Gateway.
type survey struct {
	Surroundings
	gateway   *Gateway
	listeners []*merged
	hostnames map[neighbours]sets.Set[string]
	open      sets.Set[opening]
	// claims is by hostname, which may be a wildcard or gateway.AnyHost.
	claims map[string][]claim
}

func (g *Gateway) survey(around Surroundings) *survey {
	s := &survey{
		Surroundings: around, gateway: g,
		hostnames: map[neighbours]sets.Set[string]{}, open: sets.New[opening](), claims: map[string][]claim{},
	}
	if servingNoHost.Has(g.spec.Class) {
		return s
	}
	s.mergeListeners()
	byOwner := map[ref][]*merged{}
	for _, l := range s.listeners {
		byOwner[l.owner] = append(byOwner[l.owner], l)
		if s.hostnames[l.neighbours()] == nil {
			s.hostnames[l.neighbours()] = sets.New[string]()
		}
		s.hostnames[l.neighbours()].Insert(l.Hostname)
		switch {
		case !l.routable():
		case isExact(l.Hostname):
			s.claims[l.Hostname] = append(s.claims[l.Hostname], claim{merged: l, verdict: l.verdict})
		default:
			s.open.Insert(opening{hostname: l.Hostname, tls: l.hasTLS()})
		}
	}
	for _, a := range s.Attachments {
		for _, p := range a.parents {
			for _, l := range byOwner[p.ref] {
				s.attach(a, p, l)
			}
		}
	}
	return s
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

func (l *listener) neighbours() neighbours { return neighbours{l.owner, l.Port, l.Protocol} }

// mergeListeners puts the Gateway's own listeners first, and then those of the ListenerSets that it allows, by age.
func (s *survey) mergeListeners() {
	var all []*listener
	add := func(listeners []listener, since time.Time, v verdict) {
		for _, l := range listeners {
			m := &merged{listener: l, order: len(all), since: since}
			m.verdict = l.verdict.and(v)
			m.takesNamespace = l.AllowedRoutes.Namespaces.test(l.owner.name.Namespace, s.Labels)
			s.listeners, all = append(s.listeners, m), append(all, &m.listener)
		}
	}
	add(s.gateway.spec.Listeners, time.Time{}, verdict{})

	var allowed []*Attachment
	allows := s.gateway.allowsListenerSets(s.Labels)
	for _, a := range s.Attachments {
		if isListenerSet(a.ref.api) && len(a.parents) > 0 && a.parents[0].name == s.gateway.Key() && allows(a.Namespace) {
			allowed = append(allowed, a)
		}
	}
	sort.Slice(allowed, func(i, j int) bool { return allowed[i].precedes(allowed[j]) })
	for _, set := range allowed {
		add(set.listeners, set.created, s.verdictOn(set, set.parents[0]))
	}
	refuseConflicts(all)
}

func (g *Gateway) allowsListenerSets(labelsOf NamespaceLabels) func(namespace string) bool {
	return g.spec.AllowedListeners.Namespaces.test(g.Namespace, labelsOf)
}

// precedes is Gateway API's order for conflicts.
func (a *Attachment) precedes(b *Attachment) bool {
	if !a.created.Equal(b.created) {
		return a.created.Before(b.created)
	}
	return a.ref.name.String()+" "+a.ref.api.Kind < b.ref.name.String()+" "+b.ref.api.Kind
}

func (s *survey) verdictOn(a *Attachment, p attachedTo) verdict {
	if s.FromFiles && a.noStatus {
		return verdict{}
	}
	return p.verdict
}

// attach adds the claims that a route makes through one listener of its parent. A parent that names no listener is
// accepted if any listener takes the route, so each listener's own rules count too.
func (s *survey) attach(route *Attachment, p attachedTo, l *merged) {
	named := (p.section == "" || p.section == l.Name) && (p.port == 0 || p.port == l.Port)
	if !named || !l.takesKind(route.ref.api) || !l.takesNamespace(route.Namespace) {
		return
	}
	hostnames := route.hostnames
	if len(hostnames) == 0 {
		hostnames = []string{gateway.AnyHost}
	}
	for _, hostname := range hostnames {
		if name, ok := l.intersect(hostname); ok && !s.isolated(l, name) {
			s.claims[name] = append(s.claims[name], claim{l, l.verdict.and(s.verdictOn(route, p)), route})
		}
	}
}

// isolated reports whether a listener with a more specific hostname takes the requests for name away from l.
// Istio does not apply this to TLSRoutes.
func (s *survey) isolated(l *merged, name string) bool {
	if l.Protocol == "TLS" {
		return false
	}
	for _, hostname := range gateway.Covering(name) {
		if s.hostnames[l.neighbours()].Has(hostname) {
			return hostname != l.Hostname
		}
	}
	return false
}

// covering returns the claims on the wildcards that match name, unless a more specific listener takes its requests.
func (s *survey) covering(name string) (claims []claim) {
	for _, wildcard := range gateway.Covering(name)[1:] {
		for _, c := range s.claims[wildcard] {
			if !s.isolated(c.merged, name) {
				claims = append(claims, c)
			}
		}
	}
	return claims
}

// redirects reports whether the claim is that of a redirect from HTTP to HTTPS.
func (c claim) redirects() bool { return c.route != nil && c.route.redirects && !c.hasTLS() }

// claimant returns the namespace that makes the claim, and since when.
func (c claim) claimant() (string, time.Time) {
	if c.route == nil {
		return c.owner.name.Namespace, c.since
	}
	return c.route.Namespace, c.route.created
}
