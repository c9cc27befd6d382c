package planner

import (
	"fmt"
	"strings"

	"golang.org/x/exp/slices"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/maistra/ior-labelsync/internal/gateway"
	"github.com/maistra/ior-labelsync/internal/kube"
	"github.com/maistra/ior-labelsync/internal/policy"
	"github.com/maistra/ior-labelsync/internal/route"
	"github.com/maistra/ior-labelsync/internal/routers"
)

// report returns the warnings: first those about the whole Gateway, and then those of each row.
// SideDoors adds the ones that depend on what other Gateways' plans do.
func report(v *view, rows []row) []route.Warning {
	all := v.ignoredRoutes()
	if v.Source == nil {
		return all
	}
	all = append(all, v.Source.Warnings...)
	all = append(all, v.copier.warnings...)
	if slices.ContainsFunc(rows, func(r row) bool { return r.state == following }) {
		all = append(all, noRoute(v.backendProblem())...)
	}
	for i := range rows {
		all = append(all, v.warningsOf(&rows[i])...)
	}
	return kube.Distinct(append(all, noRoute(v.lacksHosts(rows))...))
}

// warningsOf adds to a row's warnings what is wrong with its host, and with the Route that stays.
func (v *view) warningsOf(r *row) []route.Warning {
	var all []route.Warning
	if r.state == following && !r.isTwin {
		all = append(all, r.Shadowed...)
		if r.AlsoTLS != nil && r.generated {
			r.warn(route.ReasonServerShadowed, "name the host, or put the TLS server first", "OpenShift makes up another host for each Route, so host %q is served on HTTP alone", r.Name)
		}
	}
	switch stays := r.outcome(); {
	case r.held:
		// What would have been wrong with its Route is beside the point.
		if last := len(r.warnings) - 1; last > 0 && r.warnings[last].NoRoute {
			return append(all, r.warnings[last])
		}
	case r.state == leftAlone:
		all = append(all, v.brokenRule(r.have, v.Gateway.Namespace)...)
	case r.state == following || r.state == stranded:
		if why := v.breaksRouters(r.rule, stays); why != "" {
			r.warn(route.ReasonRuleBroken, remedyForRouters, "Route %s stays, but %s", stays.Key(), why)
		}
		if problem, remedy := v.allowlistProblem(stays); problem != "" {
			r.warn(route.ReasonInvalidAllowlist, remedy, "Route %s does not have the allowlist that is meant: %s", stays.Key(), problem)
		}
	}
	return append(all, r.warnings...)
}

// BrokenRule judges a Route that no Gateway of ours makes by the host rules. Its own namespace counts as its owner.
func BrokenRule(rules *policy.HostRules, set *routers.Set, r *route.Route) []route.Warning {
	return (&view{Input: Input{Routers: set, Rules: rules}}).brokenRule(r, r.Namespace)
}

// HostForRules returns the name under which the rules know r's host, which is gateway.AnyHost for a generated one.
func HostForRules(r *route.Route) string {
	return kube.Or(strings.ToLower(hostnameOf(r)), gateway.AnyHost)
}

// brokenRule returns a warning if a Route that we do not write is not as the rules say.
func (v *view) brokenRule(r *route.Route, owner string) []route.Warning {
	hostname := HostForRules(r)
	why := v.breach(v.Rules.For(hostname, owner), r, owner)
	if why == "" {
		return nil
	}
	return []route.Warning{{
		Reason: route.ReasonRuleBroken, Host: hostname, Remedy: "correct or delete the Route, or change the rule",
		Message: fmt.Sprintf("Route %s breaks a rule: %s", r.Key(), why),
	}}
}

func (v *view) breach(rule policy.HostSettings, r *route.Route, owner string) string {
	if !rule.Admits(owner) {
		return "its host rule does not list namespace " + owner + " among the owners"
	}
	if why := v.breaksRouters(rule, r); why != "" {
		return why
	}
	if list, _ := route.AllowlistOf(r.Annotations); !rule.Allowlist.Covers(list) {
		return "it admits addresses that the allowlist of its host rule does not"
	}
	for _, key := range kube.SortedKeys(rule.Labels) {
		if value, present := r.Labels[key]; !present || value != rule.Labels[key] {
			return "it lacks the value that its host rule has for label " + key
		}
	}
	return ""
}

// ignoredRoutes warns of the Routes that have the Gateway's labels where it can have none.
func (v *view) ignoredRoutes() []route.Warning {
	ignored, namespaces := sets.New[string](), sets.New[string]()
	for _, r := range v.Routes {
		if !v.placement.isHome(r.Namespace) && !route.IsReleased(r) {
			ignored.Insert(r.Key().String())
			namespaces.Insert(r.Namespace)
		}
	}
	if ignored.Len() == 0 || v.Source != nil && v.Source.OptedOut != "" {
		return nil
	}
	remedy := "delete it"
	if !v.Kind.Dedicated {
		remedy += ", or " + v.trustSetting(namespaces)
	}
	return warning(route.ReasonRouteIgnored, remedy,
		"Route %s has this Gateway's labels but is outside its own and the trusted namespaces, so it is left as it is", some(ignored))
}

// lacksHosts warns if a Gateway that asked for Routes ends with none, for lack of a host.
func (v *view) lacksHosts(rows []row) []route.Warning {
	if !v.Source.OptedIn || v.Source.Invalid {
		return nil
	}
	for i := range rows {
		if r := &rows[i]; r.state == dropped && v.Grace == nil {
			continue
		} else if r.have != nil || !r.held || !r.Unconfirmed {
			return nil
		}
	}
	remedy := "add a server with a host"
	if v.Kind.Dedicated {
		remedy = "set a hostname on an HTTP, HTTPS or TLS listener, or on a route that one has accepted"
	}
	return warning(route.ReasonNoHosts, remedy, "the Gateway asks for Routes, but serves no host that a Route could name")
}

// warning returns one warning about the whole Gateway.
func warning(reason, remedy, format string, args ...any) []route.Warning {
	return []route.Warning{{Reason: reason, Message: fmt.Sprintf(format, args...), Remedy: remedy}}
}

func noRoute(warnings []route.Warning) []route.Warning {
	for i := range warnings {
		warnings[i].NoRoute = true
	}
	return warnings
}

// some lists the first few names, so that a tenant cannot make a message long.
func some(names sets.Set[string]) string { return route.Some(sets.List(names)) }
