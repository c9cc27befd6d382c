package gatewayapi

import (
	"errors"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/maistra/ior-labelsync/internal/kube"
	"github.com/maistra/ior-labelsync/internal/yamltext"
)

// HTTPRoute holds an HTTPRoute's hostnames, and the Gateways that have accepted it. Nothing modifies one.
type HTTPRoute struct {
	metav1.TypeMeta
	metav1.ObjectMeta
	hostnames []string
	parents   []parent
}

// parent is a Gateway, or some of its listeners.
type parent struct {
	gateway types.NamespacedName
	section string
	port    uint32
}

type parentRef struct {
	Group       *string `json:"group"`
	Kind        string  `json:"kind"`
	Namespace   string  `json:"namespace"`
	Name        string  `json:"name"`
	SectionName string  `json:"sectionName"`
	Port        uint32  `json:"port"`
}

// resolve returns false for a parent that is no Gateway, such as a Service.
func (ref parentRef) resolve(namespace string) (parent, bool) {
	if ref.Namespace != "" {
		namespace = ref.Namespace
	}
	p := parent{gateway: types.NamespacedName{Namespace: namespace, Name: ref.Name}, section: ref.SectionName, port: ref.Port}
	return p, (ref.Group == nil || *ref.Group == Group) && (ref.Kind == "" || ref.Kind == "Gateway")
}

type httpRouteSpec struct {
	Hostnames  []string    `json:"hostnames"`
	ParentRefs []parentRef `json:"parentRefs"`
}

type httpRouteStatus struct {
	Parents []struct {
		ParentRef  parentRef          `json:"parentRef"`
		Conditions []metav1.Condition `json:"conditions"`
	} `json:"parents"`
}

// DecodeHTTPRoute reads an HTTPRoute. On an error it also returns what it could read.
func DecodeHTTPRoute(d *kube.Document) (*HTTPRoute, error) {
	var spec httpRouteSpec
	var status httpRouteStatus
	var specErr, statusErr error
	if len(d.Spec) > 0 {
		spec, specErr = yamltext.Decode[httpRouteSpec](d.Spec)
	}
	if len(d.Status) > 0 {
		status, statusErr = yamltext.Decode[httpRouteStatus](d.Status)
	}

	r := &HTTPRoute{ObjectMeta: metav1.ObjectMeta{Namespace: d.Namespace, Name: d.Name, ResourceVersion: d.ResourceVersion}, hostnames: spec.Hostnames}
	requested := sets.New[parent]()
	for _, ref := range spec.ParentRefs {
		if p, ok := ref.resolve(d.Namespace); ok {
			requested.Insert(p)
		}
	}
	// A status that lags behind an edit still counts, or each edit would take the hosts down for a moment.
	for _, entry := range status.Parents {
		if p, ok := entry.ParentRef.resolve(d.Namespace); ok && meta.IsStatusConditionTrue(entry.Conditions, "Accepted") && namesGateway(requested, p.gateway) {
			r.parents = append(r.parents, p)
		}
	}
	return r, errors.Join(specErr, statusErr)
}

func namesGateway(parents sets.Set[parent], gateway types.NamespacedName) bool {
	for p := range parents {
		if p.gateway == gateway {
			return true
		}
	}
	return false
}

// AcceptedBy returns the Gateways that have accepted r. One may be there twice.
func (r *HTTPRoute) AcceptedBy() []types.NamespacedName {
	gateways := make([]types.NamespacedName, len(r.parents))
	for i, p := range r.parents {
		gateways[i] = p.gateway
	}
	return gateways
}

// DeepCopyObject lets an informer hold an HTTPRoute.
func (r *HTTPRoute) DeepCopyObject() runtime.Object {
	copied := *r
	r.DeepCopyInto(&copied.ObjectMeta)
	return &copied
}
