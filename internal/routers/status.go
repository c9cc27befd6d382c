package routers

import (
	"encoding/json"
	"fmt"
	"strings"

	routev1 "github.com/openshift/api/route/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/maistra/ior-labelsync/internal/route"
)

// managedRoutes returns the index in changes of each Route that the controller
// keeps in step and that is still there afterwards.
func managedRoutes(changes []route.Change) []int {
	deleted := map[types.NamespacedName]bool{}
	for _, change := range changes {
		if change.Action == route.Delete {
			deleted[change.Before.Key()] = true
		}
	}
	var indexes []int
	for i, change := range changes {
		if change.Cause == route.CauseSync && change.Before != nil && len(change.Before.Status) > 0 && !deleted[change.Before.Key()] {
			indexes = append(indexes, i)
		}
	}
	return indexes
}

// PruneStatus returns changes, and after them one more for each Route whose
// status names a router that it has left. A router never removes its own entry,
// so the Route would go on reading as served there. A nil Set adds nothing.
func (s *Set) PruneStatus(changes []route.Change) []route.Change {
	if s == nil {
		return changes
	}
	for _, i := range managedRoutes(changes) {
		change := changes[i]
		status, left := s.withoutLeft(change.After)
		if len(left) == 0 {
			continue
		}
		after := *change.After
		after.Status = status
		change.Before, change.After = change.After, &after
		change.Cause, change.Reason = route.CauseStaleStatus, "its status still names router "+strings.Join(left, ", ")
		if change.Action == route.Unchanged {
			change.Action = route.Update
			changes[i] = change
		} else {
			changes = append(changes, change)
		}
	}
	return changes
}

// withoutLeft returns r's status without the routers that it has left, and their names.
func (s *Set) withoutLeft(r *route.Route) (json.RawMessage, []string) {
	var left []string
	for _, entry := range route.AdmissionsOf(r) {
		if s.HasLeft(r, entry.Router) {
			left = append(left, entry.Router)
		}
	}
	if len(left) == 0 {
		return nil, nil
	}
	status, ok := route.StatusKeeping(r, func(router string) bool { return !s.HasLeft(r, router) })
	if !ok {
		return nil, nil
	}
	return status, left
}

// Rejections returns a warning for each of the controller's Routes that a router
// has not admitted. With a Set, a router that the Route has left does not count.
// Call it before PruneStatus.
func (s *Set) Rejections(changes []route.Change) []route.Warning {
	var warnings []route.Warning
	for _, i := range managedRoutes(changes) {
		r := changes[i].After
		var verdicts []string
		for _, entry := range route.AdmissionsOf(r) {
			if entry.Rejection != nil && (s == nil || !s.HasLeft(r, entry.Router)) {
				verdicts = append(verdicts, describeRejection(entry.Router, entry.Rejection))
			}
		}
		if len(verdicts) > 0 {
			host := changes[i].Host
			if host == "" {
				host = route.ServedHost(route.SpecOf(r))
			}
			warnings = append(warnings, route.Warning{
				Reason: route.ReasonNotAdmitted, Host: host,
				Message: fmt.Sprintf("Route %s is not served by %s", r.Key(), strings.Join(verdicts, ", nor by ")),
				Remedy:  "`ior explain` says what to do",
			})
		}
	}
	return warnings
}

func describeRejection(router string, rejection *routev1.RouteIngressCondition) string {
	message := rejection.Message
	if rejection.Reason == route.HostAlreadyClaimed {
		// The router's own words name the other Route, which may be another tenant's.
		message = "an older Route has the host"
	}
	return route.Printable(fmt.Sprintf("router %.64q (%.64s: %.200s)", router, rejection.Reason, message))
}

// Verdict is what the routers have said of a Route in its status.
type Verdict struct {
	// Admitted names the routers that serve it, in order.
	Admitted []string
	Rejected bool
	// Awaited is set while a router that selects it has said nothing. If the routers are not all known, it is set until one has spoken.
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
