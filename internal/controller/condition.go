package controller

import (
	"context"
	"fmt"
	"sort"
	"time"

	routev1 "github.com/openshift/api/route/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/maistra/ior-labelsync/internal/engine"
	"github.com/maistra/ior-labelsync/internal/gateway"
	"github.com/maistra/ior-labelsync/internal/kube"
	"github.com/maistra/ior-labelsync/internal/planner"
	"github.com/maistra/ior-labelsync/internal/route"
	"github.com/maistra/ior-labelsync/internal/routers"
)

// verdictTime is how long the routers get to judge a Route before the condition goes on without them. It spares a new
// Gateway a write for each router, and each write to a Gateway can make istiod push its configuration.
const verdictTime = 5 * time.Second

// followCondition returns the engine.Result.Status that keeps a Gateway's RoutesReady true to its Routes.
// settled counts the hosts that were left out of source and plan.
func (c *Controller) followCondition(in planner.Input, plan *route.Plan, settled int) func([]route.Warning) *engine.StatusUpdate {
	source := in.Source
	return func(standing []route.Warning) *engine.StatusUpdate {
		if source.OptedOut != "" && len(source.Warnings) == 0 {
			return c.conditionUpdate(source, nil)
		}
		r := judge(source, plan, standing, in.Routers)
		r.Omitted = settled
		want := &metav1.Condition{
			Type: gateway.RoutesReady, Status: metav1.ConditionFalse, Reason: r.reason, Message: r.String(),
			ObservedGeneration: source.Generation, LastTransitionTime: metav1.Now(),
		}
		if r.reason == gateway.ReasonAdmitted {
			want.Status = metav1.ConditionTrue
		}
		update := c.conditionUpdate(source, want)
		if update != nil && r.unsettled {
			update.Delay = verdictTime
		}
		return update
	}
}

// conditionUpdate returns the write that gives a Gateway want, or no RoutesReady for nil. It returns nil if none is needed.
func (c *Controller) conditionUpdate(source *gateway.Source, want *metav1.Condition) *engine.StatusUpdate {
	have := source.Condition()
	if saysTheSame(have, want) {
		return nil
	}
	update := &engine.StatusUpdate{Resource: source.GroupVersionKind().GroupVersion().WithResource("gateways"), Change: "none"}
	if want != nil {
		update.Change = fmt.Sprint(source.UID, want.ObservedGeneration, want.Reason, want.Message)
		if have != nil && have.Status == want.Status && !have.LastTransitionTime.IsZero() {
			want.LastTransitionTime = have.LastTransitionTime
		}
	}
	status, err := source.StatusWith(want)
	if err != nil {
		c.Log.V(1).Info("A Gateway's status cannot hold a condition", "gateway", source.Key().String(), "error", err.Error())
		return nil
	}
	update.Object = &kube.Document{TypeMeta: source.TypeMeta, Status: status, ObjectMeta: metav1.ObjectMeta{
		Namespace: source.Namespace, Name: source.Name, ResourceVersion: source.ResourceVersion,
	}}
	return update
}

func saysTheSame(have, want *metav1.Condition) bool {
	if have == nil || want == nil {
		return have == want
	}
	// An older istiod drops the generation each time it writes the status, and must not be fought over it.
	sameGeneration := have.ObservedGeneration == want.ObservedGeneration || have.ObservedGeneration == 0
	return sameGeneration && have.Status == want.Status && have.Reason == want.Reason && have.Message == want.Message
}

// withdrawCondition takes RoutesReady off a Gateway that has left the mesh and lost its Routes. It tries once, since the
// rights in that namespace go too.
func (c *Controller) withdrawCondition(ctx context.Context, name key) {
	source, err := c.kind.Read(ctx, name)
	if source != nil {
		if update := c.conditionUpdate(source, nil); update != nil {
			err = update.Send(ctx, c.Client)
		}
	}
	if err != nil {
		c.Log.V(1).Info("A Gateway that has left keeps its condition", "gateway", name.String(), "error", err.Error())
	}
}

// readiness is what the condition RoutesReady says of a Gateway.
type readiness struct {
	gateway.Readiness
	reason string
	// unsettled is set if a Route or a router's verdict may be about to come.
	unsettled bool
}

