package explain

import (
	"bytes"
	"fmt"

	networking "istio.io/api/networking/v1alpha3"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	kjson "sigs.k8s.io/json"

	"github.com/maistra/ior-labelsync/cmd/ior/internal/input"
	"github.com/maistra/ior-labelsync/cmd/ior/internal/simulate"
	"github.com/maistra/ior-labelsync/internal/kube"
	"github.com/maistra/ior-labelsync/internal/route"
)

type key = types.NamespacedName

// explainer reads the objects that the checks need, and remembers what many hosts share.
type explainer struct {
	*simulate.Run
	// subject is empty if every host is judged.
	subject Subject
	// state is what is judged. asIs is set if that is a cluster as it is, and not as the controllers would leave it.
	state *simulate.State
	asIs  bool
	// routes holds the Routes in the order of their names, and claimants holds them by each host that they ask for.
	routes    []*route.Route
	claimants map[string][]*route.Route
	// services holds Services by namespace and name. serviceNames has the names of those among the files.
	services     map[string]map[string]*corev1.Service
	serviceNames sets.Set[string]
	// apiGateways holds, by Service, the Gateway API Gateways that it leads to. apiServices are those that Istio would make.
	apiGateways map[key][]*simulate.Plan
	apiServices map[key]*corev1.Service

	// These are filled by backendOf, gatewaysSelecting and boundTo.
	backends map[string]*backend
	gateways map[string][]int
	bindings map[bindingKey][]binding
	// bindingsUnknown says why there may be other VirtualServices.
	bindingsUnknown string
	// These are filled by read and decode. The type of their values depends on the kind.
	listings map[string]any
	specs    map[*kube.Document]any
}

func newExplainer(run *simulate.Run, asIs bool) *explainer {
	e := &explainer{
		Run: run, state: run.After, asIs: asIs, claimants: map[string][]*route.Route{},
		services: map[string]map[string]*corev1.Service{}, serviceNames: sets.New[string](),
		backends: map[string]*backend{}, listings: map[string]any{}, specs: map[*kube.Document]any{},
	}
	if asIs {
		e.state = run.Before
	}
	for _, name := range simulate.Sorted(e.state.Routes) {
		r := e.state.Routes[name]
		e.routes = append(e.routes, r)
		for _, host := range simulate.HostsOf(e.state.Routers, r) {
			e.claimants[host] = append(e.claimants[host], r)
		}
	}
	for name, service := range e.Services {
		if !e.Live {
			e.addService(service)
			e.serviceNames.Insert(name.Name)
		}
	}
	e.indexAPIGateways()
	return e
}

func (e *explainer) addService(service *corev1.Service) {
	if e.services[service.Namespace] == nil {
		e.services[service.Namespace] = map[string]*corev1.Service{}
	}
	e.services[service.Namespace][service.Name] = service
}

// servicesIn returns a namespace's Services by name. unknown says why it may have others.
func (e *explainer) servicesIn(namespace string) (_ map[string]*corev1.Service, unknown string) {
	if e.Live {
		var listed []config[corev1.ServiceSpec]
		if listed, unknown = read[corev1.ServiceSpec](e, input.Services, namespace); e.services[namespace] == nil {
			for _, s := range listed {
				e.addService(&corev1.Service{ObjectMeta: s.ObjectMeta, Spec: *s.spec})
			}
		}
	} else if e.services[namespace] == nil {
		unknown = "the files hold no Service in " + namespace
	}
	return e.services[namespace], unknown
}

// config is an object with its spec decoded.
type config[T any] struct {
	*kube.Document
	spec *T
}

// listing is what read has returned for one kind and namespace.
type listing[T any] struct {
	objects []config[T]
	unknown string
}

// read returns the objects of a kind in a namespace, oldest first. unknown says why there may be others.
func read[T any](e *explainer, api *kube.API, namespace string) (_ []config[T], unknown string) {
	id := api.Kind + "/" + namespace
	l, done := e.listings[id].(listing[T])
	if !done {
		var documents []*kube.Document
		documents, l.unknown = e.Documents(api, namespace)
		for _, d := range documents {
			if spec, err := decode[T](e, d); err != nil {
				l.unknown = err.Error()
			} else {
				l.objects = append(l.objects, config[T]{d, spec})
			}
		}
		e.listings[id] = l
	}
	return l.objects, l.unknown
}

// decode reads an object's spec once. Istio's types bring their own decoder, which is the one that istiod uses.
func decode[T any](e *explainer, d *kube.Document) (*T, error) {
	if spec, done := e.specs[d].(*T); done {
		return spec, nil
	}
	spec, text := new(T), d.Spec
	// Istio's types lack this TLS mode at istiod's version, with which `go install` builds. Like SIMPLE, it ends TLS and
	// lets in a client that has no certificate.
	if _, known := networking.ServerTLSSettings_TLSmode_value["OPTIONAL_MUTUAL"]; !known {
		text = bytes.ReplaceAll(text, []byte(`"OPTIONAL_MUTUAL"`), []byte(`"SIMPLE"`))
	}
	if err := kjson.UnmarshalCaseSensitivePreserveInts(text, spec); err != nil && len(text) > 0 {
		return spec, fmt.Errorf("the spec of %s %s cannot be read: %.200w", d.Kind, kube.KeyOf(d), err)
	}
	e.specs[d] = spec
	return spec, nil
}

// where ends a sentence about something that was not found.
func (e *explainer) where() string {
	if !e.Live {
		return " among the inputs"
	}
	return ""
}

// groupBy sorts items by their names, and keeps their order within each group.
func groupBy[T any](items []T, nameOf func(T) string) map[string][]T {
	groups := map[string][]T{}
	for _, item := range items {
		groups[nameOf(item)] = append(groups[nameOf(item)], item)
	}
	return groups
}
