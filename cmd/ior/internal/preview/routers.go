package preview

import (
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/maistra/ior-labelsync/pkg/route"
)

// checkRouters sets r.Routers, and finds a move. A Route that is only created or
// deleted does not move, but one that takes over from replaced can.
func (b *builder) checkRouters(r *Route, change route.Change, replaced *route.Route) {
	if len(b.Routers) == 0 {
		return
	}
	if change.Action == route.Create {
		change.Before = replaced
	}
	before, after := b.routersOf(change.Before), b.routersOf(change.After)
	r.Routers = &Routers{Before: sets.List(before), After: sets.List(after)}
	if move := describeMove(before, after); move != "" && change.Before != nil && change.After != nil {
		source := r.Source
		b.find(Finding{Type: RouterMove, Source: &source, Route: r.key(), Message: move, FailsCheck: true})
	}
}

// routersOf goes by labels. A Route's status keeps a router that it has left.
func (b *builder) routersOf(r *route.Route) sets.Set[string] {
	names := sets.New[string]()
	if r == nil {
		return names
	}
	namespace, known := b.Namespaces[r.Namespace]
	namespace = labels.Merge(namespace, labels.Set{corev1.LabelMetadataName: r.Namespace})
	for name, router := range b.Routers {
		if !router.Routes.Matches(labels.Set(r.Labels)) {
			continue
		}
		if !known && !router.Namespaces.Empty() {
			b.notes.Insert(fmt.Sprintf("a Namespace that was not read is assumed to match the namespaceSelector of router %q", name))
			names.Insert(name)
		} else if router.Namespaces.Matches(namespace) {
			names.Insert(name)
		}
	}
	return names
}

// describeMove returns "" if the routers stay the same.
func describeMove(before, after sets.Set[string]) string {
	var parts []string
	if left := before.Difference(after); left.Len() > 0 {
		parts = append(parts, "leaves router "+list(left))
	}
	if entered := after.Difference(before); entered.Len() > 0 {
		parts = append(parts, "enters router "+list(entered))
	}
	if after.Len() == 0 && before.Len() > 0 {
		parts = append(parts, "is then on no router")
	}
	return strings.Join(parts, " and ")
}

func list(names sets.Set[string]) string { return strings.Join(sets.List(names), ", ") }
