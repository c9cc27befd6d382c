package planner_test

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/maistra/ior-labelsync/internal/planner"
	"github.com/maistra/ior-labelsync/internal/route"
)

const privateRule = "{hosts: [a.example.com], routers: [private], labels: {router: private}, allowlist: [10.0.0.0/8]}"

// bothNames is how describe shows a list that is under both its names.
func bothNames(list string) string {
	return " @" + route.AllowlistAnnotation + "=" + list + "," + whitelist + "=" + list
}

func ruled(rules, metadata string) world {
	return world{rules: rules, metadata: metadata, routers: sharded}
}

func TestARuleDeclaresAHostsKeys(t *testing.T) {
	private, declared := ruled(privateRule, ""), " router=private"+bothNames("10.0.0.0/8")
	noCopies := private
	noCopies.labelPolicy, noCopies.annotationPolicy = "enabled: false", "enabled: false"
	run(t, map[string]testCase{
		"from the start":           {after: private, want: []string{created + declared}},
		"whatever the policy says": {after: noCopies, want: []string{created + declared}},
		"or the Gateway":           {after: ruled(privateRule, "labels: {router: public}"), want: []string{created + declared, "KeyConflict"}},
		"even if its labels have stopped following": {
			before: &world{}, after: ruled(privateRule, "annotations: {route.openshift.io/reconcile-labels: 'false'}"),
			want: []string{updated + declared + ",@route.openshift.io/reconcile-labels=false"},
		},
		"or its spec cannot be read": {
			before: &world{}, after: world{rules: privateRule, routers: sharded, servers: "{port: {number: -1}}"}, want: []string{updated + declared, "InvalidGateway"},
		},
		"both lists must admit": {after: ruled(privateRule, listing("10.1.0.0/16 192.0.2.1").metadata), want: []string{created + " router=private" + bothNames("10.1.0.0/16")}},
		"which may be nobody":   {after: ruled(privateRule, listing("192.0.2.1").metadata), want: []string{created + " router=private" + bothNames("0.0.0.0/32")}},
		"an edit is undone":     {before: &private, edit: "metadata: {labels: {router: null}, " + open + "}", after: private, want: []string{updated + declared}},
		"a new value applies at once": {
			before: &private, after: ruled("{hosts: ['*'], labels: {router: public}, allowlist: []}", ""), want: []string{updated + " router=public"},
		},
		"someone else's key wins": {
			before: &world{}, edit: "metadata: {" + open + "}", after: private, want: []string{updated + " router=private " + whitelist + "=0.0.0.0/0", "KeyConflict"},
		},
	})
}

func TestARuleTakesOverTheSameValue(t *testing.T) {
	c := testCase{before: &world{}, edit: "metadata: {labels: {router: private}, " + whitelisted + "}"}.cluster(t)
	origins := func(result planner.Result, want route.Origin) {
		t.Helper()
		if diff := cmp.Diff([]route.Guard{
			{Key: route.AllowlistAnnotation, Value: "10.0.0.0/8", Origin: want}, {Key: "router", Value: "private", Origin: want},
		}, result.Changes[0].Guards); diff != "" {
			t.Errorf("(-want +got):\n%s", diff)
		}
	}
	origins(c.expect(t, ruled("", "")), route.Added)
	result := c.expect(t, ruled(privateRule, ""), updated+" router=private"+bothNames("10.0.0.0/8"))
	if origins(result, route.FromRule); !result.Memories[0].IsZero() {
		t.Errorf("the store still needs %+v", result.Memories[0])
	}
}

