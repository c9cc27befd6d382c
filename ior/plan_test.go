package ior_test

import (
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/maistra/ior-labelsync/ior"
	"github.com/maistra/ior-labelsync/pkg/route"
)

// The rules have their tests in package routegen. These show that each field of Input reaches them.
func TestPlan(t *testing.T) {
	gateway, err := typedGateway(&unstructured.Unstructured{Object: parse(t, gw("", https(host)))})
	must(t, err)
	in := func(namespaces ...string) (services []*corev1.Service) {
		for _, namespace := range namespaces {
			s := &corev1.Service{}
			must(t, yaml.Unmarshal([]byte(service(namespace, "ingress", usualPorts)), s))
			services = append(services, s)
		}
		return services
	}
	routes := []*route.Route{ior.Plan(ior.Input{Gateway: gateway, Services: in("istio-system")}).Changes[0].After}
	for name, c := range map[string]struct {
		input ior.Input
		want  []string
	}{
		"new":        {ior.Input{Gateway: gateway, Services: in("a", "istio-system")}, []string{"create istio-system Sync"}},
		"in step":    {ior.Input{Gateway: gateway, Services: in("istio-system"), Routes: routes}, []string{"unchanged istio-system Sync"}},
		"gone":       {ior.Input{Routes: routes}, []string{"delete istio-system SourceGone"}},
		"trusted":    {ior.Input{Gateway: gateway, Services: in("a", "b"), GatewayNamespaces: []string{"b"}}, []string{"create b Sync"}},
		"its plane":  {ior.Input{Gateway: gateway, Services: in("a", "b"), ControlPlaneNamespace: "b"}, []string{"create b Sync"}},
		"restarting": {ior.Input{Gateway: gateway, Services: in("app"), IdleServices: in("istio-system"), Routes: routes}, []string{"unchanged istio-system Sync"}},
		"moved": {
			ior.Input{Gateway: gateway, Services: in("b"), UnselectedServices: in("istio-system"), Routes: routes},
			[]string{"create b Replacement", "delete istio-system Replacement"},
		},
	} {
		var got []string
		for _, change := range ior.Plan(c.input).Changes {
			got = append(got, fmt.Sprintf("%s %s %s", change.Action, change.Route().Namespace, change.Cause))
		}
		if fmt.Sprint(got) != fmt.Sprint(c.want) {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestGatewayNamespacesFromEnv(t *testing.T) {
	for text, want := range map[string]string{
		" ":           "[] <nil>",
		"edge, dmz\n": "[dmz edge] <nil>",
		"edge,":       `[] IOR_GATEWAY_NAMESPACES: "" is not a namespace name`,
		"[edge, dmz]": `[] IOR_GATEWAY_NAMESPACES: "[edge" is not a namespace name`,
	} {
		t.Setenv(ior.GatewayNamespacesEnvVar, text)
		equal(t, want, fmt.Sprint(ior.GatewayNamespacesFromEnv()))
	}
}
