package policy_test

import (
	"reflect"
	"strings"
	"testing"

	"github.com/maistra/ior-labelsync/internal/policy"
	"github.com/maistra/ior-labelsync/pkg/labelsync"
)

const (
	allowlist  = "haproxy.router.openshift.io/ip_whitelist"
	trackingID = "argocd.argoproj.io/tracking-id"
)

func parseAnnotations(t *testing.T, text string) policy.Policy {
	t.Helper()
	parsed, err := policy.Policy{}.ParseAnnotations(text)
	if err != nil {
		t.Fatal(err)
	}
	return parsed
}

func TestDefaultPolicyWithholdsExactlyTheTrackingAnnotations(t *testing.T) {
	labelsOnly, err := policy.Parse("enabled: false")
	if err != nil {
		t.Fatal(err)
	}
	for rule, keys := range map[labelsync.Rule]string{
		labelsync.RuleTracking: `argocd.argoproj.io/tracking-id argocd.argoproj.io/installation-id
			kubectl.kubernetes.io/last-applied-configuration meta.helm.sh/release-name meta.helm.sh/release-namespace
			kapp.k14s.io/identity kapp.k14s.io/original kapp.k14s.io/owned-for-deletion objectset.rio.cattle.io/id
			config.k8s.io/owning-inventory configmanagement.gke.io/managed configsync.gke.io/resource-id`,
		labelsync.RuleIncluded: allowlist + " argocd.argoproj.io/sync-options app.kubernetes.io/instance maistra.io/other",
	} {
		for _, key := range strings.Fields(keys) {
			for _, parsed := range []policy.Policy{{}, parseAnnotations(t, ""), labelsOnly} {
				if got := parsed.Annotations().Decide(key).Rule; got != rule {
					t.Errorf("%s: rule %s, want %s", key, got, rule)
				}
			}
		}
	}
}

func TestNoBlockLiftsAReservedAnnotation(t *testing.T) {
	for _, key := range strings.Fields(`maistra.io/manageRoute maistra.io/original-host openshift.io/host.generated
		maistra.io/copied-labels maistra.io/copied-annotations`) {
		if got := parseAnnotations(t, "include: ["+key+"]").Annotations().Decide(key).Rule; got != labelsync.RuleReserved {
			t.Errorf("%s: rule %s", key, got)
		}
	}
}

func TestAnnotationsBlockDecidesAnnotationsAlone(t *testing.T) {
	for _, test := range []struct {
		block, key string
		want       labelsync.Rule
	}{
		{"enabled: false", allowlist, labelsync.RuleDisabled},
		{"exclude: ['haproxy.*']", allowlist, labelsync.RuleExcluded},
		{"include: ['example.com/*']", allowlist, labelsync.RuleNotIncluded},
		{"include: ['argocd.*']", trackingID, labelsync.RuleTracking},
		{"include: [" + trackingID + "]", trackingID, labelsync.RuleNamed},
	} {
		parsed := parseAnnotations(t, test.block)
		if got := parsed.Annotations().Decide(test.key).Rule; got != test.want {
			t.Errorf("%s: rule %s for %s, want %s", test.block, got, test.key, test.want)
		}
		if got := parsed.Labels().Decide(test.key).Rule; got != labelsync.RuleIncluded {
			t.Errorf("%s: rule %s for the label %s", test.block, got, test.key)
		}
	}
}

func TestParseAnnotationsNamesTheBlockAndTheCause(t *testing.T) {
	for text, want := range map[string]string{
		"exlude: [a]":                     `unknown field "exlude"`,
		"exclude: [a, 'note=a']":          `exclude[1] "note=a"`,
		"exclude: [a]\n---\ninclude: [b]": "only one block",
	} {
		_, err := policy.Policy{}.ParseAnnotations(text)
		if err == nil || !strings.HasPrefix(err.Error(), "copyAnnotations: ") || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gives %v, want %q", text, err, want)
		}
	}
}

func TestFromEnvReadsBothVariables(t *testing.T) {
	t.Setenv("IOR_COPY_LABELS", "{exclude: [label]}")
	t.Setenv("IOR_COPY_ANNOTATIONS", `{"exclude":["note"]}`)
	parsed, err := policy.FromEnv()
	if err != nil {
		t.Fatal(err)
	}
	got := []policy.Block{parsed.Block(), parsed.AnnotationsBlock()}
	if want := []policy.Block{{Exclude: []string{"label"}}, {Exclude: []string{"note"}}}; !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
	if parsed.Labels().Decide("label").Copy || parsed.Annotations().Decide("note").Copy {
		t.Error("an excluded key is copied")
	}

	t.Setenv("IOR_COPY_ANNOTATIONS", "{exclude: ['a=b']}")
	if _, err := policy.FromEnv(); err == nil || !strings.HasPrefix(err.Error(), "IOR_COPY_ANNOTATIONS: copyAnnotations: exclude[0]") {
		t.Errorf("got %v", err)
	}
}
