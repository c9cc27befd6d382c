package scope

import (
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

func TestOnlyAPolicyThatWouldBeLostStopsAnUpgrade(t *testing.T) {
	for _, c := range []struct {
		name, text string
		stops      bool
	}{
		{"ior-policy-1", "copyLabels: {enabled: true, include: [], exclude: []}\ncopyAnnotations: {enabled: true}", false},
		{"ior-policy-1", "enabled: true", false},
		{"ior-policy-1", "exclude: [team]", true},
		{"ior-policy-1", "copyLabels: {enabled: false}", true},
		{"ior-policy-1", "copyAnnotations: {include: [a]}", true},
		{"ior-policy-1", "copyLabels: {excludes: [team]}", true},
		{"other", "exclude: [team]", false},
	} {
		m := unstructured.Unstructured{Object: map[string]any{"data": map[string]any{"policy.yaml": c.text}}}
		m.SetName(c.name)
		if err := CheckPolicyMaps([]unstructured.Unstructured{m}); (err != nil) != c.stops {
			t.Errorf("%s with %q: got %v", c.name, c.text, err)
		}
	}
}
