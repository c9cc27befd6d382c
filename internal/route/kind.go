package route

import (
	"regexp"
	"strings"
)

// Kind holds what the flags, the planner and the reports need to know of a kind of Gateway.
type Kind struct {
	// Controller is the kind's name in --controllers, Leases and metrics.
	Controller string
	// Group tells its Gateways apart from Istio's in a report.
	Group string
	// Generator marks the kind's Routes, and NameSuffix ends their names. The name of an Istio Gateway's Route ends
	// in a hexadecimal digit, so two kinds never want one name.
	Generator, NameSuffix string
	// Dedicated is set if each Gateway has a Service of its own, in its namespace, with
	// a port for each server's number. Otherwise a Gateway selects Pods, which it may share.
	Dedicated bool
}

// The kinds of Gateway.
var (
	Istio      = Kind{Controller: "gateway", Generator: ByIstio}
	GatewayAPI = Kind{Controller: "gateway-api", Group: "gateway.networking.k8s.io", Generator: ByGatewayAPI, NameSuffix: "-gw", Dedicated: true}

	Kinds = []Kind{Istio, GatewayAPI}
)

var endsInHash = regexp.MustCompile(`(^|-)[0-9a-f]{16}$`)

// CouldName reports whether the kind gives its Routes names like this one.
func (k Kind) CouldName(name string) bool {
	stem, found := strings.CutSuffix(name, k.NameSuffix)
	return found && endsInHash.MatchString(stem)
}

// KindOf returns the kind of Gateway that a generated Route is from, released or not. For any other Route it returns
// the zero Kind. Releasing a Route overwrites the label that says which, and it may be handed back as "ior", so there
// its name decides.
func KindOf(r *Route) Kind {
	label := r.Labels[GeneratedByLabel]
	unclear := label == ByIstio || label == Released
	for _, kind := range Kinds {
		if kind.NameSuffix != "" && (label == kind.Generator || unclear && kind.CouldName(r.Name)) {
			return kind
		}
	}
	if unclear {
		return Istio
	}
	return Kind{}
}

// Generator returns KindOf(r).Generator.
func Generator(r *Route) string { return KindOf(r).Generator }
