package store

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	testingclock "k8s.io/utils/clock/testing"

	"github.com/maistra/ior-labelsync/internal/fakeapi"
	"github.com/maistra/ior-labelsync/internal/kube"
	"github.com/maistra/ior-labelsync/internal/route"
)

const host = "a.example.com"

type fixture struct {
	*fakeapi.API
	*Store
	observer *fakeapi.Observer
	t        *testing.T
	clock    *testingclock.FakeClock
	// routes holds the names of the Routes that exist.
	routes sync.Map
	stop   func()
}

func newFixture(t *testing.T) *fixture {
	return &fixture{
		t: t, API: fakeapi.New(t, map[string]schema.GroupVersionResource{"ConfigMap": kube.ConfigMaps}),
		clock: testingclock.NewFakeClock(time.Date(2026, 1, 10, 0, 0, 0, 0, time.UTC)), stop: func() {},
	}
}

// restart stops the last process, which saves what it has, and starts another.
func (f *fixture) restart() {
	f.stop()
	observer := f.Observe()
	f.observer, f.Store = observer, New(Config{
		Client: dynamic.NewForConfigOrDie(f.REST()), Namespace: "ior-system", Generator: route.ByIstio, Clock: f.clock, Log: observer.Log,
		Gateways: func() []key { return nil },
		Exists: func(name key) bool {
			_, exists := f.routes.Load(name)
			return exists
		},
	})
	leading := make(chan struct{})
	f.stop = observer.Lead(func(ctx context.Context) {
		f.Run(ctx, func() {
			close(leading)
			<-ctx.Done()
		})
	})
	<-leading
}

func memory(tenant, name, host string, labels map[string]string) route.Memory {
	return route.Memory{
		Route: key{Namespace: "istio-system", Name: name}, Gateway: key{Namespace: tenant, Name: name}, Host: host, Additions: route.Additions{Labels: labels},
	}
}

func (f *fixture) live(m route.Memory) {
	f.routes.Store(m.Route, true)
	f.Update(m.Gateway, []route.Memory{m}, nil)
}

func (f *fixture) lose(m route.Memory) {
	f.routes.Delete(m.Route)
	f.Update(m.Gateway, nil, []route.Memory{m})
}

func (f *fixture) expect(host string, want ...route.Memory) {
	f.t.Helper()
	if diff := cmp.Diff(want, f.Memories(host)); diff != "" {
		f.t.Fatalf("(-want +got):\n%s", diff)
	}
}

func (f *fixture) expectConfigMaps(want int) {
	f.t.Helper()
	if !fakeapi.Eventually(func() bool { return len(f.List("ConfigMap")) == want }) {
		f.t.Fatalf("want %d ConfigMaps, got %v", want, f.List("ConfigMap"))
	}
}

var private = map[string]string{"router": "private"}

func TestAMemoryOutlivesTheProcessButItsKeyDoesNot(t *testing.T) {
	fakeapi.Run(t, func(t *testing.T) {
		f := newFixture(t)
		f.restart()
		m := memory("app", "web", host, private)
		m.Termination, m.HasKey, m.KeyPair = "edge", true, &route.KeyPair{Certificate: "CERTIFICATE", Key: "SECRET"}
		f.live(m)
		f.expectConfigMaps(1)
		f.lose(m)
		f.expect(host, m)

		f.restart()
		m.KeyPair = nil
		f.expect(host, m)
		if text := fmt.Sprint(f.List("ConfigMap")); strings.Contains(text, "SECRET") {
			t.Errorf("the key is stored: %s", text)
		}
	})
}

func TestAMemoryLastsThirtyDaysLongerThanItsRoute(t *testing.T) {
	fakeapi.Run(t, func(t *testing.T) {
		f := newFixture(t)
		f.restart()
		m := memory("app", "web", host, private)
		f.live(m)
		f.clock.Step(2 * Retention)
		f.lose(m)
		f.clock.Step(Retention)
		f.restart()
		f.expect(host, m)
		f.clock.Step(time.Second)
		f.restart()
		f.expect(host)
		f.expectConfigMaps(0)
	})
}

func TestARouteWithoutAdditionsIsNotStored(t *testing.T) {
	fakeapi.Run(t, func(t *testing.T) {
		f := newFixture(t)
		f.restart()
		f.live(memory("app", "web", host, nil))
		f.lose(memory("app", "web", host, nil))
		f.stop()
		f.expectConfigMaps(0)
	})
}

