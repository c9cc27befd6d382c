package report

import (
	"fmt"
	"strings"

	"golang.org/x/exp/maps"
	"golang.org/x/exp/slices"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/maistra/ior-labelsync/cmd/ior/internal/explain"
	"github.com/maistra/ior-labelsync/cmd/ior/internal/simulate"
	"github.com/maistra/ior-labelsync/internal/ingress"
	"github.com/maistra/ior-labelsync/internal/kube"
	"github.com/maistra/ior-labelsync/internal/planner"
	"github.com/maistra/ior-labelsync/internal/policy"
	"github.com/maistra/ior-labelsync/internal/route"
	"github.com/maistra/ior-labelsync/internal/routers"
	"github.com/maistra/ior-labelsync/pkg/labelsync"
)

// builder judges one Run. This file has its checks of each plan, each Route and the policy. Those of each host are in
// hosts.go and served.go.
type builder struct {
	*simulate.Run
	Options
	findings []Finding
	// said holds the messages of the findings that findOnce has added.
	said sets.Set[string]
	// sources holds the Gateway or Ingress of each Route that has one.
	sources map[key]*simulate.Ref
	// predecessors holds, by the name of each Route, how it is now or the one whose place it takes.
	predecessors map[key]*route.Route
	// hosts is what explain says of each host afterwards, and earlierHosts what it says in the base.
	hosts, earlierHosts []explain.Host
}

func newBuilder(run *simulate.Run, options Options) *builder {
	b := &builder{
		Run: run, Options: options, hosts: explain.Hosts(run),
		said: sets.New[string](), sources: map[key]*simulate.Ref{}, predecessors: predecessorsIn(run),
	}
	for name, r := range run.Before.Routes {
		// An Ingress that is gone has no plan, since its Routes go with it.
		if owner, owned := ingress.OwnerOf(r); owned {
			b.sources[name] = &simulate.Ref{Kind: "Ingress", Namespace: owner.Namespace, Name: owner.Name}
		}
	}
	for _, plan := range run.Plans {
		for _, change := range plan.Changes {
			b.sources[change.Route().Key()] = &plan.Ref
			if change.Replaces != nil {
				b.predecessors[change.After.Key()] = run.Before.Routes[change.Replaces.Key()]
			}
		}
	}
	return b
}

// predecessorsIn follows each Route back to the one that it is, or else to one that has gone and had its address or host.
func predecessorsIn(run *simulate.Run) map[key]*route.Route {
	gone, predecessors := map[simulate.Address]*route.Route{}, maps.Clone(run.Before.Routes)
	for _, name := range simulate.Sorted(run.Before.Routes) {
		if old := run.Before.Routes[name]; run.After.Routes[name] == nil {
			address := simulate.AddressOf(run.Before.Routers, old)
			gone[address] = old
			gone[simulate.Address{Host: address.Host}] = kube.Or(gone[simulate.Address{Host: address.Host}], old)
		}
	}
	for name, r := range run.After.Routes {
		if run.Before.Routes[name] == nil && len(gone) > 0 {
			address := simulate.AddressOf(run.After.Routers, r)
			predecessors[name] = kube.Or(gone[address], gone[simulate.Address{Host: address.Host}])
		}
	}
	return predecessors
}

// check finds all but what could not be judged.
func (b *builder) check() {
	for _, plan := range b.Plans {
		b.checkPlan(plan)
	}
	for _, name := range simulate.Sorted(b.After.Routes) {
		r := b.After.Routes[name]
		b.checkMove(r)
		b.checkAdmission(r)
		b.checkOthersGuards(r)
		for _, warning := range b.RouteWarnings[name] {
			b.findFor(r, warning.Reason, "%s", warning)
		}
	}
	b.checkHosts()
	b.checkServed()
	b.checkGateways()
	b.checkPolicy()
}

// find adds a finding, and returns it for the caller to complete.
func (b *builder) find(f Finding) *Finding {
	b.findings = append(b.findings, f)
	return &b.findings[len(b.findings)-1]
}

// findFor adds a finding about a Route.
func (b *builder) findFor(r *route.Route, findingType, format string, args ...any) *Finding {
	return b.find(Finding{Type: findingType, Source: b.sourceOf(r), Route: r.Key().String(), Message: fmt.Sprintf(format, args...)})
}

// findOnce adds a finding about a host, unless another of its routers or Routes has given the same message.
func (b *builder) findOnce(f Finding) {
	if !b.said.Has(f.Message) {
		b.said.Insert(f.Message)
		b.find(f)
	}
}

// sourceOf returns the Gateway or Ingress of a Route from before or after, or nil if no plan has the Route.
func (b *builder) sourceOf(r *route.Route) *simulate.Ref {
	source := b.sources[r.Key()]
	// A Route can pass from one Gateway to another in place.
	if name, named := route.GatewayOf(r, route.Generator(r)); named && source != nil && source.Kind == "Gateway" {
		return &simulate.Ref{Kind: source.Kind, Group: source.Group, Namespace: name.Namespace, Name: name.Name}
	}
	return source
}

