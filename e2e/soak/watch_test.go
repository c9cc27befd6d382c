package soak

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	routev1 "github.com/openshift/api/route/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/tools/cache"
	watchtools "k8s.io/client-go/tools/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/maistra/ior-labelsync/e2e/internal/cluster"
)

// routeLog follows every Route through a watch, and knows which writes were the soak's own.
type routeLog struct {
	watcher watch.Interface
	events  chan watch.Event
	byName  map[object]*routev1.Route

	// written holds the resourceVersions that the soak wrote, and deleted the Routes that it deleted.
	written sets.Set[string]
	deleted sets.Set[types.UID]
	// planted are the Routes that the soak made, and sawDeparture those that existed while leaver was away.
	planted, sawDeparture map[types.UID]bool
	// gone holds the last state of each Route that has been deleted.
	gone map[types.UID]deletion
	// bearers holds the Routes on which each foreign label has been seen.
	bearers map[label][]*routev1.Route

	// reads holds a replica.read for each Route, as of the first request to delete it.
	reads sync.Map
}

type deletion struct {
	route *routev1.Route
	at    time.Time
}

type label struct{ key, value string }

func newRouteLog() *routeLog {
	return &routeLog{
		byName: map[object]*routev1.Route{}, written: sets.New[string](), deleted: sets.New[types.UID](),
		planted: map[types.UID]bool{}, sawDeparture: map[types.UID]bool{},
		gone: map[types.UID]deletion{}, bearers: map[label][]*routev1.Route{},
	}
}

// existsOrJustDid reports whether a controller's cache may still hold a Route.
func (l *routeLog) existsOrJustDid(uid types.UID) bool {
	d, deleted := l.gone[uid]
	return !deleted || time.Since(d.at) < grace
}

// isOurs reports whether a controller made a Route for a Gateway, outside the intruder's namespace.
func (l *routeLog) isOurs(r *routev1.Route) bool {
	_, claimed := claimOf(r)
	return claimed && !l.planted[r.UID] && r.Namespace != intruder
}

// rivalOf returns a Route by which another team has a claim's host in a namespace, or nil.
func (l *routeLog) rivalOf(c claim, namespace string) *routev1.Route {
	for _, r := range l.byName {
		if its, _ := claimOf(r); r.Namespace == namespace && r.Spec.Host == routeHost(c.host) && l.isOurs(r) && !oneTeam(its, c) {
			return r
		}
	}
	return nil
}

// othersForHostOf returns a team's other Routes for a Route's host. Among
// them are those that the soak has just deleted, which the controller may not know.
func (l *routeLog) othersForHostOf(r *routev1.Route) []*routev1.Route {
	all := slices.Collect(maps.Values(l.byName))
	for uid, d := range l.gone {
		if l.deleted.Has(uid) && l.existsOrJustDid(uid) {
			all = append(all, d.route)
		}
	}
	c, _ := claimOf(r)
	return slices.DeleteFunc(all, func(other *routev1.Route) bool {
		its, claimed := claimOf(other)
		return !claimed || !oneTeam(its, c) || l.planted[other.UID] || other.UID == r.UID || other.Spec.Host != r.Spec.Host && its != c
	})
}

// readBeforeDelete returns the oldest world that the deleter of a Route may have found in its live read of a Gateway.
func (l *routeLog) readBeforeDelete(uid types.UID, gateway object) int {
	reads, _ := l.reads.Load(uid)
	byGateway, _ := reads.(map[object]int)
	return byGateway[gateway]
}

// watchRoutes lists the Routes, and watches from there. It takes any difference
// from what it last saw for the controllers' work.
func (s *soak) watchRoutes() {
	clients, err := dynamic.NewForConfig(s.cluster.Config)
	s.must(err)
	routes := clients.Resource(cluster.Route.GroupVersion().WithResource("routes"))
	list, err := routes.List(s.Context(), metav1.ListOptions{})
	s.must(err)
	missing := sets.KeySet(s.routes.byName)
	var changed []*routev1.Route
	for i := range list.Items {
		r := s.decode(&list.Items[i])
		old := s.routes.byName[nameOf(r)]
		if old != nil && old.UID == r.UID {
			missing.Delete(nameOf(r))
		}
		if old == nil || old.ResourceVersion != r.ResourceVersion {
			changed = append(changed, r)
		}
	}
	// The order is lost, so a Route that took another's place is judged first.
	for _, r := range changed {
		old := s.routes.byName[nameOf(r)]
		if old != nil && old.UID != r.UID {
			s.observe(watch.Deleted, old)
			missing.Delete(nameOf(r))
		} else if sameToUsers(write{old, r}) {
			// Several writes may have cancelled out, which would look like a needless one.
			s.routes.written.Insert(r.ResourceVersion)
		}
		s.observe(watch.Modified, r)
	}
	for name := range missing {
		s.observe(watch.Deleted, s.routes.byName[name])
	}

	watcher, err := watchtools.NewRetryWatcherWithContext(s.Context(), list.GetResourceVersion(), &cache.ListWatch{WatchFuncWithContext: routes.Watch})
	s.must(err)
	events := make(chan watch.Event, 10000)
	s.routes.watcher, s.routes.events = watcher, events
	go func() {
		for event := range watcher.ResultChan() {
			events <- event
		}
	}()
}

