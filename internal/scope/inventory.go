package scope

import (
	"encoding/json"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/tools/leaderelection/resourcelock"

	"github.com/maistra/ior-labelsync/internal/kube"
	"github.com/maistra/ior-labelsync/internal/planner"
)

// Kind is a kind of object from which meshes are found.
type Kind struct {
	Name       string
	Resource   schema.GroupVersionResource
	namespaced bool
	// only, if set, is the one name that matters.
	only string
}

// rollName is the only name that the operator accepts for a member roll.
const rollName = "default"

var sail = schema.GroupVersion{Group: "sailoperator.io", Version: "v1"}

// The kinds. A lock is the ConfigMap that the IOR in istiod renews while it leads.
var (
	ControlPlanes = &Kind{
		Name: ControlPlaneKind, namespaced: true,
		Resource: schema.GroupVersionResource{Group: "maistra.io", Version: "v2", Resource: "servicemeshcontrolplanes"},
	}
	Istios     = &Kind{Name: "Istio", Resource: sail.WithResource("istios")}
	revisions  = &Kind{Name: "IstioRevision", Resource: sail.WithResource("istiorevisions")}
	rolls      = &Kind{Name: "ServiceMeshMemberRoll", Resource: MemberRolls, namespaced: true, only: rollName}
	locks      = &Kind{Name: "ConfigMap", Resource: kube.ConfigMaps, namespaced: true, only: "ior-leader"}
	namespaces = &Kind{Name: "Namespace", Resource: kube.Namespaces}
)

// KindOf returns the Kind of a manifest that describes a mesh, or else nil.
func KindOf(manifest schema.GroupKind) *Kind {
	for _, kind := range []*Kind{ControlPlanes, Istios, revisions, rolls} {
		if manifest.Kind == kind.Name && manifest.Group == kind.Resource.Group {
			return kind
		}
	}
	return nil
}

// Inventory is the objects from which meshes are found. The zero value is an empty set of files.
type Inventory struct {
	// live is set if the objects are all that a cluster has, and installed if that has an API of control planes.
	live, installed bool

	controlPlanes []*ControlPlane
	// rolls and locks are by namespace. A lock is the time of its last renewal.
	rolls map[string]roll
	locks map[string]time.Time
	// revisions holds the selectors of each Istio's revisions.
	revisions map[string]selectors
	// namespaces is nil if they were not read.
	namespaces map[string]labels.Set
}

// roll is a ServiceMeshMemberRoll.
type roll struct {
	configured []string
	// wanted stands in for configured in a manifest that has no status.
	wanted selectors
}

// AddManifest adds an object from a file. namespace is for one that names none.
func (in *Inventory) AddManifest(kind *Kind, d kube.Document, file, namespace string) {
	named := d.Namespace != ""
	switch {
	case named:
	case namespace == metav1.NamespaceDefault:
		d.Namespace = planner.DefaultControlPlane // no one means to put a control plane in "default"
	default:
		d.Namespace = namespace
	}
	earlier := len(in.controlPlanes)
	parse(kind, &d, false)(in)
	for _, cp := range in.controlPlanes[earlier:] {
		if cp.file = file; !named {
			cp.Name = d.Name
		}
	}
}

// SetNamespaces gives the labels of the Namespaces among the files.
func (in *Inventory) SetNamespaces(byName map[string]labels.Set) {
	for name, set := range byName {
		parse(namespaces, &kube.Document{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: set}}, false)(in)
	}
}

// fact is an object that has been parsed. It can be added to any number of inventories.
type fact func(*Inventory)

func parse(kind *Kind, d *kube.Document, live bool) fact {
	namespace, name := d.Namespace, d.Name
	switch {
	case kind.only != "" && name != kind.only, kind == Istios && name == ingressOperatorsIstio:
		return func(*Inventory) {}
	case kind == ControlPlanes:
		cp := parseSMCP(d, live)
		return func(in *Inventory) { in.controlPlanes = append(in.controlPlanes, cp) }
	case kind == Istios:
		cp := parseIstio(d)
		return func(in *Inventory) { in.controlPlanes = append(in.controlPlanes, cp) }
	case kind == revisions:
		istio, selectors := parseRevision(d)
		return func(in *Inventory) { put(&in.revisions, istio, append(in.revisions[istio], selectors...)) }
	case kind == rolls:
		r := parseRoll(d, live)
		return func(in *Inventory) { put(&in.rolls, namespace, r) }
	case kind == locks:
		renewed := parseLock(d)
		return func(in *Inventory) { put(&in.locks, namespace, renewed) }
	default:
		// The API server adds this label, so a manifest lacks it.
		set := labels.Merge(d.Labels, labels.Set{corev1.LabelMetadataName: name})
		return func(in *Inventory) { put(&in.namespaces, name, set) }
	}
}

func put[V any](m *map[string]V, key string, value V) {
	if *m == nil {
		*m = map[string]V{}
	}
	(*m)[key] = value
}

func parseRoll(d *kube.Document, live bool) roll {
	// A field that does not decode names no member.
	status, _ := decode[*struct {
		ConfiguredMembers []string `json:"configuredMembers"`
	}](d.Status)
	if status != nil && (live || status.ConfiguredMembers != nil) {
		return roll{configured: status.ConfiguredMembers}
	} else if live {
		return roll{}
	}
	spec, _ := decode[struct {
		Members         []string               `json:"members"`
		MemberSelectors []metav1.LabelSelector `json:"memberSelectors"`
	}](d.Spec)
	if len(spec.MemberSelectors) > 0 || sets.New(spec.Members...).Has("*") {
		return roll{wanted: compile(spec.MemberSelectors)}
	}
	return roll{configured: spec.Members}
}

// parseLock ignores the holder, since there is none for some seconds in each rollout of istiod.
func parseLock(d *kube.Document) time.Time {
	var record resourcelock.LeaderElectionRecord
	_ = json.Unmarshal([]byte(d.Annotations[resourcelock.LeaderElectionRecordAnnotationKey]), &record) // else it was never renewed
	return record.RenewTime.Time
}
