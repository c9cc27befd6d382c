package explain

import (
	"fmt"
	"strings"

	routev1 "github.com/openshift/api/route/v1"
	security "istio.io/api/security/v1beta1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/gateway-api/apis/v1beta1"

	"github.com/maistra/ior-labelsync/cmd/ior/internal/input"
	"github.com/maistra/ior-labelsync/internal/gateway"
	"github.com/maistra/ior-labelsync/internal/kube"
	"github.com/maistra/ior-labelsync/internal/route"
)

// cautions lists the checks that give a warning, and leave the verdict alone. Each returns nil if it has none.
var cautions = []func(*explainer, *trace) *fault{
	(*explainer).routerOverlap,
	(*explainer).wrongDomain,
	(*explainer).serverConflict,
	(*explainer).sharedCertificate,
	(*explainer).clientAddressHidden,
}

func (e *explainer) routerOverlap(t *trace) *fault {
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
	return &fault{reason: reasonRouterOverlap, remedy: fmt.Sprintf("give IngressController %s a selector that leaves out the Routes for %s", general, meant),
		cause: fmt.Sprintf("the Route is labelled for router %s, but router %s has no selector and serves it too", meant, general)}
}

// wrongDomain finds a host whose name in DNS is likely to lead to a router that does not have its Route.
func (e *explainer) wrongDomain(t *trace) *fault {
	if t.route == nil {
		return nil
	}
	closest, domain, selects := "", "", true
	for _, name := range sets.List(sets.KeySet(e.state.Routers.Routers)) {
		own, selected := e.state.Routers.Routers[name].Domain, e.state.Routers.Selects(name, t.route)
		if own != "" && strings.HasSuffix(t.Host, "."+own) && (len(own) > len(domain) || own == domain && selected) {
			closest, domain, selects = name, own, selected
		}
	}
	if selects {
		return nil
	}
	return &fault{reason: reasonWrongDomain, remedy: "give the Route the labels that this router selects by, or check where DNS leads the host",
		cause: fmt.Sprintf("the host is under %s, the domain of router %s, which does not select its Route", domain, closest)}
}

// serverConflict finds a server for the host that is left out while another one answers, or a clash over another host on its port.
func (e *explainer) serverConflict(t *trace) *fault {
	if t.listener == nil || t.fault != nil {
		return nil
	} else if f := t.listener.leftOutFor(t.name); f != nil && f.reason == reasonServerConflict {
		return f
	}
	return t.listener.clash
}

func (e *explainer) sharedCertificate(t *trace) *fault {
	s := t.answering
	if s == nil || t.fault != nil || t.TLS != routev1.TLSTerminationPassthrough || !s.readsHTTP() || s.certificate() == "" {
		return nil
	}
	for _, other := range t.listener.byCertificate[s.certificate()] {
		for _, host := range other.Hosts {
			// A wildcard is taken to cover some host that has a passthrough Route.
			host = gateway.Hostname(host)
			reached := strings.HasPrefix(host, "*") || e.Refused.Has(route.Resource) || e.terminationsOf(host).Has(routev1.TLSTerminationPassthrough)
			if other != s && other.readsHTTP() && reached {
				return &fault{reason: reasonSharedCertificate, remedy: "give each server a certificate for its own hosts alone, or put the hosts in one server",
					cause: fmt.Sprintf("the server for %s has the same certificate, so a browser that reuses its connection to %s gets 404", other, host)}
			}
		}
	}
	return nil
}

// targets has the fields by which an AuthorizationPolicy names a Gateway API Gateway. Our Go type may be older than they are.
type targets struct {
	TargetRef  *v1beta1.LocalObjectReference  `json:"targetRef"`
	TargetRefs []v1beta1.LocalObjectReference `json:"targetRefs"`
}

func (e *explainer) clientAddressHidden(t *trace) *fault {
	if t.answering == nil || t.reported {
		return nil
	}
	for _, namespace := range []string{t.backend.Namespace, e.RootNamespace(t.backend.Namespace)} {
		policies, _ := read[security.AuthorizationPolicy](e, input.AuthorizationPolicies, namespace)
		for _, policy := range policies {
			applies := t.backend.selects(&metav1.LabelSelector{MatchLabels: policy.spec.GetSelector().GetMatchLabels()}) == yes
			named, _ := kube.Decode[targets](policy.Spec) // the whole of it has been decoded
			if named.TargetRef != nil {
				named.TargetRefs = append(named.TargetRefs, *named.TargetRef)
			}
			for i, ref := range named.TargetRefs {
				gw := t.answering.gateway
				applies = i > 0 && applies || gw.Group != "" && ref.Kind == "Gateway" && string(ref.Name) == gw.Name && namespace == gw.Namespace
			}
			if field := hiddenField(policy.spec, t); applies && field != "" {
				return &fault{
					reason: reasonClientAddressHidden,
					cause:  fmt.Sprintf("AuthorizationPolicy %s/%s filters by %s, but the gateway sees only the router's address", namespace, policy.Name, field),
					remedy: "give the Route an allowlist, or end TLS at the router and use remoteIpBlocks with numTrustedProxies",
				}
			}
		}
	}
	return nil
}

// hiddenField names the field by which a policy filters t's requests by an address that is the router's, or returns "".
func hiddenField(policy *security.AuthorizationPolicy, t *trace) string {
	for _, r := range policy.Rules {
		forHost, peer, remote := len(r.GetTo()) == 0, false, false
		for _, to := range r.GetTo() {
			forHost = forHost || len(to.GetOperation().GetHosts()) == 0
			for _, host := range to.GetOperation().GetHosts() {
				prefix, open := strings.CutSuffix(strings.ToLower(host), "*")
				name, _, _ := strings.Cut(strings.ToLower(host), ":")
				forHost = forHost || gateway.Covers(name, t.name) || open && strings.HasPrefix(t.name, prefix)
			}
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
