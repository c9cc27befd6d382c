// Package controller declares what the Gateway and Ingress controllers need
// from the process that hosts them.
package controller

import (
	"github.com/go-logr/logr"
	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/client-go/dynamic"
	corev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/tools/cache"
)

// Informer is the part of a shared informer that a controller uses. The host
// starts and stops it. A controller adds one handler for life, adds no indexer
// and never reads the store from a handler, so the informer may already be
// running, and may be a multi-namespace one.
type Informer interface {
	AddEventHandler(handler cache.ResourceEventHandler) (cache.ResourceEventHandlerRegistration, error)
	HasSynced() bool
	GetStore() cache.Store
}

// Options are common to both controllers. Client and Routes are required.
type Options struct {
	// Client makes every write and live read.
	Client dynamic.Interface
	// Routes delivers *route.Route: see route.NewInformer.
	Routes Informer
	// Events receives Warning Events. Without it, warnings are only logged.
	Events corev1.EventsGetter
	// Log defaults to klog.
	Log logr.Logger
	// Metrics, if set, receives the controller's metrics.
	Metrics prometheus.Registerer
	// Workers defaults to DefaultWorkers.
	Workers int
}

// DefaultWorkers is how many Gateways or Ingresses are reconciled at once.
const DefaultWorkers = 8
