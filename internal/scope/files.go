package scope

import (
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/maistra/ior-labelsync/internal/kube"
	"github.com/maistra/ior-labelsync/internal/planner"
)

// KindOf returns the Kind of a manifest that describes a mesh, or else nil.
func KindOf(manifest schema.GroupKind) *Kind {
	for _, kind := range []*Kind{ControlPlanes, Istios, revisions, rolls, members} {
		if manifest.Kind == kind.Name && manifest.Group == kind.Resource.Group {
			return kind
		}
	}
	return nil
}

// Inventory is the manifests that describe meshes. The zero value has none.
type Inventory struct {
	controlPlanes, others []*object
	// implied has a stand-in for the control plane that each roll and member refers to, which may be kept elsewhere.
	implied []*object
	// rolls and joined are by the control plane's namespace. joined has the namespaces of its ServiceMeshMembers.
	rolls  map[string]roll
	joined kube.MultiMap[string, string]
}

// AddManifest adds an object from a file. namespace is for one that names none.
func (in *Inventory) AddManifest(kind *Kind, d kube.Document, file, namespace string) {
	if kind.ignores(d.Name) {
		return
	}
	named := d.Namespace != ""
	if !named && kind != members && namespace == metav1.NamespaceDefault {
		d.Namespace = planner.DefaultControlPlane // no one means to put a control plane in "default"
	} else if !named {
		d.Namespace = namespace
	}
	o := parse(kind, &d, false)
	imply := func(namespace string) {
		o.kind, o.controlPlane = ControlPlanes, newControlPlane(kind, &d)
		o.controlPlane.Namespace, in.implied = namespace, append(in.implied, o)
	}
	switch kind {
	case revisions:
		in.others = append(in.others, o)
	case rolls:
		if imply(d.Namespace); in.rolls == nil {
			in.rolls = map[string]roll{}
		}
		in.rolls[d.Namespace] = o.roll
	case members:
		// One that does not decode makes its namespace no member.
		spec, _ := decode[struct {
			ControlPlaneRef struct {
				Namespace string `json:"namespace"`
			} `json:"controlPlaneRef"`
		}](d.Spec)
		if to := spec.ControlPlaneRef.Namespace; to != "" {
			imply(to)
			in.joined.Insert(to, d.Namespace)
		}
	default:
		if o.controlPlane.file = file; !named {
			o.controlPlane.Name = d.Name
		}
		in.controlPlanes = append(in.controlPlanes, o)
	}
}

// withImplied returns the control planes, and one stand-in for each that is not among the files.
func (in *Inventory) withImplied() []*object {
	all, present := append([]*object(nil), in.controlPlanes...), sets.New[string]()
	for _, o := range all {
		present.Insert(o.Namespace) // an Istio has none
	}
	for _, o := range in.implied {
		if namespace := o.controlPlane.Namespace; !present.Has(namespace) {
			all = append(all, o)
			present.Insert(namespace)
		}
	}
	return all
}

// rollOf returns a control plane's roll, with its ServiceMeshMembers. Where the files have no roll, the mesh is assumed
// to have every namespace, unless its members tell it apart from another mesh.
func (in *Inventory) rollOf(cp *ControlPlane, alone bool) *object {
	o := newObject(rolls, cp.Namespace, rollName)
	found, joined := false, in.joined.Get(cp.Namespace)
	if o.roll, found = in.rolls[cp.Namespace]; !found && !cp.clusterWide && (alone || joined.Len() == 0) {
		o.roll = roll{selectors: everyNamespace, assumed: true}
	}
	o.roll.members = o.roll.members.Union(joined)
	return o
}

// FromFiles returns the meshes among manifests, where a fault is the user's to fix. config.Policy takes the place of
// every control plane's if it overrides, and is otherwise for those that set none. With a scope flag, a control plane's
// policy is that of all that is in scope.
func FromFiles(config Config, overrides bool, in *Inventory) (*Set, error) {
	objects, given, controlPlanes := append([]*object(nil), in.others...), config.Policy, in.withImplied()
	// everywhere is the first control plane whose policy would reach every namespace.
	var everywhere *ControlPlane
	for _, original := range controlPlanes {
		o, cp, assumed := *original, *original.controlPlane, false
		if !cp.isIstio() {
			r := in.rollOf(&cp, len(controlPlanes) == 1)
			objects, assumed = append(objects, r), r.roll.assumed
		}
		switch {
		case overrides:
		case cp.policyErr != nil:
			return nil, fmt.Errorf("%s: %s: %w", cp.file, &cp, cp.policyErr)
		case config.Scope.FindsMeshes && !assumed, cp.file == "": // only a stand-in has no file
		case everywhere == nil:
			everywhere = original.controlPlane
		case !samePolicy(everywhere, &cp):
			return nil, fmt.Errorf("there are two %ss with different policies, in %s and in %s, and nothing says which namespaces "+
				"each has; add their member rolls, leave one out, or choose with --policy", ControlPlanes.Name, everywhere.file, cp.file)
		}
		if cp.Policy == nil {
			cp.Policy, cp.policyFrom = &given.Policy, given.From
		}
		o.controlPlane = &cp
		objects = append(objects, &o)
	}

	switch {
	case overrides:
	case config.Scope.FindsMeshes:
		config.Policy.From = ""
	case everywhere != nil && everywhere.Policy != nil:
		config.Policy.Policy = *everywhere.Policy
	}
	s := New(config)
	s.put(available{}, objects, time.Time{})
	for _, m := range s.meshes {
		if m.Invalid != nil {
			return nil, fmt.Errorf("%s: %s: %w", m.file, m, m.Invalid)
		}
	}
	return s, nil
}

// AddNamespaces gives a Set that is from files the labels of the Namespaces among them.
func (s *Set) AddNamespaces(byName map[string]labels.Set) {
	var objects []*object
	for name, set := range byName {
		objects = append(objects, parse(namespaces, &kube.Document{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: set}}, false))
	}
	s.put(available{}, objects, time.Time{})
}
