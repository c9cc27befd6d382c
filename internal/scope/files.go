package scope

import (
	"fmt"
	"time"

	"golang.org/x/exp/maps"
	"golang.org/x/exp/slices"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/maistra/ior-labelsync/internal/kube"
	"github.com/maistra/ior-labelsync/internal/planner"
)

// KindOf returns the Kind of a manifest that describes a mesh, or else nil.
func KindOf(manifest schema.GroupKind) *Kind {
	found, _ := kube.Find([]*Kind{ControlPlanes, Istios, revisions, rolls, members}, func(kind *Kind) bool {
		return manifest.Kind == kind.Name && manifest.Group == kind.Resource.Group
	})
	return found
}

// Inventory is the manifests that describe meshes. The zero value has none.
type Inventory struct {
	// implied has a stand-in for the control plane that each roll and member refers to, which may be kept elsewhere.
	meshes, implied []*Mesh
	others          []*object
	// joined has the namespaces of the ServiceMeshMembers, by that of their control plane.
	joined kube.MultiMap[string, string]
}

type memberSpec struct {
	ControlPlaneRef struct {
		Namespace string `json:"namespace"`
	} `json:"controlPlaneRef"`
}

// AddManifest adds an object from a file. namespace is for one that names none.
func (in *Inventory) AddManifest(kind *Kind, d kube.Document, file, namespace string) {
	if kind != members && namespace == metav1.NamespaceDefault {
		namespace = planner.DefaultControlPlane // no one means to put a control plane in "default"
	}
	written := d.Namespace
	if d.Namespace = kube.Or(written, namespace); !kind.namespaced {
		d.Namespace = ""
	}
	switch o := parse(kind, &d, false); {
	case kind.ignores(d.Name):
	case kind == revisions:
		in.others = append(in.others, o)
	case kind == rolls:
		in.others, in.implied = append(in.others, o), append(in.implied, newMesh(kind, &d, d.Namespace))
	case kind == members:
		// One that does not decode makes its namespace no member.
		if spec, _ := decode[memberSpec](d.Spec); spec.ControlPlaneRef.Namespace != "" {
			in.implied = append(in.implied, newMesh(kind, &d, spec.ControlPlaneRef.Namespace))
			in.joined.Insert(spec.ControlPlaneRef.Namespace, d.Namespace)
		}
	default:
		if o.mesh.file = file; written == "" {
			o.mesh.Name = d.Name
		}
		in.meshes = append(in.meshes, o.mesh)
	}
}

// withImplied returns the control planes, and one stand-in for each that is not among the files.
func (in *Inventory) withImplied() []*Mesh {
	all := slices.Clone(in.meshes)
	present := sets.New(kube.Map(all, func(m *Mesh) string { return m.Object.Namespace })...) // an Istio has none
	for _, m := range in.implied {
		if !present.Has(m.Namespace) {
			all = append(all, m)
			present.Insert(m.Namespace)
		}
	}
	return all
}

// FromFiles returns the meshes among manifests, where a fault is the user's to fix. config.Policy takes the place of
// every control plane's if it overrides, and is otherwise for those that set none. With a scope flag, a control plane's
// policy is that of all that is in scope.
func FromFiles(config Config, overrides bool, in *Inventory) (*Set, error) {
	config.policyYields = !overrides
	s, meshes := New(config), in.withImplied()
	s.put(available{}, in.others, time.Time{})
	written := sets.KeySet(s.rolls)
	// everywhere is the first control plane whose policy would reach every namespace.
	var everywhere *Mesh
	for _, m := range meshes {
		// Without its roll, a mesh is assumed to have every namespace, unless its members tell it apart from another.
		r, joined := s.rolls[m.Namespace], in.joined.Get(m.Namespace)
		if m.assumed = m.needsRoll() && !written.Has(m.Namespace) && (len(meshes) == 1 || joined.Len() == 0); m.assumed {
			r.selectors = everyNamespace
		}
		s.rolls[m.Namespace] = roll{r.members.Union(joined), r.selectors}

		switch {
		case overrides:
		case m.declared.policyErr != nil:
			return nil, fmt.Errorf("%s: %s: %w", m.file, m, m.declared.policyErr)
		case config.Scope.FindsMeshes && !m.assumed, m.file == "": // only a stand-in has no file
		case everywhere == nil:
			everywhere = m
		case !m.declared.sameAs(everywhere.declared.PolicyFile):
			return nil, fmt.Errorf("there are two %ss with different policies, in %s and in %s, and nothing says which namespaces "+
				"each has; add their member rolls, leave one out, or choose with --policy", ControlPlanes.Name, everywhere.file, m.file)
		}
	}
	if !config.Scope.FindsMeshes && everywhere != nil && everywhere.declared.From != "" {
		s.config.Policy.Policy = everywhere.declared.Policy
	}

	for _, m := range meshes {
		s.replaceMesh(m.Object.Namespace, m.Object.Name, m)
	}
	s.indexMeshes()
	if m, found := kube.Find(s.meshes, func(m *Mesh) bool { return m.Invalid != nil }); found {
		return nil, fmt.Errorf("%s: %s: %w", m.file, m, m.Invalid)
	}
	return s, nil
}

// AddNamespaces gives a Set that is from files the labels of the Namespaces among them.
func (s *Set) AddNamespaces(byName map[string]labels.Set) {
	s.put(available{}, kube.Map(maps.Keys(byName), func(name string) *object {
		return parse(namespaces, &kube.Document{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: byName[name]}}, false)
	}), time.Time{})
}
