package simulate

import (
	"github.com/maistra/ior-labelsync/cmd/ior/internal/gatewayapi"
	"github.com/maistra/ior-labelsync/cmd/ior/internal/input"
	"github.com/maistra/ior-labelsync/cmd/ior/internal/output"
	"github.com/maistra/ior-labelsync/internal/gateway"
	"github.com/maistra/ior-labelsync/internal/kube"
	"github.com/maistra/ior-labelsync/internal/route"
)

func (r *Run) gatewayAPI() gatewayKind {
	accepted := map[key][]*gatewayapi.HTTPRoute{}
	var unaccepted, unmanaged []string
	for _, name := range Sorted(r.HTTPRoutes) {
		parents := r.HTTPRoutes[name].AcceptedBy()
		for _, gw := range parents {
			accepted[gw] = append(accepted[gw], r.HTTPRoutes[name])
		}
		if len(parents) == 0 && !r.Live {
			unaccepted = append(unaccepted, name.String())
		}
	}
	gateways := map[key]*gateway.Source{}
	for _, name := range Sorted(r.APIGateways) {
		if gateways[name] = r.APIGateways[name].Describe(accepted[name]); gateways[name].OptedOut != "" && r.inMesh(name.Namespace) {
			unmanaged = append(unmanaged, name.String())
		}
	}
	if len(unaccepted) > 0 {
		r.Note("an HTTPRoute adds hosts only once its status says that a Gateway has accepted it, which is not so for %s", output.Some(unaccepted))
	}
	if len(unmanaged) > 0 {
		r.Note(`a Gateway API Gateway gets Routes only with the annotation %s: "true", which is not on %s`, gateway.ManageRouteAnnotation, output.Some(unmanaged))
	}
	return gatewayKind{
		generator: route.ByGatewayAPI, group: gatewayapi.Group, gateways: gateways, services: r.gatewayAPIBackends(),
		needs: []input.Resource{route.Resource, gatewayapi.Gateways, gatewayapi.HTTPRoutes, kube.Services},
	}
}
