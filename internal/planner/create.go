package planner

import (
	"fmt"

	routev1 "github.com/openshift/api/route/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/maistra/ior-labelsync/internal/route"
	"github.com/maistra/ior-labelsync/pkg/labelsync"
)

// planMissing plans the Route of a host that has none. It starts with what is remembered of the host.
func (p *planner) planMissing(h *host) {
	p.returning(h.deleted)
	if h.Unconfirmed && len(h.deleted) == 0 {
		return
	}
	service := p.serviceForNew(h)
	if service == nil {
		return
	}
	inherited := p.inherit(h, service.Namespace)
	create := p.create(h, service, inherited.route(), inherited.Frozen)
	if create == nil || p.wouldExpose(h, create.After) {
		return
	}
	p.restoreCertificate(h, create.After, inherited)
	if vacating := p.vacating(h, service.Namespace); vacating != nil {
		create.After.Annotations[route.ReplacesAnnotation] = vacating.Key().String()
	}
	p.noteInherited(h)
	p.add(*create)
}

// vacating returns a Route for h in namespace that another Gateway has given up, or nil.
func (p *planner) vacating(h *host, namespace string) *route.Route {
	for _, peer := range p.Peers[h.id(p.Gateway)] {
		if peer.GivenUp && peer.Namespace == namespace && !h.generated && isGenerated(peer.Route) && !p.isTaken(peer.Key()) {
			return peer.Route
		}
	}
	return nil
}

// route returns a Route that has the inheritance, for a new one to start from. Its termination is
// suspended, so that syncTLS brings it back if it suits the server. The certificate depends on that, and comes later.
func (in inheritance) route() *route.Route {
	copies := func(kept, foreign map[string]string) string {
		return labelsync.NewRecord(sets.KeySet(kept).Difference(sets.KeySet(foreign)).UnsortedList()...).String()
	}
	r := &route.Route{ObjectMeta: metav1.ObjectMeta{
		Labels: labels.Merge(in.KeptLabels, in.Labels), Annotations: labels.Merge(in.KeptAnnotations, in.Annotations),
	}}
	r.Annotations[route.CopiedLabelsAnnotation] = copies(in.KeptLabels, in.Labels)
	r.Annotations[route.CopiedAnnotationsAnnotation] = copies(in.KeptAnnotations, in.Annotations)
	if in.Termination != "" {
		route.Suspend(r, in.Termination, in.Insecure)
	}
	markTenantKeys(r, in.TenantKeys)
	return r
}

func markTenantKeys(r *route.Route, keys []string) {
	if len(keys) > 0 {
		r.Annotations[route.TenantKeysAnnotation] = labelsync.NewRecord(keys...).String()
	}
}

// restoreCertificate gives r the inherited certificates, if its router ends TLS.
func (p *planner) restoreCertificate(h *host, r *route.Route, in inheritance) {
	if !in.HasCertificate() && in.DestinationCA == "" {
		return
	}
	tls := route.SpecOf(r).TLS
	if tls == nil || tls.Termination == routev1.TLSTerminationPassthrough {
		return
	}
	e := route.EditSpec(r.Spec)
	set := func(value string, path ...string) {
		if value != "" {
			e.SetString(value, append([]string{"tls"}, path...)...)
		}
	}
	if pair := in.KeyPair; pair != nil {
		set(pair.Certificate, "certificate")
		set(pair.Key, "key")
		set(pair.CACertificate, "caCertificate")
	}
	set(in.ExternalCertificate, "externalCertificate", "name")
	if tls.Termination == routev1.TLSTerminationReencrypt {
		set(in.DestinationCA, "destinationCACertificate")
	}
	r.Spec = e.JSON()
	if in.HasKey && in.KeyPair == nil {
		p.warn(h, route.ReasonCertificateLost, "add the certificate and its key to the Route again",
			"Route %s has %s termination with the router's certificate, because the host's own certificate could not be kept", r.Key(), tls.Termination)
	}
}

