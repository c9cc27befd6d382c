package preview

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/maistra/ior-labelsync/cmd/ior/internal/manifest"
	"github.com/maistra/ior-labelsync/internal/backend"
	"github.com/maistra/ior-labelsync/pkg/route"
)

var defaultBackend = key{Namespace: "istio-system", Name: "istio-ingressgateway"}

// backends finds each Gateway's Services, and fills in what files leave out.
type backends struct {
	objects *manifest.Objects
	index   *backend.Index
	notes   sets.Set[string]
}

func newBackends(objects *manifest.Objects, notes sets.Set[string]) backends {
	index := backend.NewIndex()
	withPods := sets.New[string]()
	for name, podLabels := range objects.Pods {
		index.SetPod(name, podLabels)
		withPods.Insert(name.Namespace)
	}
	for name, service := range objects.Services {
		index.SetService(service)
		if !objects.Live && !withPods.Has(name.Namespace) && backend.Selects(service) {
			// A Service without its Pods stands for them.
			index.SetPod(name, labels.Merge(service.Labels, service.Spec.Selector))
		}
	}
	return backends{objects: objects, index: index, notes: notes}
}

// candidates assumes, where files give none, the backend that the Gateway's
// Routes have or else the usual one, unless the files show that it does not fit.
func (b backends) candidates(gateway key, selector labels.Set, routes []*route.Route) []*corev1.Service {
	b.index.SetGateway(gateway, selector)
	if found := b.index.Candidates(gateway); len(found) > 0 || b.objects.Live || len(selector) == 0 {
		return found
	}
	names := map[key]bool{}
	for _, r := range routes {
		if to := specOf(r).To.Name; to != "" {
			names[key{Namespace: r.Namespace, Name: to}] = true
		}
	}
	if len(names) == 0 {
		names[defaultBackend] = true
	}
	var assumed []*corev1.Service
	for name := range names {
		if b.objects.Services[name] != nil {
			continue
		}
		b.notes.Insert(fmt.Sprintf("assuming backend %s, with ports http2 and https, where no Service among the inputs fits a Gateway", name))
		assumed = append(assumed, &corev1.Service{
			ObjectMeta: metav1.ObjectMeta{Namespace: name.Namespace, Name: name.Name},
			Spec:       corev1.ServiceSpec{Ports: []corev1.ServicePort{{Name: "http2", Port: 80}, {Name: "https", Port: 443}}},
		})
	}
	return assumed
}
