package scope

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/maistra/ior-labelsync/internal/kube"
	"github.com/maistra/ior-labelsync/internal/policy"
	"github.com/maistra/ior-labelsync/internal/route"
)

var now = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)

// The functions here write objects. year is that of their creation, and the other arguments are flow-style YAML.

func metadata(namespace, name string, year int, settings string) string {
	text := fmt.Sprintf("metadata: {namespace: '%s', name: %s, creationTimestamp: '%d-01-01T00:00:00Z'", namespace, name, year)
	if settings != "" {
		text += fmt.Sprintf(", annotations: {%s: %q}", Annotation, settings)
	}
	return text + "}"
}

func smcp(namespace string, year int, settings, spec, applied string) string {
	return fmt.Sprintf("---\n{kind: ServiceMeshControlPlane, %s, spec: {%s}, status: {appliedSpec: {%s}}}\n",
		metadata(namespace, "basic", year, settings), spec, applied)
}

func memberRoll(namespace, configured string) string {
	return fmt.Sprintf("---\n{kind: ServiceMeshMemberRoll, %s, status: {configuredMembers: [%s]}}\n",
		metadata(namespace, "default", 2020, ""), configured)
}

func istio(name, namespace string, year int, settings string, selectors ...string) string {
	text := fmt.Sprintf("---\n{kind: Istio, %s, spec: {namespace: %s}}\n", metadata("", name, year, settings), namespace)
	for i, selector := range selectors {
		text += fmt.Sprintf("---\n{kind: IstioRevision, metadata: {name: r%d, ownerReferences: [{kind: Istio, name: %s}]},"+
			" spec: {values: {meshConfig: {discoverySelectors: [{matchLabels: {%s}}]}}}}\n", i, name, selector)
	}
	return text
}

func labelled(labels string, names ...string) (text string) {
	for _, name := range names {
		text += fmt.Sprintf("---\n{kind: Namespace, metadata: {name: %s, labels: {%s}}}\n", name, labels)
	}
	return text
}

func membersOf(controlPlane string, names ...string) string {
	return labelled(memberOfLabel+": "+controlPlane, append(names, controlPlane)...)
}

func lock(namespace string, age time.Duration) string {
	return fmt.Sprintf("---\n{kind: ConfigMap, metadata: {namespace: %s, name: ior-leader, annotations:"+
		` {control-plane.alpha.kubernetes.io/leader: '{"holderIdentity":"","renewTime":%q}'}}}`+"\n", namespace, now.Add(-age).Format(time.RFC3339))
}

func excluding(pattern string) string { return "copyLabels: {exclude: [" + pattern + "]}" }

const (
	wide = "mode: ClusterWide"
	on   = "gateways: {enabled: true, openshiftRoute: {enabled: true}}"
)

var east = smcp("east", 2020, excluding("e"), "", "") + memberRoll("east", "shop") + membersOf("east", "shop")

