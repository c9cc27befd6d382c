package ior_test

import (
	"context"
	"fmt"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes"

	"github.com/maistra/ior-labelsync/internal/fakeapi"
	"github.com/maistra/ior-labelsync/internal/gateway"
	"github.com/maistra/ior-labelsync/internal/kube"
	"github.com/maistra/ior-labelsync/internal/route"
	"github.com/maistra/ior-labelsync/internal/routers"
	"github.com/maistra/ior-labelsync/ior"
)

const createRoute = "create routes istio-system/bookinfo-bookinfo-gateway-684888c0ebb17f37"

// istiod runs a Controller over a fake API that has one Gateway, in the namespace bookinfo.
type istiod struct {
	*fakeapi.API
	*fakeapi.Observer
	*ior.Controller
}

// start wins the election at once, and never renews the lock.
func start(t *testing.T, config ior.Config, prepare ...func(*fakeapi.API)) istiod {
	api := fakeapi.New(t, map[string]schema.GroupVersionResource{
		"Gateway": gateway.IstioResource, "Route": route.Resource, "Service": kube.Services, "Pod": kube.Pods,
		"Namespace": kube.Namespaces, "ConfigMap": kube.ConfigMaps, "IngressController": routers.Resource,
	})
	api.Ignore("configmaps")
	for _, path := range []string{"../testdata/stock-routes/backend.yaml", "../testdata/bookinfo/gateway.yaml"} {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		api.Apply(string(text))
	}
	for _, name := range []string{"istio-system", "bookinfo"} {
		api.Apply(fmt.Sprintf("{apiVersion: v1, kind: Namespace, metadata: {name: %s, labels: {mesh: east}}}", name))
	}

	for _, step := range prepare {
		step(api)
	}
	observer := api.Observe()
	config.REST, config.Namespace, config.Log, config.Metrics = api.REST(), "istio-system", observer.Log, observer.Metrics
	c, err := ior.New(config)
	if err != nil {
		t.Fatal(err)
	}
	observer.Lead(func(ctx context.Context) {
		c.Run(ctx.Done(), func(_ kubernetes.Interface, lead func(<-chan struct{})) { lead(ctx.Done()) })
	})
	return istiod{API: api, Observer: observer, Controller: c}
}

func TestWithoutARollEveryNamespaceIsServed(t *testing.T) {
	fakeapi.Run(t, func(t *testing.T) {
		f := start(t, ior.Config{})
		f.Expect(createRoute)
		f.ExpectMetric(1, "ior_policy_valid")
	})
}

func TestNothingStartsBeforeTheRollHasBeenRead(t *testing.T) {
	fakeapi.Run(t, func(t *testing.T) {
		f := start(t, ior.Config{MemberRoll: "default"})
		f.SetNamespaces(nil)
		time.Sleep(time.Minute)
		if f.Logged("Controller started") > 0 {
			t.Error("the controller started with empty caches")
		}
		f.SetNamespaces([]string{"istio-system", "bookinfo"})
		f.Expect(createRoute)
	})
}

func TestDiscoverySelectorsFollowTheMeshConfig(t *testing.T) {
	fakeapi.Run(t, func(t *testing.T) {
		var mesh atomic.Value
		mesh.Store("west")
		f := start(t, ior.Config{DiscoverySelectors: func() []*metav1.LabelSelector {
			return []*metav1.LabelSelector{{MatchLabels: map[string]string{"mesh": mesh.Load().(string)}}}
		}})
		f.WaitForTerm(1)
		f.Expect()

		mesh.Store("not a label value")
		f.MeshConfigChanged()
		f.Expect()

		mesh.Store("east")
		f.MeshConfigChanged()
		f.Expect(createRoute)
	})
}

func TestALeaderThatDoesNotRenewItsLockWritesNothing(t *testing.T) {
	fakeapi.Run(t, func(t *testing.T) {
		f := start(t, ior.Config{LockDuration: 30 * time.Second})
		f.WaitForTerm(1)
		time.Sleep(time.Minute)
		f.Expect()
	})
}

func TestAnInvalidPolicyIsReportedAndNothingIsWritten(t *testing.T) {
	t.Setenv("IOR_COPY_LABELS", "include:")
	// A test that sets a variable cannot run in parallel, as under fakeapi.Run.
	synctest.Test(t, func(t *testing.T) {
		f := start(t, ior.Config{})
		f.Expect()
		f.ExpectMetric(0, "ior_policy_valid")
		if f.Logged("IOR_COPY_LABELS: copyLabels: include has no value") != 1 {
			t.Error("the cause was not logged")
		}
	})
}

func TestIstiodsOwnVariableKeepsAGatewayFromTheSharedPods(t *testing.T) {
	t.Setenv("PILOT_SCOPE_GATEWAY_TO_NAMESPACE", "true")
	synctest.Test(t, func(t *testing.T) {
		f := start(t, ior.Config{})
		f.ExpectEvents("Warning NoBackend Gateway bookinfo/bookinfo-gateway")
		f.Expect()
	})
}

func TestOnlyAClusterWideIstiodAsksForNamespaces(t *testing.T) {
	for roll, want := range map[string]bool{"": true, "default": false} {
		roll, want := roll, want
		fakeapi.Subtest(t, "member roll "+roll, func(t *testing.T) {
			var asked atomic.Bool
			f := start(t, ior.Config{MemberRoll: roll}, func(api *fakeapi.API) {
				api.Delay("informer list namespaces ", func() { asked.Store(true) })
			})
			if roll != "" {
				f.SetNamespaces([]string{"istio-system", "bookinfo"})
			}
			f.Expect(createRoute)
			if asked.Load() != want {
				t.Errorf("it listed Namespaces: %t, want %t", !want, want)
			}
		})
	}
}

func TestAWarningIsLoggedAsOne(t *testing.T) {
	fakeapi.Run(t, func(t *testing.T) {
		warnings := make(chan string, 10)
		f := start(t, ior.Config{Warn: func(message string, keysAndValues ...any) { warnings <- fmt.Sprint(message, keysAndValues) }},
			func(api *fakeapi.API) {
				api.Apply("{apiVersion: networking.istio.io/v1alpha3, kind: Gateway, metadata: {namespace: bookinfo, name: lost}," +
					" spec: {selector: {istio: absent}, servers: [{hosts: [lost.example.com], port: {number: 80, protocol: HTTP}}]}}")
			})
		f.ExpectEvents("Warning NoBackend Gateway bookinfo/lost")
		if got := <-warnings; !strings.Contains(got, "bookinfo/lost reason NoBackend") || f.Logged("NoBackend") > 0 {
			t.Errorf("got the warning %q, and %d other lines", got, f.Logged("NoBackend"))
		}
	})
}
