package engine

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/prometheus/client_golang/prometheus/testutil"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/maistra/ior-labelsync/internal/route"
)

func TestLabelsThatFailAfterARefusalBackOff(t *testing.T) {
	before, after := version("1", "a"), version("1", "b")
	after.Annotations = map[string]string{"forbidden": "x"}
	f := newFixture(t, before)
	f.answer = func(sent *route.Route) (int, string) {
		if sent.Annotations != nil {
			return http.StatusForbidden, "denied"
		}
		return http.StatusInternalServerError, "down"
	}
	var tried []time.Duration
	for ; f.clock.Since(start) < 4*time.Second; f.clock.Step(50 * time.Millisecond) {
		if len(f.carryOut(update(before, after))) > 0 {
			tried = append(tried, f.clock.Since(start))
		}
	}
	// Labels decide who can reach a Route, so they do not wait as long as a refusal does.
	if diff := cmp.Diff("[0s 250ms 750ms 1.75s 3.75s]", fmt.Sprint(tried)); diff != "" {
		t.Error(diff)
	}
	if said := f.said(); !strings.Contains(said, "Warning RouteRefused") {
		t.Errorf("the refusal is not reported: %s", said)
	}
}

// Any write to a Gateway changes its version, and that includes the condition that tells of the refusal.
func TestANewVersionOfTheGatewayDoesNotEndABackoff(t *testing.T) {
	before := version("1", "a")
	f := newFixture(t, before)
	f.answer = func(*route.Route) (int, string) { return http.StatusForbidden, "denied" }
	for name, from := range map[route.Action]*route.Route{route.Update: before, route.Create: nil} {
		writes := 0
		for _, gatewayVersion := range []string{"7", "8", "9"} {
			after := version("1", "b")
			after.Labels[route.GatewayVersionLabel] = gatewayVersion
			plan := update(from, after)
			plan.Changes[0].Action = name
			writes += len(f.carryOut(plan))
		}
		if writes != 1 {
			t.Errorf("%s: %d writes, want 1", name, writes)
		}
	}
}

func TestForeignTextIsEscaped(t *testing.T) {
	const forged = "x\x1b[2J\nE0101 forged\r\u202e"
	before := version("1", "a")
	f := newFixture(t, before)
	f.answer = func(*route.Route) (int, string) { return http.StatusForbidden, forged }
	plan := update(before, version("1", "b"))
	plan.Warnings = []route.Warning{{Reason: route.ReasonNotAdmitted, Message: forged, Remedy: forged}}
	f.carryOut(plan)
	// Three texts, each in a log line and in an Event.
	if said := f.said(); strings.Count(said, `x\x1b[2J\nE0101 forged\r\u202e`) != 6 {
		t.Errorf("got %q", said)
	}
}

func TestARefusalHasAHostAndARemedy(t *testing.T) {
	before := version("1", "a")
	f := newFixture(t, before)
	f.answer = func(*route.Route) (int, string) { return http.StatusForbidden, "denied" }
	f.carryOut(update(before, version("1", "b")))
	warnings := f.histories[owner].warnings()
	if len(warnings) != 1 || warnings[0].Host != "h" || warnings[0].Remedy == "" {
		t.Errorf("got %#v", warnings)
	}
}

// OpenShift stores the metadata that is sent to routes/status, and no webhook for Routes sees that write.
func TestAStatusWriteSendsWhatIsStored(t *testing.T) {
	for title, c := range map[string]struct {
		webhook func(*route.Route)
		want    string
	}{
		"an added annotation": {
			func(r *route.Route) { r.Annotations = map[string]string{"added": "x"} },
			`[10 map[team:b] map[added:x] {"ingress":[{"newField":1,"routerName":"stays"}]}]`,
		},
		// The Route has then not left its router.
		"a label that is put back": {func(r *route.Route) { r.Labels["team"] = "a" }, "[]"},
	} {
		before, after := version("1", "a"), version("1", "b")
		pruned := *after
		pruned.Status = []byte(`{"ingress":[{"routerName":"stays"}]}`)
		plan := update(before, after)
		plan.Changes = append(plan.Changes, route.Change{Action: route.Update, Cause: route.CauseStaleStatus, Before: after, After: &pruned})
		f, webhook := newFixture(t, before), c.webhook
		f.answer = func(sent *route.Route) (int, string) {
			webhook(sent)
			sent.Status = []byte(`{"ingress":[{"routerName":"left"},{"newField":1,"routerName":"stays"}]}`)
			return 0, ""
		}
		got := []string{}
		for _, r := range f.carryOut(plan)[1:] {
			got = append(got, fmt.Sprintf("%s %v %v %s", r.ResourceVersion, r.Labels, r.Annotations, r.Status))
		}
		if diff := cmp.Diff(c.want, fmt.Sprint(got)); diff != "" {
			t.Errorf("%s: %s", title, diff)
		}
	}
}

func TestTheGaugeCountsTheWarningsThatStand(t *testing.T) {
	f := newFixture(t, version("1", "a"))
	a, b := route.Warning{Reason: route.ReasonNoBackend, Host: "a"}, route.Warning{Reason: route.ReasonNoBackend, Host: "b"}
	for _, step := range []struct {
		warnings []route.Warning
		want     float64
	}{{[]route.Warning{a, b, a}, 2}, {[]route.Warning{a, b}, 2}, {[]route.Warning{b}, 1}, {nil, 0}} {
		f.carryOut(route.Plan{Warnings: step.warnings})
		if got := testutil.ToFloat64(f.metrics.warnings); got != step.want {
			t.Errorf("%v counts as %v", step.warnings, got)
		}
	}
}

func TestAnOwnerComesBackIfTheEventOfItsWriteIsLost(t *testing.T) {
	f := answering(t, 0)
	f.carryOut(update(f.Routes.Get(name), version("1", "b")))
	if early := f.Routes.overdue(); len(early) > 0 {
		t.Fatalf("%v are overdue at once", early)
	}
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	go f.watchOverdue(ctx)
	err := wait.PollUntilContextTimeout(ctx, time.Millisecond, time.Minute, true, func(context.Context) (bool, error) {
		f.clock.Step(time.Second)
		return f.queue.len() > 0, nil
	})
	if err != nil {
		t.Error(err)
	}
}
