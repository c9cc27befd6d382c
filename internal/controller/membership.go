package controller

import (
	"context"
	"errors"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/maistra/ior-labelsync/internal/kube"
	"github.com/maistra/ior-labelsync/internal/scope"
)

// SetNamespaces sets the mesh's list, and passes it to Config.WatchNamespaces.
// Calling it with the same list has the member roll read again at once.
func (c *Controller) SetNamespaces(namespaces []string) {
	c.listing.Lock()
	defer c.listing.Unlock()
	joined, dropped := c.mesh.SetList(namespaces)
	c.departures.cancel(joined)
	if dropped.Len() > 0 {
		c.engine.Log.Info("Namespaces were dropped from the mesh; their Routes stay unless the member roll proves that they have left",
			"namespaces", sets.List(dropped))
	}
	if roll := c.config.MemberRoll; roll != nil {
		rolls := map[string]key{}
		for namespace := range dropped {
			rolls[namespace] = *roll
		}
		c.beginDepartures(rolls, c.meshOf)
	}
	if c.config.WatchNamespaces != nil {
		c.config.WatchNamespaces(namespaces)
	}
	wake(c.joined)
	wake(c.dropped)
	if dropped.Len() > 0 {
		c.engine.EnqueueAll()
	}
}

func wake(loop chan<- struct{}) {
	select {
	case loop <- struct{}{}:
	default:
	}
}

// admit lets each namespace in once its objects are in every cache.
func (c *Controller) admit(ctx context.Context) {
	const firstReport, reportEvery = 10 * time.Second, 5 * time.Minute
	reportAt := time.Now().Add(firstReport)
	togetherUntil := reportAt
	for {
		var poll <-chan time.Time
		if waiting := c.admitSynced(ctx, time.Now().Before(togetherUntil)); len(waiting) > 0 {
			if poll = time.After(5 * kube.PollInterval); time.Now().After(reportAt) {
				reportAt = time.Now().Add(reportEvery)
				c.engine.Log.Error(nil, "These namespaces are left out until they can be listed; check the controller's rights there", "namespaces", waiting)
			}
		}
		select {
		case <-poll:
		case <-c.joined:
			reportAt = time.Now().Add(firstReport)
			togetherUntil = reportAt
		case <-ctx.Done():
			return
		}
	}
}

// admitSynced returns the namespaces that are still waiting. With together, it
// admits none while a list is under way, as one may hold another's Routes.
func (c *Controller) admitSynced(ctx context.Context, together bool) (waiting []string) {
	c.listing.Lock()
	defer c.listing.Unlock()
	if together && !c.HasSynced() {
		return c.mesh.In(scope.Joining)
	}
	var synced []string
	for _, namespace := range c.mesh.In(scope.Joining) {
		if c.engine.Caches.HasSyncedIn(namespace) {
			synced = append(synced, namespace)
		} else {
			waiting = append(waiting, namespace)
		}
	}
	if len(synced) > 0 && c.engine.Caches.CatchUp(ctx) {
		for _, namespace := range synced {
			c.mesh.Move(namespace, scope.Joining, scope.Member)
		}
		// Any of them may hold the backend of any Gateway.
		c.engine.EnqueueAll()
	}
	return waiting
}

// SetSelectors limits the mesh to the namespaces that match any of selectors, or
// to all if there are none.
func (c *Controller) SetSelectors(selectors []labels.Selector) error {
	if c.config.Namespaces == nil && len(selectors) > 0 {
		return errors.New("selecting namespaces needs an informer of Namespaces")
	}
	if dropped := c.mesh.SetSelectors(selectors); len(dropped) > 0 {
		c.logUnselected(dropped...)
	}
	c.engine.EnqueueAll()
	return nil
}

func (c *Controller) logUnselected(namespaces ...string) {
	c.engine.Log.Info("Namespaces no longer match the mesh's selectors; their Routes stay as they are", "namespaces", namespaces)
}

func (c *Controller) watchNamespaces() error {
	if c.config.Namespaces == nil {
		return nil
	}
	relabel := func(namespace string, set labels.Set, initial bool) []key {
		before, now := c.mesh.SetLabels(namespace, set)
		if before && !now && set != nil {
			c.logUnselected(namespace)
		}
		if before == now || initial {
			return nil
		}
		// The namespace may hold the backend of any Gateway.
		return c.config.Kind.Gateways()
	}
	return kube.AddHandler(c.engine.Caches, "Namespaces", c.config.Namespaces, kube.Handler[metav1.Object]{
		Set: func(namespace metav1.Object, initial bool) []key {
			return relabel(namespace.GetName(), labels.Merge(namespace.GetLabels(), nil), initial)
		},
		Delete: func(namespace key) []key { return relabel(namespace.Name, nil, false) },
	})
}
