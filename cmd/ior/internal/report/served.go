package report

import (
	"fmt"
	"regexp"
	"strings"

	"golang.org/x/exp/slices"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/maistra/ior-labelsync/cmd/ior/internal/explain"
	"github.com/maistra/ior-labelsync/cmd/ior/internal/simulate"
	"github.com/maistra/ior-labelsync/internal/gateway"
	"github.com/maistra/ior-labelsync/internal/kube"
	"github.com/maistra/ior-labelsync/internal/route"
)

// This file judges what lies behind the Routes, from what explain says of each host.

// checkServed finds the hosts that explain would not call served, unless another finding fails for that cause.
func (b *builder) checkServed() {
	unadmitted, failed := sets.New[string](), sets.New[string]()
	for _, f := range b.findings {
		if f.Type == NotAdmitted || f.Type == NoRouter {
			unadmitted.Insert(f.Route)
		} else if failing.Has(f.Type) && f.Route == "" && f.Source != nil {
			failed.Insert(f.Type + " " + f.Source.String())
		}
	}
	for _, h := range b.hosts {
		switch name := routeOf(h); {
		case h.Verdict == explain.Served, unadmitted.Has(h.Route):
		case h.Source == nil && !b.Scope.Contains(name.Namespace):
		case h.Source != nil && failed.Has(h.Reason+" "+h.Source.String()):
		case h.Reason == route.ReasonInternalGateway: // such a host is meant to have no Route
		case h.Reason == explain.ReasonNoServer && isControlPlanes(b.After.Routes[name]):
		case h.Verdict == explain.Unknown:
			b.find(aboutHost(h, Unjudged, nil, "it cannot be told whether %s is served: %s", h.Host+h.Path, h.Cause))
		default:
			why := route.Warning{Message: h.Cause, Remedy: h.Remedy}
			b.find(aboutHost(h, NotServed, nil, "%s would not be served (%s): %s", h.Host+h.Path, h.Reason, why))
		}
	}
}

func routeOf(h explain.Host) key {
	namespace, name, _ := strings.Cut(h.Route, "/")
	return key{Namespace: namespace, Name: name}
}

func aboutHost(h explain.Host, findingType string, rival *simulate.Ref, format string, args ...any) Finding {
	return Finding{Type: findingType, Source: h.Source, Route: h.Route, Message: fmt.Sprintf(format, args...), rival: rival}
}

// isControlPlanes reports whether the operator of Service Mesh 2 made r. It gives every ingress gateway a Route by
// default, whether or not any Gateway has a server for it.
func isControlPlanes(r *route.Route) bool {
	return r != nil && r.Labels["app.kubernetes.io/managed-by"] == "maistra-istio-operator"
}

// way is how a host's requests come to an ingress gateway.
type way struct {
	explain.Host
	// service is zero for a host without a Route. selector is that of an Istio Gateway.
	service  key
	gateway  *simulate.Ref
	selector labels.Set
}

// waysIn groups by host those of hosts that are known to lead to a Gateway.
func waysIn(run *simulate.Run, hosts []explain.Host) map[string][]way {
	ways := map[string][]way{}
	for _, h := range hosts {
		w := way{Host: h, gateway: h.Source}
		if h.Server != nil {
			w.gateway = &h.Server.Gateway
		}
		if w.gateway == nil || w.gateway.Kind != "Gateway" {
			continue
		}
		if gw := run.Gateways[w.gateway.Key()]; gw != nil && w.gateway.Group == "" {
			w.selector = gw.Selector
		}
		if h.Route != "" {
			w.service = route.ServiceOf(run.After.Routes[routeOf(h)])
		}
		ways[h.Host] = append(ways[h.Host], w)
	}
	return ways
}

