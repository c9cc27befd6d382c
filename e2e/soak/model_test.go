package soak

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"

	"github.com/maistra/ior-labelsync/e2e/internal/cluster"
)

// The things that edits choose from. The Pod in an edge is labelled istio=<edge>.
var (
	apps     = []string{"app0", "app1"}
	edges    = []string{"edge0", "edge1"}
	services = []string{"istio-ingressgateway", "spare"}
	// hosts maps a Gateway's host to its Route's, which is generated if empty.
	hosts     = map[string]string{"*": "", "a.example.com": "a.example.com", "app0/B.example.com": "b.example.com", "*.example.com": "wildcard.example.com"}
	labelKeys = []string{"team", "net.example.com/zone", "net.example.com/internal", "app.kubernetes.io/instance", "applyset.kubernetes.io/part-of", "maistra.io/owner"}
	suffixes  = []string{"a", "b"}
)

const (
	foreignPrefix = "foreign.example.com/"
	// neverOptedIn is the name of the Ingresses whose Routes must never be written.
	neverOptedIn = "ingress0"
)

// policy lists the labelKeys that it copies, so that the model needs no matcher.
type policy struct {
	text   string
	copies []string
}

var policies = []policy{
	{"", []string{"team", "net.example.com/zone", "net.example.com/internal"}},
	{"{include: ['net.example.com/*'], exclude: ['*/internal']}", []string{"net.example.com/zone"}},
	{"{include: ['*', app.kubernetes.io/instance, maistra.io/owner], exclude: ['net.*']}", []string{"team", "app.kubernetes.io/instance"}},
	{"{enabled: false}", nil},
}

type object struct{ namespace, name string }

// gateway is one state of a Gateway. The zero value is one that does not exist.
type gateway struct {
	edge   string
	labels labels.Set
	note   string
	// tls says of each host whether its server has TLS.
	tls map[string]bool
}

type ingress struct {
	labels  labels.Set
	optedIn bool
}

// model is what the edits so far ask for.
type model struct {
	policy    policy
	services  map[object]bool
	ingresses map[object]ingress
	// foreign holds a Route's foreign keys, as of their last edit.
	foreign map[types.UID]string

	// mu guards what the proxies read.
	mu sync.Mutex
	// history has a state from before its write is sent, and stored is the
	// index of the last one whose write has returned.
	history map[object][]gateway
	stored  map[object]int
}

func newModel() *model {
	return &model{
		policy: policies[0], services: map[object]bool{}, ingresses: map[object]ingress{}, foreign: map[types.UID]string{},
		history: map[object][]gateway{}, stored: map[object]int{},
	}
}

// setGateway records a state around the write that makes it.
func (m *model) setGateway(name object, state gateway, write func()) {
	m.mu.Lock()
	m.history[name] = append(m.history[name], state)
	m.mu.Unlock()
	write()
	m.mu.Lock()
	defer m.mu.Unlock()
	m.stored[name] = len(m.history[name]) - 1
}

func (m *model) gateway(name object) gateway {
	if states := m.history[name]; len(states) > 0 {
		return states[len(states)-1]
	}
	return gateway{}
}

// version returns the oldest state that a read of the Gateway could now return.
func (m *model) version(name object) int {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.stored[name]
}

// mayDelete reports whether a Route has been unwanted at any time since the
// deleter last read its Gateway. No controller can rule out a later edit.
func (m *model) mayDelete(route object, read map[object]int) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	for name, version := range read {
		for host := range hosts {
			if cluster.RouteName(name.namespace, name.name, host) == route.name {
				return slices.ContainsFunc(m.history[name][version:], func(g gateway) bool {
					_, has := g.tls[host]
					return !has || g.edge != route.namespace
				})
			}
		}
	}
	return false
}

// check compares every Route with the model.
func (m *model) check(list []unstructured.Unstructured) error {
	var errs []error
	routes := map[object]*unstructured.Unstructured{}
	for i, route := range list {
		routes[object{route.GetNamespace(), route.GetName()}] = &list[i]
		if want, edited := m.foreign[route.GetUID()]; edited {
			errs = append(errs, compare(&route, "foreign keys", want, foreignKeys(&route)))
		}
	}
	take := func(name object) *unstructured.Unstructured {
		defer delete(routes, name)
		return routes[name]
	}

	for name := range m.history {
		g := m.gateway(name)
		backed := slices.ContainsFunc(services, func(service string) bool { return m.services[object{g.edge, service}] })
		for host := range g.tls {
			for _, edge := range edges {
				// With no backend, whatever Routes there were stay.
				if backed && edge != g.edge {
					continue
				}
				routeName := object{edge, cluster.RouteName(name.namespace, name.name, host)}
				if route := take(routeName); route != nil {
					errs = append(errs, m.checkMetadata(route, g))
					if backed {
						errs = append(errs, m.checkSpec(route, host, g.tls[host]))
					}
				} else if backed {
					errs = append(errs, fmt.Errorf("%v is missing", routeName))
				}
			}
		}
	}
	for name, i := range m.ingresses {
		for _, suffix := range suffixes {
			if route := take(object{name.namespace, name.name + "-" + suffix}); route == nil {
				errs = append(errs, fmt.Errorf("a Route of %v is missing", name))
			} else if i.optedIn {
				errs = append(errs, compare(route, "labels", i.labels.String(), only(route.GetLabels(), notForeign).String()))
			}
		}
	}
	for name := range routes {
		errs = append(errs, fmt.Errorf("%v is not wanted", name))
	}
	return errors.Join(errs...)
}

func (m *model) checkMetadata(route *unstructured.Unstructured, g gateway) error {
	want := only(g.labels, func(key string) bool { return slices.Contains(m.policy.copies, key) })
	got := only(route.GetLabels(), func(key string) bool { return slices.Contains(labelKeys, key) })
	return errors.Join(
		compare(route, "labels", want.String(), got.String()),
		compare(route, "note", g.note, route.GetAnnotations()["note"]),
		compare(route, "tracking annotation", "", route.GetAnnotations()["argocd.argoproj.io/tracking-id"]))
}

func (m *model) checkSpec(route *unstructured.Unstructured, host string, tls bool) error {
	port, termination := "http2", ""
	if tls {
		port, termination = "https", "passthrough"
	}
	errs := []error{
		compare(route, "port", port, cluster.Field(route, "spec.port.targetPort")),
		compare(route, "termination", termination, cluster.Field(route, "spec.tls.termination")),
		compare(route, "backend's existence", true, m.services[object{route.GetNamespace(), cluster.Field(route, "spec.to.name")}]),
	}
	if hosts[host] != "" {
		errs = append(errs, compare(route, "host", hosts[host], cluster.Field(route, "spec.host")))
	}
	return errors.Join(errs...)
}

func compare[T comparable](route *unstructured.Unstructured, what string, want, got T) error {
	if want == got {
		return nil
	}
	return fmt.Errorf("%s/%s: %s: got %#v, want %#v", route.GetNamespace(), route.GetName(), what, got, want)
}

func only(set map[string]string, wanted func(key string) bool) labels.Set {
	set = maps.Clone(set)
	maps.DeleteFunc(set, func(key, _ string) bool { return !wanted(key) })
	return set
}

func isForeign(key string) bool { return strings.HasPrefix(key, foreignPrefix) }

func notForeign(key string) bool { return !isForeign(key) }

func foreignKeys(route *unstructured.Unstructured) string {
	return fmt.Sprint(only(route.GetLabels(), isForeign), "; ", only(route.GetAnnotations(), isForeign))
}
