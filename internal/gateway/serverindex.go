package gateway

// Server is one of a Gateway's servers or listeners. A request that reaches it can ask for any of its hostnames.
type Server struct {
	// Hostnames are in lower case, and may be wildcards or AnyHost.
	Hostnames []string
	Port      uint32
	Protocol  Protocol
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
