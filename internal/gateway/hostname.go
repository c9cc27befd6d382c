package gateway

import (
	"strings"

	"github.com/maistra/ior-labelsync/internal/route"
)

// AnyHost is the hostname that covers all others.
const AnyHost = "*"

// Covering returns the hostnames that take a request for hostname, the most specific first: itself,
// each wildcard above it, and AnyHost. As in Istio, a wildcard stands for any number of labels.
func Covering(hostname string) []string {
	names := []string{hostname}
	if hostname == AnyHost {
		return names
	}
	for rest := strings.TrimPrefix(hostname, "*."); strings.Contains(rest, "."); {
		_, rest, _ = strings.Cut(rest, ".")
		names = append(names, "*."+rest)
	}
	return append(names, AnyHost)
}

// Covers reports whether pattern takes every request for hostname.
func Covers(pattern, hostname string) bool {
	suffix, wildcard := strings.CutPrefix(pattern, "*")
	return pattern == hostname || wildcard && strings.HasSuffix(hostname, suffix)
}

// Hostname returns the DNS name in a host as a Gateway has it, such as "shop/*.Example.com".
func Hostname(host string) string {
	if _, name, prefixed := strings.Cut(host, "/"); prefixed {
		host = name
	}
	return strings.ToLower(host)
}

// HostIndex finds the Gateways that ask for a host, whether or not they have a Route for it.
// The zero value is ready for use, and is not safe for concurrent use.
type HostIndex struct {
	Index[key, route.Topic, *Source]
}

// Put files a Gateway under route.ForHost and route.InDomain of each of its hosts, or removes it if now is nil.
// It returns the topics that the Gateway had or has.
func (x *HostIndex) Put(name key, now *Source) []route.Topic {
	if now == nil {
		return x.Delete(name)
	}
	var topics []route.Topic
	for _, h := range now.Hosts {
		if host := Hostname(h.Name); host != AnyHost {
			onRoute := strings.Replace(host, "*.", route.WildcardPrefix, 1)
			topics = append(topics, route.ForHost(onRoute), route.InDomain(route.DomainOf(host)))
		}
	}
	return x.Index.Put(name, now, topics)
}

// ServerIndex finds a Gateway's servers by hostname.
type ServerIndex map[string][]*Server

// IndexServers returns the index of the Gateway's servers. s may be nil.
func (s *Source) IndexServers() ServerIndex {
	index := ServerIndex{}
	for i := 0; s != nil && i < len(s.Servers); i++ {
		for _, hostname := range s.Servers[i].Hostnames {
			index[hostname] = append(index[hostname], &s.Servers[i])
		}
	}
	return index
}

// Covering returns every server that could answer for a hostname, the most specific first.
func (x ServerIndex) Covering(hostname string) (servers []*Server) {
	for _, name := range Covering(hostname) {
		servers = append(servers, x[name]...)
	}
	return servers
}

// For returns the servers that a hostname chooses, which is the most specific one on each port.
func (x ServerIndex) For(hostname string) (servers []*Server) {
	chosen := map[uint32]bool{}
	for _, server := range x.Covering(hostname) {
		if !chosen[server.Port] {
			servers, chosen[server.Port] = append(servers, server), true
		}
	}
	return servers
}
