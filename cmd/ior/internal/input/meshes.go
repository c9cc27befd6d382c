package input

import (
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/maistra/ior-labelsync/internal/scope"
)

// readMeshes finds the meshes as `ior run` does. A caller who only asks what is served can do without the right.
func (r reader) readMeshes(ctx context.Context) error {
	unread := scope.New(scope.Config{Scope: r.Scope, Policy: r.Policy, REST: r.Config})
	switch found, err := unread.Read(ctx); {
	case err == nil:
		r.setMeshes(found)
	case apierrors.IsForbidden(err) && (r.Diagnosis || r.RoutesOnly):
		r.refused(scope.ControlPlanes.Resource, metav1.NamespaceAll, err)
		r.setMeshes(unread)
	default:
		return err
	}
	return nil
}

// FindMeshes completes Objects that are from files. It takes the policy as scope.FromFiles does.
func (o *Objects) FindMeshes(policy scope.PolicyFile, overrides bool) error {
	found, err := scope.FromFiles(scope.Config{Scope: o.Scope, Policy: policy}, overrides, &o.inventory)
	if err == nil {
		found.AddNamespaces(o.Namespaces)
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
