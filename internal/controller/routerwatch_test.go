package controller

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/maistra/ior-labelsync/internal/fakeapi"
	"github.com/maistra/ior-labelsync/internal/kube"
	"github.com/maistra/ior-labelsync/internal/route"
	"github.com/maistra/ior-labelsync/internal/routers"
	"github.com/maistra/ior-labelsync/internal/scope"
)

const (
	// watchTimeout is when the API server ends a watch. Only the next one shows that a right has gone.
	watchTimeout = 5 * time.Minute
	byZone       = "namespaceSelector: {matchLabels: {zone: dmz}}"
	everywhere   = metav1.NamespaceAll
)

var forbidden = apierrors.NewForbidden(schema.GroupResource{}, "", errors.New("no right"))

// watched is a routerWatch over a fake API.
type watched struct {
	*fakeapi.API
	*routerWatch
	t        *testing.T
	observer *fakeapi.Observer

	mu      sync.Mutex
	changed sets.Set[string]
}

func newWatched(t *testing.T, hasAPI bool) *watched {
	resources := map[string]schema.GroupVersionResource{"Namespace": kube.Namespaces}
	if hasAPI {
		resources["IngressController"] = routers.Resource
	}
	return &watched{t: t, API: fakeapi.New(t, resources), changed: sets.New[string]()}
}

// timingOut ends each request after watchTimeout.
type timingOut struct{ http.RoundTripper }

func (t timingOut) RoundTrip(request *http.Request) (*http.Response, error) {
	ctx, cancel := context.WithCancel(request.Context())
	time.AfterFunc(watchTimeout, cancel)
	return t.RoundTripper.RoundTrip(request.WithContext(ctx))
}

func (w *watched) start() {
	w.t.Helper()
	config := w.REST()
	config.Transport = timingOut{config.Transport}
	w.observer = w.Observe()
	wiring, err := NewWiring(WiringConfig{REST: config, Scope: scope.Scope{Routers: true}, Log: w.observer.Log, RoutersOff: "--routers=false"})
	if err != nil {
		w.t.Fatal(err)
	}
	w.routerWatch = wiring.routers
	wiring.Routers(func(namespace string) {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.changed.Insert(namespace)
	})
	w.expect("", "could not be listed")
	w.observer.Lead(wiring.Run)
	if !fakeapi.Eventually(wiring.RoutersSettled) {
		w.t.Fatal("the watch did not settle")
	}
	w.expectChanges(everywhere)
}

func (w *watched) setRouter(name, spec string) {
	w.Apply(fmt.Sprintf("{apiVersion: operator.openshift.io/v1, kind: IngressController, metadata: {namespace: %s, name: %s}, spec: {%s}}",
		routers.Namespace, name, spec))
}

func (w *watched) setZone(zone string) {
	w.Apply("{apiVersion: v1, kind: Namespace, metadata: {name: app, labels: {zone: " + zone + "}}}")
}

// expectChanges checks what Changed has been told since the last time.
func (w *watched) expectChanges(namespaces ...string) {
	w.t.Helper()
	fakeapi.Settle()
	w.mu.Lock()
	defer w.mu.Unlock()
	if diff := cmp.Diff(sets.New(namespaces...), w.changed); diff != "" {
		w.t.Fatalf("changes (-want +got):\n%s", diff)
	}
	w.changed = sets.New[string]()
}

// expect checks which routers select a Route in the namespace app, and why there may be others.
func (w *watched) expect(selecting string, causes ...string) {
	w.t.Helper()
	expectSet(w.t, w.Cached(), selecting, causes...)
}

func expectSet(t *testing.T, set *routers.Set, selecting string, causes ...string) {
	t.Helper()
	r := &route.Route{ObjectMeta: metav1.ObjectMeta{Namespace: "app"}}
	if got := strings.Join(sets.List(set.Selecting(r)), " "); got != selecting || set.Incomplete != (len(causes) > 0) {
		t.Fatalf("got routers %q and Incomplete %t (%s), want %q and the causes %q", got, set.Incomplete, set.Unreadable, selecting, causes)
	}
	for _, cause := range causes {
		if !strings.Contains(set.Unreadable, cause) {
			t.Errorf("%q lacks %q", set.Unreadable, cause)
		}
	}
}

