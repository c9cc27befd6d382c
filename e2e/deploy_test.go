package e2e

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/maistra/ior-labelsync/e2e/internal/cluster"
)

// deploy applies a kustomization to a new cluster, and runs the Deployment's
// command with its policy, as its service account.
func deploy(t *testing.T, kustomization string, o cluster.Options) admin {
	t.Parallel()
	c, err := cluster.Start(o)
	a := admin{t, c}
	a.must(err)
	t.Cleanup(func() { a.must(c.Stop()) })
	a.apply(cluster.BackendYAML("istio-system", "ingressgateway") + cluster.NamespaceYAML("bookinfo", "other"))
	a.kubectl("", "apply", "--warnings-as-errors", "-k", filepath.Join("../deploy", kustomization))

	var deployment appsv1.Deployment
	a.must(c.Client.Get(t.Context(), client.ObjectKey{Namespace: "ior-system", Name: "ior"}, &deployment))
	pod := corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "ior-system", Name: "ior"}, Spec: deployment.Spec.Template.Spec}
	a.must(c.Client.Create(t.Context(), &pod)) // under the restricted Pod Security level
	var policy corev1.ConfigMap
	a.must(c.Client.Get(t.Context(), client.ObjectKey{Namespace: "ior-system", Name: pod.Spec.Volumes[0].ConfigMap.Name}, &policy))
	for name, text := range policy.Data {
		a.must(os.WriteFile(filepath.Join(c.Dir, name), []byte(text), 0o600))
	}
	container, command := pod.Spec.Containers[0], []string{cluster.IOR()}
	for _, arg := range container.Args {
		command = append(command, strings.Replace(arg, container.VolumeMounts[0].MountPath, c.Dir, 1))
	}

	config, err := c.User("system:serviceaccount:ior-system:" + pod.Spec.ServiceAccountName)
	a.must(err)
	p, err := c.Run(config, "", append(command, "--metrics-address=127.0.0.1:0")...)
	a.must(err)
	a.stopAtEnd(p)
	t.Cleanup(func() { equal(t, false, strings.Contains(p.Log(), "forbidden")) })
	a.waitForStatus(p, container.LivenessProbe.HTTPGet.Path, http.StatusOK)
	a.waitForStatus(p, container.ReadinessProbe.HTTPGet.Path, http.StatusOK)
	return a
}

func (a admin) gatewayIn(namespace, name, metadata string) (gateway, route *unstructured.Unstructured) {
	a.apply(cluster.GatewayYAML(namespace, name, "ingressgateway", metadata, "web.example.com"))
	return cluster.Ref(cluster.Gateway, namespace, name), cluster.Ref(cluster.Route, "istio-system", cluster.RouteName(namespace, name, "web.example.com"))
}

func (a admin) checkGatewayIn(namespace string) {
	gateway, route := a.gatewayIn(namespace, "web", "labels: {team: a, app.kubernetes.io/instance: book}")
	a.waitForLabels(route, "team=a")
	a.label(gateway, "team: b")
	a.waitForLabels(route, "team=b")
	a.delete(gateway)
	a.waitUntilGone(route)
}

func (a admin) checkIngressIn(namespace string) {
	ingress := a.exposeIngress(namespace, "shop", cluster.OptIn+"labels: {public: 'true'}", "a")
	a.label(ingress, "public: 'false'")
	a.waitForLabels(cluster.Ref(cluster.Route, namespace, "shop-a"), "public=false")
}

// can reports whether the service account has a right.
func (a admin) can(args ...string) bool {
	out, _ := a.Kubectl(a.Context(), "", append([]string{"auth", "can-i", "--as", cluster.ServiceAccount}, args...)...) // "no" exits 1
	if out != "yes\n" && out != "no\n" {
		a.Fatal(out)
	}
	return out == "yes\n"
}

func TestDeployClusterWide(t *testing.T) {
	a := deploy(t, ".", cluster.Options{})
	a.checkGatewayIn("other")
	a.checkIngressIn("other")
	equal(t, true, a.can("update", "routes"))
	equal(t, false, a.can("patch", "routes") || a.can("get", "secrets"))
}

func TestDeployNamespaced(t *testing.T) {
	a := deploy(t, "namespaced", cluster.Options{})
	a.checkGatewayIn("bookinfo")
	a.checkIngressIn("bookinfo")
	equal(t, false, a.can("list", "routes", "-n", "other"))
}

func TestDeployIngressOnlyNeedsNoIstio(t *testing.T) {
	a := deploy(t, "ingress-only", cluster.Options{NoIstio: true})
	a.checkIngressIn("other")
	equal(t, false, a.can("list", "pods") || a.can("list", "services") || a.can("delete", "routes"))
}

func TestDeployMemberRoll(t *testing.T) {
	a := deploy(t, "member-roll", cluster.Options{})
	_, member := a.gatewayIn("bookinfo", "stays", "")
	_, outsider := a.gatewayIn("other", "stays", "")
	a.checkGatewayIn("istio-system") // which is in the mesh without a roll
	a.waitUntilGone(member)

	a.apply("{apiVersion: maistra.io/v1, kind: ServiceMeshMemberRoll, metadata: {namespace: istio-system, name: default}, status: {configuredMembers: [bookinfo]}}")
	a.waitForLabels(member, "")
	a.checkIngressIn("bookinfo")
	a.waitUntilGone(outsider)

	a.patch(cluster.Ref(schema.GroupVersionKind{Group: "maistra.io", Version: "v1", Kind: "ServiceMeshMemberRoll"}, "istio-system", "default"),
		"status: {configuredMembers: [other]}")
	a.waitUntilGone(member)
	a.waitForLabels(outsider, "")
}
