package route

import (
	"fmt"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/maistra/ior-labelsync/pkg/labelsync"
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
	CopiedLabelsAnnotation      = labelsync.CopiedLabelsAnnotation
	CopiedAnnotationsAnnotation = labelsync.CopiedAnnotationsAnnotation
	// TerminationAnnotation holds the TLS termination that was set because the
	// Gateway asked for it, which tells that from one that someone set by hand.
	TerminationAnnotation = "maistra.io/requested-termination"
	// SuspendedAnnotation holds someone else's TLS termination, such as "edge" or
	// "edge,Redirect", for as long as it does not suit the Gateway's server.
	SuspendedAnnotation = "maistra.io/suspended-termination"
	// RuleKeysAnnotation lists the labels that came from a host rule, and AllowlistAnnotation if the list did.
	RuleKeysAnnotation = "maistra.io/rule-keys"
	// SharedGuardsAnnotation has a hash of each added guard that the Route shares with its host's other Routes.
	SharedGuardsAnnotation = "maistra.io/shared-guards"
	// ReplacesAnnotation names the Route that this one was made to take over from.
	ReplacesAnnotation = "maistra.io/replaces"
)

// OwnLabels and OwnAnnotations list the keys above.
var (
	OwnLabels      = sets.New(GeneratedByLabel, GatewayNameLabel, GatewayNamespaceLabel, GatewayVersionLabel)
	OwnAnnotations = sets.New(OriginalHostAnnotation, HostGeneratedAnnotation, CopiedLabelsAnnotation, CopiedAnnotationsAnnotation,
		TerminationAnnotation, SuspendedAnnotation, RuleKeysAnnotation, SharedGuardsAnnotation, ReplacesAnnotation)
)

// IsOwnLabel reports whether key is one of OwnLabels.
func IsOwnLabel(key string) bool { return OwnLabels.Has(key) }

// IsOwnAnnotation reports whether key is one of OwnAnnotations.
func IsOwnAnnotation(key string) bool { return OwnAnnotations.Has(key) }

// HasAllowlist reports whether annotations have an allowlist, under either name.
func HasAllowlist(annotations map[string]string) bool {
	return annotations[AllowlistAnnotation] != "" || annotations[WhitelistAnnotation] != ""
}

var (
	trackingLabels      = labelsync.MustCompile(labelsync.Rules{Tracking: labelsync.TrackingLabels()})
	trackingAnnotations = labelsync.MustCompile(labelsync.Rules{Tracking: labelsync.TrackingAnnotations()})
)

// IsTrackingLabel reports whether a deployment tool claims objects by this label.
func IsTrackingLabel(key string) bool { return !trackingLabels.Decide(key).Copy }

// IsTrackingAnnotation is IsTrackingLabel for an annotation.
func IsTrackingAnnotation(key string) bool { return !trackingAnnotations.Decide(key).Copy }

// IsReleased reports whether r was handed over to someone else.
func IsReleased(r *Route) bool { return r.Labels[GeneratedByLabel] == Released }

// GatewayOf returns the Gateway that r's labels name, if r is marked as made by
// generator. Anyone can write those labels, so this is a claim and not a proof.
func GatewayOf(r *Route, generator string) (types.NamespacedName, bool) {
	gateway := types.NamespacedName{Namespace: r.Labels[GatewayNamespaceLabel], Name: r.Labels[GatewayNameLabel]}
	return gateway, gateway.Namespace != "" && gateway.Name != "" && Generator(r) == generator
}

// ReconcileLabelsAnnotation says whether the labels of existing Routes follow their source.
const ReconcileLabelsAnnotation = "route.openshift.io/reconcile-labels"

// BoolAnnotation returns the annotation's value, or whenAbsent. A value that is no
// boolean counts as false, and gives a warning.
func BoolAnnotation(annotations map[string]string, key string, whenAbsent bool) (bool, []Warning) {
	text, ok := annotations[key]
	if !ok {
		return whenAbsent, nil
	}
	value, err := strconv.ParseBool(strings.TrimSpace(text))
	if err != nil {
		return false, []Warning{{
			Reason:  ReasonInvalidAnnotation,
			Message: fmt.Sprintf(`annotation %s is %.64q, which counts as false; set it to "true" or "false"`, key, text),
		}}
	}
	return value, nil
}