func TestWithoutTheAPINoRouterSelectsByLabel(t *testing.T) {
	for name, failure := range map[string]error{"with the right": nil, "without the right": forbidden} {
		failure := failure
		fakeapi.Subtest(t, name, func(t *testing.T) {
			w := newWatched(t, false)
			if failure != nil {
				w.Fail("informer list ingresscontrollers", failure)
			}
			w.start()
			if set := w.Cached(); set != nil || w.observer.Logged("cannot be read") > 0 {
				t.Errorf("got %+v, want no Set and no complaint", set)
			}
		})
	}
}

func TestTheRightToReadRoutersComesAndGoes(t *testing.T) {
	fakeapi.Run(t, func(t *testing.T) {
		w := newWatched(t, true)
		w.setRouter("default", "")
		grant := w.Fail("informer list ingresscontrollers", forbidden)
		w.start()
		causes := []string{"list and watch ingresscontrollers.operator.openshift.io", "--routers=false"}
		w.expect("", causes...)
		time.Sleep(time.Hour)
		if lines := w.observer.Logged("The routers cannot be read"); lines != 1 {
			t.Errorf("got %d log lines, want 1", lines)
		}
		w.expectChanges()

		grant()
		time.Sleep(time.Minute)
		w.expect("default")
		w.expectChanges(everywhere)

		for _, failure := range []error{apierrors.NewServiceUnavailable("restarting"), forbidden} {
			w.expect("default")
			w.Fail("informer list ingresscontrollers", failure)
			w.Fail("informer watch ingresscontrollers", failure)
			time.Sleep(2 * watchTimeout)
		}
		w.expect("", causes...)
		w.expectChanges(everywhere)
	})
}

func TestARouterThatIsNotUnderstoodOrNotThereIsNotRuledOut(t *testing.T) {
	fakeapi.Run(t, func(t *testing.T) {
		w := newWatched(t, true)
		w.start()
		expect := func(selecting string, causes ...string) {
			t.Helper()
			w.expect(selecting, causes...)
			live, err := w.Live(context.Background(), nil)
			if err != nil {
				t.Fatal(err)
			}
			expectSet(t, live, selecting, causes...)
		}
		expect("", routers.NoneJustNow)

		w.setRouter("default", "")
		w.setRouter("odd", "routeSelector: {matchExpressions: [{key: router, operator: Near}]}")
		w.expectChanges(everywhere)
		expect("default", "IngressController odd", "spec.routeSelector")

		w.setRouter("odd", "")
		w.expectChanges(everywhere)
		expect("default odd")

		w.setRouter("odd", "replicas: 3")
		w.expectChanges()
	})
}

func TestANamespaceThatCannotBeReadMayMatch(t *testing.T) {
	fakeapi.Run(t, func(t *testing.T) {
		w := newWatched(t, true)
		w.setRouter("dmz", byZone)
		w.setZone("lan")
		grant := w.Fail("informer list namespaces", forbidden)
		w.start()
		w.expect("dmz")

		grant()
		time.Sleep(time.Minute)
		w.expectChanges(everywhere)
		w.expect("")
	})
}

func TestANamespacesLabelsMatterOnlyIfARouterSelectsByThem(t *testing.T) {
	fakeapi.Run(t, func(t *testing.T) {
		w := newWatched(t, true)
		w.setRouter("default", "")
		w.start()
		w.setZone("lan")
		w.expectChanges()

		w.setRouter("dmz", byZone)
		w.expectChanges(everywhere)
		w.setZone("dmz")
		w.expectChanges("app")
		w.expect("default dmz")
	})
}
