package main

import (
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/maistra/ior-labelsync/e2e/internal/cluster"
)

// latencies are 99th percentiles, each from just before a request to an event in a watch.
type latencies struct{ bare, edit, repair time.Duration }

// latency takes turns between a bare write to a Route, a label edit on a
// Gateway with one host, and the deletion of a Route.
func (b *bench) latency() (latencies, error) {
	o, err := b.observe()
	if err != nil {
		return latencies{}, err
	}
	defer o.Stop()
	const host = "probe.example.com"
	probe, probeRoute := cluster.Ref(cluster.Gateway, edge, "probe"), cluster.RouteName(edge, "probe", host)
	if _, err := o.time(1, added, func() error { return b.Apply(b.ctx, gatewayYAML(edge, "probe", host)) }); err != nil {
		return latencies{}, err
	}
	bareRoute, err := b.copyRoute(probeRoute, "bare")
	if err != nil {
		return latencies{}, err
	}

	var times [3][]time.Duration
	for i := range *samples {
		step := fmt.Sprint("s", i)
		label := func(ref *unstructured.Unstructured) func() error {
			return func() error { return b.Patch(b.ctx, ref.DeepCopy(), "metadata: {labels: {step: "+step+"}}") }
		}
		labelled := func(name string) wanted {
			return func(_ watch.EventType, route metav1.Object) bool {
				return route.GetName() == name && route.GetLabels()["step"] == step
			}
		}
		// A different Route each time, as one that is deleted again and again is rightly slowed down.
		deleted := cluster.RouteName(namespaceOf(i/2), nameOf(i/2), hostOf(i/2, i%2))
		for n, sample := range []struct {
			act  func() error
			want wanted
		}{
			{label(bareRoute), labelled("bare")},
			{label(probe), labelled(probeRoute)},
			{
				func() error { return b.routes.Delete(b.ctx, deleted, metav1.DeleteOptions{}) },
				func(event watch.EventType, route metav1.Object) bool {
					return event == watch.Added && route.GetName() == deleted
				},
			},
		} {
			time.Sleep(5 * time.Millisecond)
			took, err := o.time(1, sample.want, sample.act)
			if err != nil {
				return latencies{}, err
			}
			times[n] = append(times[n], took)
		}
	}

	gone := func(event watch.EventType, _ metav1.Object) bool { return event == watch.Deleted }
	for _, object := range []*unstructured.Unstructured{probe, bareRoute} {
		if _, err := o.time(1, gone, func() error { return b.Client.Delete(b.ctx, object) }); err != nil {
			return latencies{}, err
		}
	}
	l := latencies{quantile(times[0], 0.99), quantile(times[1], 0.99), quantile(times[2], 0.99)}
	for n, measure := range []string{"Label edit to its Route", "Deleted Route to its return"} {
		p99 := quantile(times[n+1], 0.99)
		ratio := p99.Seconds() / l.bare.Seconds()
		report(measure, fmt.Sprintf("p50 %.1f ms, p99 %.1f ms, %.2f times the bare %.1f ms",
			ms(quantile(times[n+1], 0.5)), ms(p99), ratio, ms(l.bare)), "3 times", ratio <= 3)
	}
	return l, nil
}

// copyRoute makes a Route like a generated one, which the controller leaves alone.
func (b *bench) copyRoute(from, to string) (*unstructured.Unstructured, error) {
	original, err := b.routes.Get(b.ctx, from, metav1.GetOptions{})
	if err != nil {
		return nil, err
	}
	route, labels := cluster.Ref(cluster.Route, edge, to), original.GetLabels()
	labels["maistra.io/generated-by"] = "bench"
	route.SetLabels(labels)
	route.SetAnnotations(original.GetAnnotations())
	route.Object["spec"] = original.Object["spec"]
	return b.routes.Create(b.ctx, route, metav1.CreateOptions{})
}

func ms(d time.Duration) float64 { return d.Seconds() * 1000 }
