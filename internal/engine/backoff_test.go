package engine

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/maistra/ior-labelsync/internal/route"
)

var (
	start = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	name  = Key{Namespace: "ns", Name: "r"}
	owner = Key{Namespace: "ns", Name: "owner"}
)

// version returns a version of the tests' one Route.
func version(resourceVersion, team string) *route.Route {
	return &route.Route{TypeMeta: metav1.TypeMeta{APIVersion: "route.openshift.io/v1", Kind: "Route"}, ObjectMeta: metav1.ObjectMeta{
		Namespace: name.Namespace, Name: name.Name, UID: "uid", ResourceVersion: resourceVersion, Labels: map[string]string{"team": team},
	}}
}

func TestARepeatedWriteWaitsLongerEachTime(t *testing.T) {
	have, want := version("1", "a"), version("1", "b")
	for outcome, wanted := range map[outcome]string{
		refused: "5s 10s 20s 40s 1m20s 2m40s 5m0s 5m0s 5m0s",
		failed:  "250ms 500ms 1s 2s 4s 8s 16s 30s 30s",
	} {
		b, now, to := backoff{}, start, target{name: name}
		var delays []string
		for len(delays) < 9 {
			b.record(to, attempt{outcome: outcome, action: route.Update, sent: want, left: have}, now)
			delay := b.delay(to, have, want, now)
			if now = now.Add(delay); b.delay(to, have, want, now) > 0 {
				t.Fatal("it still waits after the delay")
			}
			delays = append(delays, delay.String())
		}
		if diff := cmp.Diff(wanted, strings.Join(delays, " ")); diff != "" {
			t.Error(diff)
		}
	}
}

func TestADifferentWriteDoesNotWait(t *testing.T) {
	b, to := backoff{}, target{name: name}
	b.record(to, attempt{outcome: refused, action: route.Update, sent: version("1", "b"), left: version("1", "a")}, start)
	for title, c := range map[string]struct {
		have, want *route.Route
		waits      bool
	}{
		"the same":           {version("1", "a"), version("1", "b"), true},
		"after a new status": {version("2", "a"), version("2", "b"), true},
		"another label":      {version("1", "a"), version("1", "c"), false},
		"after an edit":      {version("2", "z"), version("2", "b"), false},
		"a deletion":         {version("1", "a"), nil, false},
		"a repair":           {nil, version("", "b"), false},
	} {
		if waits := b.delay(to, c.have, c.want, start) > 0; waits != c.waits {
			t.Errorf("%s: waits is %v", title, waits)
		}
	}
}

func TestAFightOverARouteSlowsDownAndIsForgotten(t *testing.T) {
	c, change := conflicts{}, route.Change{Action: route.Create, After: version("", "a")}
	h := &history{conflicts: c}
	for repairs := 0; repairs < slowAt; repairs++ {
		if warned := len(h.warnings()) > 0; warned != (repairs >= warnAt) || c.delay(name, start) > 0 {
			t.Fatalf("after %d repairs: warned is %v, and the delay %v", repairs, warned, c.delay(name, start))
		}
		c.follow([]route.Change{change}, map[Key]*route.Route{name: version("1", "a")}, start)
		c.wrote(change, start)
	}
	if delay := c.delay(name, start); delay != slowDelay {
		t.Errorf("the delay is %v", delay)
	}
	change.Action = route.Unchanged
	if c.follow([]route.Change{change}, nil, start.Add(seriesGap+time.Second)); len(h.warnings()) > 0 {
		t.Error("it still warns")
	}
}

func TestAnErrorShowsNoKeyAndIsShort(t *testing.T) {
	r := version("1", "a")
	r.Spec = []byte(`{"tls": {"key": "first-secret\nsecond-secret"}}`)
	for _, text := range []string{
		`denied: "first-secret\nsecond-secret"`,
		"denied: -----BEGIN EC PRIVATE KEY-----\nanother-secret\n-----END EC PRIVATE KEY-----",
		"denied: " + strings.Repeat("x", 40000),
	} {
		if got := describeError(errors.New(text), route.Change{After: r}); strings.Contains(got, "secret") || !strings.HasPrefix(got, "denied") || len(got) > 1000 {
			t.Errorf("got %.200q", got)
		}
	}
}
