package e2e

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/maistra/ior-labelsync/e2e/internal/cluster"
)

func TestADeletedRouteReturnsWithItsProtection(t *testing.T) {
	g := newGuarded(t)
	g.start("")
	web, route := g.guardedGateway("web")
	// The second time shows that all of it is still known to be foreign.
	for range 2 {
		g.delete(route)
		g.waitForOnlyRoute(web, "web.example.com")
	}
	g.expectProtection("web.example.com", unprotected, fullyProtected)
	equal(t, 0, len(g.events(web, "CertificateLost")))

	// The key was in memory alone.
	g.must(g.ior.Stop())
	g.delete(route)
	g.start("")
	g.expectProtection("web.example.com", unprotected, fullyProtected, keyless)
	g.waitForReason(web, "CertificateLost", route.GetName())
	equal(t, "", cluster.Field(g.get(route), "spec.tls.certificate"))

	// An edit of the live Route is the way to drop them.
	g.patch(route, "{metadata: {labels: {router: null}, annotations: {"+ipWhitelist+": null}}, spec: {tls: null}}")
	g.start("")
	g.settle()
	g.must(g.ior.Stop())
	g.delete(route)
	g.start("")
	g.waitForOnlyRoute(web, "web.example.com")
	g.expectProtection("web.example.com", unprotected, fullyProtected, keyless, unprotected)
}

func TestAHostThatWasAwayReturnsWithItsProtection(t *testing.T) {
	g := newGuarded(t)
	g.start("")
	var routes []*unstructured.Unstructured
	for _, name := range []string{"same", "renamed", "restarted"} {
		gateway, route := g.guardedGateway(name)
		g.delete(gateway)
		routes = append(routes, route)
	}
	for _, route := range routes {
		g.waitUntilGone(route)
	}

	g.gateway("same", "", "same.example.com")
	g.expectProtection("same.example.com", unprotected, fullyProtected)
	successor, _ := g.gateway("successor", "", "renamed.example.com")
	g.waitForOnlyRoute(successor, "renamed.example.com")
	g.expectProtection("renamed.example.com", unprotected, fullyProtected)

	g.start("")
	restarted, _ := g.gateway("restarted", "", "restarted.example.com")
	g.waitForOnlyRoute(restarted, "restarted.example.com")
	g.expectProtection("restarted.example.com", unprotected, fullyProtected, keyless)
	g.waitForReason(restarted, "CertificateLost")
}

func TestAReleasedRouteThatGitDeletesReturnsWithItsProtection(t *testing.T) {
	g := newGuarded(t)
	g.start("")
	web, route := g.gateway("web", "", "web.example.com")
	g.waitForLabels(route, "")
	g.label(route, "maistra.io/generated-by: released")
	g.guard(route)

	g.must(g.ior.Stop())
	g.delete(route)
	g.start("")
	equal(t, "ior", g.waitForOnlyRoute(web, "web.example.com").GetLabels()["maistra.io/generated-by"])
	g.expectProtection("web.example.com", unprotected, fullyProtected, keyless)
}

func TestFrozenLabelsReturnToTheirOwnGatewayAsCopies(t *testing.T) {
	const frozen = "annotations: {route.openshift.io/reconcile-labels: 'false'}, "
	g := newGuarded(t)
	g.start("")
	web, route := g.gateway("web", frozen+"labels: {router: private}", "web.example.com")
	g.waitForLabels(route, "router=private")
	g.label(web, "router: null")
	g.settle()

	g.must(g.ior.Stop())
	g.delete(route)
	g.start("")
	g.waitForOnlyRoute(web, "web.example.com")
	g.expectProtection("web.example.com", protection{Router: "private"})
	g.annotate(web, "route.openshift.io/reconcile-labels: null")
	g.waitForLabels(route, "")
}

// stockRouteYAML writes a guarded Route for a host of the Gateway "web". As stock IOR's, it has no record of its copies.
func (g guarded) stockRouteYAML(original, host string) string {
	return fmt.Sprintf(`
apiVersion: route.openshift.io/v1
kind: Route
metadata:
  namespace: %s
  name: %s
  annotations: {maistra.io/original-host: '%s', %s: 10.0.0.0/8}
  labels: {maistra.io/generated-by: ior, maistra.io/gateway-namespace: %s, maistra.io/gateway-name: web,
    team: a, app.kubernetes.io/instance: book, router: private}
spec: {host: %s, port: {targetPort: http2}, to: {kind: Service, name: istio-ingressgateway}, tls: {termination: edge, %s}}`,
		g.edge, cluster.RouteName(g.app, "web", original), original, ipWhitelist, g.app, host, certificateAndKey)
}

