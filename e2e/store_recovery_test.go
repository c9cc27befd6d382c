package e2e

import (
	"errors"
	"net/http"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/maistra/ior-labelsync/e2e/internal/cluster"
)

// storeLabel marks the ConfigMaps of the store.
const storeLabel = "maistra.io/ior-store"

func (f *fixture) storeConfigMaps() []unstructured.Unstructured {
	f.Helper()
	list := &unstructured.UnstructuredList{}
	list.SetGroupVersionKind(cluster.ConfigMap)
	f.must(f.Client.List(f.Context(), list, client.InNamespace(f.app), client.HasLabels{storeLabel}))
	return list.Items
}

// only makes the test's one case.
func (g guarded) only(name string) hostCase {
	return hostCase{guarded: g, name: name, host: name + ".example.com"}
}

func TestAGuardThatOnlyAStandbySawReturns(t *testing.T) {
	c := newGuarded(t).only("web")
	c.grantRole(c.app, "ior-leader")
	elect := []string{"--leader-elect", "--leader-elect-lease-duration=6s"}
	leader := c.launch("", elect...)
	t.Cleanup(leader.Kill)
	gateway, route := c.gateway(c.name, "", c.host)
	c.waitForLabels(route, "")
	c.ior = c.launch("", elect...)
	c.stopAtEnd(c.ior)
	c.waitForStatus(c.ior, "/readyz", http.StatusOK)

	c.must(leader.Pause())
	c.patch(route, "metadata: {"+privateMetadata+"}")
	c.delete(route)
	c.waitForOnlyRoute(gateway, c.host)
	c.expectProtection(c.host, unprotected, private)
}

func TestTheStoreIsSavedAgainAfterItsConfigMapIsDeleted(t *testing.T) {
	c := newGuarded(t).only("web")
	c.start("")
	_, route := c.askPrivately()
	c.waitUntilStored(c.host)
	c.delete(&c.storeConfigMaps()[0])
	c.waitUntilStored(c.host)

	// Without its label, the ConfigMap's deletion is not in the controller's watch.
	c.takeCalls()
	configMap := &c.storeConfigMaps()[0]
	c.label(configMap, storeLabel+": null")
	c.add(route, allowing("10.1.0.0/16"))
	c.eventually(func() error {
		for _, call := range c.takeCalls() {
			if call.Resource == "configmaps" && call.Name == configMap.GetName() && call.Verb != "create" {
				return nil
			}
		}
		return errors.New("the controller has not looked at the ConfigMap")
	})
	c.settle()
	c.delete(configMap)
	c.add(route, allowing("10.2.0.0/16"))
	c.waitUntilStored("10.2.0.0/16")
}

func TestADamagedStoreHoldsItsHostsUntilItIsRestored(t *testing.T) {
	g := newGuarded(t)
	c, named := g.only("web"), g.only("named")
	g.start("")
	gateway, route := c.askPrivately()
	declared, declaredRoute := named.askPrivately()
	g.waitUntilStored(c.host)
	g.waitUntilStored(named.host)
	g.must(g.ior.Stop())
	g.delete(route)
	g.delete(declaredRoute)
	backup := g.storeConfigMaps()
	for _, configMap := range backup {
		g.patch(&configMap, "data: {hosts.json: '{'}")
	}
	g.start("")
	g.settle()
	g.expectRefused(gateway, c.host, "StoreFailed")
	g.expectRefused(declared, named.host, "StoreFailed")

	named.declare(named.rule(privateRule))
	g.expectNow(private, declaredRoute)
	g.expectRoutesOf(c.host)

	for _, configMap := range backup {
		configMap.SetResourceVersion("")
		g.must(g.Client.Update(t.Context(), &configMap))
	}
	g.waitForOnlyRoute(gateway, c.host)
	g.expectProtection(c.host, unprotected, private)
}

func TestAStoreThatIsRestoredLateIsReadAtOnce(t *testing.T) {
	c := newGuarded(t).only("web")
	c.start("")
	gateway, route := c.askPrivately()
	c.waitUntilStored(c.host)
	c.must(c.ior.Stop())
	backup := &c.storeConfigMaps()[0]
	for _, object := range []*unstructured.Unstructured{gateway, route, backup.DeepCopy()} {
		c.delete(object)
	}
	c.start("")
	c.settle()

	backup.SetResourceVersion("")
	c.must(c.Client.Create(t.Context(), backup))
	// The controller notes that the Route has gone, which shows that it has read the entry.
	c.waitUntilStored(`"gone"`)
	c.ask("")
	c.expectProtection(c.host, unprotected, private)
}
