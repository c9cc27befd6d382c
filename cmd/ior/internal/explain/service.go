package explain

import (
	"fmt"
	"regexp"
	"strings"

	"golang.org/x/exp/slices"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/maistra/ior-labelsync/cmd/ior/internal/input"
	"github.com/maistra/ior-labelsync/cmd/ior/internal/simulate"
	"github.com/maistra/ior-labelsync/internal/gateway"
	"github.com/maistra/ior-labelsync/internal/kube"
	"github.com/maistra/ior-labelsync/internal/route"
)

// backend is a Service that a Route leads to, and its Pods.
type backend struct {
	*corev1.Service
	// assumed is set if the files lack the Service, and it is taken to be as Istio makes it.
	assumed bool
	// pods names the Pods, and ready counts those that take requests. unknown says why there may be others.
	pods    []string
	ready   int
	unknown string
	// pod stands for them all. If none was read, it has only the labels that they must have.
	pod corev1.Pod
	// ofGateway is set if the Route of a Gateway leads here. proxyOf sets merged, and proxy if this is an ingress gateway.
	ofGateway, merged bool
	proxy             *proxy
}

// checkService passes if a Service to which the Route gives a share of the requests has the Route's port. The router
// leaves out one that has no Pod to send them to.
func (e *explainer) checkService(t *trace) (best *finding) {
	if t.reported {
		return notChecked("you may not read the Route")
	}
	for _, target := range targetsOf(route.SpecOf(t.route)) {
		if target.Weight != nil && *target.Weight == 0 {
			continue
		}
		next := *t // only the best Service is recorded in t
		found := e.checkTarget(&next, key{Namespace: t.route.Namespace, Name: target.Name})
		if best == nil || found.result != Failed && (best.result == Failed || t.backend != nil && t.backend.ready == 0) {
			best, t.backend, t.port = found, next.backend, next.port
		}
	}
	return kube.Or(best, failed(route.ReasonNoBackend, "each of the Route's Services has the weight 0").advise("give one of them a weight"))
}

// checkTarget finds the ports of one Service that the router sends t's requests to: the one that the Route names, or else all.
func (e *explainer) checkTarget(t *trace, name key) *finding {
	b, unknown := e.backendOf(t, name)
	t.backend, t.port = b, nil
	if b == nil && unknown != "" {
		return notChecked("%s: %s", name, unknown)
	} else if b == nil {
		return failed(reasonServiceMissing, "the Route leads to Service %s, which does not exist%s", name, e.where()).
			advise("create the Service or correct spec.to: a Route leads only to a Service in its own namespace")
	}
	text, wanted := name.String(), route.SpecOf(t.route).Port
	if b.assumed {
		text += " (assumed)"
	}
	tcp := kube.Filter(b.Spec.Ports, func(port corev1.ServicePort) bool { return port.Protocol == "" || port.Protocol == corev1.ProtocolTCP })
	ports := kube.Filter(tcp, func(port corev1.ServicePort) bool {
		// The router looks among the endpoints, which have the name of the Service's port and the number of the Pod's.
		return wanted == nil || wanted.TargetPort == intstr.FromString(port.Name) || wanted.TargetPort == b.podPort(port)
	})
	lacksNumber := func(port corev1.ServicePort) bool { return b.podPort(port).Type == intstr.String }
	switch {
	case len(ports) == 1 && lacksNumber(ports[0]) && len(b.pod.Spec.Containers) > 0:
		return failed(route.ReasonPortMismatch, "port %s of Service %s leads nowhere, since its Pods have no port of that name",
			b.describePort(ports[0]), name).advise("give a container's port that name, or correct the Service's targetPort")
	case len(ports) > 0:
		port := b.podPort(ports[0])
		t.port = &port
		if len(ports) == 1 {
			return passed("%s, port %s", text, b.describePort(ports[0]))
		}
		return kube.Or(e.unsuitablePorts(t, ports), passed("%s, all of its ports", text))
	case wanted == nil || b.assumed || len(b.Spec.Ports) == 0 || b.Spec.Type == corev1.ServiceTypeExternalName,
		wanted.TargetPort.Type == intstr.Int && slices.ContainsFunc(tcp, lacksNumber):
		return notChecked("%s: which of its ports the Route leads to is not known", text)
	}
	return failed(route.ReasonPortMismatch, "the Route names port %s, which Service %s does not have: it has %s",
		wanted.TargetPort.String(), name, route.Some(kube.Map(b.Spec.Ports, b.describePort))).
		advise("add the port to the Service, or give spec.port.targetPort a port's name or its number on the Pods")
}

