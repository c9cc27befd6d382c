package explain

import (
	"strings"

	routev1 "github.com/openshift/api/route/v1"
	"golang.org/x/exp/slices"
	security "istio.io/api/security/v1beta1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/gateway-api/apis/v1beta1"

	"github.com/maistra/ior-labelsync/cmd/ior/internal/input"
	"github.com/maistra/ior-labelsync/internal/gateway"
	"github.com/maistra/ior-labelsync/internal/kube"
	"github.com/maistra/ior-labelsync/internal/route"
)

// cautions lists the checks that give a warning, and leave the verdict alone. Each returns nil if it has none.
var cautions = []func(*explainer, *trace) *finding{
	(*explainer).routerOverlap,
	(*explainer).wrongDomain,
	(*explainer).serverConflict,
	(*explainer).sharedCertificate,
	(*explainer).clientAddressHidden,
}

func (e *explainer) routerOverlap(t *trace) *finding {
	var meant, general string
	for _, name := range t.admitting() {
		switch router, known := e.state.Routers.Routers[name]; {
		case !known:
		case router.Spec.Routes.Empty() && router.Spec.Namespaces.Empty():
			general = name
		case !router.Spec.Routes.Matches(labels.Set{}) || !router.Spec.Namespaces.Matches(labels.Set{}):
			meant = name
		}
	}
	if meant == "" || general == "" {
		return nil
	}
	return failed("RouterOverlap", "the Route is labelled for router %s, but router %s has no selector and serves it too", meant, general).
		advise("give IngressController %s a selector that leaves out the Routes for %s", general, meant)
}

// wrongDomain finds a host whose name in DNS is likely to lead to a router that does not have its Route.
func (e *explainer) wrongDomain(t *trace) *finding {
	if t.route == nil {
		return nil
	}
	closest, domain, selects := "", "", true
	for _, name := range kube.SortedKeys(e.state.Routers.Routers) {
		own, selected := e.state.Routers.Routers[name].Domain, e.state.Routers.Selects(name, t.route)
		if own != "" && strings.HasSuffix(t.Host, "."+own) && (len(own) > len(domain) || own == domain && selected) {
			closest, domain, selects = name, own, selected
		}
	}
	if selects {
		return nil
	}
	return failed("WrongDomain", "the host is under %s, the domain of router %s, which does not select its Route", domain, closest).
		advise("give the Route the labels that this router selects by, or check where DNS leads the host")
}

// serverConflict finds a server for the host that is left out while another one answers, or a clash over another host on its port.
func (e *explainer) serverConflict(t *trace) *finding {
	if t.listener == nil || t.Verdict != Served {
		return nil
	} else if f := t.listener.leftOutFor(t.name); f != nil && f.Reason == reasonServerConflict {
		return f
	}
	return t.listener.clash
}

func (e *explainer) sharedCertificate(t *trace) *finding {
	s := t.answering
	if s == nil || t.Verdict != Served || t.TLS != routev1.TLSTerminationPassthrough || !s.readsHTTP() || s.certificate == "" {
		return nil
	}
	// A wildcard is taken to cover some host that has a passthrough Route.
	isReached := func(host string) bool {
		return strings.HasPrefix(host, "*") || e.Refused.Has(route.Resource) || e.terminationsOf(host).Has(t.TLS)
	}
	for _, other := range t.listener.byCertificate[s.certificate] {
		if other == s || !other.readsHTTP() {
			continue
		}
		if host, reached := kube.Find(kube.Map(other.hosts, gateway.Hostname), isReached); reached {
			const cause = "the server for %s has the same certificate, so a browser that reuses its connection to %s gets 404"
			return failed("SharedCertificate", cause, other, host).
				advise("give each server a certificate for its own hosts alone, or put the hosts in one server")
		}
	}
	return nil
}

func (e *explainer) clientAddressHidden(t *trace) *finding {
	if t.answering == nil || t.reported {
		return nil
	}
	for _, namespace := range []string{t.backend.Namespace, e.RootNamespace(t.backend.Namespace)} {
		policies, _ := read[security.AuthorizationPolicy](e, input.AuthorizationPolicies, namespace)
		for _, policy := range policies {
			if field := hiddenField(policy.spec, t); field != "" && appliesTo(policy, t) {
				const cause = "AuthorizationPolicy %s filters by %s, but the gateway sees only the router's address"
				return failed("ClientAddressHidden", cause, kube.KeyOf(policy), field).
					advise("give the Route an allowlist, or end TLS at the router and use remoteIpBlocks with numTrustedProxies")
			}
		}
	}
	return nil
}

// appliesTo reports whether a policy selects t's Pods, or else names its Gateway API Gateway.
func appliesTo(policy config[security.AuthorizationPolicy], t *trace) bool {
	// Our Go type may be older than these fields.
	named, _ := kube.Decode[struct {
		TargetRef  *v1beta1.LocalObjectReference  `json:"targetRef"`
		TargetRefs []v1beta1.LocalObjectReference `json:"targetRefs"`
	}](policy.Spec) // the whole of it has been decoded
	if named.TargetRef != nil {
		named.TargetRefs = append(named.TargetRefs, *named.TargetRef)
	} else if len(named.TargetRefs) == 0 {
		return t.backend.has(policy.spec.GetSelector().GetMatchLabels())
	}
	return slices.ContainsFunc(named.TargetRefs, func(ref v1beta1.LocalObjectReference) bool {
		gw := t.answering.Gateway
		return gw.Group != "" && ref.Kind == "Gateway" && string(ref.Name) == gw.Name && policy.Namespace == gw.Namespace
	})
}

// hiddenField names the field by which a policy filters t's requests by an address that is the router's, or returns "".
func hiddenField(policy *security.AuthorizationPolicy, t *trace) string {
	covers := func(host string) bool {
		prefix, open := strings.CutSuffix(strings.ToLower(host), "*")
		name, _, _ := strings.Cut(strings.ToLower(host), ":")
		return gateway.Covers(name, t.name) || open && strings.HasPrefix(t.name, prefix)
	}
	for _, r := range policy.Rules {
		forHost, peer, remote := len(r.GetTo()) == 0, false, false
		for _, to := range r.GetTo() {
			forHost = forHost || len(to.GetOperation().GetHosts()) == 0 || slices.ContainsFunc(to.Operation.Hosts, covers)
		}
		for _, from := range r.GetFrom() {
			peer = peer || len(from.GetSource().GetIpBlocks())+len(from.GetSource().GetNotIpBlocks()) > 0
			remote = remote || len(from.GetSource().GetRemoteIpBlocks())+len(from.GetSource().GetNotRemoteIpBlocks()) > 0
		}
		for _, when := range r.GetWhen() {
			peer, remote = peer || when.GetKey() == "source.ip", remote || when.GetKey() == "remote.ip"
		}
		if forHost && peer {
			return "ipBlocks"
		} else if forHost && remote && t.TLS == routev1.TLSTerminationPassthrough {
			return "remoteIpBlocks"
		}
	}
	return ""
}
