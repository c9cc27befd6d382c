package engine

import (
	"fmt"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	testingclock "k8s.io/utils/clock/testing"

	"github.com/maistra/ior-labelsync/internal/route"
)

// A Route here is its own owner.
func hostRoutes() (*Routes, *testingclock.FakeClock) {
	clock := testingclock.NewFakeClock(start)
	return newRoutes(func(r *route.Route) (Key, bool) { return r.Key(), true }, clock), clock
}

// serving returns a Route for host, which is a wildcard if it starts with "*".
func serving(name Key, host string) *route.Route {
	policy := "None"
	if domain, wildcard := strings.CutPrefix(host, "*"); wildcard {
		host, policy = "wildcard"+domain, "Subdomain"
	}
	return &route.Route{
		ObjectMeta: metav1.ObjectMeta{Namespace: name.Namespace, Name: name.Name, ResourceVersion: "1", Labels: map[string]string{route.GeneratedByLabel: route.ByIstio}},
		Spec:       fmt.Appendf(nil, `{"host": %q, "wildcardPolicy": %q}`, host, policy),
	}
}

func rejected(r *route.Route, reason string) *route.Route {
	next := *r
	next.ResourceVersion += "1"
	next.Status = fmt.Appendf(nil, `{"ingress": [{"conditions": [{"type": "Admitted", "status": "False", "reason": %q}]}]}`, reason)
	return &next
}

func isDue(routes *Routes, name Key) bool {
	request, _ := routes.request(name)
	return len(request.Vacated) > 0
}

var older, younger = Key{Namespace: "app", Name: "older"}, Key{Namespace: "app", Name: "younger"}

func TestADeletionFreesOnlyTheRoutesThatItWasInTheWayOf(t *testing.T) {
	for title, tc := range map[string]struct {
		namespace, gone, waiting, reason string
		want                             bool
	}{
		"the same host":            {"app", "a.test", "a.test", "HostAlreadyClaimed", true},
		"the same wildcard":        {"app", "*.test", "*.test", "HostAlreadyClaimed", true},
		"a host under a wildcard":  {"app", "*.test", "a.test", "HostAlreadyClaimed", true},
		"a wildcard over a host":   {"app", "a.test", "*.test", "HostAlreadyClaimed", true},
		"another host":             {"app", "b.test", "a.test", "HostAlreadyClaimed", false},
		"another domain":           {"app", "*.test", "a.b.test", "HostAlreadyClaimed", false},
		"another tenant":           {"other", "a.test", "a.test", "HostAlreadyClaimed", true},
		"another reason to reject": {"app", "*.test", "*.test", "RouteNotAdmitted", false},
	} {
		for _, statusFirst := range []bool{true, false} {
			routes, _ := hostRoutes()
			gone, waiting := Key{Namespace: tc.namespace, Name: "older"}, serving(younger, tc.waiting)
			routes.set(serving(gone, tc.gone), true)
			routes.set(waiting, true)
			if statusFirst {
				routes.set(rejected(waiting, tc.reason), false)
			}
			// The owner of a Route for the same host hears of it in any case.
			if woken := sets.New(routes.delete(gone)...).Has(younger); woken != (tc.want && statusFirst || tc.gone == tc.waiting) {
				t.Errorf("%s, status first %t: its owner was woken: %t", title, statusFirst, woken)
			}
			routes.set(rejected(waiting, tc.reason), false)
			if got := isDue(routes, younger); got != tc.want {
				t.Errorf("%s, status first %t: due is %t", title, statusFirst, got)
			}
		}
	}
}

func TestAFreedRouteIsDueUntilItChanges(t *testing.T) {
	routes, _ := hostRoutes()
	waiting := rejected(serving(younger, "a.test"), "HostAlreadyClaimed")
	routes.set(serving(older, "a.test"), true)
	routes.set(waiting, true)
	routes.delete(older)
	waiting = rejected(waiting, "HostAlreadyClaimed")
	if routes.set(waiting, false); !isDue(routes, younger) {
		t.Error("a new status passed for a write")
	}
	waiting = rejected(waiting, "HostAlreadyClaimed")
	waiting.Annotations = map[string]string{"written": "yes"}
	if routes.set(waiting, false); isDue(routes, younger) {
		t.Error("it would be written for as long as it is rejected")
	}
}

func TestAVacancyIsForgotten(t *testing.T) {
	routes, clock := hostRoutes()
	routes.set(serving(older, "a.test"), true)
	routes.delete(older)
	clock.Step(vacancyLife)
	routes.set(rejected(serving(younger, "a.test"), "HostAlreadyClaimed"), false)
	if isDue(routes, younger) {
		t.Error("a later rejection was put down to it")
	}
	if routes.delete(younger); len(routes.vacancies.rejected.Keys()) > 0 {
		t.Error("a deleted Route still waits")
	}
	clock.Step(vacancyLife)
	routes.set(serving(older, "b.example"), false)
	if routes.delete(older); routes.vacancies.recent.Len() != 2 {
		t.Error("it holds more than the claims of the last deletion")
	}
}

func TestARouteThatMovesToAnotherRouterFreesItsRival(t *testing.T) {
	routes, _ := hostRoutes()
	routes.set(serving(older, "a.test"), true)
	routes.set(rejected(serving(younger, "a.test"), "HostAlreadyClaimed"), true)
	moved := serving(older, "a.test")
	moved.ResourceVersion, moved.Labels["router"] = "2", "private"
	if routes.set(moved, false); !isDue(routes, younger) {
		t.Error("the rival would stay rejected")
	}
}
