package routers

import (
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
	for _, entry := range route.AdmissionsOf(r) {
		switch {
		case s != nil && s.HasLeft(r, entry.Router):
		case entry.Rejection != nil:
			heard.Insert(entry.Router)
			v.Rejected = true
		case entry.Admitted:
			heard.Insert(entry.Router)
			admitted.Insert(entry.Router)
		}
	}
	v.Admitted = sets.List(admitted)
	v.Awaited = heard.Len() == 0 && (s == nil || s.Incomplete) || s != nil && !heard.IsSuperset(s.Selecting(r))
	return v
}