func TestAnEditOfTheLiveRouteReachesEarlierMemories(t *testing.T) {
	fakeapi.Run(t, func(t *testing.T) {
		f := newFixture(t)
		f.restart()
		both := map[string]string{"router": "private", "team": "a"}
		f.lose(memory("app", "old", host, both))
		f.live(memory("app", "new", host, both))
		f.live(memory("app", "new", host, private))
		f.expect(host, memory("app", "new", host, private), memory("app", "old", host, private))
		f.live(memory("app", "new", host, nil))
		f.expect(host)
	})
}

func TestOneTenantsChurnEvictsOnlyItsOwn(t *testing.T) {
	fakeapi.Run(t, func(t *testing.T) {
		f := newFixture(t)
		f.restart()
		victim, kept := memory("app", "web", host, private), memory("noisy", "kept", "kept.example.com", private)
		f.lose(victim)
		f.live(kept)
		large := map[string]string{"large": strings.Repeat("x", MaxBytes/10)}
		for i := 0; i < 20; i++ {
			f.clock.Step(time.Second)
			f.lose(memory("noisy", fmt.Sprint("r", i), fmt.Sprint(i, ".example.com"), large))
		}
		f.restart()
		f.expect(host, victim)
		f.expect(kept.Host, kept)
		f.expect("0.example.com")
		f.expect("19.example.com", memory("noisy", "r19", "19.example.com", large))
	})
}

func TestWithoutTheRightMemoriesLastAsLongAsTheProcess(t *testing.T) {
	fakeapi.Run(t, func(t *testing.T) {
		f := newFixture(t)
		for _, verb := range []string{"list", "create"} {
			f.Fail(verb+" configmaps", apierrors.NewForbidden(kube.ConfigMaps.GroupResource(), "", errors.New("no")))
		}
		f.restart()
		m := memory("app", "web", host, private)
		f.lose(m)
		f.expect(host, m)
		f.stop()
		if n := f.observer.Logged("cannot be stored"); n != 1 {
			t.Errorf("it said so %d times", n)
		}
	})
}

func TestAConfigMapOfALaterFormatIsLeftAlone(t *testing.T) {
	fakeapi.Run(t, func(t *testing.T) {
		f := newFixture(t)
		m := memory("app", "web", host, private)
		name := shardID{routes: "istio-system", gateways: "app"}.name()
		f.Apply("{apiVersion: v1, kind: ConfigMap, metadata: {namespace: ior-system, name: " + name + ", labels: {maistra.io/ior-store: '2'}}, data: {later: x}}")
		before := f.List("ConfigMap")
		f.restart()
		f.live(m)
		if !fakeapi.Eventually(func() bool { return f.IsSaved(routeOf(m)) }) {
			t.Error("a deletion would wait for good")
		}
		f.stop()
		if diff := cmp.Diff(before, f.List("ConfigMap")); diff != "" {
			t.Error(diff)
		}
	})
}

func routeOf(m route.Memory) *route.Route {
	r := &route.Route{Spec: []byte(`{"host": "` + m.Host + `"}`)}
	r.Namespace, r.Name, r.Labels = m.Route.Namespace, m.Route.Name, map[string]string{route.GatewayNamespaceLabel: m.Gateway.Namespace}
	return r
}

func TestFormat1IsRead(t *testing.T) {
	fakeapi.Run(t, func(t *testing.T) {
		f := newFixture(t)
		text, err := os.ReadFile("../../testdata/released/store.yaml")
		if err != nil {
			t.Fatal(err)
		}
		f.Apply(string(text))
		f.restart()
		f.expect("shop.example.com", route.Memory{
			Route: key{Namespace: "istio-system", Name: "shop-web-951623a26f8b3388"}, Gateway: key{Namespace: "shop", Name: "web"}, Host: "shop.example.com",
			Additions: route.Additions{
				Labels: private, Annotations: map[string]string{route.WhitelistAnnotation: "10.0.0.0/8"}, Termination: "reencrypt", Insecure: "Redirect",
				DestinationCA: "CA", ExternalCertificate: "shop-tls", HasKey: true, TenantKeys: []string{"router"},
			},
			Kept: route.Kept{
				KeptLabels: map[string]string{"zone": "dmz"}, KeptAnnotations: map[string]string{route.AllowlistAnnotation: "10.0.0.0/8"},
				Guards: []string{"zone"}, Frozen: true,
			},
		})
		f.clock.Step(Retention)
		f.expect("shop.example.com")
	})
}
