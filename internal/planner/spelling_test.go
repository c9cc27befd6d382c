package planner_test

import (
	"strings"
	"testing"

	"github.com/maistra/ior-labelsync/internal/route"
)

func TestTheTwoServersOfAHostMaySpellItDifferently(t *testing.T) {
	respelt := strings.Replace(https, "a.example.com", "app/a.example.com", 1)
	both := world{servers: http + ", " + respelt}
	run(t, map[string]testCase{
		"with no Route yet": {after: both, want: []string{"create istio-system/ingress:http2 /", "create istio-system/ingress:https passthrough"}},
	})

	// Stock IOR gave each spelling a Route, and someone guarded the one that was served.
	const guard = "metadata: {annotations: {haproxy.router.openshift.io/ip_allowlist: 192.0.2.1}}"
	c := testCase{before: &world{}, edit: guard}.cluster(t)
	second := routeOf(t, world{servers: respelt}, "")
	c.routes.Put(second.Key(), second)
	c.expect(t, both, "update istio-system/ingress:http2 /"+bothNames("192.0.2.1"), "update istio-system/ingress:https passthrough"+bothNames("192.0.2.1"))
	if _, again := c.sync(t, both); len(again.Warnings) > 0 || again.Changes[1].Action != route.Unchanged {
		t.Errorf("a second plan has %q and %v", writes(again.Plan), again.Warnings)
	}
}
