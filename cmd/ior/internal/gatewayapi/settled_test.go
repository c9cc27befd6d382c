package gatewayapi

import (
	"fmt"
	"math/rand"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/dynamic"

	"github.com/maistra/ior-labelsync/internal/controller"
	"github.com/maistra/ior-labelsync/internal/fakeapi"
	"github.com/maistra/ior-labelsync/internal/gateway"
	"github.com/maistra/ior-labelsync/internal/kube"
	"github.com/maistra/ior-labelsync/internal/route"
	"github.com/maistra/ior-labelsync/internal/routers"
	"github.com/maistra/ior-labelsync/internal/scope"
)

// sharedGateway runs a controller on a Gateway that any namespace may attach to.
type sharedGateway struct {
	*fakeapi.API
	t *testing.T
	// planned counts the hosts that have been described for a plan.
	planned atomic.Int64
}

// wholeOnly hides that a Kind can describe some hosts, and inPart does not.
type wholeOnly struct {
	controller.Kind
	planned *atomic.Int64
}

type inPart struct{ wholeOnly }

func (k wholeOnly) Describe(gw key) (*gateway.Source, gateway.Backends) {
	return inPart{k}.DescribeHosts(gw, nil)
}

func (k inPart) DescribeHosts(gw key, hosts sets.Set[string]) (*gateway.Source, gateway.Backends) {
	source, backends := k.Kind.(*Kind).DescribeHosts(gw, hosts)
	if source != nil {
		k.planned.Add(int64(len(source.Hosts)))
	}
	return source, backends
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// longHost is so long that the condition has room for few.
func longHost(i int) string {
	return fmt.Sprintf("h%03d.%s.example.com", i, strings.Repeat(strings.Repeat("x", 60)+".", 3)+"shop")
}

func newSharedGateway(t *testing.T, narrows bool, hosts int) *sharedGateway {
	s := &sharedGateway{t: t, API: fakeapi.New(t, map[string]schema.GroupVersionResource{
		"Gateway": Gateways.Newest(), "HTTPRoute": httpRoutes.Newest(), "Route": route.Resource, "Service": kube.Services,
		"Namespace": kube.Namespaces, "ConfigMap": kube.ConfigMaps, "IngressController": routers.Resource,
	})}
	s.Apply(`
{kind: IngressController, apiVersion: v1, metadata: {namespace: openshift-ingress-operator, name: default}}
---
{kind: Service, apiVersion: v1, metadata: {` + gw + `, labels: {` + NameLabel + `: gw}}, spec: {ports: [{name: http, port: 80}, {name: https, port: 443}]}}
---
{kind: Gateway, apiVersion: v1, metadata: {` + gw + `, annotations: {maistra.io/manageRoute: 'true'}}, spec: {` +
		listenersYAML(list{http + shared, https + shared}) + `}}`)
	for i := 0; i < hosts; i++ {
		parent := onHTTP
		if i == 32 || i == 35 {
			parent = onHTTPS
		}
		s.attach(i, parent, "True", "hostnames: ["+longHost(i)+"]")
	}

	observer := s.Observe()
	wiring, err := controller.NewWiring(controller.WiringConfig{
		REST: s.REST(), Scope: scope.Scope{Namespaces: []string{metav1.NamespaceAll}, Routers: true},
		Log: observer.Log, Workers: 1, StoreNamespace: "ior-system",
	})
	must(t, err)
	options, err := wiring.Options(nil)
	must(t, err)
	c, err := wiring.New(func(w *controller.Wiring, client dynamic.Interface, in []string) (controller.Kind, *kube.NamespacedInformer, error) {
		kind, source, err := NewKind(w, client, in)
		if narrows {
			return inPart{wholeOnly{kind, &s.planned}}, source, err
		}
		return wholeOnly{kind, &s.planned}, source, err
	}, options)
	must(t, err)
	wiring.SetNamespaces([]string{metav1.NamespaceAll})
	observer.Lead(wiring.Run)
	observer.Lead(c.Run)
	time.Sleep(time.Second)
	s.admit()
	time.Sleep(10 * time.Second)
	return s
}

func (s *sharedGateway) attach(i int, parent, accepted, spec string) {
	text := routeOf("HTTPRoute", fmt.Sprint("team", i%5, ", name: r", i), parent, accepted, spec)
	s.Apply("{apiVersion: v1, " + text[1:])
}

func (s *sharedGateway) declare(host, setting string) {
	s.Apply("{apiVersion: v1, kind: ConfigMap, metadata: {namespace: ior-system, name: ior-host-rules}, " +
		"data: {rules.yaml: '- {hosts: [" + host + "], " + setting + "}'}}")
}

// edit changes each Route for which change returns true.
func (s *sharedGateway) edit(change func(r *unstructured.Unstructured, host string) bool) {
	for _, r := range s.List("Route") {
		r := r
		if host, _, _ := unstructured.NestedString(r.Object, "spec", "host"); change(&r, host) {
			s.Put(&r)
		}
	}
}

// judge gives a Route the verdict of a router.
func judge(r *unstructured.Unstructured, admitted string) bool {
	conditions := []any{map[string]any{"type": "Admitted", "status": admitted}}
	r.Object["status"] = map[string]any{"ingress": []any{map[string]any{"routerName": "default", "conditions": conditions}}}
	return true
}

func (s *sharedGateway) admit() {
	s.edit(func(r *unstructured.Unstructured, _ string) bool {
		return r.Object["status"] == nil && judge(r, "True")
	})
}

// state is the Gateway's condition and its Routes, without what depends on the number of earlier writes.
func (s *sharedGateway) state() map[string]string {
	d, err := kube.DocumentFromUnstructured(s.Get("Gateway", "app", "gw"))
	must(s.t, err)
	condition := (&gateway.Source{Status: d.Status}).Condition()
	state := map[string]string{"reason": condition.Reason, "message": condition.Message}
	for _, r := range s.List("Route") {
		labels := r.GetLabels()
		delete(labels, route.GatewayVersionLabel)
		state[r.GetName()] = fmt.Sprint(labels, r.GetAnnotations(), r.Object["spec"])
	}
	return state
}

func TestOneMoreHTTPRouteCostsTheSameOnALargerGateway(t *testing.T) {
	fakeapi.Run(t, func(t *testing.T) {
		var planned []int64
		for _, hosts := range []int{25, 100} {
			s := newSharedGateway(t, true, hosts)
			s.planned.Store(0)
			s.attach(999, onHTTP, "True", "hostnames: ["+longHost(999)+"]")
			time.Sleep(time.Second)
			s.admit()
			time.Sleep(10 * time.Second)
			if state := s.state(); state["reason"] != gateway.ReasonAdmitted || len(s.List("Route")) != hosts+1 {
				t.Fatalf("%d hosts have %d Routes, and the reason %s", hosts+1, len(s.List("Route")), state["reason"])
			}
			planned = append(planned, s.planned.Load())
		}
		if planned[1] > planned[0]*3/2 {
			t.Errorf("%d hosts were planned on the small Gateway, and %d on the large one", planned[0], planned[1])
		}
	})
}

// randomEdit returns something that a team, an administrator or a router does.
func randomEdit(random *rand.Rand) (string, func(*sharedGateway)) {
	pick := func(choices ...string) string { return choices[random.Intn(len(choices))] }
	i, other := 10+random.Intn(30), random.Intn(40)
	host := longHost(i)
	onRoute := func(change func(*sharedGateway, *unstructured.Unstructured) bool) func(*sharedGateway) {
		return func(s *sharedGateway) {
			s.edit(func(r *unstructured.Unstructured, of string) bool { return of == host && change(s, r) })
		}
	}
	switch n := random.Intn(20); {
	case n < 7:
		parent, accepted := pick(onHTTP, onHTTP, onHTTPS, gw), pick("True", "True", "True", "False", "")
		spec := "hostnames: [" + pick(host, host, host, longHost(other), host+", "+longHost(other)) + "]"
		if n == 0 {
			spec = pick(spec+", "+redirect, redirect, "hostnames: ['*"+host[4:]+"']")
		}
		return fmt.Sprint("attach ", i, parent, accepted, spec), func(s *sharedGateway) { s.attach(i, parent, accepted, spec) }
	case n < 9:
		return "detach " + host, func(s *sharedGateway) {
			if namespace, name := fmt.Sprint("team", i%5), fmt.Sprint("r", i); s.Get("HTTPRoute", namespace, name) != nil {
				s.Delete("HTTPRoute", namespace, name)
			}
		}
	case n < 10:
		return "delete " + host, onRoute(func(s *sharedGateway, r *unstructured.Unstructured) bool {
			s.Delete("Route", r.GetNamespace(), r.GetName())
			return false
		})
	case n < 14:
		edit := [][]string{
			{"10.0.0.0/8", "metadata", "annotations", route.AllowlistAnnotation}, {"x", "metadata", "labels", "added"},
			{"other", "metadata", "labels", route.GatewayNameLabel}, {longHost(other), "spec", "host"}, {"other", "spec", "to", "name"},
		}[random.Intn(5)]
		return fmt.Sprint("edit ", host, edit), onRoute(func(_ *sharedGateway, r *unstructured.Unstructured) bool {
			return unstructured.SetNestedField(r.Object, edit[0], edit[1:]...) == nil
		})
	case n < 15:
		admitted := pick("True", "False")
		return "judge " + host, onRoute(func(_ *sharedGateway, r *unstructured.Unstructured) bool { return judge(r, admitted) })
	case n < 16:
		text := fmt.Sprintf("{apiVersion: v1, kind: Route, metadata: {namespace: app, name: theirs%d}, spec: {host: %s, to: {name: gw}}}", i%3, host)
		return text, func(s *sharedGateway) { s.Apply(text) }
	case n < 17:
		setting := pick("allowlist: [10.0.0.0/8]", "routers: [default]", "owners: []")
		return host + " " + setting, func(s *sharedGateway) { s.declare(host, setting) }
	}
	return "admit", (*sharedGateway).admit
}

// twins is one cluster whose controller plans every host, and one whose controller leaves out the settled ones.
type twins [2]*sharedGateway

func newTwins(t *testing.T) twins {
	return twins{newSharedGateway(t, false, 36), newSharedGateway(t, true, 36)}
}

// agreeAfter makes an edit in both, and compares them after a wait.
func (both twins) agreeAfter(title string, wait time.Duration, edit func(*sharedGateway)) {
	both[0].t.Helper()
	edit(both[0])
	edit(both[1])
	time.Sleep(wait)
	if diff := cmp.Diff(both[0].state(), both[1].state()); diff != "" {
		both[0].t.Fatalf("%s (-whole +in part):\n%s", title, diff)
	}
}

func TestAHostThatWaitsOrIsGuardedIsNotSettled(t *testing.T) {
	fakeapi.Run(t, func(t *testing.T) {
		both := newTwins(t)
		both.agreeAfter("a host loses TLS after the grace", 2*controller.Grace, func(s *sharedGateway) {
			s.attach(32, onHTTP, "True", "hostnames: ["+longHost(32)+"]")
		})
		both.agreeAfter("a rule guards the only host with TLS", 7*time.Second, func(s *sharedGateway) {
			s.declare(longHost(35), "allowlist: [10.0.0.0/8]")
		})
		both.agreeAfter("a new host would be a side door to it", 7*time.Second, func(s *sharedGateway) {
			s.attach(40, onHTTPS, "True", "hostnames: ["+longHost(40)+"]")
		})
		if routes := len(both[1].List("Route")); routes != 36 {
			t.Errorf("there are %d Routes, so the door was made", routes)
		}
	})
}

func TestLeavingOutSettledHostsChangesNoResult(t *testing.T) {
	fakeapi.Run(t, func(t *testing.T) {
		both, random := newTwins(t), rand.New(rand.NewSource(1))
		for step := 0; step < 60; step++ {
			title, edit := randomEdit(random)
			both.agreeAfter(fmt.Sprint("step ", step, ": ", title), []time.Duration{7, 7, 7, 31}[random.Intn(4)]*time.Second, edit)
		}
		if both[1].planned.Load() >= both[0].planned.Load() {
			t.Error("no host was left out")
		}
	})
}
