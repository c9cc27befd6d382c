package e2e

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/tools/cache"
	watchtools "k8s.io/client-go/tools/watch"

	"github.com/maistra/ior-labelsync/e2e/internal/cluster"
)

// The two names of a router's IP allowlist.
const (
	ipAllowlist = "haproxy.router.openshift.io/ip_allowlist"
	ipWhitelist = "haproxy.router.openshift.io/ip_whitelist"
)

// protection is what keeps a Route's host from the public.
type protection struct {
	Router, Allowlist, Termination string
	Key                            bool
}

var (
	unprotected = protection{}
	// fullyProtected is what guard gives a Route.
	fullyProtected = protection{Router: "private", Allowlist: "10.0.0.0/8", Termination: "edge", Key: true}
	keyless        = protection{Router: "private", Allowlist: "10.0.0.0/8", Termination: "edge"}
)

func protectionOf(route *unstructured.Unstructured) protection {
	return protection{
		Router:      route.GetLabels()["router"],
		Allowlist:   cmp.Or(route.GetAnnotations()[ipAllowlist], route.GetAnnotations()[ipWhitelist]),
		Termination: cluster.Field(route, "spec.tls.termination"),
		Key:         strings.Contains(cluster.Field(route, "spec.tls.key"), keyMaterial),
	}
}

// guarded is a fixture with a public router, and a private one for the Routes
// that have router=private. It keeps every version of its Gateways' Routes.
type guarded struct {
	sharded
	// other is the namespace of a second team, whose Gateways share the ingress gateway.
	other   string
	history *history
	// rules holds the host rules of each case, by its name.
	rules map[string][]string
}

type history struct {
	mu     sync.Mutex
	events []watch.Event
}

func newGuarded(t *testing.T) guarded {
	return guardedIn(newSharded(t))
}

func guardedIn(s sharded) guarded {
	g := guarded{s, s.app + "-other", &history{}, map[string][]string{}}
	g.barrierHost = "barrier.test" // a server for * would be a side door to every guarded host
	g.controllers = []string{"gateway"}
	g.setRouter(g.public, "routeSelector: {matchExpressions: [{key: router, operator: NotIn, values: [private]}]},"+
		" routeAdmission: {wildcardPolicy: WildcardsAllowed}")
	g.setRouter(g.private, "routeSelector: {matchLabels: {router: private}}")
	g.grant(g.other)
	g.scope = append(g.scope, "--namespaces="+g.other)

	routes := dynamic.NewForConfigOrDie(g.Config).Resource(cluster.Route.GroupVersion().WithResource("routes")).Namespace(g.edge)
	list, err := routes.List(g.Context(), metav1.ListOptions{})
	g.must(err)
	watcher, err := watchtools.NewRetryWatcherWithContext(g.Context(), list.GetResourceVersion(), &cache.ListWatch{WatchFuncWithContext: routes.Watch})
	g.must(err)
	g.Cleanup(watcher.Stop)
	go func() {
		for event := range watcher.ResultChan() {
			if event.Type != watch.Error {
				g.history.mu.Lock()
				g.history.events = append(g.history.events, event)
				g.history.mu.Unlock()
			}
		}
	}()
	return g
}

// guard does to a Route what an administrator would, and returns it once the controller has seen that.
func (g guarded) guard(route *unstructured.Unstructured) *unstructured.Unstructured {
	g.Helper()
	g.waitForField(route, "kind", "Route")
	g.patch(route, "{metadata: {labels: {router: private}, annotations: {"+ipWhitelist+": 10.0.0.0/8}},"+
		" spec: {tls: {termination: edge, "+certificateAndKey+"}}}")
	g.settle()
	return g.get(route)
}

// guardedGateway applies a Gateway for the host <name>.example.com, and guards its Route.
func (g guarded) guardedGateway(name string) (gateway, route *unstructured.Unstructured) {
	g.Helper()
	gateway, route = g.gateway(name, "", name+".example.com")
	return gateway, g.guard(route)
}

