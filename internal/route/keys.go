package route

import (
	"regexp"

	"k8s.io/apimachinery/pkg/types"
)

// The labels that a generated Route has of its own.
const (
	GeneratedByLabel      = "maistra.io/generated-by"
	GatewayNameLabel      = "maistra.io/gateway-name"
	GatewayNamespaceLabel = "maistra.io/gateway-namespace"
	GatewayVersionLabel   = "maistra.io/gateway-resourceVersion"
)

// The values of GeneratedByLabel.
const (
	// ByIstio marks the Route of an Istio Gateway. Stock IOR has the same value.
	ByIstio = "ior"
	// ByGatewayAPI marks the Route of a Gateway API Gateway.
	ByGatewayAPI = "ior-gateway-api"
	// Released marks a Route that was handed over to someone else.
	Released = "released"
)

// The annotations that a generated Route has of its own. No policy copies them.
const (
	OriginalHostAnnotation = "maistra.io/original-host"
	// HostGeneratedAnnotation is OpenShift's.
	HostGeneratedAnnotation = "openshift.io/host.generated"
	// These two are the ownership record, format version 1.
	CopiedLabelsAnnotation      = "maistra.io/copied-labels"
	CopiedAnnotationsAnnotation = "maistra.io/copied-annotations"
	// TerminationAnnotation holds the TLS termination that was set because the
	// Gateway asked for it, which tells that from one that someone set by hand.
	TerminationAnnotation = "maistra.io/requested-termination"
	// ReplacesAnnotation names the Route that this one was made to take over from.
	ReplacesAnnotation = "maistra.io/replaces"
)

// IsOwnLabel reports whether key is one of the labels above.
func IsOwnLabel(key string) bool {
	return key == GeneratedByLabel || key == GatewayNameLabel || key == GatewayNamespaceLabel || key == GatewayVersionLabel
}

// IsOwnAnnotation reports whether key is one of the annotations above.
func IsOwnAnnotation(key string) bool {
	switch key {
	case OriginalHostAnnotation, HostGeneratedAnnotation, CopiedLabelsAnnotation, CopiedAnnotationsAnnotation, TerminationAnnotation, ReplacesAnnotation:
		return true
	}
	return false
}

// GatewayAPISuffix ends the name of a Gateway API Gateway's Route. The name of
// an Istio Gateway's Route ends in a hexadecimal digit, so the two never meet.
const GatewayAPISuffix = "-gw"

var gatewayAPIName = regexp.MustCompile(`-[0-9a-f]{16}` + GatewayAPISuffix + `$`)

// Generator returns ByIstio or ByGatewayAPI for a generated Route, released or
// not, and "" for any other. Releasing a Route overwrites the label that says
// which, and it may be handed back as "ior", so there its name decides.
func Generator(r *Route) string {
	switch r.Labels[GeneratedByLabel] {
	case ByGatewayAPI:
		return ByGatewayAPI
	case ByIstio, Released:
		if last := len(r.Name) - 1; last > 0 && r.Name[last] == 'w' && gatewayAPIName.MatchString(r.Name) {
			return ByGatewayAPI
		}
		return ByIstio
	}
	return ""
}

// IsReleased reports whether r was handed over to someone else.
func IsReleased(r *Route) bool { return r.Labels[GeneratedByLabel] == Released }

// GatewayOf returns the Gateway that r's labels name, if r is marked as made by
// generator. Anyone can write those labels, so this is a claim and not a proof.
func GatewayOf(r *Route, generator string) (types.NamespacedName, bool) {
	gateway := types.NamespacedName{Namespace: r.Labels[GatewayNamespaceLabel], Name: r.Labels[GatewayNameLabel]}
	return gateway, gateway.Namespace != "" && gateway.Name != "" && Generator(r) == generator
}
