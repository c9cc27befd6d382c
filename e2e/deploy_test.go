package e2e

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/maistra/ior-labelsync/e2e/internal/cluster"
)

// deploy applies a kustomization of deploy/ to a new cluster, and runs its Deployment.
func deploy(t *testing.T, kustomization string, o cluster.Options) admin {
	t.Parallel()
	a := ownCluster(t, o)
	a.apply(cluster.BackendYAML("istio-system", "ingressgateway") + cluster.NamespaceYAML("bookinfo", "other"))
	a.kubectl("", "apply", "--warnings-as-errors", "-k", filepath.Join("../deploy", kustomization))
	a.runDeployment(a.deployment())
	return a
}

// deployment returns the Deployment in ior-system.
func (a admin) deployment() (deployment appsv1.Deployment) {
	a.Helper()
	a.must(a.Client.Get(a.Context(), client.ObjectKey{Namespace: "ior-system", Name: "ior"}, &deployment))
	return deployment
}

func serviceAccountOf(deployment appsv1.Deployment) string {
	return "system:serviceaccount:" + deployment.Namespace + ":" + deployment.Spec.Template.Spec.ServiceAccountName
}

// routersRefused matches the refusals that deploy/namespaced expects, since it does not bind ior-routers.
var routersRefused = regexp.MustCompile(`(ingresscontrollers\.operator\.openshift\.io|namespaces) is forbidden`)

// runDeployment runs a Deployment's command with any more flags, as its service account, until it is ready.
func (a admin) runDeployment(deployment appsv1.Deployment, flags ...string) *cluster.Process {
	a.Helper()
	pod := corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: deployment.Namespace, GenerateName: "ior-"}, Spec: deployment.Spec.Template.Spec}
	a.must(a.Client.Create(a.Context(), &pod)) // under the restricted Pod Security level
	container, command := pod.Spec.Containers[0], []string{cluster.IOR()}
	for _, arg := range append(container.Args, flags...) {
		for _, variable := range container.Env {
			equal(a, "metadata.namespace", variable.ValueFrom.FieldRef.FieldPath)
			arg = strings.ReplaceAll(arg, "$("+variable.Name+")", pod.Namespace)
		}
		command = append(command, arg)
	}

	config, err := a.User(serviceAccountOf(deployment))
	a.must(err)
	p, err := a.Cluster.Run(config, "", append(command, "--metrics-address=127.0.0.1:0")...)
	a.must(err)
	a.stopAtEnd(p)
	a.Cleanup(func() {
		namespaced := strings.Contains(strings.Join(container.Args, " "), "--namespaces=")
		for line := range strings.Lines(p.Log()) {
			if strings.Contains(line, "forbidden") && (!namespaced || !routersRefused.MatchString(line)) {
				a.Errorf("a right is missing: %s", line)
			}
		}
	})
	a.waitForStatus(p, container.LivenessProbe.HTTPGet.Path, http.StatusOK)
	a.waitForStatus(p, container.ReadinessProbe.HTTPGet.Path, http.StatusOK)
	return p
}

// setMembers sets a control plane's member roll, as it is once the operator has configured every member.
func (a admin) setMembers(controlPlane string, members ...string) *unstructured.Unstructured {
	a.Helper()
	a.apply(cluster.MemberRollYAML(controlPlane, members...))
	return cluster.Ref(cluster.MemberRoll, controlPlane, "default")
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

func (a admin) checkGatewayAPIIn(namespace string) {
	gateway := a.apiGateway(namespace, "api", managed+"labels: {team: a}", "{name: plain, protocol: HTTP, port: 80, hostname: api.example.com}")
	route := a.waitForLabels(apiRoute(namespace, "api", "api.example.com"), "team=a")
	a.delete(gateway)
	a.waitUntilGone(route)
	equal(a, true, a.kubectl("", "get", "lease", "-n", "ior-system", "ior-gateway-api", "-o", "jsonpath={.spec.holderIdentity}") != "")
}

// checkRouters checks that --routers is on, with its rights. Call checkIngressIn first.
func (a admin) checkRouters(namespace string) {
	route := cluster.Ref(cluster.Route, namespace, "shop-a")
	a.admit(route, "elsewhere", "unknown")
	a.apply(cluster.NamespaceYAML(cluster.RouterNamespace) + cluster.IngressControllerYAML("elsewhere", "namespaceSelector: {matchLabels: {zone: none}}"))
	a.waitForRouters(route, "unknown")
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
	a.checkRouters("other")
	equal(t, true, a.can("update", "routes"))
	equal(t, false, a.can("patch", "routes") || a.can("get", "secrets"))
	equal(t, true, a.can("create", "configmaps", "-n", "ior-system") && a.can("watch", "configmaps/ior-leader", "-n", "other"))
	equal(t, false, a.can("list", "configmaps", "-n", "other") || a.can("update", "configmaps/ior-leader", "-n", "other"))
	equal(t, false, a.can("update", "gateways.networking.istio.io") || a.can("update", "ingresses"))
}

func TestDeployNamespaced(t *testing.T) {
	a := deploy(t, "namespaced", cluster.Options{})
	a.checkGatewayIn("bookinfo")
	a.checkIngressIn("bookinfo")
	equal(t, false, a.can("list", "routes", "-n", "other"))
}

func TestDeployNeedsNoIstio(t *testing.T) {
	a := deploy(t, ".", cluster.Options{NoIstio: true})
	a.checkIngressIn("other")
	a.checkRouters("other")
}

func TestDeployTakesAnOverlaysNamespaceAndImage(t *testing.T) {
	t.Parallel()
	a := ownCluster(t, cluster.Options{})
	a.apply(cluster.BackendYAML("istio-system", "ingressgateway") + cluster.NamespaceYAML("bookinfo"))
	overlay := a.overlay("../deploy", "namespace: routing\nimages: [{name: ior, newName: registry.example.com/net/ior, newTag: v2}]")
	equal(t, false, strings.Contains(a.kubectl("", "kustomize", overlay), "ior-system"))
	a.kubectl("", "apply", "--warnings-as-errors", "-k", overlay)

	var deployment appsv1.Deployment
	a.must(a.Client.Get(t.Context(), client.ObjectKey{Namespace: "routing", Name: "ior"}, &deployment))
	equal(t, "registry.example.com/net/ior:v2", deployment.Spec.Template.Spec.Containers[0].Image)
	a.runDeployment(deployment)
	_, route := a.gatewayIn("bookinfo", "web", "labels: {team: a}")
	a.waitForLabels(route, "team=a")
	a.kubectl("", "get", "lease", "-n", "routing", "ior-gateway")
}

// overlay returns a new folder whose kustomization has one resource, and these other fields.
func (a admin) overlay(resource, fields string) string {
	a.Helper()
	dir := a.TempDir()
	resource, err := filepath.Abs(resource)
	a.must(err)
	resource, err = filepath.Rel(dir, resource) // kustomize refuses an absolute path
	a.must(err)
	text := fmt.Sprintf("resources: [%q]\n%s", resource, fields)
	a.must(os.WriteFile(filepath.Join(dir, "kustomization.yaml"), []byte(text), 0o600))
	return dir
}