// create plans a new Route that starts from the metadata and spec of old. With
// frozen, old's copies count as those of an existing Route. It returns nil if there can be none.
func (p *planner) create(h *host, service *corev1.Service, old *route.Route, frozen bool) *route.Change {
	if p.copier.noNewRoutes {
		return nil
	}
	name, free := p.claimName(h, service)
	if !free {
		return nil
	}
	if h.generated && len(name.Name+"-"+name.Namespace) > validation.DNS1123LabelMaxLength {
		p.warn(h, route.ReasonRefused, "name a host instead", "host %q gets no Route: namespace %s leaves no room for a generated host", h.Name, name.Namespace)
		return nil
	}

	r := &route.Route{ObjectMeta: metav1.ObjectMeta{Namespace: name.Namespace, Name: name.Name, OwnerReferences: old.OwnerReferences}, Spec: old.Spec}
	r.SetGroupVersionKind(route.Resource.GroupVersion().WithKind("Route"))
	p.startMetadata(r, old, h)
	r.Labels[route.GatewayVersionLabel] = p.Source.ResourceVersion
	delete(r.Annotations, route.ReplacesAnnotation)
	initializeSpec(r, h)
	if !p.syncSpec(r, h, service) {
		return nil
	}
	copies, complete := p.copyMetadata(r, h, frozen)
	if !complete {
		// An annotation can be what protects a Route, so none is made without them.
		p.warn(h, route.ReasonRefused, "shorten or withhold some", "host %q gets no Route: its annotations would pass Kubernetes' limit of 256 KiB", h.Name)
		return nil
	}
	return &route.Change{Action: route.Create, Cause: route.CauseSync, After: r, Host: h.Name, Copied: copies.Labels, CopiedAnnotations: copies.Annotations}
}

// claimName returns the name for a new Route, and false if someone else has it.
// It passes over the names that are in use by the Gateways of the same namespace.
func (p *planner) claimName(h *host, service *corev1.Service) (key, bool) {
	var holder *route.Route
	for n := h.firstName(); n < maxNames; n++ {
		name := key{Namespace: service.Namespace, Name: p.names.nth(service.Namespace, h, n)}
		if p.isTaken(name) {
			continue
		}
		if holder = p.holder(name); holder == nil {
			p.taken.Insert(name)
			return name, true
		}
		p.result.Holders = append(p.result.Holders, holder)
		owner, named := route.GatewayOf(holder, p.Kind.Generator)
		if passedOn := named && owner.Namespace == p.Gateway.Namespace && owner != p.Gateway; !passedOn {
			break
		}
	}
	if holder != nil {
		p.planHolder(holder, h, service)
	}
	return key{}, false
}

// planHolder deals with the Route that has the name which h needs.
func (p *planner) planHolder(holder *route.Route, h *host, service *corev1.Service) {
	_, named := route.GatewayOf(holder, p.Kind.Generator)
	switch {
	case p.isOwn(holder):
		// It appeared after Routes was read, and the next plan will have it.
	case named || route.Generator(holder) != p.Kind.Generator:
		remedy := fmt.Sprintf("delete that Route or rename the Gateway, or if it is the Route for this host, label it %s=%s to keep it", route.GeneratedByLabel, route.Released)
		p.warn(h, route.ReasonNameTaken, remedy, "host %q gets no Route: %s exists and was not generated from this Gateway", h.Name, holder.Key())
	case route.IsReleased(holder):
		p.keep(holder, route.CauseReleased, "")
	default:
		// It is ours, but has lost the labels that name its Gateway.
		p.add(p.update(holder, h, service))
	}
}

func (p *planner) holder(name key) *route.Route {
	if p.Holder == nil {
		return nil
	}
	return p.Holder(name)
}

// isTaken reports whether one of the Gateway's Routes has name, or will once the plan is carried out.
func (p *planner) isTaken(name key) bool {
	if p.taken == nil {
		p.taken = sets.New[key]()
		for _, r := range p.Routes {
			p.taken.Insert(r.Key())
		}
	}
	return p.taken.Has(name)
}
