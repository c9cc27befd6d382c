package explain

import (
	"fmt"
	"strconv"
	"strings"

	security "istio.io/api/security/v1beta1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/maistra/ior-labelsync/cmd/ior/internal/input"
	"github.com/maistra/ior-labelsync/internal/route"
)

// checkPods passes if a Pod is ready, and neither a NetworkPolicy nor its sidecar keeps the routers from it.
func (e *explainer) checkPods(t *trace) finding {
	b := t.backend
	switch {
	case b == nil:
		return notChecked("the Service is not known")
	case b.unknown != "":
	case len(b.pods) == 0:
		return failed(route.ReasonNoBackend, "start its Pods, or correct its selector", "Service %s/%s has no Pod", b.Namespace, b.Name)
	case b.ready == 0:
		return failed(reasonNoReadyPod, fmt.Sprintf("find out why with `oc describe pod -n %s %s`", b.Namespace, b.pods[0]),
			"no Pod of Service %s/%s is ready (0 of %d ready)", b.Namespace, b.Name, len(b.pods))
	}
	var details []string
	if len(b.pods) > 0 && e.Live {
		details = append(details, fmt.Sprintf("%s (%d of %d ready)", route.Some(b.pods), b.ready, len(b.pods)))
	} else if len(b.pods) > 0 {
		details = append(details, route.Some(b.pods))
	}
	var unknown []string
	if e.Live && b.unknown != "" {
		unknown = append(unknown, b.unknown)
	}
	for _, found := range []finding{e.checkNetworkPolicies(t), e.checkMutualTLS(t)} {
		switch found.result {
		case Failed:
			return found
		case NotChecked:
			unknown = append(unknown, found.detail)
		}
	}
	switch why := strings.Join(unknown, ", and "); {
	case why != "" && len(details) == 0:
		return notChecked("%s", why)
	case why != "":
		return finding{result: NotChecked, detail: details[0] + "; not checked: " + why, worded: true}
	}
	return passed("%s", strings.Join(append(details, "no policy keeps the router out"), "; "))
}

// certainty is an answer that may rest on something unknown. The greater is the more permissive.
type certainty int

const (
	no certainty = iota
	maybe
	yes
)

func certain(is bool) certainty {
	if is {
		return yes
	}
	return no
}

func (a certainty) and(b certainty) certainty {
	if b < a {
		return b
	}
	return a
}

func (a certainty) or(b certainty) certainty { return yes - (yes - a).and(yes-b) }

// selects reports whether a selector picks the Pods. If none was read, they may have labels that are not known.
func (b *backend) selects(written *metav1.LabelSelector) certainty {
	selector, err := metav1.LabelSelectorAsSelector(written)
	requirements, _ := selector.Requirements()
	picked := certain(err == nil)
	for _, requirement := range requirements {
		if _, has := b.pod.Labels[requirement.Key()]; has || len(b.pods) > 0 {
			picked = picked.and(certain(requirement.Matches(labels.Set(b.pod.Labels))))
		} else {
			picked = picked.and(maybe)
		}
	}
	return picked
}

func (e *explainer) checkNetworkPolicies(t *trace) finding {
	b := t.backend
	policies, unknown := read[networkingv1.NetworkPolicySpec](e, input.NetworkPolicies, b.Namespace)
	var isolating []string
	isolated, admitted := no, no
	for _, policy := range policies {
		// A policy that names no type is for ingress.
		if types := policy.spec.PolicyTypes; len(types) > 0 && !sets.New(types...).Has(networkingv1.PolicyTypeIngress) {
			continue
		}
		selected := b.selects(&policy.spec.PodSelector)
		if isolated = isolated.or(selected); selected == yes {
			isolating = append(isolating, policy.Name)
		}
		for _, rule := range policy.spec.Ingress {
			admitted = admitted.or(selected.and(e.admitsRouter(rule.From, t)).and(admitsPort(rule.Ports, t)))
		}
	}
	switch {
	case unknown != "":
		return notChecked("%s", unknown)
	case isolated == no || admitted == yes:
		return passed("")
	case isolated == maybe || admitted == maybe:
		return notChecked("the NetworkPolicies depend on labels, ports or addresses that are not known")
	}
	return failed(reasonBlocked, `admit the namespaces labelled policy-group.network.openshift.io/ingress: "" to the port, `+
		`or in a Service Mesh 2 member, label the Pods maistra.io/expose-route: "true"`,
		"NetworkPolicy %s in %s selects the Pods of Service %s, and none admits the router to them", route.Some(isolating), b.Namespace, b.Name)
}

