package input

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/maistra/ior-labelsync/internal/kube"
	routestore "github.com/maistra/ior-labelsync/internal/store"
)

// readStore reads what the controllers remember of earlier Routes, which new ones start with.
func (r reader) readStore(ctx context.Context) error {
	if len(r.Gateways)+len(r.APIGateways) == 0 {
		return nil
	}
	r.turn.Unlock()
	items, err := kube.List(ctx, r.Dynamic, kube.ConfigMaps, r.StoreNamespace, metav1.ListOptions{})
	r.turn.Lock()
	configMaps := make([]*corev1.ConfigMap, len(items))
	for i := 0; i < len(items) && err == nil; i++ {
		configMaps[i] = &corev1.ConfigMap{}
		err = runtime.DefaultUnstructuredConverter.FromUnstructured(items[i].Object, configMaps[i])
	}
	switch {
	case err == nil:
		var damaged []error
		r.Store, damaged = routestore.Read(configMaps)
		for _, damage := range damaged {
			r.note("%v", damage)
		}
	case !apierrors.IsForbidden(err):
		return err
	case !r.Diagnosis:
		// A diagnosis is about the Routes that exist.
		r.note("the ConfigMaps in %s may not be listed, so a new Route may get more than is shown: "+
			"the labels, allowlist and TLS that others gave its host before; "+
			"--leader-elect-namespace names the controller's namespace", r.StoreNamespace)
	}
	return nil
}
