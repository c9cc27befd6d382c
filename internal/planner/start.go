package planner

import (
	"encoding/json"

	routev1 "github.com/openshift/api/route/v1"
	"golang.org/x/exp/maps"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/maistra/ior-labelsync/internal/kube"
	"github.com/maistra/ior-labelsync/internal/route"
	"github.com/maistra/ior-labelsync/pkg/labelsync"
)

// start returns what a row's Route has before it follows the Gateway, in maps of its own: what is on the Route that
// there is, or what a new one inherits.
func (v *view) start(r *row) *route.Route {
	want := &route.Route{}
	switch before := r.returning(); {
	case r.have != nil:
		*want = *r.have
	case r.replaces != nil && r.replaces.Namespace == r.namespace():
		want.Labels, want.Annotations, want.Spec = r.replaces.Labels, r.replaces.Annotations, r.replaces.Spec
		want.OwnerReferences = r.replaces.OwnerReferences
		want.Annotations = labels.Merge(want.Annotations, recordOf(v.copiesOn(r.replaces)))
	case r.replaces != nil:
		v.startElsewhere(r, want)
	case before != nil:
		v.startAgain(before, want)
	default:
		want.Annotations = recordOf(route.Copies{})
	}
	copies := v.copiesOn(want)
	want.Labels = labels.Merge(want.Labels, labels.Set{
		route.GeneratedByLabel: v.Kind.Generator, route.GatewayNameLabel: v.Gateway.Name, route.GatewayNamespaceLabel: v.Gateway.Namespace,
	})
	want.Annotations = labels.Merge(want.Annotations, recordOf(copies))
	want.Annotations[route.OriginalHostAnnotation] = r.Name
	want.OwnerReferences = foreignOwners(want)

	if r.passes {
		// Nothing of the last team's stays.
		want.Labels = kube.Pick(want.Labels, route.IsOwnLabel)
		want.Annotations = kube.Omit(kube.Pick(want.Annotations, route.IsOwnAnnotation), route.RuleKeysAnnotation, route.ReplacesAnnotation)
		want.Annotations = labels.Merge(want.Annotations, recordOf(route.Copies{}))
	}
	if r.have == nil {
		want.Namespace, want.Name = r.name.Namespace, r.name.Name
		want.SetGroupVersionKind(route.Resource.GroupVersion().WithKind("Route"))
		delete(want.Annotations, route.ReplacesAnnotation)
		initializeSpec(want, r.host)
	}
	if r.isNew() || len(r.absorbs) > 0 {
		v.inherit(r, want)
	}
	return want
}

func recordOf(copies route.Copies) labels.Set {
	return labels.Set{route.CopiedLabelsAnnotation: copies.Labels.String(), route.CopiedAnnotationsAnnotation: copies.Annotations.String()}
}

// startAgain gives want the keys that we had put on a Route which has just been deleted. inherit brings back the others'.
func (v *view) startAgain(deleted, want *route.Route) {
	copies := v.copiesOn(deleted)
	want.Labels = kube.Pick(deleted.Labels, copies.Labels.Has)
	want.Annotations = labels.Merge(kube.Pick(deleted.Annotations, func(key string) bool {
		return key == route.RuleKeysAnnotation || copies.Annotations.Has(key)
	}), recordOf(copies))
}

// startElsewhere starts the successor of a Route in another namespace. It keeps a generated host, and the copies that
// the policy allows, which may have stopped following the Gateway. A tenant can edit a Route in its own namespace, so
// nothing passes that its Gateway could not ask for.
func (v *view) startElsewhere(r *row, want *route.Route) {
	copies := v.copiesOn(r.replaces)
	want.Labels = kube.Pick(kube.Omit(r.replaces.Labels, route.RuleKeys(r.replaces).Keys()...), func(key string) bool {
		return copies.Labels.Has(key) && v.copier.labels.decide(key).Copy
	})
	want.Annotations = recordOf(route.Copies{Labels: labelsync.NewRecord(maps.Keys(want.Labels)...)})
	if host := route.SpecOf(r.replaces).Host; r.generated && host != "" {
		want.Spec, _ = json.Marshal(map[string]string{"host": host}) // strings always encode
	}
}

