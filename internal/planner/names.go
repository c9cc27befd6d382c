package planner

import (
	"crypto/sha256"
	"encoding/hex"
	"regexp"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/maistra/ior-labelsync/internal/route"
)

// names gives and recognises the names of one Gateway's Routes.
type names struct {
	gateway    key
	gatewayAPI bool
}

func hash(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:8])
}

func (n names) prefix() string {
	if n.gatewayAPI {
		return n.gateway.Name + "-" // the Route is in the Gateway's namespace
	}
	return n.gateway.Namespace + "-" + n.gateway.Name + "-"
}

// usual is the name for a host as the Gateway has it.
func (n names) usual(text string) string {
	if n.gatewayAPI {
		return n.prefix() + hash(text) + route.GatewayAPISuffix
	}
	return n.prefix() + hash(text)
}

// legacy is the name that Maistra gave the Route up to 2.3.
func (n names) legacy(h *host) string {
	if h.generated {
		return n.usual("star")
	}
	return n.usual(h.name)
}

// minHashDigits is the least of a hash that still keeps names apart.
const minHashDigits = 8

// in names a new Route in namespace. OpenShift generates a host whose first
// label is <name>-<namespace>; where that would be too long, the name is cut,
// and its hash covers what was cut.
func (n names) in(namespace string, h *host) string {
	name := n.usual(h.Name)
	room := validation.DNS1123LabelMaxLength - len("-"+namespace)
	if !h.generated || len(name) <= room || room < minHashDigits {
		return name
	}
	unique := hash(n.gateway.String() + "/" + h.Name)
	if room <= len(unique) {
		return unique[:room]
	}
	if prefix := strings.TrimRight(name[:room-len(unique)-1], "-."); prefix != "" {
		return prefix + "-" + unique
	}
	return unique
}

// gaveTo reports whether r has a name that IOR gives, or gave, to h's Route.
func (n names) gaveTo(h *host, r *route.Route) bool {
	return r.Name == n.usual(h.Name) || r.Name == n.legacy(h) || r.Name == n.in(r.Namespace, h)
}

var hashAndSuffix = regexp.MustCompile(`^[0-9a-f]{16}(` + route.GatewayAPISuffix + `)?$`)

// couldHaveGiven reports whether name has the form of the Gateway's names. A
// Route keeps its name when its host is respelt, and the hash then fits no host.
func (n names) couldHaveGiven(name string) bool {
	rest, ok := strings.CutPrefix(name, n.prefix())
	return ok && hashAndSuffix.MatchString(rest)
}

// refusal says why OpenShift would refuse h's Route in any namespace, or returns "".
func (n names) refusal(h *host) string {
	switch {
	case len(n.gateway.Name) > validation.LabelValueMaxLength:
		return "the Gateway's name must fit a label value; rename it to at most 63 characters"
	case h.generated:
		return ""
	case h.name == "":
		return `it is empty, as when a Helm value is unset; name a host, or write "*" for one that OpenShift generates`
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

// generatedFor reports whether r's host is one that OpenShift made up for h's
// Route, here or in a namespace that the Route has since left.
func (n names) generatedFor(h *host, r *route.Route) bool {
	label, _, _ := strings.Cut(route.SpecOf(r).Host, ".")
	start := func(name string) string { return strings.ReplaceAll(name, ".", "-") + "-" }
	return label == start(r.Name)+r.Namespace || strings.HasPrefix(label, start(n.usual(h.Name))) ||
		strings.HasPrefix(label, start(n.legacy(h))) || strings.Contains(label, hash(n.gateway.String()+"/"+h.Name))
}
