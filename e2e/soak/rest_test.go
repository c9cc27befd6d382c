package soak

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	routev1 "github.com/openshift/api/route/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/maistra/ior-labelsync/e2e/internal/cluster"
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
	// stranded holds the Gateways that have a Route in their own namespace whose Service is gone.
	stranded := map[object]bool{}
	s.model.waiting = map[claim]bool{}
	for name, r := range s.routes.byName {
		c, _ := claimOf(r)
		if !s.routes.isOurs(r) || w.mayWait(r, c) {
			continue
		}
		if r.Namespace == c.gateway.namespace && !w.services[object{r.Namespace, r.Spec.To.Name}] {
			stranded[c.gateway] = true
		}
		err := errors.Join(s.checkRoute(c, r), s.model.checkReach(r, w.gateways[c.gateway]))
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
		// While a team's own gateway is away, new hosts do not go to the shared one.
		if stranded[name] && g.home(name) != name.namespace {
			continue
		}
		for host := range w.wants(name, w.attachments) {
			if c := (claim{name, host}); s.routes.rivalOf(c, g.home(name)) != nil {
				s.model.waiting[c] = true
			} else if !served[c] && !s.model.mayBeHeld(c) {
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

// mayWait reports whether a Route may be waiting for its Gateway to be restored. The model
// cannot know which Gateways the replica that now leads has seen.
func (w world) mayWait(r *routev1.Route, c claim) bool {
	return !w.has(c.gateway) && time.Since(r.CreationTimestamp.Time) < restoreWindow
}

func (s *soak) checkRoute(c claim, r *routev1.Route) error {
	w := s.model.now()
	g, policy := w.gateways[c.gateway], w.policyOf(c.gateway)
	labelsErr := compare("labels", policy.copied(g.labels).String(), only(r.Labels, isLabelKey).String())
	if g.undecodable {
		return labelsErr
	}
	spec, wanted := w.wants(c.gateway, w.attachments)[c.host]
	if !wanted {
		return errors.New("it is not wanted")
	}
	if s.model.guarded[byHand] && (isSite(c.gateway) || c.host == firstRenamedHost) {
		spec.termination = "edge" // an administrator set that
	}
	errs := []error{labelsErr, compare("note", g.note, r.Annotations["note"]), compare("owners", 0, len(r.OwnerReferences))}
	switch {
	case !w.backed(c.gateway):
		// With no backend, whatever Routes there were stay.
	case r.Namespace == g.home(c.gateway):
		got := specOf(r)
		if spec.host == "" {
			got.host = ""
		}
		served := slices.Contains(backends(c.gateway), r.Spec.To.Name) && w.services[object{r.Namespace, r.Spec.To.Name}]
		errs = append(errs, compare("spec", spec, got), compare("its Service is the Gateway's, and exists", true, served))
	case r.Namespace == c.gateway.namespace && !w.services[object{r.Namespace, r.Spec.To.Name}]:
		// A missing Service takes no Route out of its Gateway's own namespace.
	case c.host == "*" && r.Namespace == c.gateway.namespace && !strings.HasPrefix(r.Spec.Host, cluster.RouteName(r.Namespace, c.gateway.name, "*")):
		// Its host was generated for another Gateway, so nothing shows that the tenant did not choose it. It may not cross.
	case s.routes.rivalOf(c, g.home(c.gateway)) != nil || s.model.mayBeHeld(c):
		// It stays for as long as it can have no successor.
	default:
		errs = append(errs, fmt.Errorf("it has not moved to %s", g.home(c.gateway)))
	}
	return errors.Join(errs...)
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
