package report

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/maistra/ior-labelsync/cmd/ior/internal/simulate"
	"github.com/maistra/ior-labelsync/internal/policy"
)

// Mesh is a control plane that was found, and the policy that is in force for it.
type Mesh struct {
	ControlPlane     simulate.Ref `json:"controlPlane"`
	Policy           policy.Block `json:"policy"`
	AnnotationPolicy policy.Block `json:"annotationPolicy"`
}

// addMeshes lists those that have a valid policy, and makes a finding of each warning on a control plane.
func (b *builder) addMeshes() {
	if !b.Meshes.Finds() {
		return
	}
	for _, m := range b.Meshes.Meshes() {
		if inForce, valid := m.PolicyInForce(); valid {
			b.report.Meshes = append(b.report.Meshes, Mesh{*refTo(m.Object), inForce.Block(), inForce.AnnotationsBlock()})
		}
	}
	for _, w := range b.Meshes.Warnings() {
		b.find(Finding{Type: w.Reason, Source: refTo(w.On.Object), Message: w.Message})
	}
}

func refTo(object corev1.ObjectReference) *simulate.Ref {
	return &simulate.Ref{Kind: object.Kind, Namespace: object.Namespace, Name: object.Name}
}
