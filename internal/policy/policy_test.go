package policy_test

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"

	"github.com/maistra/ior-labelsync/internal/policy"
	"github.com/maistra/ior-labelsync/pkg/labelsync"
)

func TestParseTakesEveryNotation(t *testing.T) {
	want := policy.Block{Exclude: []string{"a/*"}}
	for _, text := range []string{
		`{"exclude":["a/*"]}`,
		"{exclude: ['a/*']}",
		"exclude:\n- a/*\n",
		"\ufeff# comment\r\n---\r\nexclude:\r\n  - a/*\r\n---\r\n",
		"{\n\t\"exclude\": [\"a/*\"]\n}",
	} {
		parsed, err := policy.Parse(text)
		if err != nil || !reflect.DeepEqual(parsed.Block(), want) || parsed.Labels().Decide("a/b").Copy {
			t.Errorf("Parse(%q) = %+v, %v", text, parsed.Block(), err)
		}
	}
}

func TestParseNamesTheCause(t *testing.T) {
	for text, want := range map[string]string{
		"exlude: [a]":                     `unknown field "exlude"`,
		"Exclude: [a]":                    `unknown field "Exclude"`,
		"exclude: [a, 'team=a']":          `exclude[1] "team=a"`,
		"include: ['^a.*$']":              `include[0] "^a.*$"`,
		"include: ['a b']":                `include[0] "a b"`,
		"include:\n-\n":                   `include[0] ""`,
		"enabled:":                        "enabled has no value",
		"exclude: [a]\ninclude:\n# - b":   "include has no value",
		`{"exclude": null}`:               "exclude has no value",
		"null":                            "write {} for the default",
		"exclude: a":                      "exclude: got string, want a list",
		"include: [1]":                    "in quotes",
		"enabled: 'false'":                "without quotes",
		"exclude: [a]\nexclude: [b]":      "already set",
		"exclude: [a]\n---\ninclude: [b]": "only one block",
		"{include: [a]}\n{exclude: [b]}":  "more text follows",
		" include: [a]\nexclude: [b]":     "check the indentation",
		"exclude:\n- */internal":          "put it in quotes",
		"[a]":                             "want a mapping",

		"exclude: [" + strings.Repeat("a,", 257) + "]": "257 patterns",
		"exclude: [" + strings.Repeat("a", 318) + "]":  "318 characters",
		"#" + strings.Repeat("a", 1<<20):               "limit of 1 MiB",
	} {
		if _, err := policy.Parse(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("Parse(%.40q) gives %v, want %q", text, err, want)
		}
	}
}

func TestRequireValuesNamesTheKey(t *testing.T) {
	err := policy.RequireValues([]byte(`{"copyAnnotations": {}, "copyLabels": {"enabled": false, "include": null}}`))
	if err == nil || !strings.HasPrefix(err.Error(), "copyLabels.include has no value") {
		t.Errorf("got %v", err)
	}
}

func TestDefaultPolicyWithholdsExactlyTheTrackingLabels(t *testing.T) {
	empty, err := policy.Parse("")
	if err != nil {
		t.Fatal(err)
	}
	for rule, keys := range map[labelsync.Rule]string{
		labelsync.RuleReserved: "maistra.io/owner maistra.io/gateway-name",
		labelsync.RuleTracking: `app.kubernetes.io/instance argocd.argoproj.io/instance applyset.kubernetes.io/part-of
			kustomize.toolkit.fluxcd.io/name kustomize.toolkit.fluxcd.io/namespace kustomize.toolkit.fluxcd.io/checksum
			helm.toolkit.fluxcd.io/name helm.toolkit.fluxcd.io/namespace app.kubernetes.io/managed-by
			kapp.k14s.io/app kapp.k14s.io/association objectset.rio.cattle.io/hash`,
		labelsync.RuleIncluded: "argocd.argoproj.io/secret-type app.kubernetes.io/name x.maistra.io/y kubectl.kubernetes.io/x helm.sh/chart",
	} {
		for _, key := range strings.Fields(keys) {
			for _, parsed := range []policy.Policy{{}, empty} {
				if got := parsed.Labels().Decide(key).Rule; got != rule {
					t.Errorf("%s: rule %s, want %s", key, got, rule)
				}
			}
		}
	}
}

func TestFromEnvNamesTheVariable(t *testing.T) {
	t.Setenv("IOR_COPY_LABELS", "{exclude: ['a=b']}")
	if _, err := policy.FromEnv(); err == nil || !strings.HasPrefix(err.Error(), "IOR_COPY_LABELS: copyLabels: exclude[0]") {
		t.Errorf("got %v", err)
	}
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{"", "{exclude: ['a/*']}", `{"enabled":false,"include":["*"]}`, "include: &a [x]\nexclude: *a", "a: &a [*a]"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		parsed, err := policy.Parse(text)
		if err != nil {
			return
		}
		if parsed.Labels().Decide("maistra.io/owner").Copy {
			t.Error("a reserved key is copied")
		}
		// The operator passes a block on as JSON.
		encoded, _ := json.Marshal(parsed.Block())
		again, err := policy.Parse(string(encoded))
		if reencoded, _ := json.Marshal(again.Block()); err != nil || string(reencoded) != string(encoded) {
			t.Errorf("%s comes back as %s, %v", encoded, reencoded, err)
		}
	})
}
