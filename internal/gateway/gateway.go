// Package gateway reads the fields of an Istio Gateway that decide its Routes.
// Istio's own decoder would fail on a TLS mode newer than itself, and one such
// Gateway would then keep a whole list from being read.
package gateway

import (
	"encoding/json"

	networking "istio.io/api/networking/v1alpha3"
	"istio.io/client-go/pkg/apis/networking/v1alpha3"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
)

// Resource is a version that every Istio release serves. All versions have the same fields.
var Resource = v1alpha3.SchemeGroupVersion.WithResource("gateways")

// Document is a Gateway as JSON.
type Document struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		Selector map[string]string `json:"selector"`
		Servers  []struct {
			Hosts []string `json:"hosts"`
			Port  struct {
				Number   uint32 `json:"number"`
				Protocol string `json:"protocol"`
			} `json:"port"`
			TLS *struct {
				HTTPSRedirect bool `json:"httpsRedirect"`
			} `json:"tls"`
		} `json:"servers"`
	} `json:"spec"`
}

// DeepCopyObject implements runtime.Object. Informers do not call it.
func (d *Document) DeepCopyObject() runtime.Object {
	copied := &Document{}
	text, _ := json.Marshal(d) // it holds nothing but decoded JSON
	_ = json.Unmarshal(text, copied)
	return copied
}

// Gateway converts the document.
func (d *Document) Gateway() *v1alpha3.Gateway {
	gateway := &v1alpha3.Gateway{ObjectMeta: d.ObjectMeta}
	gateway.ManagedFields = nil
	gateway.Spec.Selector = d.Spec.Selector
	for _, s := range d.Spec.Servers {
		server := &networking.Server{Hosts: s.Hosts, Port: &networking.Port{Number: s.Port.Number, Protocol: s.Port.Protocol}}
		if s.TLS != nil {
			server.Tls = &networking.ServerTLSSettings{HttpsRedirect: s.TLS.HTTPSRedirect}
		}
		gateway.Spec.Servers = append(gateway.Spec.Servers, server)
	}
	return gateway
}

// FromUnstructured converts a Gateway that a dynamic client read.
func FromUnstructured(u *unstructured.Unstructured) (*v1alpha3.Gateway, error) {
	var d Document
	err := runtime.DefaultUnstructuredConverter.FromUnstructured(u.Object, &d)
	return d.Gateway(), err
}
