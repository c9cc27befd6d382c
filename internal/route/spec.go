package route

import (
	"bytes"
	"encoding/json"
	"strings"

	routev1 "github.com/openshift/api/route/v1"
	"golang.org/x/exp/slices"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/maistra/ior-labelsync/internal/kube"
)

// StatusOf reads r's status. A field that does not fit its type stays empty.
func StatusOf(r *Route) (status routev1.RouteStatus) {
	if len(r.Status) > 0 {
		_ = json.Unmarshal(r.Status, &status)
	}
	return status
}

// RootPath lets a plain Route share its host with a passthrough one: a router serves two Routes for one host only if
// their paths differ.
const RootPath = "/"

// LimitingPath returns the path that a Route is limited to, or "" if it takes them all.
func LimitingPath(spec routev1.RouteSpec) string {
	if spec.Path == RootPath {
		return ""
	}
	return spec.Path
}

// WildcardPrefix takes the place of "*." in the host of a generated wildcard Route.
const WildcardPrefix = "wildcard."

// IsWildcard reports whether a Route serves every host of its domain.
func IsWildcard(spec routev1.RouteSpec) bool {
	return spec.WildcardPolicy == routev1.WildcardPolicySubdomain
}

// ServiceOf returns the Service that r leads to.
func ServiceOf(r *Route) types.NamespacedName {
	return types.NamespacedName{Namespace: r.Namespace, Name: SpecOf(r).To.Name}
}

// HostAlreadyClaimed is a router's reason for rejecting the younger of two Routes with one host.
const HostAlreadyClaimed = "HostAlreadyClaimed"

// IsHostClaimed reports whether some router has rejected r with HostAlreadyClaimed.
func IsHostClaimed(r *Route) bool {
	if !bytes.Contains(r.Status, []byte(HostAlreadyClaimed)) {
		return false // this is asked at every event, and spares nearly all the decoding
	}
	return slices.ContainsFunc(AdmissionsOf(r), func(a Admission) bool { return a.Rejection != nil && a.Rejection.Reason == HostAlreadyClaimed })
}

// Rejection returns the condition by which a router's status entry says that
// the router does not serve the Route, or nil.
func Rejection(entry routev1.RouteIngress) *routev1.RouteIngressCondition {
	for i, condition := range entry.Conditions {
		if condition.Type == routev1.RouteAdmitted && condition.Status == corev1.ConditionFalse {
			return &entry.Conditions[i]
		}
	}
	return nil
}

// HostOf returns the name under which the Routes for one host find each other:
// spec.host, or GeneratedHost for a Route whose host OpenShift makes up.
func HostOf(r *Route) string {
	if original := r.Annotations[OriginalHostAnnotation]; original == "*" || strings.HasSuffix(original, "/*") {
		return GeneratedHost(r.Labels[GatewayNamespaceLabel])
	}
	return SpecOf(r).Host
}

// GeneratedHost stands for the hosts that OpenShift makes up for the Gateways of one namespace.
func GeneratedHost(gatewayNamespace string) string { return gatewayNamespace + "/*" }

// HostnameFor returns the name that a Gateway has for a result of HostOf.
func HostnameFor(host string) string {
	if domain, wildcard := strings.CutPrefix(host, WildcardPrefix); wildcard {
		return "*." + domain
	} else if strings.HasSuffix(host, "/*") {
		return "*"
	}
	return host
}

// ServicesOf returns the distinct Services that routes lead to.
func ServicesOf(routes []*Route) []types.NamespacedName {
	return kube.Distinct(kube.Map(routes, ServiceOf))
}
