package explain

import (
	"context"
	"runtime"

	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/util/workqueue"

	"github.com/maistra/ior-labelsync/cmd/ior/internal/input"
	"github.com/maistra/ior-labelsync/cmd/ior/internal/simulate"
	"github.com/maistra/ior-labelsync/internal/gateway"
	"github.com/maistra/ior-labelsync/internal/ingress"
	"github.com/maistra/ior-labelsync/internal/route"
	"github.com/maistra/ior-labelsync/internal/routers"
)

// Focus returns the sources and Routes that bear on s, so that a large cluster need not be read and planned in full.
// They are the subject itself, whatever else asks for one of its hosts, and the owners and Routes of those.
func (s Subject) Focus(o *input.Objects) input.Focus {
	f := input.Focus{Gateways: sets.New[key](), APIGateways: sets.New[key](), Ingresses: sets.New[key](),
		Routes: sets.New[key]()}
	type source struct {
		kind  string
		name  key
		hosts []string
		in    sets.Set[key]
	}
	var sources []source
	for name, gw := range o.Gateways {
		sources = append(sources, source{"Gateway", name, hostsOfGateway(gw), f.Gateways})
	}
	for name, gw := range o.DescribeAPIGateways() {
		sources = append(sources, source{"Gateway", name, hostsOfGateway(gw), f.APIGateways})
	}
	for name, in := range o.Ingresses {
		var hosts []string
		for _, rule := range in.Spec.Rules {
			hosts = append(hosts, rule.Host)
		}
		sources = append(sources, source{"Ingress", name, hosts, f.Ingresses})
	}
	for name, hosts := range hostsOfRoutes(simulate.RoutersOf(o), o.Routes) {
		sources = append(sources, source{"Route", name, hosts, f.Routes})
	}

	wanted := sets.New[string]()
	if s.Host != "" {
		// A wildcard further up serves nothing, but the remedy names it.
		wanted.Insert(gateway.Covering(s.Host)...)
	}
	for _, candidate := range sources {
		if s.names(candidate.kind, candidate.name) {
			candidate.in.Insert(candidate.name)
			wanted.Insert(candidate.hosts...)
		}
	}
	// Each Gateway's "*" is a host of its own.
	wanted.Delete(gateway.AnyHost, "")
	asked := sets.New[string]()
	for _, candidate := range sources {
		if wanted.HasAny(candidate.hosts...) {
			candidate.in.Insert(candidate.name)
			asked.Insert(candidate.hosts...)
		}
	}

	// byHand holds the namespaces of the Routes that have no source.
	byHand := sets.New[string]()
	for name := range f.Routes {
		if owners, owner := ownerIn(f, o.Routes[name]); owners != nil {
			owners.Insert(owner)
		} else {
			byHand.Insert(name.Namespace)
		}
	}
	for _, candidate := range sources {
		if candidate.kind != "Gateway" {
			continue
		}
		// A Route that is written by hand may lead to a Gateway that does not name its host.
		bears := o.APIGateways[candidate.name] != nil && byHand.Has(candidate.name.Namespace)
		for _, host := range candidate.hosts {
			// A wildcard gets no Route if it would be a side door to a host that it covers.
			bears = bears || host == gateway.AnyHost && byHand.Len() > 0 || f.Routes.Len() == 0 && asked.Has(simulate.WildcardOver(host))
		}
		if bears {
			candidate.in.Insert(candidate.name)
		}
	}
	for name, r := range o.Routes {
		if owners, owner := ownerIn(f, r); owners.Has(owner) {
			f.Routes.Insert(name)
		}
	}
	return f
}

// ownerIn returns the source that r names, and the set in f for its kind. That is nil if r names none.
func ownerIn(f input.Focus, r *route.Route) (sets.Set[key], key) {
	if owner, owned := ingress.OwnerOf(r); owned {
		return f.Ingresses, owner
	}
	if owner, named := route.GatewayOf(r, route.ByIstio); named {
		return f.Gateways, owner
	}
	if owner, named := route.GatewayOf(r, route.ByGatewayAPI); named {
		return f.APIGateways, owner
	}
	return nil, key{}
}

// hostsOfGateway includes the hosts that only a warning names.
func hostsOfGateway(gw *gateway.Source) (hosts []string) {
	for _, h := range gw.Hosts {
		hosts = append(hosts, gateway.Hostname(h.Name))
	}
	for _, warning := range gw.Warnings {
		hosts = append(hosts, gateway.Hostname(warning.Host))
	}
	return hosts
}

func hostsOfRoutes(set *routers.Set, routes map[key]*route.Route) map[key][]string {
	names := simulate.Sorted(routes)
	found := make([][]string, len(names))
	workqueue.ParallelizeUntil(context.Background(), runtime.GOMAXPROCS(0), len(names), func(i int) {
		found[i] = simulate.HostsOf(set, routes[names[i]])
	}, workqueue.WithChunkSize(256))
	hosts := make(map[key][]string, len(names))
	for i, name := range names {
		hosts[name] = found[i]
	}
	return hosts
}
