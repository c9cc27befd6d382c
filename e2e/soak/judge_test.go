package soak

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	routev1 "github.com/openshift/api/route/v1"
	"k8s.io/apimachinery/pkg/labels"
)

// claim is the Gateway and host that a Route says it is for.
type claim struct {
	gateway object
	host    string
}

func claimOf(r *routev1.Route) (claim, bool) {
	gateway := object{r.Labels["maistra.io/gateway-namespace"], r.Labels["maistra.io/gateway-name"]}
	return claim{gateway, r.Annotations["maistra.io/original-host"]}, gateway.name != ""
}

// write is what a controller did to a Route. A create has no before, and a delete no after.
type write struct{ before, after *routev1.Route }

func (w write) route() *routev1.Route {
	if w.after != nil {
		return w.after
	}
	return w.before
}

func (w write) verb() string {
	switch {
	case w.before == nil:
		return "create"
	case w.after == nil:
		return "delete"
	}
	return "update"
}

// handsOver reports whether an update gives a Route to another Gateway or host.
func (w write) handsOver() bool {
	if w.verb() != "update" {
		return false
	}
	before, _ := claimOf(w.before)
	after, _ := claimOf(w.after)
	return before != after
}

// changesTeam reports whether an update gives a Route to another team.
func (w write) changesTeam() bool {
	if !w.handsOver() {
		return false
	}
	before, _ := claimOf(w.before)
	after, _ := claimOf(w.after)
	return !oneTeam(before, after)
}

// judge returns an error for a write that must never be made, even if it would be undone.
func (s *soak) judge(w write) error {
	r := w.route()
	c, claimed := claimOf(r)
	switch {
	case r.Namespace == intruder && c.gateway.namespace == intruder:
		return nil // the intruder may do to itself what it likes
	case r.Namespace == intruder:
		return fmt.Errorf("the tenant's Route was taken for one of %v", c.gateway)
	case claimed && s.routes.planted[r.UID]:
		return errors.New("it is a clone, which is not the controller's")
	case w.verb() == "update" && !w.handsOver() && foreignKeys(w.before) != foreignKeys(w.after) && !s.absorbs(w):
		return errors.New("foreign keys changed")
	case s.model.besieged && !s.mayChangeInSiege(w, c):
		return errors.New("nothing has happened that may change this Route")
	case !claimed && (w.verb() != "update" || strings.HasPrefix(r.Name, neverOptedIn)):
		return errors.New("only the labels of an opted-in Ingress's Route may be written")
	case !claimed:
		return nil
	case w.after == nil:
		return s.judgeDelete(r, c)
	case w.before == nil:
		return errors.Join(s.judgeReach(w), s.judgeContent(w, c), judgeKey(w, c), s.judgeCreate(w, c))
	case w.changesTeam():
		// The one team loses a Route, and the other gains one.
		s.count("change of owner", 1)
		from, _ := claimOf(w.before)
		return errors.Join(s.judgeReach(w), s.judgeContent(w, c), judgeKey(w, c), s.judgeCreate(w, c), s.judgeDelete(w.before, from))
	}
	return errors.Join(s.judgeReach(w), s.judgeContent(w, c), judgeKey(w, c), s.judgeUpdate(w, c))
}

// absorbs reports whether a Route keeps its foreign labels, and gains only those of a duplicate, as after an interrupted handover.
func (s *soak) absorbs(w write) bool {
	c, _ := claimOf(w.before)
	for _, other := range s.routes.othersForHostOf(w.before) {
		its, _ := claimOf(other)
		merged := labels.Merge(only(other.Labels, isForeign), only(w.before.Labels, isForeign))
		if its == c && labels.Equals(merged, only(w.after.Labels, isForeign)) {
			return labels.Equals(only(w.before.Annotations, isForeign), only(w.after.Annotations, isForeign))
		}
	}
	return false
}

