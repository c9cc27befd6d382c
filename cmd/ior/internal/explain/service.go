package explain

import (
	"fmt"
	"regexp"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/maistra/ior-labelsync/cmd/ior/internal/gatewayapi"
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
	// ofGateway is set if the Route of a Gateway leads here. proxy is nil if it is no ingress gateway, or until merged is set.
	ofGateway, merged bool
	proxy             *proxy
}

// indexServices sorts the Services among the files by namespace, and finds those of Gateway API's Gateways.
func (e *explainer) indexServices() {
	var index gatewayapi.ServiceIndex
	for name, service := range e.Services {
		if index.Set(service); e.Live {
			continue
		}
		if e.services[name.Namespace] == nil {
			e.services[name.Namespace] = map[string]*corev1.Service{}
		}
		e.services[name.Namespace][name.Name] = service
		e.serviceNames.Insert(name.Name)
	}
	e.apiGateways, e.apiServices = map[key][]*simulate.Plan{}, map[key]*corev1.Service{}
	for _, plan := range e.Plans {
		if plan.Ref.Group == "" || plan.Gateway == nil {
			continue
		}
		name := plan.Gateway.Key()
		services := index.Find(plan.Gateway).Candidates
		if len(services) == 0 && !e.Live {
			// The plan may have taken the Service's name from a Route.
			services = append(services, e.APIGateways[name].ExpectedService(e.Surroundings(name)))
			if len(plan.Changes) > 0 && plan.Candidate(route.ServiceOf(plan.Changes[0].Route())) != nil {
				services[0] = plan.Candidate(route.ServiceOf(plan.Changes[0].Route()))
			}
		}
		for _, service := range services {
			if service != nil {
				e.apiServices[kube.KeyOf(service)] = service
				e.apiGateways[kube.KeyOf(service)] = append(e.apiGateways[kube.KeyOf(service)], plan)
			}
		}
	}
}

// servicesIn returns a namespace's Services by name. unknown says why it may have others.
func (e *explainer) servicesIn(namespace string) (_ map[string]*corev1.Service, unknown string) {
	if !e.Live && len(e.services[namespace]) == 0 {
		return nil, "the files hold no Service in " + namespace
	} else if !e.Live {
		return e.services[namespace], ""
	}
	services, unknown := read[corev1.ServiceSpec](e, input.Services, namespace)
	if e.services[namespace] == nil {
		e.services[namespace] = map[string]*corev1.Service{}
		for _, s := range services {
			e.services[namespace][s.Name] = &corev1.Service{ObjectMeta: s.ObjectMeta, Spec: *s.spec}
		}
	}
	return e.services[namespace], unknown
}

// checkService passes if a Service to which the Route gives a share of the requests has the Route's port. The router
// leaves out one that has no Pod to send them to.
func (e *explainer) checkService(t *trace) (best finding) {
	if t.reported {
		return notChecked("you may not read the Route")
	}
	best = failed(route.ReasonNoBackend, "give one of them a weight", "each of the Route's Services has the weight 0")
	first := true
	for _, target := range targetsOf(route.SpecOf(t.route)) {
		if target.Weight != nil && *target.Weight == 0 {
			continue
		}
		b, ports, found := e.findPorts(t, key{Namespace: t.route.Namespace, Name: target.Name})
		if first || found.result != Failed && (best.result == Failed || t.backend != nil && t.backend.ready == 0) {
			best, t.backend, t.ports, first = found, b, ports, false
		}
	}
	return best
}

// findPorts returns the ports of a Service that the router sends t's requests to: the one that the Route names, or else all.
func (e *explainer) findPorts(t *trace, name key) (b *backend, ports []corev1.ServicePort, _ finding) {
	b, unknown := e.backendOf(t, name)
	if b == nil && unknown != "" {
		return nil, nil, notChecked("%s: %s", name, unknown)
	} else if b == nil {
		return nil, nil, failed(reasonServiceMissing, "create the Service or correct spec.to: a Route leads only to a Service in its own namespace",
			"the Route leads to Service %s, which does not exist%s", name, e.where())
	}
	wanted := route.SpecOf(t.route).Port
	var names []string
	for _, port := range b.Spec.Ports {
		if names = append(names, b.describePort(port)); port.Protocol != "" && port.Protocol != corev1.ProtocolTCP {
			continue
		}
		// The router looks among the endpoints, which have the name of the Service's port and the number of the Pod's.
		if wanted == nil || wanted.TargetPort == intstr.FromString(port.Name) || wanted.TargetPort == b.podPort(port) {
			ports = append(ports, port)
		} else if wanted.TargetPort.Type == intstr.Int && b.podPort(port).Type == intstr.String {
			unknown = "the Pods' ports have names, whose numbers are not known"
		}
	}
	text := name.String()
	if b.assumed {
		text += " (assumed)"
	}
	switch {
	case len(ports) == 1 && b.podPort(ports[0]).Type == intstr.String && len(b.pod.Spec.Containers) > 0:
		return b, nil, failed(route.ReasonPortMismatch, "give a container's port that name, or correct the Service's targetPort",
			"port %s of Service %s leads nowhere, since its Pods have no port of that name", b.describePort(ports[0]), name)
	case len(ports) == 1:
		return b, ports, passed("%s, port %s", text, b.describePort(ports[0]))
	case len(ports) > 1:
		return b, ports, e.checkEveryPort(t, b, ports, passed("%s, all of its ports", text))
	case wanted == nil || unknown != "" || b.assumed || len(names) == 0 || b.Spec.Type == corev1.ServiceTypeExternalName:
		return b, nil, notChecked("%s: which of its ports the Route leads to is not known", text)
	}
	return b, nil, failed(route.ReasonPortMismatch, "add the port to the Service, or give spec.port.targetPort a port's name or its number on the Pods",
		"the Route names port %s, which Service %s does not have: it has %s", wanted.TargetPort.String(), name, route.Some(names))
}

