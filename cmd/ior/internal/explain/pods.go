package explain

import (
	"fmt"
	"strconv"
	"strings"

	"golang.org/x/exp/slices"
	security "istio.io/api/security/v1beta1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/maistra/ior-labelsync/cmd/ior/internal/input"
	"github.com/maistra/ior-labelsync/internal/kube"
	"github.com/maistra/ior-labelsync/internal/route"
)

// checkPods passes if a Pod is ready, and neither a NetworkPolicy nor its sidecar keeps the routers from it.
func (e *explainer) checkPods(t *trace) *finding {
	b := t.backend
	if b == nil {
		return notChecked("the Service is not known")
	}
	var podsUnknown string
	switch {
	case !e.Live: // files seldom hold the Pods, and never show whether one is ready
	case b.unknown != "":
		podsUnknown = b.unknown
	case len(b.pods) == 0:
		return failed(route.ReasonNoBackend, "Service %s has no Pod", kube.KeyOf(b)).advise("start its Pods, or correct its selector")
	case b.ready == 0:
		return failed("NoReadyPod", "no Pod of Service %s is ready (0 of %d ready)", kube.KeyOf(b), len(b.pods)).
			advise("find out why with `oc describe pod -n %s %s`", b.Namespace, b.pods[0])
	}
	blocked, policiesUnknown := e.blockingPolicies(t)
	strict, tlsUnknown := e.requiredMutualTLS(t)
	if f := kube.Or(blocked, strict); f != nil {
		return f
	}

	found := passed("no policy keeps the router out")
	if unknown := kube.Filter([]string{podsUnknown, policiesUnknown, tlsUnknown}, func(why string) bool { return why != "" }); unknown != nil {
		found = notChecked("%s", strings.Join(unknown, ", and "))
	}
	if len(b.pods) > 0 && e.Live {
		found.detail = fmt.Sprintf("%s (%d of %d ready); %s", route.Some(b.pods), b.ready, len(b.pods), found.detail)
	} else if len(b.pods) > 0 {
		found.detail = route.Some(b.pods) + "; " + found.detail
	}
	return found
}

// selects reports whether a selector picks the Pods. If none was read, guess is the answer for a label that is not known.
func (b *backend) selects(written *metav1.LabelSelector, guess bool) bool {
	selector, err := metav1.LabelSelectorAsSelector(written)
	if err != nil {
		return false
	}
	requirements, _ := selector.Requirements()
	for _, requirement := range requirements {
		_, has := b.pod.Labels[requirement.Key()]
		if known := has || len(b.pods) > 0; known && !requirement.Matches(labels.Set(b.pod.Labels)) || !known && !guess {
			return false
		}
	}
	return true
}

// has reports whether the Pods are known to have all of a set of labels.
func (b *backend) has(set map[string]string) bool {
	return b.selects(&metav1.LabelSelector{MatchLabels: set}, false)
}

// blockingPolicies returns a fault if NetworkPolicies keep the routers from the Pods. unknown says why they may.
func (e *explainer) blockingPolicies(t *trace) (_ *finding, unknown string) {
	b := t.backend
	policies, unknown := read[networkingv1.NetworkPolicySpec](e, input.NetworkPolicies, b.Namespace)
	// apply names the policies that select the Pods, and reports whether one admits the router. guess answers what is not known.
	apply := func(guess bool) (selecting []string, admitted bool) {
		for _, policy := range policies {
			// A policy that names no type is for ingress.
			forIngress := len(policy.spec.PolicyTypes) == 0 || slices.Contains(policy.spec.PolicyTypes, networkingv1.PolicyTypeIngress)
			if forIngress && b.selects(&policy.spec.PodSelector, guess) {
				selecting = append(selecting, policy.Name)
				for _, rule := range policy.spec.Ingress {
					admitted = admitted || e.admitsRouter(rule.From, t, guess) && admitsPort(rule.Ports, t, guess)
				}
			}
		}
		return selecting, admitted
	}
	surelySelecting, surelyAdmitted := apply(false)
	maybeSelecting, maybeAdmitted := apply(true)
	switch {
	case unknown != "" || len(maybeSelecting) == 0 || surelyAdmitted:
		return nil, unknown
	case len(surelySelecting) == 0 || maybeAdmitted:
		return nil, "the NetworkPolicies depend on labels, ports or addresses that are not known"
	}
	return failed("BlockedByNetworkPolicy", "NetworkPolicy %s in %s selects the Pods of Service %s, and none admits the router to them",
		route.Some(surelySelecting), b.Namespace, b.Name).
		advise(`admit the namespaces labelled policy-group.network.openshift.io/ingress: "" to the port, ` +
			`or in a Service Mesh 2 member, label the Pods maistra.io/expose-route: "true"`), ""
}

