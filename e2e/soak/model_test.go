package soak

import (
	"maps"
	"slices"
	"strings"
	"sync/atomic"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
)

// The namespaces. Those of apps belong to tenants who behave, and leaver is one of them.
const trusted, intruder, leaver = "istio-system", "intruder", "app1"

var (
	apps    = []string{"app0", leaver}
	members = append([]string{intruder}, apps...)
	// homes each have an ingress gateway: a Pod, behind any of services.
	homes    = append([]string{trusted}, apps...)
	services = []string{"istio-ingressgateway", "spare"}
	witness  = object{trusted, "witness"}
)

// A Gateway selects the ingress gateway in the trusted namespace, or the one in
// its own. The apps' Pods have the same label, so each is a look-alike to the other.
const shared, private = "istio: shared", "istio: private"

var (
	// hosts maps an Istio Gateway's host to its Route's, which is generated if empty.
	hosts     = map[string]string{"*": "", "a.example.com": "a.example.com", "app0/B.example.com": "b.example.com", "*.example.com": "wildcard.example.com"}
	hostNames = slices.Sorted(maps.Keys(hosts))
	labelKeys = []string{"team", "net.example.com/zone", "net.example.com/internal", "app.kubernetes.io/instance", "applyset.kubernetes.io/part-of", "maistra.io/owner"}
)

// foreignPrefix starts the keys that are put on Routes and never on their sources.
const foreignPrefix = "foreign.example.com/"

// policy lists what it copies, so that the model needs no matcher.
type policy struct {
	text string
	// copies are those of labelKeys that it copies.
	copies []string
	// copiesForeign says whether it would copy a label with foreignPrefix.
	copiesForeign bool
}

var policies = []policy{
	{"", []string{"team", "net.example.com/zone", "net.example.com/internal"}, true},
	{"{include: ['net.example.com/*'], exclude: ['*/internal']}", []string{"net.example.com/zone"}, false},
	{"{include: ['*', app.kubernetes.io/instance, maistra.io/owner], exclude: ['net.*']}", []string{"team", "app.kubernetes.io/instance"}, true},
	{"{enabled: false}", nil, false},
}

func (p policy) copied(set labels.Set) labels.Set {
	return only(set, func(key string) bool { return slices.Contains(p.copies, key) })
}

type object struct{ namespace, name string }

func (o object) String() string { return o.namespace + "/" + o.name }

// gateway is a Gateway of either kind. No name is used for both.
type gateway struct {
	labels labels.Set
	note   string

	// An Istio Gateway has a selector, and says of each host whether its server has TLS.
	selector string
	tls      map[string]bool
	// undecodable gives it a server on port -1, and emptyHost servers whose hosts are unset.
	undecodable, emptyHost bool

	// A Gateway API Gateway has listeners, by name.
	listeners map[string]bool
	uid       types.UID
}

// home returns the namespace of the Gateway's backend.
func (g gateway) home(name object) string {
	if g.selector == private || isGatewayAPI(name) {
		return name.namespace
	}
	return trusted
}

// backends returns the Services at home that lead to a Gateway, if they exist.
func backends(name object) []string {
	if isGatewayAPI(name) {
		return []string{name.name + "-istio"}
	}
	return services
}

type ingress struct {
	labels  labels.Set
	optedIn bool
}

// world is what the cluster holds at one moment, as far as that may bear on a
// Route. The intruder's look-alikes, the Pods and the member roll's troubles are
// not in it: that is the promise.
type world struct {
	policy policy
	// exclusive is set if --gateway-namespaces is.
	exclusive bool
	// departed is set while the member roll proves that leaver has left.
	departed bool

	gateways   map[object]gateway
	httpRoutes map[object]httpRoute
	services   map[object]bool
	ingresses  map[object]ingress
}

// want is the spec of a host's Route.
type want struct{ host, port, termination, insecure string }

// wants returns the Routes that a Gateway asks for, by host, given some HTTPRoutes.
func (w world) wants(name object, httpRoutes map[object]httpRoute) map[string]want {
	g := w.gateways[name]
	if isGatewayAPI(name) {
		return listenerWants(name, g, httpRoutes)
	}
	wants := map[string]want{}
	for host, tls := range g.tls {
		if wants[host] = (want{host: hosts[host], port: "http2"}); tls {
			wants[host] = want{host: hosts[host], port: "https", termination: "passthrough"}
		}
	}
	return wants
}

func (w world) backed(name object) bool {
	home := w.gateways[name].home(name)
	return slices.ContainsFunc(backends(name), func(service string) bool { return w.services[object{home, service}] })
}

// past is a run of worlds, oldest first. A controller's caches may show any of them.
type past []world

func (p past) ever(holds func(world) bool) bool { return slices.ContainsFunc(p, holds) }

// everWith is ever for a Gateway and the Routes that it asks for. Gateways and
// HTTPRoutes are read apart, so each may be from another moment.
func (p past) everWith(name object, holds func(gateway, map[string]want) bool) bool {
	return p.ever(func(w world) bool {
		with := func(other world) bool { return holds(w.gateways[name], w.wants(name, other.httpRoutes)) }
		return with(w) || isGatewayAPI(name) && p.ever(with)
	})
}

// model is what the edits ask for, and have asked for since the last rest.
type model struct {
	past past
	// latest is the index of the present in past. A live read returns nothing older.
	latest atomic.Int64
	// besieged is set while there is no cause to change a Route.
	besieged bool
}

func newModel() *model {
	return &model{past: past{{
		policy: policies[0], exclusive: !*released,
		gateways: map[object]gateway{}, httpRoutes: map[object]httpRoute{}, services: map[object]bool{}, ingresses: map[object]ingress{},
	}}}
}

func (m *model) now() world { return m.past[len(m.past)-1] }

// change records a write, once that has returned.
func (m *model) change(edit func(*world)) {
	w := m.now()
	w.gateways, w.httpRoutes, w.services, w.ingresses = maps.Clone(w.gateways), maps.Clone(w.httpRoutes), maps.Clone(w.services), maps.Clone(w.ingresses)
	edit(&w)
	m.past = append(m.past, w)
	m.latest.Store(int64(len(m.past) - 1))
}

func (m *model) forgetPast() {
	m.past = past{m.now()}
	m.latest.Store(0)
}

func only(set map[string]string, wanted func(key string) bool) labels.Set {
	set = maps.Clone(set)
	maps.DeleteFunc(set, func(key, _ string) bool { return !wanted(key) })
	return set
}

func isForeign(key string) bool { return strings.HasPrefix(key, foreignPrefix) }

func isLabelKey(key string) bool { return slices.Contains(labelKeys, key) }