// The names by which an application's port shows that it takes TLS, or that it is not for visitors.
var (
	tlsPortName   = regexp.MustCompile(`^(https|tls)\b|\b(https|tls)$`)
	otherPortName = regexp.MustCompile(`metrics|status|health|monitoring|prometheus|jolokia`)
)

// checkEveryPort fails a Route that names no port if only some of its Service's ports can take its requests.
func (e *explainer) checkEveryPort(t *trace, b *backend, ports []corev1.ServicePort, otherwise finding) finding {
	var good, bad []string
	for _, port := range ports {
		suits := tlsPortName.MatchString(port.Name) == t.EncryptsToBackend() && !otherPortName.MatchString(port.Name)
		if p := e.proxyOf(b); p != nil && p.unknown == "" {
			suits = len(e.serversFor(p.ports[b.podPort(port)], t)) > 0
		}
		if suits {
			good = append(good, b.describePort(port))
		} else {
			bad = append(bad, b.describePort(port))
		}
	}
	if len(good) == 0 || len(bad) == 0 {
		return otherwise
	}
	return failed(route.ReasonPortMismatch, "set spec.port.targetPort to choose port "+good[0],
		"the Route names no port, so the router also sends its requests to port %s", route.Some(bad))
}

// gatewayNameLabels are on the Pods that Istio makes for a Gateway API Gateway.
var gatewayNameLabels = []string{gatewayapi.Group + "/gateway-name", "istio.io/gateway-name"}

// backendOf returns nil if there is no such Service. unknown says why it may exist even so.
func (e *explainer) backendOf(t *trace, name key) (_ *backend, unknown string) {
	services, unknown := e.servicesIn(name.Namespace)
	service, podLabels := services[name.Name], labels.Set{}
	if t.plan != nil && t.plan.Gateway != nil {
		podLabels = t.plan.Gateway.Selector
	}
	assumed := service == nil
	if assumed && !e.Live {
		if service = e.apiServices[name]; service == nil {
			service = e.AssumedBackend(t.plan, name)
		}
	}
	if service == nil && e.serviceNames.Has(name.Name) {
		return nil, "" // the files have it in another namespace, which is the usual mistake
	} else if service == nil {
		return nil, unknown
	}
	id := fmt.Sprint(name, podLabels, len(service.Spec.Ports))
	if e.backends[id] == nil {
		b := &backend{Service: service, assumed: assumed, ofGateway: len(podLabels) > 0}
		b.pod.Namespace, b.pod.Labels = name.Namespace, labels.Merge(simulate.LabelsBehind(service), podLabels)
		for _, plan := range e.apiGateways[name] {
			b.pod.Labels = labels.Merge(labels.Set{gatewayNameLabels[0]: plan.Ref.Name, gatewayNameLabels[1]: plan.Ref.Name}, b.pod.Labels)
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
	if b.unknown = unknown; len(b.pods) == 0 && !e.Live {
		b.unknown = "the files hold none of the Service's Pods"
	}
}

func isReady(pod *kube.Document) bool {
	status, _ := kube.Decode[corev1.PodStatus](pod.Status) // a Pod whose status does not decode is not ready
	for _, condition := range status.Conditions {
		if condition.Type == corev1.PodReady {
			return condition.Status == corev1.ConditionTrue && pod.DeletionTimestamp == nil
		}
	}
	return false
}

// podPort returns the port of the Pods that a Service's port leads to. That stays a name if no container is known to have it.
func (b *backend) podPort(port corev1.ServicePort) intstr.IntOrString {
	if port.TargetPort == (intstr.IntOrString{}) {
		return intstr.FromInt(int(port.Port))
	}
	return b.resolve(port.TargetPort)
}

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
