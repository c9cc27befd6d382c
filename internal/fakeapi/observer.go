package fakeapi

import (
	"context"
	"sort"
	"strings"
	"sync"
	"testing"

	"github.com/go-logr/logr/funcr"
	"github.com/google/go-cmp/cmp"
	"github.com/prometheus/client_golang/prometheus"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/kubernetes/typed/core/v1/fake"
	clienttesting "k8s.io/client-go/testing"

	"github.com/maistra/ior-labelsync/internal/engine"
)

// Observer collects what a controller reports: its log, Events and metrics.
type Observer struct {
	t       *testing.T
	metrics *prometheus.Registry

	mu          sync.Mutex
	log, events []string
	eventsError error
}

// Observe returns an Observer, and Options that report to it and write to a.
func (a *API) Observe() (*Observer, engine.Options) {
	o := &Observer{t: a.t, metrics: prometheus.NewRegistry()}
	events := &clienttesting.Fake{}
	events.AddReactor("*", "events", func(action clienttesting.Action) (bool, runtime.Object, error) {
		o.mu.Lock()
		defer o.mu.Unlock()
		text := action.GetVerb()
		if create, ok := action.(clienttesting.CreateAction); ok {
			e := create.GetObject().(*corev1.Event)
			text = strings.Join([]string{e.Type, e.Reason, e.InvolvedObject.Kind, e.Namespace + "/" + e.InvolvedObject.Name}, " ")
		}
		o.events = append(o.events, text)
		return true, &corev1.Event{}, o.eventsError
	})
	log := funcr.New(func(_, line string) {
		o.mu.Lock()
		defer o.mu.Unlock()
		o.log = append(o.log, line)
	}, funcr.Options{})
	// One worker makes the order of calls certain.
	return o, engine.Options{Client: a.Client(), Events: &fake.FakeCoreV1{Fake: events}, Log: log, Metrics: o.metrics, Workers: 1}
}

// FailEvents makes every Event fail with err.
func (o *Observer) FailEvents(err error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.eventsError = err
}

// ExpectEvents checks that the Events since the last time are exactly these,
// in any order, each as "type reason kind namespace/name".
func (o *Observer) ExpectEvents(want ...string) {
	o.t.Helper()
	Eventually(func() bool {
		o.mu.Lock()
		defer o.mu.Unlock()
		return len(o.events) >= len(want)
	})
	pause()
	o.mu.Lock()
	defer o.mu.Unlock()
	sort.Strings(want)
	sort.Strings(o.events)
	if diff := cmp.Diff(want, o.events); diff != "" {
		o.t.Fatalf("Events (-want +got):\n%s", diff)
	}
	o.events = nil
}

// Logged counts the log lines that contain text.
func (o *Observer) Logged(text string) (lines int) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, line := range o.log {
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
	families, err := o.metrics.Gather()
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
