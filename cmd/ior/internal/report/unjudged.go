package report

import (
	"fmt"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/maistra/ior-labelsync/cmd/ior/internal/simulate"
	"github.com/maistra/ior-labelsync/internal/route"
)

// checkUnrendered fails the plan of files that may hold or change a Gateway in a way that was not seen.
func (b *builder) checkUnrendered() {
	files := sets.New(b.Unrendered...)
	if b.Base != nil {
		files.Insert(b.Base.Unrendered...)
	}
	for _, file := range sets.List(files) {
		b.find(Finding{Type: Unjudged, file: file, Message: fmt.Sprintf(
			"%s was not rendered, so the real objects may differ; give a kustomization to -k or --base-kustomize, "+
				"and pipe `oc process` into -f - for a Template", file)})
	}
}

// checkMove compares the routers of a Route with those of its predecessor, which may be nil.
func (b *builder) checkMove(source *simulate.Ref, before, after *route.Route) {
	if before == nil {
		return
	}
	finding := Finding{Type: RouterMove, Source: source, Route: after.Key().String(), Message: b.describeMove(before, after)}
	// --routers=false says that no router selects by label.
	if finding.Message == "" && b.Scope.Routers && (b.After.RoutersAssumed() || b.After.Routers.Incomplete) {
		if changed := b.changedGuards(before, after); changed.Len() > 0 {
			finding.Type, finding.Message = Unjudged,
				fmt.Sprintf("label %s would change, and no router is known, so it may move to another; %s",
					list(changed), b.howToKnowRouters())
		}
	}
	if finding.Message != "" {
		b.find(finding)
	}
}

// changedGuards returns the labels that differ and that a router might select by.
func (b *builder) changedGuards(before, after *route.Route) sets.Set[string] {
	changed := differing(before.Labels, after.Labels)
	for key := range changed {
		if route.IsOwnLabel(key) || b.Trackers.OfLabel(key) != "" {
			changed.Delete(key)
		}
	}
	return changed
}

func (b *builder) howToKnowRouters() string {
	switch {
	case b.UnreadableRouters != "":
		return b.UnreadableRouters
	case b.Live:
		return "set --routers=false if none selects by label"
	}
	return "add the IngressControllers to the input, or set --routers=false if none selects by label"
}
