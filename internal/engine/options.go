package engine

import (
	"github.com/go-logr/logr"
	"github.com/prometheus/client_golang/prometheus"
	corev1 "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/maistra/ior-labelsync/internal/kube"
)

// Options are common to both controllers. Client and Routes are required.
type Options struct {
	// Client makes every write and live read.
	Client *kube.Connection
	// Routes delivers *route.Route.
	Routes kube.Informer
	// Events receives Warning Events. Without it, warnings are only logged.
	Events corev1.EventsGetter
	// ConfigMaps has those of the process's own namespace, for the store. The controller of Ingresses needs none.
	ConfigMaps corev1.ConfigMapInterface
	// Log defaults to klog.
	Log logr.Logger
	// Metrics, if set, receives the controller's metrics.
	Metrics prometheus.Registerer
	// Workers defaults to DefaultWorkers.
	Workers int
}

// DefaultWorkers is how many Gateways or Ingresses are reconciled at once. Half as many spare workers stand by, each for
// a change from a namespace that has no other in progress.
const DefaultWorkers = 8
