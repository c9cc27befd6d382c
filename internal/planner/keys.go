package planner

import (
	"golang.org/x/exp/maps"
	"golang.org/x/exp/slices"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/maistra/ior-labelsync/internal/kube"
	"github.com/maistra/ior-labelsync/internal/route"
	"github.com/maistra/ior-labelsync/pkg/labelsync"
)

// keys is the work of giving one Route the labels and annotations that its Gateway and its rule ask for.
//
// A rule's keys are synced as copies are, so an edit to one is undone. They are then listed in route.RuleKeysAnnotation
// and not among the copies, so that without its rule such a key is an addition, and stays.
type keys struct {
	*view
	row  *row
	want *route.Route
	// pinned is set if no guard may follow the Gateway to a value that could open the host.
	pinned bool

	copies route.Copies
	// wasRuled and ruled hold the rule's keys as they were, and as they will be.
	wasRuled labelsync.Record
	ruled    sets.Set[string]
	// conflicts names the keys for which someone else has another value.
	conflicts sets.Set[string]
}

// copyKeys brings the keys of want in step. It reports false if some annotation had no room.
func (v *view) copyKeys(r *row, want *route.Route, pinned bool) (complete bool) {
	k := &keys{view: v, row: r, want: want, pinned: pinned, copies: v.copiesOn(want), wasRuled: route.RuleKeys(want)}
	k.ruled, k.conflicts = sets.New[string](), sets.New[string]()
	parent := metav1.ObjectMeta{Labels: k.wantedLabels(), Annotations: k.wantedAnnotations()}
	want.Annotations = labels.Merge(want.Annotations, recordOf(k.copies))
	result := v.copier.syncer.Sync(&parent, want)
	for _, conflict := range result.Conflicts {
		k.conflicts.Insert(conflict.Field[:len(conflict.Field)-1] + " " + conflict.Key)
	}
	if k.conflicts.Len() > 0 {
		// The values are left out, since the Gateway's team may not be allowed to read the Route.
		// Removing the key is not advised, since that would open the host for some seconds.
		r.warn(route.ReasonKeyConflict, "have an administrator overwrite its value on the Route, or declare the Route's value in a host rule",
			"someone else has set %s on Route %s, so the value of the Gateway or its rule does not apply", some(k.conflicts), want.Key())
	}

	delete(want.Annotations, route.RuleKeysAnnotation)
	if ruled := k.ruled.UnsortedList(); len(ruled) > 0 {
		want.Annotations[route.RuleKeysAnnotation] = labelsync.NewRecord(ruled...).String()
		for _, record := range []string{route.CopiedLabelsAnnotation, route.CopiedAnnotationsAnnotation} {
			want.Annotations[record] = without(route.ReadRecord(want, record), ruled...).String()
		}
	}
	return len(result.Warnings) == 0
}

// isFresh reports whether this is the host's first Route. That gets the Gateway's labels even if they no longer follow.
func (k *keys) isFresh() bool {
	return k.row.before() == nil && k.row.replaces == nil && !k.row.inherits.Frozen
}

// wantedLabels returns the labels that the Route is to have from its Gateway and its rule.
func (k *keys) wantedLabels() map[string]string {
	r, have := k.row, labels.Set(k.want.Labels)
	orphans := k.orphanedLabels()
	stopped := k.copier.labels.stopped && !k.isFresh()
	wanted, held := k.copier.labels.copiesFor(have, k.copies.Labels, stopped, k.isGuardOf(r.id))
	held = held.Difference(sets.KeySet(r.rule.Labels))
	if held.Len() > 0 {
		r.warn(route.ReasonExposureHeld, remedyForWithheld, "label %s is withheld but stays on Route %s, because %s", some(held), k.want.Key(), k.whyGuards(held))
	}
	if !k.pinned && r.state != dropped && len(r.rule.Labels)+len(orphans) == 0 {
		return wanted
	}

	wanted = labels.Merge(kube.Omit(wanted, orphans...), nil)
	maps.DeleteFunc(wanted, func(key, _ string) bool { return k.pinned && k.Routers.IsGuard(key) })
	for _, key := range k.copies.Labels.Keys() {
		// A dropped Route may yet pass to another Gateway, so it keeps the guards that this one dropped with the host.
		if _, isWanted := wanted[key]; !isWanted && have.Has(key) && (k.pinned || r.state == dropped) && k.Routers.IsGuard(key) {
			wanted[key] = have[key]
		}
	}
	for _, key := range kube.SortedKeys(r.rule.Labels) {
		value := r.rule.Labels[key]
		if asked, isAsked := k.Source.Labels[key]; isAsked && asked != value {
			r.warn(route.ReasonKeyConflict, "remove the label from the Gateway, or give it the rule's value",
				"a host rule sets label %s for host %q, so the Gateway's value is not copied", key, r.Name)
		}
		if wanted[key] = value; !have.Has(key) || have[key] == value || k.copies.Labels.Has(key) {
			k.copies.Labels = with(k.copies.Labels, key)
			k.ruled.Insert(key)
		}
	}
	return wanted
}

