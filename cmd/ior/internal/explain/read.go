package explain

import (
	"bytes"
	"fmt"

	networking "istio.io/api/networking/v1alpha3"
	kjson "sigs.k8s.io/json"

	"github.com/maistra/ior-labelsync/internal/kube"
)

// config is an object with its spec decoded.
type config[T any] struct {
	*kube.Document
	spec *T
}

// listing is what read has returned for one kind and namespace.
type listing[T any] struct {
	objects []config[T]
	unknown string
}

type listingKey struct {
	api       *kube.API
	namespace string
}

// read returns the objects of a kind in a namespace, oldest first. unknown says why there may be others.
func read[T any](e *explainer, api *kube.API, namespace string) (_ []config[T], unknown string) {
	l, done := e.listings[listingKey{api, namespace}].(listing[T])
	if !done {
		var documents []*kube.Document
		documents, l.unknown = e.Documents(api, namespace)
		for _, d := range documents {
			if spec, err := decode[T](e, d); err != nil {
				l.unknown = err.Error()
			} else {
				l.objects = append(l.objects, config[T]{d, spec})
			}
		}
		e.listings[listingKey{api, namespace}] = l
	}
	return l.objects, l.unknown
}

// decode reads an object's spec once. Istio's types bring their own decoder, which is the one that istiod uses.
func decode[T any](e *explainer, d *kube.Document) (*T, error) {
	if spec, done := e.specs[d].(*T); done {
		return spec, nil
	}
	spec := new(T)
	if len(d.Spec) > 0 {
		if err := kjson.UnmarshalCaseSensitivePreserveInts(withKnownModes(d.Spec), spec); err != nil {
			return spec, fmt.Errorf("the spec of %s %s cannot be read: %.200w", d.Kind, kube.KeyOf(d), err)
		}
	}
	e.specs[d] = spec
	return spec, nil
}

// withKnownModes replaces the TLS mode that Istio's types lack at istiod's version, with which `go install` builds.
// Like SIMPLE, it ends TLS and lets in a client that has no certificate.
func withKnownModes(spec []byte) []byte {
	const optional = "OPTIONAL_MUTUAL"
	if _, known := networking.ServerTLSSettings_TLSmode_value[optional]; known {
		return spec
	}
	return bytes.ReplaceAll(spec, []byte(`"`+optional+`"`), []byte(`"SIMPLE"`))
}
