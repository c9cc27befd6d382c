package gateway

import (
	"fmt"
	"reflect"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/maistra/ior-labelsync/internal/kube"
)

type key = types.NamespacedName

// BackendIndex keeps every Gateway's candidates up to date. The cost of a change
// depends on the objects that it touches, not on how many there are in all.
// Its methods for Pods and Services return the Gateways for which Find may now
// give another answer. It is not safe for concurrent use.
type BackendIndex struct {
	pods         map[key]*podGroup
	groups       map[string]*podGroup
	groupsByPair kube.MultiMap[pair, *podGroup]

	services         map[key]*corev1.Service
	serviceSelectors selectorIndex[key]
	// idleByPair holds the Services that have no Pod, under each pair of their selector.
	idleByPair kube.MultiMap[pair, key]
	idle       sets.Set[key]

	// tracked holds the Services that each Gateway's Routes lead to, and trackers is its inverse.
	tracked  map[key][]key
	trackers kube.MultiMap[key, key]

	gateways         map[key]*selection
	selections       map[string]*selection
	gatewaySelectors selectorIndex[*selection]
}

// podGroup stands for the Pods that have the same namespace and labels.
type podGroup struct {
	labels labels.Set
	size   int
}

// selection stands for the Gateways that have the same selector.
type selection struct {
	selector   labels.Set
	gateways   sets.Set[key]
	candidates sets.Set[*corev1.Service]
	// internal is Backends.Internal. It is replaced, and never modified.
	internal sets.Set[key]
}

// NewBackendIndex returns an empty BackendIndex.
func NewBackendIndex() *BackendIndex {
	return &BackendIndex{
		pods: map[key]*podGroup{}, groups: map[string]*podGroup{}, services: map[key]*corev1.Service{},
		gateways: map[key]*selection{}, selections: map[string]*selection{},
		idle: sets.New[key](), tracked: map[key][]key{},
	}
}

// Candidates returns the Services for a Gateway, in no order.
func (x *BackendIndex) Candidates(gateway key) []*corev1.Service {
	if s := x.gateways[gateway]; s != nil {
		return s.candidates.UnsortedList()
	}
	return nil
}

// Track names the Services that a Gateway's Routes lead to. Find then includes
// them whatever they select, and a change to them returns the Gateway.
func (x *BackendIndex) Track(gateway key, services []key) {
	for _, service := range x.tracked[gateway] {
		x.trackers.Delete(service, gateway)
	}
	if x.tracked[gateway] = services; len(services) == 0 {
		delete(x.tracked, gateway)
	}
	for _, service := range services {
		x.trackers.Insert(service, gateway)
	}
}

// Find returns a Gateway's candidates, the Services with no Pod whose selector
// includes the Gateway's, and the Services that it tracks.
func (x *BackendIndex) Find(gateway key) Backends {
	found := Backends{Candidates: x.Candidates(gateway)}
	listed := sets.New(found.Candidates...)
	if s := x.gateways[gateway]; s != nil {
		found.Internal = s.internal
		for name := range x.idleByPair.Get(rarest(&x.idleByPair, s.selector)) {
			if service := x.services[name]; Includes(service, s.selector) {
				found.Idle = append(found.Idle, service)
				listed.Insert(service)
			}
		}
	}
	for _, name := range x.tracked[gateway] {
		switch service := x.services[name]; {
		case service == nil || listed.Has(service):
		case x.idle.Has(name) || !Selects(service):
			found.Idle = append(found.Idle, service)
		default:
			found.Unselected = append(found.Unselected, service)
		}
	}
	return found
}

// SetGateway records a Gateway's selector. An empty one selects nothing, and
// removes the Gateway.
func (x *BackendIndex) SetGateway(gateway key, selector labels.Set) {
	if s := x.gateways[gateway]; s != nil {
		if labels.Equals(s.selector, selector) {
			return
		}
		delete(x.gateways, gateway)
		if s.gateways.Delete(gateway).Len() == 0 {
			delete(x.selections, identity(s.selector))
			x.gatewaySelectors.delete(s)
		}
	}
	// No Pod has a label without a key, and here it would select a namespace.
	if len(selector) == 0 || selector.Has("") {
		return
	}
	id := identity(selector)
	s := x.selections[id]
	if s == nil {
		s = &selection{selector: selector, gateways: sets.New[key]()}
		s.candidates, s.internal = x.candidates(selector)
		x.selections[id] = s
		x.gatewaySelectors.insert(s, selector)
	}
	s.gateways.Insert(gateway)
	x.gateways[gateway] = s
}

// identity is unambiguous even for a selector that is not valid, which Istio's CRD accepts.
func identity(set labels.Set) string { return fmt.Sprintf("%q", map[string]string(set)) }

