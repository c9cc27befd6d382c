package gateway

import (
	"reflect"
	"strings"

	"golang.org/x/exp/maps"
	"golang.org/x/exp/slices"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/maistra/ior-labelsync/internal/kube"
)

// Backends sorts the Services that bear on one Gateway by what their Pods say. A
// Service that one of its Routes leads to, and that is in no list, is gone.
type Backends struct {
	// Candidates lead to a Pod that the Gateway selects.
	Candidates []*corev1.Service
	// Idle ones have no Pod just now, which proves nothing.
	Idle []*corev1.Service
	// Unselected ones have Pods, of which the Gateway selects none.
	Unselected []*corev1.Service
	// Internal names the candidates that lead to a selected Pod of an internal gateway.
	Internal sets.Set[key]
}

// Filter returns the Services that keep accepts.
func (f Backends) Filter(keep func(*corev1.Service) bool) Backends {
	f.Candidates, f.Idle, f.Unselected = kube.Filter(f.Candidates, keep), kube.Filter(f.Idle, keep), kube.Filter(f.Unselected, keep)
	return f
}

// OnlyIn is for a Gateway that can select no Pod outside a namespace. It moves the Services elsewhere to Unselected.
func (f Backends) OnlyIn(namespace string) Backends {
	own := f.Filter(func(service *corev1.Service) bool { return service.Namespace == namespace })
	others := f.Filter(func(service *corev1.Service) bool { return service.Namespace != namespace })
	own.Unselected = append(own.Unselected, others.all()...)
	return own
}

// Has reports whether a Service is in any of the lists.
func (f Backends) Has(name key) bool {
	return slices.ContainsFunc(f.all(), func(service *corev1.Service) bool { return kube.KeyOf(service) == name })
}

func (f Backends) all() []*corev1.Service {
	return append(append(slices.Clone(f.Unselected), f.Candidates...), f.Idle...)
}

// IsInternal reports whether a selector, or a Pod's labels, are those of a gateway for egress or cluster-local traffic.
func IsInternal(set labels.Set) bool {
	for _, label := range []string{"istio", "app"} {
		value := strings.ReplaceAll(strings.ToLower(set[label]), "regression", "")
		if strings.Contains(value, "egress") || strings.Contains(value, "cluster-local") {
			return true
		}
	}
	return false
}

// Selects reports whether a Service selects Pods. An ExternalName one ignores its selector.
func Selects(service *corev1.Service) bool {
	return len(service.Spec.Selector) > 0 && service.Spec.Type != corev1.ServiceTypeExternalName
}

// Includes reports whether a Service's selector includes a Gateway's, so that
// the Gateway would select any Pod that the Service gets.
func Includes(service *corev1.Service, gateway labels.Set) bool {
	return len(gateway) > 0 && Selects(service) && selects(gateway, service.Spec.Selector)
}

// Contradicts reports whether no Pod could match both a Service's selector and a Gateway's.
func Contradicts(service *corev1.Service, gateway labels.Set) bool {
	return Selects(service) && labels.Conflicts(gateway, service.Spec.Selector)
}

// SlimService keeps what decides whether a Service is a backend, and whether it offers a way around the routers.
func SlimService(full *corev1.Service) *corev1.Service {
	ranges := full.Spec.LoadBalancerSourceRanges
	if annotated := full.Annotations[corev1.AnnotationLoadBalancerSourceRangesKey]; len(ranges) == 0 && annotated != "" {
		ranges = []string{annotated}
	}
	return &corev1.Service{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: full.Namespace, Name: full.Name, ResourceVersion: full.ResourceVersion, Labels: full.Labels, OwnerReferences: full.OwnerReferences,
		},
		Spec: corev1.ServiceSpec{
			Type: full.Spec.Type, ClusterIP: full.Spec.ClusterIP, Selector: full.Spec.Selector, Ports: full.Spec.Ports, LoadBalancerSourceRanges: ranges,
		},
	}
}

// ServiceFromUnstructured converts a Service that a dynamic client read.
func ServiceFromUnstructured(u *unstructured.Unstructured) (*corev1.Service, error) {
	var full corev1.Service
	err := runtime.DefaultUnstructuredConverter.FromUnstructured(u.Object, &full)
	return SlimService(&full), err
}

// BackendIndex keeps every Istio Gateway's Backends up to date. The cost of a change depends on the objects that it
// touches, not on how many there are in all. Its methods for Pods and Services return the Gateways for which Find may
// now give another answer. It is not safe for concurrent use.
type BackendIndex struct {
	// Pods are grouped by their namespace and labels, Services by their namespace and selector, and Gateways by their selector.
	pods, services, gateways labelIndex
	byName                   map[key]*corev1.Service
	// podGroups counts the groups of Pods that each Service selects.
	podGroups map[key]int
	// roles holds the Services of each group of Gateways.
	roles map[*group]map[*corev1.Service]role
	// tracked files each Gateway under the Services that its Routes lead to.
	tracked Index[key, key, []key]
}

// role says in which fields of Backends a Service is. One that is no candidate is idle.
type role struct{ candidate, internal bool }

// NewBackendIndex returns an empty BackendIndex.
func NewBackendIndex() *BackendIndex {
	return &BackendIndex{byName: map[key]*corev1.Service{}, podGroups: map[key]int{}, roles: map[*group]map[*corev1.Service]role{}}
}

