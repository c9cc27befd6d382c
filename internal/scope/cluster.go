package scope

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	utilruntime "k8s.io/apimachinery/pkg/util/runtime"

	"golang.org/x/exp/maps"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/tools/pager"

	"github.com/maistra/ior-labelsync/internal/kube"
)

// Read returns another Set with the same flags, and with the objects that the API server has now. If a right that it
// needs is missing, the error names it, and is a Forbidden one.
func (s *Set) Read(ctx context.Context) (*Set, error) {
	client, err := dynamic.NewForConfig(s.config.REST)
	if err != nil {
		return nil, err
	}
	var objects []*object
	read, err := gather(client, s.config.Scope, func(c kindClient) error {
		return pager.New(func(ctx context.Context, opts metav1.ListOptions) (runtime.Object, error) {
			return c.List(ctx, opts)
		}).EachListItem(ctx, metav1.ListOptions{}, func(item runtime.Object) error {
			objects = append(objects, c.parse(item))
			return nil
		})
	})
	if err != nil {
		return nil, err
	}
	current := New(s.config)
	current.put(read, objects, time.Now())
	return current, nil
}

// gather calls list for each kind that the flags call for. To find meshes it needs every right but that to the locks,
// for each API that is installed. With a scope flag it reads what it may, since the flags say what is served.
func gather(client dynamic.Interface, flags Scope, list func(kindClient) error) (read available, failed error) {
	served := func(kind *Kind) (some bool) {
		if failed != nil {
			return false
		}
		err := list(kindClient{client, kind, metav1.NamespaceAll})
		if some = err == nil; apierrors.IsForbidden(err) && kind.namespaced && !flags.FindsMeshes {
			for _, namespace := range sets.List(flags.Trusted.Clone().Insert(flags.Namespaces...).Delete(metav1.NamespaceAll)) {
				if err = list(kindClient{client, kind, namespace}); err != nil && !apierrors.IsForbidden(err) {
					break
				}
				some = some || err == nil
			}
		}
		switch {
		case err == nil || apierrors.IsNotFound(err):
		case !apierrors.IsForbidden(err):
			failed = fmt.Errorf("list %s: %w", kind.Resource.GroupResource(), err)
		case flags.FindsMeshes && kind != locks:
			failed = fmt.Errorf("the meshes cannot be found without the right to list %s in all namespaces; grant it, as the"+
				" ClusterRole ior-meshes does, or give a scope flag such as --namespaces: %w", kind.Resource.GroupResource(), err)
		}
		return some
	}
	read.live = true
	if len(flags.Kinds) > 0 && served(ControlPlanes) {
		read.installed = true
		served(rolls)
		served(locks)
	}
	if len(flags.Kinds) > 0 && served(Istios) {
		read.installed = true
		served(revisions)
	}
	read.allNamespaces = (read.installed || len(flags.NamespaceSelectors) > 0) && served(namespaces)
	return read, failed
}

// kindClient lists and watches the objects of a kind that matter, in one namespace or in all.
type kindClient struct {
	client    dynamic.Interface
	kind      *Kind
	namespace string
}

// named limits a request to one name, unless that is "". A role that is limited to the name allows no other request.
func named(name string, opts metav1.ListOptions) metav1.ListOptions {
	if name != "" {
		opts.FieldSelector = fields.OneTermEqualSelector("metadata.name", name).String()
	}
	return opts
}

// List fails with NotFound if the API is not installed, whatever the caller's rights.
func (c kindClient) List(ctx context.Context, opts metav1.ListOptions) (*unstructured.UnstructuredList, error) {
	ctx, cancel := context.WithTimeout(ctx, kube.RequestTimeout)
	defer cancel()
	list, err := c.client.Resource(c.kind.Resource).Namespace(c.namespace).List(ctx, named(c.kind.only, opts))
	if apierrors.IsForbidden(err) && kube.LacksAPI(ctx, c.client, c.kind.Resource, err) {
		err = apierrors.NewNotFound(c.kind.Resource.GroupResource(), "")
	}
	return list, err
}