// checkGateways compares the ingress gateway, the server and the takers of each host with those that it had.
func (b *builder) checkGateways() {
	before, after := map[string][]way{}, waysIn(b.Run, b.hosts)
	if b.Earlier != nil {
		before = waysIn(b.Earlier, b.earlierHosts)
	} else {
		// Without a base, only the Routes tell how things are now.
		for _, r := range b.Before.Routes {
			if host := simulate.AddressOf(b.Before.Routers, r).Host; route.Generator(r) != "" {
				before[host] = append(before[host], way{service: route.ServiceOf(r)})
			}
		}
	}
	for _, host := range kube.SortedKeys(before) {
		for _, is := range after[host] {
			if is.Route == "" {
				continue
			}
			if b.movesToShared(before[host], is) {
				b.findOnce(aboutHost(is.Host, ProtectionLost, is.gateway,
					"%s would move to the shared ingress gateway %s, from an internal one or its team's own", host, is.service))
			}
			if dropsClientCertificates(before[host], is) {
				b.findOnce(aboutHost(is.Host, ProtectionLost, is.gateway, "%s would no longer ask for a client certificate", host))
			}
			for _, t := range b.takeovers(before[host], is) {
				rival := t.Ref
				b.findOnce(aboutHost(is.Host, HostTakeover, &rival,
					"%s would have its requests for %s taken by %s, from another namespace", host, t.Paths[0], rival))
			}
		}
	}
}

var internalName = regexp.MustCompile(`internal|private|intranet`)

// isInternal goes by names, since nothing else says whom a gateway is for.
func (w way) isInternal() bool {
	return gateway.IsInternal(w.selector) || internalName.MatchString(w.service.Name+" "+w.selector.String())
}

// movesToShared reports whether is leads to a shared gateway that the host did not have, and that may be more open.
func (b *builder) movesToShared(before []way, is way) (moves bool) {
	shared := b.Meshes.Settings(is.gateway.Namespace).Trusted
	if !shared.Has(is.service.Namespace) || is.isInternal() {
		return false
	}
	for _, was := range before {
		otherPods := was.selector != nil && is.selector != nil && !labels.Equals(was.selector, is.selector)
		// A Service that is only assumed does not show that two selectors mean the same Pods.
		if was.service == is.service && (!otherPods || b.Services[is.service] != nil) {
			return false
		}
		moves = moves || was.isInternal() || was.service != key{} && (otherPods || !shared.Has(was.service.Namespace))
	}
	return moves
}

func dropsClientCertificates(before []way, is way) (drops bool) {
	if is.Server == nil || is.Server.RequiresClientCertificate || is.Server.TLSMode == "" {
		return false
	}
	for _, was := range before {
		if was.Server != nil && was.Server.TLSMode != "" && !was.Server.RequiresClientCertificate && was.Route == is.Route {
			return false
		}
		drops = drops || was.Server != nil && was.Server.RequiresClientCertificate
	}
	return drops
}

// takeovers returns the takers of is that get requests which were another namespace's, each with one such path.
func (b *builder) takeovers(before []way, is way) (found []explain.Taker) {
	if b.Earlier == nil {
		return nil
	}
	// Each Route of a host can have takers of its own.
	var earlier []explain.Taker
	teams := sets.New(is.gateway.Namespace)
	for _, was := range before {
		if was.Route == is.Route {
			earlier = append(slices.Clone(was.Takers), earlier...)
		} else {
			earlier = append(earlier, was.Takers...)
		}
	}
	paths := sets.New[string]()
	for _, t := range earlier {
		teams.Insert(t.Namespace)
		paths.Insert(t.Paths...)
	}
	// A Gateway in a shared namespace, or one of Gateway API, is there for other namespaces to use.
	isOpen := len(earlier) == 0 && (is.gateway.Group != "" || b.Meshes.Settings(is.gateway.Namespace).Trusted.Has(is.gateway.Namespace))
	owners := b.Rules.For(is.Host.Host, is.gateway.Namespace).Owners
	for _, t := range is.Takers {
		if !teams.Has(t.Namespace) && !isOpen && !owners.Has(t.Namespace) && len(t.Paths) > 0 {
			found = append(found, t)
		} else {
			paths.Insert(t.Paths...)
		}
	}
	if len(found) > 0 {
		return found
	}
	for _, path := range sets.List(paths) {
		from, to := takerOf(earlier, path), takerOf(is.Takers, path)
		if from != nil && to != nil && from.Namespace != to.Namespace && !owners.HasAll(from.Namespace, to.Namespace) {
			found = append(found, explain.Taker{Ref: to.Ref, Paths: []string{path}})
		}
	}
	return found
}

// takerOf returns the first of takers that takes all the requests for path, which is as in explain.Taker.
func takerOf(takers []explain.Taker, path string) *explain.Taker {
	for i, t := range takers {
		for _, pattern := range t.Paths {
			prefix, isPrefix := strings.CutSuffix(pattern, "*")
			if pattern == path || isPrefix && (prefix == "/" || strings.HasPrefix(path, prefix)) {
				return &takers[i]
			}
		}
	}
	return nil
}
