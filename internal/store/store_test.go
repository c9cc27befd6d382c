package store

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/utils/clock"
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
	// generator is that of the next process.
	generator string
	// routes holds the Routes that exist, and told the Gateways that Config.Changed has been given.
	routes, told sync.Map
	stop         func()
}

// bystander is a Gateway with no entry.
var bystander = key{Namespace: "other", Name: "bystander"}

func newFixture(t *testing.T) *fixture {
	return &fixture{
		t: t, API: fakeapi.New(t, map[string]schema.GroupVersionResource{"ConfigMap": kube.ConfigMaps}), generator: route.ByIstio,
		clock: testingclock.NewFakeClock(time.Date(2026, 1, 10, 0, 0, 0, 0, time.UTC)), stop: func() {},
	}
}

// restart stops the last process, which saves what it has, and starts another.
func (f *fixture) restart() {
	f.stop()
	f.start()
}

func (f *fixture) start() {
	observer := f.Observe()
	s := New(Config{
		Client: typedcorev1.NewForConfigOrDie(f.REST()).ConfigMaps("ior-system"), Generator: f.generator, Clock: f.clock, Log: observer.Log,
		Gateways: func() []key { return []key{bystander} },
		Route: func(name key) *route.Route {
			r, _ := f.routes.Load(name)
			found, _ := r.(*route.Route)
			return found
		},
		Changed: func(gateways ...key) {
			for _, gateway := range gateways {
				f.told.Store(gateway, true)
			}
		},
	})
	leading := make(chan struct{})
	f.observer, f.Store, f.stop = observer, s, observer.Lead(func(ctx context.Context) {
		s.Run(ctx, func() {
			close(leading)
			<-ctx.Done()
		})
	})
	<-leading
	fakeapi.Settle()
}

func memory(tenant, name, host string, labels map[string]string) route.Memory {
	return route.Memory{
		Route: key{Namespace: "istio-system", Name: name}, Gateway: key{Namespace: tenant, Name: name}, Host: host, Additions: route.Additions{Labels: labels},
	}
}

func (f *fixture) live(m route.Memory) route.Memory {
	f.routes.Store(m.Route, routeOf(m))
	f.Update(m.Gateway, []route.Memory{m}, nil)
	return m
}

// lose returns m as it is then remembered.
func (f *fixture) lose(m route.Memory) route.Memory {
	f.routes.Delete(m.Route)
	f.Update(m.Gateway, nil, []route.Memory{m})
	m.Gone = f.clock.Now()
	return m
}

func (f *fixture) expect(host string, want ...route.Memory) {
	f.t.Helper()
	fakeapi.Settle()
	equal(f.t, want, f.Memories(host))
}

func equal[T any](t *testing.T, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Fatalf("(-want +got):\n%s", diff)
	}
}

func (f *fixture) expectConfigMaps(want int) {
	f.t.Helper()
	if !fakeapi.Eventually(func() bool { return len(f.List("ConfigMap")) == want }) {
		f.t.Fatalf("want %d ConfigMaps, got %v", want, f.List("ConfigMap"))
	}
}

// expectTold checks the Gateways that Config.Changed has been given since the last time.
func (f *fixture) expectTold(want ...key) {
	f.t.Helper()
	fakeapi.Settle()
	equal(f.t, sets.New(want...), f.takeTold())
}

func (f *fixture) takeTold() sets.Set[key] {
	told := sets.New[key]()
	f.told.Range(func(gateway, _ any) bool {
		told.Insert(gateway.(key))
		f.told.Delete(gateway)
		return true
	})
	return told
}

// expectFailure waits out the retries, and checks that a Gateway's failure has a text, or that there is none for "".
func (f *fixture) expectFailure(gateway key, text string) {
	f.t.Helper()
	time.Sleep(time.Minute)
	if got := f.Failure(gateway); !strings.Contains(got, text) || text == "" && got != "" {
		f.t.Fatalf("the failure is %q, want %q", got, text)
	}
}

func nameOf(m route.Memory) string { return idOf(routeOf(m)).shardName() }

func (f *fixture) configMapOf(m route.Memory) *unstructured.Unstructured {
	fakeapi.Settle()
	return f.Get("ConfigMap", "ior-system", nameOf(m))
}