// ownerOf returns a Route's source, or else the Route itself.
func (b *builder) ownerOf(r *route.Route) *simulate.Ref {
	return kube.Or(b.sourceOf(r), &simulate.Ref{Kind: "Route", Namespace: r.Namespace, Name: r.Name})
}

func (b *builder) rulesFor(r *route.Route) policy.HostSettings {
	return b.Rules.For(planner.HostForRules(r), b.ownerOf(r).Namespace)
}

func list(names sets.Set[string]) string { return strings.Join(sets.List(names), ", ") }

func (b *builder) checkPlan(plan *simulate.Plan) {
	seen := sets.New[key]()
	for _, change := range plan.Changes {
		// A Route can have two changes. The first says how it is today, and the last how it ends.
		name := change.Route().Key()
		if !seen.Has(name) && change.Before != nil {
			b.checkTracking(plan, change.Before, PrunableToday)
		}
		seen.Insert(name)
		if change.After != nil && change.After == b.After.Routes[name] {
			b.checkTracking(plan, change.After, TrackingKey)
			b.checkUpgrade(plan, change)
		}
	}
	for _, change := range plan.IfOptedIn {
		if stale := differing(change.Before.Labels, change.After.Labels); stale.Len() > 0 {
			b.findFor(change.Before, StaleLabels, `stale labels %s; annotate %s with %s: "true" to update them%s`,
				list(stale), plan.Ref, route.ReconcileLabelsAnnotation, b.describeMove(", and it ", change.Before, change.After))
		}
	}
	for _, warning := range plan.Warnings {
		b.find(Finding{Type: warning.Reason, Source: &plan.Ref, Message: warning.String()})
	}
}

// checkTracking finds the tools that claim r by its keys. findingType says whether r is as it is today, or as it would be.
func (b *builder) checkTracking(plan *simulate.Plan, r *route.Route, findingType string) {
	if route.IsReleased(r) {
		return // it is meant to be some tool's
	}
	labelKeys, annotationKeys := maps.Keys(r.Labels), maps.Keys(r.Annotations)
	for _, t := range b.Trackers {
		keys, effect := sets.New(kube.Filter(labelKeys, t.HasLabel)...), t.Effect
		// Some tools delete nothing by their annotations alone.
		harmless := keys.Len() == 0 && t.AnnotationEffect != ""
		if harmless {
			effect = t.AnnotationEffect
		}
		if plan.Ingress == nil && (harmless || t.AnnotationEffect == "") {
			keys.Insert(kube.Filter(annotationKeys, t.HasAnnotation)...)
		}
		switch {
		case keys.Len() == 0:
		// OpenShift copies every key to an Ingress's Route, and gives it an owner. Only kubectl prunes an object that has one.
		case plan.Ingress != nil && t.Name != "kubectl":
		case findingType == TrackingKey && t.Custom:
			b.findFor(r, findingType, "would carry %s, so %s %s; add the key to the policy's exclude", list(keys), t.Name, effect)
		case findingType == TrackingKey:
			b.findFor(r, findingType, "would carry %s, so %s %s", list(keys), t.Name, effect)
		case !harmless:
			b.findFor(r, findingType, "carries %s, so %s %s", list(keys), t.Name, effect)
		}
	}
}

// checkUpgrade finds the labels that we keep on an opted-in Ingress's Route, and OpenShift 4.21 does not.
func (b *builder) checkUpgrade(plan *simulate.Plan, change route.Change) {
	if plan.Ingress == nil || change.Cause == route.CauseOptedOut {
		return
	}
	if lost := sets.KeySet(change.After.Labels).Difference(sets.KeySet(plan.Ingress.Labels)); lost.Len() > 0 {
		upgraded := *change.After
		upgraded.Labels = plan.Ingress.Labels
		b.findFor(change.After, LostOnUpgrade, "OpenShift 4.21 will remove label %s, which %s lacks%s; to keep a label, put it on the Ingress",
			list(lost), plan.Ref, b.describeMove(", so that the Route ", change.After, &upgraded))
	}
}

// describeMove returns prefix and how the routers change, or "" if they stay the same.
func (b *builder) describeMove(prefix string, before, after *route.Route) string {
	if move := routers.DescribeMove(b.Before.Routers.Selecting(before), b.After.Routers.Selecting(after)); move != "" {
		return prefix + move
	}
	return ""
}

