package e2e

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/maistra/ior-labelsync/e2e/internal/cluster"
)

// The guards that most cases use, as an object's metadata and as the fields of a rule.
const (
	office          = "10.0.0.0/8"
	privateMetadata = privateRouter + ", annotations: {" + ipWhitelist + ": " + office + "}"
	privateRule     = privateRouter + ", allowlist: [" + office + "]"
)

// private is the protection that those guards give.
var private = protection{Router: "private", Allowlist: office}

// hostCase is one of several cases that share a controller. Its name is its
// first Gateway's, and its host is <name>.example.com.
type hostCase struct {
	guarded
	name, host string
	// later is what the case has left to check once every grace has ended.
	later *func()
}

// runCases runs each case as a subtest, and then waits out one grace for all that need it.
// A case must not restart the controller.
func (g guarded) runCases(cases map[string]func(hostCase)) {
	parent := g.T
	run := func(name string, test func()) bool {
		defer func() { g.T = parent }()
		return parent.Run(name, func(t *testing.T) {
			g.T = t
			test()
		})
	}
	waiting := map[string]func(){}
	for _, name := range slices.Sorted(maps.Keys(cases)) {
		var later func()
		if run(name, func() { cases[name](hostCase{g, name, name + ".example.com", &later}) }) && later != nil {
			waiting[name] = later
		}
	}
	if len(waiting) > 0 {
		g.outlastGrace()
	}
	for _, name := range slices.Sorted(maps.Keys(waiting)) {
		run(name+"/after the grace", waiting[name])
	}
}

// afterGrace leaves the rest of the case until the Routes that it has abandoned have gone.
func (c hostCase) afterGrace(rest func()) { *c.later = rest }

// ask applies the case's Gateway with its host, and returns it and its Route once the controller has dealt with it.
func (c hostCase) ask(metadata string) (gateway, route *unstructured.Unstructured) {
	c.Helper()
	return c.askFor(metadata, c.host)
}

// askFor is ask with other hosts. The Route is the first one's.
func (c hostCase) askFor(metadata string, hosts ...string) (gateway, route *unstructured.Unstructured) {
	c.Helper()
	gateway, route = c.gateway(c.name, metadata, hosts...)
	c.settle()
	return gateway, route
}

// askAgain is ask for a second Gateway of the same team.
func (c hostCase) askAgain(metadata string) (gateway, route *unstructured.Unstructured) {
	c.Helper()
	c.name += "-2"
	return c.ask(metadata)
}

// otherAsks is ask for the second team.
func (c hostCase) otherAsks(metadata string) (gateway, route *unstructured.Unstructured) {
	c.Helper()
	gateway = c.otherGateway(c.name, metadata, c.host)
	c.settle()
	return gateway, cluster.Ref(cluster.Route, c.edge, cluster.RouteName(c.other, c.name, c.host))
}

// askPrivately is ask, after which an administrator makes the Route private.
func (c hostCase) askPrivately() (gateway, route *unstructured.Unstructured) {
	c.Helper()
	gateway, route = c.ask("")
	c.add(route, privateMetadata)
	return gateway, route
}

// add gives a Route more metadata as an administrator would, and returns once the controller has seen that.
func (g guarded) add(route *unstructured.Unstructured, metadata string) {
	g.Helper()
	g.edit(route, "metadata: {"+metadata+"}")
}

// edit patches an object, and returns once the controller has dealt with that.
func (g guarded) edit(object *unstructured.Unstructured, patch string) {
	g.Helper()
	g.waitForField(object, "kind", object.GetKind())
	g.patch(object, patch)
	g.settle()
}

// remove deletes an object, and returns once the controller has dealt with that.
func (g guarded) remove(object *unstructured.Unstructured) {
	g.Helper()
	g.delete(object)
	g.settle()
}

// declare replaces the case's rules, and returns once the controller has applied them.
func (c hostCase) declare(rules ...string) {
	c.Helper()
	c.rules[c.name] = rules
	// The ConfigMap has a watch of its own, so the edit needs a barrier of its own.
	const host = "barrier-rules.test"
	all := []string{fmt.Sprintf("hosts: [%s], labels: {edit: '%d'}", host, c.barriers)}
	for _, name := range slices.Sorted(maps.Keys(c.rules)) {
		all = append(all, c.rules[name]...)
	}
	c.apply(cluster.HostRulesYAML(c.app, all...))
	_, route := c.gateway("barrier-rules", "", host)
	c.waitForLabels(route, fmt.Sprint("edit=", c.barriers))
	c.settle()
}

// rule is a rule for the case's host, with these fields.
func (c hostCase) rule(fields string) string { return "hosts: [" + c.host + "], " + fields }

