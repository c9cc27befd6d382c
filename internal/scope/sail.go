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

func (s sailSpec) reach() reach {
	return reach{selectors: compile(s.Values.MeshConfig.DiscoverySelectors), ownPodsOnly: isOn(s.Values.Pilot.Env, OwnPodsOnlyEnvVar, false)}
}

func parseIstio(d *kube.Document) *ControlPlane {
	spec, err := decode[sailSpec](d.Spec)
	cp := newControlPlane(Istios, d)
	cp.Namespace, cp.own = spec.Namespace, spec.reach()
	cp.Declared = declare(spec.Values.Pilot.Env.source("spec.values.pilot.env."), annotationSource(d.Annotations))
	cp.invalidate(err)
	return cp
}

// revision is an IstioRevision. One that does not decode has no namespace.
type revision struct {
	// istio names its owner.
	istio string
	reach
}

func parseRevision(d *kube.Document) (r revision) {
	for _, owner := range d.OwnerReferences {
		if owner.Kind == Istios.Name {
			r.istio = owner.Name
		}
	}
	if spec, err := decode[sailSpec](d.Spec); err == nil {
		r.reach = spec.reach()
	}
	return r
}
