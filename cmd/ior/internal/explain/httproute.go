package explain

import (
	"sort"
	"strings"

	"sigs.k8s.io/gateway-api/apis/v1beta1"

	"github.com/maistra/ior-labelsync/cmd/ior/internal/gatewayapi"
	"github.com/maistra/ior-labelsync/cmd/ior/internal/simulate"
	"github.com/maistra/ior-labelsync/internal/gateway"
	"github.com/maistra/ior-labelsync/internal/kube"
)

// routesOf returns the rules that a listener of Gateway API has for t's host, in that API's order of precedence: by how
// closely a route's own hostnames fit, then by the match, and then by age.
func (e *explainer) routesOf(l *gatewayapi.Listener, t *trace) (all routing) {
	all.unknown = e.whyRoutesUnknown(l)
	hostnames := map[simulate.Ref]string{}
	for _, name := range gateway.Covering(t.name) {
		for i, object := range l.Routes[name] {
			d, _ := e.Lookup(object.API, object.Name)
			spec, err := routeSpec(e, d)
			if err != nil {
				all.unknown = err.Error()
				continue
			}
			rules := rulesOfRoute(spec, &l.Routes[name][i], t.name)
			for _, own := range spec.Hostnames {
				if gateway.Covers(string(own), t.name) && isCloser(string(own), hostnames[rules[0].owner]) {
					hostnames[rules[0].owner] = string(own)
				}
			}
			all.add(routing{name: name, rules: rules})
		}
	}
	sort.SliceStable(all.rules, func(i, j int) bool {
		switch a, b := all.rules[i], all.rules[j]; {
		case hostnames[a.owner] != hostnames[b.owner]:
			return isCloser(hostnames[a.owner], hostnames[b.owner])
		case a.kind != b.kind:
			return a.kind > b.kind
		default:
			return len(a.path) > len(b.path) || len(a.path) == len(b.path) && a.conditional && !b.conditional
		}
	})
	return all
}

// whyRoutesUnknown says why a listener may have routes that were not read, or returns "".
func (e *explainer) whyRoutesUnknown(l *gatewayapi.Listener) (why string) {
	for _, api := range gatewayapi.Attachments {
		if !strings.HasSuffix(api.Kind, "Route") || (api.Kind == "TLSRoute") != (l.Protocol == "TLS") {
			continue
		}
		if e.Live {
			if len(e.Unread[api.Newest()]) > 0 {
				return "you may not list " + api.Resource + " in every namespace"
			}
		} else if _, unknown := e.Lookup(api, key{}); unknown == "" {
			return ""
		} else if why == "" {
			why = unknown
		}
	}
	return why
}

// routeSpec reads a route of any kind as an HTTPRoute. The rules of a GRPCRoute or a TLSRoute are taken to be for every path.
func routeSpec(e *explainer, d *kube.Document) (*v1beta1.HTTPRouteSpec, error) {
	if d.Kind == "HTTPRoute" {
		return decode[v1beta1.HTTPRouteSpec](e, d)
	}
	other, err := decode[struct {
		Rules []struct {
			BackendRefs []v1beta1.HTTPBackendRef `json:"backendRefs"`
		} `json:"rules"`
	}](e, d)
	spec := &v1beta1.HTTPRouteSpec{}
	for _, r := range other.Rules {
		spec.Rules = append(spec.Rules, v1beta1.HTTPRouteRule{BackendRefs: r.BackendRefs})
	}
	return spec, err
}

// rulesOfRoute returns at least one rule.
func rulesOfRoute(spec *v1beta1.HTTPRouteSpec, object *gatewayapi.Object, host string) (rules []rule) {
	written := spec.Rules
	if len(written) == 0 {
		written = []v1beta1.HTTPRouteRule{{}} // the API's default
	}
	for _, w := range written {
		r := actionOf(w, object, host)
		if len(w.Matches) == 0 {
			w.Matches = []v1beta1.HTTPRouteMatch{{}}
		}
		for _, m := range w.Matches {
			if r.kind, r.path = bySegments, "/"; m.Path != nil {
				r.kind = map[string]pathKind{"PathPrefix": bySegments, "Exact": exactly}[valueOr(m.Path.Type, "PathPrefix")]
				r.path = valueOr(m.Path.Value, "/")
			}
			r.conditional = len(m.Headers)+len(m.QueryParams) > 0 || valueOr(m.Method, "GET") != "GET"
			rules = append(rules, r)
		}
	}
	return rules
}

// actionOf returns a rule that does what w does, and has no match yet.
func actionOf(w v1beta1.HTTPRouteRule, object *gatewayapi.Object, host string) rule {
	r := rule{owner: simulate.Ref{Kind: object.API.Kind, Group: object.API.Group, Namespace: object.Name.Namespace, Name: object.Name.Name}}
	for _, filter := range w.Filters {
		if to := filter.RequestRedirect; to != nil {
			r.answers, r.toHTTPS = true, valueOr(to.Scheme, "") == "https" && valueOr(to.Hostname, host) == host && to.Path == nil
		}
	}
	for _, ref := range w.BackendRefs {
		to := destination{service: key{Namespace: valueOr(ref.Namespace, object.Name.Namespace), Name: string(ref.Name)}, referrer: object}
		if ref.Port != nil {
			to.port = int32(*ref.Port)
		}
		if kind := valueOr(ref.Kind, "Service"); kind != "Service" || valueOr(ref.Group, "") != "" {
			to.other = kind + " " + string(ref.Name)
		}
		if ref.Weight == nil || *ref.Weight > 0 {
			r.destinations = append(r.destinations, to)
		}
	}
	return r
}
