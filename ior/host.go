package ior

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"strings"

	networking "istio.io/api/networking/v1alpha3"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/maistra/ior-labelsync/pkg/route"
)

// host is one distinct host string of a Gateway, and what its Route should be.
type host struct {
	// original is the host as the Gateway has it.
	original string
	// name is the Route's spec.host in the Gateway's letter case. It is empty
	// if OpenShift is to generate one.
	name     string
	wildcard bool

	tls, redirect bool
	// port is the number of the server that takes the Route's traffic.
	port uint32
}

func newHost(original string, server *networking.Server) *host {
	h := &host{
		original: original, name: original,
		tls: server.GetTls() != nil, redirect: server.GetTls().GetHttpsRedirect(), port: server.GetPort().GetNumber(),
	}
	if _, rest, ok := strings.Cut(original, "/"); ok {
		h.name = rest
	}
	if h.name == "*" {
		h.name = ""
	} else if domain, ok := strings.CutPrefix(h.name, "*."); ok {
		h.name, h.wildcard = "wildcard."+domain, true
	}
	return h
}

// hostsOf returns the Gateway's hosts in order. Of several servers with one
// host the first decides, and a later one that loses by it gets a warning.
func hostsOf(gateway *networking.Gateway) ([]*host, []route.Warning) {
	type first struct {
		*host
		server int
		// onlyRedirects marks a plain HTTP server with a tls block. The Route
		// is passthrough, so its traffic needs a later server's port.
		onlyRedirects bool
	}
	var hosts []*host
	var warnings []route.Warning
	seen := map[string]*first{}
	for i, server := range gateway.GetServers() {
		plain := strings.EqualFold(server.GetPort().GetProtocol(), "HTTP")
		for _, original := range server.GetHosts() {
			h := newHost(original, server)
			f := seen[original]
			switch {
			case f == nil:
				seen[original] = &first{host: h, server: i, onlyRedirects: plain && h.tls}
				hosts = append(hosts, h)
			case f.onlyRedirects && h.tls && !plain:
				f.port, f.onlyRedirects = h.port, false
			case f.tls != h.tls || h.redirect && !f.redirect || f.port != h.port && !h.redirect:
				warnings = append(warnings, route.Warning{Reason: route.ReasonServerShadowed, Message: fmt.Sprintf(
					"host %q gets one Route, from servers[%d], so servers[%d] is not exposed; put the server that should decide first, "+
						"with tls.httpsRedirect if HTTP is to lead to HTTPS", original, f.server, i)})
			}
		}
	}
	return hosts, warnings
}

func (h *host) routeHost() string { return strings.ToLower(h.name) }

func (h *host) portName() string {
	if h.tls {
		return "https"
	}
	return "http2"
}

func hash(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:8])
}

func nameFrom(gateway types.NamespacedName, text string) string {
	return gateway.Namespace + "-" + gateway.Name + "-" + hash(text)
}

// legacyName is the name that Maistra gave the Route up to 2.3.
func (h *host) legacyName(gateway types.NamespacedName) string {
	if h.name == "" {
		return nameFrom(gateway, "star")
	}
	return nameFrom(gateway, h.name)
}

// minHashDigits is the least of a hash that still keeps names apart.
const minHashDigits = 8

// routeName names a new Route in namespace. OpenShift generates a host whose
// first label is <name>-<namespace>; where that would be too long, the name is
// cut, and its hash covers what was cut.
func (h *host) routeName(gateway types.NamespacedName, namespace string) string {
	name := nameFrom(gateway, h.original)
	room := validation.DNS1123LabelMaxLength - len("-"+namespace)
	if h.name != "" || len(name) <= room || room < minHashDigits {
		return name
	}
	unique := hash(gateway.String() + "/" + h.original)
	if room <= len(unique) {
		return unique[:room]
	}
	if prefix := strings.TrimRight(name[:room-len(unique)-1], "-."); prefix != "" {
		return prefix + "-" + unique
	}
	return unique
}

// refusal says why OpenShift would refuse the Route, or returns "".
func (h *host) refusal(gateway, name types.NamespacedName) string {
	if len(gateway.Name) > validation.LabelValueMaxLength {
		return "the Gateway's name must fit a label value; rename it to at most 63 characters"
	}
	if h.name == "" {
		if len(name.Name+"-"+name.Namespace) > validation.DNS1123LabelMaxLength {
			return fmt.Sprintf("namespace %s leaves no room for a generated host; name a host instead", name.Namespace)
		}
		return ""
	}
	valid := len(h.name) <= validation.DNS1123SubdomainMaxLength
	for _, label := range strings.Split(h.routeHost(), ".") {
		valid = valid && len(validation.IsDNS1123Label(label)) == 0
	}
	if !valid {
		return "it must be a DNS name: letters, digits and inner hyphens, at most 63 between dots and 253 in all"
	}
	return ""
}