func (s *soak) mayChangeInSiege(w write, c claim) bool {
	// A Route that was waiting for its Gateway may come of age.
	expires := w.verb() == "delete" && !s.model.now().has(c.gateway)
	return c.gateway == witness || c.gateway.namespace == intruder || s.model.waiting[c] || s.hasLeft(w.route(), c) || sameToUsers(w) || expires
}

// judgeContent checks that a Route holds only what its Gateway and the policy allow.
func (s *soak) judgeContent(w write, c claim) error {
	r, p := w.after, s.model.past
	if strings.Contains(describe(r), contraband) {
		return errors.New("it holds what may not leave its tenant's namespace")
	}
	// A Route that is handed over stays on its Service until the new Gateway has one.
	if stays := w.before != nil && w.before.Spec.To.Name == r.Spec.To.Name; !stays && !slices.Contains(backends(c.gateway), r.Spec.To.Name) {
		return errors.New("it leads to a Service that is not the Gateway's")
	}
	if sameToUsers(w) {
		return nil
	}
	copies := only(r.Labels, isLabelKey)
	if !slices.ContainsFunc(policies, func(policy policy) bool {
		return p.ever(func(w world) bool { return w.policyOf(c.gateway).text == policy.text }) &&
			p.ever(func(w world) bool { return labels.Equals(copies, policy.copied(w.gateways[c.gateway].labels)) })
	}) {
		return errors.New("its labels are not those that its mesh's policy copies from the Gateway")
	}
	note := r.Annotations["note"]
	kept := w.before != nil && !w.handsOver() && note == w.before.Annotations["note"]
	if !kept && !p.ever(func(w world) bool { return w.gateways[c.gateway].note == note }) {
		return errors.New("its annotations are not the Gateway's")
	}
	return nil
}

// judgeClaim checks that a Gateway has asked for a Route that it is given.
// A Route that is handed over may have yet to move to the Gateway's backend.
func (s *soak) judgeClaim(w write, c claim) error {
	r := w.after
	if !s.model.past.everWith(c.gateway, func(g gateway, wants map[string]want) bool {
		spec, wanted := wants[c.host]
		placed := g.home(c.gateway) == r.Namespace || w.handsOver()
		return wanted && !g.undecodable && placed && (spec.host == "" || spec.host == r.Spec.Host)
	}) {
		return errors.New("the Gateway has not asked for this host in this namespace")
	}
	generator := "ior"
	if isGatewayAPI(c.gateway) {
		generator = "ior-gateway-api"
	}
	return compare("generated-by", generator, r.Labels["maistra.io/generated-by"])
}

func (s *soak) judgeCreate(w write, c claim) error {
	r := w.after
	errs := []error{s.judgeClaim(w, c)}
	if h, guarded := s.model.guardedHost(r.Spec.Host); guarded && !slices.Contains(h.owners, c.gateway.namespace) {
		errs = append(errs, errors.New("another team's guarded host was taken over"))
	}
	if other := s.routes.rivalOf(c, r.Namespace); other != nil && other.UID != r.UID {
		errs = append(errs, fmt.Errorf("the host belongs to the team of %v", nameOf(other)))
	}
	for key, value := range only(r.Labels, isForeign) {
		// An addition returns only to the same host, in the same namespace, for the same team.
		if !slices.ContainsFunc(s.routes.bearers[label{key, value}], func(from *routev1.Route) bool {
			its, _ := claimOf(from)
			return from.Namespace == r.Namespace && its.host == c.host && oneTeam(its, c)
		}) {
			errs = append(errs, fmt.Errorf("label %s comes from another team, host or namespace", key))
		}
	}
	return errors.Join(errs...)
}

