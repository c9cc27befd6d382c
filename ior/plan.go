package ior

import (
	"fmt"

	"istio.io/client-go/pkg/apis/networking/v1alpha3"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"

	"github.com/maistra/ior-labelsync/internal/annotation"
	"github.com/maistra/ior-labelsync/pkg/copylabels"
	"github.com/maistra/ior-labelsync/pkg/labelsync"
	"github.com/maistra/ior-labelsync/pkg/route"
)

// Input is everything that decides a Gateway's Routes.
type Input struct {
	// Gateway is nil if it is known to be gone.
	Gateway *v1alpha3.Gateway
	// Services are the candidates for its backend: those whose selector
	// matches a Pod that the Gateway selects.
	Services []*corev1.Service
	// Routes are the existing Routes for which GatewayOf names the Gateway.
	Routes []*route.Route
	Policy copylabels.Policy
	// Holder, if set, returns the Route that has a name, or nil if it is free.
	Holder func(name types.NamespacedName) *route.Route
}

// Plan works out the changes that a Gateway's Routes need. It does not modify
// its input, and the order of the input's lists does not matter.
func Plan(in Input) route.Plan {
	p := &planner{Input: in}
	if in.Gateway == nil {
		p.deleteAll(oldestFirst(in.Routes), "its Gateway is gone")
		return p.plan
	}
	p.key = types.NamespacedName{Namespace: in.Gateway.Namespace, Name: in.Gateway.Name}
	if reason := p.unmanaged(); reason != "" {
		for _, r := range oldestFirst(in.Routes) {
			p.add(route.Change{Action: route.Unchanged, Before: r, After: r, Reason: reason})
		}
		return p.plan
	}
	p.frozen = !p.annotation(annotation.ReconcileLabels)
	p.noteWithheld()

	hosts, shadowed := hostsOf(&in.Gateway.Spec)
	p.plan.Warnings = append(p.plan.Warnings, shadowed...)
	if len(hosts) > 0 {
		p.checkBackend()
	}
	assigned, spare := assign(p.key, hosts, in.Routes)
	for _, h := range hosts {
		p.planHost(h, assigned[h])
	}
	p.deleteAll(spare, "the Gateway no longer has its host")
	return p.plan
}

type planner struct {
	Input
	key    types.NamespacedName
	frozen bool
	plan   route.Plan
}

func (p *planner) add(change route.Change) { p.plan.Changes = append(p.plan.Changes, change) }

func (p *planner) warn(reason, message string) {
	p.plan.Warnings = append(p.plan.Warnings, route.Warning{Reason: reason, Message: message})
}

// annotation reads a boolean annotation that defaults to true.
func (p *planner) annotation(key string) bool {
	value, warnings := annotation.Bool(p.Gateway.Annotations, key, true)
	p.plan.Warnings = append(p.plan.Warnings, warnings...)
	return value
}

// unmanaged says why the Gateway's Routes are to be left alone, or returns "".
func (p *planner) unmanaged() string {
	if p.Gateway.Spec.Selector["istio"] == "egressgateway" {
		return "the Gateway selects the egress gateway"
	}
	if !p.annotation(manageRouteAnnotation) {
		return manageRouteAnnotation + " is not true"
	}
	return ""
}

func (p *planner) noteWithheld() {
	for key := range p.Gateway.Labels {
		if decision := p.Policy.Labels().Decide(key); !decision.Copy {
			if p.plan.Withheld == nil {
				p.plan.Withheld = map[string]labelsync.Decision{}
			}
			p.plan.Withheld[key] = decision
		}
	}
}

func (p *planner) checkBackend() {
	if selector := labels.Set(p.Gateway.Spec.Selector); len(selector) == 0 {
		p.Services = nil
		p.warn(route.ReasonNoBackend, "the Gateway has no selector, so it gets no new Route; select the ingress gateway's Pods")
	} else if len(p.Services) == 0 {
		p.warn(route.ReasonNoBackend, fmt.Sprintf(
			"no Service leads to a Pod with labels %q, so the Gateway gets no new Route; check its selector and the ingress gateway", selector.String()))
	}
}

