package e2e

import (
	"fmt"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/maistra/ior-labelsync/e2e/internal/cluster"
)

func (f *fixture) ingressRoute(name string) *unstructured.Unstructured {
	return cluster.Ref(cluster.Route, f.app, name)
}

func (f *fixture) optIn(ingress *unstructured.Unstructured, value string) {
	f.Helper()
	f.patch(ingress, "metadata: {annotations: {route.openshift.io/reconcile-labels: "+value+"}}")
}

func TestIngressLabelsFollowInPlace(t *testing.T) {
	f := newFixture(t)
	ingress := f.exposeIngress(f.app, "shop", cluster.OptIn+"labels: {public: 'true', team: a}", "a", "b")
	a, b := f.ingressRoute("shop-a"), f.ingressRoute("shop-b")
	// The role has no routes/custom-host, which a change to these would need.
	f.patch(a, "spec: {tls: {termination: edge, certificate: c, key: k}}")
	before := []*unstructured.Unstructured{f.get(a), f.get(b)}
	f.kubectl("", "delete", "rolebinding", "-n", f.app, f.app+"-ior-gateway")
	f.kubectl("", "create", "role", "-n", f.app, "barrier", "--verb=list,watch", "--resource=gateways,pods,services")
	f.bind(f.app, "Role", "barrier")
	f.start("{enabled: true, exclude: [public]}") // which does not apply
	f.expectNoWrite()

	for _, step := range [][2]string{
		{"public: 'false'", "public=false,team=a"},
		{"app.kubernetes.io/instance: shop", "app.kubernetes.io/instance=shop,public=false,team=a"},
		{"team: null", "app.kubernetes.io/instance=shop,public=false"},
		{"app.kubernetes.io/instance: null, public: null", ""},
		{"public: 'true'", "public=true"},
	} {
		f.label(ingress, step[0])
		f.expect("update", a, b)
		for _, old := range before {
			now := f.waitForLabels(old, step[1])
			equal(t, old.GetUID(), now.GetUID())
			equal(t, old.Object["spec"], now.Object["spec"])
			equal(t, old.GetAnnotations(), now.GetAnnotations())
		}
	}
}

func TestAHandEditIsRepairedAndAForeignLabelStays(t *testing.T) {
	f := newFixture(t)
	ingress, route := f.exposeIngress(f.app, "shop", cluster.OptIn+"labels: {public: 'false', team: a}", "a"), f.ingressRoute("shop-a")
	f.start("")
	f.label(route, "audited: 'yes', tier: web")
	f.expectNoWrite()
	f.label(route, "public: 'true', team: null")
	f.expect("update", route)
	f.waitForLabels(route, "audited=yes,public=false,team=a,tier=web")

	// The Ingress sets a foreign label to the value that it has. It is then ours.
	f.label(ingress, "tier: web")
	f.expect("update", route)
	f.start("")
	f.expectNoWrite()
	f.label(ingress, "public: null, team: null, tier: null")
	f.expect("update", route)
	f.waitForLabels(route, "audited=yes")
}

func TestIngressLabelsFollowOnlyWhileOptedIn(t *testing.T) {
	f := newFixture(t)
	stale := f.exposeIngress(f.app, "stale", cluster.OptIn+"labels: {public: 'true', team: a}", "a")
	late := f.exposeIngress(f.app, "late", "labels: {public: 'true', team: a}", "a")
	f.label(stale, "public: 'false', team: null")
	f.label(late, "public: 'false', team: null")
	f.start("")
	f.expect("update", f.ingressRoute("stale-a"))
	f.waitForLabels(f.ingressRoute("stale-a"), "public=false")

	f.optIn(late, "'false'")
	f.expectNoWrite()
	f.optIn(late, "' True '")
	f.expect("update", f.ingressRoute("late-a"))
	f.waitForLabels(f.ingressRoute("late-a"), "public=false")

	f.optIn(late, "null")
	f.label(late, "public: 'true'")
	f.expectNoWrite()
}

func TestAnInvalidOptInRaisesOneEvent(t *testing.T) {
	f := newFixture(t)
	ingress := f.exposeIngress(f.app, "shop", "annotations: {route.openshift.io/reconcile-labels: 'yes'}", "a")
	f.start("")
	for _, labels := range []string{"team: a", "team: b", "team: c"} {
		f.label(ingress, labels)
		f.expectNoWrite()
	}
	event := f.waitForEvent()
	equal(t, "InvalidAnnotationValue", cluster.Field(event, "reason"))
	equal(t, string(ingress.GetUID()), cluster.Field(event, "involvedObject.uid"))
	equal[any](t, int64(1), event.Object["count"])
	equal(t, 1, strings.Count(f.ior.Log(), `reason="InvalidAnnotationValue"`))
}

func TestARouteOfAnEarlierIngressOrOfNoneIsUntouched(t *testing.T) {
	f := newFixture(t)
	earlier := f.exposeIngress(f.app, "shop", cluster.OptIn+"labels: {team: a}", "earlier", "orphan")
	f.patch(f.ingressRoute("shop-orphan"), "metadata: {ownerReferences: null}")
	f.delete(earlier)
	ingress := f.exposeIngress(f.app, "shop", cluster.OptIn+"labels: {team: b}", "a")
	f.start("")
	f.label(ingress, "team: c")
	f.expect("update", f.ingressRoute("shop-a"))
}

