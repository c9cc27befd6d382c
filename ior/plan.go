package ior

import (
	"istio.io/client-go/pkg/apis/networking/v1alpha3"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/maistra/ior-labelsync/internal/backend"
	"github.com/maistra/ior-labelsync/internal/routegen"
	"github.com/maistra/ior-labelsync/internal/routemeta"
	"github.com/maistra/ior-labelsync/internal/source/istio"
	"github.com/maistra/ior-labelsync/pkg/copylabels"
	"github.com/maistra/ior-labelsync/pkg/route"
)

// Input is everything that decides a Gateway's Routes.
type Input struct {
	// Gateway is nil if it is known to be gone.
	Gateway *v1alpha3.Gateway
	// Services are the candidates for its backend: those whose selector
	// matches a Pod that the Gateway selects.
	Services []*corev1.Service
	// IdleServices have no Pod just now, and UnselectedServices have only Pods
	// that the Gateway does not select. A Service that one of Routes leads to,
	// and that is in none of the three lists, is taken to be gone.
	IdleServices, UnselectedServices []*corev1.Service
	// Routes are the existing Routes for which GatewayOf names the Gateway.
	Routes []*route.Route
	Policy copylabels.Policy
	// Holder, if set, returns the Route that has a name, or nil if it is free.
	Holder func(name types.NamespacedName) *route.Route
	// These say which namespaces are trusted, as they do in Config.
	GatewayNamespaces     []string
	ControlPlaneNamespace string
}

// Plan works out the changes that a Gateway's Routes need. It does not modify
// its input, and the order of the input's lists does not matter.
func Plan(in Input) route.Plan {
	neutral := routegen.Input{
		Generator: routemeta.ByIstio, Routes: in.Routes, Holder: in.Holder, Policy: in.Policy,
		Services: backend.Found{Candidates: in.Services, Idle: in.IdleServices, Unselected: in.UnselectedServices},
		Trust:    routegen.NewTrust(in.GatewayNamespaces, in.ControlPlaneNamespace),
	}
	if in.Gateway != nil {
		neutral.Source = istio.FromGateway(in.Gateway)
		neutral.Gateway = neutral.Source.Key()
	} else if len(in.Routes) > 0 {
		neutral.Gateway, _ = GatewayOf(in.Routes[0])
	}
	return routegen.Plan(neutral).Plan
}

// GatewayOf returns the Gateway that a Route's labels say it was generated from,
// if they do. A Route that has been released is no longer a generated one.
func GatewayOf(r *route.Route) (types.NamespacedName, bool) {
	gateway, named := routemeta.GatewayOf(r, routemeta.ByIstio)
	return gateway, named && !routemeta.IsReleased(r)
}
