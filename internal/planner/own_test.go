package planner_test

import (
	"strings"
	"testing"

	"github.com/maistra/ior-labelsync/internal/planner"
	"github.com/maistra/ior-labelsync/internal/route"
)

func TestAHostHasOneOwner(t *testing.T) {
	owner, rival := &world{metadata: "labels: {router: private}", routers: sharded}, world{name: "other/gw", routers: sharded}
	owned, byHand := []string{"HostOwned"}, "metadata: {name: by-hand, labels: null, annotations: null}"
	ruled := func(owners string) world {
		return world{name: rival.name, routers: sharded, rules: "{hosts: [a.example.com], owners: [" + owners + "]}"}
	}
	run(t, map[string]testCase{
		"on any router":         {before: owner, stillWanted: true, after: rival, want: owned},
		"for both schemes":      {before: owner, stillWanted: true, after: world{name: rival.name, servers: http + ", " + https}, want: owned},
		"while it is deleted":   {before: owner, stillWanted: true, deleted: true, after: rival, want: owned},
		"before it has a Route": {before: &world{}, stillWanted: true, longGone: true, after: rival, want: owned},
		"but not in another namespace of Routes": {
			before: owner, stillWanted: true, after: world{name: rival.name, candidates: []string{"other/own"}}, want: []string{"create other/own:http2"},
		},
		"a generated host has one too": {
			before: &world{servers: "{hosts: ['*'], port: {number: 80}}"}, edit: "spec: {host: a.example.com}", stillWanted: true, after: rival, want: owned,
		},
		"a rule lets teams share it": {before: &world{}, stillWanted: true, after: ruled("app, other"), want: []string{created}},
		"or gives it to another":     {before: &world{}, stillWanted: true, after: ruled("other"), want: []string{created}},
		"or to nobody":               {after: ruled(""), want: []string{"RuleBroken"}},

		"a hand-written Route has it":    {before: &world{}, edit: byHand, want: owned},
		"unless that is for one path":    {before: &world{}, edit: byHand + ", spec: {path: /api}", want: []string{created}},
		"or leads to another Service":    {before: &world{}, edit: byHand + ", spec: {to: {name: legacy}}", want: []string{created}},
		"it passes in place, and bare":   {before: owner, edit: "metadata: {annotations: {note: n1}}", after: rival, want: []string{updated}},
		"with both its Routes":           {before: &world{servers: http + ", " + https}, after: world{name: rival.name, servers: http + ", " + https}, want: []string{updated + " /", "update istio-system/ingress:https passthrough"}},
		"a certificate does not pass on": {before: owner, edit: "spec: {tls: {termination: edge, key: KEY}}", after: rival, want: []string{created}},
	})

	c := testCase{before: owner, stillWanted: true}.cluster(t)
	if text := c.expect(t, rival, "HostOwned").Warnings[0].String(); strings.Contains(text, "app") || strings.Contains(text, "private") {
		t.Errorf("the warning tells of the owner: %s", text)
	}
}

// waiting is a grace that never ends.
type waiting struct{}

func (waiting) Holds(*route.Route, route.Cause, bool) bool { return true }
func (waiting) IsOver(*route.Route) bool                   { return false }

func TestTheOwnerCanReturnWithinTheGrace(t *testing.T) {
	in := testCase{before: &world{}}.cluster(t).gather(t, world{name: "other/gw"})
	in.Grace = waiting{}
	if result := planner.Plan(in); len(result.Changes) > 0 || result.Warnings[0].Reason != route.ReasonHostOwned {
		t.Errorf("got %q and %v", writes(result.Plan), result.Warnings)
	}
}

func TestARouteThatANonOwnerHasStaysButOpensNoFurther(t *testing.T) {
	guardedRival := world{name: "other/gw", routers: sharded, metadata: "labels: {router: private, team: a}, " + whitelisted}
	c := testCase{before: &world{}, stillWanted: true}.cluster(t)
	legacy := routeOf(t, guardedRival, "metadata: {creationTimestamp: '2026-01-01T00:00:00Z'}")
	c.routes.Put(legacy.Key(), legacy)
	c.expect(t, guardedRival, "HostOwned", "SideDoor")

	opened := world{name: "other/gw", routers: sharded, metadata: "labels: {team: b}, " + open, servers: http + ", " + https}
	c.expect(t, opened, updated+" router=private,team=b"+allowlist, "HostOwned", "HostOwned", "SideDoor")

	opened.rules = "{hosts: ['*'], labels: {router: public}}"
	c.expect(t, opened, updated+" router=public,team=b"+allowlist, "HostOwned", "HostOwned", "SideDoor")

	c.deleted = []*route.Route{c.routes.Get(legacy.Key())}
	c.routes.Put(legacy.Key(), nil)
	c.expect(t, guardedRival, "HostOwned")
}
