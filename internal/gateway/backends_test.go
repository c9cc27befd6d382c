package gateway

import (
	"fmt"
	"math/rand"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"
)

// model sorts Services by trying every pair of Pod and Service.
type model struct {
	gateways, pods map[key]labels.Set
	services       map[key]*corev1.Service
}

// tracked is the Service that every Gateway's Routes lead to.
var tracked = key{Namespace: "ns0", Name: "0"}

// find describes each Service that bears on the Gateway as "list namespace/name".
func (m model) find(gateway key) sets.Set[string] {
	found := sets.New[string]()
	matches := func(selector, set labels.Set) bool { return len(selector) > 0 && selector.AsSelector().Matches(set) }
	for name, service := range m.services {
		var hasPods, candidate bool
		for pod, podLabels := range m.pods {
			if name.Namespace == pod.Namespace && matches(service.Spec.Selector, podLabels) {
				hasPods, candidate = true, candidate || matches(m.gateways[gateway], podLabels)
				if matches(m.gateways[gateway], podLabels) && podLabels["app"] == "egress" {
					found.Insert("internal " + name.String())
				}
			}
		}
		switch {
		case candidate:
			found.Insert("candidate " + name.String())
		case !hasPods && (name == tracked || matches(m.gateways[gateway], service.Spec.Selector)):
			found.Insert("idle " + name.String())
		case name == tracked:
			found.Insert("unselected " + name.String())
		}
	}
	return found
}

func TestIndexAgreesWithBruteForce(t *testing.T) {
	random := rand.New(rand.NewSource(1))
	someLabels := func() labels.Set {
		set := labels.Set{}
		for i := random.Intn(4); i > 0; i-- {
			set[[]string{"a", "b", "app"}[random.Intn(3)]] = []string{"", "egress"}[random.Intn(2)]
		}
		return set
	}
	x, m := NewBackendIndex(), model{map[key]labels.Set{}, map[key]labels.Set{}, map[key]*corev1.Service{}}
	last := map[key]sets.Set[string]{}
	for step := 0; step < 3000; step++ {
		name, set := key{Namespace: fmt.Sprint("ns", random.Intn(2)), Name: fmt.Sprint(random.Intn(3))}, someLabels()
		var told []key
		switch random.Intn(7) {
		case 0:
			x.SetGateway(name, set)
			x.Track(name, []key{tracked})
			m.gateways[name], told = set, []key{name}
		case 1, 2:
			m.pods[name], told = set, x.SetPod(name, set)
		case 3:
			delete(m.pods, name)
			told = x.DeletePod(name)
		case 4, 5:
			m.services[name] = &corev1.Service{
				ObjectMeta: metav1.ObjectMeta{Namespace: name.Namespace, Name: name.Name}, Spec: corev1.ServiceSpec{Selector: set},
			}
			told = x.SetService(m.services[name])
		case 6:
			delete(m.services, name)
			told = x.DeleteService(name)
		}
		for gateway := range m.gateways {
			got, want, found := sets.New[string](), m.find(gateway), x.Find(gateway)
			for list, services := range map[string][]*corev1.Service{"candidate": found.Candidates, "idle": found.Idle, "unselected": found.Unselected} {
				for _, service := range services {
					got.Insert(list + " " + service.Namespace + "/" + service.Name)
				}
			}
			for name := range found.Internal {
				got.Insert("internal " + name.String())
			}
			if !got.Equal(want) {
				t.Fatalf("step %d: %v has %v, want %v", step, gateway, got, want)
			}
			if !want.Equal(last[gateway]) && !sets.New(told...).Has(gateway) {
				t.Fatalf("step %d: the Services of %v changed unannounced", step, gateway)
			}
			last[gateway] = want
		}
	}
}

// BenchmarkPodEvent shows that the cost of an event does not grow with the cluster.
func BenchmarkPodEvent(b *testing.B) {
	for _, size := range []int{1000, 100000} {
		x := NewBackendIndex()
		for i := 0; i < size; i++ {
			name := key{Namespace: "ns", Name: fmt.Sprint(i)}
			x.SetGateway(name, labels.Set{"istio": "ingressgateway"})
			x.SetPod(name, labels.Set{"app": name.Name, "tier": "web"})
		}
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			for i := 0; i < b.N; i++ {
				x.SetPod(key{Namespace: "ns", Name: "0"}, labels.Set{"app": fmt.Sprint("v", i), "tier": "web"})
			}
		})
	}
}
