package soak

import (
	"errors"
	"fmt"
	"slices"

	routev1 "github.com/openshift/api/route/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
)

// checkAtRest compares the Routes with what the present asks for. Every Pod must
// be running, and every member in the mesh.
func (s *soak) checkAtRest() error {
	w := s.model.now()
	var errs []error
	type place struct {
		claim
		namespace string
	}
	placed := map[place]bool{}
	served := map[claim]bool{}
	for name, r := range s.routes.byName {
		c, claimed := claimOf(r)
		if !claimed || s.routes.planted[r.UID] || r.Namespace == intruder {
			continue
		}
		err := w.checkRoute(c, r)
		if placed[place{c, r.Namespace}] {
			err = errors.New("its host has another Route there")
		}
		if placed[place{c, r.Namespace}], served[c] = true, true; err != nil {
			errs = append(errs, fmt.Errorf("%v: %w", name, err))
		}
	}

	for name, g := range w.gateways {
		// What the intruder plants may hold up the Routes of its own Gateways.
		if g.undecodable || !w.backed(name) || name.namespace == intruder {
			continue
		}
		for host := range w.wants(name, w.httpRoutes) {
			if !served[claim{name, host}] {
				errs = append(errs, fmt.Errorf("%v has no Route for %s", name, host))
			}
		}
	}
	for name, i := range w.ingresses {
		for _, suffix := range suffixes {
			routeName := object{name.namespace, name.name + "-" + suffix}
			if r := s.routes.byName[routeName]; r == nil {
				errs = append(errs, fmt.Errorf("%v is missing", routeName))
			} else if got := only(r.Labels, func(key string) bool { return !isForeign(key) }); i.optedIn && !labels.Equals(got, i.labels) {
				errs = append(errs, fmt.Errorf("%v: labels: got %v, want %v", routeName, got, i.labels))
			}
		}
	}
	return errors.Join(errs...)
}

func (w world) checkRoute(c claim, r *routev1.Route) error {
	g := w.gateways[c.gateway]
	labelsErr := compare("labels", w.policy.copied(g.labels).String(), only(r.Labels, isLabelKey).String())
	if g.undecodable {
		return labelsErr
	}
	spec, wanted := w.wants(c.gateway, w.httpRoutes)[c.host]
	if !wanted {
		return errors.New("it is not wanted")
	}
	errs := []error{labelsErr, compare("note", g.note, r.Annotations["note"])}
	if isGatewayAPI(c.gateway) {
		owned := slices.ContainsFunc(r.OwnerReferences, func(owner metav1.OwnerReference) bool { return owner.UID == g.uid })
		errs = append(errs, compare("owned by its Gateway", true, owned))
	}
	switch {
	case !w.backed(c.gateway):
		// With no backend, whatever Routes there were stay.
	case r.Namespace == g.home(c.gateway):
		got := specOf(r)
		if spec.host == "" {
			got.host = ""
		}
		errs = append(errs, compare("spec", spec, got), compare("its Service exists", true, w.services[object{r.Namespace, r.Spec.To.Name}]))
	case w.policy.mayMove(r):
		errs = append(errs, fmt.Errorf("it has not moved to %s", g.home(c.gateway)))
	}
	return errors.Join(errs...)
}

// mayMove reports whether all that is foreign on a Route may cross into another namespace.
func (p policy) mayMove(r *routev1.Route) bool {
	return p.copiesForeign || len(only(r.Labels, isForeign)) == 0
}

func specOf(r *routev1.Route) want {
	spec := want{host: r.Spec.Host}
	if r.Spec.Port != nil {
		spec.port = r.Spec.Port.TargetPort.String()
	}
	if tls := r.Spec.TLS; tls != nil {
		spec.termination, spec.insecure = string(tls.Termination), string(tls.InsecureEdgeTerminationPolicy)
	}
	return spec
}

func compare[T comparable](what string, want, got T) error {
	if want == got {
		return nil
	}
	return fmt.Errorf("%s: got %+v, want %+v", what, got, want)
}