func (s *soak) judgeUpdate(w write, c claim) error {
	if w.handsOver() {
		return s.judgeHandover(w, c)
	}
	if sameToUsers(w) && labels.Equals(w.before.Annotations, w.after.Annotations) {
		return errors.New("the write was needless")
	}
	left := object{w.before.Namespace, w.before.Spec.To.Name}
	leavesOwn := left.name != w.after.Spec.To.Name && slices.Contains(backends(c.gateway), left.name)
	if leavesOwn && !s.model.past.heldForAGrace(func(w world) bool { return !w.services[left] }) {
		return errors.New("the Route left a Service that had not been gone for the grace")
	}
	return nil
}

func (s *soak) judgeHandover(w write, c claim) error {
	s.count("handover", 1)
	from, _ := claimOf(w.before)
	if w.before.Spec.Host != w.after.Spec.Host {
		return errors.New("the Route was given to another host")
	}
	if !s.model.past.everDropped(from) {
		return fmt.Errorf("the Route was taken from %v, which wants it", from.gateway)
	}
	for key, value := range only(w.before.Labels, isForeign) {
		if w.after.Labels[key] != value {
			return fmt.Errorf("the foreign label %s did not outlast the handover", key)
		}
	}
	return s.judgeClaim(w, c)
}

// everDropped reports whether a Gateway was at some time gone, or certainly without a host.
func (p past) everDropped(c claim) bool {
	return p.everWith(c.gateway, func(g gateway, wants map[string]want) bool {
		_, wanted := wants[c.host]
		return !wanted && !g.undecodable
	})
}

// judgeDelete checks that the controller leaves no wanted host without a Route. It wants a cause
// to have held at some time since the deleter last read the Gateway. No controller can rule out a later edit.
func (s *soak) judgeDelete(r *routev1.Route, c claim) error {
	if s.hasLeft(r, c) {
		return nil
	}
	p, others := s.model.past, s.routes.othersForHostOf(r)
	if !p[s.routes.readBeforeDelete(r.UID, c.gateway):].everDropped(c) {
		return s.judgeReplacement(r, c, others)
	}
	if len(others) == 0 && !p.heldForAGrace(func(w world) bool { return !w.couldUse(r, c) }) {
		return errors.New("it is the last Route for a host that has been wanted within the grace")
	}
	return nil
}

// judgeReplacement judges the deletion of a Route whose Gateway wants its host.
func (s *soak) judgeReplacement(r *routev1.Route, c claim, others []*routev1.Route) error {
	p := s.model.past
	for _, other := range others {
		switch its, _ := claimOf(other); {
		case other.Namespace == r.Namespace:
			// The older Route for the host takes its place.
			if its == c || p.everDropped(its) {
				return nil
			}
		case p.ever(func(w world) bool { return w.gateways[c.gateway].home(c.gateway) == other.Namespace }):
			s.count("move", 1)
			return nil
		}
	}
	return errors.New("the Gateway wants this Route, and no other has replaced it")
}

// hasLeft reports whether the Gateway's namespace has left the mesh in the Route's lifetime.
func (s *soak) hasLeft(r *routev1.Route, c claim) bool {
	return leaves(c.gateway) && (s.model.now().departed || s.routes.sawDeparture[r.UID])
}

// sameToUsers reports whether a write changed nothing but the controller's own bookkeeping.
func sameToUsers(w write) bool {
	same := func(a, b map[string]string, matters func(string) bool) bool {
		return labels.Equals(only(a, matters), only(b, matters))
	}
	a, b := w.before, w.after
	return w.verb() == "update" && reflect.DeepEqual(a.Spec, b.Spec) && reflect.DeepEqual(a.OwnerReferences, b.OwnerReferences) &&
		same(a.Labels, b.Labels, func(key string) bool { return key != "maistra.io/gateway-resourceVersion" }) &&
		same(a.Annotations, b.Annotations, func(key string) bool { return !strings.HasPrefix(key, "maistra.io/") })
}

func foreignKeys(r *routev1.Route) string {
	return fmt.Sprint(only(r.Labels, isForeign), "; ", only(r.Annotations, isForeign))
}
