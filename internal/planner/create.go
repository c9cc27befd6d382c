package planner

import (
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/maistra/ior-labelsync/internal/policy"
	"github.com/maistra/ior-labelsync/internal/route"
	"github.com/maistra/ior-labelsync/pkg/labelsync"
)

// planMissing plans the Route of a host that has none. If it had one that was
// deleted, the new one gets what may have kept that private.
func (p *planner) planMissing(h *host, deleted []*route.Route) {
	last, choices := &route.Route{}, p.placement.choices()
	if len(deleted) > 0 {
		last = deleted[len(deleted)-1]
		p.result.Returning = append(p.result.Returning, last.Key())
		// Routers select by namespace too, and not every label may cross into another.
		if there := p.placement.candidates[last.Namespace]; len(there) > 0 && p.hasForeignLabel(last) {
			choices = there
		}
	}
	service := p.placement.best(choices, h)
	if service == nil {
		return
	}
	if len(deleted) > 0 {
		last = p.remains(last, service.Namespace)
	}
	if create := p.create(h, service, last, false); create != nil {
		p.add(*create)
	}
}

func (p *planner) hasForeignLabel(r *route.Route) bool {
	foreign, _ := p.foreignKeys(r)
	return len(foreign) > 0
}

// foreignKeys returns the labels and annotations of r that are neither copies nor our own.
func (p *planner) foreignKeys(r *route.Route) (labelKeys, annotationKeys sets.Set[string]) {
	copies := route.CopiesOn(r, p.Source.Labels, p.Source.Annotations)
	foreign := func(values map[string]string, copied labelsync.Record, isOwn func(string) bool) sets.Set[string] {
		keys := sets.KeySet(values).Delete(copied.Keys()...)
		for key := range keys {
			if isOwn(key) {
				keys.Delete(key)
			}
		}
		return keys
	}
	return foreign(r.Labels, copies.Labels, route.IsOwnLabel), foreign(r.Annotations, copies.Annotations, route.IsOwnAnnotation)
}

// remains returns the part of a deleted Route that returns in namespace: its
// labels but for foreign tracking keys, and the routers' annotations.
func (p *planner) remains(deleted *route.Route, namespace string) *route.Route {
	foreignLabels, foreignAnnotations := p.foreignKeys(deleted)
	moves := namespace != deleted.Namespace
	r := &route.Route{ObjectMeta: metav1.ObjectMeta{
		Namespace: deleted.Namespace, Name: deleted.Name, Labels: map[string]string{}, Annotations: map[string]string{},
	}}
	var copied []string
	for key, value := range deleted.Labels {
		tracking := policy.Policy{}.Labels().Decide(key).Rule == labelsync.RuleTracking
		switch foreign := foreignLabels.Has(key); {
		case moves && !p.Policy.Labels().Decide(key).Copy, foreign && tracking:
			continue
		case !foreign:
			copied = append(copied, key)
		}
		r.Labels[key] = value
	}
	for key := range foreignAnnotations {
		domain, _, prefixed := strings.Cut(key, "/")
		if prefixed && strings.HasSuffix(domain, "router.openshift.io") && (!moves || p.Policy.Annotations().Decide(key).Copy) {
			r.Annotations[key] = deleted.Annotations[key]
		}
	}
	r.Annotations[route.CopiedLabelsAnnotation], r.Annotations[route.CopiedAnnotationsAnnotation] = labelsync.NewRecord(copied...).String(), ""
	return r
}

// create plans a new Route that starts from the metadata and spec of old, which
// exists or not. It returns nil if there can be none.
func (p *planner) create(h *host, service *corev1.Service, old *route.Route, exists bool) *route.Change {
	name := key{Namespace: service.Namespace, Name: p.names.in(service.Namespace, h)}
	if h.generated && len(name.Name+"-"+name.Namespace) > validation.DNS1123LabelMaxLength {
		p.warn(route.ReasonRefused, "host %q gets no Route: namespace %s leaves no room for a generated host; name a host instead", h.Name, name.Namespace)
		return nil
	}
	inheritsName := exists && old.Key() == name
	if p.copier.noNewRoutes || !inheritsName && !p.claim(name, h, service) {
		return nil
	}

	r := &route.Route{ObjectMeta: metav1.ObjectMeta{Namespace: name.Namespace, Name: name.Name, OwnerReferences: old.OwnerReferences}, Spec: old.Spec}
	r.SetGroupVersionKind(route.Resource.GroupVersion().WithKind("Route"))
	copies := p.syncMetadata(r, old, h, exists)
	r.Labels[route.GatewayVersionLabel] = p.Source.ResourceVersion
	if delete(r.Annotations, route.ReplacesAnnotation); exists && old.Key() != name {
		r.Annotations[route.ReplacesAnnotation] = old.Key().String()
	}
	initializeSpec(r, h)
	if !p.syncSpec(r, h, service) {
		return nil
	}
	// An annotation can be what protects a Route, so none is made without them.
	if !route.FitAnnotations(r.Annotations) {
		p.warn(route.ReasonRefused, "host %q gets no Route: its annotations would pass Kubernetes' limit of 256 KiB; shorten or withhold some", h.Name)
		return nil
	}
	return &route.Change{Action: route.Create, Cause: route.CauseSync, After: r, Host: h.Name, Copied: copies.Labels, CopiedAnnotations: copies.Annotations}
}

// claim reports whether a new Route can have name.
func (p *planner) claim(name key, h *host, service *corev1.Service) bool {
	if p.Holder == nil {
		return true
	}
	holder := p.Holder(name)
	if holder == nil {
		return true
	}
	p.result.Holders = append(p.result.Holders, holder)
	switch owner, named := route.GatewayOf(holder, p.Generator); {
	case named && owner == p.Gateway:
		// It is being deleted, or it appeared after Routes was read and the next plan will have it.
	case named || route.Generator(holder) != p.Generator:
		p.warn(route.ReasonNameTaken, "host %q gets no Route: %s exists and was not generated from this Gateway; delete that Route or rename the Gateway, "+
			"or if it is the Route for this host, label it %s=%s to keep it", h.Name, name, route.GeneratedByLabel, route.Released)
	case route.IsReleased(holder):
		p.keepReleased(holder)
	default:
		// It is ours, but has lost the labels that name its Gateway.
		p.add(p.update(holder, h, service))
	}
	return false
}
