package report

import (
	"fmt"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/maistra/ior-labelsync/cmd/ior/internal/input"
	"github.com/maistra/ior-labelsync/cmd/ior/internal/simulate"
	"github.com/maistra/ior-labelsync/internal/gateway"
	"github.com/maistra/ior-labelsync/internal/ingress"
	"github.com/maistra/ior-labelsync/internal/kube"
	"github.com/maistra/ior-labelsync/internal/policy"
	"github.com/maistra/ior-labelsync/internal/route"
)

// gap is something that bears on hosts, and that a Run leaves out or has to guess.
type gap struct {
	Finding
	// id is the same on both sides of a change, and so is digest unless the change edits the thing.
	id     string
	digest input.Digest
	// object is set if the gap is about one.
	object input.Object
	// ifChanged is set for a gap that matters only when a change edits it.
	ifChanged bool
}

// checkUnjudged keeps the gate from passing what it has not seen. With a base, a gap stands unless the change edits it.
func (b *builder) checkUnjudged() {
	var earlier []gap
	if b.Earlier != nil {
		earlier = gapsIn(b.Earlier)
	}
	version := func(g gap) string { return g.id + string(g.digest[:]) }
	versions, found := sets.New(kube.Map(earlier, version)...), sets.New[string]()
	for _, g := range gapsIn(b.Run) {
		g.Standing = g.digest != input.Digest{} && versions.Has(version(g))
		if !g.ifChanged || b.Earlier != nil && !g.Standing {
			b.find(g.Finding)
		}
		found.Insert(g.id)
	}
	// What the base leaves out cannot be compared with what the change makes of it.
	for _, g := range earlier {
		if unedited := g.digest != (input.Digest{}) && b.Manifests[g.object].Digest == g.digest; !found.Has(g.id) && !unedited {
			g.Message, g.err = "in the base, "+g.Message, nil
			b.find(g.Finding)
		}
	}
}

func gapsIn(run *simulate.Run) (gaps []gap) {
	add := func(g gap, format string, args ...any) {
		g.Type, g.Message = Unjudged, fmt.Sprintf(format, args...)
		gaps = append(gaps, g)
	}
	for _, o := range run.Omissions {
		add(gap{Finding: Finding{file: o.File, err: o.Err}, id: o.Name, digest: o.Digest, ifChanged: o.IfChanged}, "%s %s", o.File, o.Why)
	}
	for _, plan := range run.Plans {
		if plan.Gateway == nil {
			continue
		}
		kind := schema.GroupKind{Group: kube.Or(plan.Ref.Group, gateway.IstioResource.Group), Kind: plan.Ref.Kind}
		object := input.Object{GroupKind: kind, NamespacedName: plan.Gateway.Key()}
		manifest := run.Manifests[object]
		switch g := (gap{Finding: Finding{Source: &plan.Ref}, id: fmt.Sprint(plan.Ref.Group, plan.Ref), digest: manifest.Digest, object: object}); {
		case manifest.NoNamespace:
			add(g, "its manifest names no namespace, which decides its mesh, its rules and the hosts that it owns; give one with -n")
		// On a cluster, a Gateway that is in no mesh is known to get nothing.
		case plan.Skipped != "" && (!run.Live || run.Meshes.Settings(object.Namespace).Paused != ""):
			add(g, "it is skipped, because %s", plan.Skipped)
		}
	}
	if run.After.Routers.SelectsByNamespace() || len(run.Rules.List()) > 0 {
		for _, name := range simulate.Sorted(run.Routes) {
			object := input.Object{GroupKind: schema.GroupKind{Group: route.Resource.Group, Kind: "Route"}, NamespacedName: name}
			if manifest := run.Manifests[object]; manifest.NoNamespace {
				add(gap{Finding: Finding{Route: name.String()}, id: "Route " + name.String(), digest: manifest.Digest, object: object},
					"its manifest names no namespace, which can decide its routers and its rules; give one with -n")
			}
		}
	}

	rules := &simulate.Ref{Kind: "ConfigMap", Namespace: run.ControllerNamespace, Name: policy.HostRulesConfigMap}
	if run.UnknownRules != "" {
		add(gap{Finding: Finding{Source: rules}, id: rules.String()}, "the host rules are not known: %s", run.UnknownRules)
	} else if run.UnknownStore != "" && len(run.Gateways)+len(run.APIGateways) > 0 {
		add(gap{Finding: Finding{file: "configmaps"}}, "the guards that hosts had before are not known: %s", run.UnknownStore)
	}
	for _, resource := range []input.Resource{gateway.IstioResource, input.APIGateways, ingress.Resource, route.Resource, kube.Services, kube.Pods} {
		if run.Refused.Has(resource) && run.Unread[resource].Len() > 0 {
			name := resource.GroupResource().String()
			add(gap{Finding: Finding{file: name}}, "you may not list %s in every namespace of the scope; --namespaces and --controllers narrow it", name)
		}
	}
	return gaps
}