func (c kindClient) Watch(ctx context.Context, opts metav1.ListOptions) (watch.Interface, error) {
	return c.client.Resource(c.kind.Resource).Namespace(c.namespace).Watch(ctx, named(c.kind.only, opts))
}

func (c kindClient) parse(obj runtime.Object) *object {
	d, _ := kube.DocumentFromUnstructured(obj.(*unstructured.Unstructured)) // the API server has checked the metadata
	return parse(c.kind, d, true)
}

// Watch keeps the Set in step with the cluster until ctx ends. It calls done after each update, or with the reason why
// there was none. Call it once.
func (s *Set) Watch(ctx context.Context, client dynamic.Interface, done func(error)) {
	w := &watcher{outcomes: map[kindClient]error{}, pending: map[id]*object{}, changed: make(chan struct{}, 1)}
	for ctx.Err() == nil {
		var lockExpired <-chan time.Time
		read, objects, err := w.take(ctx, client, s.config.Scope)
		if err == nil {
			if next := s.put(read, objects, time.Now()); !next.IsZero() {
				lockExpired = time.After(time.Until(next))
			}
		}
		if !errors.Is(err, errUnlisted) {
			done(err)
		}
		select {
		case <-w.changed:
			if err == nil {
				time.Sleep(50 * time.Millisecond) // so that one update takes in a burst, such as the members of a new mesh
			}
		case <-lockExpired:
		case <-ctx.Done():
		}
	}
}

var errUnlisted = errors.New("the first list is under way")

// watcher starts each watch when it is first needed, and collects their events.
type watcher struct {
	changed chan struct{}

	mu sync.Mutex
	// outcomes says how the list of each watch went.
	outcomes map[kindClient]error
	// pending has the latest version of each object that has changed since take.
	pending map[id]*object
}

// take returns the pending objects, once every kind that is needed has been listed.
func (w *watcher) take(ctx context.Context, client dynamic.Interface, flags Scope) (available, []*object, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	read, err := gather(client, flags, func(c kindClient) error {
		if _, started := w.outcomes[c]; !started {
			w.outcomes[c] = errUnlisted
			go w.follow(ctx, c)
		}
		return w.outcomes[c]
	})
	if err != nil {
		return read, nil, err
	} else if len(flags.NamespaceSelectors) > 0 && !read.allNamespaces {
		return read, nil, errors.New("namespaces cannot be selected by label without the right to list and watch them")
	}
	objects := maps.Values(w.pending)
	w.pending = map[id]*object{}
	return read, objects, nil
}

// record takes in what one watch has learnt.
func (w *watcher) record(c kindClient, outcome error, objects ...*object) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.outcomes[c] = outcome
	for _, o := range objects {
		w.pending[o.id()] = o
	}
	select {
	case w.changed <- struct{}{}:
	default:
	}
}

// follow runs one watch until ctx ends.
func (w *watcher) follow(ctx context.Context, c kindClient) {
	// known is the objects that exist. It is nil until they have been listed.
	var known sets.Set[id]
	kube.Watch[*unstructured.UnstructuredList, *object]{
		Client: c, Slim: c.parse,
		Listed: func(all []*object, _ string) {
			w.record(c, nil, append(kube.Map(known.UnsortedList(), id.deletion), all...)...)
			known = sets.New(kube.Map(all, (*object).id)...)
		},
		Set: func(o *object) {
			known.Insert(o.id())
			w.record(c, nil, o)
		},
		Deleted: func(o *object) {
			known.Delete(o.id())
			w.record(c, nil, o.id().deletion())
		},
		Failed: func(err error) {
			if known != nil && !apierrors.IsNotFound(err) {
				utilruntime.HandleError(err) // what was read before still counts, unless the API has been removed
				return
			}
			w.record(c, err, kube.Map(known.UnsortedList(), id.deletion)...)
			maps.Clear(known)
			if c.namespace != metav1.NamespaceAll && apierrors.IsForbidden(err) {
				// There may be many such watches, so each asks seldom.
				select {
				case <-time.After(time.Minute):
				case <-ctx.Done():
				}
			}
		},
	}.Run(ctx)
}
