// Package ingress keeps the labels of the Routes that OpenShift makes from an
// Ingress in step with it, if the Ingress is annotated
// route.openshift.io/reconcile-labels: "true".
//
// It runs beside OpenShift's route-controller-manager, and stays out of its
// way. That controller reverts any annotation that the Ingress lacks, so there
// is no ownership record here, and from release 4.21 it mirrors all labels
// itself, so there is no filter.
package ingress

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/maistra/ior-labelsync/internal/ingresssync"
	"github.com/maistra/ior-labelsync/pkg/controller"
	"github.com/maistra/ior-labelsync/pkg/route"
)

// Resource is where the API serves Ingresses.
var Resource = ingresssync.Resource

// OwnerOf returns the name of the Ingress that controls a Route, if one does.
func OwnerOf(r *route.Route) (types.NamespacedName, bool) { return ingresssync.OwnerOf(r) }

// Plan works out the label changes for those of routes that ingress controls,
// by UID. It does not modify its arguments.
func Plan(ingress metav1.Object, routes []*route.Route) route.Plan {
	return ingresssync.Plan(ingress, routes)
}

// Config sets up a Controller.
type Config struct {
	controller.Options
	// Ingresses is required. Only their metadata is read.
	Ingresses controller.Informer
}

// Controller carries out Plan for every Ingress. Create one for the life of the
// process, and call Run for each term of leadership.
type Controller struct{ inner *ingresssync.Controller }

// New registers the controller with its informers. It writes nothing until Run.
func New(config Config) (*Controller, error) {
	inner, err := ingresssync.New(config.Options, config.Ingresses, nil)
	if err != nil {
		return nil, err
	}
	return &Controller{inner}, nil
}

// Run waits for the informers, reconciles every Ingress, and then follows
// changes until ctx ends. It returns once no write is in flight.
func (c *Controller) Run(ctx context.Context) { c.inner.Run(ctx) }

// HasSynced reports whether the informers have synced, whether or not Run is running.
func (c *Controller) HasSynced() bool { return c.inner.HasSynced() }
