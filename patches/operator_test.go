package patches_test

import (
	"fmt"
	"go/constant"
	"go/types"
	"reflect"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	rbacv1 "k8s.io/api/rbac/v1"
	"sigs.k8s.io/yaml"

	"github.com/maistra/ior-labelsync/internal/policy"
	"github.com/maistra/ior-labelsync/internal/routers"
)

// The operator cannot import this module, so it declares the block again.
func TestOperatorTypeMatchesTheLibrary(t *testing.T) {
	source := addedTo(t, "istio-operator", "pkg/apis/maistra/v2/copy_labels.go")
	scope := typeCheck(t, map[string][]string{"v2": {
		source,
		addedTo(t, "istio-operator", "pkg/apis/maistra/v2/copy_fields.go"),
		`package v2
		type ControlPlaneSpec struct{ Gateways *GatewaysConfig }
		type GatewaysConfig struct{ OpenShiftRoute *OpenShiftRouteConfig }
		type OpenShiftRouteConfig struct {` + addedTo(t, "istio-operator", "pkg/apis/maistra/v2/gateways.go") + "}",
	}}, "v2").Scope()

	var got, want []string
	config := scope.Lookup("CopyLabelsConfig").Type().Underlying().(*types.Struct)
	for i := 0; i < config.NumFields(); i++ {
		got = append(got, reflect.StructTag(config.Tag(i)).Get("json"))
	}
	for _, field := range reflect.VisibleFields(reflect.TypeOf(policy.Block{})) {
		want = append(want, field.Tag.Get("json"))
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("fields (-library +operator):\n%s", diff)
	}

	// TestSchemasAgreeWithTheLibrary vouches for the schema.
	list := blockSchemas(t)[0].Properties["include"]
	for name, want := range map[string]any{
		"CopyLabelsEnvVar":         policy.EnvVar,
		"CopyAnnotationsEnvVar":    policy.AnnotationsEnvVar,
		"maxLabelKeyPatterns":      int64(*list.MaxItems),
		"maxLabelKeyPatternLength": int64(*list.Items.MaxLength),
		"labelKeyPatternSyntax":    list.Items.Pattern,
	} {
		if got := constant.Val(scope.Lookup(name).(*types.Const).Val()); got != want {
			t.Errorf("%s is %v, want %v", name, got, want)
		}
	}
	for marker, want := range map[string]int{
		fmt.Sprint("MaxItems=", *list.MaxItems):         2,
		fmt.Sprint("MinLength=", list.Items.MinLength):  1,
		fmt.Sprint("MaxLength=", *list.Items.MaxLength): 1,
		"Pattern=`" + list.Items.Pattern + "`":          1,
	} {
		if got := strings.Count(source, "// +kubebuilder:validation:"+marker+"\n"); got != want {
			t.Errorf("%d markers %s, want %d: regenerating the CRDs would change them", got, marker, want)
		}
	}
}

func TestChartScriptAddsWhatTheChartHas(t *testing.T) {
	const templates = "resources/helm/v2.5/istio-control/istio-discovery/templates/"
	script := addedTo(t, "istio-operator", "build/patch-charts.sh")
	for template, needed := range map[string][]string{
		"deployment.yaml":  {"name: " + policy.EnvVar + "\n", "name: " + policy.AnnotationsEnvVar + "\n"},
		"clusterrole.yaml": {`"events"`, `"gateways/status"`},
	} {
		added := addedTo(t, "istio-operator", templates+template)
		for _, text := range needed {
			if !strings.Contains(added, text) {
				t.Errorf("%s does not get %q", template, text)
			}
		}
		for _, line := range strings.Split(strings.TrimSuffix(added, "\n"), "\n") {
			// sed continues a text with a backslash, and a quote ends it.
			if !strings.Contains(script, "\n"+line+"\\\n") && !strings.Contains(script, "\n"+line+"'") {
				t.Errorf("regenerating %s would lose %q", template, line)
			}
		}
	}
}

// The operator holds every right on Events and on Istio's networking API already.
func TestTheOperatorHoldsTheRightThatItGrantsIstiod(t *testing.T) {
	const role = "/istio-control/istio-discovery/templates/meshclusterrole.yaml"
	want := []rbacv1.PolicyRule{{
		APIGroups: []string{routers.Resource.Group}, Resources: []string{routers.Resource.Resource}, Verbs: []string{"list", "watch"},
	}}
	rules := map[string][]rbacv1.PolicyRule{}
	for _, c := range loadSeries(t, "istio-operator") {
		for _, hunk := range c.hunks {
			if strings.HasSuffix(c.path, ".yaml") && strings.Contains(hunk, routers.Resource.Resource) {
				var added []rbacv1.PolicyRule
				must(t, yaml.UnmarshalStrict([]byte(hunk), &added))
				rules[c.path] = added
			}
		}
	}
	for _, path := range []string{
		"resources/helm/v2.5" + role, "resources/helm/overlays" + role,
		"deploy/src/rbac.yaml", "deploy/maistra-operator.yaml", "deploy/servicemesh-operator.yaml",
		"manifests-maistra/2.5.1/maistraoperator.v2.5.1.clusterserviceversion.yaml",
		"manifests-servicemesh/2.5.1/servicemeshoperator.v2.5.1.clusterserviceversion.yaml",
	} {
		if diff := cmp.Diff(want, rules[path]); diff != "" {
			t.Errorf("%s (-want +got):\n%s", path, diff)
		}
	}
}
