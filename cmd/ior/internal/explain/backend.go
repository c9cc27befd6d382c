package explain

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/maistra/ior-labelsync/cmd/ior/internal/output"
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
	d := destination{name: route.ServiceOf(t.route)}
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

// podCache holds the names of each Service's Pods, as many hosts share one.
type podCache map[*corev1.Service][]string

func (e *explainer) podsOf(service *corev1.Service, cache podCache) []string {
	if _, cached := cache[service]; !cached {
		names, selector := sets.New[string](), labels.SelectorFromValidatedSet(service.Spec.Selector)
		for name, podLabels := range e.Pods {
			if name.Namespace == service.Namespace && selector.Matches(podLabels) {
				names.Insert(name.Name)
			}
		}
		cache[service] = sets.List(names)
	}
	return cache[service]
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
			return "the Service has no selector"
		}
		if pods := e.podsOf(d.service, podCache{}); len(pods) > 0 {
			return output.Some(pods)
		}
	}
	if e.Knows(d.name.Namespace, kube.Pods) {
		return "none"
	}
	return "none was read"
}
