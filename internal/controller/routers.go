package controller

import (
	"context"
	"encoding/json"
	"errors"
	"reflect"
	"sync/atomic"

	"golang.org/x/exp/maps"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/maistra/ior-labelsync/internal/kube"
	"github.com/maistra/ior-labelsync/internal/routers"
)

// routerWatch is the routers.Reader of a cluster. If the routers cannot be read, the controllers go on, with a Set that says so.
type routerWatch struct {
	wiring     *Wiring
	namespaces *kube.NamespacedInformer
	// followers are told the namespace whose Routes may have other routers now, or metav1.NamespaceAll.
	followers []func(namespace string)
	// state is nil until the first lists have ended, well or not.
	state atomic.Pointer[routerState]
}

// routerState is what is known of the routers.
type routerState struct {
	routers map[string]routers.Router
	// unreadable says why there may be others.
	unreadable string
	lacksAPI   bool
}

// stateOf returns the state of a cluster that has these IngressControllers.
func stateOf(controllers []unstructured.Unstructured) routerState {
	state := routerState{routers: map[string]routers.Router{}}
	if len(controllers) == 0 {
		state.unreadable = routers.NoneJustNow
	}
	for _, u := range controllers {
		doc, _ := json.Marshal(u.Object) // it was just read from JSON
		if router, err := routers.Parse(doc); err == nil {
			state.routers[u.GetName()] = router
		} else if cause := routers.Unparsed(u.GetName(), err); cause > state.unreadable {
			state.unreadable = cause // always the same one of several, so that a warning does not change
		}
	}
	return state
}

func (s routerState) set(namespaceLabels func(string) (labels.Set, bool)) *routers.Set {
	if s.lacksAPI {
		return nil
	}
	return &routers.Set{Routers: s.routers, NamespaceLabels: namespaceLabels, Incomplete: s.unreadable != "", Unreadable: s.unreadable}
}

// newRouterWatch returns a routerWatch that reads nothing until run.
func newRouterWatch(wiring *Wiring) (_ *routerWatch, err error) {
	w := &routerWatch{wiring: wiring}
	if w.namespaces, err = wiring.Namespaces(); err != nil {
		return nil, err
	}
	w.namespaces.OnChange(func(old, now metav1.Object, initial bool) {
		relabelled := now != nil && !initial && (old == nil || !labels.Equals(old.GetLabels(), now.GetLabels()))
		if relabelled && w.Cached().SelectsByNamespace() {
			w.tell(now.GetName())
		}
	})
	return w, nil
}

func (w *routerWatch) tell(namespace string) {
	for _, changed := range w.followers {
		changed(namespace)
	}
}

// run watches until ctx ends.
func (w *routerWatch) run(ctx context.Context) {
	kube.WaitUntil(ctx.Done(), func() bool { return w.namespaces.HasSynced() || w.namespaces.Failure() != nil })
	if !w.namespaces.HasSynced() {
		go func() {
			if kube.WaitUntil(ctx.Done(), w.namespaces.HasSynced) {
				w.tell(metav1.NamespaceAll) // until now, each Namespace was assumed to match
			}
		}()
	}

	// The operator updates the conditions in the status far more often than what we read.
	publish := func(now routerState) (changed bool) {
		if changed = !reflect.DeepEqual(w.state.Swap(&now), &now); changed {
			w.tell(metav1.NamespaceAll)
		}
		return changed
	}
	byName := map[string]unstructured.Unstructured{}
	set := func(changed ...*unstructured.Unstructured) {
		for _, u := range changed {
			byName[u.GetName()] = *u
		}
		publish(stateOf(maps.Values(byName)))
	}
	client, config := w.wiring.Reader, w.wiring.config
	kube.Watch[*unstructured.UnstructuredList, *unstructured.Unstructured]{
		Client: client.Resource(routers.Resource).Namespace(routers.Namespace),
		Listed: func(all []*unstructured.Unstructured, _ string) {
			maps.Clear(byName)
			set(all...)
		},
		Set: func(u *unstructured.Unstructured) { set(u) },
		Deleted: func(u *unstructured.Unstructured) {
			delete(byName, u.GetName())
			set()
		},
		Failed: func(err error) {
			if !apierrors.IsForbidden(err) && !apierrors.IsNotFound(err) && w.state.Load() != nil {
				utilruntime.HandleError(err) // it is the API server's, and changes nothing of what was known
				return
			}
			now := routerState{unreadable: routers.Unreadable(err, config.RoutersOff)}
			now.lacksAPI = kube.LacksAPI(ctx, client, routers.Resource, err)
			if publish(now) && !now.lacksAPI {
				config.Log.Error(errors.New(now.unreadable), "The routers cannot be read, so the policy withholds no label from a Route")
			}
		},
	}.Run(ctx)
}

// Cached implements routers.Reader.
func (w *routerWatch) Cached() *routers.Set {
	state := kube.Or(w.state.Load(), &routerState{unreadable: routers.Unreadable(nil, "")})
	return state.set(func(name string) (labels.Set, bool) {
		obj := w.namespaces.Get(key{Name: name})
		if obj == nil {
			return nil, false
		}
		return obj.GetLabels(), true
	})
}

// Live implements routers.Reader.
func (w *routerWatch) Live(ctx context.Context, namespaces []string) (*routers.Set, error) {
	items, err := kube.List(ctx, w.wiring.Reader, routers.Resource, routers.Namespace, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	read := map[string]labels.Set{}
	set := stateOf(items).set(func(name string) (labels.Set, bool) {
		found, known := read[name]
		return found, known
	})
	for i := 0; i < len(namespaces) && set.SelectsByNamespace(); i++ {
		if u, err := kube.Get(ctx, w.wiring.Reader, kube.Namespaces, key{Name: namespaces[i]}); u != nil {
			read[namespaces[i]] = u.GetLabels()
		} else if err != nil && !apierrors.IsForbidden(err) {
			return nil, err
		}
	}
	return set, nil
}
