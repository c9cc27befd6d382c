package planner

import (
	"bytes"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/maistra/ior-labelsync/internal/route"
)

// update plans r with its metadata in step, and its spec too if there is a
// service. r gains the additions of duplicates, which are about to be deleted.
func (p *planner) update(r *route.Route, h *host, service *corev1.Service, duplicates ...*route.Route) route.Change {
	after := *r
	p.startMetadata(&after, r, h)
	gained := p.absorb(&after, duplicates)
	if service != nil {
		p.followSpec(&after, r, h, service)
	}
	p.restoreCertificate(h, &after, gained)
	copies, complete := p.copyMetadata(&after, h, true)
	if !complete {
		p.warn(h, route.ReasonRefused, "shorten or withhold some",
			"the annotations of Route %s would pass Kubernetes' limit of 256 KiB, so the largest do not follow", r.Key())
	}

	change := route.Change{
		Action: route.Unchanged, Cause: route.CauseSync, Before: r, After: r, Host: h.Name, Copied: copies.Labels, CopiedAnnotations: copies.Annotations,
	}
	_, stamped := r.Labels[route.GatewayVersionLabel]
	changed := !stamped || !labels.Equals(r.Labels, after.Labels) || !labels.Equals(r.Annotations, after.Annotations) ||
		!bytes.Equal(r.Spec, after.Spec) || len(r.OwnerReferences) != len(after.OwnerReferences)
	if !h.altered && p.finishReplacement(&after, changed) || changed {
		after.Labels[route.GatewayVersionLabel] = p.Source.ResourceVersion
		change.Action, change.After = route.Update, &after
	}
	return change
}

// followSpec brings the spec of r, which was that of before, in step if it may change now.
func (p *planner) followSpec(r, before *route.Route, h *host, service *corev1.Service) {
	synced := *r
	if h.Rejected {
		synced.Annotations = labels.Merge(r.Annotations, nil)
	}
	if !p.syncSpec(&synced, h, service) {
		return
	}
	changed := !bytes.Equal(r.Spec, synced.Spec)
	if changed && h.Rejected && p.holds(before, route.CauseRejected) {
		return
	}
	*r = synced
	if changed {
		p.abandon(before, service)
	}
}

// holds reports whether r has to stay as it is for now.
func (p *planner) holds(r *route.Route, cause route.Cause) bool {
	return p.Grace != nil && p.Grace.Holds(r, cause, false)
}

// absorb gives r those additions of duplicates that it has no counterpart of. It
// returns their certificates if r has none, for when its termination is settled.
func (p *planner) absorb(r *route.Route, duplicates []*route.Route) (gained inheritance) {
	if len(duplicates) == 0 {
		return gained
	}
	has := p.memoryOf(r).Additions
	all := inheritance{Additions: has}
	for _, duplicate := range duplicates {
		all.add(p.memoryOf(duplicate).Additions)
	}
	r.Labels, r.Annotations = withMissing(r.Labels, all.Labels), withMissing(r.Annotations, all.Annotations)
	markTenantKeys(r, all.TenantKeys)
	if has.Termination == "" && all.Termination != "" {
		route.Suspend(r, all.Termination, all.Insecure)
	}
	if has.HasCertificate() {
		return gained
	}
	return all
}

// labelsOnly cuts a change down to its labels.
func labelsOnly(change route.Change) route.Change {
	change.After = route.LabelsOnly(change.Before, change.After)
	unstamped := labels.Set{route.GatewayVersionLabel: ""}
	if labels.Equals(labels.Merge(change.Before.Labels, unstamped), labels.Merge(change.After.Labels, unstamped)) {
		change.Action, change.After = route.Unchanged, change.Before
	}
	return change
}

// abandon notes that r is to lead to service, if it leaves one that no longer fits the Gateway.
func (p *planner) abandon(r *route.Route, service *corev1.Service) {
	present := route.ServiceOf(r)
	if v := p.placement.verdicts[present]; present != keyOf(service) && (v == gone || v == disproved) {
		p.result.Abandoned = append(p.result.Abandoned, present)
	}
}

// startMetadata gives r the metadata of old in maps of its own, with our own keys set and a record that can be read.
func (p *planner) startMetadata(r, old *route.Route, h *host) {
	copies := p.copiesOn(old)
	r.Labels = labels.Merge(old.Labels, labels.Set{
		route.GeneratedByLabel: p.Kind.Generator, route.GatewayNameLabel: p.Gateway.Name, route.GatewayNamespaceLabel: p.Gateway.Namespace,
	})
	r.Annotations = labels.Merge(old.Annotations, labels.Set{
		route.OriginalHostAnnotation:      h.Name,
		route.CopiedLabelsAnnotation:      copies.Labels.String(),
		route.CopiedAnnotationsAnnotation: copies.Annotations.String(),
	})
	r.OwnerReferences = foreignOwners(r)
}

// foreignOwners returns r's owners but for Gateways. The garbage collector would
// delete a Route with its Gateway: with no grace, and even after a handover.
func foreignOwners(r *route.Route) (owners []metav1.OwnerReference) {
	for _, owner := range r.OwnerReferences {
		if !isGateway(owner) {
			owners = append(owners, owner)
		}
	}
	return owners
}

func isGateway(owner metav1.OwnerReference) bool {
	kind := schema.FromAPIVersionAndKind(owner.APIVersion, owner.Kind).GroupKind()
	return kind == schema.GroupKind{Group: "gateway.networking.k8s.io", Kind: "Gateway"}
}