// The names by which an application's port shows that it takes TLS, or that it is not for visitors.
var (
	tlsPortName   = regexp.MustCompile(`^(https|tls)\b|\b(https|tls)$`)
	otherPortName = regexp.MustCompile(`metrics|status|health|monitoring|prometheus|jolokia`)
)

// unsuitablePorts returns a fault if a Route names no port, and only some of its Service's ports can take its requests.
func (e *explainer) unsuitablePorts(t *trace, ports []corev1.ServicePort) *finding {
	var good, bad []string
	for _, port := range ports {
		suits := tlsPortName.MatchString(port.Name) == t.EncryptsToBackend() && !otherPortName.MatchString(port.Name)
		if p := e.proxyOf(t.backend); p != nil && p.unknown == "" {
			suits = len(e.serversFor(p.port(t.backend.podPort(port)), t)) > 0
		}
		if suits {
			good = append(good, t.backend.describePort(port))
		} else {
			bad = append(bad, t.backend.describePort(port))
		}
	}
	if len(good) == 0 || len(bad) == 0 {
		return nil
	}
	return failed(route.ReasonPortMismatch, "the Route names no port, so the router also sends its requests to port %s", route.Some(bad)).
		advise("set spec.port.targetPort to choose port %s", good[0])
}

// backendOf returns nil if there is no such Service. unknown says why it may exist even so.
func (e *explainer) backendOf(t *trace, name key) (_ *backend, unknown string) {
	services, unknown := e.servicesIn(name.Namespace)
	service, podLabels := services[name.Name], labels.Set{}
	if t.gateway() != nil {
		podLabels = t.gateway().Selector
	}
	if service == nil && !e.Live {
		service = kube.Or(e.apiServices[name], e.AssumedBackend(t.plan, name))
	}
	if service == nil && e.serviceNames.Has(name.Name) {
		return nil, "" // the files have it in another namespace, which is the usual mistake
	} else if service == nil {
		return nil, unknown
	}
	id := fmt.Sprint(name, podLabels, len(service.Spec.Ports))
	if e.backends[id] == nil {
		b := &backend{Service: service, assumed: services[name.Name] == nil, ofGateway: len(podLabels) > 0}
		b.pod.Namespace, b.pod.Labels = name.Namespace, labels.Merge(simulate.LabelsBehind(service), podLabels)
		for _, plan := range e.apiGateways[name] {
			b.pod.Labels = labels.Merge(labels.Set{gatewayNameLabel: plan.Ref.Name, oldGatewayNameLabel: plan.Ref.Name}, b.pod.Labels)
		}
		e.backends[id] = b
		e.findPods(b)
	}
	return e.backends[id], ""
}

func (e *explainer) findPods(b *backend) {
	if !gateway.Selects(b.Service) {
		b.unknown = "the Service's selector is not known, or it has none"
		return
	}
	pods, unknown := read[corev1.PodSpec](e, input.Pods, b.Namespace)
	selector := labels.SelectorFromValidatedSet(b.Spec.Selector)
	for _, pod := range pods {
		if !selector.Matches(labels.Set(pod.Labels)) {
			continue
		}
		if b.pods = append(b.pods, pod.Name); b.ready == 0 {
			b.pod = corev1.Pod{ObjectMeta: pod.ObjectMeta, Spec: *pod.spec}
		}
		if !e.Live || b.Spec.PublishNotReadyAddresses || isReady(pod.Document) {
			b.ready++
		}
	}
	b.unknown = unknown
}

func isReady(pod *kube.Document) bool {
	status, _ := kube.Decode[corev1.PodStatus](pod.Status) // a Pod whose status does not decode is not ready
	ready, _ := kube.Find(status.Conditions, func(c corev1.PodCondition) bool { return c.Type == corev1.PodReady })
	return ready.Status == corev1.ConditionTrue && pod.DeletionTimestamp == nil
}

// podPort returns the port of the Pods that a Service's port leads to.
func (b *backend) podPort(port corev1.ServicePort) intstr.IntOrString {
	return b.resolve(kube.Or(port.TargetPort, intstr.FromInt(int(port.Port))))
}

// resolve replaces a port's name with its number, if a container is known to have it.
func (b *backend) resolve(port intstr.IntOrString) intstr.IntOrString {
	for _, container := range b.pod.Spec.Containers {
		for _, declared := range container.Ports {
			if port == intstr.FromString(declared.Name) {
				return intstr.FromInt(int(declared.ContainerPort))
			}
		}
	}
	return port
}

func (b *backend) describePort(port corev1.ServicePort) string {
	target := b.podPort(port)
	return strings.TrimSpace(fmt.Sprintf("%s (%d, to %s on the Pods)", port.Name, port.Port, target.String()))
}
