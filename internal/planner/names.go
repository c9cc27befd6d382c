package planner

import (
	"crypto/sha256"
	"encoding/hex"
	"strconv"
	"strings"

	"golang.org/x/exp/slices"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/maistra/ior-labelsync/internal/route"
)

// names gives and recognises the names of one Gateway's Routes.
type names struct {
	gateway key
	kind    route.Kind
}

func hash(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:8])
}

func (n names) prefix() string {
	if n.kind.Dedicated {
		return n.gateway.Name + "-" // the Route is in the Gateway's namespace
	}
	return n.gateway.Namespace + "-" + n.gateway.Name + "-"
}

// usual is the name for a host as the Gateway has it.
func (n names) usual(text string) string { return n.prefix() + hash(text) + n.kind.NameSuffix }

// legacy is the name that Maistra gave the Route up to 2.3.
func (n names) legacy(h *host) string {
	if h.generated {
		return n.usual("star")
	}
	return n.usual(h.routeHost)
}

// minHashDigits is the least of a hash that still keeps names apart.
const minHashDigits = 8

// maxNames is how many names a host has. It needs more than the usual one when
// it has two Routes, when one replaces another, or when one has passed to another Gateway.
const maxNames = 16

// nth returns one of h's names in namespace, of which number 0 is the usual one. OpenShift
// generates a host whose first label is <name>-<namespace>; where that would be too long,
// the name is cut, and its hash covers what was cut.
func (n names) nth(namespace string, h *host, number int) string {
	text := h.Name
	if number > 0 {
		text += "#" + strconv.Itoa(number)
	}
	name := n.usual(text)
	room := validation.DNS1123LabelMaxLength - len("-"+namespace)
	if !h.generated || len(name) <= room || room < minHashDigits {
		return name
	}
	unique := hash(n.gateway.String() + "/" + text)
	if room <= len(unique) {
		return unique[:room]
	}
	if prefix := strings.TrimRight(name[:room-len(unique)-1], "-."); prefix != "" {
		return prefix + "-" + unique
	}
	return unique
}

// gaveTo reports whether r has the usual name of h's Route, or had it in an earlier Maistra.
func (n names) gaveTo(h *host, r *route.Route) bool {
	return r.Name == n.usual(h.Name) || r.Name == n.legacy(h) || r.Name == n.nth(r.Namespace, h, 0)
}

// couldGiveTo reports whether r has any of h's names.
func (n names) couldGiveTo(h *host, r *route.Route) bool {
	for number := 1; number < maxNames; number++ {
		if r.Name == n.nth(r.Namespace, h, number) {
			return true
		}
	}
	return n.gaveTo(h, r)
}

// hasGeneratedName reports whether r's name has the form of ours. A Route keeps its name
// when its host is respelt or passes to another Gateway, and the name then fits neither.
func hasGeneratedName(r *route.Route) bool {
	return slices.ContainsFunc(route.Kinds, func(kind route.Kind) bool { return kind.CouldName(r.Name) })
}

// refusal says why OpenShift would refuse h's Route in any namespace, or returns "".
func (n names) refusal(h *host) (cause, remedy string) {
	switch {
	case len(n.gateway.Name) > validation.LabelValueMaxLength:
		return "the Gateway's name must fit a label value", "rename it to at most 63 characters"
	case h.generated:
		return "", ""
	case h.routeHost == "":
		return `it is empty, as when a Helm value is unset`, `name a host, or write "*" for one that OpenShift generates`
	}
	valid := len(h.routeHost) <= validation.DNS1123SubdomainMaxLength
	for _, label := range strings.Split(strings.ToLower(h.routeHost), ".") {
		valid = valid && len(validation.IsDNS1123Label(label)) == 0
	}
	if !valid {
		return "it must be a DNS name", "use letters, digits and inner hyphens, at most 63 between dots and 253 in all"
	}
	return "", ""
}

// generatedFor reports whether r's host is one that OpenShift made up for h's
// Route, here or in a namespace that the Route has since left.
func (n names) generatedFor(h *host, r *route.Route) bool {
	label, _, _ := strings.Cut(route.SpecOf(r).Host, ".")
	start := func(name string) string { return strings.ReplaceAll(name, ".", "-") + "-" }
	return label == start(r.Name)+r.Namespace || strings.HasPrefix(label, start(n.usual(h.Name))) ||
		strings.HasPrefix(label, start(n.legacy(h))) || strings.Contains(label, hash(n.gateway.String()+"/"+h.Name))
}
