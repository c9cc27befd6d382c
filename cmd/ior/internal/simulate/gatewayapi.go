package simulate

import (
	"github.com/maistra/ior-labelsync/cmd/ior/internal/gatewayapi"
	"github.com/maistra/ior-labelsync/cmd/ior/internal/input"
	"github.com/maistra/ior-labelsync/internal/gateway"
	"github.com/maistra/ior-labelsync/internal/kube"
	"github.com/maistra/ior-labelsync/internal/route"
)

func (r *Run) gatewayAPI() gatewayKind {
	gateways := r.DescribeAPIGateways()
	var unmanaged []string
	for _, name := range Sorted(gateways) {
		switch {
		case !r.inMesh(name.Namespace):
		case gateways[name].OptedOut != "":
			unmanaged = append(unmanaged, name.String())
		case r.APIGateways[name].AssumesNamespace(r.Surroundings(name)):
			r.Note("a Namespace that was not read is assumed to match the namespace selectors of Gateway API's listeners")
		}
	}
	if len(unmanaged) > 0 {
		r.Note(`a Gateway API Gateway gets Routes only with the annotation %s: "true", which is not on %s`,
			gateway.ManageRouteAnnotation, route.Some(unmanaged))
	}
	return gatewayKind{
		Kind: route.GatewayAPI, gateways: gateways, services: r.gatewayAPIBackends(),
		needs: []input.Resource{route.Resource, input.APIGateways, kube.Services},
	}
}

// gatewayAPIBackends returns how to find a Gateway API Gateway's Services. Files
// seldom hold one, since Istio makes it, so it is then assumed as Istio would make it.
func (r *Run) gatewayAPIBackends() func(*gateway.Source, []*route.Route) gateway.Backends {
	var index gatewayapi.ServiceIndex
	for _, service := range r.Services {
		index.Set(service)
	}
	return func(gw *gateway.Source, routes []*route.Route) gateway.Backends {
		found := index.Find(gw)
		if len(found.Candidates) > 0 || gw.OptedOut != "" {
			return found
		}
		expected := r.APIGateways[gw.Key()].ExpectedService(r.Surroundings(gw.Key()))
		if expected == nil {
			return found
		}
		// A Route among the inputs knows the name better, unless the Gateway gives it.
		named := len(gw.Addresses) > 0 || gw.Annotations[gatewayapi.NameOverrideAnnotation] != ""
		for _, existing := range routes {
			used := route.ServiceOf(existing)
			if !named && used.Namespace == gw.Namespace && used.Name != "" && r.Routes[existing.Key()] != nil {
				expected.Name = used.Name
			}
		}
		if !r.mayAssume(kube.KeyOf(expected)) {
			return found
		}
		if len(gw.Addresses) > 0 {
			r.Note("assuming backend %s, with ports http2 and https, since spec.addresses names it and the inputs lack it",
				kube.KeyOf(expected))
		} else {
			r.Note("assuming the Service that Istio would make, where the inputs have none for a Gateway API Gateway")
		}
		found.Candidates = append(found.Candidates, expected)
		return found
	}
}
