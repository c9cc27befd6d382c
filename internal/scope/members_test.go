package scope

import (
	"fmt"
	"strings"
	"testing"
)

func withEnv(variables string) string {
	return "runtime: {components: {pilot: {container: {env: {" + variables + "}}}}}"
}

// manifest writes a ServiceMeshControlPlane that has no status.
func manifest(namespace, settings, spec string) string {
	return fmt.Sprintf("---\n{kind: ServiceMeshControlPlane, %s, spec: {%s}}\n", metadata(namespace, "basic", 2020, settings), spec)
}

func wantedRoll(namespace, spec string) string {
	return fmt.Sprintf("---\n{kind: ServiceMeshMemberRoll, metadata: {namespace: %s, name: default}, spec: {%s}}\n", namespace, spec)
}

func member(namespace, controlPlane string) string {
	return fmt.Sprintf("---\n{kind: ServiceMeshMember, metadata: {namespace: '%s', name: default},"+
		" spec: {controlPlaneRef: {namespace: %s, name: basic}}}\n", namespace, controlPlane)
}

func TestAControlPlaneNamesOnlyItsOwnMembersAsGatewayNamespaces(t *testing.T) {
	const named, variable = "gatewayNamespaces: [a, edge, payroll]", "IOR_GATEWAY_NAMESPACES: 'a,edge,payroll'"
	policy, profile := excluding("x")+"\n", "profiles: [gateway-controller]"
	for name, controlPlane := range map[string]string{
		"multi-tenant":              smcp("a", 2020, policy+named, "", ""),
		"cluster-wide by a profile": smcp("a", 2020, policy+named, profile, wide),
		"cluster-wide by its mode":  smcp("a", 2020, policy+named, wide, wide),
		"a variable":                smcp("a", 2020, policy, profile+", "+withEnv(variable), wide),
		"a profile's variable":      smcp("a", 2020, policy, profile, wide+", "+withEnv(variable)),
		"a Helm value":              smcp("a", 2020, policy, profile+", techPreview: {pilot: {env: {"+variable+"}}}", wide),
	} {
		for _, payroll := range []string{"", memberOfLabel + ": uninstalled"} {
			objects := controlPlane + memberRoll("a", "edge, payroll") + membersOf("a", "edge") + labelled(payroll, "payroll")
			t.Run(name, func(t *testing.T) {
				for _, s := range []*Set{find(t, Flags{}, objects).Set, inFiles(t, objects)} {
					expect(t, s, summaries{"a": "x a,edge"})
					equal(t, false, s.Settings("gone").Trusted.Has("payroll"))
					equal(t, []string{"InvalidPolicy a/basic"}, reasons(s))
					if message := s.Warnings()[0].Message; !strings.Contains(message, "for payroll,") || !strings.Contains(message, "member roll a/default") {
						t.Errorf("%q does not say what is ignored and how to admit it", message)
					}
				}
			})
		}
	}

	unlabelled := smcp("a", 2020, named, "", wide) + memberRoll("a", "edge, payroll") + labelled("", "a", "edge", "payroll")
	expect(t, find(t, Flags{}, unlabelled).Set, summaries{"a": "a"})
	expect(t, find(t, Flags{GatewayNamespaces: []string{"payroll"}}, unlabelled).Set, summaries{"a": "payroll"})
	three := find(t, Flags{}, istio("default", "a", 2020, named)+labelled("", "a", "edge", "payroll")).Set
	expect(t, three, summaries{"a": "a,edge,payroll"})
	equal(t, nil, reasons(three))
}

func TestAmongManifestsTheRollSaysWhichNamespacesWillBeLabelled(t *testing.T) {
	for rest, want := range map[string]string{
		"":                                 "",
		labelled("", "edge"):               "",
		wantedRoll("a", "members: [shop]"): "",
		wantedRoll("a", "members: [edge]"): "edge",
		member("edge", "a"):                "edge",
		wantedRoll("a", "memberSelectors: [{matchLabels: {mesh: a}}]"):                               "",
		wantedRoll("a", "memberSelectors: [{matchLabels: {mesh: a}}]") + labelled("mesh: a", "edge"): "edge",
	} {
		for _, spec := range []string{"", wide} {
			s := inFiles(t, manifest("a", "gatewayNamespaces: [edge]", spec)+rest)
			expect(t, s, summaries{"a": want})
			equal(t, want == "", len(s.Warnings()) == 1)
		}
	}
}

