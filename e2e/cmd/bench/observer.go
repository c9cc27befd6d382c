package main

import (
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
	watchtools "k8s.io/client-go/tools/watch"

	"github.com/maistra/ior-labelsync/e2e/internal/cluster"
)

// patience is how long to wait for the next Route.
const patience = time.Minute

// observer follows the Routes' metadata through a watch.
type observer struct{ watch.Interface }

func (b *bench) observe() (observer, error) {
	now, err := b.routeMeta.List(b.ctx, metav1.ListOptions{Limit: 1})
	if err != nil {
		return observer{}, err
	}
	w, err := watchtools.NewRetryWatcherWithContext(b.ctx, now.ResourceVersion, &cache.ListWatch{WatchFuncWithContext: b.routeMeta.Watch})
	return observer{w}, err
}

// wanted picks among the events of Routes.
type wanted func(watch.EventType, metav1.Object) bool

func added(event watch.EventType, _ metav1.Object) bool { return event == watch.Added }

func lostZone(event watch.EventType, route metav1.Object) bool {
	return event != watch.Deleted && route.GetLabels()[zone] == ""
}

// time calls act, and returns how long it is until n different Routes have had a wanted event.
func (o observer) time(n int, want wanted, act func() error) (time.Duration, error) {
	began, acted := time.Now(), make(chan error, 1)
	go func() { acted <- act() }()
	var took time.Duration
	for seen := map[string]bool{}; len(seen) < n || acted != nil; {
		select {
		case err := <-acted:
			acted = nil
			if err != nil {
				return 0, err
			}
		case event := <-o.ResultChan():
			route, ok := event.Object.(metav1.Object)
			if !ok {
				return 0, fmt.Errorf("the watch of Routes ended: %v", event.Object)
			}
			if len(seen) < n && want(event.Type, route) {
				seen[route.GetName()], took = true, time.Since(began)
			}
		case <-time.After(patience):
			return 0, fmt.Errorf("only %d of %d Routes changed, and then none for %v", len(seen), n, patience)
		}
	}
	return took, nil
}

// time is observer.time on a watch of its own.
func (b *bench) time(n int, want wanted, act func() error) (time.Duration, error) {
	o, err := b.observe()
	if err != nil {
		return 0, err
	}
	defer o.Stop()
	return o.time(n, want, act)
}

// serverMetric adds up the series of the API server's own metrics that match a regular expression.
func (b *bench) serverMetric(series string) (float64, error) {
	page, err := b.core.CoreV1().RESTClient().Get().AbsPath("/metrics").DoRaw(b.ctx)
	return cluster.Sum(string(page), series), err
}

// requests is the API server's count of the requests whose labels match.
func (b *bench) requests(labels string) (int, error) {
	n, err := b.serverMetric(`apiserver_request_total\{[^}]*` + labels)
	return int(n), err
}

const (
	routeWrites     = `resource="routes",[^}]*subresource="",[^}]*verb="(?:POST|PUT|PATCH|APPLY|DELETE)"`
	conditionWrites = `resource="gateways",[^}]*subresource="status",[^}]*verb="PATCH"`
)

// countWrites returns the requests that write a Route, failed ones too, during act.
func (b *bench) countWrites(act func() error) (int, error) {
	before, err := b.requests(routeWrites)
	if err != nil {
		return 0, err
	}
	if err := act(); err != nil {
		return 0, err
	}
	after, err := b.requests(routeWrites)
	return after - before, err
}
