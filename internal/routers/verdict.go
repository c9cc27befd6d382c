package routers

import (
	routev1 "github.com/openshift/api/route/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/maistra/ior-labelsync/internal/route"
)

// Verdict is what the routers have said of a Route in its status.
type Verdict struct {
	// Admitted names the routers that serve it, in order.
	Admitted []string
	Rejected bool
	// Awaited is set while a router that selects it has said nothing, or none has and the routers are not all known.
	Awaited bool
}

// VerdictOn leaves out the routers that r is known to have left. s may be nil.
func (s *Set) VerdictOn(r *route.Route) (v Verdict) {
	admitted, heard := sets.New[string](), sets.New[string]()
	for _, entry := range route.StatusOf(r).Ingress {
		switch {
		case s != nil && s.HasLeft(r, entry.RouterName):
		case route.Rejection(entry) != nil:
			heard.Insert(entry.RouterName)
			v.Rejected = true
		case admits(entry):
			heard.Insert(entry.RouterName)
			admitted.Insert(entry.RouterName)
		}
	}
	v.Admitted = sets.List(admitted)
	v.Awaited = heard.Len() == 0 && (s == nil || s.Incomplete) || s != nil && !heard.IsSuperset(s.Selecting(r))
	return v
}

func admits(entry routev1.RouteIngress) bool {
	for _, condition := range entry.Conditions {
		if condition.Type == routev1.RouteAdmitted && condition.Status == corev1.ConditionTrue {
			return true
		}
	}
	return false
}
