package kube

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
)

// pods serves one Pod in each of the namespaces a and b, and refuses to list the namespace forbidden.
type pods string

func (namespace pods) List(context.Context, metav1.ListOptions) (*corev1.PodList, error) {
	if namespace == "forbidden" {
		return nil, apierrors.NewForbidden(corev1.Resource("pods"), "", errors.New("no"))
	}
	list := &corev1.PodList{}
	for _, in := range []pods{"a", "b"} {
		if namespace == in || namespace == metav1.NamespaceAll {
			list.Items = append(list.Items, corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: string(in), Name: "p"}})
		}
	}
	return list, nil
}

func (pods) Watch(context.Context, metav1.ListOptions) (watch.Interface, error) {
	return watch.NewFake(), nil
}

func watchPods() *NamespacedInformer {
	return newNamespaced(&InformerFactory{}, "pods", func(namespace string) Client[*corev1.PodList] { return pods(namespace) },
		func(pod *corev1.Pod) *corev1.Pod { return pod })
}

func TestAnInformerFollowsItsNamespaces(t *testing.T) {
	n := watchPods()
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	var mu sync.Mutex
	held := sets.New[string]()
	n.OnChange(func(old, now metav1.Object, _ bool) {
		mu.Lock()
		defer mu.Unlock()
		if now == nil {
			held.Delete(KeyOf(old).String())
		} else {
			held.Insert(KeyOf(now).String())
		}
	})
	if n.HasSynced() {
		t.Fatal("it has synced before it knows its namespaces")
	}
	stored := func() []string {
		return Filter([]string{"a/p", "b/p"}, func(name string) bool { return n.Get(Key{Namespace: name[:1], Name: "p"}) != nil })
	}

	for _, step := range []struct {
		namespaces []string
		want       string
	}{
		{[]string{"forbidden"}, "[] synced=false b=false failed=true"},
		{[]string{"forbidden", "a"}, "[a/p] synced=true b=false failed=true"},
		{[]string{"b"}, "[b/p] synced=true b=true failed=false"},
		{[]string{metav1.NamespaceAll}, "[a/p b/p] synced=true b=true failed=false"},
		{[]string{"a"}, "[a/p] synced=true b=false failed=false"},
		{nil, "[] synced=true b=false failed=false"},
	} {
		n.setNamespaces(ctx, sets.New(step.namespaces...))
		var got string
		err := wait.PollUntilContextTimeout(context.Background(), time.Millisecond, 20*time.Second, true, func(context.Context) (bool, error) {
			mu.Lock()
			defer mu.Unlock()
			got = fmt.Sprintf("%v synced=%v b=%v failed=%v", sets.List(held), n.HasSynced(), n.HasSyncedIn("b"), n.Failure() != nil)
			return got == step.want && held.Equal(sets.New(stored()...)), nil
		})
		if err != nil {
			t.Fatalf("%q: got %s with %q in the store, want %s", step.namespaces, got, stored(), step.want)
		}
	}
}