// handWritten makes someone else's Route for a host beside the ingress gateway. spec is the rest of its spec.
func (c hostCase) handWritten(host, spec string) *unstructured.Unstructured {
	c.Helper()
	c.apply(fmt.Sprintf("{apiVersion: route.openshift.io/v1, kind: Route, metadata: {namespace: %s, name: %s}, spec: {host: %s, %s}}", c.edge, c.name, host, spec))
	c.settle()
	return c.get(cluster.Ref(cluster.Route, c.edge, c.name))
}

// toGateway is the spec of a Route that leads where those of plain servers do.
const toGateway = "to: {kind: Service, name: istio-ingressgateway}, port: {targetPort: http2}"

// ownGateway gives a namespace an ingress gateway, which Gateways select by the case's name.
func (c hostCase) ownGateway(namespace string) {
	c.Helper()
	c.apply(cluster.PodYAML(namespace, c.name, "istio: "+c.name) + cluster.ServiceYAML(namespace, c.name, c.name))
	c.settle()
}

// ourRoutesAt returns the Routes that the controller has made for a host, in any of the fixture's namespaces.
func (g guarded) ourRoutesAt(host string) (ours []*unstructured.Unstructured) {
	g.Helper()
	for _, namespace := range []string{g.edge, g.app, g.other} {
		routes, err := g.List(g.Context(), cluster.Route, namespace)
		g.must(err)
		for _, route := range routes {
			if cluster.Field(&route, "spec.host") == host && route.GetLabels()["maistra.io/generated-by"] != "" {
				ours = append(ours, &route)
			}
		}
	}
	return ours
}

// expectRoutesOf checks that a host now has one Route of each of gateways, and no other of ours.
func (g guarded) expectRoutesOf(host string, gateways ...*unstructured.Unstructured) {
	g.Helper()
	var want, got, protections []string
	for _, gateway := range gateways {
		want = append(want, gateway.GetNamespace()+"/"+gateway.GetName())
	}
	for _, route := range g.ourRoutesAt(host) {
		got = append(got, route.GetLabels()["maistra.io/gateway-namespace"]+"/"+route.GetLabels()["maistra.io/gateway-name"])
		protections = append(protections, fmt.Sprintf("%s/%s %+v", route.GetNamespace(), route.GetName(), protectionOf(route)))
	}
	slices.Sort(want)
	if slices.Sort(got); !slices.Equal(want, got) {
		g.Fatalf("%s has Routes of %q, want %q: %s", host, got, want, protections)
	}
}

// expectNow checks the protection that each of routes has now.
func (g guarded) expectNow(want protection, routes ...*unstructured.Unstructured) {
	g.Helper()
	for _, route := range routes {
		if got := protectionOf(g.get(route)); got != want {
			g.Fatalf("%s has %+v, want %+v", route.GetName(), got, want)
		}
	}
}

// expectRefused checks that the Gateway has no Route for a host, and that an Event and its condition give the reason.
func (g guarded) expectRefused(gateway *unstructured.Unstructured, host, reason string, parts ...string) {
	g.Helper()
	for _, route := range g.ourRoutesAt(host) {
		if labels := route.GetLabels(); labels["maistra.io/gateway-namespace"] == gateway.GetNamespace() && labels["maistra.io/gateway-name"] == gateway.GetName() {
			g.Fatalf("%s has the Route %s/%s with %+v, want none, and %s", host, route.GetNamespace(), route.GetName(), protectionOf(route), reason)
		}
	}
	g.waitForReason(gateway, reason, parts...)
	g.waitForCondition(gateway, "False "+reason)
}

// expectUntold checks that neither the Events about a Gateway nor its status show any of secrets.
func (g guarded) expectUntold(gateway *unstructured.Unstructured, secrets ...string) {
	g.Helper()
	told := fmt.Sprint(g.get(gateway).Object["status"])
	events, err := g.List(g.Context(), cluster.Event, gateway.GetNamespace())
	g.must(err)
	for _, event := range events {
		if cluster.Field(&event, "involvedObject.name") == gateway.GetName() {
			told += "\n" + cluster.Field(&event, "message")
		}
	}
	// The name of the second team's namespace starts with the first's.
	rest := strings.ReplaceAll(told, gateway.GetNamespace()+"/", "")
	rest = strings.ReplaceAll(rest, g.other, "")
	for _, secret := range secrets {
		if strings.Contains(rest, secret) {
			g.Errorf("%s/%s is told of %q:\n%s", gateway.GetNamespace(), gateway.GetName(), secret, told)
		}
	}
}

// expectNoReason checks that the Gateway has no warning now, and has never had an Event with the reason.
func (g guarded) expectNoReason(gateway *unstructured.Unstructured, reason string) {
	g.Helper()
	g.waitForCondition(gateway, "False Pending") // no router runs here
	for _, event := range g.events(gateway, reason) {
		g.Errorf("%s has %s: %s", gateway.GetName(), reason, cluster.Field(&event, "message"))
	}
}