// audit judges the events that have come. It runs between edits, so the model knows of every one that could have caused them.
func (s *soak) audit() {
	for len(s.routes.events) > 0 {
		event := <-s.routes.events
		if event.Type == watch.Error {
			s.must(fmt.Errorf("the watch of Routes: %w", apierrors.FromObject(event.Object)))
		}
		s.observe(event.Type, s.decode(event.Object.(*unstructured.Unstructured)))
	}
	if s.Failed() {
		s.must(errors.New("a replica misbehaved"))
	}
}

func (s *soak) observe(event watch.EventType, r *routev1.Route) {
	l, name := s.routes, nameOf(r)
	w, own := write{l.byName[name], r}, l.written.Has(r.ResourceVersion)
	if event == watch.Deleted {
		w, own = write{before: r}, l.deleted.Has(r.UID)
	}
	s.trace("%s of Route %v, by the soak: %t, %s", w.verb(), name, own, summary{r})
	if !own {
		s.count(w.verb(), 1)
		if err := s.judge(w); err != nil {
			c, _ := claimOf(r)
			now := s.model.now()
			s.must(fmt.Errorf("%s of %v: %w\nbefore: %s\nafter: %s\nGateway: %+v\npolicy: %s",
				w.verb(), name, err, describe(w.before), describe(w.after), now.gateways[c.gateway], now.policyOf(c.gateway).text))
		}
	}
	if w.after == nil {
		delete(l.byName, name)
		l.gone[r.UID] = deletion{r, time.Now()}
		return
	}
	l.byName[name] = r
	for key, value := range only(r.Labels, isForeign) {
		if w.before == nil || w.before.Labels[key] != value || w.handsOver() {
			l.bearers[label{key, value}] = append(l.bearers[label{key, value}], r)
		}
	}
}

// catchUp judges every write that has been made so far. A watch keeps to their
// order, so it makes one more, outside the mesh, and waits for that.
func (s *soak) catchUp() {
	marker := object{metav1.NamespaceDefault, "marker"}
	s.deleteRoute(s.cluster, marker)
	uid := s.plant(s.cluster, "soak", newRoute(marker, "marker"))
	s.await(func() error {
		if r := s.routes.byName[marker]; r == nil || r.UID != uid {
			return errors.New("the watch of Routes has stalled")
		}
		return nil
	})
}

// plant creates a Route, and returns its UID, or "" if the name is taken.
func (s *soak) plant(as *cluster.Cluster, manager string, r *routev1.Route) types.UID {
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(r)
	s.must(err)
	u := &unstructured.Unstructured{Object: fields}
	u.SetGroupVersionKind(cluster.Route)
	if err := as.Client.Create(s.Context(), u, client.FieldOwner(manager)); err != nil {
		s.must(client.IgnoreAlreadyExists(err))
		return ""
	}
	s.routes.written.Insert(u.GetResourceVersion())
	s.routes.planted[u.GetUID()] = true
	return u.GetUID()
}

// patchRoute does nothing if the Route is gone, or is not at a version that the patch names.
func (s *soak) patchRoute(name object, patch string) {
	u := cluster.Ref(cluster.Route, name.namespace, name.name)
	if err := s.cluster.Patch(s.Context(), u, patch); err == nil {
		s.routes.written.Insert(u.GetResourceVersion())
	} else if !apierrors.IsConflict(err) {
		s.must(client.IgnoreNotFound(err))
	}
}

func (s *soak) deleteRoute(as *cluster.Cluster, name object) {
	u, err := as.Get(s.Context(), cluster.Ref(cluster.Route, name.namespace, name.name))
	if err == nil {
		err = as.Client.Delete(s.Context(), u, client.Preconditions{UID: new(u.GetUID())})
	}
	if err == nil {
		s.routes.deleted.Insert(u.GetUID())
	} else if !apierrors.IsConflict(err) {
		s.must(client.IgnoreNotFound(err))
	}
}

func (s *soak) decode(u *unstructured.Unstructured) *routev1.Route {
	r := &routev1.Route{}
	s.must(runtime.DefaultUnstructuredConverter.FromUnstructured(u.Object, r))
	r.ManagedFields = nil
	return r
}

func newRoute(name object, service string) *routev1.Route {
	return &routev1.Route{
		ObjectMeta: metav1.ObjectMeta{Namespace: name.namespace, Name: name.name},
		Spec:       routev1.RouteSpec{To: routev1.RouteTargetReference{Kind: "Service", Name: service}},
	}
}

func nameOf(r *routev1.Route) object { return object{r.Namespace, r.Name} }

// summary prints what the model judges of a Route.
type summary struct{ *routev1.Route }

func (r summary) String() string {
	c, _ := claimOf(r.Route)
	return fmt.Sprintf("%.8s for %v %s, to %s, %+v, labels %v, allowlists %q and %q",
		r.UID, c.gateway, c.host, r.Spec.To.Name, specOf(r.Route), cluster.Labels(r), r.Annotations[ipAllowlist], r.Annotations[ipWhitelist])
}

func describe(r *routev1.Route) string {
	text, _ := json.Marshal(r) // a Route always encodes
	return string(text)
}
