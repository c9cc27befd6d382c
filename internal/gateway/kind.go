package gateway

import "github.com/maistra/ior-labelsync/internal/route"

// Kind holds all that the planner needs to know of a kind of Gateway.
type Kind struct {
	// Generator marks the kind's Routes, and NameSuffix ends their names.
	Generator, NameSuffix string
	// Dedicated is set if each Gateway has a Service of its own, in its namespace, with
	// a port for each server's number. Otherwise a Gateway selects Pods, which it may share.
	Dedicated bool
}

// The kinds.
var (
	Istio = Kind{Generator: route.ByIstio}
	API   = Kind{Generator: route.ByGatewayAPI, NameSuffix: route.GatewayAPISuffix, Dedicated: true}
)

// KindOf returns the kind whose Routes are marked as made by generator.
func KindOf(generator string) Kind {
	if generator == API.Generator {
		return API
	}
	return Istio
}