// neighbours returns hosts whose entries share a ConfigMap with those of host.
func neighbours(n int) (hosts []string) {
	for i := 0; len(hosts) < n; i++ {
		if other := fmt.Sprint(i, ".example.com"); (pair{}).nameFor(other) == (pair{}).nameFor(host) {
			hosts = append(hosts, other)
		}
	}
	return hosts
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
		m = f.lose(m)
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
		m = f.lose(m)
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

func routeOf(m route.Memory) *route.Route {
	r := &route.Route{Spec: []byte(`{"host": "` + m.Host + `"}`)}
	r.Namespace, r.Name, r.Labels = m.Route.Namespace, m.Route.Name, map[string]string{route.GatewayNamespaceLabel: m.Gateway.Namespace}
	return r
}

func TestAnEditOfTheLiveRouteReachesTheTeamsEarlierMemoriesAlone(t *testing.T) {
	fakeapi.Run(t, func(t *testing.T) {
		f := newFixture(t)
		f.restart()
		guarded := func(tenant, name, allowlistKey string) route.Memory {
			m := memory(tenant, name, host, map[string]string{"router": "private", "team": "a"})
			m.Path, m.HTTPHeaders, m.Annotations = "/api", []byte(`{"actions":{}}`), map[string]string{allowlistKey: "10.0.0.0/8"}
			return m
		}
		old, theirs := f.lose(guarded("app", "old", route.AllowlistAnnotation)), f.lose(guarded("blog", "theirs", route.AllowlistAnnotation))
		f.live(guarded("app", "new", route.WhitelistAnnotation))
		now := f.live(memory("app", "new", host, private))
		old.Additions = now.Additions
		f.expect(host, now, old, theirs)
		f.live(memory("app", "new", host, nil))
		f.restart()
		f.expect(host, theirs)
	})
}

func TestMemoriesAreFoundByGatewayAndAllTogether(t *testing.T) {
	fakeapi.Run(t, func(t *testing.T) {
		f := newFixture(t)
		f.restart()
		dropped := memory("app", "web", "b.example.com", private)
		dropped.Route.Name = "dropped"
		dropped, web, other := f.lose(dropped), f.live(memory("app", "web", host, private)), f.live(memory("blog", "blog", host, private))
		equal(t, []route.Memory{web, dropped}, f.OfGateway(route.ByIstio, web.Gateway))
		equal(t, nil, f.OfGateway("another", web.Gateway))
		equal(t, []route.Memory{other, web, dropped}, f.All())
	})
}

func TestARouteThatPassesToAnotherTeamHasGoneForTheFirst(t *testing.T) {
	fakeapi.Run(t, func(t *testing.T) {
		f := newFixture(t)
		f.restart()
		m := f.live(memory("app", "web", host, private))
		f.live(memory("blog", "web", host, nil))
		f.Update(m.Gateway, nil, nil)
		m.Gone = f.clock.Now()
		f.expect(host, m)
	})
}

// withAddresses returns the memory of a guarded Route whose allowlist has 61 addresses.
func withAddresses(i int) route.Memory {
	m := memory("app", fmt.Sprintf("app-web-%016x", i), fmt.Sprintf("site-%d.apps.example.com", i), private)
	var addresses []string
	for j := 0; j < 61; j++ {
		addresses = append(addresses, fmt.Sprintf("2001:db8:%x:%x::/64", 0x1000+i, 0x1000+j))
	}
	m.Annotations = map[string]string{route.AllowlistAnnotation: strings.Join(addresses, " ")}
	return m
}

func TestTwentyThousandGuardedRoutesFitOnePairOfNamespaces(t *testing.T) {
	const n = 20000
	s := New(Config{Generator: route.ByIstio, Clock: clock.RealClock{}, Log: logr.Discard(), Route: func(key) *route.Route { return nil }})
	for i := 0; i < n; i++ {
		// Half have been deleted, which must lose none either.
		if m := withAddresses(i); i%2 == 0 {
			s.Update(m.Gateway, []route.Memory{m}, nil)
		} else {
			s.Update(m.Gateway, nil, []route.Memory{m})
		}
	}
	var configMaps []*corev1.ConfigMap
	for name := range s.shards {
		body, _, err := s.prepare(name)
		if err != nil {
			t.Fatal(err)
		}
		configMaps = append(configMaps, body)
	}
	read, damaged := Read(configMaps)
	equal(t, nil, damaged)
	equal(t, n, len(read.All()))
	equal(t, []route.Memory{withAddresses(n - 2)}, read.Memories(withAddresses(n-2).Host))
}

func TestChurnForgetsTheTenantsOwnCopiesFirstAndNoRouteThatExists(t *testing.T) {
	fakeapi.Run(t, func(t *testing.T) {
		f := newFixture(t)
		f.restart()
		hosts := neighbours(22)
		victim, guarded := f.lose(memory("app", "web", host, private)), f.lose(memory("noisy", "guarded", hosts[20], private))
		serving := f.live(memory("noisy", "serving", hosts[21], private))
		var last route.Memory
		for i, host := range hosts[:20] {
			f.clock.Step(time.Second)
			last = memory("noisy", fmt.Sprint("r", i), host, nil)
			last.KeptAnnotations = map[string]string{"large": strings.Repeat("x", maxBytes/10)}
			last = f.lose(last)
		}
		f.restart()
		for _, m := range []route.Memory{victim, guarded, serving, last} {
			f.expect(m.Host, m)
		}
		f.expect(hosts[0])
	})
}

func TestTheOldestKeyPairsOfDeletedRoutesGoFirst(t *testing.T) {
	fakeapi.Run(t, func(t *testing.T) {
		f := newFixture(t)
		f.restart()
		var lost []route.Memory
		for i, host := range neighbours(3) {
			m := memory("app", fmt.Sprint("r", i), host, private)
			m.HasKey, m.KeyPair = true, &route.KeyPair{Key: strings.Repeat("x", maxKeyBytes/2)}
			f.clock.Step(time.Second)
			lost = append(lost, f.lose(m))
		}
		lost[0].KeyPair = nil
		for _, m := range lost {
			f.expect(m.Host, m)
		}
	})
}

func TestPastTheLimitTheGatewayIsToldAndNothingIsDropped(t *testing.T) {
	fakeapi.Run(t, func(t *testing.T) {
		f := newFixture(t)
		f.restart()
		hosts, large := neighbours(2), map[string]string{"large": strings.Repeat("x", maxBytes*2/3)}
		gone, first := f.lose(memory("app", "gone", host, private)), f.live(memory("app", "first", hosts[0], large))
		fakeapi.Settle()
		second := f.live(memory("app", "second", hosts[1], large))
		f.expectFailure(second.Gateway, "limit of 900 KiB")
		f.expectFailure(first.Gateway, "")
		equal(t, []route.Memory{first, second, gone}, f.All())

		f.live(memory("app", "first", hosts[0], nil))
		f.expectFailure(second.Gateway, "")
		f.restart()
		equal(t, []route.Memory{second, gone}, f.All())
	})
}

func TestARefusalIsReportedInTheServersWordsUntilItEnds(t *testing.T) {
	configMaps := kube.ConfigMaps.GroupResource()
	for cause, err := range map[string]error{
		"exceeded quota": apierrors.NewForbidden(configMaps, "x", errors.New("exceeded quota")),
		"is invalid":     apierrors.NewInvalid(schema.GroupKind{Kind: "ConfigMap"}, "x", nil),
		"etcd is full":   apierrors.NewInternalError(errors.New("etcd is full")),
	} {
		cause, err := cause, err
		fakeapi.Subtest(t, cause, func(t *testing.T) {
			f := newFixture(t)
			f.restart()
			heal := f.Fail("create configmaps", err)
			m := f.live(memory("app", "web", host, private))
			fakeapi.Settle()
			equal(t, "", f.Failure(m.Gateway)) // it may pass
			f.expectFailure(m.Gateway, cause)
			f.expectFailure(bystander, "")
			f.expectTold(m.Gateway)
			equal(t, false, f.IsSaved(routeOf(m)))
			equal(t, []int{1, 0}, []int{f.observer.Logged(cause), f.observer.Logged("grant")})

			heal()
			f.expectFailure(m.Gateway, "")
			f.expectTold(m.Gateway)
			equal(t, true, f.IsSaved(routeOf(m)))
			f.expectConfigMaps(1)
		})
	}
}

func TestWithoutTheRightMemoriesLastAsLongAsTheProcess(t *testing.T) {
	fakeapi.Run(t, func(t *testing.T) {
		f := newFixture(t)
		heal := f.Fail("informer list configmaps", apierrors.NewForbidden(kube.ConfigMaps.GroupResource(), "", errors.New("no right")))
		f.restart()
		m := f.lose(memory("app", "web", host, private))
		f.expect(host, m)
		f.expectFailure(m.Gateway, "no right")
		equal(t, true, f.IsSaved(routeOf(m)))
		equal(t, 1, f.observer.Logged("cannot be stored"))

		heal()
		f.expectFailure(m.Gateway, "")
		f.restart()
		f.expect(host, m)
	})
}

func TestADamagedConfigMapIsLeftAloneUntilItIsDeleted(t *testing.T) {
	setData := func(text string) func(*unstructured.Unstructured) {
		return func(u *unstructured.Unstructured) { u.Object["data"] = map[string]any{dataKey: text} }
	}
	for name, damage := range map[string]func(*unstructured.Unstructured){
		"cut short":        setData(`{"routeNamespace": "istio-sys`),
		"no data":          func(u *unstructured.Unstructured) { delete(u.Object, "data") },
		"an empty object":  setData(`{}`),
		"no entries":       setData(`{"routeNamespace": "istio-system", "gatewayNamespace": "app"}`),
		"an empty entry":   setData(`{"routeNamespace": "istio-system", "gatewayNamespace": "app", "entries": [{}]}`),
		"other namespaces": setData(`{"routeNamespace": "istio-system", "gatewayNamespace": "blog", "entries": []}`),
		"a later format":   func(u *unstructured.Unstructured) { u.SetLabels(map[string]string{label: "3"}) },
	} {
		damage := damage
		fakeapi.Subtest(t, name, func(t *testing.T) {
			f := newFixture(t)
			f.restart()
			m := f.live(memory("app", "web", host, private))
			u := f.configMapOf(m)
			damage(u)
			f.Put(u)
			f.expectTold(bystander)
			damaged := f.configMapOf(m)
			f.expect(host, m)
			f.expectFailure(m.Gateway, "is damaged")

			f.restart()
			equal(t, []bool{true, false, false},
				[]bool{f.Damaged("istio-system", "app", host), f.Damaged("istio-system", "blog", host), f.Damaged("istio-system", "app", "b.example.com")})
			f.live(m)
			f.expectFailure(m.Gateway, "is damaged")
			equal(t, true, f.IsSaved(routeOf(m)))
			equal(t, damaged, f.configMapOf(m))

			// Someone takes its label off first.
			damaged.Object["data"] = nil
			damaged.SetLabels(nil)
			f.Put(damaged)
			f.takeTold()
			f.expectFailure(m.Gateway, "is damaged")
			f.Delete("ConfigMap", "ior-system", nameOf(m))
			f.expectFailure(m.Gateway, "")
			f.expectTold(m.Gateway, bystander)
			equal(t, false, f.Damaged("istio-system", "app", host))
			f.restart()
			f.expect(host, m)
		})
	}
}

func TestAConfigMapThatLosesItsLabelLosesNoEntry(t *testing.T) {
	fakeapi.Run(t, func(t *testing.T) {
		f := newFixture(t)
		f.restart()
		m := f.lose(memory("app", "web", host, private))
		u := f.configMapOf(m)
		u.SetLabels(nil)
		f.Put(u)
		f.expect(host, m)
		equal(t, map[string]string{label: "2"}, f.configMapOf(m).GetLabels())
	})
}

func TestADeletionAndARestoreAreReadAtOnce(t *testing.T) {
	fakeapi.Run(t, func(t *testing.T) {
		f := newFixture(t)
		f.restart()
		m := f.lose(memory("app", "web", host, private))
		backup := f.configMapOf(m)
		f.expectTold()

		f.Delete("ConfigMap", "ior-system", nameOf(m))
		f.expect(host)
		f.expectTold(m.Gateway, bystander)

		backup.SetUID("")
		f.Put(backup)
		f.expect(host, m)
		f.expectTold(m.Gateway)

		// The backup replaces a later version, and the reconcile that follows stores the Route that exists again.
		later := f.live(memory("app", "later", neighbours(1)[0], private))
		fakeapi.Settle()
		f.Put(backup)
		f.expectTold(later.Gateway)
		f.live(later)
		f.restart()
		equal(t, []route.Memory{later, m}, f.All())
	})
}

func TestTwoControllersShareAConfigMap(t *testing.T) {
	fakeapi.Run(t, func(t *testing.T) {
		f := newFixture(t)
		f.start()
		first, stopFirst := f.Store, f.stop
		f.generator = "another"
		f.start()
		second := f.Store
		var want []route.Memory
		for i, host := range neighbours(20) {
			f.Store = []*Store{first, second}[i%2]
			want = append(want, f.live(memory("app", fmt.Sprintf("r%02d", i), host, private)))
			time.Sleep(time.Duration(i%3) * time.Millisecond)
		}
		f.expectFailure(want[0].Gateway, "")
		equal(t, want, first.All())
		equal(t, want, second.All())
		stopFirst()
		f.restart()
		equal(t, want, f.All())
	})
}
