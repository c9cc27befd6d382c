package e2e

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/maistra/ior-labelsync/e2e/internal/cluster"
)

// runDeployment runs a Deployment's command with its policy, as its service account, and returns that account.
func (a admin) runDeployment(deployment appsv1.Deployment) (user string) {
	pod := deployment.Spec.Template.Spec
	var policy corev1.ConfigMap
	a.must(a.Client.Get(a.Context(), client.ObjectKey{Namespace: deployment.Namespace, Name: pod.Volumes[0].ConfigMap.Name}, &policy))
	volume := a.TempDir()
	for name, text := range policy.Data {
		a.must(os.WriteFile(filepath.Join(volume, name), []byte(text), 0o600))
	}
	container, command := pod.Containers[0], []string{cluster.IOR()}
	for _, arg := range container.Args {
		command = append(command, strings.Replace(arg, container.VolumeMounts[0].MountPath, volume, 1))
	}

	user = "system:serviceaccount:" + deployment.Namespace + ":" + pod.ServiceAccountName
	config, err := a.User(user)
	a.must(err)
	p, err := a.Cluster.Run(config, "", append(command, "--metrics-address=127.0.0.1:0")...)
	a.must(err)
	a.stopAtEnd(p)
	a.Cleanup(func() { equal(a, false, strings.Contains(p.Log(), "forbidden")) })
	a.waitForStatus(p, container.ReadinessProbe.HTTPGet.Path, http.StatusOK)
	return user
}

func TestDeployTwoMeshes(t *testing.T) {
	t.Parallel()
	c, err := cluster.Start(cluster.Options{Istio: cluster.ForkIstio})
	a := admin{t, c}
	a.must(err)
	t.Cleanup(func() { a.must(c.Stop()) })
	setMembers := func(mesh, members string) {
		a.apply(fmt.Sprintf("---\n{apiVersion: maistra.io/v1, kind: ServiceMeshMemberRoll, metadata: {namespace: %s-system, name: default},"+
			" spec: {members: [%s]}, status: {members: [%[2]s], configuredMembers: [%[2]s]}}", mesh, members))
	}
	// Both ingress gateways have the default labels, so only the member rolls tell the meshes apart.
	a.apply(cluster.BackendYAML("east-system", "ingressgateway") + cluster.BackendYAML("west-system", "ingressgateway") +
		cluster.NamespaceYAML("shop", "blog", "wiki", "outsider"))
	setMembers("east", "shop, wiki")
	setMembers("west", "blog")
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
	a.must(c.Client.List(t.Context(), &deployments))
	users := map[string]string{}
	for _, deployment := range deployments.Items {
		users[deployment.Namespace] = a.runDeployment(deployment)
	}

	a.waitForLabels(route("east", "shop"), "team=a,tier=web")
	a.waitForLabels(route("east", "wiki"), "team=a,tier=web")
	blog := a.waitForLabels(route("west", "blog"), "team=a")
	a.checkIngressIn("shop")
	a.checkIngressIn("outsider")
	equal(t, "ior-east/ior-gateway ior-system/ior-ingress ior-west/ior-gateway ", a.kubectl("", "get", "leases", "-A",
		"--field-selector=metadata.namespace!=kube-system", "-o", "jsonpath={range .items[*]}{.metadata.namespace}/{.metadata.name} {end}"))

	setMembers("east", "shop")
	setMembers("west", "blog, wiki")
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
