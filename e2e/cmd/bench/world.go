package main

import (
	"context"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/tools/cache"
	watchtools "k8s.io/client-go/tools/watch"

	"github.com/maistra/ior-labelsync/e2e/internal/cluster"
)

const (
	writers    = 8
	namespaces = 100
	edge       = "istio-system"
	// Every Gateway has the label zone, which withoutZone withholds.
	zone        = "net.example.com/zone"
	withoutZone = "{exclude: [" + zone + "]}"
	// patience is how long to wait for the next Route.
	patience = time.Minute
)

// bench is the cluster, its objects, and the controller under measurement.
type bench struct {
	*cluster.Cluster
	ctx     context.Context
	command []string

	routes    dynamic.ResourceInterface
	routeMeta metadata.ResourceInterface
	core      kubernetes.Interface

	// size is the number of Gateways, and of Pods.
	size       int
	controller *cluster.Process
}

func (b *bench) connect() error {
	resource := cluster.Route.GroupVersion().WithResource("routes")
	b.routes = dynamic.NewForConfigOrDie(b.Config).Resource(resource).Namespace(edge)
	b.routeMeta = metadata.NewForConfigOrDie(b.Config).Resource(resource).Namespace(edge)
	b.core = kubernetes.NewForConfigOrDie(b.Config)
	text := cluster.BackendYAML(edge, "ingressgateway")
	for i := range namespaces {
		text += cluster.NamespaceYAML(namespaceOf(i))
	}
	return b.Apply(b.ctx, text+cluster.NamespaceYAML("openshift-ingress-operator")+routerYAML("default", "DoesNotExist")+routerYAML("private", "Exists"))
}

// routerYAML writes an IngressController that selects by a label which no Gateway has.
func routerYAML(name, operator string) string {
	return "---\n{apiVersion: operator.openshift.io/v1, kind: IngressController, metadata: {namespace: openshift-ingress-operator, name: " + name +
		"}, spec: {routeSelector: {matchExpressions: [{key: private, operator: " + operator + "}]}}}\n"
}

func namespaceOf(i int) string { return fmt.Sprint("app", i%namespaces) }

func nameOf(i int) string { return fmt.Sprint("web", i) }

func hostOf(i, n int) string { return fmt.Sprintf("host%d.web%d.example.com", n, i) }

func gatewayYAML(namespace, name string, hosts ...string) string {
	return cluster.GatewayYAML(namespace, name, "ingressgateway", "annotations: {haproxy.router.openshift.io/timeout: 30s}, labels: {app: "+name+
		", team: payments, "+zone+": public, app.kubernetes.io/part-of: shop, app.kubernetes.io/instance: shop}", hosts...)
}

// grow adds Gateways and Pods until there are size of each.
func (b *bench) grow(size int) error {
	from := b.size
	b.size = size
	fmt.Printf("%d Gateways, %d Routes, %[1]d Pods\n", size, 2*size)
	return inParallel(size-from, func(i int) error {
		i += from
		return b.Apply(b.ctx, gatewayYAML(namespaceOf(i), nameOf(i), hostOf(i, 0), "https://"+hostOf(i, 1))+
			cluster.PodYAML(namespaceOf(i), nameOf(i), "app: "+nameOf(i)+", version: v1, security.istio.io/tlsMode: istio"))
	})
}

func inParallel(n int, do func(i int) error) error {
	var group errgroup.Group
	group.SetLimit(writers)
	for i := range n {
		group.Go(func() error { return do(i) })
	}
	return group.Wait()
}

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
			if acted = nil; err != nil {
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

const routeWrites = `resource="routes",[^}]*verb="(?:POST|PUT|PATCH|APPLY|DELETE)"`

// countWrites returns the requests that write a Route, failed ones too, from the start of act until the controller is idle.
func (b *bench) countWrites(act func() error) (int, error) {
	before, err := b.requests(routeWrites)
	if err != nil {
		return 0, err
	}
	if err := act(); err != nil {
		return 0, err
	}
	if err := b.waitUntilIdle(); err != nil {
		return 0, err
	}
	after, err := b.requests(routeWrites)
	return after - before, err
}
