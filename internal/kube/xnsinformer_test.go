// xns-informer does not compile with the release's client-go.
//go:build !release

package kube_test

import (
	"context"
	"fmt"
	"math/rand"
	"sort"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	xns "github.com/maistra/xns-informer/pkg/informers"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/metadata/metadatainformer"
	"k8s.io/client-go/tools/cache"

	"github.com/maistra/ior-labelsync/internal/fakeapi"
	"github.com/maistra/ior-labelsync/internal/kube"
)

// delivery collects what an informer gives to a handler.
type delivery struct {
	mu     sync.Mutex
	events []string
}

func (d *delivery) note(verb string, obj any) {
	if last, unknown := obj.(cache.DeletedFinalStateUnknown); unknown {
		obj = last.Obj
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	pod := obj.(metav1.Object)
	d.events = append(d.events, fmt.Sprint(verb, " ", kube.KeyOf(pod), " ", pod.GetLabels()))
}

func (d *delivery) noteChange(old, now metav1.Object, _ bool) {
	switch {
	case old == nil:
		d.note("add", now)
	case now == nil:
		d.note("delete", old)
	default:
		d.note("update", now)
	}
}

// take returns the events since the last call. Namespaces have no order among them.
func (d *delivery) take() (events []string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	events, d.events = d.events, nil
	sort.Strings(events)
	return events
}

func TestOurInformerDeliversWhatXNSInformerDoesAsNamespacesJoinAndLeave(t *testing.T) {
	fakeapi.Run(t, func(t *testing.T) {
		api := fakeapi.New(t, map[string]schema.GroupVersionResource{"Pod": kube.Pods})
		observer, set, client := api.Observe(), xns.NewUninitializedNamespaceSet(), metadata.NewForConfigOrDie(api.REST())
		maistras := xns.NewMultiNamespaceInformer(set, 0, func(namespace string) cache.SharedIndexInformer {
			return metadatainformer.NewFilteredMetadataInformer(client, kube.Pods, namespace, 0, nil, nil).Informer()
		})
		factory := kube.NewInformerFactory(api.REST())
		informer, err := factory.Metadata(kube.Pods)
		if err != nil {
			t.Fatal(err)
		}
		theirs, ours := &delivery{}, &delivery{}
		informer.OnChange(ours.noteChange)
		if _, err := maistras.AddEventHandler(cache.ResourceEventHandlerFuncs{
			AddFunc:    func(obj any) { theirs.note("add", obj) },
			UpdateFunc: func(_, obj any) { theirs.note("update", obj) },
			DeleteFunc: func(obj any) { theirs.note("delete", obj) },
		}); err != nil {
			t.Fatal(err)
		}
		observer.Lead(func(ctx context.Context) { maistras.Run(ctx.Done()) })
		observer.Lead(func(ctx context.Context) { factory.Run(ctx.Done()) })

		random, namespaces, onJoin, onLeave := rand.New(rand.NewSource(1)), []string{"a", "b", "c", "d"}, 0, 0
		for step := 0; step < 300; step++ {
			namespace, name, action := namespaces[random.Intn(len(namespaces))], fmt.Sprint("pod-", random.Intn(3)), random.Intn(4)
			switch {
			case action == 0:
				random.Shuffle(len(namespaces), func(i, j int) { namespaces[i], namespaces[j] = namespaces[j], namespaces[i] })
				members := append([]string(nil), namespaces[:1+random.Intn(len(namespaces))]...)
				set.SetNamespaces(members)
				factory.SetNamespaces(members)
			case action == 1 && api.Get("Pod", namespace, name) != nil:
				api.Delete("Pod", namespace, name)
			default:
				api.Apply(fmt.Sprintf("{apiVersion: v1, kind: Pod, metadata: {namespace: %s, name: %s, labels: {step: '%d'}}}", namespace, name, step))
			}
			time.Sleep(time.Second)

			wantEvents, events, wantStored := theirs.take(), ours.take(), maistras.GetStore().ListKeys()
			var stored []string
			for _, namespace := range namespaces {
				for i := 0; i < 3; i++ {
					if name := (kube.Key{Namespace: namespace, Name: fmt.Sprint("pod-", i)}); informer.Get(name) != nil {
						stored = append(stored, name.String())
					}
				}
			}
			sort.Strings(wantStored)
			sort.Strings(stored)
			if diff := cmp.Diff(wantEvents, events) + cmp.Diff(wantStored, stored, cmpopts.EquateEmpty()); diff != "" {
				t.Fatalf("step %d (-xns-informer +ours):\n%s", step, diff)
			}
			if action == 0 && len(events) > 0 && events[0][0] == 'a' {
				onJoin++
			} else if action == 0 && len(events) > 0 {
				onLeave++
			}
		}
		if onJoin == 0 || onLeave == 0 {
			t.Errorf("%d joins and %d departures delivered anything, want some of each", onJoin, onLeave)
		}
	})
}
