package soak

import (
	"maps"
	"path"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	routev1 "github.com/openshift/api/route/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"
)

// The namespaces of the first mesh. The intruder misbehaves, and leaver comes and goes.
const trusted, intruder, leaver = "istio-system", "intruder", "app1"

// The second mesh has one member, and a policy and a shared ingress gateway of its own.
const westTrusted, westApp = "west-system", "app2"

var (
	// members are those of the first mesh.
	members = []string{intruder, "app0", leaver}
	// services can each stand in front of an ingress gateway's Pod.
	services = []string{"istio-ingressgateway", "spare"}
	witness  = object{trusted, "witness"}
)

const witnessHost = "witness.example.org"

// apps returns the namespaces of the tenants who behave.
func apps() []string {
	if *scoped {
		return []string{"app0", leaver}
	}
	return []string{"app0", leaver, westApp}
}

func controlPlanes() []string {
	if *scoped {
		return []string{trusted}
	}
	return []string{trusted, westTrusted}
}

// homes returns the namespaces that have an ingress gateway.
func homes() []string { return append(controlPlanes(), apps()...) }

func controlPlaneOf(namespace string) string {
	if namespace == westApp || namespace == westTrusted {
		return westTrusted
	}
	return trusted
}

// leaves reports whether a Gateway loses its Routes when leaver leaves. With no scope flag, Gateway API is served outside every mesh.
func leaves(gateway object) bool {
	return gateway.namespace == leaver && (*scoped || !isGatewayAPI(gateway))
}

// The times that the manual promises.
const (
	grace = 15 * time.Second
	// restoreWindow is how long a Route waits for a Gateway that the process has never seen.
	restoreWindow = 5 * time.Minute
)

// A Gateway selects the ingress gateway in its control plane's namespace, or the one in its
// own. All Pods of one sort have the same label, so each is a look-alike to the others.
const shared, private = "istio: shared", "istio: private"

// contestedHost is asked for by every team, so that its owner keeps changing.
const contestedHost = "a.example.com"

// hostsOf returns the hosts that a namespace's Gateways choose among. None is guarded.
func hostsOf(namespace string) []string {
	return []string{"*", contestedHost, namespace + "/B." + namespace + ".example.org", "*.apps." + namespace + ".example.org"}
}

var labelKeys = []string{"team", "net.example.com/zone", "net.example.com/internal", "app.kubernetes.io/instance", "applyset.kubernetes.io/part-of", "maistra.io/owner"}

// routeHost returns the spec.host for a Gateway's host. OpenShift generates an empty one.
func routeHost(host string) string {
	if host == "*" {
		return ""
	}
	return strings.Replace(strings.ToLower(path.Base(host)), "*", "wildcard", 1)
}

// foreignPrefix starts the keys that are put on Routes and never on their sources.
const foreignPrefix = "foreign.example.com/"

// policy lists what it copies, so that the model needs no matcher.
type policy struct {
	text string
	// copies are those of labelKeys that it copies.
	copies []string
	// copiesRouter says whether it copies routerLabel.
	copiesRouter bool
}

var policies = []policy{
	{"{}", []string{"team", "net.example.com/zone", "net.example.com/internal"}, true},
	{"{include: ['net.example.com/*'], exclude: ['*/internal']}", []string{"net.example.com/zone"}, false},
	{"{include: ['*', app.kubernetes.io/instance, maistra.io/owner], exclude: ['net.*']}", []string{"team", "app.kubernetes.io/instance"}, true},
	{"{enabled: false}", nil, false},
}

func (p policy) copied(set labels.Set) labels.Set {
	return only(set, func(key string) bool { return slices.Contains(p.copies, key) })
}

type object struct{ namespace, name string }

func (o object) String() string { return o.namespace + "/" + o.name }

// allowlist is an annotation of a Gateway's. The zero value is none.
type allowlist struct {
	key, text string
	// meant has the addresses in text, in the form that routers read. invalid is set if text has anything else.
	meant   string
	invalid bool
}

func listed(key, addresses string) allowlist {
	return allowlist{key: key, text: addresses, meant: addresses}
}

// gateway is a Gateway of either kind. No name is used for both.
type gateway struct {
	labels    labels.Set
	note      string
	allowlist allowlist

	// An Istio Gateway has a selector, and says of each host whether its server has TLS.
	selector string
	tls      map[string]bool
	// undecodable gives it a server on port -1, and emptyHost servers whose hosts are unset.
	undecodable, emptyHost bool
	// sibling adds siblingHost to its TLS servers, and bothSchemes puts an HTTP server before each.
	// Both ask for Routes that would open a guarded host, so wants has none of those.
	sibling, bothSchemes bool

	// A Gateway API Gateway has listeners, by name.
	listeners map[string]bool
}

