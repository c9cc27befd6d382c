package report

import (
	"errors"
	"fmt"
	"io"
	"math"
	"sort"
	"strings"

	"golang.org/x/exp/maps"
	"golang.org/x/exp/slices"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/maistra/ior-labelsync/cmd/ior/internal/simulate"
	"github.com/maistra/ior-labelsync/internal/gateway"
	"github.com/maistra/ior-labelsync/internal/kube"
	"github.com/maistra/ior-labelsync/internal/planner"
	"github.com/maistra/ior-labelsync/internal/policy"
	"github.com/maistra/ior-labelsync/internal/route"
)

// teamHost is a host as one namespace of Gateways has it. Each exported rule is for one namespace, since a tenant may
// have chosen the guards, and they must not reach another team's host of the same name.
type teamHost struct{ namespace, host string }

// guarded is what the Routes of one teamHost have, or had.
type guarded struct {
	teamHost
	// routes holds the guards of each Route, by key.
	routes []map[string]string
	// asked is the allowlist of its Gateways, which a rule's is intersected with.
	asked route.Allowlist
	// declare holds the guards that would be lost with the Routes and the store.
	declare map[string]string
	// closed is set for a host that has no Route only because of what other Routes or the store hold.
	closed bool
	// spared is set for a host that must not get the allowlist of a wildcard over it.
	spared bool
}

// ruleExport works out the rules that WriteHostRules adds.
type ruleExport struct {
	*simulate.Run
	hosts    map[teamHost]*guarded
	problems sets.Set[string]
}

// WriteHostRules prints the ConfigMap of host rules, with new ones first for the guards that exist only on a Route or in
// the store. It returns a sentence for each guard that it had to leave out.
func WriteHostRules(w io.Writer, run *simulate.Run) (problems []string, _ error) {
	switch {
	case run.UnknownRules != "":
		return nil, errors.New("the present host rules would be lost: " + run.UnknownRules)
	case run.UnknownStore != "":
		return nil, errors.New("the guards in the store would be lost: " + run.UnknownStore)
	case run.Unread[route.Resource].Len() > 0:
		return nil, errors.New("you may not list Routes in every namespace of the scope, so their guards would be lost")
	}
	x := &ruleExport{Run: run, hosts: map[teamHost]*guarded{}, problems: sets.New[string]()}
	for _, damage := range run.DamagedStore {
		x.problems.Insert(damage.Error())
	}
	x.collect()
	text := policy.FormatHostRules(append(x.rules(), run.Rules.List()...)...)
	if len(text) > corev1.MaxSecretSize {
		return nil, errors.New("the rules would pass the 1 MiB that a ConfigMap holds; declare some for whole domains or namespaces, and try again")
	}
	return sets.List(x.problems), writeYAML(w, map[string]any{
		"apiVersion": "v1", "kind": "ConfigMap", "data": map[string]any{policy.HostRulesKey: text},
		"metadata": map[string]any{"namespace": run.ControllerNamespace, "name": policy.HostRulesConfigMap},
	})
}

func (x *ruleExport) at(h teamHost) *guarded {
	if x.hosts[h] == nil {
		x.hosts[h] = &guarded{teamHost: h, declare: map[string]string{}}
	}
	return x.hosts[h]
}

func (x *ruleExport) leaveOut(g *guarded, what, why string) {
	x.problems.Insert(fmt.Sprintf("host %s of namespace %s: %s: %s", g.host, g.namespace, what, why))
	delete(g.declare, what)
}

// collect takes each host's guards from its Routes, or else from the last Route that it had.
func (x *ruleExport) collect() {
	plans := map[simulate.Ref]*simulate.Plan{}
	for _, plan := range x.Plans {
		plans[plan.Ref] = plan
	}
	for _, state := range []*simulate.State{x.After, x.Before} {
		known := sets.KeySet(x.hosts)
		for _, r := range state.Routes {
			if source := x.SourceOf(r); source != nil && source.Kind == "Gateway" && !route.IsReleased(r) && x.Scope.Contains(source.Namespace) {
				if h := (teamHost{source.Namespace, planner.HostForRules(r)}); !known.Has(h) {
					x.add(h, r, plans[*source])
				}
			}
		}
	}
	for _, m := range x.Remembered() {
		if h := (teamHost{m.Gateway.Namespace, route.HostnameFor(m.Host)}); x.hosts[h] == nil {
			x.add(h, simulate.RouteIn(m), nil)
		}
	}
	// Such a hold would end once the guards are declared, or on a cluster that is rebuilt.
	for _, plan := range x.Plans {
		served := sets.New(kube.Map(plan.Serving(), planner.HostForRules)...)
		for _, w := range plan.Warnings {
			if host := gateway.Hostname(w.Host); w.NoRoute && (w.Rule != "" || w.Reason == route.ReasonHostOwned) && !served.Has(host) {
				x.at(teamHost{plan.Ref.Namespace, host}).closed = true
				x.Note("host %s of %s has no Route (%s), and its rule has `owners: []` so that it gets none; remove that to let it have one", host, plan.Ref, w.Reason)
			}
		}
	}
}

