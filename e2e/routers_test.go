package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/maistra/ior-labelsync/e2e/internal/cluster"
)

const (
	selectsPublic  = "routeSelector: {matchExpressions: [{key: private, operator: DoesNotExist}]}"
	selectsPrivate = "routeSelector: {matchLabels: {private: 'true'}}"
)

// sharded is a fixture with two routers. They select the namespaces that are
// labelled with its name, so that they do not bear on another test's Routes.
type sharded struct {
	*fixture
	public, private string
}

func newSharded(t *testing.T) sharded {
	t.Parallel()
	return newShardedAlone(t)
}

// newShardedAlone is for a test that runs by itself, because it breaks a router, which every controller would notice.
func newShardedAlone(t *testing.T) sharded {
	return shardedOn(newFixtureOn(t, secondCluster(t)))
}

func shardedOn(f *fixture) sharded {
	s := sharded{f, f.app + "-public", f.app + "-private"}
	for _, namespace := range []string{f.app, f.edge} {
		f.label(cluster.Ref(cluster.Namespace, "", namespace), "shard: "+f.app)
	}
	s.setRouter(s.public, selectsPublic)
	s.setRouter(s.private, selectsPrivate)
	return s
}

func (s sharded) setRouter(name, routeSelector string) *unstructured.Unstructured {
	s.Helper()
	s.apply(cluster.IngressControllerYAML(name, routeSelector+", namespaceSelector: {matchLabels: {shard: "+s.app+"}}"))
	return cluster.Ref(cluster.IngressController, cluster.RouterNamespace, name)
}

func (f *fixture) grantRouters() {
	f.Helper()
	f.apply(fmt.Sprintf("---\n{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: %s-routers},"+
		" roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: ior-routers}, subjects: [{kind: User, name: %[1]s}]}", f.app))
}

func (f *fixture) revokeRouters() {
	f.Helper()
	f.kubectl("", "delete", "clusterrolebinding", f.app+"-routers")
}

func (a admin) patchStatus(ref *unstructured.Unstructured, status string) {
	a.Helper()
	body, err := yaml.YAMLToJSON([]byte("status: " + status))
	a.must(err)
	a.must(a.Client.Status().Patch(a.Context(), ref.DeepCopy(), client.RawPatch(types.MergePatchType, body)))
}

// admit writes a Route's status as those routers would have.
func (a admin) admit(route *unstructured.Unstructured, routers ...string) {
	a.Helper()
	var entries []string
	for _, router := range routers {
		entries = append(entries, fmt.Sprintf("{routerName: %s, routerCanonicalHostname: %[1]s.example.com, conditions: [{type: Admitted, status: 'True'}]}", router))
	}
	a.patchStatus(route, "{ingress: ["+strings.Join(entries, ", ")+"]}")
}

func statusEntries(route *unstructured.Unstructured) []any {
	entries, _, _ := unstructured.NestedSlice(route.Object, "status", "ingress")
	return entries
}

func (a admin) waitForRouters(route *unstructured.Unstructured, want ...string) {
	a.Helper()
	a.eventually(func() error {
		var got []string
		for _, entry := range statusEntries(a.get(route)) {
			got = append(got, fmt.Sprint(entry.(map[string]any)["routerName"]))
		}
		if fmt.Sprint(got) != fmt.Sprint(want) {
			return fmt.Errorf("the status of %s names %q, want %q", route.GetName(), got, want)
		}
		return nil
	})
}

// eachSource calls test with a Gateway, and with an Ingress that has opted in. Each has a public Route.
func eachSource(t *testing.T, test func(s sharded, source, route *unstructured.Unstructured)) {
	t.Parallel()
	t.Run("Gateway", func(t *testing.T) {
		s := newSharded(t)
		gateway, route := s.gateway("web", "", "web.example.com")
		s.start("")
		s.expect("create", route)
		test(s, gateway, route)
	})
	t.Run("Ingress", func(t *testing.T) {
		s := newSharded(t)
		ingress := s.exposeIngress(s.app, "shop", cluster.OptIn, "a")
		s.start("")
		test(s, ingress, s.ingressRoute("shop-a"))
	})
}