// admitsRouter reports whether a rule's peers include a router that admits t's Route. A router on the host's network
// counts as being in a namespace of its own.
func (e *explainer) admitsRouter(peers []networkingv1.NetworkPolicyPeer, t *trace) certainty {
	const routerNamespace, hostNetwork = "openshift-ingress", "openshift-host-network"
	namespace := labels.Merge(e.Namespaces[routerNamespace], labels.Set{
		"policy-group.network.openshift.io/ingress": "", "network.openshift.io/policy-group": "ingress",
		corev1.LabelMetadataName: routerNamespace, "name": routerNamespace,
	})
	onHost := labels.Set{"policy-group.network.openshift.io/host-network": "", corev1.LabelMetadataName: hostNetwork}
	matches := func(written *metav1.LabelSelector, set labels.Set) bool {
		selector, err := metav1.LabelSelectorAsSelector(written)
		return err == nil && selector.Matches(set)
	}
	admitted := certain(len(peers) == 0)
	for _, peer := range peers {
		ofPods := peer.PodSelector == nil
		for _, a := range t.answers {
			ofPods = ofPods || matches(peer.PodSelector, labels.Set{"ingresscontroller.operator.openshift.io/deployment-ingresscontroller": a.Router})
		}
		switch {
		case ofPods && matches(peer.NamespaceSelector, namespace):
			return yes
		case peer.IPBlock != nil || peer.PodSelector == nil && matches(peer.NamespaceSelector, onHost):
			admitted = maybe
		}
	}
	return admitted
}

func admitsPort(allowed []networkingv1.NetworkPolicyPort, t *trace) certainty {
	admitted := certain(len(allowed) == 0)
	for _, a := range allowed {
		switch {
		case a.Protocol != nil && *a.Protocol != corev1.ProtocolTCP:
			continue
		case a.Port == nil:
			return yes
		case len(t.ports) == 0:
			return maybe
		}
		from, to := t.backend.resolve(*a.Port), t.backend.podPort(t.ports[0])
		switch {
		case from == to || a.EndPort != nil && from.IntVal <= to.IntVal && to.IntVal <= *a.EndPort:
			return yes
		case from.Type != to.Type && len(t.backend.pod.Spec.Containers) == 0:
			admitted = maybe
		}
	}
	return admitted
}

// checkMutualTLS fails if the Pod's sidecar, or ztunnel, takes only the mesh's own TLS. A gateway's servers are not subject to that.
func (e *explainer) checkMutualTLS(t *trace) finding {
	b := t.backend
	if e.proxyOf(b) != nil || len(b.pods) > 0 && !e.hasSidecar(&b.pod) {
		return passed("")
	}
	port := intstr.FromInt(0)
	if len(t.ports) > 0 {
		port = b.podPort(t.ports[0])
	}
	excluded := strings.Split(strings.ReplaceAll(b.pod.Annotations["traffic.sidecar.istio.io/excludeInboundPorts"], " ", ""), ",")
	policy, unknown := e.strictPolicy(b, uint32(port.IntVal))
	switch {
	case unknown != "":
		return notChecked("%s", unknown)
	case policy == "" || sets.New(excluded...).Has(port.String()):
		return passed("")
	case len(b.pods) == 0:
		return notChecked("it is not known whether the Pods have a sidecar")
	}
	return failed(reasonMutualTLS, "lead the Route to an ingress gateway, or make this port PERMISSIVE in a PeerAuthentication's portLevelMtls",
		"PeerAuthentication %s has the Pods of Service %s take only the mesh's mutual TLS, which a router does not speak", policy, b.Name)
}

// strictPolicy names the PeerAuthentication that makes a port STRICT, if one does. The oldest for the workload decides,
// then the oldest for its namespace, and then the mesh's.
func (e *explainer) strictPolicy(b *backend, port uint32) (name, unknown string) {
	for i, namespace := range []string{b.Namespace, b.Namespace, e.RootNamespace(b.Namespace)} {
		policies, unknown := read[security.PeerAuthentication](e, input.PeerAuthentications, namespace)
		if unknown != "" {
			return "", unknown
		}
		for _, policy := range policies {
			selector := policy.spec.GetSelector().GetMatchLabels()
			if (len(selector) > 0) != (i == 0) || b.selects(&metav1.LabelSelector{MatchLabels: selector}) != yes {
				continue
			}
			mode := policy.spec.GetMtls().GetMode()
			if own := policy.spec.PortLevelMtls[port].GetMode(); own != security.PeerAuthentication_MutualTLS_UNSET && i == 0 {
				mode = own
			}
			if mode == security.PeerAuthentication_MutualTLS_STRICT {
				return namespace + "/" + policy.Name, ""
			} else if mode != security.PeerAuthentication_MutualTLS_UNSET {
				return "", ""
			}
			break
		}
	}
	return "", ""
}

// hasSidecar reports whether a Pod has a sidecar or is in the ambient mesh, or as a manifest, whether it will be.
func (e *explainer) hasSidecar(pod *corev1.Pod) bool {
	const inject, mode = "sidecar.istio.io/inject", "istio.io/dataplane-mode"
	namespace := e.Namespaces[pod.Namespace]
	all := labels.Merge(labels.Merge(namespace, pod.Annotations), pod.Labels)
	injected := all.Has("sidecar.istio.io/status") || all["ambient.istio.io/redirection"] == "enabled"
	for _, containers := range [][]corev1.Container{pod.Spec.InitContainers, pod.Spec.Containers} {
		for _, container := range containers {
			injected = injected || container.Name == "istio-proxy" && len(pod.Spec.InitContainers)+len(pod.Spec.Containers) > 1
		}
	}
	if injected || pod.UID != "" {
		return injected
	}
	if asked, err := strconv.ParseBool(all[inject]); err == nil || all["istio-injection"] == "disabled" {
		return asked && all["istio-injection"] != "disabled" || all[mode] == "ambient"
	}
	return namespace["istio-injection"] == "enabled" || all.Has("istio.io/rev") || all[mode] == "ambient"
}
