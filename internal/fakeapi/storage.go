package fakeapi

import (
	"fmt"
	"sort"
	"strconv"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
)

type key struct {
	resource        schema.GroupVersionResource
	namespace, name string
}

// firstVersion is later than the resource versions that test data names.
const firstVersion = 1000

// storage holds the objects, and every change to them. Nothing modifies an object once it is saved.
type storage struct {
	objects map[key]*unstructured.Unstructured
	// history has one change for each resource version after firstVersion.
	history []change
	// changed is closed, and replaced, at each change.
	changed chan struct{}
}

// change has nil for an object that did not exist before, or does not after.
type change struct {
	key           key
	before, after *unstructured.Unstructured
}

func newStorage() storage {
	return storage{objects: map[key]*unstructured.Unstructured{}, changed: make(chan struct{})}
}

func (s *storage) version() int { return firstVersion + len(s.history) }

// stamp returns a copy of u with the metadata that a server would set, but for the next resource version.
// A new object seems to have been made long ago, and after those before it.
func (s *storage) stamp(k key, u *unstructured.Unstructured) *unstructured.Unstructured {
	u = u.DeepCopy()
	u.SetAPIVersion(k.resource.GroupVersion().String())
	u.SetNamespace(k.namespace)
	old := s.objects[k]
	if old == nil {
		if u.GetUID() == "" {
			u.SetUID(types.UID(fmt.Sprint("uid-", s.version())))
		}
		u.SetCreationTimestamp(metav1.Unix(int64(s.version()), 0))
		return u
	}
	u.SetUID(old.GetUID())
	u.SetCreationTimestamp(old.GetCreationTimestamp())
	if len(u.GetManagedFields()) == 0 {
		u.SetManagedFields(old.GetManagedFields())
	}
	return u
}

// save gives u the next resource version and stores it, or deletes the object if u is nil.
func (s *storage) save(k key, u *unstructured.Unstructured) {
	s.history = append(s.history, change{key: k, before: s.objects[k], after: u})
	if u == nil {
		delete(s.objects, k)
	} else {
		u.SetResourceVersion(strconv.Itoa(s.version()))
		s.objects[k] = u
	}
	close(s.changed)
	s.changed = make(chan struct{})
}

// selection is what a list or a watch asks for. Its key has no name, and no namespace for all.
type selection struct {
	key
	labels labels.Selector
	fields fields.Selector
}

func everything(k key) selection {
	return selection{key: k, labels: labels.Everything(), fields: fields.Everything()}
}

func (s selection) has(k key, u *unstructured.Unstructured) bool {
	return u != nil && k.resource == s.resource && (s.namespace == "" || s.namespace == k.namespace) &&
		s.labels.Matches(labels.Set(u.GetLabels())) &&
		s.fields.Matches(fields.Set{"metadata.namespace": k.namespace, "metadata.name": k.name})
}

func (s *storage) list(selected selection) (items []*unstructured.Unstructured) {
	for k, u := range s.objects {
		if selected.has(k, u) {
			items = append(items, u)
		}
	}
	sort.Slice(items, func(i, j int) bool {
		return items[i].GetNamespace()+"/"+items[i].GetName() < items[j].GetNamespace()+"/"+items[j].GetName()
	})
	return items
}