func TestAServiceMeshMemberAmongTheFilesJoinsItsNamespace(t *testing.T) {
	east, west := manifest("east", excluding("e"), ""), manifest("west", excluding("w"), "")
	for name, c := range map[string]struct {
		objects string
		want    summaries
	}{
		"beside a roll": {east + wantedRoll("east", "members: [blog]") + member("shop", "east"),
			summaries{"shop": "e east", "blog": "e east", "other": "outside"}},
		"beside a dumped roll": {east + memberRoll("east", "blog") + member("shop", "east"), summaries{"shop": "e east"}},
		"without a roll":       {east + member("shop", "east"), summaries{"shop": "e east", "other": "e east"}},
		"alone":                {member("shop", "east"), summaries{"shop": "east", "other": "east"}},
		"two meshes": {east + west + member("shop", "east") + member("blog", "west"),
			summaries{"shop": "e east", "blog": "w west", "other": "outside"}},
		"of a mesh that is kept elsewhere": {east + wantedRoll("east", "") + member("blog", "west"), summaries{"blog": "west", "other": "outside"}},
		"with no namespace":                {east + wantedRoll("east", "") + member("", "east"), summaries{"default": "e east", "istio-system": "outside"}},
		"labelled for another mesh":        {east + wantedRoll("east", "") + member("shop", "east") + membersOf("west", "shop"), summaries{"shop": "outside"}},
	} {
		c := c
		t.Run(name, func(t *testing.T) { expect(t, inFiles(t, c.objects), c.want) })
	}
}

func TestWhereAGatewaySelectsOnlyItsOwnNamespacesPods(t *testing.T) {
	scoped := OwnPodsOnlyEnvVar + ": 'true'"
	three := func(kind, name, namespace, env string) string {
		return fmt.Sprintf("---\n{kind: %s, metadata: {name: %s, creationTimestamp: '2025-01-01T00:00:00Z', ownerReferences: [{kind: Istio, name: default}]},"+
			" spec: {namespace: %s, values: {pilot: {env: {%s}}}}}\n", kind, name, namespace, env)
	}
	two := func(spec, applied string) string { return smcp("a", 2020, "", spec, applied) + memberRoll("a", "shop") }
	for objects, want := range map[string]bool{
		two("", ""):              false,
		two(withEnv(scoped), ""): true,
		two(withEnv(OwnPodsOnlyEnvVar+": true"), ""):                                                                               true,
		two(withEnv(OwnPodsOnlyEnvVar+": '1'"), ""):                                                                                true,
		two(withEnv(OwnPodsOnlyEnvVar+": 'yes'"), ""):                                                                              false,
		two("profiles: [strict]", withEnv(scoped)):                                                                                 true,
		two("techPreview: {pilot: {env: {"+scoped+"}}}", ""):                                                                       true,
		two(withEnv(OwnPodsOnlyEnvVar+": 'false'"), withEnv(scoped)):                                                               false,
		two("", "") + smcp("tenant", 2010, "", withEnv(scoped), wide):                                                              false,
		three("Istio", "default", "a", scoped):                                                                                     true,
		three("Istio", "default", "a", "") + three("IstioRevision", "r1", "a", scoped):                                             true,
		three("Istio", "default", "a", scoped) + three("IstioRevision", "r1", "a", scoped) + three("IstioRevision", "r0", "a", ""): false,
		two("", "") + three("Istio", "default", "a", scoped):                                                                       false,
		two(withEnv(scoped), "") + three("Istio", "default", "a", scoped):                                                          true,
	} {
		objects += membersOf("a", "shop")
		for _, s := range []*Set{find(t, Flags{}, objects).Set, find(t, Flags{MemberRolls: []string{"a/default"}}, objects).Set, inFiles(t, objects)} {
			if strings.Count(objects, "kind: Istio,") > 0 && strings.Contains(objects, "ControlPlane") && !s.Finds() {
				continue // with a scope flag, a member goes by its ServiceMeshControlPlane alone
			}
			// The shared namespace stays trusted, so that the Routes there are still looked after.
			if got := s.Settings("shop"); got.OwnPodsOnly != want || !got.Trusted.Has("a") {
				t.Errorf("got %+v, want OwnPodsOnly %t for\n%s", got, want, objects)
			}
		}
	}
	expect(t, find(t, Flags{}, two("", "")+three("Istio", "default", "three", scoped)+membersOf("a", "shop")).Set, summaries{"shop": "a"})
}

func TestWhyANamespaceIsNotServed(t *testing.T) {
	outsider := labelled("", "blog")
	for remedy, s := range map[string]*cluster{
		"add it to the ServiceMeshMemberRoll east/default, or create a ServiceMeshMember": find(t, Flags{}, east+outsider),
		"discovery selectors of Istio default (mesh=a)":                                   find(t, Flags{}, istio("default", "three", 2025, "", "mesh: a")+outsider),
		"the status of the ServiceMeshMemberRoll east/default":                            find(t, Flags{}, east+membersOf("east", "blog")),
		"create a control plane":                                                          find(t, Flags{}, outsider),
		"add it to --namespaces":                                                          find(t, Flags{Namespaces: []string{"shop"}}, outsider),
		"add it to the ServiceMeshMemberRoll east/mine":                                   find(t, Flags{MemberRolls: []string{"east/mine"}}, outsider),
		"--namespace-selector (a=b or c)":                                                 find(t, Flags{NamespaceSelectors: []string{"a=b", "c"}}, outsider),
	} {
		if why, got := s.WhyNotServed("blog"), s.HowToJoin("blog"); !strings.Contains(why, "namespace blog is") || !strings.Contains(got, remedy) {
			t.Errorf("got %q and %q, want the remedy %q", why, got, remedy)
		}
	}
	equal(t, "", find(t, Flags{}, east).WhyNotServed("shop"))
}