func TestAStaleStatusEntryGoesWithOneWrite(t *testing.T) {
	eachSource(t, func(s sharded, source, route *unstructured.Unstructured) {
		s.admit(route, s.public, "unknown")
		s.expectNoWrite()
		unknown := statusEntries(s.get(route))[1:]

		s.label(source, "private: 'true'")
		s.waitForRouters(route, "unknown")
		equal(s, []string{"update " + route.GetName(), "update/status " + route.GetName()}, s.writes())
		equal(s, unknown, statusEntries(s.get(route)))
		event := s.waitForReason(source, "RouterMove", "leaves router "+s.public, "enters router "+s.private)
		equal(s, "Normal", cluster.Field(event, "type"))
		s.admit(route, "unknown", s.private)
		s.expectNoWrite()

		// An entry that went stale while no controller ran costs that one write alone.
		s.must(s.ior.Stop())
		s.admit(route, s.public, "unknown", s.private)
		s.start("", "--routers=false")
		s.expectNoWrite()
		s.start("")
		s.expect("update/status", route)
		s.waitForRouters(route, "unknown", s.private)

		s.label(cluster.Ref(cluster.Namespace, "", route.GetNamespace()), "shard: null")
		s.waitForRouters(route, "unknown")
		s.expect("update/status", route)
	})
}

func TestAStatusEntryStaysUntilTheRouterHasRolledOut(t *testing.T) {
	s := newSharded(t)
	_, route := s.gateway("web", "", "web.example.com")
	s.exposeIngress(s.app, "not-opted-in", "", "a")
	s.apply(fmt.Sprintf("---\n{apiVersion: route.openshift.io/v1, kind: Route, metadata: {namespace: %s, name: theirs}, spec: {to: {kind: Service, name: a}}}", s.app))
	others := []*unstructured.Unstructured{s.ingressRoute("not-opted-in-a"), s.ingressRoute("theirs")}
	s.start("", "--routers=false")
	s.expect("create", route)
	for _, r := range append(others, route) {
		s.admit(r, s.public)
	}

	router := s.setRouter(s.public, "routeSelector: {matchLabels: {public: 'true'}}")
	s.patchStatus(router, "{availableReplicas: 1, selector: '', domain: example.com, "+selectsPublic+", namespaceSelector: {matchLabels: {shard: "+s.app+"}}}")
	s.start("")
	s.expectNoWrite()
	s.patchStatus(router, "{routeSelector: {matchExpressions: null, matchLabels: {public: 'true'}}}")
	s.waitForRouters(route)
	s.expect("update/status", route)
}

func TestAStatusEntryStaysIfItsRouterCannotBeRead(t *testing.T) {
	// Each returns once the controller is running, with what ends the trouble.
	for name, trouble := range map[string]func(sharded) (end func()){
		"no right": func(s sharded) func() {
			s.revokeRouters()
			s.start("")
			return s.grantRouters
		},
		"only the cache has it": func(s sharded) func() {
			s.start("")
			s.setIntercept(failing("ingresscontrollers"))
			return func() { s.setIntercept(nil) }
		},
		"a selector that is not understood": func(s sharded) func() {
			s.setRouter(s.public, "routeSelector: {matchExpressions: [{key: private, operator: Newer}]}")
			s.start("")
			return func() { s.setRouter(s.public, selectsPublic) }
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := newShardedAlone(t)
			gateway, route := s.gateway("web", "", "web.example.com")
			end := trouble(s)
			s.waitForStatus(s.ior, "/readyz", http.StatusOK)
			s.expect("create", route)
			s.admit(route, s.public)
			s.expectNoWrite()
			s.label(gateway, "private: 'true'")
			s.expect("update", route)

			end()
			s.waitForRouters(route)
		})
	}
}