// each calls add with every object in text that bears on a mesh.
func each(t *testing.T, text string, add func(*Kind, kube.Document)) {
	t.Helper()
	err := kube.NewYAMLReader(1).Manifests(strings.NewReader(text), func(doc []byte) error {
		object, err := kube.Decode[struct {
			kube.Document `json:",inline"`
			Items         []kube.Document `json:"items"`
		}](doc)
		for _, d := range append(object.Items, object.Document) {
			for _, kind := range []*Kind{ControlPlanes, Istios, revisions, rolls, members, locks, namespaces} {
				if kind.Name == d.Kind && !kind.ignores(d.Name) {
					add(kind, d)
				}
			}
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
}

func configOf(t *testing.T, flags Flags) Config {
	t.Helper()
	flags.Controllers = []string{"gateway"}
	scope, err := Parse(flags)
	if err != nil {
		t.Fatal(err)
	}
	return Config{Scope: scope, StandBy: true}
}

// cluster is a Set, and the objects that it was last given.
type cluster struct {
	*Set
	t       *testing.T
	objects map[id]*object
	// next is when a lock runs out.
	next time.Time
}

// find returns the meshes on a cluster that has the objects in text.
func find(t *testing.T, flags Flags, text string) *cluster {
	return (&cluster{Set: New(configOf(t, flags)), t: t}).become(text)
}

// become replaces all objects. With no Namespace among them, Namespaces count as unread.
func (c *cluster) become(text string) *cluster {
	read, objects := available{live: true, installed: text != ""}, map[id]*object{}
	var changed []*object
	each(c.t, text, func(kind *Kind, d kube.Document) {
		o := parse(kind, &d, true)
		objects[id{kind, o.Namespace, o.Name}], changed = o, append(changed, o)
		read.allNamespaces = read.allNamespaces || kind == namespaces
	})
	for name := range c.objects {
		if objects[name] == nil {
			changed = append(changed, name.deletion())
		}
	}
	c.objects, c.next = objects, c.put(read, changed, now)
	return c
}

func inFiles(t *testing.T, text string) *Set {
	t.Helper()
	in, namespaceLabels := &Inventory{}, map[string]labels.Set{}
	each(t, text, func(kind *Kind, d kube.Document) {
		if kind == namespaces {
			namespaceLabels[d.Name] = d.Labels
		} else if kind != locks {
			in.AddManifest(kind, d, "mesh.yaml", "default")
		}
	})
	config := configOf(t, Flags{})
	config.StandBy = false
	s, err := FromFiles(config, false, in)
	if err != nil {
		t.Fatal(err)
	}
	s.AddNamespaces(namespaceLabels)
	return s
}

// summary gives a namespace's excluded labels and trusted namespaces, as "e east", or else why it gets no writes.
func summary(found *Set, namespace string) string {
	settings := found.Settings(namespace)
	switch {
	case found.State(namespace) == Outside:
		return "outside"
	case found.State(namespace) == Frozen:
		return "frozen"
	case settings.Paused != "":
		return "paused"
	}
	return strings.TrimSpace(strings.Join(settings.Policy.Block().Exclude, ",") + " " + strings.Join(sets.List(settings.Trusted), ","))
}

type summaries = map[string]string

func expect(t *testing.T, found *Set, want summaries) {
	t.Helper()
	got := summaries{}
	for namespace := range want {
		got[namespace] = summary(found, namespace)
	}
	equal(t, want, got)
}

func equal[T any](t *testing.T, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func reasons(s *Set) (all []string) {
	for _, w := range s.Warnings() {
		all = append(all, w.Reason+" "+w.On.Name)
	}
	return all
}

func TestWhichMeshANamespaceIsIn(t *testing.T) {
	const selecting = wide + ", meshConfig: {discoverySelectors: [{matchLabels: {mesh: a}}]}"
	const scoping = ", runtime: {components: {pilot: {container: {env: {ENABLE_ENHANCED_RESOURCE_SCOPING: 'true'}}}}}"
	three := labelled("mesh: a", "a", "three") + labelled("mesh: b", "b") + labelled("", "other")
	moving := labelled("mesh: a, "+memberOfLabel+": east", "shop")
	for name, c := range map[string]struct {
		objects string
		want    summaries
	}{
		"no control plane": {three, summaries{"a": "outside", "istio-system": "outside"}},
		"multi-tenant": {east + smcp("west", 2021, excluding("w"), "", "") + memberRoll("west", "blog") + membersOf("west", "blog") + three,
			summaries{"east": "e east", "shop": "e east", "blog": "w west", "other": "outside"}},
		"a member in error": {east + membersOf("east", "failing"), summaries{"failing": "frozen"}},
		"a roll alone":      {memberRoll("east", "shop") + membersOf("east", "shop"), summaries{"shop": "outside"}},
		"cluster-wide": {east + smcp("all", 2019, "", "", wide) + membersOf("east", "failing") + three,
			summaries{"shop": "e east", "other": "all", "failing": "frozen"}},
		"selectors that istiod does not apply": {smcp("a", 2020, "", "", selecting) + three, summaries{"other": "a"}},
		"with resource scoping":                {smcp("a", 2020, "", "", selecting+scoping) + three, summaries{"three": "a", "other": "outside"}},
		"in gateway controller mode": {smcp("a", 2020, "", "", selecting+", techPreview: {gatewayAPI: {controllerMode: true}}") + three,
			summaries{"three": "a", "other": "outside"}},
		"cluster-wide in 2.3": {strings.Replace(smcp("a", 2020, "", "", ""), "status: {", "status: {appliedValues: {istio: {global: {clusterScoped: true}}}, ", 1) + three,
			summaries{"other": "a"}},
		"any revision":           {istio("default", "three", 2025, "", "mesh: a", "mesh: b") + three, summaries{"a": "three", "b": "three", "other": "outside"}},
		"no selectors":           {istio("default", "three", 2025, "") + three, summaries{"other": "three", "absent": "outside"}},
		"the ingress operator's": {istio("openshift-gateway", "openshift-ingress", 2025, "") + three, summaries{"other": "outside"}},
		"a move from 2 to 3": {east + istio("default", "three", 2025, excluding("i"), "mesh: a") + three + moving,
			summaries{"shop": "e east,three", "a": "i three", "east": "e east"}},
		"a move from a cluster-wide mesh": {smcp("all", 2020, excluding("c"), wide, wide) + istio("default", "three", 2025, "", "mesh: a") + three,
			summaries{"a": "c all,three", "b": "c all"}},
		"named gateway namespaces": {east + smcp("west", 2021, "gatewayNamespaces: [edge, east]", "", "") + memberRoll("west", "edge") + membersOf("west", "edge"),
			summaries{"west": "edge"}},
		"a roll before any label": {smcp("east", 2020, "", "", "") + memberRoll("east", "other") + three, summaries{"other": "east"}},
	} {
		c := c
		t.Run(name, func(t *testing.T) { expect(t, find(t, Flags{}, c.objects).Set, c.want) })
	}
}

// The tenant forges every status, and its control plane may be older than any other.
func TestATenantsControlPlaneReachesNoOtherMesh(t *testing.T) {
	three := istio("default", "three", 2025, excluding("i"), "mesh: a") + labelled("mesh: a", "three", "app")
	for name, c := range map[string]struct {
		others string
		want   summaries
		years  []int
	}{
		"multi-tenant":            {east + membersOf("east", "failing"), summaries{"east": "e east", "shop": "e east", "failing": "frozen"}, []int{2010, 2030}},
		"Service Mesh 3":          {east + three, summaries{"three": "i three", "app": "i three"}, []int{2010, 2030}},
		"with no operator of 2.x": {three, summaries{"three": "i three", "app": "i three"}, []int{2030}},
		// The operator makes a cluster-wide control plane only if there is no other.
		"cluster-wide": {smcp("all", 2020, excluding("c"), wide, wide) + membersOf("all") + labelled("", "app"), summaries{"app": "c all"}, []int{2030}},
	} {
		for _, year := range c.years {
			for _, settings := range []string{excluding("t") + "\ngatewayNamespaces: [tenant, east, three, all]", "invalid"} {
				for _, applied := range []string{"", on, wide + ", " + on} {
					objects := c.others + labelled("", "tenant") + smcp("tenant", year, settings, "", applied) + lock("tenant", 0) +
						memberRoll("tenant", "east, shop, failing, three, app, all")
					t.Run(fmt.Sprint(name, year), func(t *testing.T) {
						s := find(t, Flags{}, objects).Set
						expect(t, s, c.want)
						for namespace := range c.want {
							equal(t, false, s.Settings("tenant").Trusted.Has(namespace))
							equal(t, true, s.roll(namespace) == nil || s.roll(namespace).Namespace != "tenant")
						}
					})
				}
			}
		}
	}
}

func TestRealControlPlanes(t *testing.T) {
	for file, want := range map[string][2]bool{
		"cluster-wide-by-profile": {true, false}, "multi-tenant-ior-off": {false, false},
		"multi-tenant-ior-on": {false, true}, "multi-tenant-ior-on-by-profile": {false, true},
	} {
		text, err := os.ReadFile("testdata/" + file + ".yaml")
		if err != nil {
			t.Fatal(err)
		}
		for _, s := range []*Set{find(t, Flags{}, string(text)).Set, inFiles(t, string(text))} {
			m := s.Meshes()[0]
			if got := [2]bool{m.clusterWide, m.RunsIOR}; got != want || m.Invalid != nil {
				t.Errorf("%s: cluster-wide and IOR are %v, want %v (%v)", file, got, want, m.Invalid)
			}
		}
	}
}

func TestWhereThePolicyComesFrom(t *testing.T) {
	const field = "gateways: {openshiftRoute: {copyLabels: {exclude: [field]}}}"
	const variables = "runtime: {components: {pilot: {container: {env: {IOR_COPY_LABELS: '{exclude: [variable]}', IOR_GATEWAY_NAMESPACES: 'p, q'}}}}}"
	annotation := excluding("annotation") + "\ngatewayNamespaces: [z]"
	for want, object := range map[string]string{
		"field p,q":    smcp("a", 2020, annotation, field+", "+variables, ""),
		"variable p,q": smcp("a", 2020, annotation, variables, ""),
		"annotation z": smcp("a", 2020, annotation, "", ""),
		"field z":      smcp("a", 2020, annotation, "gateways: {openshiftRoute: {copyLabels: {include: [b]}}}", field),
		"a":            smcp("a", 2020, "{}", "", ""),
	} {
		expect(t, find(t, Flags{}, object+membersOf("a", "p", "q", "z")).Set, summaries{"a": want})
	}

	given, err := policy.Parse("exclude: [flag]")
	if err != nil {
		t.Fatal(err)
	}
	config := configOf(t, Flags{})
	config.Policy = PolicyFile{Policy: given, From: "--policy"}
	c := &cluster{Set: New(config), t: t}
	expect(t, c.become(smcp("a", 2020, annotation, field, "")+membersOf("a", "z")).Set, summaries{"a": "flag z"})
	c = find(t, Flags{GatewayNamespaces: []string{"a", "east"}}, east+smcp("a", 2020, annotation, "", ""))
	expect(t, c.Set, summaries{"a": "annotation a", "shop": "e east"})
}

func TestAnInvalidPolicyLeavesTheLastValidOne(t *testing.T) {
	for settings, cause := range map[string]string{
		"copylabels: {}":                                          `unknown field "copylabels"`,
		"copyLabels: {excludes: [a]}":                             `unknown field "excludes"`,
		"copyLabels:":                                             "copyLabels has no value",
		"copyLabels: {exclude: [*a]}":                             "put it in quotes",
		"copyAnnotations: {include: [a b]}":                       `include[0] "a b"`,
		"gatewayNamespaces: edge":                                 "want a list",
		"gatewayNamespaces: [Edge]":                               "not a namespace name",
		"gatewayNamespaces: [" + strings.Repeat("a, ", 101) + "]": "the limit is 100",
		"# nothing":                                               "write {}",
		"{}\n---\n{}":                                             "only one document",
	} {
		invalid := east + smcp("a", 2020, settings, "", "")
		c := find(t, Flags{}, invalid)
		s := c.Set
		expect(t, s, summaries{"a": "paused", "shop": "e east"})
		equal(t, []string{"InvalidPolicy a/basic"}, reasons(s))
		if message := s.Warnings()[0].Message; !strings.Contains(message, cause) || !strings.Contains(message, Annotation) {
			t.Errorf("%q is not in %q", cause, message)
		}
		c.become(smcp("a", 2020, excluding("valid"), "", "")).become(invalid).become(invalid)
		expect(t, s, summaries{"a": "valid a"})
	}
}

func TestStandingBy(t *testing.T) {
	env := func(value string) string {
		return "runtime: {components: {pilot: {container: {env: {ENABLE_IOR: '" + value + "'}}}}}"
	}
	for object, paused := range map[string]bool{
		smcp("a", 2020, "", "", on): true,
		smcp("a", 2020, "", on, ""): false,
		smcp("a", 2020, "", "", strings.Replace(on, "enabled: true", "enabled: false", 1)): false,
		smcp("a", 2020, "", "", on+", "+env("false")):                                      false,
		smcp("a", 2020, "", "", env("true")):                                               true,
		smcp("a", 2020, "", "", "") + lock("a", 29*time.Second):                            true,
		smcp("a", 2020, "", "", "") + lock("a", 30*time.Second):                            false,
		"---\n{kind: ServiceMeshControlPlane, metadata: {namespace: a, name: unseen}}\n":   true,
	} {
		in := east + object + memberRoll("a", "member") + membersOf("a", "member")
		for _, flags := range []Flags{{}, {AllNamespaces: true}, {MemberRolls: []string{"a/default"}}} {
			s := find(t, flags, in)
			equal(t, paused, s.Settings("member").Paused != "")
			equal(t, paused, len(s.Warnings()) == 1)
			equal(t, "", s.Settings("shop").Paused)
		}
	}

	s := find(t, Flags{}, east+lock("east", 10*time.Second))
	equal(t, now.Add(20*time.Second), s.next.UTC())
	equal(t, false, s.Settings("outsider").Trusted.Has("east"))
	s.put(s.available, nil, s.next)
	equal(t, true, s.Settings("outsider").Trusted.Has("east"))

	// With the right to read control planes and no more, a trusted namespace's counts for all, and a tenant's for its own.
	in := smcp("a", 2020, "", "", on) + memberRoll("a", "app")
	expect(t, find(t, Flags{AllNamespaces: true}, in).Set, summaries{"a": "paused", "app": "istio-system"})
	expect(t, find(t, Flags{AllNamespaces: true, GatewayNamespaces: []string{"a"}}, in).Set, summaries{"other": "paused"})
}

func TestPolicyConflictStandsWhileThePoliciesDiffer(t *testing.T) {
	for settings, want := range map[string][]string{
		"": {"PolicyConflict east/basic", "PolicyConflict default"},
		"copyLabels: {enabled: true, exclude: [e]}": nil,
	} {
		equal(t, want, reasons(find(t, Flags{}, east+istio("default", "east", 2025, settings)).Set))
	}
	equal(t, nil, reasons(find(t, Flags{}, east+istio("default", "three", 2025, "", "mesh: a")).Set))
}

func TestAProcessThatSawAControlPlaneNeverServesAllNamespaces(t *testing.T) {
	c := find(t, Flags{}, "")
	expect(t, c.Set, summaries{"shop": "istio-system"})
	c.become(east).become("")
	expect(t, c.Set, summaries{"shop": "outside"})
	expect(t, c.For(route.GatewayAPI), summaries{"shop": ""})
}

func TestWhatKeepsADroppedMembersRoutes(t *testing.T) {
	dropped := smcp("east", 2020, "", "", "") + memberRoll("east", "") + membersOf("east") + labelled("mesh: a", "shop")
	for objects, want := range map[string]bool{
		dropped: false,
		dropped + smcp("west", 2020, "", "", "") + memberRoll("west", "shop") + membersOf("west", "shop"): false,
		dropped + istio("default", "east", 2025, "", "mesh: a"):                                           true,
		dropped + lock("east", 0): true,
		strings.Replace(dropped, "creationTimestamp", "deletionTimestamp", 1): true,
		memberRoll("east", ""): true,
		east:                   true,
	} {
		s := find(t, Flags{}, objects).Set
		equal(t, want, s.Keeps("shop", types.NamespacedName{Namespace: "east", Name: "default"}))
	}
}
