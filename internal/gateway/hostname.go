package gateway

import "strings"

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

// Why a server would refuse a router that re-encrypts.
const (
	NeedsSNI               = "takes only connections with SNI, and the router sends none"
	NeedsClientCertificate = "asks for a client certificate, and the router has none"
)
