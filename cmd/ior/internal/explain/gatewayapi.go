package explain

import (
	"sort"
	"strings"

	"golang.org/x/exp/slices"
	networking "istio.io/api/networking/v1alpha3"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/gateway-api/apis/v1beta1"

	"github.com/maistra/ior-labelsync/cmd/ior/internal/gatewayapi"
	"github.com/maistra/ior-labelsync/cmd/ior/internal/input"
	"github.com/maistra/ior-labelsync/cmd/ior/internal/simulate"
	"github.com/maistra/ior-labelsync/internal/gateway"
	"github.com/maistra/ior-labelsync/internal/kube"
	"github.com/maistra/ior-labelsync/internal/route"
)

// This file puts Gateway API's listeners and routes into the terms of Istio's servers and rules.

// These labels are on the Pods that Istio makes for a Gateway API Gateway.
const gatewayNameLabel, oldGatewayNameLabel = gatewayapi.NameLabel, "istio.io/gateway-name"

// indexAPIGateways finds the Services of Gateway API's Gateways.
func (e *explainer) indexAPIGateways() {
	var index gatewayapi.ServiceIndex
	for _, service := range e.Services {
		index.Set(service)
	}
	e.apiGateways, e.apiServices = map[key][]*simulate.Plan{}, map[key]*corev1.Service{}
	for _, plan := range e.Plans {
		if plan.Ref.Group == "" || plan.Gateway == nil {
			continue
		}
		services := index.Find(plan.Gateway).Candidates
		if len(services) == 0 && !e.Live {
			// The plan may have taken the Service's name from a Route.
			services = []*corev1.Service{e.APIGateways[plan.Ref.Key()].ExpectedService(e.Surroundings(plan.Ref.Key()))}
			if len(plan.Changes) > 0 {
				services[0] = kube.Or(plan.Candidate(route.ServiceOf(plan.Changes[0].Route())), services[0])
			}
		}
		for _, service := range services {
			if service != nil {
				name := kube.KeyOf(service)
				e.apiServices[name], e.apiGateways[name] = service, append(e.apiGateways[name], plan)
			}
		}
	}
}

func (e *explainer) listenersOf(plan *simulate.Plan) (servers []*server) {
	for _, l := range e.APIGateways[plan.Ref.Key()].Listeners(e.Surroundings(plan.Ref.Key())) {
		s := newServer(plan.Ref, &networking.Server{Hosts: []string{l.Hostname}, Port: &networking.Port{Number: l.Port, Protocol: l.Protocol}})
		if s.api = l; l.TLSMode != "" {
			s.TLSMode, s.tls = l.TLSMode, &networking.ServerTLSSettings{}
		}
		if len(l.Certificates) > 0 {
			s.certificate = secretOf(l, l.Certificates[0]).String()
		}
		if why := whyUnusable(s, true); why != "" {
			s.leftOut = failed(route.ReasonInvalidGateway, "a listener of %s %s", plan.Ref, why).advise("correct the listener")
		} else if l.Refusal != "" {
			s.leftOut = failed(route.ReasonHostNotAccepted, "%s", l.Refusal).advise("%s", l.Remedy)
		}
		servers = append(servers, s)
	}
	return servers
}

func (e *explainer) checkCertificateRefs(l *gatewayapi.Listener) *finding {
	found := failed(reasonCertificateMissing, "the listener for %s names no certificate", l.Hostname).
		advise("name a Secret in tls.certificateRefs")
	for i := len(l.Certificates) - 1; i >= 0; i-- {
		ref := l.Certificates[i]
		if valueOr(ref.Kind, "Secret") != "Secret" || valueOr(ref.Group, "") != "" {
			return failed(reasonCertificateMissing, "Istio takes a listener's certificate only from a Secret").advise("name a Secret")
		}
		if found = e.missingGrant(&l.Owner, "Secret", secretOf(l, ref)); found == nil {
			found = e.checkSecret(secretOf(l, ref), "create the Secret, or correct tls.certificateRefs")
		}
		if found.result == Failed {
			break
		}
	}
	return found
}

func secretOf(l *gatewayapi.Listener, ref v1beta1.SecretObjectReference) key {
	return key{Namespace: valueOr(ref.Namespace, l.Owner.Name.Namespace), Name: string(ref.Name)}
}

