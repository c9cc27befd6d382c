package planner

import (
	"bytes"
	"reflect"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/maistra/ior-labelsync/internal/route"
)

// update plans r with its metadata in step, and its spec too if there is a service.
func (p *planner) update(r *route.Route, h *host, service *corev1.Service) route.Change {
	after := *r
	copies := p.syncMetadata(&after, r, h, true)
	if service != nil && p.syncSpec(&after, h, service) && !bytes.Equal(r.Spec, after.Spec) {
		p.abandon(r, service)
	}
	fits := route.FitAnnotations(after.Annotations)

	change := route.Change{
		Action: route.Unchanged, Cause: route.CauseSync, Before: r, After: r, Host: h.Name, Copied: copies.Labels, CopiedAnnotations: copies.Annotations,
	}
	_, stamped := r.Labels[route.GatewayVersionLabel]
	changed := !stamped || !labels.Equals(r.Labels, after.Labels) || !labels.Equals(r.Annotations, after.Annotations) ||
		!bytes.Equal(r.Spec, after.Spec) || !reflect.DeepEqual(r.OwnerReferences, after.OwnerReferences)
	if !p.finishReplacement(&after, changed) && !changed {
		return change
	}
	after.Labels[route.GatewayVersionLabel] = p.Source.ResourceVersion
	change.Action, change.After = route.Update, &after
	if !fits {
		p.warn(route.ReasonRefused, "the annotations of Route %s would pass Kubernetes' limit of 256 KiB, so only its labels follow; shorten or withhold some", r.Key())
		return labelsOnly(change)
	}
	return change
}

// labelsOnly cuts a change down to its labels.
func labelsOnly(change route.Change) route.Change {
	after := route.LabelsOnly(change.Before, change.After)
	copied := labels.Merge(after.Labels, nil)
	carryOver(change.Before.Labels, copied, route.GatewayVersionLabel)
	if change.After = after; labels.Equals(change.Before.Labels, copied) && labels.Equals(change.Before.Annotations, after.Annotations) {
		change.Action, change.After = route.Unchanged, change.Before
	}
	return change
}

// abandon notes that r is to lead to service, if that is not where it leads now.
func (p *planner) abandon(r *route.Route, service *corev1.Service) {
	if present := route.ServiceOf(r); present != keyOf(service) {
		p.result.Abandoned = append(p.result.Abandoned, present)
	}
}

// syncMetadata gives r the metadata of old, brought in step with the Gateway, in
// maps of its own. exists is false if old has been deleted, or never was.
func (p *planner) syncMetadata(r, old *route.Route, h *host, exists bool) route.Copies {
	copies := route.CopiesOn(old, p.Source.Labels, p.Source.Annotations)
	mergedLabels, withheld := p.copier.labels.merge(old.Labels, copies.Labels, exists)
	mergedAnnotations, _ := p.copier.annotations.merge(old.Annotations, copies.Annotations, exists)

	r.Labels = labels.Merge(mergedLabels.Values, labels.Set{
		route.GeneratedByLabel: p.Generator, route.GatewayNameLabel: p.Gateway.Name, route.GatewayNamespaceLabel: p.Gateway.Namespace,
	})
	// A guessed or edited record can claim keys that are not copies.
	carryOver(old.Labels, r.Labels, route.GatewayVersionLabel)
	copies = route.Copies{Labels: p.hold(r, old, withheld, mergedLabels.Owned), Annotations: mergedAnnotations.Owned}

	r.Annotations = labels.Merge(mergedAnnotations.Values, labels.Set{
		route.OriginalHostAnnotation:      h.Name,
		route.CopiedLabelsAnnotation:      copies.Labels.String(),
		route.CopiedAnnotationsAnnotation: copies.Annotations.String(),
	})
	carryOver(old.Annotations, r.Annotations, route.HostGeneratedAnnotation)
	if !route.HasRecord(old) {
		carryOver(old.Annotations, r.Annotations, route.TerminationAnnotation)
	}
	p.syncOwner(r)
	return copies
}

func carryOver(from, to map[string]string, key string) {
	if value, ok := from[key]; ok {
		to[key] = value
	}
}

// gatewayAPIGroup is the API group of the Gateways that own their Routes.
const gatewayAPIGroup = "gateway.networking.k8s.io"

// foreignOwners returns r's owners but for its Gateway API Gateway.
func (p *planner) foreignOwners(r *route.Route) (owners []metav1.OwnerReference) {
	for _, owner := range r.OwnerReferences {
		kind := schema.FromAPIVersionAndKind(owner.APIVersion, owner.Kind)
		if !p.names.gatewayAPI || kind.Group != gatewayAPIGroup || kind.Kind != "Gateway" || owner.Name != p.Gateway.Name {
			owners = append(owners, owner)
		}
	}
	return owners
}

// syncOwner makes a Gateway API Gateway the owner of r. One from a manifest has no UID, and so cannot be.
func (p *planner) syncOwner(r *route.Route) {
	s := p.Source
	if !p.names.gatewayAPI || s.UID == "" {
		return
	}
	for _, owner := range r.OwnerReferences {
		if owner.UID == s.UID {
			return
		}
	}
	r.OwnerReferences = p.foreignOwners(r)
	// blockOwnerDeletion would need a right to the Gateway's finalizers.
	controller := metav1.GetControllerOfNoCopy(r) == nil
	r.OwnerReferences = append(r.OwnerReferences, metav1.OwnerReference{APIVersion: s.APIVersion, Kind: s.Kind, Name: s.Name, UID: s.UID, Controller: &controller})
}
