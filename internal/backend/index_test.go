package backend

import (
	"fmt"
	"math/rand"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"
)

// model finds candidates by trying every pair of Pod and Service.
type model struct {
	gateways, pods map[key]labels.Set
	services       map[key]*corev1.Service
}

func (m model) candidates(gateway key) sets.Set[key] {
	found := sets.New[key]()
	matches := func(selector, set labels.Set) bool { return len(selector) > 0 && selector.AsSelector().Matches(set) }
	for pod, podLabels := range m.pods {
		for name, service := range m.services {
			if name.Namespace == pod.Namespace && matches(m.gateways[gateway], podLabels) && matches(service.Spec.Selector, podLabels) {
				found.Insert(name)
			}
		}
	}
	return found
}

func TestIndexAgreesWithBruteForce(t *testing.T) {
	random := rand.New(rand.NewSource(1))
	someLabels := func() labels.Set {
		set := labels.Set{}
		for i := random.Intn(4); i > 0; i-- {
			set[fmt.Sprint("k", random.Intn(3))] = []string{"", "v"}[random.Intn(2)]
		}
		return set
	}
	x, m := NewIndex(), model{map[key]labels.Set{}, map[key]labels.Set{}, map[key]*corev1.Service{}}
	last := map[key]sets.Set[key]{}
	for step := 0; step < 3000; step++ {
		name, set := key{Namespace: fmt.Sprint("ns", random.Intn(2)), Name: fmt.Sprint(random.Intn(3))}, someLabels()
		var told []key
		switch random.Intn(7) {
		case 0:
			x.SetGateway(name, set)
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
			got, want := sets.New[key](), m.candidates(gateway)
			for _, service := range x.Candidates(gateway) {
				got.Insert(key{Namespace: service.Namespace, Name: service.Name})
			}
			if !got.Equal(want) {
				t.Fatalf("step %d: %v has candidates %v, want %v", step, gateway, got, want)
			}
			if !want.Equal(last[gateway]) && !sets.New(told...).Has(gateway) {
				t.Fatalf("step %d: the candidates of %v changed unannounced", step, gateway)
			}
			last[gateway] = want
		}
	}
}

// BenchmarkPodEvent shows that the cost of an event does not grow with the cluster.
func BenchmarkPodEvent(b *testing.B) {
	for _, size := range []int{1000, 100000} {
		x := NewIndex()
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
