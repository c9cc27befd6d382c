// Package ingress keeps the labels of the Routes that OpenShift makes from an Ingress in step with it, if the Ingress is
// annotated route.openshift.io/reconcile-labels: "true".
//
// For each such Ingress, the controller:
//
//  1. Plans its Routes' labels (plan.go), from managedFields and from what it has seen happen to them (index.go).
//  2. Reads the Ingress afresh if that calls for a write, and plans again.
//  3. Takes out of each Route's status the routers that it has left.
//  4. Takes out of the Ingress's status the routers that they have all left.
//
// Invariants:
//
//  1. Every label of the Ingress is on its Routes, with the Ingress's value. No policy applies, since from release 4.21
//     OpenShift copies them all too.
//  2. A label that the Ingress had and dropped leaves its Routes. Where that cannot be known, a guard raises KeyConflict.
//  3. Any other label that someone put on a Route stays, but for a tracking label that no router selects by.
//  4. Nothing but labels and status is written. OpenShift reverts any annotation that the Ingress lacks, so these Routes
//     cannot have the annotation that lists a Route's copies.
//  5. Nothing is written for an Ingress that has not opted in, or to a Route that was made from a Gateway.
package ingress

import (
	"context"
	"encoding/json"
	"strings"

	"golang.org/x/exp/maps"
	"golang.org/x/exp/slices"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/dynamic"

	"github.com/maistra/ior-labelsync/internal/engine"
	"github.com/maistra/ior-labelsync/internal/kube"
	"github.com/maistra/ior-labelsync/internal/route"
	"github.com/maistra/ior-labelsync/internal/routers"
)

// Controller carries out Plan for every Ingress.
type Controller struct {
	engine  *engine.Engine
	client  dynamic.Interface
	routers routers.Reader
	index   *index
}

// Watch returns the informer of Ingresses for New.
func Watch(f *kube.InformerFactory) (*kube.NamespacedInformer, error) {
	return kube.WatchObjects(f, Resource, "Ingress", func(full *kube.Document) *kube.Document {
		slim := &kube.Document{Status: full.Status, ObjectMeta: metav1.ObjectMeta{
			Namespace: full.Namespace, Name: full.Name, UID: full.UID, ResourceVersion: full.ResourceVersion, Labels: full.Labels,
		}}
		if value, ok := full.Annotations[route.ReconcileLabelsAnnotation]; ok {
			slim.Annotations = map[string]string{route.ReconcileLabelsAnnotation: value}
		}
		return slim
	})
}

// New registers the controller with its informers. ingresses delivers *kube.Document. reader may be nil.
func New(options engine.Options, ingresses kube.Informer, reader routers.Reader) (*Controller, error) {
	e, err := engine.New(engine.Config{Options: options, Name: "ingress", OwnerOf: OwnerOf})
	if err != nil {
		return nil, err
	}
	x := &index{ingresses: map[kube.Key]*kube.Document{}, routes: map[kube.Key]watchedRoute{}}
	kube.AddHandler(e.Caches, "Ingresses", ingresses, &x.mu, kube.Handler[*kube.Document]{Set: x.setIngress, Delete: x.deleteIngress})
	kube.AddHandler(e.Caches, "Routes of Ingresses", options.Routes, &x.mu, kube.Handler[*route.Route]{Set: x.setRoute, Delete: x.deleteRoute})
	return &Controller{engine: e, client: options.Client, routers: reader, index: x}, nil
}

// Run waits for the informers, reconciles every Ingress, and then follows
// changes until ctx ends. It returns once no write is in flight.
func (c *Controller) Run(ctx context.Context) {
	if c.WaitForSync(ctx) {
		c.engine.Run(ctx, c)
	}
}

// HasSynced reports whether the informers have synced, whether or not Run is running.
func (c *Controller) HasSynced() bool { return len(c.engine.Caches.Unsynced()) == 0 }

// WaitForSync returns true once they have, or false if ctx ends first.
func (c *Controller) WaitForSync(ctx context.Context) bool { return c.engine.Caches.WaitForSync(ctx) }

