package input

import (
	"context"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/maistra/ior-labelsync/internal/scope"
)

// readMeshes finds the meshes as `ior run` does. A caller who only asks what is served can do without the right.
func (r reader) readMeshes(ctx context.Context) error {
	inventory, finder := &scope.Inventory{}, scope.Finder{Scope: r.Scope, Policy: r.Policy}
	if r.Scope.FindsMeshes {
		cluster, err := scope.NewCluster(r.Config)
		if err != nil {
			return err
		}
		switch read, err := cluster.Read(ctx); {
		case err == nil:
			inventory = read
		case apierrors.IsForbidden(err) && (r.Diagnosis || r.RoutesOnly):
			r.refused(scope.ControlPlanes.Resource, metav1.NamespaceAll, err)
		default:
			return err
		}
	}
	r.setMeshes(finder.Find(inventory, time.Now()))
	return nil
}

// FindMeshes completes Objects that are from files. It takes the policy as scope.FindInFiles does.
func (o *Objects) FindMeshes(policy scope.PolicyFile, overrides bool) error {
	o.inventory.SetNamespaces(o.Namespaces)
	found, err := scope.FindInFiles(&o.inventory, o.Scope, policy, overrides)
	if err == nil {
		o.setMeshes(found)
	}
	return err
}

func (o *Objects) setMeshes(found *scope.Set) {
	o.Meshes = found
	if note := found.Note(); note != "" {
		o.note("%s", note)
	}
}

// trusted returns the namespaces whose ingress gateways a Gateway in namespace may use. The caller may modify them.
func (o *Objects) trusted(namespace string) sets.Set[string] {
	return o.Meshes.Settings(namespace).Trusted.Clone()
}