// checkMove compares the routers of a Route with those of its predecessor.
func (b *builder) checkMove(r *route.Route) {
	before := b.predecessors[r.Key()]
	if before == nil {
		return
	}
	if was, is := b.Before.Routers.Selecting(before), b.After.Routers.Selecting(r); !was.Equal(is) {
		b.findMove(r, is.Difference(was), routers.DescribeMove(was, is))
		return
	}
	// --routers=false says that no router selects by label.
	if !b.Scope.Routers || !b.After.RoutersAssumed() && !b.After.Routers.Incomplete {
		return
	}
	changed := kube.Filter(sets.List(differing(before.Labels, r.Labels)), func(key string) bool {
		return !route.IsOwnLabel(key) && b.Trackers.OfLabel(key) == ""
	})
	remedy := "set --routers=false if none selects by label"
	if !b.Live {
		remedy = "add the IngressControllers to the input, or " + remedy
	}
	if len(changed) > 0 {
		b.findFor(r, Unjudged, "label %s would change, and no router is known, so it may move to another; %s",
			strings.Join(changed, ", "), kube.Or(b.UnreadableRouters, remedy))
	}
}

// findMove lets a move pass if a host rule names each router that the Route enters.
func (b *builder) findMove(r *route.Route, entered sets.Set[string], message string) {
	f := b.findFor(r, RouterMove, "%s", message)
	if named := b.rulesFor(r).Routers; named != nil && named.IsSuperset(entered) {
		f.declared, f.Message = true, message+", as a host rule allows"
	}
}

// checkAdmission judges each Route in scope, whoever made it.
func (b *builder) checkAdmission(r *route.Route) {
	if b.sources[r.Key()] == nil && !b.Scope.Contains(r.Namespace) {
		return
	}
	verdicts := b.After.Verdicts()[r.Key()]
	if len(verdicts) == 0 {
		b.findFor(r, NoRouter, "no router selects it; compare its labels, and its namespace's, with the IngressControllers' selectors")
	}
	var rejections []string
	for _, v := range verdicts {
		if !v.Admits() {
			rejections = append(rejections, fmt.Sprintf("router %s would reject %s (%s): %s", v.Router, v.Address, v.Reason, v.Cause))
		}
	}
	if len(rejections) > 0 {
		b.findFor(r, NotAdmitted, "%s", strings.Join(rejections, "; "))
	}
}

// checkOthersGuards judges the guards of a Route that the controller does not write, and so cannot mend or keep.
func (b *builder) checkOthersGuards(r *route.Route) {
	if b.ownerOf(r).Kind == "Gateway" && !route.IsReleased(r) || !b.Scope.Contains(r.Namespace) {
		return
	}
	is := simulate.ExposureOf(r, simulate.AddressOf(b.After.Routers, r).Host)
	if is.AllowlistIgnored && route.HasAllowlist(r.Annotations) {
		b.findFor(r, route.ReasonInvalidAllowlist, "its allowlist may admit everyone, as %s", route.WhyIgnored)
	}
	if before := b.predecessors[r.Key()]; before != nil {
		was := simulate.ExposureOf(before, simulate.AddressOf(b.Before.Routers, before).Host)
		if was.Host == is.Host && is.HasPath(was.Path) && !was.HasPath(is.Path) {
			b.findFor(r, ProtectionLost, "%s would no longer be limited to the path %s", is.Host, was.Path)
		}
	}
}

func (b *builder) checkPolicy() {
	if b.Meshes.Finds() {
		for _, w := range b.Meshes.Warnings() {
			b.find(Finding{Type: w.Reason, Source: refTo(w.On.Object), Message: w.Message})
		}
	}
	if len(b.Scope.Kinds) == 0 {
		return
	}
	labelKeys, annotationKeys := sets.New[string](), sets.New[string]()
	for _, plan := range b.Plans {
		if plan.Gateway != nil && plan.Skipped == "" {
			labelKeys.Insert(maps.Keys(plan.Gateway.Labels)...)
			annotationKeys.Insert(maps.Keys(plan.Gateway.Annotations)...)
		}
	}
	check := func(whose string, labels, annotations policy.Block) {
		b.checkPatterns(whose+"include", labels.Include, "label", labelKeys)
		b.checkPatterns(whose+"exclude", labels.Exclude, "label", labelKeys)
		b.checkPatterns(whose+"copyAnnotations.include", annotations.Include, "annotation", annotationKeys)
		b.checkPatterns(whose+"copyAnnotations.exclude", annotations.Exclude, "annotation", annotationKeys)
	}
	if b.Meshes.HasOnePolicy() {
		check("", b.Meshes.Policy().Block(), b.Meshes.Policy().AnnotationsBlock())
		return
	}
	for _, m := range b.meshes() {
		check(m.ControlPlane.String()+": ", m.Policy, m.AnnotationPolicy)
	}
}

func (b *builder) checkPatterns(field string, patterns []string, noun string, known sets.Set[string]) {
	keys := known.UnsortedList()
	for i, pattern := range patterns {
		only := labelsync.MustCompile(labelsync.Rules{Include: []string{pattern}}) // the policy has checked it
		if !slices.ContainsFunc(keys, func(key string) bool { return only.Decide(key).Copy }) {
			b.find(Finding{Type: UnusedPattern, Message: fmt.Sprintf("%s[%d] %q matches no %s of any Gateway", field, i, pattern, noun)})
		}
	}
}