// RoutersChanged reconciles the Routes in a namespace, or in all for metav1.NamespaceAll.
func (c *Controller) RoutersChanged(namespace string) {
	isThere := func(ingress engine.Key) bool {
		return namespace == ingress.Namespace || namespace == metav1.NamespaceAll
	}
	c.engine.EnqueueBacklog(kube.Filter(c.engine.Routes.Owners(), isThere)...)
}

// Owners implements engine.Reconciler.
func (c *Controller) Owners() []engine.Key {
	c.index.mu.Lock()
	defer c.index.mu.Unlock()
	return maps.Keys(c.index.ingresses)
}

// Reconcile implements engine.Reconciler.
func (c *Controller) Reconcile(ctx context.Context, request engine.Request) (engine.Result, error) {
	cached, seen, inStep := c.index.get(request.Owner, request.Routes)
	if !inStep {
		return engine.Result{}, nil // the engine and the index differ by an event, which will queue the Ingress again
	}
	if cached == nil {
		return engine.Result{Forget: true}, nil
	}
	p := planner{ingress: cached, routers: routers.Cached(c.routers), seen: seen}
	plan := p.plan(request.Routes)
	if slices.ContainsFunc(plan.Changes, func(change route.Change) bool { return change.Action == route.Update }) {
		// OpenShift may already have copied an edit that our cache of Ingresses lacks. That copy must not be undone.
		current, err := kube.GetDocument(ctx, c.client, Resource, request.Owner)
		if err != nil || current == nil {
			return engine.Result{}, kube.Or(err, kube.ErrStale)
		}
		p.ingress = current
		plan = p.plan(request.Routes)
	}

	result := engine.Result{Plan: &plan, Routers: p.routers, StaleLabels: p.countStale(plan), Object: corev1.ObjectReference{
		APIVersion: Resource.GroupVersion().String(), Kind: "Ingress", Namespace: cached.Namespace, Name: cached.Name, UID: cached.UID,
	}}
	if err := routers.FollowStatus(ctx, c.routers, &plan); err != nil {
		return result, err
	}
	update, err := c.pruneStatus(ctx, cached, request.Routes)
	result.Status = func([]route.Warning) *engine.StatusUpdate { return update }
	return result, err
}

// pruneStatus returns the update that takes out of an Ingress's status the routers that its Routes have all left, or
// nil. OpenShift adds a router there once it admits a Route, and removes it only when it deletes that Route itself.
func (c *Controller) pruneStatus(ctx context.Context, cached *kube.Document, routes []*route.Route) (*engine.StatusUpdate, error) {
	if _, left := withoutLeft(cached, routes, routers.Cached(c.routers)); len(left) == 0 {
		return nil, nil
	}
	set, err := c.routers.Live(ctx, []string{cached.Namespace})
	if err != nil {
		return nil, err
	}
	status, left := withoutLeft(cached, routes, set)
	if len(left) == 0 {
		return nil, nil
	}
	ingress := *cached
	ingress.Status, err = json.Marshal(status)
	return &engine.StatusUpdate{Resource: Resource, Object: &ingress, Change: strings.Join(left, " ")}, err
}

// withoutLeft returns the Ingress's status without the routers that routes have all left, and their hostnames.
func withoutLeft(ingress *kube.Document, routes []*route.Route, set *routers.Set) (status networkingv1.IngressStatus, left []string) {
	enabled, _ := optedIn(ingress)
	if !enabled || set == nil || len(routes) == 0 || json.Unmarshal(ingress.Status, &status) != nil {
		return status, nil
	}
	gone := sets.New[string]()
	for name, router := range set.Routers {
		// A router that is still in a Route's status counts too, since OpenShift would copy it from there again.
		isOn := func(r *route.Route) bool {
			return !set.HasLeft(r, name) ||
				slices.ContainsFunc(route.AdmissionsOf(r), func(a route.Admission) bool { return a.Router == name })
		}
		if router.Domain != "" && !slices.ContainsFunc(routes, isOn) {
			gone.Insert("router-" + name + "." + router.Domain) // as the ingress operator names it
		}
	}
	var kept []networkingv1.IngressLoadBalancerIngress
	for _, entry := range status.LoadBalancer.Ingress {
		if gone.Has(entry.Hostname) {
			left = append(left, entry.Hostname)
		} else {
			kept = append(kept, entry)
		}
	}
	status.LoadBalancer.Ingress = kept
	return status, left
}
