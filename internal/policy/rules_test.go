package policy_test

import (
	"fmt"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/maistra/ior-labelsync/internal/policy"
)

func parseRules(text string) (*policy.HostRules, error) {
	return policy.ParseHostRules(map[string]string{policy.HostRulesKey: text})
}

const exampleRules = `
- {hosts: [open.internal.example.com], allowlist: [], labels: {zone: dmz}}
- {hosts: [Admin.Example.com., "*.internal.example.com"], routers: [private], labels: {router: private, zone: inner}, allowlist: ["10.0.0.0/8, 192.0.2.1"]}
- {namespaces: ["pay*"], routers: [payroll]}
- {hosts: ["*.shop.example.com"], namespaces: [blog], owners: []}
- {hosts: ["*.shop.example.com"], owners: [shop, canary]}
`

func TestEachSettingComesFromTheFirstRuleThatHasIt(t *testing.T) {
	rules, err := parseRules(exampleRules)
	if err != nil {
		t.Fatal(err)
	}
	again, err := parseRules(policy.FormatHostRules(rules.List()...))
	if err != nil {
		t.Fatal(err)
	}
	const private = "routers=[private] labels=map[router:private zone:inner] allowlist=10.0.0.0/8 192.0.2.1"
	for asked, want := range map[string]string{
		"admin.example.com shop":         "named " + private,
		"a.b.internal.example.com shop":  private,
		"*.internal.example.com payroll": private,
		"internal.example.com shop":      "",
		"open.internal.example.com shop": "named routers=[private] labels=map[router:private zone:dmz] allowlist=",
		"* payroll":                      "routers=[payroll]",
		"* repay":                        "",
		"a.shop.example.com blog":        "owners=[]",
		"a.shop.example.com pay":         "owners=[canary shop] routers=[payroll]",
	} {
		host, namespace, _ := strings.Cut(asked, " ")
		for _, parsed := range []*policy.HostRules{rules, again} {
			if got := describe(parsed.For(host, namespace)); got != want {
				t.Errorf("%s: got %q, want %q", asked, got, want)
			}
		}
	}
}

func describe(s policy.HostSettings) string {
	var words []string
	add := func(set bool, word string) {
		if set {
			words = append(words, word)
		}
	}
	add(s.Named, "named")
	add(s.Owners != nil, fmt.Sprint("owners=", sets.List(s.Owners)))
	add(s.Routers != nil, fmt.Sprint("routers=", sets.List(s.Routers)))
	add(s.Labels != nil, fmt.Sprint("labels=", s.Labels))
	add(s.HasAllowlist, "allowlist="+s.Allowlist.String())
	return strings.Join(words, " ")
}

func TestABadRuleIsRefusedWithItsCause(t *testing.T) {
	for text, want := range map[string]string{
		"":                                                         "write [] for no rules",
		"hosts: [a.com]":                                           "want a list",
		"- {routers: [private]}":                                   "needs hosts or namespaces",
		"- {hosts: [], namespaces: [shop]}":                        "neither may be an empty list",
		"- {hosts: [a.com]}\n- {host: [a.com]}":                    `rule 2: unknown field "host"`,
		"- hosts: [a.com]\n  allowlist:":                           "allowlist has no value",
		"- {hosts: [a.com], hosts: [b.com]}":                       "already set",
		"- {hosts: [*.a.com]}":                                     "put it in quotes",
		"- {hosts: ['a*.com']}":                                    "is not a DNS name",
		"- {hosts: [https://a.com]}":                               "is not a DNS name",
		"- {namespaces: ['[a-z]']}":                                "is not a namespace name",
		"- {hosts: [a.com], owners: ['team-*']}":                   "owners",
		"- {hosts: [a.com], allowlist: [office]}":                  `"office" is not an IP address`,
		"- {hosts: [a.com], allowlist: ['']}":                      "is not an IP address",
		"- {hosts: [a.com], labels: {a: true}}":                    "put the value in quotes",
		"- {hosts: [a.com], labels: {a: b c}}":                     "is not a label value",
		"- {hosts: [a.com], labels: {maistra.io/gateway-name: x}}": "that a rule may set",
	} {
		if _, err := parseRules(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
	if _, err := policy.ParseHostRules(map[string]string{"rules.yml": "[]"}); err == nil {
		t.Error("a misspelt key means no rules")
	}
}

// A look-up must cost the same among ten rules and among ten thousand.
func BenchmarkRulesForAHost(b *testing.B) {
	for _, n := range []int{10, 10000} {
		var text strings.Builder
		for i := 0; i < n; i += 2 {
			fmt.Fprintf(&text, "- {hosts: [h%d.example.com], labels: {router: private}}\n- {namespaces: ['n%[1]d-*'], routers: [private]}\n", i)
		}
		rules, err := parseRules(text.String())
		if err != nil {
			b.Fatal(err)
		}
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			for i := 0; i < b.N; i++ {
				if s := rules.For("h4.example.com", "n4-a"); !s.Named || s.Routers == nil {
					b.Fatalf("got %+v", s)
				}
			}
		})
	}
}
