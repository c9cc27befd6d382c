package engine

import (
	"testing"

	"k8s.io/utils/clock"

	"github.com/maistra/ior-labelsync/internal/route"
)

func TestAStandbyForgetsADeletedRouteWhoseHostHasANewOwner(t *testing.T) {
	routeOf := func(namespace, name, team string) *route.Route {
		r := &route.Route{Spec: []byte(`{"host": "a.example.com"}`)}
		r.Namespace, r.Name, r.Labels = namespace, name, map[string]string{route.GatewayNamespaceLabel: team}
		return r
	}
	ownerOf := func(r *route.Route) (Key, bool) {
		return Key{Namespace: r.Labels[route.GatewayNamespaceLabel], Name: "gw"}, true
	}
	for name, test := range map[string]struct {
		next       *route.Route
		remembered int
	}{
		"another team's Route":     {routeOf("shared", "next", "blog"), 0},
		"the same team's":          {routeOf("shared", "next", "shop"), 1},
		"one in another namespace": {routeOf("blog", "next", "blog"), 1},
	} {
		routes, first := newRoutes(ownerOf, clock.RealClock{}), routeOf("shared", "first", "shop")
		routes.observe(first.Key(), first)
		routes.observe(first.Key(), nil)
		routes.observe(test.next.Key(), test.next)
		if _, deleted := routes.Find(route.ForHost("a.example.com"), Key{}); len(deleted) != test.remembered {
			t.Errorf("after %s, %d deleted Routes are remembered, want %d", name, len(deleted), test.remembered)
		}
	}
}
