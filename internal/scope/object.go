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

// rollName is the only name that the operator accepts for a member roll, or for a ServiceMeshMember.
const rollName = "default"

var (
	maistra = MemberRolls.GroupVersion()
	sail    = schema.GroupVersion{Group: "sailoperator.io", Version: "v1"}
)

// The kinds. A lock is the ConfigMap that the IOR in istiod renews while it leads. Members are read from files alone,
// since on a cluster the operator adds them to the roll.
var (
	ControlPlanes = &Kind{
		Name: "ServiceMeshControlPlane", namespaced: true,
		Resource: schema.GroupVersionResource{Group: maistra.Group, Version: "v2", Resource: "servicemeshcontrolplanes"},
	}
	Istios     = &Kind{Name: "Istio", Resource: sail.WithResource("istios")}
	revisions  = &Kind{Name: "IstioRevision", Resource: sail.WithResource("istiorevisions")}
	rolls      = &Kind{Name: "ServiceMeshMemberRoll", Resource: MemberRolls, namespaced: true, only: rollName}
	members    = &Kind{Name: "ServiceMeshMember", Resource: maistra.WithResource("servicemeshmembers"), namespaced: true, only: rollName}
	locks      = &Kind{Name: "ConfigMap", Resource: kube.ConfigMaps, namespaced: true, only: "ior-leader"}
	namespaces = &Kind{Name: "Namespace", Resource: kube.Namespaces}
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

	controlPlane *ControlPlane
	revision     revision
	roll         roll
	expires      time.Time
}

// DeepCopyObject lets an informer hold an object. Nothing modifies one, so a shallow copy serves.
func (o *object) DeepCopyObject() runtime.Object {
	copied := *o
	return &copied
}

func newObject(kind *Kind, namespace, name string) *object {
	o := &object{kind: kind}
	if o.Name = name; kind.namespaced {
		o.Namespace = namespace
	}
	return o
}

// parse takes live to say that d is from a cluster, and not from a file.
func parse(kind *Kind, d *kube.Document, live bool) *object {
	o := newObject(kind, d.Namespace, d.Name)
	o.ResourceVersion = d.ResourceVersion
	switch kind {
	case ControlPlanes:
		o.controlPlane = parseSMCP(d, live)
	case Istios:
		o.controlPlane = parseIstio(d)
	case revisions:
		o.revision = parseRevision(d)
	case rolls:
		o.roll = parseRoll(d, live)
	case locks:
		o.expires = parseLock(d)
	case namespaces:
		// The API server adds this label, so a manifest lacks it.
		o.Labels = labels.Merge(d.Labels, labels.Set{corev1.LabelMetadataName: d.Name})
	}
	return o
}

// lockLifetime is how long istiod's replicas honour a lock that is not renewed.
const lockLifetime = 30 * time.Second

// parseLock returns when a lock runs out. It ignores the holder, since there is none for some seconds in each rollout.
func parseLock(d *kube.Document) time.Time {
	var record resourcelock.LeaderElectionRecord
	_ = json.Unmarshal([]byte(d.Annotations[resourcelock.LeaderElectionRecordAnnotationKey]), &record) // else it was never renewed
	return record.RenewTime.Add(lockLifetime)
}
