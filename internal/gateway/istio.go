package gateway

import (
	"encoding/json"

	"istio.io/client-go/pkg/apis/networking/v1alpha3"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/maistra/ior-labelsync/internal/kube"
)

// IstioResource is a version that every Istio release serves. All versions have the same fields.
var IstioResource = v1alpha3.SchemeGroupVersion.WithResource("gateways")

var kind = metav1.TypeMeta{APIVersion: IstioResource.GroupVersion().String(), Kind: "Gateway"}

// spec has the fields that decide Routes. Istio's own decoder would fail on a
// TLS mode that is newer than itself.
type spec struct {
	Selector labels.Set `json:"selector"`
	Servers  []server   `json:"servers"`
}

// DecodeIstio describes a Gateway whose spec is JSON. If that does not decode, it
// returns the error together with a Source that is marked as invalid.
func DecodeIstio(meta *metav1.ObjectMeta, rawSpec json.RawMessage) (*Source, error) {
	var decoded spec
	var err error
	if len(rawSpec) > 0 {
		decoded, err = kube.Decode[spec](rawSpec)
	}
	s := describe(meta, decoded)
	if err != nil {
		s.SetInvalid(err)
	}
	return s, err
}

// FromIstioDocument is DecodeIstio for an informer, where the Source alone reports a fault.
func FromIstioDocument(d *kube.Document) *Source {
	s, _ := DecodeIstio(&d.ObjectMeta, d.Spec)
	s.Status = d.Status
	return s
}

func describe(meta *metav1.ObjectMeta, spec spec) *Source {
	s := NewSource(kind, meta, true)
	s.Selector, s.Hosts = kube.InternMap(spec.Selector), hostsOf(spec.Servers)
	for _, from := range spec.Servers {
		server := Server{Port: from.Port.Number, Protocol: from.protocol()}
		for _, host := range from.Hosts {
			server.Hostnames = append(server.Hostnames, Hostname(host))
		}
		s.Servers = append(s.Servers, server)
	}
	return s
}