func TestAPolicyNeverExposesARoute(t *testing.T) {
	s := newSharded(t)
	// A message names only three routers, so no other test's may select by this label.
	key := s.app + "-private"
	policy := "{exclude: [" + key + ", team]}"
	s.setRouter(s.public, "routeSelector: {matchExpressions: [{key: "+key+", operator: DoesNotExist}]}")
	s.setRouter(s.private, "routeSelector: {matchLabels: {"+key+": 'true'}}")
	first, firstRoute := s.gateway("first", "labels: {"+key+": 'true', team: a}", "a.example.com")
	_, secondRoute := s.gateway("second", "labels: {"+key+": 'true', team: a}", "b.example.com")
	s.start("")
	s.expect("create", firstRoute, secondRoute)

	s.start(policy)
	s.expect("update", firstRoute, secondRoute)
	equal(t, key+"=true", cluster.Labels(s.get(firstRoute)))
	s.waitForReason(first, "ExposureHeld", "label "+key, s.public)
	s.start(policy)
	s.expectNoWrite()
	s.delete(firstRoute)
	s.expect("create", firstRoute)
	equal(t, key+"=true", cluster.Labels(s.get(firstRoute)))

	// Not knowing the routers is no reason to let go.
	s.setIntercept(failing("ingresscontrollers"))
	s.start(policy)
	s.expectNoWrite()
	s.setIntercept(nil)
	s.start(policy)

	s.label(first, key+": null")
	s.waitForLabels(firstRoute, "")
	s.label(secondRoute, key+": null")
	s.settle()
	equal(t, "", cluster.Labels(s.get(secondRoute)))
}

func TestARoutersRejectionIsReportedWithoutAWrite(t *testing.T) {
	f := newFixture(t)
	gateway, gatewayRoute := f.gateway("web", "", "web.example.com")
	ingress := f.exposeIngress(f.app, "shop", cluster.OptIn, "a")
	f.start("")
	f.expect("create", gatewayRoute)
	for controller, pair := range map[string][2]*unstructured.Unstructured{"gateway": {gateway, gatewayRoute}, "ingress": {ingress, f.ingressRoute("shop-a")}} {
		source, route, series := pair[0], pair[1], `ior_routes_not_admitted{controller="`+controller+`"}`
		f.patchStatus(route, "{ingress: [{routerName: default, conditions: [{type: Admitted, status: 'False', reason: HostAlreadyClaimed,"+
			" message: 'route secret-project already exposes the host and is older'}]}]}")
		event := f.waitForReason(source, "RouteNotAdmitted", route.GetName(), "default", "HostAlreadyClaimed")
		equal(t, "Warning", cluster.Field(event, "type"))
		equal(t, false, strings.Contains(cluster.Field(event, "message"), "secret-project"))
		f.waitForMetric(series, 1)
		f.admit(route, "default")
		f.waitForMetric(series, 0)
	}
	f.expectNoWrite()
}

func TestStaleLabelsOfAnIngressRouteAreCounted(t *testing.T) {
	const series = `ior_routes_stale_labels{controller="ingress"}`
	f := newFixture(t)
	optsIn := f.exposeIngress(f.app, "opts-in", "labels: {public: 'true'}", "a", "b")
	goes := f.exposeIngress(f.app, "goes", "labels: {public: 'true'}", "a")
	f.label(f.ingressRoute("goes-a"), "audited: 'yes'")
	f.start("")
	f.settle()
	equal(t, 0, f.metric(series))

	f.label(optsIn, "public: 'false'")
	f.label(goes, "public: null")
	f.waitForMetric(series, 3)
	f.expectNoWrite()
	f.optIn(optsIn, "'true'")
	f.waitForMetric(series, 1)
	f.delete(goes)
	f.waitForMetric(series, 0)
}
