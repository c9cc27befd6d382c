package store

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"testing"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/utils/clock"

	"github.com/maistra/ior-labelsync/internal/fakeapi"
	"github.com/maistra/ior-labelsync/internal/route"
)

func TestEachReleasedFormatOpensWhole(t *testing.T) {
	format1 := route.Memory{
		Route: key{Namespace: "istio-system", Name: "shop-web-951623a26f8b3388"}, Gateway: key{Namespace: "shop", Name: "web"}, Host: "shop.example.com",
		Gone: time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC),
		Additions: route.Additions{
			Labels: private, Annotations: map[string]string{route.WhitelistAnnotation: "10.0.0.0/8"}, Termination: "reencrypt", Insecure: "Redirect",
			DestinationCA: "CA", ExternalCertificate: "shop-tls", HasKey: true,
		},
		Kept: route.Kept{
			KeptLabels: map[string]string{"zone": "dmz"}, KeptAnnotations: map[string]string{route.AllowlistAnnotation: "10.0.0.0/8"},
			Guards: []string{"zone"}, Frozen: true,
		},
	}
	format2 := format1
	format2.RuleGuards = map[string]string{"tier": "inner"}
	format2.Path, format2.HTTPHeaders = "/api", []byte(`{"actions":{"response":[{"name":"Server","action":{"type":"Delete"}}]}}`)
	for file, want := range map[string]route.Memory{"store.yaml": format1, "store-2.yaml": format2} {
		file, want := file, want
		fakeapi.Subtest(t, file, func(t *testing.T) {
			f := newFixture(t)
			text, err := os.ReadFile("../../testdata/released/" + file)
			equal(t, nil, err)
			f.Apply(string(text))
			for i := 0; i < 2; i++ {
				f.restart()
				f.expect(want.Host, want)
				f.expectConfigMaps(1)
				equal(t, map[string]string{label: "2"}, f.configMapOf(want).GetLabels())
			}
			f.clock.Step(Retention)
			f.expect(want.Host)
		})
	}
}

var appPair = pair{Routes: "istio-system", Gateways: "app"}

// applyFormat1 stores ten deleted Routes of app, each of the next of generators, and returns them.
func (f *fixture) applyFormat1(generators ...string) (memories []route.Memory) {
	doc := document{pair: appPair}
	for i := 0; i < 10; i++ {
		e := entry{Memory: memory("app", fmt.Sprint("r", i), fmt.Sprint(i, ".example.com"), private), generator: generators[i%len(generators)]}
		e.Gone = f.clock.Now()
		doc.Entries, memories = append(doc.Entries, e.stored()), append(memories, e.Memory)
	}
	configMap := encode(appPair.format1Name(), doc)
	configMap.APIVersion, configMap.Kind, configMap.Namespace = "v1", "ConfigMap", "ior-system"
	text, err := json.Marshal(configMap)
	equal(f.t, nil, err)
	f.Apply(string(text))
	return memories
}

func (f *fixture) hasFormat1() bool {
	time.Sleep(time.Minute)
	return f.Get("ConfigMap", "ior-system", appPair.format1Name()) != nil
}

func TestAMigrationThatIsCutShortLosesNothing(t *testing.T) {
	for _, call := range []string{"create configmaps", "create configmaps ior-system/" + appPair.nameFor("5.example.com"), "delete configmaps"} {
		call := call
		fakeapi.Subtest(t, call, func(t *testing.T) {
			f := newFixture(t)
			want := f.applyFormat1(route.ByIstio)
			heal := f.Fail(call, apierrors.NewInternalError(errors.New("down")))
			for i := 0; i < 2; i++ {
				f.restart()
				equal(t, true, f.hasFormat1())
				equal(t, want, f.All())
			}
			f.stop()
			heal()
			f.restart()
			equal(t, false, f.hasFormat1())
			f.restart()
			equal(t, want, f.All())
		})
	}
}

func TestAnEditAfterTheMigrationWinsOverFormat1(t *testing.T) {
	fakeapi.Run(t, func(t *testing.T) {
		f := newFixture(t)
		m := f.applyFormat1(route.ByIstio)[0]
		f.restart()
		m = f.live(memory("app", m.Route.Name, m.Host, map[string]string{"router": "partners"}))
		equal(t, false, f.hasFormat1())
		f.applyFormat1(route.ByIstio)
		f.expect(m.Host, m)
		equal(t, false, f.hasFormat1())
		f.stop()
		f.applyFormat1(route.ByIstio)
		f.restart()
		f.expect(m.Host, m)
	})
}

// During a rolling update, the other controller may still lead in a replica that reads only format 1.
func TestEachControllerMigratesItsOwnEntries(t *testing.T) {
	fakeapi.Run(t, func(t *testing.T) {
		f := newFixture(t)
		want := f.applyFormat1(route.ByIstio, "another")
		f.restart()
		equal(t, true, f.hasFormat1())
		equal(t, map[string]string{label: "1"}, f.Get("ConfigMap", "ior-system", appPair.format1Name()).GetLabels())
		equal(t, want, f.All())

		f.generator = "another"
		f.restart()
		equal(t, false, f.hasFormat1())
		equal(t, want, f.All())
	})
}

func TestReadNamesWhatIsDamagedAndPassesOverOtherConfigMaps(t *testing.T) {
	damaged, other := &corev1.ConfigMap{}, &corev1.ConfigMap{}
	damaged.Name, other.Name = appPair.format1Name(), "kube-root-ca.crt"
	s, damage := Read([]*corev1.ConfigMap{damaged, other})
	equal(t, "[ConfigMap "+damaged.Name+" is damaged: its hosts.json is not the store's JSON; restore it from a backup, or delete it]", fmt.Sprint(damage))
	equal(t, []bool{true, false}, []bool{s.Damaged("istio-system", "app", host), s.Damaged("istio-system", "blog", host)})
}

// BenchmarkOneMoreGuard has one controller encode a change, and another take it in.
func BenchmarkOneMoreGuard(b *testing.B) {
	for _, n := range []int{500, 5000} {
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			config := Config{Generator: route.ByIstio, Clock: clock.RealClock{}, Log: logr.Discard()}
			s, other := New(config), New(config)
			for i := 0; i < n+b.N; i++ {
				if i == n {
					b.ResetTimer()
				}
				m := withAddresses(i % n)
				m.Path = fmt.Sprint("/", i)
				s.Update(m.Gateway, []route.Memory{m}, nil)
				body, _, err := s.prepare(nameOf(m))
				if err != nil {
					b.Fatal(err)
				}
				other.observe(body)
			}
		})
	}
}
