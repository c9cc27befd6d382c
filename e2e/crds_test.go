package e2e

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/maistra/ior-labelsync/e2e/internal/cluster"
)

func TestIstioGatewaysWorkOnEachReleaseOfTheCRD(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		options       cluster.Options
		kustomization string
		versions      string
		// validates is true if the schema refuses a negative port.
		validates bool
	}{
		"the fork's": {cluster.Options{Istio: cluster.ForkIstio}, ".", "v1alpha3 v1beta1", false},
		// Gateway API has a kind named Gateway too, and Service Mesh 3 clusters have both.
		"current, beside Gateway API": {cluster.Options{Istio: cluster.CurrentIstio, GatewayAPI: true}, ".", "v1 v1alpha3 v1beta1", true},
	} {
		t.Run(name, func(t *testing.T) {
			a := deploy(t, c.kustomization, c.options)
			equal(t, c.versions, a.kubectl("", "get", "crd", "gateways.networking.istio.io", "-o", "jsonpath={.spec.versions[?(@.served)].name}"))
			equal(t, c.options.GatewayAPI, strings.Contains(a.kubectl("", "get", "crd", "-o", "name"), "httproutes.gateway.networking.k8s.io"))

			a.checkGatewayIn("bookinfo")
			if c.options.GatewayAPI {
				a.checkGatewayAPIIn("bookinfo")
			}
			for _, version := range strings.Fields(c.versions) {
				host := version + ".example.com"
				a.apply(strings.Replace(cluster.GatewayYAML("other", version, "ingressgateway", "labels: {team: a}", "https://"+host), "/v1beta1", "/"+version, 1))
				route := a.waitForLabels(cluster.Ref(cluster.Route, "istio-system", cluster.RouteName("other", version, host)), "team=a")
				equal(t, "passthrough", cluster.Field(route, "spec.tls.termination"))
			}

			stock, err := filepath.Glob("../testdata/stock-routes/*/gateway.yaml")
			a.must(err)
			equal(t, 19, len(stock))
			a.apply(cluster.NamespaceYAML("app"))
			for _, path := range stock {
				a.apply(a.read(path))
			}
			for _, path := range stock {
				if routes := filepath.Join(filepath.Dir(path), "routes.yaml"); a.read(routes) != "" {
					a.eventually(func() error {
						_, err := a.Kubectl(t.Context(), "", "get", "-f", routes)
						return err
					})
				}
			}

			negative := strings.Replace(cluster.GatewayYAML("other", "negative", "ingressgateway", "", "*"), "number: 80", "number: -1", 1)
			_, err = a.Kubectl(t.Context(), negative, "create", "--dry-run=server", "-f", "-")
			equal(t, c.validates, err != nil)
		})
	}
}