// Find returns a Gateway's candidates, the Services with no Pod whose selector
// includes the Gateway's, and the Services that it tracks.
func (x *BackendIndex) Find(gateway key) Backends {
	found, roles := Backends{Internal: sets.New[key]()}, x.roles[x.gateways.groupOf[gateway]]
	for service, role := range roles {
		if role.candidate {
			found.Candidates = append(found.Candidates, service)
		} else {
			found.Idle = append(found.Idle, service)
		}
		if role.internal {
			found.Internal.Insert(kube.KeyOf(service))
		}
	}
	for _, name := range x.tracked.Get(gateway) {
		service := x.byName[name]
		switch _, listed := roles[service]; {
		case service == nil || listed:
		case x.podGroups[name] == 0:
			found.Idle = append(found.Idle, service)
		default:
			found.Unselected = append(found.Unselected, service)
		}
	}
	return found
}

// Track names the Services that a Gateway's Routes lead to. Find then includes
// them whatever they select, and a change to them returns the Gateway.
func (x *BackendIndex) Track(gateway key, services []key) {
	x.tracked.Delete(gateway)
	if len(services) > 0 {
		x.tracked.Put(gateway, services, services)
	}
}

// SetGateway records a Gateway's selector. An empty one selects nothing, and removes the Gateway.
func (x *BackendIndex) SetGateway(gateway key, selector labels.Set) {
	if selector.Has(namespaceKey) {
		selector = nil // no Pod has such a label, and here it would select a namespace
	}
	added, removed := x.gateways.put(gateway, selector)
	delete(x.roles, removed)
	if added != nil {
		x.roles[added] = x.rolesFor(selector)
	}
}

// SetPod records a Pod's labels.
func (x *BackendIndex) SetPod(pod key, podLabels labels.Set) []kube.Key {
	added, removed := x.pods.put(pod, inNamespace(pod.Namespace, podLabels))
	return append(x.countPods(added, 1), x.countPods(removed, -1)...)
}

// DeletePod forgets a Pod.
func (x *BackendIndex) DeletePod(pod key) []kube.Key {
	_, removed := x.pods.put(pod, nil)
	return x.countPods(removed, -1)
}

// countPods notes that a group of Pods, which may be nil, has come (1) or gone (-1).
func (x *BackendIndex) countPods(pods *group, change int) (affected []key) {
	if pods == nil {
		return nil
	}
	for _, service := range x.services.membersOf(x.services.selecting(pods.labels)...) {
		hadPods := x.podGroups[service] > 0
		x.podGroups[service] += change
		if hadPods != (x.podGroups[service] > 0) {
			affected = append(affected, x.tracked.Names(service)...)
		}
	}
	return append(affected, x.refresh([]*group{pods})...)
}

// SetService records a Service.
func (x *BackendIndex) SetService(service *corev1.Service) []kube.Key {
	name := kube.KeyOf(service)
	if old := x.byName[name]; old != nil && reflect.DeepEqual(old.Spec, service.Spec) && labels.Equals(old.Labels, service.Labels) {
		return nil
	}
	affected := x.DeleteService(name)
	x.byName[name] = service
	if !Selects(service) {
		return affected
	}
	selector := inNamespace(name.Namespace, service.Spec.Selector)
	x.services.put(name, selector)
	pods := x.pods.selectedBy(selector)
	x.podGroups[name] = len(pods)
	affected = append(affected, x.refresh(append(pods, x.services.groupOf[name]))...)
	return kube.Distinct(affected) // repeats would make the list long enough to go to the backlog
}

// DeleteService forgets a Service.
func (x *BackendIndex) DeleteService(name key) []kube.Key {
	old := x.services.groupOf[name]
	x.services.put(name, nil)
	delete(x.byName, name)
	delete(x.podGroups, name)
	if old == nil {
		return x.tracked.Names(name)
	}
	return append(x.tracked.Names(name), x.refresh(append(x.pods.selectedBy(old.labels), old))...)
}

// refresh works out again the Services of the Gateways whose selector matches one of some groups of Pods or Services.
// It returns the Gateways for which they have changed.
func (x *BackendIndex) refresh(touched []*group) (changed []key) {
	stale := sets.New[*group]()
	for _, g := range touched {
		stale.Insert(x.gateways.selecting(g.labels)...)
	}
	for gateways := range stale {
		if now := x.rolesFor(gateways.labels); !maps.Equal(now, x.roles[gateways]) {
			x.roles[gateways] = now
			changed = append(changed, x.gateways.membersOf(gateways)...)
		}
	}
	return changed
}

// rolesFor returns the Services of a Gateway with this selector.
func (x *BackendIndex) rolesFor(selector labels.Set) map[*corev1.Service]role {
	roles := map[*corev1.Service]role{}
	// A Service whose selector includes the Gateway's is idle, unless it has Pods and so proves to be a candidate.
	for _, name := range x.services.membersOf(x.services.selectedBy(selector)...) {
		roles[x.byName[name]] = role{}
	}
	for _, pods := range x.pods.selectedBy(selector) {
		for _, name := range x.services.membersOf(x.services.selecting(pods.labels)...) {
			service := x.byName[name]
			roles[service] = role{candidate: true, internal: roles[service].internal || IsInternal(pods.labels)}
		}
	}
	return roles
}

// namespaceKey makes a namespace one more label. No real label has this key.
const namespaceKey = ""

func inNamespace(namespace string, set labels.Set) labels.Set {
	return labels.Merge(set, labels.Set{namespaceKey: namespace})
}