func TestARuleThatGoesOpensNothing(t *testing.T) {
	private, declared := ruled(privateRule, ""), " router=private"+bothNames("10.0.0.0/8")
	held := []string{"ExposureHeld", "ExposureHeld"}
	run(t, map[string]testCase{
		"its guards stay":          {before: &private, after: ruled("", ""), want: held},
		"whatever the Gateway has": {before: &private, after: ruled("", "labels: {router: public}, "+open), want: held},
		"on a deleted Route too":   {before: &private, deleted: true, after: ruled("", ""), want: append([]string{created + declared}, held...)},
		"until they are removed":   {before: &private, edit: "metadata: {labels: {router: null}, annotations: {" + route.AllowlistAnnotation + ": null}}", after: ruled("", ""), want: []string{updated}},
		"while the Gateway's list is broken": {
			before: &private, after: ruled("", listing("office").metadata), want: []string{"ExposureHeld", "ExposureHeld", "InvalidAllowlist"},
		},
		"a label that is no guard goes": {before: &world{rules: "{hosts: ['*'], labels: {tier: web}}"}, after: ruled("", ""), want: []string{updated}},
	})

	c := testCase{before: &private}.cluster(t)
	c.expect(t, ruled("", "labels: {router: private}, "+whitelisted), updated+" router=private"+allowlist)
	c.expect(t, ruled("", ""), updated)
}

func TestARuleKeepsAHostToItsRouters(t *testing.T) {
	const only = "{hosts: [a.example.com], routers: [private]}"
	private, broken := ruled(only, "labels: {router: private}"), []string{"RuleBroken"}
	run(t, map[string]testCase{
		"no Route is made on another":  {after: ruled(only, "labels: {router: prv}"), want: broken},
		"nor while they are not known": {after: world{rules: only, metadata: private.metadata}, want: broken},
		"an edit is not applied":       {before: &private, after: ruled(only, "labels: {team: a}"), want: []string{updated + " router=private,team=a", "RuleBroken"}},
		"nor after a deletion":         {before: &private, deleted: true, after: ruled(only, ""), want: []string{created + " router=private", "RuleBroken"}},
		"nor a rule's own label":       {before: &private, after: ruled("{hosts: ['*'], routers: [private], labels: {router: public}}", ""), want: broken},
		"a Route that breaks it stays": {before: &world{}, after: ruled(only, ""), want: broken},
		"but does not return":          {before: &world{}, deleted: true, after: ruled(only, ""), want: broken},
		"so does one of another owner": {before: &world{}, after: ruled("{hosts: ['*'], owners: [other]}", ""), want: broken},
		"opting out hides nothing":     {before: &world{}, after: ruled(only, "annotations: {maistra.io/manageRoute: 'false'}"), want: broken},
	})
}

func TestARuleThatGoesWhileItsHostIsAwayOpensNothing(t *testing.T) {
	away := func() *cluster {
		c := testCase{before: &world{rules: privateRule, routers: sharded}}.cluster(t)
		_, result := c.sync(t, world{gone: true, rules: privateRule, routers: sharded})
		c.memories = result.Memories
		c.memories[0].Gone = time.Unix(1, 0)
		return c
	}
	away().expect(t, ruled("", ""), created+" router=private"+bothNames("10.0.0.0/8"))
	away().expect(t, world{name: "other/gw", routers: sharded}, "ExposureHeld")
	away().expect(t, ruled("{hosts: ['*'], labels: {router: public}, allowlist: []}", ""), created+" router=public")
}

func TestAListThatARuleHasNarrowedDoesNotReturn(t *testing.T) {
	const wide, narrow = "10.0.0.0/8", "10.1.0.0/16"
	list := func(text string) map[string]string { return map[string]string{route.AllowlistAnnotation: text} }
	c := newCluster()
	c.sync(t, world{rules: "{hosts: ['*'], allowlist: [" + narrow + "]}"})
	_, result := c.sync(t, world{})
	latest := result.Memories[0]
	earlier := latest
	latest.Route.Name, latest.Gone, earlier.Gone = "successor", time.Unix(2, 0), time.Unix(1, 0)

	fromRule, orphaned := earlier, earlier
	fromRule.Annotations, fromRule.RuleGuards = nil, list(wide)
	orphaned.Annotations, orphaned.RuleGuards = list(wide), nil
	for _, withItsName := range []route.Memory{fromRule, orphaned} {
		c := newCluster()
		c.memories = []route.Memory{latest, withItsName}
		c.expect(t, world{}, created+bothNames(narrow))
	}
}
