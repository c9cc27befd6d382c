package ior

import (
	"errors"

	"k8s.io/client-go/rest"

	"github.com/maistra/ior-labelsync/internal/controller"
	"github.com/maistra/ior-labelsync/internal/kube"
)

// Informers are for the fields of the same names in Config. Unlike a process's
// shared informers, they are not held up by a Gateway that does not decode, or by
// a namespace that may not be listed. What they deliver is for a Controller only.
type Informers struct {
	Routes, Gateways, Services, Pods kube.Informer

	factory *kube.InformerFactory
}

// NewInformers returns informers that watch nothing until SetNamespaces and Run.
func NewInformers(config *rest.Config) (*Informers, error) {
	f := kube.NewInformerFactory(config)
	routes, routesErr := controller.WatchRoutes(f)
	gateways, gatewaysErr := controller.WatchGateways(f)
	services, servicesErr := controller.WatchServices(f)
	pods, podsErr := controller.WatchPods(f)
	if err := errors.Join(routesErr, gatewaysErr, servicesErr, podsErr); err != nil {
		return nil, err
	}
	return &Informers{Routes: routes, Gateways: gateways, Services: services, Pods: pods, factory: f}, nil
}

// SetNamespaces points the informers at namespaces, or at all for
// metav1.NamespaceAll. It is meant for Config.WatchNamespaces.
//
// It ignores an empty list, which istiod sends before it has read the member
// roll. The informers would otherwise count as synced with nothing in them.
func (i *Informers) SetNamespaces(namespaces []string) {
	if len(namespaces) > 0 {
		i.factory.SetNamespaces(namespaces)
	}
}

// Run runs the informers until stop is closed. They should outlive each term of leadership.
func (i *Informers) Run(stop <-chan struct{}) { i.factory.Run(stop) }
