// Package report prints a simulate.Run: as the report of `ior plan`, with the findings that its gate judges, as the
// table of `ior list`, and as the manifests of `ior export`.
package report

import (
	"bytes"
	"encoding/json"
	"reflect"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/maistra/ior-labelsync/cmd/ior/internal/simulate"
	"github.com/maistra/ior-labelsync/internal/gateway"
	"github.com/maistra/ior-labelsync/internal/kube"
	"github.com/maistra/ior-labelsync/internal/policy"
	"github.com/maistra/ior-labelsync/internal/route"
)

type key = types.NamespacedName

// Report is the output of `ior plan -o json`. Programs read it: add to its
// fields and values, and never rename or remove one.
type Report struct {
	// Policy is the copyLabels block, and AnnotationPolicy the copyAnnotations block.
	// Where meshes were found, they are the oldest one's, and Meshes has those of each.
	Policy           policy.Block `json:"policy"`
	AnnotationPolicy policy.Block `json:"annotationPolicy"`
	Meshes           []Mesh       `json:"meshes,omitempty"`
	Routes           []Route      `json:"routes"`
	Findings         []Finding    `json:"findings"`
	// Notes say what was assumed or could not be read.
	Notes   []string `json:"notes"`
	Summary Summary  `json:"summary"`
	// BadInput is the fault of the first manifest that cannot be read, unless it is waived or the base has it too.
	BadInput error `json:"-"`
}

// Mesh is a control plane that was found, and the policy that is in force for it.
type Mesh struct {
	ControlPlane     simulate.Ref `json:"controlPlane"`
	Policy           policy.Block `json:"policy"`
	AnnotationPolicy policy.Block `json:"annotationPolicy"`
}

// Route is what happens to one Route.
type Route struct {
	Action    route.Action `json:"action"`
	Cause     route.Cause  `json:"cause"`
	Namespace string       `json:"namespace"`
	Name      string       `json:"name"`
	Source    simulate.Ref `json:"source"`
	// Host is the Gateway's host as written, or else the Route's.
	Host string `json:"host,omitempty"`
	// GeneratedHost is the name that OpenShift gives to the host *.
	GeneratedHost string                `json:"generatedHost,omitempty"`
	Reason        string                `json:"reason,omitempty"`
	Labels        []simulate.Label      `json:"labels"`
	Annotations   []simulate.Annotation `json:"annotations,omitempty"`
	// OtherChanges names the annotations, spec fields, owners and status that an update changes.
	OtherChanges []string `json:"otherChanges,omitempty"`
	// Routers is set if any IngressController is known.
	Routers *Routers `json:"routers,omitempty"`
	// Result is the Route afterwards. A deleted one has none.
	Result *route.Route `json:"result,omitempty"`
}

// Routers names the IngressControllers that select a Route.
type Routers struct {
	Before []string `json:"before"`
	After  []string `json:"after"`
	// Admission holds the answer of each router in After.
	Admission map[string]string `json:"admission"`
}

// Summary counts Routes by action, and the findings that fail --check.
type Summary struct {
	Create    int `json:"create"`
	Update    int `json:"update"`
	Delete    int `json:"delete"`
	Unchanged int `json:"unchanged"`
	Failures  int `json:"failures"`
}

// Options are the flags that bear on a Report but not on the plans.
type Options struct {
	Trackers simulate.Trackers
	Gate     Gate
	// ShowSecrets leaves private keys in the resulting Routes.
	ShowSecrets bool
}

// Build describes and checks the plans of run. It fails only as simulate.New does.
func Build(run *simulate.Run, options Options) (Report, error) {
	b, standing := newBuilder(run, options), sets.New[string]()
	if run.Base != nil {
		// A finding stands if a change that edits nothing would get it too.
		unchanged, err := run.WithoutChange()
		if err != nil {
			return Report{}, err
		}
		base := newBuilder(unchanged, options)
		base.earlierHosts, b.earlierHosts = base.hosts, base.hosts
		base.check()
		standing.Insert(kube.Map(base.findings, Finding.identity)...)
	}
	b.check()
	for i, f := range b.findings {
		b.findings[i].Standing = standing.Has(f.identity())
	}
	b.checkUnjudged()

	report := Report{
		Policy: run.Meshes.Policy().Block(), AnnotationPolicy: run.Meshes.Policy().AnnotationsBlock(),
		Meshes: b.meshes(), Routes: []Route{}, Findings: append([]Finding{}, b.findings...),
	}
	b.describeRoutes(&report)
	for _, waiver := range b.Gate.judge(&report) {
		b.Note("--allow %s matches no finding", waiver)
	}
	report.Notes = run.AllNotes()
	return report, nil
}

// meshes lists those that have a valid policy.
func (b *builder) meshes() (meshes []Mesh) {
	for _, m := range b.Meshes.Meshes() {
		if inForce, valid := m.PolicyInForce(); valid && b.Meshes.Finds() {
			meshes = append(meshes, Mesh{*refTo(m.Object), inForce.Block(), inForce.AnnotationsBlock()})
		}
	}
	return meshes
}

