package controller

import (
	"sort"
	"strings"

	routev1 "github.com/openshift/api/route/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/maistra/ior-labelsync/internal/gateway"
	"github.com/maistra/ior-labelsync/internal/route"
	"github.com/maistra/ior-labelsync/internal/routers"
)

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
		changes[dnsName(change.Host)] = append(changes[dnsName(change.Host)], change)
	}
	warnings := forTheTeam(standing, plan.Warnings)
	reasons := map[string][]string{}
	for _, warning := range warnings {
		reasons[warning.Host] = append(reasons[warning.Host], warning.Reason)
	}

	// faults says why each host is not served, and is "" for those that are.
	faults, shownAs := map[string]string{}, map[string]string{}
	for _, host := range source.Hosts {
		name := dnsName(host.Name)
		if _, judged := faults[name]; judged {
			continue
		}
		h := judgeHost(source, name, changes[name], set)
		faults[name], shownAs[name] = h.fault, h.routes[0].Host
		r.unsettled = r.unsettled || h.awaited
		for _, line := range h.routes {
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
		if shown, ok := shownAs[warning.Host]; ok {
			warning.Host = shown
		}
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

// dnsName returns a Gateway's host without the namespace that Istio allows before it.
func dnsName(host string) string {
	return strings.ToLower(host[strings.LastIndex(host, "/")+1:])
}

type hostReadiness struct {
	// routes has at least one entry.
	routes []gateway.HostReadiness
	// fault is the reason why the host is not served as the Gateway asks, if it is not.
	fault   string
	awaited bool
}

func judgeHost(source *gateway.Source, name string, changes []route.Change, set *routers.Set) (h hostReadiness) {
	seen := sets.New[key]()
	for _, change := range changes {
		r := change.Before
		if r == nil || !isOf(r, source) {
			h.fault = gateway.ReasonPending // it is yet to be made, or to be taken over
			continue
		}
		if seen.Has(r.Key()) {
			continue
		}
		seen.Insert(r.Key())
		verdict := set.VerdictOn(r)
		h.routes = append(h.routes, describeRoute(r, name, verdict))
		h.awaited = h.awaited || verdict.Awaited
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
	if len(h.routes) == 0 {
		h.routes, h.fault = []gateway.HostReadiness{{Host: name, NoRoute: true}}, gateway.ReasonPending
	}
	sort.Slice(h.routes, func(i, j int) bool { return h.routes[i].String() < h.routes[j].String() })
	return h
}

func isOf(r *route.Route, source *gateway.Source) bool {
	return r.Labels[route.GatewayNamespaceLabel] == source.Namespace && r.Labels[route.GatewayNameLabel] == source.Name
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
	isPlanned, seen := sets.New(planned...), sets.New[route.Warning]()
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
		warning.Host, warning.Rule = dnsName(warning.Host), ""
		if !seen.Has(warning) {
			seen.Insert(warning)
			warnings = append(warnings, warning)
		}
	}
	text := func(w route.Warning) string { return w.Reason + " " + w.Host + " " + w.String() }
	sort.Slice(warnings, func(i, j int) bool {
		if a, b := warnings[i], warnings[j]; a.NoRoute != b.NoRoute {
			return a.NoRoute // a reader takes a host's first warning for the cause
		}
		return text(warnings[i]) < text(warnings[j])
	})
	return warnings
}
