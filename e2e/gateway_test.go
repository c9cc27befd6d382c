package e2e

import (
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/maistra/ior-labelsync/e2e/internal/cluster"
)

func TestWritesOnlyOnADifference(t *testing.T) {
	f := newFixture(t)
	gateway, route := f.gateway("web", "labels: {team: a, app.kubernetes.io/instance: book}", "*", "https://*.Example.com")
	f.start("")
	f.expect("create", route, f.route("web", "*.Example.com"))
	equal(t, route.GetName()+"-"+f.edge+".apps.example.com", cluster.Field(f.get(route), "spec.host"))

	f.kubectl("", "patch", "route", "-n", f.edge, route.GetName(), "--subresource=status", "--type=merge",
		"-p", `{"status": {"ingress": [{"routerName": "default"}]}}`)
	f.label(gateway, "app.kubernetes.io/instance: other")
	f.patch(gateway, "metadata: {finalizers: [example.com/hold]}")
	f.expectNoWrite()
	f.start("")
	f.expectNoWrite()

	f.label(gateway, "team: b")
	f.expect("update", route, f.route("web", "*.Example.com"))
	if f.get(route).Object["status"] == nil {
		t.Error("the update dropped the router's status")
	}
}

func TestKeepsWhatIsNotItsOwn(t *testing.T) {
	f := newFixture(t)
	gateway, route := f.gateway("web", "labels: {team: a}", "web.example.com")
	f.start("")
	f.expect("create", route)
	// OpenShift accepts an external certificate only if the router can read it.
	f.apply(fmt.Sprintf(`---
{apiVersion: v1, kind: Secret, metadata: {namespace: %[1]s, name: cert}, type: kubernetes.io/tls, data: {tls.crt: "", tls.key: ""}}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {namespace: %[1]s, name: cert},
  rules: [{apiGroups: [""], resources: [secrets], verbs: [get, list, watch]}]}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {namespace: %[1]s, name: cert},
  roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: cert}, subjects: [{kind: ServiceAccount, namespace: openshift-ingress, name: router}]}`, f.edge))
	f.eventually(func() error {
		return f.Patch(t.Context(), route.DeepCopy(), `
metadata:
  labels: {audited: "yes"}
  annotations: {haproxy.router.openshift.io/timeout: 5m}
  finalizers: [example.com/hold]
  ownerReferences: [{apiVersion: v1, kind: ConfigMap, name: owner, uid: "1", blockOwnerDeletion: true}]
spec:
  httpHeaders: {actions: {response: [{name: X-Frame-Options, action: {type: Set, set: {value: DENY}}}]}}
  tls: {termination: edge, externalCertificate: {name: cert}}`)
	})
	f.expectNoWrite()
	before := f.get(route)

	f.label(gateway, "team: null, tier: web")
	f.expect("update", route)
	after := f.waitForLabels(route, "audited=yes,tier=web")
	equal(t, "cert", cluster.Field(after, "spec.tls.externalCertificate.name"))
	equal(t, before.Object["spec"], after.Object["spec"])
	equal(t, before.GetUID(), after.GetUID())
	equal(t, before.GetFinalizers(), after.GetFinalizers())
	equal(t, before.GetOwnerReferences(), after.GetOwnerReferences())
	equal(t, "5m", after.GetAnnotations()["haproxy.router.openshift.io/timeout"])

	f.must(f.Patch(t.Context(), route.DeepCopy(), "metadata: {finalizers: null}"))
	f.delete(route)
	f.expect("create", route)
	equal(t, "cert", cluster.Field(f.waitForLabels(route, "audited=yes,tier=web"), "spec.tls.externalCertificate.name"))
}

func TestAConflictLosesNeitherEdit(t *testing.T) {
	f := newFixture(t)
	gateway, route := f.gateway("web", "labels: {team: a}", "web.example.com")
	f.start("")
	f.expect("create", route)
	rival := sync.OnceFunc(func() {
		if err := f.Patch(t.Context(), route.DeepCopy(), "metadata: {labels: {audited: 'yes'}}"); err != nil {
			t.Error(err)
		}
	})
	f.setIntercept(func(call cluster.Call) cluster.Fault {
		if call.Verb == "update" {
			rival()
		}
		return cluster.Pass
	})
	f.label(gateway, "team: b")
	f.waitForLabels(route, "audited=yes,team=b")
	if conflicts := f.metric(`ior_route_writes_total{controller="gateway",result="conflict",verb="update"}`); conflicts == 0 {
		t.Error("no conflict was counted")
	}
}

