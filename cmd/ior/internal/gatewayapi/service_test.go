package gatewayapi

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
)

func TestTheServicesOfAGateway(t *testing.T) {
	var index ServiceIndex
	for _, meta := range []metav1.ObjectMeta{
		{Namespace: "app", Name: "labelled", Labels: map[string]string{NameLabel: "gw"}},
		{Namespace: "app", Name: "owned", OwnerReferences: []metav1.OwnerReference{{APIVersion: Group + "/v1beta1", Kind: "Gateway", Name: "gw"}}},
		{Namespace: "app", Name: "manual"},
		{Namespace: "other", Name: "manual", Labels: map[string]string{NameLabel: "gw"}},
	} {
		index.Set(&corev1.Service{ObjectMeta: meta})
	}
	const marked = "app/labelled app/owned"
	for address, want := range map[string]string{
		"value: 192.0.2.1":                                      marked,
		"type: NamedAddress, value: manual":                     marked,
		"type: Hostname, value: manual":                         "app/manual",
		"type: Hostname, value: manual.app.svc.cluster.local":   "app/manual",
		"type: Hostname, value: manual.app.svc.example.net":     "app/manual",
		"type: Hostname, value: manual.other.svc.cluster.local": marked,
		"type: Hostname, value: manual.example.com":             marked,
		"type: Hostname, value: missing":                        marked,
	} {
		got := sets.New[string]()
		for _, service := range index.Find(&newGateway(t, "spec: {addresses: [{"+address+"}]}").Source).Candidates {
			got.Insert(service.Namespace + "/" + service.Name)
		}
		if got := strings.Join(sets.List(got), " "); got != want {
			t.Errorf("%s: got %q, want %q", address, got, want)
		}
	}
}

func TestTheServiceThatIstioWouldMake(t *testing.T) {
	long := strings.Repeat("x", 63)
	plain := ", " + listenersYAML(list{http})
	for spec, want := range map[string]string{
		"gatewayClassName: openshift-default" + plain:                                 "gw-openshift-default http:80",
		"gatewayClassName: istio-east-west" + plain:                                   "gw http:80",
		"addresses: [{value: 192.0.2.1}]" + plain:                                     "gw-istio http:80",
		"addresses: [{type: Hostname, value: manual}]" + plain:                        "manual http2:80",
		"addresses: [{type: Hostname, value: lb.example.com}]" + plain:                "",
		"allowedListeners: {namespaces: {from: All}}" + plain:                         "gw-istio http:80 http-8080:8080",
		"listeners: [{name: a.b, port: 1}, {name: c, port: 1}]":                       "gw-istio a-b:1",
		"listeners: [{name: status-port, port: 1}]":                                   "gw-istio status-port-1:1",
		"listeners: [{name: " + long + "a, port: 1}, {name: " + long + "b, port: 2}]": "gw-istio " + long + ":1 " + long[:61] + "-2:2",
	} {
		got := ""
		around := surround(t, setOf("docs", "", "{name: http, port: 8080}"))
		if service := newGateway(t, "spec: {"+spec+"}").ExpectedService(around); service != nil {
			got = service.Name
			for _, port := range service.Spec.Ports {
				got += fmt.Sprintf(" %s:%d", port.Name, port.Port)
			}
		}
		if got != want {
			t.Errorf("%s: got %q, want %q", spec, got, want)
		}
	}
}
