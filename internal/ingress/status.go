package ingress

import (
	"context"
	"encoding/json"
	"strings"

	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/maistra/ior-labelsync/internal/engine"
	"github.com/maistra/ior-labelsync/internal/kube"
	"github.com/maistra/ior-labelsync/internal/route"
	"github.com/maistra/ior-labelsync/internal/routers"
)

// pruneStatus returns the update that takes out of an Ingress's status the routers that its Routes have all left, or
// nil. OpenShift adds a router there once it admits a Route, and removes it only when it deletes that Route itself.
func (r *reconciler) pruneStatus(ctx context.Context, cached *kube.Document, routes []*route.Route) (*engine.StatusUpdate, error) {
	if _, left := withoutLeft(cached, routes, routers.Cached(r.routers)); len(left) == 0 {
		return nil, nil
	}
	set, err := r.routers.Live(ctx, []string{cached.Namespace})
	if err != nil {
		return nil, err
	}
	status, left := withoutLeft(cached, routes, set)
	if len(left) == 0 {
		return nil, nil
	}
	ingress := *cached
	ingress.Status, err = json.Marshal(status)
	return &engine.StatusUpdate{Resource: Resource, Object: &ingress, Change: strings.Join(left, " ")}, err
}

// withoutLeft returns the Ingress's status without the routers that routes have all left, and their hostnames.
func withoutLeft(ingress *kube.Document, routes []*route.Route, set *routers.Set) (status networkingv1.IngressStatus, left []string) {
	enabled, _ := optedIn(ingress)
	if !enabled || set == nil || len(routes) == 0 || json.Unmarshal(ingress.Status, &status) != nil {
		return status, nil
	}
	gone := sets.New[string]()
	for name, router := range set.Routers {
		if router.Domain != "" && haveAllLeft(routes, name, set) {
			gone.Insert("router-" + name + "." + router.Domain) // as the ingress operator names it
		}
	}
	var kept []networkingv1.IngressLoadBalancerIngress
	for _, entry := range status.LoadBalancer.Ingress {
		if gone.Has(entry.Hostname) {
			left = append(left, entry.Hostname)
		} else {
			kept = append(kept, entry)
		}
	}
	status.LoadBalancer.Ingress = kept
	return status, left
}

// haveAllLeft reports whether a router selects none of routes, and is in none's status. OpenShift would copy it from there again.
func haveAllLeft(routes []*route.Route, router string, set *routers.Set) bool {
	for _, r := range routes {
		if !set.HasLeft(r, router) {
			return false
		}
		for _, entry := range route.AdmissionsOf(r) {
			if entry.Router == router {
				return false
			}
		}
	}
	return true
}
