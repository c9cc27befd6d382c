package scope

import "github.com/maistra/ior-labelsync/internal/kube"

// ingressOperatorsIstio is the Istio by which OpenShift implements Gateway API. It is no mesh.
const ingressOperatorsIstio = "openshift-gateway"

// sailSpec is the spec of an Istio or an IstioRevision. A revision's values have the profiles merged in.
type sailSpec struct {
	Namespace string `json:"namespace"`
	Values    struct {
		MeshConfig meshConfig `json:"meshConfig"`
		Pilot      struct {
			Env variables `json:"env"`
		} `json:"pilot"`
	} `json:"values"`
}

func parseIstio(d *kube.Document) *ControlPlane {
	spec, err := decode[sailSpec](d.Spec)
	cp := newControlPlane(Istios, d)
	cp.Namespace, cp.selectors = spec.Namespace, compile(spec.Values.MeshConfig.DiscoverySelectors)
	cp.Declared = declare(spec.Values.Pilot.Env.source("spec.values.pilot.env."), annotationSource(d.Annotations))
	cp.spoil(err)
	return cp
}

// parseRevision returns the name of the Istio that owns an IstioRevision, or "", and the revision's selectors.
func parseRevision(d *kube.Document) (istio string, _ selectors) {
	for _, owner := range d.OwnerReferences {
		if owner.Kind == Istios.Name {
			istio = owner.Name
		}
	}
	spec, err := decode[sailSpec](d.Spec)
	if err != nil {
		return istio, nil
	}
	return istio, compile(spec.Values.MeshConfig.DiscoverySelectors)
}