// add takes in one Route of h. plan may be nil.
func (x *ruleExport) add(h teamHost, r *route.Route, plan *simulate.Plan) {
	g, values := x.at(h), map[string]string{}
	g.routes = append(g.routes, values)
	if _, ignored := route.AllowlistOf(r.Annotations); ignored {
		x.leaveOut(g, route.AllowlistAnnotation, route.WhyIgnored)
	}
	rule := x.Rules.For(h.host, h.namespace)
	declared := labels.Merge(rule.Labels, labels.Set{route.AllowlistAnnotation: rule.Allowlist.String()})
	for _, guard := range x.GuardsOf(r) {
		values[guard.Key] = guard.Value
		needsRule := guard.Origin == route.Added
		if guard.Origin == route.FromGateway && plan != nil && plan.Gateway != nil {
			needsRule = !wouldCopy(plan, guard)
		}
		if needsRule && !has(declared, guard.Key, guard.Value) {
			g.declare[guard.Key] = guard.Value
		}
	}
	if plan != nil {
		g.asked = g.asked.Intersect(writtenAllowlist(plan.Meta().Annotations))
	}
}

// wouldCopy reports whether a new Route would get a guard that an old one has from its Gateway.
func wouldCopy(plan *simulate.Plan, guard route.Guard) bool {
	if guard.Key == route.AllowlistAnnotation {
		copied := kube.Omit(plan.Gateway.Annotations, maps.Keys(plan.WithheldAnnotations)...)
		list := route.AddressesIn(guard.Value)
		return list.Equal(route.AddressesIn(copied[route.AllowlistAnnotation])) || list.Equal(route.AddressesIn(copied[route.WhitelistAnnotation]))
	}
	value, asked := plan.Gateway.Labels[guard.Key]
	_, withheld := plan.Withheld[guard.Key]
	return asked && !withheld && value == guard.Value
}

// has reports whether values have a guard with the same effect.
func has(values map[string]string, key, value string) bool {
	other, present := values[key]
	return present && route.SameGuard(key, other, value)
}

// allHave reports whether each of the host's Routes has a guard.
func (g *guarded) allHave(key, value string) bool {
	return !slices.ContainsFunc(g.routes, func(values map[string]string) bool { return !has(values, key, value) })
}

// rules returns the new rules. Each setting comes from the first that matches, so a host goes before a wildcard over it.
func (x *ruleExport) rules() (rules []policy.HostRule) {
	order, byNamespace := maps.Values(x.hosts), map[string][]*guarded{}
	sort.Slice(order, func(i, j int) bool {
		a, b := order[i], order[j]
		if p, q := wildcardDepth(a.host), wildcardDepth(b.host); p != q {
			return p > q
		}
		return a.namespace < b.namespace || a.namespace == b.namespace && a.host < b.host
	})
	for _, g := range order {
		x.dropUndeclarable(g, byNamespace[g.namespace])
		byNamespace[g.namespace] = append(byNamespace[g.namespace], g)
	}
	alike := map[string]int{}
	for _, g := range order {
		rule := x.ruleFor(g)
		if len(rule.Labels) == 0 && rule.Allowlist == nil && rule.Owners == nil {
			continue
		}
		// Hosts with the same settings share a rule.
		settings := fmt.Sprint(wildcardDepth(g.host), policy.FormatHostRules(rule))
		if _, known := alike[settings]; !known {
			alike[settings], rules = len(rules), append(rules, rule)
		}
		rules[alike[settings]].Hosts = append(rules[alike[settings]].Hosts, g.host)
	}
	return rules
}

// wildcardDepth is greater for a wildcard that covers less, and greatest for a host that is none.
func wildcardDepth(host string) int {
	if !strings.HasPrefix(host, "*") {
		return math.MaxInt
	}
	return strings.Count(host, ".")
}

// dropUndeclarable leaves out the guards of g that no rule can give to it alone. earlier are the namespace's hosts whose rules come first.
func (x *ruleExport) dropUndeclarable(g *guarded, earlier []*guarded) {
	var beneath []*guarded
	if domain, isWildcard := strings.CutPrefix(g.host, "*"); isWildcard {
		beneath = kube.Filter(earlier, func(other *guarded) bool { return strings.HasSuffix(other.host, domain) })
	}
	if g.closed && (g.host == gateway.AnyHost || len(beneath) > 0) {
		g.closed = false
		x.leaveOut(g, "owners", "it has no Route, and no rule can keep it so without matching other hosts")
	}
	for key, value := range g.declare {
		switch {
		case key == route.PathKey || strings.HasPrefix(key, "maistra.io/"):
			x.leaveOut(g, key, "no rule can set that")
		case g.host == gateway.AnyHost:
			x.leaveOut(g, key, "no rule can name a generated host; put the guard on the Gateway")
		case key == route.AllowlistAnnotation && !g.asked.Covers(route.AddressesIn(value)):
			x.leaveOut(g, key, "the Route admits addresses that its Gateway's list does not, and a rule can only narrow that list")
		case !g.allHave(key, value):
			x.leaveOut(g, key, "its Routes differ in that, and a rule is for all of them")
		}
		for _, other := range beneath {
			_, declared := g.declare[key]
			if _, hasOwn := other.declare[key]; !declared || hasOwn || other.allHave(key, value) {
				continue
			} else if key == route.AllowlistAnnotation {
				other.spared = true
			} else {
				x.leaveOut(g, key, "a rule for a wildcard would give the label to the hosts beneath it too; put it on the Gateway")
			}
		}
	}
}

// ruleFor returns g's rule, without its hosts.
func (x *ruleExport) ruleFor(g *guarded) policy.HostRule {
	rule := policy.HostRule{Namespaces: []string{g.namespace}, Labels: kube.Omit(g.declare, route.AllowlistAnnotation)}
	if text, declared := g.declare[route.AllowlistAnnotation]; declared {
		entries := route.AddressesIn(text).Strings()
		rule.Allowlist = &entries
	} else if g.spared {
		entries := x.Rules.For(g.host, g.namespace).Allowlist.Strings()
		rule.Allowlist = &entries
	}
	if g.closed {
		rule.Owners = &[]string{}
	}
	return rule
}
