package input

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/workqueue"

	"github.com/maistra/ior-labelsync/internal/kube"
	"github.com/maistra/ior-labelsync/internal/route"
)

// pageSize is kubectl's.
const pageSize = 500

// reader is one reading of a Cluster.
type reader struct {
	Cluster
	*Objects
	ctx    context.Context
	client *kube.Connection
	// turn is held by the one step that may use Objects. A step gives it up while it waits for an answer.
	turn *sync.Mutex
}

// step reads one part of the Objects.
type step func() error

// forEach returns a step for each of items.
func forEach[T any](items []T, read func(T) error) []step {
	return kube.Map(items, func(item T) step { return func() error { return read(item) } })
}

// together runs steps at once, and returns the error of the first in their order that has one.
func (r reader) together(steps ...step) error {
	errs := make([]error, len(steps))
	r.turn.Unlock()
	defer r.turn.Lock()
	workqueue.ParallelizeUntil(context.Background(), len(steps), len(steps), func(i int) {
		r.turn.Lock()
		defer r.turn.Unlock()
		errs[i] = steps[i]()
	})
	return kube.Or(errs...)
}

func (r reader) unread(resource Resource, namespace string) {
	r.Unread[resource] = r.Unread[resource].Union(sets.New(namespace))
}

// refused notes a missing right. A diagnosis has one note for all of them.
func (r reader) refused(resource Resource, namespace string, err error) {
	r.unread(resource, namespace)
	r.Refused.Insert(resource)
	if !r.Diagnosis {
		r.note("%v", err)
	}
}

// noteRefused gives a diagnosis one note, however many rights are missing.
func (r reader) noteRefused() {
	if !r.Diagnosis || r.Refused.Len() == 0 {
		return
	}
	kinds, read := sets.New[string](), sets.New[string]()
	for resource := range r.Refused {
		kinds.Insert(resource.Resource)
		read = read.Union(r.readAlone[resource])
	}
	text := "you may not list " + strings.Join(sets.List(kinds), ", ") + " everywhere"
	if read.Len() > 0 {
		text += ", so this uses what you may read in " + route.Some(sets.List(read))
	}
	r.note("%s", text)
}

// listAPI is listScope under whichever version is served. What it could not read is filed under the newest.
func (r reader) listAPI(api *kube.API) error {
	return api.Try(func(served Resource) error {
		err := r.listScope(served)
		r.Unread[api.Newest()], r.readAlone[api.Newest()] = r.Unread[served], r.readAlone[served]
		return err
	})
}

// listScope goes on without a namespace that may not be listed. If none may, that is an error, except in a diagnosis.
func (r reader) listScope(resource Resource) error {
	var refusals []error
	for _, namespace := range r.Scope.Namespaces {
		if err := r.list(resource, namespace); apierrors.IsForbidden(err) {
			refusals = append(refusals, err)
			r.refused(resource, namespace, err)
		} else if err != nil {
			return err
		}
	}
	switch {
	case len(refusals) < len(r.Scope.Namespaces):
		return nil
	case !r.Diagnosis:
		return fmt.Errorf("%w; --namespaces and --controllers narrow what is read", refusals[0])
	case !r.Scope.Contains(metav1.NamespaceAll):
		return nil
	}
	return r.listOnly(resource, sets.New(r.Home).Union(r.Meshes.Settings(r.Home).Trusted))
}

// listOnly lists those of namespaces that it may, and counts all others as unread.
func (r reader) listOnly(resource Resource, namespaces sets.Set[string]) error {
	r.unread(resource, metav1.NamespaceAll)
	r.readAlone[resource] = sets.New[string]()
	for _, namespace := range sets.List(namespaces) {
		if !r.Scope.Contains(namespace) {
			continue
		}
		switch err := r.list(resource, namespace); {
		case err == nil:
			r.readAlone[resource].Insert(namespace)
		case apierrors.IsForbidden(err):
			r.Refused.Insert(resource)
		default:
			return err
		}
	}
	return nil
}

// list stores the objects of one of kinds in one namespace. One that does not decode gets a note.
func (r reader) list(resource Resource, namespace string) error {
	kind, _ := kube.Find(kinds, func(k kind) bool { return k.resource.GroupResource() == resource.GroupResource() })
	q := query{resource: resource, namespace: namespace, metadataOnly: resource == kube.Namespaces || resource == kube.Pods}
	return r.visit(q, func(d *kube.Document) {
		// An invalid Gateway reports itself, as a finding.
		if err := kind.add(r.Objects, d); err != nil && kind.name != "Gateway" {
			r.note("%s %s cannot be read: %v", resource.GroupResource(), kube.KeyOf(d), err)
		}
	})
}

// listDocuments is how Documents lists what it lacks.
func (r reader) listDocuments(api *kube.API, namespace string) error {
	return api.Try(func(served Resource) error {
		q := query{resource: served, namespace: namespace, metadataOnly: api == Secrets || api == ConfigMaps}
		return r.visit(q, func(d *kube.Document) { r.keep(api, *d) })
	})
}

// query says what to list.
type query struct {
	resource            Resource
	namespace, selector string
	metadataOnly        bool
}

type page[T any] struct {
	metav1.ListMeta `json:"metadata"`
	Items           []*T `json:"items"`
}

// visit calls each for the objects of a query, a page at a time.
func (r reader) visit(q query, each func(*kube.Document)) error {
	for options := (metav1.ListOptions{Limit: pageSize, LabelSelector: q.selector}); ; {
		request := r.client.Request(http.MethodGet, q.resource, q.namespace).
			SpecificallyVersionedParams(&options, metav1.ParameterCodec, metav1.SchemeGroupVersion)
		if q.metadataOnly {
			request.SetHeader("Accept", "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json")
		}
		found, err := fetch[page[kube.Document]](r, request)
		if err != nil {
			return fmt.Errorf("list %s: %w", q.resource.GroupResource(), err)
		}
		for _, d := range found.Items {
			each(d)
		}
		if options.Continue = found.Continue; options.Continue == "" {
			return nil
		}
	}
}

// fetch sends a request and decodes the answer. Other steps have their turn meanwhile.
func fetch[T any](r reader, request *rest.Request) (answer T, err error) {
	r.turn.Unlock()
	defer r.turn.Lock()
	result := request.Do(r.ctx)
	if err := result.Error(); err != nil {
		return answer, err
	}
	text, _ := result.Raw() // its error is the one above
	return kube.Decode[T](text)
}