const (
	remedyForWithheld = "to let it go, remove it from the Gateway"
	remedyForOrphan   = "declare it in a host rule again, or remove it from the Route to open the host"
)

// orphanedLabels deals with the labels whose rule has gone, and returns those that stay because they are guards.
// The others become copies, and so follow the Gateway from now on.
func (k *keys) orphanedLabels() (orphans []string) {
	for _, key := range k.wasRuled.Keys() {
		value, present := k.want.Labels[key]
		asked, isAsked := k.Source.Labels[key]
		switch {
		case !present || k.copies.Labels.Has(key):
		case isAsked && asked == value || !k.isGuardOf(k.row.id)(key):
			k.copies.Labels = with(k.copies.Labels, key)
		default:
			orphans = append(orphans, key)
		}
	}
	if len(orphans) > 0 {
		k.ruled.Insert(orphans...)
		k.row.warn(route.ReasonExposureHeld, remedyForOrphan, "label %s stays on Route %s, though its host rule has gone", some(sets.New(orphans...)), k.want.Key())
	}
	return orphans
}

// wantedAnnotations returns the annotations that the Route is to have from its Gateway and its rule.
func (k *keys) wantedAnnotations() map[string]string {
	offer := k.copier.annotations
	// A Route without a host gets no new annotation.
	stopped := offer.stopped && k.row.before() != nil || k.row.state == dropped || k.row.state == stranded
	wanted, _ := offer.copiesFor(k.want.Annotations, k.copies.Annotations, stopped, func(string) bool { return false })
	wanted = labels.Merge(kube.Pick(wanted, func(key string) bool { return !route.IsAllowlist(key) && !offer.unreadable.Has(key) }), k.wantedAllowlist(stopped))
	for key := range offer.unreadable {
		if last, present := k.want.Annotations[key]; present && k.copies.Annotations.Has(key) && !hasControlCharacter(last) {
			wanted[key] = last
		}
	}
	return wanted
}

// isGuardOf returns a test of whether a label is a guard on the Routes of a host. One that has been held because a router
// selected by it stays a guard without that router, which may return.
func (v *view) isGuardOf(id string) func(key string) bool {
	return func(key string) bool { return v.Routers.IsGuard(key) || v.wasGuard(id, key) }
}

func (v *view) wasGuard(id, key string) bool {
	return v.Routers != nil && slices.ContainsFunc(v.memoriesOf(id), func(m route.Memory) bool {
		return m.Gateway.Namespace == v.Gateway.Namespace && slices.Contains(m.Guards, key)
	})
}

// whyGuards says why labels are guards.
func (v *view) whyGuards(keys sets.Set[string]) string {
	names := sets.New[string]()
	for key := range keys {
		names.Insert(v.Routers.LookingAt(key)...)
	}
	switch {
	case v.Routers.Incomplete:
		return "a router may select by it: " + v.Routers.Unreadable
	case names.Len() == 0:
		return "a router that may return has selected by it"
	case names.Len() > 1:
		return "routers " + some(names) + " select by it"
	}
	return "router " + some(names) + " selects by it"
}

// kept returns those of r's copies that a new Route for the host would not get, so that the store can bring them back.
func (v *view) kept(r *route.Route, id string) route.Kept {
	k := route.Kept{Frozen: v.Source.FreezeLabels}
	if !k.Frozen && len(v.copier.labels.withheld) == 0 && !v.copier.allowlist.withheld {
		return k
	}
	copies := route.CopiesOn(r, v.Source.Labels, v.Source.Annotations)
	wanted, held := v.copier.labels.copiesFor(r.Labels, copies.Labels, v.copier.labels.stopped, v.isGuardOf(id))
	k.KeptLabels = kube.Pick(wanted, func(key string) bool { return k.Frozen || held.Has(key) })
	k.Guards = kube.Filter(sets.List(held), func(key string) bool { return v.Routers.SelectsBy(key) || v.wasGuard(id, key) })
	k.KeptAnnotations = kube.Pick(r.Annotations, func(key string) bool {
		return v.copier.allowlist.withheld && route.IsAllowlist(key) && copies.Annotations.Has(key)
	})
	return k
}
