package soak

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	routev1 "github.com/openshift/api/route/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/maistra/ior-labelsync/e2e/internal/cluster"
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

// judge returns an error for a write that must never be made, even if it would be undone.
func (s *soak) judge(w write) error {
	r := w.route()
	c, claimed := claimOf(r)
	switch {
	case r.Namespace == intruder && c.gateway.namespace == intruder:
		return nil // the intruder may do to itself what it likes
	case r.Namespace == intruder:
		return s.judgeAtIntruder(w, c)
	case claimed && s.routes.planted[r.UID]:
		return errors.New("it is a clone, which is not the controller's")
	case w.verb() == "update" && foreignKeys(w.before) != foreignKeys(w.after):
		return errors.New("foreign keys changed")
	case s.model.besieged && c.gateway != witness && c.gateway.namespace != intruder && !s.hasLeft(r, c) && !sameToUsers(w):
		return errors.New("nothing has happened that may change this Route")
	case !claimed && (w.verb() != "update" || strings.HasPrefix(r.Name, neverOptedIn)):
		return errors.New("only the labels of an opted-in Ingress's Route may be written")
	case !claimed:
		return nil
	case w.after == nil:
		return s.judgeDelete(r, c)
	case w.before == nil:
		return errors.Join(s.judgeContent(w, c), s.judgeCreate(r, c))
	}
	return errors.Join(s.judgeContent(w, c), s.judgeUpdate(w, c))
}

// judgeAtIntruder judges a write in the intruder's namespace, for another's Gateway.
func (s *soak) judgeAtIntruder(w write, c claim) error {
	if w.after != nil {
		return fmt.Errorf("it gives the tenant a Route, or the metadata, of %v", c.gateway)
	}
	// While the setting is unset, a Route anywhere counts as that of a Gateway for which no Service contends.
	counted := s.model.past.ever(func(w world) bool { return !w.exclusive }) && !isGatewayAPI(c.gateway)
	gone := s.model.past.ever(func(w world) bool { _, exists := w.gateways[c.gateway]; return !exists })
	if counted && (gone || s.hasLeft(w.before, c)) {
		return nil
	}
	return fmt.Errorf("the tenant's Route was taken for one of %v", c.gateway)
}

// judgeContent checks that a Route holds only what its Gateway and the policy allow.
func (s *soak) judgeContent(w write, c claim) error {
	r, p := w.after, s.model.past
	if strings.Contains(describe(r), contraband) {
		return errors.New("it holds what may not leave its tenant's namespace")
	}
	copies := only(r.Labels, isLabelKey)
	if !p.ever(func(then world) bool {
		return p.ever(func(w world) bool { return labels.Equals(copies, w.policy.copied(then.gateways[c.gateway].labels)) })
	}) {
		return errors.New("its labels are not those that the policy copies from the Gateway")
	}
	note := r.Annotations["note"]
	if (w.before == nil || note != w.before.Annotations["note"]) && !p.ever(func(w world) bool { return w.gateways[c.gateway].note == note }) {
		return errors.New("its annotations are not the Gateway's")
	}
	if !slices.Contains(backends(c.gateway), r.Spec.To.Name) {
		return errors.New("it leads to a Service that is not the Gateway's")
	}
	return nil
}

func (s *soak) judgeCreate(r *routev1.Route, c claim) error {
	if !s.model.past.everWith(c.gateway, func(g gateway, wants map[string]want) bool {
		spec, wanted := wants[c.host]
		return wanted && !g.undecodable && g.home(c.gateway) == r.Namespace && (spec.host == "" || spec.host == r.Spec.Host)
	}) {
		return errors.New("the Gateway has not asked for this host in this namespace")
	}
	generator, istioName := "ior", r.Name == cluster.RouteName(c.gateway.namespace, c.gateway.name, c.host)
	if isGatewayAPI(c.gateway) {
		generator = "ior-gateway-api"
	}
	errs := []error{
		compare("generated-by", generator, r.Labels["maistra.io/generated-by"]),
		compare("has the name of an Istio Gateway's Route", !isGatewayAPI(c.gateway), istioName),
	}
	mayCross := s.model.past.ever(func(w world) bool { return w.policy.copiesForeign })
	for key, value := range only(r.Labels, isForeign) {
		if seenIn := s.routes.foreignLabels[foreignLabel{c, key, value}]; !seenIn.Has(r.Namespace) && (seenIn.Len() == 0 || !mayCross) {
			errs = append(errs, fmt.Errorf("label %s may not come here from %v", key, seenIn.UnsortedList()))
		}
	}
	return errors.Join(errs...)
}

func (s *soak) judgeUpdate(w write, c claim) error {
	if before, _ := claimOf(w.before); before != c {
		return errors.New("the Route was given to another Gateway or host")
	}
	if sameToUsers(w) && labels.Equals(w.before.Annotations, w.after.Annotations) {
		return errors.New("the write was needless")
	}
	left := object{w.before.Namespace, w.before.Spec.To.Name}
	if left.name != w.after.Spec.To.Name && !s.model.past.ever(func(w world) bool { return !w.services[left] }) {
		return errors.New("the Route left its Service on no evidence")
	}
	return nil
}

// judgeDelete wants a cause to have held at some time since the deleter last
// read the Gateway. No controller can rule out a later edit.
func (s *soak) judgeDelete(r *routev1.Route, c claim) error {
	p := s.model.past[s.routes.readBeforeDelete(r.UID, c.gateway):]
	hostGone := p.everWith(c.gateway, func(g gateway, wants map[string]want) bool {
		_, wanted := wants[c.host]
		return !wanted && !g.undecodable
	})
	if hostGone || s.hasLeft(r, c) {
		return nil
	}
	if !p.ever(func(w world) bool {
		home := w.gateways[c.gateway].home(c.gateway)
		return home != r.Namespace && s.routes.existed.Has(object{home, r.Name})
	}) {
		return errors.New("the Gateway wants this Route, and no other has replaced it")
	}
	if !s.model.past.ever(func(w world) bool { return w.policy.mayMove(r) }) {
		return errors.New("the Route moved, and left behind a foreign label")
	}
	s.count("move", 1)
	return nil
}

// hasLeft reports whether the Gateway's namespace has left the mesh in the Route's lifetime.
func (s *soak) hasLeft(r *routev1.Route, c claim) bool {
	return c.gateway.namespace == leaver && (s.model.now().departed || s.routes.sawDeparture[r.UID])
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
