package e2e

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/maistra/ior-labelsync/e2e/internal/cluster"
)

// monitoringObject has the fields of a ServiceMonitor and a PrometheusRule that refer to the deployment.
type monitoringObject struct {
	metav1.PartialObjectMetadata `json:",inline"`
	Spec                         struct {
		Selector  metav1.LabelSelector
		Endpoints []struct{ Port string }
		Groups    []struct {
			Rules []struct{ Alert, Expr string }
		}
	}
}

func TestMonitoringFitsTheDeployment(t *testing.T) {
	f := newFixture(t) // whose cluster has deploy/base
	a := f.admin
	built := map[string]monitoringObject{}
	for document := range strings.SplitSeq(a.kubectl("", "kustomize", "../deploy/monitoring"), "\n---\n") {
		var object monitoringObject
		a.must(yaml.Unmarshal([]byte(document), &object))
		built[object.Kind] = object
	}
	monitor, rules := built["ServiceMonitor"], built["PrometheusRule"]
	equal(t, []string{"ior-system", "ior-system"}, []string{monitor.Namespace, rules.Namespace})

	selector, err := metav1.LabelSelectorAsSelector(&monitor.Spec.Selector)
	a.must(err)
	var services corev1.ServiceList
	a.must(a.Client.List(t.Context(), &services, client.InNamespace(monitor.Namespace), client.MatchingLabelsSelector{Selector: selector}))
	equal(t, 1, len(services.Items))
	service := services.Items[0]

	var deployment appsv1.Deployment
	a.must(a.Client.Get(t.Context(), client.ObjectKey{Namespace: service.Namespace, Name: "ior"}, &deployment))
	pod := deployment.Spec.Template
	equal(t, true, len(service.Spec.Selector) > 0 && labels.SelectorFromSet(service.Spec.Selector).Matches(labels.Set(pod.Labels)))

	equal(t, 1, len(monitor.Spec.Endpoints))
	i := slices.IndexFunc(service.Spec.Ports, func(p corev1.ServicePort) bool { return p.Name == monitor.Spec.Endpoints[0].Port })
	if i < 0 {
		t.Fatalf("the Service has no port %q", monitor.Spec.Endpoints[0].Port)
	}
	equal(t, true, slices.ContainsFunc(pod.Spec.Containers[0].Ports, func(p corev1.ContainerPort) bool {
		return p.Name == service.Spec.Ports[i].TargetPort.String()
	}))

	expressions := map[string]string{}
	for _, group := range rules.Spec.Groups {
		for _, rule := range group.Rules {
			expressions[rule.Alert] = rule.Expr
		}
	}
	a.contains(expressions["IORDown"], fmt.Sprintf("up{job=%q}", service.Name))

	// A rule on a metric or a label that does not exist would never fire.
	f.apply(cluster.GatewayYAML(f.app, "warned", "no-such-gateway", "", "web.example.com"))
	f.bind(f.app, "ClusterRole", "ior-gateway-api")
	f.bind(f.edge, "ClusterRole", "ior-gateway-api")
	f.start("", "--controllers=gateway-api") // whose API this cluster lacks
	f.settle()
	f.waitForMetric(`ior_unused{controller="gateway-api"}`, 1)
	equal(t, 1, f.metric("ior_unused"))
	_, page, err := f.ior.Get("/metrics")
	a.must(err)
	delete(expressions, "IORDown")
	for alert, expression := range expressions {
		names := regexp.MustCompile(`ior_\w+`).FindAllString(expression, -1)
		grouping := regexp.MustCompile(`by \(namespace(.*?)\)`).FindStringSubmatch(expression) // Prometheus adds the namespace
		if len(names) == 0 || grouping == nil {
			t.Fatalf("%s should name a metric, and group by namespace", alert)
		}
		for _, name := range names {
			sample := regexp.MustCompile(`(?m)^` + name + `[{ ].*`).FindString(page)
			a.contains(sample, name)
			for _, label := range regexp.MustCompile(`\w+`).FindAllString(grouping[1], -1) {
				a.contains(sample, label+`="`)
			}
		}
	}
}
