package ior

import (
	"bytes"
	"context"
	"errors"
	"fmt"

	"istio.io/client-go/pkg/apis/networking/v1alpha3"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/maistra/ior-labelsync/internal/backend"
	"github.com/maistra/ior-labelsync/internal/engine"
	"github.com/maistra/ior-labelsync/internal/gateway"
	"github.com/maistra/ior-labelsync/pkg/route"
)

// prove checks against the API what a cache miss must not cause: a deletion,
// or a change of backend. It returns the part of plan that may go ahead, and an
// error if the rest should be tried again.
func (c *Controller) prove(ctx context.Context, key engine.Key, in Input, plan route.Plan) (route.Plan, error) {
	abandoned := abandonedBackends(in, plan)
	if len(abandoned) == 0 && len(deletions(plan)) == 0 {
		return plan, nil
	}
	ctx, cancel := context.WithTimeout(ctx, engine.RequestTimeout)
	defer cancel()

	err := c.proveGateway(ctx, key, in, plan)
	for service := range abandoned {
		if err == nil {
			err = c.proveNoCandidate(ctx, service, in.Gateway.Spec.Selector)
		}
	}
	if err == nil {
		return plan, nil
	}

	if in.Gateway == nil {
		// The Gateway is another mesh's, or its event is on the way.
		if errors.Is(err, engine.ErrStale) || apierrors.IsForbidden(err) {
			err = nil
		}
		return route.Plan{}, err
	}
	if len(abandoned) > 0 {
		// Labels follow in any case, as they do with no backend.
		warnings := plan.Warnings
		in.Services = nil
		plan = Plan(in)
		plan.Warnings = warnings
	}
	// A create can depend on the delete that frees its name.
	doomed := deletions(plan)
	plan.Changes = keep(plan.Changes, func(change route.Change) bool { return !doomed.Has(change.Route().Key()) })
	return plan, err
}

func deletions(plan route.Plan) sets.Set[engine.Key] {
	names := sets.New[engine.Key]()
	for _, change := range plan.Changes {
		if change.Action == route.Delete {
			names.Insert(change.Before.Key())
		}
	}
	return names
}

// abandonedBackends returns the Services that plan takes a Route away from.
func abandonedBackends(in Input, plan route.Plan) sets.Set[engine.Key] {
	abandoned := sets.New[engine.Key]()
	for _, change := range plan.Changes {
		retargeted := change.Action == route.Update && !bytes.Equal(change.Before.Spec, change.After.Spec)
		if replaced := change.Action == route.Delete && change.Host != ""; replaced || retargeted {
			abandoned.Insert(backendOf(change.Before))
		}
	}
	for _, service := range in.Services {
		abandoned.Delete(engine.KeyOf(service))
	}
	return abandoned
}

// proveGateway reads the Gateway, and checks that it calls for the same deletions.
func (c *Controller) proveGateway(ctx context.Context, key engine.Key, in Input, plan route.Plan) error {
	u, err := c.get(ctx, gateway.Resource, key)
	if err != nil {
		return err
	}
	var live *v1alpha3.Gateway
	if u != nil {
		if live, err = gateway.FromUnstructured(u); err != nil {
			return err
		}
		if in.Gateway == nil || !c.inRevision(live) || !labels.Equals(live.Spec.Selector, in.Gateway.Spec.Selector) {
			return engine.ErrStale
		}
	}
	if in.Gateway = live; !deletions(Plan(in)).IsSuperset(deletions(plan)) {
		return engine.ErrStale
	}
	return nil
}

// proveNoCandidate checks that a Service leads to no Pod that selector matches.
func (c *Controller) proveNoCandidate(ctx context.Context, name engine.Key, selector labels.Set) error {
	if len(validation.IsDNS1123Label(name.Name)) > 0 {
		return nil // no Service has such a name
	}
	u, err := c.get(ctx, backend.Services, name)
	if u == nil {
		return err
	}
	service, err := backend.ServiceFromUnstructured(u)
	if err != nil || !backend.Selects(service) || labels.Conflicts(selector, service.Spec.Selector) {
		return err
	}
	pods, err := c.config.Client.Resource(backend.Pods).Namespace(name.Namespace).
		List(ctx, metav1.ListOptions{LabelSelector: labels.Merge(selector, service.Spec.Selector).String(), Limit: 1})
	if err == nil && len(pods.Items) > 0 {
		return engine.ErrStale
	}
	return err
}

// get reads an object from the API. It returns nil if the API says that there
// is no such object; a 404 for the whole resource, or from a proxy, does not.
func (c *Controller) get(ctx context.Context, resource schema.GroupVersionResource, key engine.Key) (*unstructured.Unstructured, error) {
	u, err := c.config.Client.Resource(resource).Namespace(key.Namespace).Get(ctx, key.Name, metav1.GetOptions{})
	if err == nil {
		return u, nil
	}
	var status *apierrors.StatusError
	if errors.As(err, &status) && apierrors.IsNotFound(err) && !apierrors.IsUnexpectedServerError(err) &&
		status.ErrStatus.Details != nil && status.ErrStatus.Details.Name == key.Name {
		return nil, nil
	}
	return nil, fmt.Errorf("get %s %s: %w", resource.Resource, key, err)
}

// deleteDeparted deletes the Routes that a Gateway had when its namespace left
// the mesh. It reads each one, since it may have left the cache too.
func (c *Controller) deleteDeparted(ctx context.Context, owner corev1.ObjectReference, departed []*route.Route) error {
	key := engine.Key{Namespace: owner.Namespace, Name: owner.Name}
	readCtx, cancel := context.WithTimeout(ctx, engine.RequestTimeout)
	defer cancel()
	var remaining []*route.Route
	for _, old := range departed {
		u, err := c.get(readCtx, route.Resource, old.Key())
		if apierrors.IsForbidden(err) {
			c.engine.Log.Error(err, "A namespace left the mesh with a Route in it; delete the Route by hand", "route", old.Key().String())
			continue
		} else if err != nil {
			return err
		}
		if u == nil || u.GetUID() != old.UID || u.GetDeletionTimestamp() != nil {
			continue
		}
		r, err := route.FromUnstructured(u)
		if err != nil {
			return err
		}
		if now, ours := GatewayOf(r); ours && now == key {
			remaining = append(remaining, r)
		}
	}
	if len(remaining) == 0 {
		c.mu.Lock()
		delete(c.departed, key)
		c.mu.Unlock()
		return c.engine.Apply(ctx, owner, route.Plan{})
	}
	if err := c.engine.Apply(ctx, owner, Plan(Input{Routes: remaining})); err != nil {
		return err
	}
	return engine.ErrStale // look again, until they are gone
}
