package ingress_test

import (
	"fmt"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/yaml"

	"github.com/maistra/ior-labelsync/internal/ingress"
	"github.com/maistra/ior-labelsync/internal/route"
)

func TestPlan(t *testing.T) {
	public := made("a", "public: 'true', old: o, foreign: f")
	for name, c := range map[string]struct{ ingress, route, want string }{
		"in step":      {shop("true", "public: 'true', old: o"), public, "unchanged Sync foreign=f,old=o,public=true"},
		"relabelled":   {shop("true", "public: 'false'"), public, "update Sync foreign=f,public=false"},
		"not opted in": {shop("-", "public: 'false'"), public, "unchanged OptedOut foreign=f,old=o,public=true"},
		"misspelt":     {shop("yes", "public: 'false'"), public, "unchanged OptedOut foreign=f,old=o,public=true InvalidAnnotationValue"},
		"another's":    {shop("true", "public: 'false'"), strings.ReplaceAll(public, "shop-uid", "other-uid"), ""},
		"merged into ancient-changes": {
			shop("true", "public: 'false'"), strings.Replace(public, "whoever", "ancient-changes", 1), "update Sync foreign=f,old=o,public=false",
		},
	} {
		var source metav1.PartialObjectMetadata
		var r route.Route
		if err, routeErr := yaml.Unmarshal([]byte(c.ingress), &source), yaml.Unmarshal([]byte(c.route), &r); err != nil || routeErr != nil {
			t.Fatal(err, routeErr)
		}
		plan := ingress.Plan(&source, []*route.Route{&r})
		var got []string
		for _, change := range plan.Changes {
			got = append(got, fmt.Sprintf("%s %s %s", change.Action, change.Cause, labels.Set(change.After.Labels)))
		}
		for _, warning := range plan.Warnings {
			got = append(got, warning.Reason)
		}
		if strings.Join(got, " ") != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}
