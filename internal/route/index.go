package route

import (
	"k8s.io/apimachinery/pkg/types"

	"github.com/maistra/ior-labelsync/internal/kube"
)

// Topic is something by which Routes are looked up. A controller plans a Gateway again when a Route changes that has a
// topic which the last plan looked up.
type Topic struct {
	kind            topicKind
	namespace, name string
}

type topicKind int

const (
	hostTopic topicKind = iota
	nameTopic
	domainTopic
	wildcardTopic
	serviceTopic
	generatedTopic
)

// Named is the topic of the Route with this name.
func Named(name types.NamespacedName) Topic { return Topic{nameTopic, name.Namespace, name.Name} }

// ForHost is the topic of the Routes that have host, or for which HostOf gives it.
func ForHost(host string) Topic { return Topic{kind: hostTopic, name: host} }

// InDomain is the topic of the Routes, other than wildcards, for the hosts directly under a domain.
func InDomain(domain string) Topic { return Topic{kind: domainTopic, name: domain} }

// WildcardFor is the topic of the wildcard Routes for a domain.
func WildcardFor(domain string) Topic { return Topic{kind: wildcardTopic, name: domain} }

// ToService is the topic of the Routes that lead to a Service.
func ToService(name types.NamespacedName) Topic {
	return Topic{serviceTopic, name.Namespace, name.Name}
}

// ForAnyHost is the topic of the Routes that lead to a Service and were made for a Gateway's host "*".
func ForAnyHost(service types.NamespacedName) Topic {
	return Topic{generatedTopic, service.Namespace, service.Name}
}

// TopicsOf returns the topics of a Route, which may be nil.
func TopicsOf(r *Route) []Topic {
	if r == nil {
		return nil
	}
	spec, host := SpecOf(r), HostOf(r)
	service := types.NamespacedName{Namespace: r.Namespace, Name: spec.To.Name}
	topics := []Topic{Named(r.Key()), ForHost(host), ToService(service), InDomain(DomainOf(spec.Host))}
	if host != spec.Host {
		// Its host has an owner too, against a Gateway that names it.
		topics[3] = ForAnyHost(service)
		topics = append(topics, ForHost(spec.Host))
	} else if IsWildcard(spec) {
		topics[3] = WildcardFor(DomainOf(host))
	}
	return topics
}

// Index finds Routes by topic. The zero value is ready for use, and is not safe for concurrent use.
type Index struct {
	byName  map[types.NamespacedName]*Route
	byTopic kube.MultiMap[Topic, *Route]
}

// Get returns the Route that has a name, or nil.
func (x *Index) Get(name types.NamespacedName) *Route { return x.byName[name] }

// All returns the Routes by name. Do not modify the result.
func (x *Index) All() map[types.NamespacedName]*Route { return x.byName }

// Find returns the Routes that have a topic other than Named, in no order.
func (x *Index) Find(topic Topic) []*Route { return x.byTopic.List(topic) }

// Put stores now under name, or removes the Route of that name if now is nil.
func (x *Index) Put(name types.NamespacedName, now *Route) {
	if x.byName == nil {
		x.byName = map[types.NamespacedName]*Route{}
	}
	for _, topic := range TopicsOf(x.byName[name]) {
		x.byTopic.Delete(topic, x.byName[name])
	}
	if x.byName[name] = now; now == nil {
		delete(x.byName, name)
	}
	for _, topic := range TopicsOf(now) {
		if topic.kind != nameTopic && topic != ForHost("") {
			x.byTopic.Insert(topic, now)
		}
	}
}