func TestARouteThatStopsBeingOursIsNotDeleted(t *testing.T) {
	f := newFixture(t)
	gateway, route := f.gateway("web", "", "web.example.com")
	f.start("")
	f.expect("create", route)
	f.setIntercept(func(call cluster.Call) cluster.Fault {
		if call.Verb == "delete" {
			if err := f.Patch(t.Context(), route.DeepCopy(), "metadata: {labels: {maistra.io/generated-by: null, kept: 'yes'}}"); err != nil {
				t.Error(err)
			}
		}
		return cluster.Pass
	})
	f.delete(gateway)
	f.waitForLabels(route, "kept=yes")
	f.settle()
	f.get(route)
}

func TestManagedFieldsTellStocksLabelsFromForeignOnes(t *testing.T) {
	f := newFixture(t)
	_, route := f.gateway("web", "labels: {team: a, app.kubernetes.io/instance: book}", "web.example.com")
	f.must(f.Create(t.Context(), "pilot-discovery", fmt.Sprintf(`
apiVersion: route.openshift.io/v1
kind: Route
metadata:
  namespace: %s
  name: %s
  annotations: {maistra.io/original-host: web.example.com, stale: "yes"}
  labels: {maistra.io/generated-by: ior, maistra.io/gateway-namespace: %s, maistra.io/gateway-name: web,
    team: a, stale: "yes", app.kubernetes.io/instance: book}
spec: {host: web.example.com, port: {targetPort: http2}, to: {kind: Service, name: istio-ingressgateway}}`, f.edge, route.GetName(), f.app)))
	f.patch(route, "metadata: {labels: {audited: 'yes'}, annotations: {note: mine}}")
	f.start("")
	f.expect("update", route)
	equal(t, map[string]string{
		"maistra.io/original-host": "web.example.com", "maistra.io/copied-labels": "team", "maistra.io/copied-annotations": "", "note": "mine",
	}, f.waitForLabels(route, "audited=yes,team=a").GetAnnotations())
}

func TestABackendInAnotherNamespaceGetsItsRouteFirst(t *testing.T) {
	f := newFixture(t)
	gateway, route := f.gateway("web", "labels: {team: a}", "*")
	f.apply(cluster.BackendYAML(f.app, "other"))
	f.start("")
	f.expect("create", route)
	f.label(route, "audited: 'yes'")
	host := cluster.Field(f.get(route), "spec.host")
	f.expectNoWrite()

	f.patch(gateway, "spec: {selector: {istio: other}}")
	equal(t, []string{"create " + route.GetName(), "delete " + route.GetName()}, f.writes())
	f.waitUntilGone(route)
	moved := f.waitForLabels(cluster.Ref(cluster.Route, f.app, route.GetName()), "team=a") // additions stay behind
	equal(t, host, cluster.Field(moved, "spec.host"))
}

func TestOpenShiftAcceptsAGeneratedHostForALongName(t *testing.T) {
	f := newFixture(t)
	f.gateway(strings.Repeat("n", 63), "", "*")
	f.start("")
	writes := f.writes()
	equal(t, 1, len(writes))
	route := f.get(cluster.Ref(cluster.Route, f.edge, strings.TrimPrefix(writes[0], "create ")))
	equal(t, route.GetName()+"-"+f.edge+".apps.example.com", cluster.Field(route, "spec.host"))
}

func TestATakenNameIsAnEventOnTheGateway(t *testing.T) {
	f := newFixture(t)
	gateway, route := f.gateway("web", "", "web.example.com")
	f.apply(fmt.Sprintf("---\n{apiVersion: route.openshift.io/v1, kind: Route, metadata: {namespace: %s, name: %s},"+
		" spec: {to: {kind: Service, name: mine}}}", f.edge, route.GetName()))
	f.start("")
	f.expectNoWrite()
	event := f.waitForEvent()
	equal(t, "Warning NameTaken", cluster.Field(event, "type")+" "+cluster.Field(event, "reason"))
	equal(t, string(f.get(gateway).GetUID()), cluster.Field(event, "involvedObject.uid"))

	f.delete(route)
	f.waitForLabels(route, "")
	f.expect("create", route)
}

func TestARefusalHoldsUpNoOtherHostAndIsLoggedWithoutEvents(t *testing.T) {
	f := newFixture(t)
	// These rights lack Events, and routes/custom-host.
	for _, namespace := range []string{f.app, f.edge} {
		f.kubectl("", "delete", "rolebindings", "--all", "-n", namespace)
		f.apply(`---
{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {namespace: ` + namespace + `, name: narrow}, rules: [{apiGroups: ["*"],
  resources: [gateways, ingresses, pods, services, routes], verbs: [get, list, watch, create, update, delete]}]}`)
		f.bind(namespace, "Role", "narrow")
	}
	_, refused := f.gateway("web", "", "web.example.com", "*")
	f.start("")
	f.expect("create", refused, f.route("web", "*"))
	f.get(f.route("web", "*"))
	f.contains(f.ior.Log(), "you do not have permission to set the host")
	equal(t, 1, strings.Count(f.ior.Log(), `"Warning" gateway="`+f.app+`/web" reason="RouteRefused"`))
}