// planHost updates the host's Routes in place where it can, and replaces those that it cannot.
func (p *planner) planHost(h *host, routes []*route.Route) {
	var obsolete []*route.Route
	for _, r := range routes {
		s := specOf(r)
		service := chooseService(p.Services, h, types.NamespacedName{Namespace: r.Namespace, Name: s.get("to", "name")})
		if service != nil && (service.Namespace != r.Namespace || s.wildcard() != h.wildcard) {
			obsolete = append(obsolete, r)
			continue
		}
		if service != nil {
			p.syncSpec(s, h, service)
		}
		p.add(p.update(r, h, s))
	}

	var create *route.Change
	if len(obsolete) == len(routes) {
		create = p.replacement(h, obsolete)
	}
	replaced := create != nil || len(obsolete) < len(routes)
	var deletes []route.Change
	for _, r := range obsolete {
		// Labels decide who can reach it, so they follow even if its replacement fails.
		update := p.update(r, h, &spec{})
		if !replaced || r.DeletionTimestamp != nil || update.Action == route.Update {
			p.add(update)
		}
		if !replaced || r.DeletionTimestamp != nil {
			continue
		}
		remove := route.Change{Action: route.Delete, Before: r, Host: h.original, Reason: "a new Route replaces it"}
		if create != nil && create.After.Key() == r.Key() {
			p.add(remove) // the name has to be free first
		} else {
			deletes = append(deletes, remove)
		}
	}
	if create != nil {
		p.add(*create)
	}
	p.plan.Changes = append(p.plan.Changes, deletes...)
}

func (p *planner) syncSpec(s *spec, h *host, service *corev1.Service) {
	if servicePort(service, h) == nil {
		p.warn(route.ReasonNoBackend, fmt.Sprintf("Service %s/%s has no port named %s or numbered %d, so host %q leads nowhere; add the port",
			service.Namespace, service.Name, h.portName(), h.port, h.original))
	}
	s.sync(h, service)
}

// update plans r with its metadata in step, and with s if that was changed.
func (p *planner) update(r *route.Route, h *host, s *spec) route.Change {
	after := *r
	copied, changed := p.syncMetadata(&after, h, p.frozen)
	change := route.Change{Action: route.Unchanged, Before: r, After: r, Copied: copied, Host: h.original}
	if !changed && !s.changed {
		return change
	}
	if s.changed {
		after.Spec = s.encode()
	}
	after.Labels[gatewayVersionLabel] = p.Gateway.ResourceVersion
	change.Action, change.After = route.Update, &after
	return change
}

// replacement plans the host's new Route, or returns nil if there can be none.
// The Route inherits from the oldest of obsolete, so that foreign labels keep it
// on its router and a generated host stays.
func (p *planner) replacement(h *host, obsolete []*route.Route) *route.Change {
	old, present := &route.Route{}, types.NamespacedName{}
	if len(obsolete) > 0 {
		old, present = obsolete[0], backendOf(obsolete[0])
	}
	service := chooseService(p.Services, h, present)
	if service == nil {
		return nil
	}
	name := types.NamespacedName{Namespace: service.Namespace, Name: h.routeName(p.key, service.Namespace)}
	if why := h.refusal(p.key, name); why != "" {
		p.warn(route.ReasonRefused, fmt.Sprintf("host %q gets no Route: %s", h.original, why))
		return nil
	}
	if !p.claim(name, h, service, obsolete) {
		return nil
	}

	inherited := *old
	copied, _ := p.syncMetadata(&inherited, h, p.frozen && len(obsolete) > 0)
	inherited.Labels[gatewayVersionLabel] = p.Gateway.ResourceVersion
	s := specOf(old)
	s.initialize(h)
	p.syncSpec(s, h, service)
	r := &route.Route{
		TypeMeta:   metav1.TypeMeta{APIVersion: route.Resource.GroupVersion().String(), Kind: "Route"},
		ObjectMeta: metav1.ObjectMeta{Namespace: name.Namespace, Name: name.Name, Labels: inherited.Labels, Annotations: inherited.Annotations},
		Spec:       s.encode(),
	}
	if old.Namespace == name.Namespace {
		r.OwnerReferences = old.OwnerReferences
	}
	return &route.Change{Action: route.Create, After: r, Copied: copied, Host: h.original}
}

// claim reports whether a new Route can have name.
func (p *planner) claim(name types.NamespacedName, h *host, service *corev1.Service, obsolete []*route.Route) bool {
	for _, r := range obsolete {
		if r.Key() == name {
			return r.DeletionTimestamp == nil
		}
	}
	if p.Holder == nil {
		return true
	}
	holder := p.Holder(name)
	if holder == nil {
		return true
	}
	switch owner, owned := GatewayOf(holder); {
	case owned && owner == p.key:
		// It appeared after Routes was read, and the next plan will have it.
	case !owned && generated(holder):
		// It is ours, but has lost the labels that name its Gateway.
		s := specOf(holder)
		p.syncSpec(s, h, service)
		p.add(p.update(holder, h, s))
	default:
		p.warn(route.ReasonNameTaken, fmt.Sprintf(
			"host %q gets no Route: %s exists and was not generated from this Gateway; delete that Route or rename the Gateway", h.original, name))
	}
	return false
}

func (p *planner) deleteAll(routes []*route.Route, reason string) {
	for _, r := range routes {
		if r.DeletionTimestamp != nil {
			p.add(route.Change{Action: route.Unchanged, Before: r, After: r, Reason: "it is being deleted"})
		} else {
			p.add(route.Change{Action: route.Delete, Before: r, Reason: reason})
		}
	}
}