// inherit gives want those of the host's additions that it has no counterpart of. The termination is only suspended,
// so that syncTLS brings it back if it suits the server. What depends on that comes later, in restoreSpec.
func (v *view) inherit(r *row, want *route.Route) {
	in := r.inherits
	had := route.AdditionsOn(want, v.copiesOn(want))
	if route.HasAllowlist(had.Annotations) {
		in.Annotations = in.Without(route.AllowlistAnnotation).Annotations
	} else if route.HasAllowlist(in.Annotations) {
		delete(want.Annotations, route.AllowlistAnnotation)
	}
	add := func(to, had, more map[string]string, record string) {
		for key, value := range more {
			if _, present := had[key]; !present && (route.IsAllowlist(key) || !hasControlCharacter(value)) {
				to[key] = value
				if r.returning() == nil || !route.RuleKeys(r.returning()).Has(key) {
					disown(want, record, key)
				}
			}
		}
	}
	add(want.Labels, had.Labels, in.Labels, route.CopiedLabelsAnnotation)
	add(want.Annotations, had.Annotations, in.Annotations, route.CopiedAnnotationsAnnotation)
	restore := func(to, kept map[string]string, record string) {
		for key, value := range kept {
			if _, present := to[key]; !present {
				to[key] = value
				want.Annotations[record] = with(route.ReadRecord(want, record), key).String()
			}
		}
	}
	restore(want.Labels, in.KeptLabels, route.CopiedLabelsAnnotation)
	restore(want.Annotations, in.KeptAnnotations, route.CopiedAnnotationsAnnotation)

	if had.Termination == "" && in.Termination != "" {
		route.Suspend(want, in.Termination, in.Insecure)
	}
	if in.Path != "" && r.isNew() {
		setPath(r, want, in.Path)
	}
}

// restoreSpec gives want the inherited certificates and headers, if its termination allows them.
func restoreSpec(r *row, want *route.Route) {
	if !r.isNew() && len(r.absorbs) == 0 || isPassthrough(route.SpecOf(want)) {
		return
	}
	in, had, e := r.inherits, route.AdditionsOn(want, route.Copies{}), route.EditSpec(want.Spec)
	if len(in.HTTPHeaders) > 0 && len(had.HTTPHeaders) == 0 {
		e.SetJSON(in.HTTPHeaders, "httpHeaders")
	}
	set := func(value string, path ...string) {
		if value != "" {
			e.SetString(value, append([]string{"tls"}, path...)...)
		}
	}
	if tls := route.SpecOf(want).TLS; tls != nil && !had.HasCertificate() {
		if pair := in.KeyPair; pair != nil {
			set(pair.Certificate, "certificate")
			set(pair.Key, "key")
			set(pair.CACertificate, "caCertificate")
		} else if in.HasKey {
			r.warn(route.ReasonCertificateLost, "add the certificate and its key to the Route again",
				"Route %s has %s termination with the router's certificate, because the host's own certificate could not be kept", want.Key(), tls.Termination)
		}
		set(in.ExternalCertificate, "externalCertificate", "name")
		if tls.Termination == routev1.TLSTerminationReencrypt && had.DestinationCA == "" {
			set(in.DestinationCA, "destinationCACertificate")
		}
	}
	want.Spec = e.JSON()
}

// disown makes one of r's keys an addition, by taking it out of a record of copies and out of the rules' keys.
func disown(r *route.Route, record, key string) {
	for _, annotation := range []string{record, route.RuleKeysAnnotation} {
		if keys := route.ReadRecord(r, annotation); keys.Has(key) {
			r.Annotations[annotation] = without(keys, key).String()
		}
	}
}

func with(record labelsync.Record, keys ...string) labelsync.Record {
	return labelsync.NewRecord(append(record.Keys(), keys...)...)
}

func without(record labelsync.Record, keys ...string) labelsync.Record {
	gone := labelsync.NewRecord(keys...)
	return labelsync.NewRecord(kube.Filter(record.Keys(), func(key string) bool { return !gone.Has(key) })...)
}

// foreignOwners returns r's owners but for Gateways. The garbage collector would
// delete a Route with its Gateway: with no grace, and even after a handover.
func foreignOwners(r *route.Route) []metav1.OwnerReference {
	return kube.Filter(r.OwnerReferences, func(owner metav1.OwnerReference) bool { return !isGateway(owner) })
}

func isGateway(owner metav1.OwnerReference) bool {
	kind := schema.FromAPIVersionAndKind(owner.APIVersion, owner.Kind).GroupKind()
	return kind == schema.GroupKind{Group: "gateway.networking.k8s.io", Kind: "Gateway"}
}
