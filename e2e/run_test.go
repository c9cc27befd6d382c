package e2e

import (
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/maistra/ior-labelsync/e2e/internal/cluster"
)

func (f *fixture) metric(series string) float64 {
	f.Helper()
	_, page, err := f.ior.Get("/metrics")
	f.must(err)
	f.contains(page, series)
	return cluster.Sum(page, regexp.QuoteMeta(series))
}

func (f *fixture) waitForMetric(series string, want float64) {
	f.Helper()
	f.eventually(func() error {
		if got := f.metric(series); got != want {
			return fmt.Errorf("%s is %v, want %v", series, got, want)
		}
		return nil
	})
}

func (a admin) waitForStatus(p *cluster.Process, path string, want int) {
	a.Helper()
	a.eventually(func() error {
		status, _, err := p.Get(path)
		if err == nil && status != want {
			err = fmt.Errorf("%s answers %d, want %d", path, status, want)
		}
		return err
	})
}

func failing(resource string) func(cluster.Call) cluster.Fault {
	return func(call cluster.Call) cluster.Fault {
		if call.Resource == resource {
			return http.StatusInternalServerError
		}
		return cluster.Pass
	}
}

func TestNothingIsReadyOrWrittenUntilEveryCacheHasSynced(t *testing.T) {
	f := newFixture(t)
	_, route := f.gateway("web", "", "web.example.com")
	f.setIntercept(failing("routes"))
	f.ior = f.launch("")
	f.stopAtEnd(f.ior)
	f.waitForStatus(f.ior, "/healthz", http.StatusOK)
	f.must(f.ior.WaitForLog(t.Context(), "injected fault", 1))
	f.waitForStatus(f.ior, "/readyz", http.StatusServiceUnavailable)
	f.setIntercept(nil)
	f.waitForStatus(f.ior, "/readyz", http.StatusOK)
	f.expect("create", route)
}

func TestMetrics(t *testing.T) {
	f := newFixture(t)
	_, route := f.gateway("web", "labels: {app.kubernetes.io/instance: book, a: b, c: d}", "web.example.com")
	f.start("{exclude: [a, c]}")
	f.expect("create", route)
	f.delete(route)
	f.waitForLabels(route, "")
	f.expect("create", route)
	for series, want := range map[string]float64{
		`ior_route_writes_total{controller="gateway",result="success",verb="create"}`: 3, // with the barrier's
		`ior_route_repairs_total{controller="gateway"}`:                               1,
		`ior_withheld_labels{controller="gateway",rule="tracking"}`:                   1,
		`ior_withheld_labels{controller="gateway",rule="excluded"}`:                   2,
		`ior_policy_valid`: 1,
	} {
		if got := f.metric(series); got != want {
			t.Errorf("%s is %v, want %v", series, got, want)
		}
	}
	if f.metric(`ior_queue_latency_seconds_count{controller="ingress"}`) == 0 {
		t.Error("no queue latency was observed")
	}
}

func TestLeadershipIsLostRegainedAndHandedOn(t *testing.T) {
	f := newFixture(t)
	f.bind("ior-system", "Role", "ior-leader")
	f.grantStore("ior-system")
	elect := []string{"--leader-elect", "--leader-elect-namespace=ior-system"}
	edited, editedRoute := f.gateway("edited", "labels: {team: a}", "a.example.com")
	deleted, deletedRoute := f.gateway("deleted", "", "b.example.com")
	f.start("", append(elect, "--leader-elect-lease-duration=6s")...)
	f.expect("create", editedRoute, deletedRoute)
	equal(t, 1, f.metric(`ior_leader{controller="gateway"}`))
	equal(t, 1, f.metric(`ior_leader{controller="ingress"}`))

	f.setIntercept(failing("leases"))
	f.must(f.ior.WaitForLog(t.Context(), "Controller stopped", 2))
	equal(t, 0, f.metric("ior_leader"))
	f.label(edited, "team: b")
	f.delete(deleted)
	equal(t, "team=a", cluster.Labels(f.get(editedRoute)))
	f.setIntercept(nil)
	f.waitForLabels(editedRoute, "team=b")
	f.waitUntilGone(deletedRoute)
	f.label(edited, "team: c")
	f.waitForLabels(editedRoute, "team=c")
	f.must(f.ior.WaitForLog(t.Context(), "Controller started", 4))

	// A clean exit releases the Leases, even if it never heard that its last renewals were stored.
	f.setIntercept(func(call cluster.Call) cluster.Fault {
		if call.Resource == "leases" && call.Writes() {
			return cluster.LoseResponse
		}
		return cluster.Pass
	})
	const failed = "Failed to update " // "lock" or "lease" follows, by the version of client-go
	f.must(f.ior.WaitForLog(t.Context(), failed, strings.Count(f.ior.Log(), failed)+2))
	f.must(f.ior.Stop())
	f.setIntercept(nil)
	equal(t, "", f.kubectl("", "get", "-n", "ior-system", "leases", "ior-gateway", "ior-ingress", "-o", "jsonpath={range .items[*]}{.spec.holderIdentity}{end}"))

	// The standby takes over at once. Otherwise this Lease would outlast the wait.
	f.start("", append(elect, "--leader-elect-lease-duration=10m")...)
	standby := f.launch("", elect...)
	f.stopAtEnd(standby)
	f.waitForStatus(standby, "/readyz", http.StatusOK)
	f.settle()
	equal(t, false, strings.Contains(standby.Log(), "Controller started"))
	leader := f.ior
	f.ior = standby
	equal(t, 0, f.metric("ior_leader"))
	f.must(leader.Stop())
	f.delete(edited)
	f.waitUntilGone(editedRoute)
	f.waitForMetric("ior_leader", 2)
}
