package main

import (
	"fmt"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/tools/cache"
	watchtools "k8s.io/client-go/tools/watch"

	"github.com/maistra/ior-labelsync/e2e/internal/cluster"
)

// patience is how long to wait for the next Route.
const patience = time.Minute

// observer follows the metadata of one kind through a watch.
type observer struct{ watch.Interface }

func (b *bench) observe(kind metadata.Getter) (observer, error) {
	now, err := kind.List(b.ctx, metav1.ListOptions{Limit: 1})
	if err != nil {
		return observer{}, err
	}
	w, err := watchtools.NewRetryWatcherWithContext(b.ctx, now.ResourceVersion, &cache.ListWatch{WatchFuncWithContext: kind.Watch})
	return observer{w}, err
}

// wanted picks among the events of Routes.
type wanted func(watch.EventType, metav1.Object) bool

func added(event watch.EventType, _ metav1.Object) bool { return event == watch.Added }

func lostZone(event watch.EventType, route metav1.Object) bool {
	return event != watch.Deleted && route.GetLabels()[zone] == ""
}

func gainedZone(_ watch.EventType, route metav1.Object) bool { return route.GetLabels()[zone] != "" }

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

// time is observer.time on a new watch of Routes.
func (b *bench) time(n int, want wanted, act func() error) (time.Duration, error) {
	o, err := b.observe(b.routeMeta)
	if err != nil {
		return 0, err
	}
	defer o.Stop()
	return o.time(n, want, act)
}

// usage is what has been used so far.
type usage struct {
	// controller and server are seconds of processor time. The first is 0 if no controller is running.
	controller, server float64
	// writes counts the requests that write a Route, failed ones too.
	writes  int
	metrics string
}

func (b *bench) usage() (u usage, err error) {
	if b.controller != nil {
		if u.controller, err = b.controllerCPU(); err != nil {
			return u, err
		}
	}
	page, err := b.core.CoreV1().RESTClient().Get().AbsPath("/metrics").DoRaw(b.ctx)
	for line := range strings.Lines(string(page)) {
		if strings.HasPrefix(line, "apiserver_request_total") || strings.HasPrefix(line, "process_cpu") {
			u.metrics += line
		}
	}
	u.server = cluster.Sum(u.metrics, "process_cpu_seconds_total")
	u.writes = u.requests(`resource="routes",[^}]*subresource="",[^}]*verb="(?:POST|PUT|PATCH|APPLY|DELETE)"`)
	return u, err
}

// requests is the API server's count of the requests whose labels match a regular expression.
func (u usage) requests(labels string) int {
	return int(cluster.Sum(u.metrics, `apiserver_request_total\{[^}]*`+labels))
}
