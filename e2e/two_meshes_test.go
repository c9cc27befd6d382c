package e2e

import (
	"os"
	"path/filepath"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/maistra/ior-labelsync/e2e/internal/cluster"
)

func TestDeployTwoMeshes(t *testing.T) {
	t.Parallel()
	a := ownCluster(t, cluster.Options{Istio: cluster.ForkIstio})
	// Both ingress gateways have the default labels, so only the member rolls tell the meshes apart.
	a.apply(cluster.BackendYAML("east-system", "ingressgateway") + cluster.BackendYAML("west-system", "ingressgateway") +
		cluster.NamespaceYAML("shop", "blog", "wiki", "outsider"))
	a.setMembers("east-system", "shop", "wiki")
	a.setMembers("west-system", "blog")
	for _, namespace := range []string{"shop", "blog", "wiki", "outsider"} {
		a.gatewayIn(namespace, "web", "labels: {team: a, tier: web}")
	}
	route := func(mesh, namespace string) *unstructured.Unstructured {
		return cluster.Ref(cluster.Route, mesh+"-system", cluster.RouteName(namespace, "web", "web.example.com"))
	}

	edited := t.TempDir()
	a.must(os.CopyFS(edited, os.DirFS("../deploy")))
	a.must(os.WriteFile(filepath.Join(edited, "two-meshes/west/policy.yaml"), []byte("exclude: [tier]"), 0o600))
	a.kubectl("", "apply", "--warnings-as-errors", "-k", filepath.Join(edited, "two-meshes"))
	var deployments appsv1.DeploymentList
	a.must(a.Client.List(t.Context(), &deployments))
	users := map[string]string{}
	for _, deployment := range deployments.Items {
		users[deployment.Namespace] = serviceAccountOf(deployment)
		a.runDeployment(deployment)
	}

	a.waitForLabels(route("east", "shop"), "team=a,tier=web")
	a.waitForLabels(route("east", "wiki"), "team=a,tier=web")
	blog := a.waitForLabels(route("west", "blog"), "team=a")
	a.checkIngressIn("shop")
	a.checkIngressIn("outsider")
	a.checkRouters("outsider")
	equal(t, "ior-east/ior-gateway ior-system/ior-ingress ior-west/ior-gateway ", a.kubectl("", "get", "leases", "-A",
		"--field-selector=metadata.namespace!=kube-system", "-o", "jsonpath={range .items[*]}{.metadata.namespace}/{.metadata.name} {end}"))

	a.setMembers("east-system", "shop")
	a.setMembers("west-system", "blog", "wiki")
	a.waitForLabels(route("west", "wiki"), "team=a")
	a.waitUntilGone(route("east", "wiki"))
	equal(t, blog.GetResourceVersion(), a.get(blog).GetResourceVersion())
	equal(t, "east-system/shop west-system/blog west-system/wiki ", a.kubectl("", "get", "routes", "-A", "--selector=maistra.io/generated-by",
		"-o", `jsonpath={range .items[*]}{.metadata.namespace}/{.metadata.labels.maistra\.io/gateway-namespace} {end}`))

	for _, denied := range [][]string{
		{users["ior-east"], "list", "servicemeshmemberrolls", "--namespace=west-system"},
		{users["ior-west"], "list", "servicemeshmemberrolls", "--namespace=east-system"},
		{users["ior-east"], "update", "leases/ior-gateway", "--namespace=ior-west"},
		{users["ior-east"], "list", "ingresses", "--namespace=shop"},
		{users["ior-system"], "delete", "routes", "--namespace=east-system"},
	} {
		// The last --as is the one that counts.
		if a.can(append([]string{"--as"}, denied...)...) {
			t.Errorf("this should be denied: %s", denied)
		}
	}
}