// judge returns the readiness of a Gateway's Routes as they are stored, which is before plan: nothing of that could be
// written just now. standing holds the plan's warnings, and those of its writes.
func judge(source *gateway.Source, plan *route.Plan, standing []route.Warning, set *routers.Set) (r readiness) {
	changes := map[string][]route.Change{}
	for _, change := range plan.Changes {
		changes[gateway.Hostname(change.Host)] = append(changes[gateway.Hostname(change.Host)], change)
	}
	warnings := forTheTeam(standing, plan.Warnings)
	reasons := map[string][]string{}
	for _, warning := range warnings {
		reasons[warning.Host] = append(reasons[warning.Host], warning.Reason)
	}

	// faults says why each host is not served, and is "" for those that are.
	faults, shownAs := map[string]string{}, map[string]string{}
	for _, host := range source.Hosts {
		name := gateway.Hostname(host.Name)
		if _, judged := faults[name]; judged {
			continue
		}
		h := judgeHost(source, name, changes[name], set)
		faults[name], shownAs[name], r.unsettled = h.fault, h.lines[0].Host, r.unsettled || h.awaited
		for _, line := range h.lines {
			line.Warnings = sets.List(sets.New(reasons[name]...).Insert(reasons[""]...))
			r.Hosts = append(r.Hosts, line)
		}
		if r.reason == "" || r.reason == gateway.ReasonPending && h.fault != "" {
			r.reason = h.fault
		}
	}

	// The first warning gives the reason, so one about a host that is served comes last.
	isServed := func(warning route.Warning) bool { return warning.Host != "" && faults[warning.Host] == "" }
	sort.SliceStable(warnings, func(i, j int) bool { return !isServed(warnings[i]) && isServed(warnings[j]) })
	for _, warning := range warnings {
		warning.Host = kube.Or(shownAs[warning.Host], warning.Host)
		r.Warnings = append(r.Warnings, warning)
	}
	switch {
	case len(warnings) > 0:
		r.reason = warnings[0].Reason
	case r.reason == "":
		r.reason = gateway.ReasonAdmitted
	case r.reason == gateway.ReasonPending:
		r.unsettled = true
	}
	return r
}

type hostReadiness struct {
	// lines has at least one entry.
	lines []gateway.HostReadiness
	// fault is the reason why the host is not served as the Gateway asks, if it is not.
	fault   string
	awaited bool
}

func judgeHost(source *gateway.Source, name string, changes []route.Change, set *routers.Set) (h hostReadiness) {
	seen := sets.New[key]()
	for _, change := range changes {
		r := change.Before
		if r == nil || r.Labels[route.GatewayNamespaceLabel] != source.Namespace || r.Labels[route.GatewayNameLabel] != source.Name {
			h.fault = gateway.ReasonPending // it is yet to be made, or to be taken over
			continue
		}
		if seen.Has(r.Key()) {
			continue
		}
		seen.Insert(r.Key())
		verdict := set.VerdictOn(r)
		h.lines, h.awaited = append(h.lines, describeRoute(r, name, verdict)), h.awaited || verdict.Awaited
		switch {
		case len(verdict.Admitted) > 0:
		case verdict.Rejected:
			h.fault = route.ReasonNotAdmitted
		case verdict.Awaited:
			h.fault = gateway.ReasonPending
		default:
			h.fault = gateway.ReasonNoRouter
		}
	}
	if len(h.lines) == 0 {
		h.lines, h.fault = []gateway.HostReadiness{{Host: name, NoRoute: true}}, gateway.ReasonPending
	}
	sort.Slice(h.lines, func(i, j int) bool { return h.lines[i].String() < h.lines[j].String() })
	return h
}

func describeRoute(r *route.Route, name string, verdict routers.Verdict) gateway.HostReadiness {
	spec := route.SpecOf(r)
	allowlist, _ := route.AllowlistOf(r.Annotations)
	h := gateway.HostReadiness{Host: name, Routers: verdict.Admitted, Allowlist: len(allowlist) > 0}
	if spec.Host != "" {
		h.Host = route.ServedHost(spec)
	}
	if spec.TLS != nil {
		h.TLS = spec.TLS.Termination
		if policy := spec.TLS.InsecureEdgeTerminationPolicy; policy != routev1.InsecureEdgeTerminationPolicyNone {
			h.HTTP = policy
		}
	}
	return h
}

// forTheTeam returns the warnings that bear on the condition, in order, and without the words that can name what is
// another team's.
func forTheTeam(standing, planned []route.Warning) (warnings []route.Warning) {
	isPlanned := sets.New(planned...)
	for _, warning := range standing {
		switch {
		case warning.Reason == route.ReasonRouteIgnored:
			continue // any tenant can cause it, with a Route in its own namespace
		case warning.Reason == route.ReasonBackendAmbiguous:
			warning.Message = "the Gateway has no Pod in its own or a trusted namespace"
			warning.Remedy = "start the ingress gateway, or ask the mesh's administrator to trust its namespace"
		case warning.Reason == route.ReasonRefused && !isPlanned.Has(warning):
			// A webhook's own words can name anything, and can differ each time.
			warning.Message = "the API server did not take a write to a Route"
			warning.Remedy = "the Gateway's Events and the controller's log have the cause"
		}
		warning.Host, warning.Rule = gateway.Hostname(warning.Host), ""
		warnings = append(warnings, warning)
	}
	text := func(w route.Warning) string { return w.Reason + " " + w.Host + " " + w.String() }
	sort.Slice(warnings, func(i, j int) bool {
		if a, b := warnings[i], warnings[j]; a.NoRoute != b.NoRoute {
			return a.NoRoute // a reader takes a host's first warning for the cause
		}
		return text(warnings[i]) < text(warnings[j])
	})
	return kube.Distinct(warnings)
}
