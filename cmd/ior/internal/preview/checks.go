package preview

import (
	"fmt"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/maistra/ior-labelsync/cmd/ior/internal/smcp"
	"github.com/maistra/ior-labelsync/internal/annotation"
	"github.com/maistra/ior-labelsync/pkg/labelsync"
	"github.com/maistra/ior-labelsync/pkg/route"
)

// checkStale is given the plan that the Ingress would have if it opted in.
func (b *builder) checkStale(source Source, plan route.Plan) {
	for _, change := range plan.Changes {
		if labels.Equals(change.Before.Labels, change.After.Labels) {
			continue
		}
		message := fmt.Sprintf(`stale labels %s; annotate %s with %s: "true" to update them`,
			list(differing(change.Before.Labels, change.After.Labels)), source, annotation.ReconcileLabels)
		if move := describeMove(b.routersOf(change.Before), b.routersOf(change.After)); move != "" {
			message += ", and it " + move
		}
		b.find(Finding{Type: StaleLabels, Source: &source, Route: change.Before.Key().String(), Message: message})
	}
}

func (b *builder) checkPolicy() {
	if cp := b.ControlPlane; cp != nil && cp.Policy != nil && !cp.RunsIOR {
		b.find(Finding{Type: IORDisabled, Message: fmt.Sprintf(
			"%s %s sets a policy but leaves IOR off; set spec.gateways.openshiftRoute.enabled: true, unless `ior run` makes the Routes", smcp.Kind, cp.Name)})
	}
	keys := sets.New[string]()
	for name, gateway := range b.Gateways {
		for label := range gateway.Labels {
			if b.inScope(name) {
				keys.Insert(label)
			}
		}
	}
	check := func(list string, patterns []string) {
		for i, pattern := range patterns {
			if !matchesAny(pattern, keys) {
				b.find(Finding{Type: UnusedPattern, Message: fmt.Sprintf("%s[%d] %q matches no label of any Gateway", list, i, pattern)})
			}
		}
	}
	check("include", b.Policy.Block().Include)
	check("exclude", b.Policy.Block().Exclude)
}

func matchesAny(pattern string, keys sets.Set[string]) bool {
	only := labelsync.MustCompile(labelsync.Rules{Include: []string{pattern}}) // the policy has checked it
	for label := range keys {
		if only.Decide(label).Copy {
			return true
		}
	}
	return false
}
