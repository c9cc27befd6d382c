package planner

import (
	"k8s.io/apimachinery/pkg/labels"

	"github.com/maistra/ior-labelsync/internal/kube"
	"github.com/maistra/ior-labelsync/internal/policy"
	"github.com/maistra/ior-labelsync/internal/route"
)

// guardSet holds the values of guards, by the keys of route.Guard.
type guardSet map[string]string

// guardsAmong returns those of a Route's additions that are guards.
func (v *view) guardsAmong(a route.Additions) guardSet {
	guarded := guardSet(labels.Merge(kube.Pick(a.Labels, v.Routers.IsGuard), nil))
	if name := allowlistName(a.Annotations); name != "" {
		guarded[route.AllowlistAnnotation] = tidy(a.Annotations[name])
	}
	if a.Path != "" {
		guarded[route.PathKey] = a.Path
	}
	return guarded
}

// guardsOf returns all of a Route's guards, whoever asked for them.
func (v *view) guardsOf(r *route.Route) guardSet {
	return v.guardsAmong(route.Additions{Labels: r.Labels, Annotations: r.Annotations, Path: route.LimitingPath(route.SpecOf(r))})
}

// GuardsOf is Change.Guards for a Route as it is, whether or not it is planned. It reads only in's Gateway, Source,
// Routers and Rules.
func GuardsOf(in Input, r *route.Route) []route.Guard { return (&view{Input: in}).origins(r) }

// origins returns the guards of a generated Route, with who asked for each. An allowlist that does not work is none.
func (v *view) origins(r *route.Route) (all []route.Guard) {
	guarded := v.guardsOf(r)
	if len(guarded) == 0 {
		return nil
	}
	if _, ignored := route.AllowlistOf(r.Annotations); ignored {
		delete(guarded, route.AllowlistAnnotation)
	}
	added, ruled := v.guardsAmong(v.additionsOn(r)), route.RuleKeys(r)
	for _, key := range kube.SortedKeys(guarded) {
		origin := route.FromGateway
		if _, isAdded := added[key]; isAdded {
			origin = route.Added
		} else if ruled.Has(key) {
			origin = route.FromRule
		}
		all = append(all, route.Guard{Key: key, Value: guarded[key], Origin: origin})
	}
	return all
}

// includes reports whether s has each of other's guards, with the same value.
func (s guardSet) includes(other guardSet) bool {
	for key, value := range other {
		if have, present := s[key]; !present || !route.SameGuard(key, have, value) {
			return false
		}
	}
	return true
}

func (s guardSet) String() string { return labels.Set(s).String() }

// labels returns the guards that are labels.
func (s guardSet) labels() map[string]string {
	return kube.Omit(s, route.AllowlistAnnotation, route.PathKey)
}

// asRule returns the YAML of the host rule that declares the guards for h. No rule can name a generated host.
func (s guardSet) asRule(h *host, namespace string) string {
	rule := policy.HostRule{Hosts: []string{h.hostname()}, Labels: s.labels()}
	if h.generated {
		rule.Hosts, rule.Namespaces = nil, []string{namespace}
	}
	if list := route.AddressesIn(s[route.AllowlistAnnotation]); len(list) > 0 {
		entries := list.Strings()
		rule.Allowlist = &entries
	}
	return policy.FormatHostRules(rule)
}
