package routers

import (
	"context"
	"fmt"
	"strings"

	"golang.org/x/exp/slices"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/maistra/ior-labelsync/internal/kube"
	"github.com/maistra/ior-labelsync/internal/route"
)

// managedRoutes returns the index in changes of each Route that the controller
// keeps in step and that is still there afterwards.
func managedRoutes(changes []route.Change) (indexes []int) {
	deleted := map[kube.Key]bool{}
	for _, change := range changes {
		if change.Action == route.Delete {
			deleted[change.Before.Key()] = true
		}
	}
	for i, change := range changes {
		if change.Cause == route.CauseSync && change.Before != nil && len(change.Before.Status) > 0 && !deleted[change.Before.Key()] {
			indexes = append(indexes, i)
		}
	}
	return indexes
}

// entriesOf divides r's status into the entries that count, and the names of the routers that r is known to have left.
func (s *Set) entriesOf(r *route.Route) (current []route.Admission, left []string) {
	for _, entry := range route.AdmissionsOf(r) {
		if s.HasLeft(r, entry.Router) {
			left = append(left, entry.Router)
		} else {
			current = append(current, entry)
		}
	}
	return current, left
}

// FollowStatus adds to plan what the status of its Routes calls for: a warning for each rejection and, with a reader,
// the removal of stale entries. An entry is removed only if a live read agrees. After an error the plan can still be
// used, and lacks only those removals.
func FollowStatus(ctx context.Context, reader Reader, plan *route.Plan) error {
	cached, namespaces := Cached(reader), sets.New[string]()
	plan.Warnings = append(plan.Warnings, cached.Rejections(plan.Changes)...)
	for _, i := range managedRoutes(plan.Changes) {
		if _, left := cached.entriesOf(plan.Changes[i].After); len(left) > 0 {
			namespaces.Insert(plan.Changes[i].After.Namespace)
		}
	}
	if namespaces.Len() == 0 {
		return nil
	}
	current, err := reader.Live(ctx, namespaces.UnsortedList())
	if err == nil {
		plan.Changes = current.PruneStatus(plan.Changes)
	}
	return err
}

// PruneStatus returns changes, and after them one more for each Route whose
// status names a router that it has left. A router never removes its own entry,
// so the Route would go on reading as served there. A nil Set adds nothing.
func (s *Set) PruneStatus(changes []route.Change) []route.Change {
	for _, i := range managedRoutes(changes) {
		change := changes[i]
		_, left := s.entriesOf(change.After)
		if len(left) == 0 {
			continue
		}
		after, readable := *change.After, false
		after.Status, readable = route.StatusKeeping(change.After, func(router string) bool { return !slices.Contains(left, router) })
		change.Before, change.After = change.After, &after
		change.Cause, change.Reason = route.CauseStaleStatus, "its status still names router "+strings.Join(left, ", ")
		switch {
		case !readable:
		case change.Action == route.Unchanged:
			change.Action = route.Update
			changes[i] = change
		default:
			changes = append(changes, change)
		}
	}
	return changes
}

// Rejections returns a warning for each of the controller's Routes that a router
// has not admitted. With a Set, a router that the Route has left does not count.
// Call it before PruneStatus.
func (s *Set) Rejections(changes []route.Change) (warnings []route.Warning) {
	for _, i := range managedRoutes(changes) {
		r := changes[i].After
		entries, _ := s.entriesOf(r)
		if verdicts := kube.Map(kube.Filter(entries, isRejection), describeRejection); len(verdicts) > 0 {
			warnings = append(warnings, route.Warning{
				Reason: route.ReasonNotAdmitted, Host: kube.Or(changes[i].Host, route.ServedHost(route.SpecOf(r))),
				Message: fmt.Sprintf("Route %s is not served by %s", r.Key(), strings.Join(verdicts, ", nor by ")),
				Remedy:  "`ior explain` says what to do",
			})
		}
	}
	return warnings
}

func isRejection(entry route.Admission) bool { return entry.Rejection != nil }

func describeRejection(entry route.Admission) string {
	reason, message := entry.Rejection.Reason, entry.Rejection.Message
	if reason == route.HostAlreadyClaimed {
		// The router's own words name the other Route, which may be another tenant's.
		message = "an older Route has the host"
	}
	return route.Printable(fmt.Sprintf("router %.64q (%.64s: %.200s)", entry.Router, reason, message))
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
	entries, _ := s.entriesOf(r)
	admitted, rejected := sets.New[string](), sets.New[string]()
	for _, entry := range entries {
		if isRejection(entry) {
			rejected.Insert(entry.Router)
		} else if entry.Admitted {
			admitted.Insert(entry.Router)
		}
	}
	heard := admitted.Union(rejected)
	v.Admitted, v.Rejected = sets.List(admitted), rejected.Len() > 0
	v.Awaited = heard.Len() == 0 && (s == nil || s.Incomplete) || s != nil && !heard.IsSuperset(s.Selecting(r))
	return v
}