// admitsRouter reports whether a rule's peers include a router that admits t's Route. A router's address is not known, nor
// whether it is on the host's network, where it counts as being in a namespace of its own. guess is the answer for those.
func (e *explainer) admitsRouter(peers []networkingv1.NetworkPolicyPeer, t *trace, guess bool) bool {
	const routerNamespace, routerLabel = "openshift-ingress", "ingresscontroller.operator.openshift.io/deployment-ingresscontroller"
	namespace := labels.Merge(e.Namespaces[routerNamespace], labels.Set{
		"policy-group.network.openshift.io/ingress": "", "network.openshift.io/policy-group": "ingress",
		corev1.LabelMetadataName: routerNamespace, "name": routerNamespace,
	})
	onHost := labels.Set{"policy-group.network.openshift.io/host-network": "", corev1.LabelMetadataName: "openshift-host-network"}
	matches := func(written *metav1.LabelSelector, set labels.Set) bool {
		selector, err := metav1.LabelSelectorAsSelector(written)
		return err == nil && selector.Matches(set)
	}
	return len(peers) == 0 || slices.ContainsFunc(peers, func(peer networkingv1.NetworkPolicyPeer) bool {
		ofPods := peer.PodSelector == nil
		for _, a := range t.answers {
			ofPods = ofPods || matches(peer.PodSelector, labels.Set{routerLabel: a.Router})
		}
		return ofPods && matches(peer.NamespaceSelector, namespace) ||
			guess && (peer.IPBlock != nil || peer.PodSelector == nil && matches(peer.NamespaceSelector, onHost))
	})
}

// admitsPort reports whether a rule's ports include t's. guess is the answer if a port's number is not known.
func admitsPort(allowed []networkingv1.NetworkPolicyPort, t *trace, guess bool) bool {
	return len(allowed) == 0 || slices.ContainsFunc(allowed, func(a networkingv1.NetworkPolicyPort) bool {
		if a.Protocol != nil && *a.Protocol != corev1.ProtocolTCP {
			return false
		} else if a.Port == nil || t.port == nil {
			return a.Port == nil || guess
		}
		from, to := t.backend.resolve(*a.Port), *t.port
		return from == to || a.EndPort != nil && from.IntVal <= to.IntVal && to.IntVal <= *a.EndPort ||
			guess && from.Type != to.Type && len(t.backend.pod.Spec.Containers) == 0
	})
}

// requiredMutualTLS returns a fault if the Pod's sidecar, or ztunnel, takes only the mesh's own TLS. unknown says why it may.
// A gateway's servers are not subject to that.
func (e *explainer) requiredMutualTLS(t *trace) (_ *finding, unknown string) {
	b, port := t.backend, kube.Or(t.port, &intstr.IntOrString{})
	if e.proxyOf(b) != nil || len(b.pods) > 0 && !e.hasSidecar(&b.pod) {
		return nil, ""
	}
	excluded := strings.Split(strings.ReplaceAll(b.pod.Annotations["traffic.sidecar.istio.io/excludeInboundPorts"], " ", ""), ",")
	policy, unknown := e.strictPolicy(b, uint32(port.IntVal))
	if policy == "" || slices.Contains(excluded, port.String()) {
		return nil, unknown
	} else if len(b.pods) == 0 {
		return nil, "it is not known whether the Pods have a sidecar"
	}
	const cause = "PeerAuthentication %s has the Pods of Service %s take only the mesh's mutual TLS, which a router does not speak"
	return failed(reasonMutualTLS, cause, policy, b.Name).
		advise("lead the Route to an ingress gateway, or make this port PERMISSIVE in a PeerAuthentication's portLevelMtls"), ""
}

// strictPolicy names the PeerAuthentication that makes a port STRICT, if one does. The oldest for the workload decides,
// then the oldest for its namespace, and then the mesh's.
func (e *explainer) strictPolicy(b *backend, port uint32) (name, unknown string) {
	for i, namespace := range []string{b.Namespace, b.Namespace, e.RootNamespace(b.Namespace)} {
		forWorkload := i == 0
		policies, unknown := read[security.PeerAuthentication](e, input.PeerAuthentications, namespace)
		if unknown != "" {
			return "", unknown
		}
		policy, _ := kube.Find(policies, func(policy config[security.PeerAuthentication]) bool {
			selector := policy.spec.GetSelector().GetMatchLabels()
			return (len(selector) > 0) == forWorkload && b.has(selector)
		})
		mode := policy.spec.GetMtls().GetMode()
		if forWorkload {
			mode = kube.Or(policy.spec.GetPortLevelMtls()[port].GetMode(), mode)
		}
		if mode == security.PeerAuthentication_MutualTLS_STRICT {
			return namespace + "/" + policy.Name, ""
		} else if mode != security.PeerAuthentication_MutualTLS_UNSET {
			break
		}
	}
	return "", ""
}

// hasSidecar reports whether a Pod has a sidecar or is in the ambient mesh, or as a manifest, whether it will be.
func (e *explainer) hasSidecar(pod *corev1.Pod) bool {
	namespace := e.Namespaces[pod.Namespace]
	all := labels.Merge(labels.Merge(namespace, pod.Annotations), pod.Labels)
	containers := append(slices.Clone(pod.Spec.InitContainers), pod.Spec.Containers...)
	asked, err := strconv.ParseBool(all["sidecar.istio.io/inject"])
	switch {
	case all.Has("sidecar.istio.io/status"), all["ambient.istio.io/redirection"] == "enabled",
		len(containers) > 1 && slices.ContainsFunc(containers, func(c corev1.Container) bool { return c.Name == "istio-proxy" }):
		return true
	case pod.UID != "":
		return false
	case all["istio.io/dataplane-mode"] == "ambient":
		return true
	case all["istio-injection"] == "disabled":
		return false
	}
	return asked || err != nil && (namespace["istio-injection"] == "enabled" || all.Has("istio.io/rev"))
}
