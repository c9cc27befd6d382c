package cluster

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	_ "istio.io/api/label" // keeps the module that has the Gateway CRD in go.mod
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
)

// crds returns the real CRDs, from the modules that publish them.
func crds(o Options) ([]*apiextensionsv1.CustomResourceDefinition, error) {
	out, err := exec.Command("go", "list", "-m", "-f", "{{.Dir}}", "github.com/openshift/api", "istio.io/api").Output()
	if err != nil {
		return nil, fmt.Errorf("go list, which must run in e2e/: %w", err)
	}
	openshift, istio, _ := strings.Cut(strings.TrimSpace(string(out)), "\n")
	options := envtest.CRDInstallOptions{ErrorIfPathMissing: true, Paths: []string{
		filepath.Join(openshift, "route/v1/zz_generated.crd-manifests/routes.crd.yaml"),
		filepath.Join(openshift, "operator/v1/zz_generated.crd-manifests/0000_50_ingress_00_ingresscontrollers-Default.crd.yaml"),
	}}
	if !o.NoIstio {
		options.Paths = append(options.Paths, filepath.Join(istio, "kubernetes/customresourcedefinitions.gen.yaml"))
	}
	if err := envtest.ReadCRDFiles(&options); err != nil {
		return nil, err
	}
	return append(slices.DeleteFunc(options.CRDs, func(crd *apiextensionsv1.CustomResourceDefinition) bool {
		return strings.HasSuffix(crd.Spec.Group, "istio.io") && crd.Spec.Names.Kind != "Gateway"
	}), memberRolls()), nil
}

// memberRolls stands in for Maistra's CRD, with no schema.
func memberRolls() *apiextensionsv1.CustomResourceDefinition {
	return &apiextensionsv1.CustomResourceDefinition{
		ObjectMeta: metav1.ObjectMeta{Name: "servicemeshmemberrolls.maistra.io"},
		Spec: apiextensionsv1.CustomResourceDefinitionSpec{
			Group: "maistra.io", Scope: apiextensionsv1.NamespaceScoped,
			Names: apiextensionsv1.CustomResourceDefinitionNames{Kind: "ServiceMeshMemberRoll", Plural: "servicemeshmemberrolls"},
			Versions: []apiextensionsv1.CustomResourceDefinitionVersion{{
				Name: "v1", Served: true, Storage: true,
				Schema: &apiextensionsv1.CustomResourceValidation{
					OpenAPIV3Schema: &apiextensionsv1.JSONSchemaProps{Type: "object", XPreserveUnknownFields: new(true)},
				},
			}},
		},
	}
}
