package planner_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/maistra/ior-labelsync/internal/planner"
)

func TestTheTwoServersOfAHostMaySpellItDifferently(t *testing.T) {
	respelt := strings.Replace(https, "a.example.com", "app/a.example.com", 1)
	both := world{servers: http + ", " + respelt}
	run(t, map[string]testCase{
		"with no Route yet": {after: both, want: []string{"create istio-system/ingress:http2 /", "create istio-system/ingress:https passthrough"}},
	})

	// Stock IOR gave each spelling a Route, and someone guarded the one that was served.
	const guard = "metadata: {annotations: {haproxy.router.openshift.io/ip_allowlist: 192.0.2.1}}"
	in := testCase{before: &world{}, edit: guard, after: both}.input(t)
	in.Routes = append(in.Routes, outcome(nil, planner.Plan(world{servers: respelt}.input(t)).Plan)...)
	plan := planner.Plan(in).Plan
	if diff := cmp.Diff([]string{
		"update istio-system/ingress:http2 / @haproxy.router.openshift.io/ip_allowlist=192.0.2.1",
		"update istio-system/ingress:https passthrough @haproxy.router.openshift.io/ip_allowlist=192.0.2.1",
	}, writes(plan)); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
	in.Routes = outcome(in.Routes, plan)
	if again := writes(planner.Plan(in).Plan); len(again) > 0 {
		t.Errorf("a second plan writes again: %q", again)
	}
}
