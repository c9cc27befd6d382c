package input

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/maistra/ior-labelsync/internal/kube"
	routestore "github.com/maistra/ior-labelsync/internal/store"
)

// readStore reads what the controllers remember of earlier Routes, which new ones start with.
func (r reader) readStore(ctx context.Context) error {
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
		r.setStore(configMaps)
	case !apierrors.IsForbidden(err):
		return err
	default:
		r.UnknownStore = fmt.Sprintf("you may not list the ConfigMaps in %s; %s", r.StoreNamespace, nameTheNamespace)
		// A diagnosis is about the Routes that exist.
		if !r.Diagnosis && len(r.Gateways)+len(r.APIGateways) > 0 {
			r.note("a new Route may get more than is shown, such as the labels, allowlist and TLS that others gave its host before: %s", r.UnknownStore)
		}
	}
	return nil
}

func (o *Objects) setStore(configMaps []*corev1.ConfigMap) {
	o.Store, o.DamagedStore = routestore.Read(configMaps)
	for _, damage := range o.DamagedStore {
		o.note("%v", damage)
	}
}

// chooseStore takes the store's ConfigMaps among the files. It leaves out any that a tenant could have planted.
func (d *decoder) chooseStore() {
	var chosen []*corev1.ConfigMap
	for _, found := range d.store {
		if found.Namespace == d.objects.ControllerNamespace {
			chosen = append(chosen, found)
		}
	}
	if len(chosen) < len(d.store) {
		d.objects.note("the store's ConfigMaps count only in namespace %s, and the others are skipped; %s", d.objects.ControllerNamespace, nameTheNamespace)
	}
	if len(chosen) > 0 {
		d.objects.setStore(chosen)
	}
}
