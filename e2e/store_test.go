package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/maistra/ior-labelsync/e2e/internal/cluster"
)

// waitUntilStored returns the name of the one ConfigMap of the store, once that has a text.
func (f *fixture) waitUntilStored(text string) string {
	f.Helper()
	f.eventually(func() error {
		if !strings.Contains(f.stored(), text) {
			return fmt.Errorf("the store lacks %q: %s", text, f.stored())
		}
		return nil
	})
	return f.kubectl("", "get", "configmaps", "-n", f.app, "-l", "maistra.io/ior-store", "-o", "jsonpath={.items[0].metadata.name}")
}

func TestOnePairOfNamespacesStoresMoreThanOneConfigMapHolds(t *testing.T) {
	g := newGuarded(t)
	g.start("")
	hosts := []string{"a.example.com", "b.example.com", "c.example.com", "d.example.com", "e.example.com", "f.example.com"}
	g.gateway("web", "", hosts...)
	long := strings.Repeat("10.100.100.100/32 ", 11000) + "10.0.0.1"
	for _, host := range hosts {
		g.patch(g.waitForLabels(g.route("web", host), ""), "metadata: {annotations: {"+ipWhitelist+": "+long+"}}")
	}
	g.settle()
	g.must(g.ior.Stop())
	for _, host := range hosts {
		g.delete(g.route("web", host))
	}
	g.start("")
	for _, host := range hosts {
		equal(t, len(long), len(protectionOf(g.waitForLabels(g.route("web", host), "")).Allowlist))
	}
}

func TestTheStoreIsSavedAgainOnceADamagedConfigMapHasGone(t *testing.T) {
	g := newGuarded(t)
	g.start("")
	_, route := g.guardedGateway("web")
	name := g.waitUntilStored("web.example.com")
	g.kubectl("", "patch", "configmap", "-n", g.app, name, "--type=merge", "-p", `{"data": {"hosts.json": "{"}}`)
	g.kubectl("", "label", "configmap", "-n", g.app, name, "maistra.io/ior-store-")
	g.label(route, "zone: first")
	g.must(g.ior.WaitForLog(g.Context(), "is damaged", 1))
	g.settle()

	g.kubectl("", "delete", "configmap", "-n", g.app, name)
	g.label(route, "zone: second")
	g.waitUntilStored("second")
}

func TestAQuotasRefusalIsReportedInItsOwnWords(t *testing.T) {
	g := newGuarded(t)
	// This cluster has no controller to fill in the quota's status.
	g.kubectl("", "create", "quota", "none", "-n", g.app, "--hard=configmaps=0")
	g.kubectl("", "patch", "quota", "none", "-n", g.app, "--subresource=status", "--type=merge",
		"-p", `{"status": {"hard": {"configmaps": "0"}, "used": {"configmaps": "0"}}}`)
	g.start("")
	web, _ := g.guardedGateway("web")
	g.waitForReason(web, "StoreFailed", "exceeded quota")
	g.waitForCondition(web, "False StoreFailed")
	g.waitForMetric(`ior_warnings{controller="gateway",reason="StoreFailed"}`, 1)
	equal(t, false, strings.Contains(g.ior.Log(), "grant it"))

	g.kubectl("", "delete", "quota", "none", "-n", g.app)
	g.waitUntilStored("web.example.com")
	g.waitForMetric(`ior_warnings{controller="gateway",reason="StoreFailed"}`, 0)
}

func TestADeletionDoesNotWaitForEverForAStoreThatFails(t *testing.T) {
	g := newGuarded(t)
	g.setIntercept(func(call cluster.Call) cluster.Fault {
		if call.Resource == "configmaps" && call.Writes() {
			return http.StatusUnprocessableEntity
		}
		return cluster.Pass
	})
	g.start("")
	web, route := g.guardedGateway("web")
	g.delete(web)
	g.outlastGrace()
	g.waitUntilGone(route)
}

// declare applies host rules in a namespace, and returns their ConfigMap.
func (a admin) declare(namespace, rules string) *unstructured.Unstructured {
	a.Helper()
	a.apply(fmt.Sprintf("{apiVersion: v1, kind: ConfigMap, metadata: {namespace: %s, name: ior-host-rules}, data: {rules.yaml: %q}}", namespace, rules))
	return cluster.Ref(corev1.SchemeGroupVersion.WithKind("ConfigMap"), namespace, "ior-host-rules")
}

// followRules checks that a running process follows the rules in a namespace, and stays with the last that were valid.
func (a admin) followRules(namespace string, gateway, route *unstructured.Unstructured) {
	a.Helper()
	a.waitForLabels(route, "team=a")
	a.declare(namespace, "[{hosts: ['*.example.com'], labels: {zone: dmz}}]")
	a.waitForLabels(route, "team=a,zone=dmz")

	rules := a.declare(namespace, "[{hosts: ['*.example.com'], label: {zone: typo}}]")
	a.waitForReason(rules, "InvalidPolicy", "rule 1", "label")
	a.label(gateway, "team: b")
	a.waitForLabels(route, "team=b,zone=dmz")

	a.declare(namespace, "[{hosts: ['*.example.com'], labels: {zone: lan}}]")
	a.waitForLabels(route, "team=b,zone=lan")
}

// That deployment has the fewest rights.
func TestDeployNamespacedFollowsTheHostRules(t *testing.T) {
	a := deploy(t, "namespaced", cluster.Options{})
	gateway, route := a.gatewayIn("bookinfo", "web", "labels: {team: a}")
	a.followRules("ior-system", gateway, route)
}

func TestIstiodFollowsTheHostRules(t *testing.T) {
	f := newIstiodFixture(t)
	gateway, route := f.gateway("web", "labels: {team: a}", "web."+f.app+".example.com")
	f.istiod("")
	f.followRules(f.edge, gateway, route)
}

func TestAProcessThatHasSeenNoValidRulesWritesNoRoute(t *testing.T) {
	f := newFixture(t)
	f.controllers = []string{"gateway"}
	rules := f.declare(f.app, "[{hosts: [web.example.com], allowlist: [10.0.0.0/33]}]")
	_, route := f.gateway("web", "", "web.example.com")
	f.start("")
	f.waitForReason(rules, "InvalidPolicy", "10.0.0.0/33")
	f.waitForMetric("ior_host_rules_valid", 0)
	f.waitForMetric("ior_queue_depth", 0)
	equal(t, 0, len(f.routesAt("web.example.com")))

	f.declare(f.app, "[{hosts: [web.example.com], labels: {zone: dmz}}]")
	f.waitForLabels(route, "zone=dmz")
	f.expect("create", route)
}
