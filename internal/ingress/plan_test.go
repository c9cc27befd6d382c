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
	"github.com/maistra/ior-labelsync/internal/routers"
)

func TestPlan(t *testing.T) {
	public := made("a", "public: 'true', old: o, foreign: f")
	by := func(manager, text string) string { return strings.Replace(text, ingress.Generator, manager, 1) }
	router, err := routers.Parse([]byte(`{"spec": {"routeSelector": {"matchLabels": {"public": "true", "app.kubernetes.io/managed-by": "x"}}}}`))
	if err != nil {
		t.Fatal(err)
	}
	set := &routers.Set{Routers: map[string]routers.Router{"default": router}}
	for name, c := range map[string]struct{ ingress, route, want string }{
		"in step":          {shop("true", "public: 'true', old: o"), public, "unchanged Sync foreign=f,old=o,public=true"},
		"relabelled":       {shop("true", "public: 'false'"), public, "update Sync foreign=f,public=false"},
		"not opted in":     {shop("-", "public: 'false'"), public, "unchanged OptedOut foreign=f,old=o,public=true"},
		"misspelt":         {shop("yes", "public: 'false'"), public, "unchanged OptedOut foreign=f,old=o,public=true InvalidAnnotationValue"},
		"another's":        {shop("true", "public: 'false'"), strings.ReplaceAll(public, "shop-uid", "other-uid"), ""},
		"made before 4.12": {shop("true", ""), by("openshift-controller-manager", public), "update Sync foreign=f"},
		"restored":         {shop("true", "public: 'false'"), by("velero", public), "update Sync foreign=f,old=o,public=false"},
		"restored, with a guard that the Ingress lacks": {
			shop("true", ""), by("velero", public), "unchanged Sync foreign=f,old=o,public=true KeyConflict",
		},
		"restored, with a tracking key": {
			shop("true", ""), by("velero", made("a", "app.kubernetes.io/instance: shop, old: o")), "update Sync old=o",
		},
		"a tracking key that a router selects by": {
			shop("true", ""), made("a", "app.kubernetes.io/managed-by: x"), "unchanged Sync app.kubernetes.io/managed-by=x KeyConflict",
		},
		"merged into ancient-changes": {
			shop("true", "old: o"), by("ancient-changes", public), "update Sync foreign=f,old=o,public=true KeyConflict",
		},
		"no managedFields":                {shop("true", "public: 'true'"), bare("a", "public: 'true', foreign: f"), "unchanged Sync foreign=f,public=true"},
		"a Gateway's mark on the Ingress": {shop("true", "maistra.io/generated-by: ior"), made("a", ""), "unchanged Sync "},
	} {
		var source metav1.PartialObjectMetadata
		var r route.Route
		if err, routeErr := yaml.Unmarshal([]byte(c.ingress), &source), yaml.Unmarshal([]byte(c.route), &r); err != nil || routeErr != nil {
			t.Fatal(err, routeErr)
		}
		plan := ingress.Plan(&source, []*route.Route{&r}, set)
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
