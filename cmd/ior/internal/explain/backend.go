package explain

import (
	"fmt"

	routev1 "github.com/openshift/api/route/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/maistra/ior-labelsync/internal/gateway"
	"github.com/maistra/ior-labelsync/internal/kube"
	"github.com/maistra/ior-labelsync/internal/route"
)

// destination is where a Route leads.
type destination struct {
	name key
	// service is nil if it was not found. assumed is set if the plan made it up.
	service *corev1.Service
	assumed bool
	// target is the Route's spec.port, and port the Service's port that fits it, if any does.
	target string
	port   *corev1.ServicePort
}

func (e *explainer) backendOf(t *trace) destination {
	return e.destinationOf(t, route.ServiceOf(t.route))
}

func (e *explainer) destinationOf(t *trace, service key) destination {
	d := destination{name: service}
	if d.service = e.Services[d.name]; d.service == nil && t.plan != nil {
		d.service = t.plan.Candidate(d.name)
		d.assumed = d.service != nil
	}
	wanted := route.SpecOf(t.route).Port
	if wanted != nil {
		d.target = wanted.TargetPort.String()
	}
	if d.service == nil {
		return d
	}
	for i := range d.service.Spec.Ports {
		if port := &d.service.Spec.Ports[i]; d.port == nil && (wanted == nil || fits(port, wanted.TargetPort)) {
			d.port = port
		}
	}
	return d
}

// fits follows the router, which looks for a name or number among the ports of the Service's endpoints.
func fits(port *corev1.ServicePort, wanted intstr.IntOrString) bool {
	if wanted.Type == intstr.String {
		return port.Name == wanted.StrVal
	}
	// A name could stand for any number.
	return podPort(port) == wanted || port.TargetPort.Type == intstr.String
}

func podPort(port *corev1.ServicePort) intstr.IntOrString {
	if port.TargetPort == (intstr.IntOrString{}) {
		return intstr.FromInt(int(port.Port))
	}
	return port.TargetPort
}

// pods holds the names of a Service's Pods, and of those among them that a router sends requests to.
type pods struct{ all, ready []string }

// podCache holds each Service's pods, as many hosts share one.
type podCache map[*corev1.Service]pods

func (e *explainer) podsOf(service *corev1.Service) pods {
	if _, cached := e.pods[service]; !cached {
		all, ready := sets.New[string](), sets.New[string]()
		selector := labels.SelectorFromValidatedSet(service.Spec.Selector)
		for name, podLabels := range e.Pods {
			if name.Namespace != service.Namespace || !selector.Matches(podLabels) {
				continue
			}
			all.Insert(name.Name)
			if e.ReadyPods.Has(name) || service.Spec.PublishNotReadyAddresses {
				ready.Insert(name.Name)
			}
		}
		e.pods[service] = pods{all: sets.List(all), ready: sets.List(ready)}
	}
	return e.pods[service]
}

// backendFault is nil if any Service to which t's Route gives a share of the requests can take them.
func (e *explainer) backendFault(t *trace) (first *fault) {
	spec := route.SpecOf(t.route)
	for _, target := range append([]routev1.RouteTargetReference{spec.To}, spec.AlternateBackends...) {
		if target.Weight != nil && *target.Weight == 0 {
			continue
		}
		f := e.serviceFault(e.destinationOf(t, key{Namespace: t.route.Namespace, Name: target.Name}))
		if f == nil {
			return nil
		}
		first = firstFault(first, f)
	}
	return firstFault(first, &fault{
		reason: route.ReasonNoBackend,
		cause:  "each of the Route's Services has the weight 0",
		remedy: "give one of them a weight",
	})
}

func (e *explainer) serviceFault(d destination) *fault {
	switch {
	case d.service == nil && e.Knows(d.name.Namespace, kube.Services):
		return &fault{
			reason: route.ReasonNoBackend,
			cause:  fmt.Sprintf("the Route leads to Service %s, which does not exist", d.name),
			remedy: "create the Service, or start the gateway that it stands for",
		}
	case d.service == nil || !gateway.Selects(d.service) || !e.Knows(d.name.Namespace, kube.Pods):
		return nil
	}
	switch p := e.podsOf(d.service); {
	case len(p.all) == 0:
		return &fault{
			reason: route.ReasonNoBackend,
			cause:  fmt.Sprintf("Service %s has no Pod", d.name),
			remedy: "start its Pods, or correct its selector",
		}
	case len(p.ready) == 0:
		return &fault{
			reason: reasonNoReadyPod,
			cause:  fmt.Sprintf("no Pod of Service %s is ready", d.name),
			remedy: fmt.Sprintf("find out why with `oc describe pod -n %s %s`", d.name.Namespace, p.all[0]),
		}
	}
	return nil
}

// reachesAServer reports whether the port that t's Route leads to has a server of its Gateway for the host, such as one for "*".
func (e *explainer) reachesAServer(t *trace) bool {
	if t.server == nil || faultAmong(t.warnings, route.ReasonPortMismatch) == nil {
		return false
	}
	port := e.backendOf(t).port
	for _, first := range t.plan.Gateway.Hosts {
		for _, h := range []*gateway.Host{&first, first.AlsoTLS} {
			if port == nil || h == nil || h.Unconfirmed || !gateway.Covers(gateway.Hostname(h.Name), gateway.Hostname(t.server.Name)) {
				continue
			}
			speaks := h.Protocol == gateway.HTTP
			if t.EncryptsToBackend() {
				speaks = h.Protocol == gateway.TerminatedTLS || h.Protocol == gateway.PassthroughTLS
			}
			if speaks && int32(h.Port) == port.Port {
				return true
			}
		}
	}
	return false
}

func (e *explainer) portFault(t *trace) *fault {
	d := e.backendOf(t)
	if d.service == nil || d.assumed || d.port != nil || len(d.service.Spec.Ports) == 0 {
		return nil
	}
	return &fault{
		reason: route.ReasonPortMismatch,
		cause:  fmt.Sprintf("the Route names port %s, which Service %s does not have", d.target, d.name),
		remedy: "add the port to the Service, or correct the Route's spec.port",
	}
}

func (e *explainer) describeService(d destination) string {
	switch {
	case d.assumed:
		return d.name.String() + " (assumed)"
	case d.service != nil:
		return d.name.String()
	case e.Knows(d.name.Namespace, kube.Services):
		return d.name.String() + ", which does not exist"
	}
	return d.name.String() + ", which was not read"
}

func describePort(d destination) string {
	switch {
	case d.port == nil && d.target == "":
		return "any"
	case d.port == nil && d.service != nil:
		return d.target + ", which the Service does not have"
	case d.port == nil:
		return d.target
	}
	name, target := d.port.Name, podPort(d.port)
	if name == "" {
		name = "unnamed"
	}
	return fmt.Sprintf("%s (%d), to port %s of the Pods", name, d.port.Port, target.String())
}

func (e *explainer) describePods(d destination) string {
	if d.service != nil && !d.assumed {
		if !gateway.Selects(d.service) {
			return "the Service has no selector, and its endpoints are not judged"
		}
		if p := e.podsOf(d.service); len(p.all) > 0 && e.Live {
			return fmt.Sprintf("%s (%d of %d ready)", route.Some(p.all), len(p.ready), len(p.all))
		} else if len(p.all) > 0 {
			return route.Some(p.all)
		}
	}
	if e.Knows(d.name.Namespace, kube.Pods) {
		return "none"
	}
	if e.Live {
		return "none was read, so their readiness is not judged"
	}
	return "none was read"
}