// From 4.21 route-controller-manager replaces the whole label map, and whoever is first gets the labels in managedFields.
func TestLabelsThatOpenShiftCopiedFirstStillFollow(t *testing.T) {
	f := newFixture(t)
	ingress, route := f.exposeIngress(f.app, "shop", cluster.OptIn+"labels: {public: 'true'}", "a"), f.ingressRoute("shop-a")
	f.label(ingress, "public: 'false', team: a")
	f.kubectl("", "patch", "route", "-n", f.app, route.GetName(), "--field-manager", cluster.RouteControllerManager, "--type=json",
		"-p", `[{"op": "replace", "path": "/metadata/labels", "value": {"public": "false", "team": "a"}}]`)
	f.start("")
	f.expectNoWrite()
	f.label(ingress, "team: null")
	f.expect("update", route)
	f.waitForLabels(route, "public=false")
}

// stopController ends the controller, so that the test's next edits go unseen.
func (f *fixture) stopController() {
	f.Helper()
	f.must(f.ior.Stop())
}

func TestARestoredRouteOfAnIngressKeepsItsForeignLabels(t *testing.T) {
	f := newFixture(t)
	ingress, route := f.exposeIngress(f.app, "shop", cluster.OptIn+"labels: {team: a}"), f.ingressRoute("shop-a")
	f.must(f.Create(f.Context(), "velero", cluster.IngressRouteYAML(f.app, "shop", "a", ingress.GetUID(),
		"labels: {team: a, private: 'true', app.kubernetes.io/instance: old}")))
	f.start("")
	f.expect("update", route)
	equal(t, "private=true,team=a", cluster.Labels(f.get(route)))

	f.stopController()
	f.label(ingress, "team: null")
	f.start("")
	f.expect("update", route)
	equal(t, "private=true", cluster.Labels(f.get(route)))
}

func TestADroppedLabelLeavesWhoeverLastWroteIt(t *testing.T) {
	f := newFixture(t)
	ingress := f.exposeIngress(f.app, "shop", cluster.OptIn+"labels: {public: 'true'}", "edited", "crowded")
	edited, crowded := f.ingressRoute("shop-edited"), f.ingressRoute("shop-crowded")
	f.start("")
	f.settle()

	// While no write gets through, neither Route can be repaired or claimed.
	f.setIntercept(failing("routes"))
	f.label(edited, "public: 'yes'")
	for i := range 12 {
		f.kubectl("", "annotate", "route", "-n", f.app, crowded.GetName(), fmt.Sprintf("note%d=x", i), fmt.Sprint("--field-manager=writer", i))
	}
	f.label(ingress, "public: null")
	f.setIntercept(nil)
	f.waitForLabels(edited, "")
	f.waitForLabels(crowded, "")
}

func TestAGuardThatAnIngressMayHaveDroppedIsAConflict(t *testing.T) {
	const series = `ior_warnings{controller="ingress",reason="KeyConflict"}`
	s := newSharded(t)
	ingress, route := s.exposeIngress(s.app, "shop", cluster.OptIn+"labels: {private: 'false'}", "a"), s.ingressRoute("shop-a")
	s.label(route, "private: 'true', audited: 'yes'")
	s.label(ingress, "private: null")
	s.start("")
	s.expectNoWrite()
	event := s.waitForReason(ingress, "KeyConflict", "label private", route.GetName())
	equal(t, false, strings.Contains(cluster.Field(event, "message"), "audited"))
	s.waitForMetric(series, 1)

	s.label(route, "private: null")
	s.waitForMetric(series, 0)
	// This time the controller sees who adds it.
	s.label(route, "private: 'true'")
	s.expectNoWrite()
	equal(t, 0, s.metric(series))
}

func TestARouterLeavesTheStatusOfAnIngress(t *testing.T) {
	s := newSharded(t)
	s.patchStatus(s.setRouter(s.public, selectsPublic),
		"{availableReplicas: 1, selector: '', domain: example.com, "+selectsPublic+", namespaceSelector: {matchLabels: {shard: "+s.app+"}}}")
	public := "router-" + s.public + ".example.com"
	ingress := s.exposeIngress(s.app, "shop", cluster.OptIn+"finalizers: [example.com/x]", "a", "b")
	other := s.exposeIngress(s.app, "not-opted-in", "labels: {private: 'true'}", "a")
	a, b := s.ingressRoute("shop-a"), s.ingressRoute("shop-b")
	s.patch(ingress, "metadata: {annotations: {note: kept}}")
	for _, source := range []*unstructured.Unstructured{ingress, other} {
		s.patchStatus(source, "{loadBalancer: {ingress: [{hostname: "+public+"}, {hostname: unknown.example.com}]}}")
	}
	s.admit(a, s.public)
	s.admit(b, s.public)
	hostnames := func(ingress *unstructured.Unstructured) string {
		entries, _, _ := unstructured.NestedSlice(s.get(ingress).Object, "status", "loadBalancer", "ingress")
		return fmt.Sprint(entries)
	}
	both := hostnames(ingress)
	s.start("")

	s.label(a, "private: 'true'")
	s.waitForRouters(a)
	s.settle()
	equal(t, both, hostnames(ingress))

	s.label(ingress, "private: 'true'")
	before := s.get(ingress)
	s.eventually(func() error {
		if got := hostnames(ingress); got != "[map[hostname:unknown.example.com]]" {
			return fmt.Errorf("the status has %s", got)
		}
		return nil
	})
	after := s.get(ingress)
	equal(t, before.GetLabels(), after.GetLabels())
	equal(t, before.GetAnnotations(), after.GetAnnotations())
	equal(t, before.GetFinalizers(), after.GetFinalizers())
	equal(t, both, hostnames(other))
}
