package gateway

import (
	"strings"

	"github.com/maistra/ior-labelsync/internal/kube"
	"github.com/maistra/ior-labelsync/internal/route"
)

// HostIndex finds the Gateways that ask for a host, whether or not they have a Route for it.
// The zero value is ready for use, and is not safe for concurrent use.
type HostIndex struct {
	gateways map[key]*Source
	// byHost has lists, which are smaller than sets, because nearly every host has one Gateway.
	byHost   map[route.Topic][]key
	byDomain kube.MultiMap[route.Topic, key]
}

// Find returns the Gateways with a host whose Route would have a topic, which is route.ForHost or route.InDomain.
func (x *HostIndex) Find(topic route.Topic) (found []*Source) {
	for _, name := range append(x.byDomain.Get(topic).UnsortedList(), x.byHost[topic]...) {
		found = append(found, x.gateways[name])
	}
	return found
}

// Put stores a Gateway, or removes it if now is nil. It returns the topics that the Gateway had or has.
func (x *HostIndex) Put(name key, now *Source) (topics []route.Topic) {
	if x.gateways == nil {
		x.gateways, x.byHost = map[key]*Source{}, map[route.Topic][]key{}
	}
	eachHost(x.gateways[name], func(host, domain route.Topic) {
		x.byHost[host] = kube.Filter(x.byHost[host], func(other key) bool { return other != name })
		if len(x.byHost[host]) == 0 {
			delete(x.byHost, host)
		}
		x.byDomain.Delete(domain, name)
		topics = append(topics, host, domain)
	})
	x.gateways[name] = now
	if now == nil {
		delete(x.gateways, name)
	}
	eachHost(now, func(host, domain route.Topic) {
		x.byHost[host] = append(x.byHost[host], name)
		x.byDomain.Insert(domain, name)
		topics = append(topics, host, domain)
	})
	return topics
}

func eachHost(s *Source, each func(host, domain route.Topic)) {
	if s == nil {
		return
	}
	for _, h := range s.Hosts {
		if name := Hostname(h.Name); name != AnyHost {
			each(route.ForHost(strings.Replace(name, "*.", route.WildcardPrefix, 1)), route.InDomain(route.DomainOf(name)))
		}
	}
}
