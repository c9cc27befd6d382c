package scope

import (
	"encoding/json"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/tools/leaderelection/resourcelock"

	"github.com/maistra/ior-labelsync/internal/kube"
)

// Kind is a kind of object from which meshes are found.
type Kind struct {
	Name       string
	Resource   schema.GroupVersionResource
	namespaced bool
	// only, if set, is the one name that matters.
	only string
}

const (
	// rollName is the only name that the operator accepts for a member roll, or for a ServiceMeshMember.
	rollName = "default"
	// ingressOperatorsIstio is the Istio by which OpenShift implements Gateway API. It is no mesh.
	ingressOperatorsIstio = "openshift-gateway"
	// lockLifetime is how long istiod's replicas honour a lock that is not renewed.
	lockLifetime = 30 * time.Second
)

var (
	maistraV1 = schema.GroupVersion{Group: "maistra.io", Version: "v1"}
	maistraV2 = schema.GroupVersion{Group: "maistra.io", Version: "v2"}
	sail      = schema.GroupVersion{Group: "sailoperator.io", Version: "v1"}
)

// The kinds. A lock is the ConfigMap that the IOR in istiod renews while it leads. Members are read from files alone,
// since on a cluster the operator adds them to the roll.
var (
	ControlPlanes = &Kind{Name: "ServiceMeshControlPlane", Resource: maistraV2.WithResource("servicemeshcontrolplanes"), namespaced: true}
	Istios        = &Kind{Name: "Istio", Resource: sail.WithResource("istios")}
	revisions     = &Kind{Name: "IstioRevision", Resource: sail.WithResource("istiorevisions")}
	rolls         = &Kind{Name: "ServiceMeshMemberRoll", Resource: MemberRolls, namespaced: true, only: rollName}
	members       = &Kind{Name: "ServiceMeshMember", Resource: maistraV1.WithResource("servicemeshmembers"), namespaced: true, only: rollName}
	locks         = &Kind{Name: "ConfigMap", Resource: kube.ConfigMaps, namespaced: true, only: "ior-leader"}
	namespaces    = &Kind{Name: "Namespace", Resource: kube.Namespaces}
)

// ignores reports whether an object of this name has no bearing on any mesh.
func (k *Kind) ignores(name string) bool {
	return k.only != "" && name != k.only || k == Istios && name == ingressOperatorsIstio
}

// object is the parsed form of any Kind. It has the one field that is for its kind, or Labels for a Namespace.
type object struct {
	metav1.PartialObjectMetadata
	kind    *Kind
	deleted bool

	mesh     *Mesh
	revision revision
	roll     roll
	expires  time.Time
}

// DeepCopyObject makes an object a runtime.Object. Nothing modifies one, so a shallow copy serves.
func (o *object) DeepCopyObject() runtime.Object {
	copied := *o
	return &copied
}

// id tells objects apart.
type id struct {
	kind            *Kind
	namespace, name string
}

func (o *object) id() id { return id{o.kind, o.Namespace, o.Name} }

// deletion returns the object that tells a Set that this one is gone.
func (i id) deletion() *object {
	gone := &object{kind: i.kind, deleted: true}
	gone.Namespace, gone.Name = i.namespace, i.name
	return gone
}

// parse takes live to say that d is from a cluster, and not from a file.
func parse(kind *Kind, d *kube.Document, live bool) *object {
	o := &object{kind: kind}
	o.Namespace, o.Name, o.ResourceVersion = d.Namespace, d.Name, d.ResourceVersion
	switch kind {
	case ControlPlanes:
		o.mesh = parseSMCP(d, live)
	case Istios:
		o.mesh = parseIstio(d)
	case revisions:
		o.revision = parseRevision(d)
	case rolls:
		o.roll = parseRoll(d, live)
	case locks:
		// The holder does not count, since there is none for some seconds in each rollout.
		renewal, _ := decode[resourcelock.LeaderElectionRecord]([]byte(d.Annotations[resourcelock.LeaderElectionRecordAnnotationKey]))
		o.expires = renewal.RenewTime.Add(lockLifetime)
	case namespaces:
		// The API server adds this label, so a manifest lacks it.
		o.Labels = labels.Merge(d.Labels, labels.Set{corev1.LabelMetadataName: d.Name})
	}
	return o
}

// decode reads a part of an object, which may be absent. With an error, it still returns the fields that fit.
func decode[T any](raw json.RawMessage) (value T, err error) {
	if len(raw) == 0 {
		return value, nil
	}
	return kube.Decode[T](raw)
}
