package main

import (
	"errors"
	"fmt"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/maistra/ior-labelsync/e2e/internal/cluster"
)

// latencies each run from just before a request to an event in a watch.
type latencies struct{ bare, edit, repair []time.Duration }

const probeHost = "probe.example.com"

// probe is a Gateway with one host, and a Route that the controller leaves alone.
type probe struct {
	*bench
	gateway, bareRoute *unstructured.Unstructured
	route              string
	// steps counts the samples of a whole benchmark, so that each has a label and a Route of its own.
	steps int
}

// newProbe needs a running controller.
func (b *bench) newProbe() (*probe, error) {
	p := &probe{bench: b, gateway: cluster.Ref(cluster.Gateway, edge, "probe"), route: cluster.RouteName(edge, "probe", probeHost)}
	// Without the label zone, a policy change does not bear on it.
	_, err := b.time(1, added, func() error {
		return b.Apply(b.ctx, cluster.GatewayYAML(edge, "probe", "ingressgateway", "", probeHost))
	})
	if err == nil {
		p.bareRoute, err = b.copyRoute(p.route, "bare")
	}
	return p, err
}

// sample takes turns between a bare write to a Route, a label edit on the probe's
// Gateway, and the deletion of a Route, for as long as more returns true.
func (p *probe) sample(more func(taken int) bool) (l latencies, _ error) {
	o, err := p.observe(p.routeMeta)
	if err != nil {
		return l, err
	}
	defer o.Stop()
	for more(len(l.bare)) {
		p.steps++
		step := fmt.Sprint("s", p.steps)
		label := func(ref *unstructured.Unstructured) func() error {
			return func() error { return p.Patch(p.ctx, ref.DeepCopy(), "metadata: {labels: {step: "+step+"}}") }
		}
		labelled := func(name string) wanted {
			return func(_ watch.EventType, route metav1.Object) bool {
				return route.GetName() == name && route.GetLabels()["step"] == step
			}
		}
		// A different Route each time, as one that is deleted again and again is rightly slowed down.
		deleted := p.routeOf(p.steps % (2 * p.size))
		for _, measure := range []struct {
			times *[]time.Duration
			act   func() error
			want  wanted
		}{
			{&l.bare, label(p.bareRoute), labelled("bare")},
			{&l.edit, label(p.gateway), labelled(p.route)},
			{
				&l.repair, func() error { return p.Client.Delete(p.ctx, deleted) },
				func(event watch.EventType, route metav1.Object) bool {
					return event == watch.Added && route.GetName() == deleted.GetName()
				},
			},
		} {
			time.Sleep(5 * time.Millisecond)
			took, err := o.time(1, measure.want, measure.act)
			if err != nil {
				return l, err
			}
			*measure.times = append(*measure.times, took)
		}
	}
	if len(l.bare) == 0 {
		return l, errors.New("the load was over before a sample could be taken; use more Gateways")
	}
	return l, nil
}

// during samples from the first of n wanted events to the last.
func (p *probe) during(n int, want wanted, act func() error) (latencies, error) {
	began, done := make(chan struct{}), make(chan struct{})
	begin := sync.OnceFunc(func() { close(began) })
	var loadErr error
	go func() {
		defer begin()
		defer close(done)
		_, loadErr = p.time(n, func(event watch.EventType, route metav1.Object) bool {
			if name := route.GetName(); name == p.route || name == "bare" || !want(event, route) {
				return false
			}
			begin()
			return true
		}, act)
	}()
	<-began
	l, err := p.sample(func(int) bool {
		select {
		case <-done:
			return false
		default:
			return true
		}
	})
	<-done
	return l, errors.Join(loadErr, err)
}

func (l latencies) report(load string) {
	p50 := func(times []time.Duration) float64 { return ms(quantile(times, 0.5)) }
	p99 := func(times []time.Duration) float64 { return ms(quantile(times, 0.99)) }
	report("Bare write, "+load, fmt.Sprintf("p50 %.1f ms, p99 %.1f ms, of %d", p50(l.bare), p99(l.bare), len(l.bare)), "", true)
	compare := func(measure string, times []time.Duration) {
		middle, tail := p50(times)/p50(l.bare), p99(times)/p99(l.bare)
		report(measure, fmt.Sprintf("p50 %.1f ms, p99 %.1f ms: %.2f and %.2f times", p50(times), p99(times), middle, tail),
			"3 and 5 times", middle <= 3 && tail <= 5)
	}
	compare("  a label edit reaches its Route", l.edit)
	compare("  a deleted Route returns", l.repair)
}

// copyRoute makes a Route like a generated one, which the controller leaves alone.
func (b *bench) copyRoute(from, to string) (*unstructured.Unstructured, error) {
	original, err := b.routes.Namespace(edge).Get(b.ctx, from, metav1.GetOptions{})
	if err != nil {
		return nil, err
	}
	route, labels := cluster.Ref(cluster.Route, edge, to), original.GetLabels()
	labels["maistra.io/generated-by"] = "bench"
	route.SetLabels(labels)
	route.SetAnnotations(original.GetAnnotations())
	route.Object["spec"] = original.Object["spec"]
	route.Object["spec"].(map[string]any)["host"] = to + ".example.com"
	return b.routes.Namespace(edge).Create(b.ctx, route, metav1.CreateOptions{})
}

func ms(d time.Duration) float64 { return d.Seconds() * 1000 }
