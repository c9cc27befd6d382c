package soak

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"
)

// everyRenamedHost is the one wildcard among the rules' hosts.
const everyRenamedHost = "*" + renamedDomain

// ruleFor returns the guards that the rules declare for a host.
func (w world) ruleFor(host string) (guards, bool) {
	g, declared := w.rules[host]
	if !declared && strings.HasSuffix(host, renamedDomain) {
		g, declared = w.rules[everyRenamedHost]
	}
	return g, declared
}

// declareHosts makes the first rules, and waits until the hosts that have only those are guarded.
func (s *soak) declareHosts() {
	for _, h := range guardedHosts() {
		if h.origin == byRule {
			s.setRule(h.name, h.guards())
		}
	}
	s.await(func() error {
		for _, r := range s.routes.byName {
			if h, _ := guardedHostNamed(r.Spec.Host); h.origin == byRule && !h.waysThrough(r).Equal(h.waysPast(h.guards())) {
				return fmt.Errorf("%v does not have the guards of its rule", nameOf(r))
			}
		}
		return nil
	})
	s.beginGuarding(byRule)
}

// editRule adds, changes or removes a rule. Only partnerHost always has one.
func (s *soak) editRule() {
	h, renamed := partnerHost, slices.Collect(maps.Keys(s.model.now().gateways[renamer].tls))[0]
	switch n := s.rand.IntN(100); {
	case n < 15 && renamed != firstRenamedHost:
		h = renamed
	case n < 25:
		h = everyRenamedHost
	case n < 80:
		h = siteHost(pick(s, without(apps(), unruled)), 1+s.rand.IntN(siteHosts-1))
	}
	host, _ := guardedHostNamed(h)
	g := host.guards()
	switch n := s.rand.IntN(100); {
	case h == partnerHost && n < 25:
		g.router = "public"
	case h != partnerHost && n < 45:
		g = guards{}
	case !strings.HasSuffix(h, renamedDomain) && n >= 75:
		g.allowlist += " " + office
	}
	s.setRule(h, g)
}

// setRule declares a host's guards and owners, or removes its rule if there are no guards.
func (s *soak) setRule(host string, g guards) {
	s.trace("the rule for %s is now %+v", host, g)
	rules := maps.Clone(s.model.now().rules)
	if rules[host] = g; g == (guards{}) {
		delete(rules, host)
	}
	s.writeRules(rulesYAML(rules))
	s.model.change(func(w *world) { w.rules = rules })
}

func rulesYAML(rules map[string]guards) string {
	var items []string
	for _, host := range slices.Sorted(maps.Keys(rules)) {
		h, _ := guardedHostNamed(host)
		g, router := rules[host], "private"
		if g.router != router {
			router = "default"
		}
		items = append(items, fmt.Sprintf("{hosts: ['%s'], owners: [%s], routers: [%s], %s, allowlist: [%s]}",
			host, strings.Join(h.owners, ", "), router, labelsYAML(labels.Set{routerLabel: g.router}), strings.ReplaceAll(g.allowlist, " ", ", ")))
	}
	return "[" + strings.Join(items, ", ") + "]"
}

func (s *soak) writeRules(text string) {
	s.apply(fmt.Sprintf("{apiVersion: v1, kind: ConfigMap, metadata: {namespace: ior-system, name: ior-host-rules}, data: {rules.yaml: %q}}", text))
}

// mistypeRules makes the rules invalid for a while. The last valid ones stay, and a replica that has seen none writes nothing.
func (s *soak) mistypeRules() {
	mistake := pick(s, []string{"[{hosts: ['*'], label: {router: public}}]", "[{hosts: ['*'], allowlist: [0.0.0.0/0, anyone]}]", "[{"})
	s.startTrouble("rules", func() { s.writeRules(mistake) }, s.mendRules)
}

func (s *soak) mendRules() { s.writeRules(rulesYAML(s.model.now().rules)) }

// editPartner makes, edits or deletes one of the Gateways that share partnerHost. Or it takes the rule's label off that one's Route.
func (s *soak) editPartner() {
	name := object{pick(s, partners), "partner"}
	g := gateway{selector: shared, labels: s.rivalLabels(nil), tls: map[string]bool{partnerHost: false}}
	g.allowlist = pick(s, []allowlist{{}, listed(ipAllowlist, everyone), listed(ipWhitelist, everyone), listed(ipWhitelist, office)})
	switch n := s.rand.IntN(100); {
	case n < 15:
		if r := s.routeFor(claim{name, partnerHost}); r != nil {
			s.patchRoute(nameOf(r), "metadata: {labels: {"+routerLabel+": null}}")
		}
	case n < 45:
		s.setGateway(name, gateway{})
	default:
		s.setGateway(name, g)
	}
}
