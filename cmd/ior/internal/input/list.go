package input

import (
	"context"
	"fmt"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"

	"github.com/maistra/ior-labelsync/internal/kube"
)

// pageSize is kubectl's.
const pageSize = 500

// reader is one reading of a Cluster.
type reader struct {
	Cluster
	*Objects
	Dynamic  dynamic.Interface
	metadata metadata.Interface
	raw      rest.Interface
	// turn is held by the one step that may use Objects. A step gives it up while it waits for a list.
	turn *sync.Mutex
}

// newReader returns a reader whose turn the caller holds.
func newReader(c Cluster, o *Objects) (r reader, err error) {
	r = reader{Cluster: c, Objects: o, turn: &sync.Mutex{}}
	r.turn.Lock()
	if r.raw, err = rest.UnversionedRESTClientFor(dynamic.ConfigFor(c.Config)); err != nil {
		return r, err
	}
	r.Dynamic = dynamic.New(r.raw)
	r.metadata, err = metadata.NewForConfig(c.Config)
	return r, err
}

// step reads one part of the Objects.
type step func(context.Context) error

// together runs steps at once, and returns the error of the first in their order that has one.
func (r reader) together(ctx context.Context, steps ...step) error {
	errs := make([]error, len(steps))
	var group wait.Group
	for i := range steps {
		i := i
		group.Start(func() {
			r.turn.Lock()
			defer r.turn.Unlock()
			errs[i] = steps[i](ctx)
		})
	}
	r.turn.Unlock()
	group.Wait()
	r.turn.Lock()
	for _, err := range errs {
		if err != nil {
			return err
		}
	}
	return nil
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

// listScope goes on without a namespace that may not be listed. If none may, that is an error, except in a diagnosis.
func (r reader) listScope(ctx context.Context, resource Resource, add store) error {
	var refusals []error
	for _, namespace := range r.Scope.Namespaces {
		if err := r.list(ctx, resource, namespace, add); apierrors.IsForbidden(err) {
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
	return r.listOnly(ctx, resource, r.trusted(r.Home).Insert(r.Home), add)
}

// listOnly lists those of namespaces that it may, and counts all others as unread.
func (r reader) listOnly(ctx context.Context, resource Resource, namespaces sets.Set[string], add store) error {
	r.unread(resource, metav1.NamespaceAll)
	r.readAlone[resource] = sets.New[string]()
	for _, namespace := range sets.List(namespaces) {
		if !r.Scope.Contains(namespace) {
			continue
		}
		switch err := r.list(ctx, resource, namespace, add); {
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

// list stores the objects of one namespace. One that does not decode gets a note.
func (r reader) list(ctx context.Context, resource Resource, namespace string, add store) error {
	return r.listMatching(ctx, resource, namespace, "", add)
}

func (r reader) listMatching(ctx context.Context, resource Resource, namespace, selector string, add store) error {
	fetch := r.fetch
	if resource == Namespaces || resource == kube.Pods {
		fetch = r.fetchMetadata
	}
	return r.listPages(ctx, fetch, resource, namespace, selector, add)
}

type fetcher func(context.Context, Resource, string, metav1.ListOptions) (page, error)

func (r reader) listPages(ctx context.Context, fetch fetcher, resource Resource, namespace, selector string, add store) error {
	for options := (metav1.ListOptions{Limit: pageSize, LabelSelector: selector}); ; {
		r.turn.Unlock()
		page, err := fetch(ctx, resource, namespace, options)
		r.turn.Lock()
		if err != nil {
			return fmt.Errorf("list %s: %w", resource.GroupResource(), err)
		}
		for i := range page.Items {
			d := &page.Items[i]
			// An invalid Gateway reports itself, as a finding.
			if err := add(r.Objects, d); err != nil && d.Kind != "Gateway" {
				r.note("%s %s cannot be read: %v", resource.GroupResource(), keyOf(d), err)
			}
		}
		if options.Continue = page.Continue; options.Continue == "" {
			return nil
		}
	}
}

type page struct {
	metav1.ListMeta `json:"metadata"`
	Items           []kube.Document `json:"items"`
}

// fetch decodes a page once. A dynamic client would build a map of each object, to be converted again.
func (r reader) fetch(ctx context.Context, resource Resource, namespace string, options metav1.ListOptions) (page, error) {
	root := dynamic.LegacyAPIPathResolverFunc(resource.GroupVersion().WithKind(""))
	result := r.raw.Get().AbsPath(root, resource.Group, resource.Version).Namespace(namespace).Resource(resource.Resource).
		SpecificallyVersionedParams(&options, metav1.ParameterCodec, metav1.SchemeGroupVersion).Do(ctx)
	if err := result.Error(); err != nil {
		return page{}, err
	}
	text, _ := result.Raw() // its error is the one above
	return kube.Decode[page](text)
}

func (r reader) fetchMetadata(ctx context.Context, resource Resource, namespace string, options metav1.ListOptions) (page, error) {
	list, err := r.metadata.Resource(resource).Namespace(namespace).List(ctx, options)
	if err != nil {
		return page{}, err
	}
	p := page{ListMeta: list.ListMeta, Items: make([]kube.Document, len(list.Items))}
	for i := range list.Items {
		p.Items[i].ObjectMeta = list.Items[i].ObjectMeta
	}
	return p, nil
}
