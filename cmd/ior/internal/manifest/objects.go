// Package manifest gathers what `ior plan` works from, out of files or a cluster.
package manifest

import (
	"fmt"

	"istio.io/client-go/pkg/apis/networking/v1alpha3"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"

	"github.com/maistra/ior-labelsync/cmd/ior/internal/smcp"
	"github.com/maistra/ior-labelsync/pkg/route"
)

type key = types.NamespacedName

// Objects is the state to plan for.
type Objects struct {
	Gateways  map[key]*v1alpha3.Gateway
	Ingresses map[key]*metav1.ObjectMeta
	Routes    map[key]*route.Route
	Services  map[key]*corev1.Service
	// Pods and Namespaces hold labels alone.
	Pods       map[key]labels.Set
	Namespaces map[string]labels.Set
	Routers    map[string]Router
	// ControlPlanes is in the order of the input.
	ControlPlanes []ControlPlane

	// Live is set if the objects are all that a cluster has. Files leave much out.
	Live bool
	// Elsewhere holds the Gateways that Routes name, but that are out of scope
	// and not known to be gone.
	Elsewhere map[key]bool
	// Notes say what could not be read.
	Notes []string
}

// ControlPlane is an SMCP among the inputs.
type ControlPlane struct {
	*smcp.ControlPlane
	File string
	// Err says why the SMCP is unreadable, which matters only if its policy is wanted.
	Err error
}

func newObjects() *Objects {
	return &Objects{
		Gateways: map[key]*v1alpha3.Gateway{}, Ingresses: map[key]*metav1.ObjectMeta{}, Routes: map[key]*route.Route{},
		Services: map[key]*corev1.Service{}, Pods: map[key]labels.Set{}, Namespaces: map[string]labels.Set{},
		Routers: map[string]Router{}, Elsewhere: map[key]bool{},
	}
}

// ControlPlane returns the SMCP among the inputs, or nil if there is none. There
// may be several if they agree on the policy.
func (o *Objects) ControlPlane() (*smcp.ControlPlane, error) {
	if len(o.ControlPlanes) == 0 {
		return nil, nil
	}
	first := o.ControlPlanes[0]
	for _, cp := range o.ControlPlanes {
		if cp.Err != nil {
			return nil, cp.Err
		}
		if !smcp.SamePolicy(first.ControlPlane, cp.ControlPlane) {
			return nil, fmt.Errorf("there are two ServiceMeshControlPlanes with different policies, in %s and in %s; leave one out, or choose with --policy",
				first.File, cp.File)
		}
	}
	return first.ControlPlane, nil
}

func (o *Objects) note(format string, args ...any) {
	o.Notes = append(o.Notes, fmt.Sprintf(format, args...))
}

// Router is what an IngressController selects.
type Router struct {
	Routes, Namespaces labels.Selector
}

type ingressController struct {
	Spec struct {
		RouteSelector     metav1.LabelSelector `json:"routeSelector"`
		NamespaceSelector metav1.LabelSelector `json:"namespaceSelector"`
	} `json:"spec"`
}

func (o *Objects) addRouter(name string, ic ingressController) (err error) {
	var r Router
	if r.Routes, err = metav1.LabelSelectorAsSelector(&ic.Spec.RouteSelector); err != nil {
		return fmt.Errorf("spec.routeSelector: %w", err)
	}
	if r.Namespaces, err = metav1.LabelSelectorAsSelector(&ic.Spec.NamespaceSelector); err != nil {
		return fmt.Errorf("spec.namespaceSelector: %w", err)
	}
	o.Routers[name] = r
	return nil
}
