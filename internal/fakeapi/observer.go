package fakeapi

import (
	"context"
	"strings"
	"sync"
	"testing"

	"github.com/go-logr/logr"
	"github.com/go-logr/logr/funcr"
	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/apimachinery/pkg/util/sets"
)

// Observer collects what one process reports in its log and its metrics.
type Observer struct {
	Log     logr.Logger
	Metrics *prometheus.Registry

	t     *testing.T
	mu    sync.Mutex
	lines []string
}

// Observe returns an Observer for a new process, and forgets the Events of earlier ones.
func (a *API) Observe() *Observer {
	a.take(&a.events, 0)
	o := &Observer{t: a.t, Metrics: prometheus.NewRegistry()}
	o.Log = funcr.New(func(_, line string) {
		o.mu.Lock()
		defer o.mu.Unlock()
		o.lines = append(o.lines, line)
	}, funcr.Options{})
	return o
}

// Logged counts the log lines that contain text.
func (o *Observer) Logged(text string) (lines int) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, line := range o.lines {
		if strings.Contains(line, text) {
			lines++
		}
	}
	return lines
}

// Metric sums the series of a metric that have all of labelValues. Of a
// histogram it gives the count. It fails the test if there is no such series.
func (o *Observer) Metric(name string, labelValues ...string) float64 {
	o.t.Helper()
	sum, found := o.metric(name, labelValues)
	if !found {
		o.t.Fatalf("metric %s has no series with %q", name, labelValues)
	}
	return sum
}

// ExpectMetric waits until Metric would return want.
func (o *Observer) ExpectMetric(want float64, name string, labelValues ...string) {
	o.t.Helper()
	if !Eventually(func() bool {
		sum, found := o.metric(name, labelValues)
		return found && sum == want
	}) {
		o.t.Fatalf("metric %s with %q is %v, want %v", name, labelValues, o.Metric(name, labelValues...), want)
	}
}

func (o *Observer) metric(name string, labelValues []string) (sum float64, found bool) {
	o.t.Helper()
	families, err := o.Metrics.Gather()
	if err != nil {
		o.t.Fatal(err)
	}
	for _, family := range families {
		for _, m := range family.Metric {
			values := sets.New[string]()
			for _, label := range m.Label {
				values.Insert(label.GetValue())
			}
			if family.GetName() == name && values.HasAll(labelValues...) {
				found = true
				sum += m.GetCounter().GetValue() + m.GetGauge().GetValue() + float64(m.GetHistogram().GetSampleCount())
			}
		}
	}
	return sum, found
}

// Lead starts a term of leadership, which lasts until resign is called or the test ends.
func (o *Observer) Lead(run func(context.Context)) (resign func()) {
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan struct{})
	go func() {
		defer close(done)
		run(ctx)
	}()
	resign = func() {
		cancel()
		<-done
	}
	o.t.Cleanup(resign)
	return resign
}

// WaitForTerm waits until the controller has started n times.
func (o *Observer) WaitForTerm(n int) {
	o.t.Helper()
	if !Eventually(func() bool { return o.Logged("Controller started") >= n }) {
		o.t.Fatal("the controller did not start")
	}
}