func refTo(object corev1.ObjectReference) *simulate.Ref {
	return &simulate.Ref{Kind: object.Kind, Namespace: object.Namespace, Name: object.Name}
}

// describeRoutes gives report an entry for each change.
func (b *builder) describeRoutes(report *Report) {
	var results []*route.Route
	count := map[route.Action]int{}
	for _, plan := range b.Plans {
		for i, change := range plan.Changes {
			if b.Base == nil && b.IsAssumed(change.Route().Key()) {
				continue // OpenShift makes it, and the controller does not
			}
			report.Routes = append(report.Routes, b.describe(plan, i))
			count[change.Action]++
			if change.After != nil {
				results = append(results, change.After)
			}
			if change.Cause == route.CauseSourceGone && !b.Live && b.Base == nil {
				b.Note("a Route whose Gateway is not among the inputs is shown as deleted, as it would be if the Gateway were gone")
			}
		}
	}
	report.Summary = Summary{
		Create: count[route.Create], Update: count[route.Update], Delete: count[route.Delete], Unchanged: count[route.Unchanged],
	}
	b.NoteRouters(results)
}

// maxKeyRows bounds a source's keys times its Routes. Withheld keys cost the
// cluster nothing, so no other limit keeps them from filling the report.
const maxKeyRows = 100_000

// describe returns the entry for plan's change number i.
func (b *builder) describe(plan *simulate.Plan, i int) Route {
	change := plan.Changes[i]
	r := Route{
		Action: change.Action, Cause: change.Cause, Namespace: change.Route().Namespace, Name: change.Route().Name,
		Source: plan.Ref, Host: kube.Or(change.Host, route.SpecOf(change.Route()).Host), Reason: change.Reason,
		Labels: []simulate.Label{}, Routers: b.routersOf(change),
	}
	if r.Host == gateway.AnyHost {
		r.GeneratedHost = simulate.AddressOf(b.After.Routers, change.Route()).Host
	}
	if change.After == nil {
		return r
	}
	result := *change.After
	result.ManagedFields, r.Result = nil, &result
	if !b.ShowSecrets {
		redact(r.Result)
	}

	offered := plan.Meta()
	if i > 0 && (len(offered.Labels)+len(offered.Annotations))*len(plan.Changes) > maxKeyRows {
		offered.Labels, offered.Annotations = nil, nil
		if len(plan.Withheld)+len(plan.WithheldAnnotations) > 0 {
			b.Note("%s has so many keys and hosts that its withheld keys are listed for its first Route only", plan.Ref)
		}
	}
	r.Labels = simulate.Labels(change, offered.Labels, plan.Withheld, b.Trackers)
	r.Annotations = simulate.Annotations(change, offered.Annotations, plan.WithheldAnnotations, b.Trackers)
	if change.Action == route.Update {
		r.OtherChanges = otherChanges(change.Before, change.After)
	}
	return r
}

// routersOf goes by labels, since a Route's status keeps a router that it has left.
func (b *builder) routersOf(change route.Change) *Routers {
	if b.After.RoutersAssumed() {
		return nil
	}
	name := change.Route().Key()
	described := &Routers{
		Before: sets.List(b.Before.Routers.Selecting(kube.Or(b.predecessors[name], b.Before.Routes[name]))),
		After:  sets.List(b.After.Routers.Selecting(change.After)), Admission: map[string]string{},
	}
	if change.After != nil {
		for _, verdict := range b.After.Verdicts()[name] {
			described.Admission[verdict.Router] = verdict.Reason
		}
	}
	return described
}

func otherChanges(before, after *route.Route) (changes []string) {
	annotations := differing(before.Annotations, after.Annotations)
	for _, key := range sets.List(annotations.Delete(route.CopiedLabelsAnnotation, route.CopiedAnnotationsAnnotation)) {
		changes = append(changes, "annotation "+key)
	}
	if !bytes.Equal(before.Spec, after.Spec) {
		var was, is map[string]any
		_, _ = json.Unmarshal(before.Spec, &was), json.Unmarshal(after.Spec, &is) // a spec that is no object has no fields
		for _, field := range sets.List(differing(was, is)) {
			changes = append(changes, "spec."+field)
		}
	}
	if !reflect.DeepEqual(before.OwnerReferences, after.OwnerReferences) {
		changes = append(changes, "metadata.ownerReferences")
	}
	if !bytes.Equal(before.Status, after.Status) {
		changes = append(changes, "status.ingress")
	}
	return changes
}

// differing returns the keys that are in one map only, or have different values.
func differing[T any](a, b map[string]T) sets.Set[string] {
	keys := sets.KeySet(a).SymmetricDifference(sets.KeySet(b))
	for key, value := range a {
		if !reflect.DeepEqual(value, b[key]) {
			keys.Insert(key)
		}
	}
	return keys
}