// missingGrant returns nil if an object of Gateway API may refer to one of the core group, or if from is nil.
func (e *explainer) missingGrant(from *gatewayapi.Object, kind string, to key) *finding {
	if from == nil || from.Name.Namespace == to.Namespace {
		return nil
	}
	grants, unknown := read[v1beta1.ReferenceGrantSpec](e, input.ReferenceGrants, to.Namespace)
	wanted := v1beta1.ReferenceGrantFrom{
		Group: v1beta1.Group(from.API.Group), Kind: v1beta1.Kind(from.API.Kind), Namespace: v1beta1.Namespace(from.Name.Namespace),
	}
	isTarget := func(target v1beta1.ReferenceGrantTo) bool {
		return target.Group == "" && string(target.Kind) == kind && valueOr(target.Name, to.Name) == to.Name
	}
	for _, grant := range grants {
		if slices.Contains(grant.spec.From, wanted) && slices.ContainsFunc(grant.spec.To, isTarget) {
			return nil
		}
	}
	if unknown != "" && e.Live {
		return notChecked("%s", unknown)
	}
	return failed(reasonRefNotPermitted, "no ReferenceGrant lets %s %s use %s %s", wanted.Kind, from.Name, kind, to).
		advise("add a ReferenceGrant in %s, from the kind %s in %s to the kind %s", to.Namespace, wanted.Kind, wanted.Namespace, kind)
}

// routesOf returns the rules that a listener has for a host, in Gateway API's order of precedence: by how closely a route's
// own hostnames fit, then by the match, and then by age.
func (e *explainer) routesOf(l *gatewayapi.Listener, host string) routing {
	all := routing{unknown: e.whyRoutesUnknown(l)}
	for _, name := range gateway.Covering(host) {
		for i, object := range l.Routes[name] {
			if spec, err := e.routeSpec(object); err != nil {
				all.unknown = err.Error()
			} else {
				all.add(routing{name: name, rules: rulesOfRoute(spec, &l.Routes[name][i], host)})
			}
		}
	}
	sort.SliceStable(all.rules, func(i, j int) bool {
		switch a, b := all.rules[i], all.rules[j]; {
		case a.hostname != b.hostname:
			return isCloser(a.hostname, b.hostname)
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
		if e.Live && len(e.Unread[api.Newest()]) > 0 {
			return "you may not list " + api.Resource + " in every namespace"
		} else if !e.Live {
			// Files that hold one route are taken to hold them all.
			_, unknown := e.Lookup(api, key{})
			if why = kube.Or(why, unknown); unknown == "" {
				return ""
			}
		}
	}
	return why
}

// routeSpec reads a route of any kind as an HTTPRoute. The rules of a GRPCRoute or a TLSRoute are taken to be for every path.
func (e *explainer) routeSpec(object gatewayapi.Object) (*v1beta1.HTTPRouteSpec, error) {
	d, _ := e.Lookup(object.API, object.Name)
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

func rulesOfRoute(spec *v1beta1.HTTPRouteSpec, object *gatewayapi.Object, host string) (rules []rule) {
	owner := simulate.Ref{Kind: object.API.Kind, Group: object.API.Group, Namespace: object.Name.Namespace, Name: object.Name.Name}
	for _, written := range oneAtLeast(spec.Rules) {
		r := rule{owner: owner, hostname: closest(spec.Hostnames, host), destinations: backendsOf(written, object)}
		for _, filter := range written.Filters {
			if to := filter.RequestRedirect; to != nil {
				r.answers, r.toHTTPS = true, valueOr(to.Scheme, "") == "https" && valueOr(to.Hostname, host) == host && to.Path == nil
			}
		}
		for _, m := range oneAtLeast(written.Matches) {
			path := kube.Or(m.Path, &v1beta1.HTTPPathMatch{})
			r.kind = map[string]pathKind{"PathPrefix": bySegments, "Exact": exactly}[valueOr(path.Type, "PathPrefix")]
			r.path = valueOr(path.Value, "/")
			r.conditional = len(m.Headers)+len(m.QueryParams) > 0 || valueOr(m.Method, "GET") != "GET"
			rules = append(rules, r)
		}
	}
	return rules
}

// backendsOf returns those of a rule's backends that get a share of the requests.
func backendsOf(written v1beta1.HTTPRouteRule, object *gatewayapi.Object) (destinations []destination) {
	for _, ref := range written.BackendRefs {
		to := destination{service: key{Namespace: valueOr(ref.Namespace, object.Name.Namespace), Name: string(ref.Name)}, referrer: object}
		if ref.Port != nil {
			to.port = int32(*ref.Port)
		}
		if kind := valueOr(ref.Kind, "Service"); kind != "Service" || valueOr(ref.Group, "") != "" {
			to.other = kind + " " + string(ref.Name)
		}
		if ref.Weight == nil || *ref.Weight > 0 {
			destinations = append(destinations, to)
		}
	}
	return destinations
}

// valueOr applies the default of one of Gateway API's optional fields.
func valueOr[T ~string](field *T, otherwise string) string {
	if field == nil {
		return otherwise
	}
	return string(*field)
}

// oneAtLeast applies the default of a list of rules or matches, which is one that has no field.
func oneAtLeast[T any](items []T) []T {
	if len(items) == 0 {
		return make([]T, 1)
	}
	return items
}