// SetPod records a Pod's labels.
func (x *BackendIndex) SetPod(pod key, podLabels labels.Set) []types.NamespacedName {
	set := inNamespace(pod.Namespace, podLabels)
	old := x.pods[pod]
	if old != nil && labels.Equals(old.labels, set) {
		return nil
	}
	id := identity(set)
	group := x.groups[id]
	var changed []*podGroup
	if group == nil {
		group = &podGroup{labels: set}
		x.groups[id] = group
		for k, v := range set {
			x.groupsByPair.Insert(pair{k, v}, group)
		}
		changed = append(changed, group)
	}
	group.size++
	x.pods[pod] = group
	return x.refresh(append(changed, x.leave(old)...))
}

// DeletePod forgets a Pod.
func (x *BackendIndex) DeletePod(pod key) []types.NamespacedName {
	old := x.pods[pod]
	delete(x.pods, pod)
	return x.refresh(x.leave(old))
}

// leave takes a Pod out of group, and returns the group if that was its last.
func (x *BackendIndex) leave(group *podGroup) []*podGroup {
	if group == nil {
		return nil
	}
	if group.size--; group.size > 0 {
		return nil
	}
	delete(x.groups, identity(group.labels))
	for k, v := range group.labels {
		x.groupsByPair.Delete(pair{k, v}, group)
	}
	return []*podGroup{group}
}

// SetService records a Service.
func (x *BackendIndex) SetService(service *corev1.Service) []types.NamespacedName {
	name := key{Namespace: service.Namespace, Name: service.Name}
	if old := x.services[name]; old != nil && reflect.DeepEqual(old.Spec, service.Spec) && labels.Equals(old.Labels, service.Labels) {
		return nil
	}
	groups, affected := x.removeService(name)
	x.services[name] = service
	if Selects(service) {
		selector := inNamespace(name.Namespace, service.Spec.Selector)
		x.serviceSelectors.insert(name, selector)
		selected := x.selectedBy(selector)
		groups, affected = append(groups, selected...), append(affected, x.setIdle(name, len(selected) == 0)...)
	}
	return append(affected, x.refresh(groups)...)
}

// DeleteService forgets a Service.
func (x *BackendIndex) DeleteService(service key) []types.NamespacedName {
	groups, affected := x.removeService(service)
	return append(affected, x.refresh(groups)...)
}

// removeService returns the Pods that the Service selected, and the Gateways that had it other than as a candidate.
func (x *BackendIndex) removeService(name key) ([]*podGroup, []key) {
	affected := append(x.setIdle(name, false), x.trackers.Get(name).UnsortedList()...)
	delete(x.services, name)
	entry, ok := x.serviceSelectors.entries[name]
	if !ok {
		return nil, affected
	}
	x.serviceSelectors.delete(name)
	return x.selectedBy(entry.selector), affected
}

// setIdle records whether a Service is without Pods, and returns the Gateways that a change bears on.
func (x *BackendIndex) setIdle(name key, idle bool) []key {
	if x.idle.Has(name) == idle {
		return nil
	}
	selector, update := x.services[name].Spec.Selector, x.idleByPair.Insert
	if x.idle.Insert(name); !idle {
		x.idle.Delete(name)
		update = x.idleByPair.Delete
	}
	for k, v := range selector {
		update(pair{k, v}, name)
	}
	affected := x.trackers.Get(name).UnsortedList()
	for _, s := range x.gatewaySelectors.selecting(selector) {
		affected = append(affected, s.gateways.UnsortedList()...)
	}
	return affected
}

// hasPods is selectedBy for a caller that needs no list.
func (x *BackendIndex) hasPods(selector labels.Set) bool {
	for group := range x.groupsByPair.Get(rarest(&x.groupsByPair, selector)) {
		if selects(selector, group.labels) {
			return true
		}
	}
	return false
}

func (x *BackendIndex) selectedBy(selector labels.Set) []*podGroup {
	var groups []*podGroup
	for group := range x.groupsByPair.Get(rarest(&x.groupsByPair, selector)) {
		if selects(selector, group.labels) {
			groups = append(groups, group)
		}
	}
	return groups
}

func (x *BackendIndex) candidates(selector labels.Set) (found sets.Set[*corev1.Service], internal sets.Set[key]) {
	found, internal = sets.New[*corev1.Service](), sets.New[key]()
	for _, group := range x.selectedBy(selector) {
		for _, name := range x.serviceSelectors.selecting(group.labels) {
			found.Insert(x.services[name])
			if IsInternal(group.labels) {
				internal.Insert(name)
			}
		}
	}
	return found, internal
}

// refresh works out again what depends on groups: whether the Services that
// select them have Pods, and the candidates of the Gateways that do.
func (x *BackendIndex) refresh(groups []*podGroup) []key {
	touched := sets.New[*selection]()
	var changed []key
	for _, group := range groups {
		touched.Insert(x.gatewaySelectors.selecting(group.labels)...)
		for _, name := range x.serviceSelectors.selecting(group.labels) {
			changed = append(changed, x.setIdle(name, !x.hasPods(x.serviceSelectors.entries[name].selector))...)
		}
	}
	for s := range touched {
		if now, internal := x.candidates(s.selector); !now.Equal(s.candidates) || !internal.Equal(s.internal) {
			s.candidates, s.internal = now, internal
			changed = append(changed, s.gateways.UnsortedList()...)
		}
	}
	return changed
}
