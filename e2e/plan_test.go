package e2e

import (
	"encoding/json"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/maistra/ior-labelsync/e2e/internal/cluster"
)

type plan struct {
	Routes []struct {
		Action, Name string
		Result       *unstructured.Unstructured
	}
	Findings []struct{ Type, Message string }
}

func (p plan) writes() (writes []string) {
	for _, route := range p.Routes {
		if route.Action != "unchanged" {
			writes = append(writes, route.Action+" "+route.Name)
		}
	}
	return slices.Sorted(slices.Values(writes))
}

func (f *fixture) plan(policy, stdin string, flags ...string) (p plan) {
	f.Helper()
	cmd := exec.CommandContext(f.Context(), cluster.IOR(), append([]string{"plan", "-o", "json", "--namespaces=" + f.app + "," + f.edge}, flags...)...)
	cmd.Env, cmd.Stdin, cmd.Stderr = []string{"IOR_COPY_LABELS=" + policy}, strings.NewReader(stdin), f.Output()
	out, err := cmd.Output()
	f.must(err)
	f.must(json.Unmarshal(out, &p))
	return p
}

func TestRunMakesTheWritesThatPlanAnnounced(t *testing.T) {
	f := newFixture(t)
	f.gateway("same", "labels: {team: a}", "same.example.com")
	f.gateway("policy", "labels: {secret: a}", "policy.example.com")
	relabelled, _ := f.gateway("relabelled", "labels: {team: a}", "https://a.example.com")
	gone, _ := f.gateway("gone", "", "gone.example.com")
	_, tampered := f.gateway("tampered", "", "tampered.example.com")
	f.gateway("rehosted", "", "old.example.com")
	ingress := f.exposeIngress(f.app, "shop", cluster.OptIn+"labels: {public: 'true'}", "a", "b")
	optedOut := f.exposeIngress(f.app, "blog", "labels: {public: 'true'}", "a")
	f.start("")
	f.settle()
	f.must(f.ior.Stop())

	f.label(relabelled, "team: b")
	f.delete(gone)
	f.patch(tampered, "{metadata: {labels: {audited: 'yes'}}, spec: {port: {targetPort: other}}}")
	f.gateway("rehosted", "", "*.new.example.com")
	f.gateway("new", "labels: {app.kubernetes.io/instance: book}", "new.example.com")
	f.label(ingress, "public: 'false'")
	f.label(optedOut, "public: 'false'")
	f.takeCalls()

	const policy = "{exclude: [secret]}"
	kubeconfig, err := f.Kubeconfig(f.proxy.Config())
	f.must(err)
	announced := f.plan(policy, "", "--kubeconfig", kubeconfig)
	equal(t, 9, len(announced.writes()))
	equal(t, nil, slices.DeleteFunc(f.takeCalls(), func(call cluster.Call) bool { return !call.Writes() }))

	var dump string
	for _, namespace := range []string{f.app, f.edge} {
		dump += "---\n" + f.kubectl("", "get", "gateways,ingresses,routes,services,pods", "-n", namespace, "-o", "yaml", "--show-managed-fields")
	}
	equal(t, announced, f.plan(policy, dump, "-f", "-"))

	f.start(policy)
	equal(t, announced.writes(), slices.Sorted(slices.Values(f.writes())))
	for _, route := range announced.Routes {
		if want := route.Result; want != nil && !strings.Contains(route.Name, "barrier") {
			got := f.get(want)
			equal(t, want.GetLabels(), got.GetLabels())
			equal(t, want.GetAnnotations(), got.GetAnnotations())
			equal(t, want.Object["spec"], got.Object["spec"])
		}
	}
	equal(t, nil, f.plan(policy, "", "--kubeconfig", kubeconfig).writes())
}

func TestPlanReadsTheRoutersFromTheCluster(t *testing.T) {
	f := newFixture(t)
	f.apply(cluster.NamespaceYAML("openshift-ingress-operator"))
	f.kubectl("", "label", "namespace", f.edge, "zone="+f.edge)
	for name, zone := range map[string]string{"private": f.edge, "elsewhere": "none"} {
		f.apply(fmt.Sprintf("---\n{apiVersion: operator.openshift.io/v1, kind: IngressController, metadata: {namespace: openshift-ingress-operator, name: %s},"+
			" spec: {routeSelector: {matchLabels: {internal: 'true'}}, namespaceSelector: {matchLabels: {zone: %s}}}}", name, zone))
	}
	_, route := f.gateway("web", "labels: {internal: 'true'}", "web.example.com")
	f.start("")
	f.expect("create", route)
	equal(t, []struct{ Type, Message string }{{"RouterMove", "leaves router private and is then on no router"}},
		f.plan("{exclude: [internal]}", "", "--kubeconfig", f.Admin).Findings)
}