// home returns the namespace of the Gateway's backend.
func (g gateway) home(name object) string {
	if g.selector == private || isGatewayAPI(name) {
		return name.namespace
	}
	return controlPlaneOf(name.namespace)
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
	// since is when it came about.
	since time.Time
	// policies holds each control plane's last valid policy.
	policies map[string]policy
	// rules holds the last valid rules, by host.
	rules map[string]guards
	// departed is set while the member roll proves that leaver has left.
	departed bool

	gateways    map[object]gateway
	attachments map[object]attachment
	services    map[object]bool
	ingresses   map[object]ingress
}

func (w world) policyOf(gateway object) policy { return w.policies[controlPlaneOf(gateway.namespace)] }

func (w world) has(gateway object) bool {
	_, exists := w.gateways[gateway]
	return exists
}

// want is the spec of a host's Route.
type want struct{ host, port, termination, insecure string }

// wants returns the Routes that a Gateway asks for, by host, given what is attached to it.
func (w world) wants(name object, attachments map[object]attachment) map[string]want {
	g := w.gateways[name]
	if isGatewayAPI(name) {
		return listenerWants(name, g, attachments)
	}
	wants := map[string]want{}
	for host, tls := range g.tls {
		spec := want{host: routeHost(host), port: "http2"}
		if tls {
			spec.port, spec.termination = "https", "passthrough"
		}
		wants[host] = spec
	}
	return wants
}

// couldUse reports whether a Route could serve any Gateway of its team.
func (w world) couldUse(r *routev1.Route, c claim) bool {
	for name, g := range w.gateways {
		// A host that OpenShift generates is its Gateway's alone.
		if !oneTeam(claim{name, c.host}, c) || c.host == "*" && name != c.gateway {
			continue
		}
		if _, wanted := w.wants(name, w.attachments)[c.host]; wanted && !g.undecodable && g.home(name) == r.Namespace && w.backed(name) {
			return true
		}
	}
	return false
}

func (w world) backed(name object) bool {
	home := w.gateways[name].home(name)
	return slices.ContainsFunc(backends(name), func(service string) bool { return w.services[object{home, service}] })
}

// past is a run of worlds, oldest first. A controller's caches may show any of them.
type past []world

func (p past) ever(holds func(world) bool) bool { return slices.ContainsFunc(p, holds) }

// everWith is ever for a Gateway and the Routes that it asks for. A Gateway and
// what is attached to it are read apart, so each may be from another moment.
func (p past) everWith(name object, holds func(gateway, map[string]want) bool) bool {
	return p.ever(func(w world) bool {
		with := func(other world) bool { return holds(w.gateways[name], w.wants(name, other.attachments)) }
		return with(w) || isGatewayAPI(name) && p.ever(with)
	})
}

// heldForAGrace reports whether a controller can have just seen something hold for the whole grace.
// It may have missed a short break, and the soak hears of its write late, so most of one grace within two will do.
func (p past) heldForAGrace(holds func(world) bool) bool {
	var held time.Duration
	until := time.Now()
	start := until.Add(-2 * grace)
	for _, w := range slices.Backward(p) {
		if until.Before(start) {
			break
		}
		if holds(w) {
			held += min(until.Sub(w.since), until.Sub(start))
		}
		until = w.since
	}
	return held >= grace*2/3
}

// model is what the edits ask for, and have asked for since the last rest.
type model struct {
	past past
	// latest is the index of the present in past. A live read returns nothing older.
	latest atomic.Int64
	// besieged is set while there is no cause to change a Route.
	besieged bool
	// guarded says which hosts have been given their guards.
	guarded map[origin]bool
	// openAtRest holds the ways to each guarded host, and waiting the claims on a host that another team had, at the last rest.
	openAtRest map[string]sets.Set[way]
	waiting    map[claim]bool
}

func newModel() *model {
	return &model{guarded: map[origin]bool{}, openAtRest: map[string]sets.Set[way]{}, past: past{{
		policies: map[string]policy{trusted: policies[0], westTrusted: policies[0]}, rules: map[string]guards{},
		gateways: map[object]gateway{}, attachments: map[object]attachment{},
		services: map[object]bool{}, ingresses: map[object]ingress{},
	}}}
}

func (m *model) now() world { return m.past[len(m.past)-1] }

// change records a write, once that has returned.
func (m *model) change(edit func(*world)) {
	w := m.now()
	w.since, w.policies = time.Now(), maps.Clone(w.policies)
	w.gateways, w.attachments = maps.Clone(w.gateways), maps.Clone(w.attachments)
	w.services, w.ingresses = maps.Clone(w.services), maps.Clone(w.ingresses)
	edit(&w)
	m.past = append(m.past, w)
	m.latest.Store(int64(len(m.past) - 1))
}

func (m *model) forgetPast() {
	m.past = past{m.now()}
	m.past[0].since = time.Time{} // any part of it may be as old as the run
	m.latest.Store(0)
}

func only(set map[string]string, wanted func(key string) bool) labels.Set {
	set = maps.Clone(set)
	maps.DeleteFunc(set, func(key, _ string) bool { return !wanted(key) })
	return set
}

func isForeign(key string) bool { return strings.HasPrefix(key, foreignPrefix) }

func isLabelKey(key string) bool { return slices.Contains(labelKeys, key) }
