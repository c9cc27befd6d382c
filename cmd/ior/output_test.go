package main

import (
	"fmt"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/maistra/ior-labelsync/internal/planner"
)

// everyOutput lists the ways to print the Routes of Gateway web.
var everyOutput = []string{"plan", "plan -o wide", "plan -o yaml", "plan -o json", "explain gateway/web", "export"}

func TestNoOutputShowsAKey(t *testing.T) {
	gateway := gatewayYAML("shop/web", "", shopHost)
	plain := stored(t, gateway)
	with := func(annotation, spec string) string {
		return gateway + strings.NewReplacer("  annotations:\n", "  annotations:\n    "+annotation+"\n", "spec:\n", "spec:\n  "+spec+"\n").Replace(plain)
	}
	const key, applied = "tls: {termination: edge, key: SECRET}", `'{"spec":{"tls":{"key":"SECRET-OLD"}}}'`
	asJSON, err := yaml.YAMLToJSON([]byte(strings.TrimPrefix(with("", key), gateway)))
	if err != nil {
		t.Fatal(err)
	}
	escaped := strings.NewReplacer(`"tls"`, `"\u0074ls"`, `"key"`, `"\u006bey"`).Replace(string(asJSON))
	for name, input := range map[string]string{
		"under escaped names":   gateway + "---\n" + escaped,
		"in the spec":           with("", key),
		"in a malformed spec":   with("", "alternateBackends: 1\n  "+key),
		"as last applied":       with("kubectl.kubernetes.io/last-applied-configuration: "+applied, key),
		"only as last applied":  with("kubectl.kubernetes.io/last-applied-configuration: "+applied, ""),
		"in another annotation": with("backup: 'was SECRET'", key),
		"as PEM":                with("backup: '-----BEGIN EC PRIVATE KEY----- SECRET'", ""),
	} {
		t.Run(name, func(t *testing.T) {
			for _, args := range everyOutput {
				r := ior(input, append(strings.Fields(args), "-f", "-")...)
				r.expect(t, 0, "istio-system")
				r.lacks(t, "SECRET")
			}
			for _, format := range []string{"yaml", "json"} {
				ior(input, "plan", "-f", "-", "-o", format).expect(t, 0, "REDACTED")
				shown := ior(input, "plan", "-f", "-", "-o", format, "--show-secrets")
				shown.expect(t, 0, "SECRET")
				shown.lacks(t, "REDACTED")
			}
		})
	}
}

func TestHiddenCharactersAreEscapedAndComeBack(t *testing.T) {
	for _, hidden := range []string{"\x1b", "\x7f", "\u0085", "\u009b", "\u2028", "\u202e", "\ufeff", "\U000e0001", "\u200d"} {
		escaped := fmt.Sprintf(`\U%08x`, []rune(hidden)[0])
		input := strings.Replace(gatewayYAML("shop/web", `annotations: {note: "é`+escaped+`z"}`, "X/"+shopHost), "X/", "a"+escaped+"/", 1)
		for _, args := range everyOutput {
			r := ior(input, append(strings.Fields(args), "-f", "-")...)
			code := 0
			if strings.HasPrefix(args, "explain") {
				code = 1 // Istio refuses such a host
			}
			r.expect(t, code, shopHost)
			r.lacks(t, hidden)
		}
		ior(input, "plan", "-f", "-", "-o", "yaml").expect(t, 0, "\nkind: Route\n")
		ior("", "plan", "-f", "missing"+hidden).lacks(t, hidden)
		equal(t, "é"+hidden+"z", planOf(t, input).Routes[0].Result.Annotations["note"])
		ior(input+ior(input, "plan", "-f", "-", "-o", "yaml").stdout, "plan", "-f", "-").expect(t, 0, "0 to create, 0 to update, 0 to delete, 1 unchanged")
	}
}

func numbered(format string, n int) []string {
	texts := make([]string, n)
	for i := range texts {
		texts[i] = fmt.Sprintf(format, i)
	}
	return texts
}

func TestWhatWouldFillTheMemoryIsRefused(t *testing.T) {
	wide := func(name string, labels, hosts int) string {
		return gatewayYAML(name, "labels: {"+strings.Join(numbered("k%d: v", labels), ", ")+"}", numbered("h%d.example.com", hosts)...)
	}
	large := func(name string, hosts int) string {
		return gatewayYAML(name, "annotations: {large: "+strings.Repeat("x", 250_000)+"}", numbered("h%d."+name[:1]+".example.com", hosts)...)
	}
	perGateway := fmt.Sprintf("limit of %d MiB", planner.MaxCopiedBytes>>20)
	for _, input := range []string{wide("shop/web", 3000, 3000), large("shop/web", 2000)} {
		ior(input, "plan", "-f", "-", "-o", "json", "--check").expect(t, 1, perGateway, `"routes": []`)
		ior(input, "explain", "gateway/web", "-f", "-").expect(t, 1, perGateway)
	}
	ior(large("a/web", 130)+large("b/web", 130)+large("c/web", 130), "plan", "-f", "-").expect(t, 2, "pass the limit of 64 MiB")

	withheld := planOf(t, wide("shop/web", 400, 400), "--policy", writeFile(t, "p.yaml", "enabled: false"))
	equal(t, []int{400, 400, 0}, []int{len(withheld.Routes), len(withheld.Routes[0].Labels), len(withheld.Routes[1].Labels)})
	if notes := strings.Join(withheld.Notes, "\n"); !strings.Contains(notes, "listed for its first Route only") {
		t.Errorf("the notes are %s", notes)
	}
}

// BenchmarkPlanWithRouters has five routers, and every other Gateway has become private since its Routes were made.
func BenchmarkPlanWithRouters(b *testing.B) {
	routers := twoRouters + routerYAML("wild", "routeAdmission: {wildcardPolicy: WildcardsAllowed}") +
		routerYAML("open", "routeAdmission: {namespaceOwnership: InterNamespaceAllowed}") + routerYAML("north", "namespaceSelector: {matchLabels: {zone: north}}")
	for _, n := range []int{2000, 20000} {
		b.Run(fmt.Sprint(n, "Routes"), func(b *testing.B) {
			var gateways strings.Builder
			for i := 0; i < n/2; i++ {
				gateways.WriteString(gatewayYAML(fmt.Sprintf("n%d/web", i), []string{private, ""}[i%2], fmt.Sprintf("a%d.example.com", i), fmt.Sprintf("b%d.example.com", i/2)))
			}
			earlier := strings.ReplaceAll(gateways.String(), private, "")
			input := routers + gateways.String() + ior(earlier, "plan", "-f", "-", "-o", "yaml").stdout
			b.ResetTimer()
			for i := 0; i < b.N; i++ {
				if r := ior(input, "plan", "-f", "-", "-o", "json"); !strings.Contains(r.stdout, fmt.Sprintf(`"update": %d`, n/2)) {
					b.Fatal(r.stderr)
				}
			}
		})
	}
}
