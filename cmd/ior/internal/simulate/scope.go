package simulate

import (
	"fmt"

	"github.com/maistra/ior-labelsync/internal/gateway"
	"github.com/maistra/ior-labelsync/internal/planner"
	"github.com/maistra/ior-labelsync/internal/scope"
)

// This file adds to the scope what only the commands know: which namespaces they could read.

// inMesh reports whether the scope flags let the Gateway controllers work in namespace.
func (r *Run) inMesh(namespace string) bool {
	in := r.Meshes.InScope(namespace)
	if _, known := r.Namespaces[namespace]; in && !known && len(r.Scope.NamespaceSelectors) > 0 {
		r.Note("a Namespace that was not read is assumed to match --namespace-selector, unless its name rules that out")
	}
	return in
}

func (c *cluster) Sight(namespace string) planner.Sight {
	switch r, state := c.run, c.kind.meshes.State(namespace); {
	case !r.Live && !r.Scope.Contains(namespace) && c.MeshOf(namespace).Trusted.Has(namespace):
		return planner.Seen // files are judged with their backend, even if --namespaces leaves it out
	case state == scope.Outside:
		return planner.Outside
	case state == scope.Member && (r.Diagnosis || r.WasRead(namespace, c.kind.needs...)):
		return planner.Seen
	}
	return planner.Unseen
}

// whySkipped says why the controller would not plan a Gateway, or returns "".
func (c *cluster) whySkipped(gw *gateway.Source) string {
	why := c.kind.meshes.WhyNotServed(gw.Namespace)
	switch settings := c.MeshOf(gw.Namespace); {
	case why != "":
		return why
	case c.Sight(gw.Namespace) == planner.Unseen:
		why = fmt.Sprintf("namespace %s may not be listed", gw.Namespace)
		c.run.Note("%s, so its Gateways are left out", why)
		return why
	case !gw.InRevision(settings.Revision):
		return "its label istio.io/rev names another revision"
	default:
		return settings.Paused
	}
}