// otherGateway is gateway for the second team.
func (g guarded) otherGateway(name, metadata, host string) *unstructured.Unstructured {
	g.Helper()
	g.apply(cluster.GatewayYAML(g.other, name, "ingressgateway", metadata, host))
	return cluster.Ref(cluster.Gateway, g.other, name)
}

// routesAt returns the Routes that a host has in the ingress gateway's namespace.
func (f *fixture) routesAt(host string) []unstructured.Unstructured {
	f.Helper()
	routes, err := f.List(f.Context(), cluster.Route, f.edge)
	f.must(err)
	return slices.DeleteFunc(routes, func(r unstructured.Unstructured) bool { return cluster.Field(&r, "spec.host") != host })
}

// waitForOnlyRoute waits until a host has one Route, which is the Gateway's, and returns it.
func (f *fixture) waitForOnlyRoute(gateway *unstructured.Unstructured, host string) (route *unstructured.Unstructured) {
	f.Helper()
	f.eventually(func() error {
		var owners []string
		for _, r := range f.routesAt(host) {
			route = &r
			owners = append(owners, r.GetLabels()["maistra.io/gateway-namespace"]+"/"+r.GetLabels()["maistra.io/gateway-name"])
		}
		if want := gateway.GetNamespace() + "/" + gateway.GetName(); !slices.Equal(owners, []string{want}) {
			return fmt.Errorf("%s has Routes of %q, want one of %s", host, owners, want)
		}
		return nil
	})
	return route
}

// outlastGrace returns once every grace that has begun is over. It begins a later one, and waits for that.
func (f *fixture) outlastGrace() {
	f.Helper()
	f.settle()
	gateway, route := f.gateway("barrier-grace", "", "barrier-grace.test")
	f.waitForLabels(route, "")
	f.delete(gateway)
	f.waitUntilGone(route)
	f.settle()
}

// eventsAt returns all that has happened to a host's Routes, once the controller is at rest.
func (g guarded) eventsAt(host string) (events []watch.Event) {
	g.Helper()
	g.settle()
	g.eventually(func() error {
		g.history.mu.Lock()
		defer g.history.mu.Unlock()
		events = slices.Clone(g.history.events)
		if !slices.ContainsFunc(events, func(e watch.Event) bool { return routeIn(e).GetLabels()["step"] == fmt.Sprint(g.barriers) }) {
			return fmt.Errorf("the watch has not shown barrier %d", g.barriers)
		}
		return nil
	})
	return slices.DeleteFunc(events, func(e watch.Event) bool { return cluster.Field(routeIn(e), "spec.host") != host })
}

func routeIn(event watch.Event) *unstructured.Unstructured {
	return event.Object.(*unstructured.Unstructured)
}

// expectProtection checks the protection of every version of every Route that a host
// has had. Versions in a row that have the same protection count as one.
func (g guarded) expectProtection(host string, want ...protection) {
	g.Helper()
	var got []protection
	for _, event := range g.eventsAt(host) {
		got = append(got, protectionOf(routeIn(event)))
	}
	if got = slices.Compact(got); !slices.Equal(want, got) {
		g.Errorf("the Routes for %s had %+v, want %+v", host, got, want)
	}
}

// expectNoGap checks that a host has had a Route ever since its first.
func (g guarded) expectNoGap(host string) {
	g.Helper()
	present := sets.New[types.UID]()
	for _, event := range g.eventsAt(host) {
		route := routeIn(event)
		if event.Type != watch.Deleted {
			present.Insert(route.GetUID())
		} else if present.Delete(route.GetUID()).Len() == 0 {
			g.Errorf("%s was left without a Route when %s was deleted", host, route.GetName())
		}
	}
}

// expectSameRoute checks that a host ends with one Route, which is the Gateway's, and is the object that it had before.
func (g guarded) expectSameRoute(gateway, before *unstructured.Unstructured) {
	g.Helper()
	host := cluster.Field(before, "spec.host")
	if after := g.waitForOnlyRoute(gateway, host); after.GetUID() != before.GetUID() {
		g.Errorf("%s is now served by another object, %s", host, after.GetName())
	}
}