func TestAStockRouteFromABackupKeepsItsForeignKeys(t *testing.T) {
	g := newGuarded(t)
	web, route := g.gateway("web", "labels: {team: a, app.kubernetes.io/instance: book}", "web.example.com")
	// After a restore, managedFields gives every key to the tool.
	g.must(g.Create(t.Context(), "velero-server", g.stockRouteYAML("web.example.com", "web.example.com")))
	g.start("")
	g.expectProtection("web.example.com", fullyProtected)
	equal(t, "router=private,team=a", cluster.Labels(g.get(route)))
	g.label(web, "team: null")
	g.waitForLabels(route, "router=private")
}

// OpenShift does not let a Route's wildcard policy change, so a Route that has the wrong one must be replaced.
func TestAReplacementThatIsInterruptedLosesNothing(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"503", "crash"} {
		t.Run(name, func(t *testing.T) {
			const host = "wildcard.example.com"
			g := newGuarded(t)
			web, _ := g.gateway("web", "labels: {team: a}", "*.example.com")
			g.must(g.Create(t.Context(), "velero-server", g.stockRouteYAML("*.example.com", host)))
			interrupted := make(chan struct{})
			interrupt := sync.OnceFunc(func() { close(interrupted) })
			g.setIntercept(func(call cluster.Call) cluster.Fault {
				if call.Resource != "routes" || call.Verb != "create" {
					return cluster.Pass
				}
				if interrupt(); name == "503" {
					g.intercept = nil // the fixture holds its lock
				}
				return http.StatusServiceUnavailable
			})
			first := g.launch("")
			t.Cleanup(first.Kill)
			g.eventually(func() error {
				select {
				case <-interrupted:
					return nil
				default:
					return fmt.Errorf("no Route was created:\n%s", first.Log())
				}
			})
			if g.ior = first; name == "crash" {
				first.Kill()
				g.setIntercept(nil)
				g.ior = nil
				g.start("")
			}

			g.eventually(func() error {
				if policy := cluster.Field(g.waitForOnlyRoute(web, host), "spec.wildcardPolicy"); policy != "Subdomain" {
					return fmt.Errorf("the wildcard policy is %s", policy)
				}
				return nil
			})
			g.expectProtection(host, fullyProtected)
			g.expectNoGap(host)
		})
	}
}

// stored returns all that the store holds.
func (f *fixture) stored() (text string) {
	f.Helper()
	var list corev1.ConfigMapList
	f.must(f.Client.List(f.Context(), &list, client.InNamespace(f.app), client.HasLabels{storeLabel}))
	for _, configMap := range list.Items {
		text += fmt.Sprintf("%s %s %s\n", configMap.Annotations, configMap.Data, configMap.BinaryData)
	}
	return text
}

func (f *fixture) storeWrites() []cluster.Call {
	f.Helper()
	f.settle()
	return slices.DeleteFunc(f.takeCalls(), func(call cluster.Call) bool { return !call.Writes() || call.Resource != "configmaps" })
}

func TestTheStoreHoldsAdditionsButNoKey(t *testing.T) {
	g := newGuarded(t)
	host := g.app + ".example.com"
	web, route := g.gateway("web", "labels: {router: partners}, annotations: {"+ipAllowlist+": 192.0.2.0/24}", "bare."+host)
	g.start("")
	g.label(web, "team: a")
	g.label(g.waitForLabels(route, "router=partners,team=a"), "app.kubernetes.io/instance: book")
	equal(t, nil, g.storeWrites())

	g.guardedGateway(g.app)
	g.waitUntilStored(host)
	for _, secret := range []string{keyMaterial, "PRIVATE KEY", base64.StdEncoding.EncodeToString([]byte("-----BEGIN PRIVATE"))} {
		equal(t, false, strings.Contains(g.stored(), secret))
	}

	g.storeWrites()
	g.start("")
	g.label(web, "team: b")
	equal(t, nil, g.storeWrites())
}

func TestWithoutTheRightToStoreTheControllerGoesOn(t *testing.T) {
	g := newGuarded(t)
	// It has no rights in this namespace.
	g.start("", "--leader-elect-namespace=default")
	g.waitForStatus(g.ior, "/readyz", http.StatusOK)
	web, route := g.guardedGateway("web")
	g.delete(route)
	g.waitForOnlyRoute(web, "web.example.com")
	g.expectProtection("web.example.com", unprotected, fullyProtected)
	g.contains(strings.ToLower(g.ior.Log()), "configmaps")
}
