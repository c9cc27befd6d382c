package cluster

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
)

// IstioCRDs names a release of Istio's CRDs.
type IstioCRDs int

const (
	// CurrentIstio is a current release of Istio. Its schema validates Gateways.
	CurrentIstio IstioCRDs = iota
	// ForkIstio is the release that Maistra 2.5 has. Its schema accepts what Go cannot decode, such as port -1.
	ForkIstio
	// Istio124 is the release that Service Mesh 3.0 has. Its schema drops a condition's observedGeneration.
	Istio124
)

// crdSource is a Go module that is read for its CRDs and never compiled. It is
// pinned here and not in go.mod, which can hold only one version of a module.
type crdSource struct {
	module string
	// sum is the module's hash, as in a go.sum file.
	sum   string
	files []string
}

var (
	istioSources = map[IstioCRDs]crdSource{
		CurrentIstio: {
			module: "istio.io/api@v1.32.0",
			sum:    "h1:37mJvg9I0biYZAEQF+MATs4FNeCpXEIVO3LFpVb6iNM=",
			files:  []string{"kubernetes/customresourcedefinitions.gen.yaml"},
		},
		Istio124: {
			module: "istio.io/api@v1.24.2",
			sum:    "h1:jYjcN6Iq0RPtQj/3KMFsybxmfqmjGN/dxhL7FGJEdIM=",
			files:  []string{"kubernetes/customresourcedefinitions.gen.yaml"},
		},
		ForkIstio: {
			module: "istio.io/api@v0.0.0-20231206023236-e7cadb36da57",
			sum:    "h1:yINFMnBRewB/CxEwnR8bfsAcdkqgM0OqG1XweO8ctuU=",
			files:  []string{"kubernetes/customresourcedefinitions.gen.yaml"},
		},
	}
	gatewayAPISource = crdSource{
		module: "sigs.k8s.io/gateway-api@v1.6.3",
		sum:    "h1:lKpJa5bGlraC/QeACvCpsHLdmO6y0iKfzVl6gzaFEYc=",
		files: []string{
			"config/crd/standard/gateway.networking.k8s.io_gatewayclasses.yaml",
			"config/crd/standard/gateway.networking.k8s.io_gateways.yaml",
			"config/crd/standard/gateway.networking.k8s.io_httproutes.yaml",
		},
	}
	otherRouteKinds = []string{
		"config/crd/standard/gateway.networking.k8s.io_grpcroutes.yaml",
		"config/crd/standard/gateway.networking.k8s.io_tlsroutes.yaml",
		"config/crd/standard/gateway.networking.k8s.io_listenersets.yaml",
	}
)

// paths returns where the source's files are in the module cache, and downloads the module if need be.
func (s crdSource) paths() ([]string, error) {
	var stderr strings.Builder
	cmd := exec.Command("go", "mod", "download", "-json", s.module)
	cmd.Dir, cmd.Stderr = os.TempDir(), &stderr // inside a module, the command would add to its go.sum
	out, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("%s: %w: %s%s", cmd, err, out, &stderr)
	}
	var module struct{ Dir, Sum string }
	if err := json.Unmarshal(out, &module); err != nil {
		return nil, fmt.Errorf("%s: %w", cmd, err)
	}
	if module.Sum != s.sum {
		return nil, fmt.Errorf("%s has the hash %s, want %s", s.module, module.Sum, s.sum)
	}
	var paths []string
	for _, file := range s.files {
		paths = append(paths, filepath.Join(module.Dir, file))
	}
	return paths, nil
}

// crds returns the real CRDs, from the modules that publish them.
func crds(o Options) ([]*apiextensionsv1.CustomResourceDefinition, error) {
	out, err := exec.Command("go", "list", "-m", "-f", "{{.Dir}}", "github.com/openshift/api").Output()
	if err != nil {
		return nil, fmt.Errorf("go list, which must run in e2e/: %w", err)
	}
	openshift := strings.TrimSpace(string(out))
	options := envtest.CRDInstallOptions{ErrorIfPathMissing: true, Paths: []string{
		filepath.Join(openshift, "route/v1/zz_generated.crd-manifests/routes.crd.yaml"),
		filepath.Join(openshift, "operator/v1/zz_generated.crd-manifests/0000_50_ingress_00_ingresscontrollers-Default.crd.yaml"),
	}}
	var sources []crdSource
	if !o.NoIstio {
		sources = append(sources, istioSources[o.Istio])
	}
	if o.GatewayAPI {
		source := gatewayAPISource
		if o.AllRouteKinds {
			source.files = slices.Concat(source.files, otherRouteKinds)
		}
		sources = append(sources, source)
	}
	for _, source := range sources {
		paths, err := source.paths()
		if err != nil {
			return nil, err
		}
		options.Paths = append(options.Paths, paths...)
	}
	if err := envtest.ReadCRDFiles(&options); err != nil {
		return nil, err
	}
	meshes := []*apiextensionsv1.CustomResourceDefinition{memberRolls()}
	if o.ControlPlanes {
		if meshes, err = meshCRDs(); err != nil {
			return nil, err
		}
	}
	return append(slices.DeleteFunc(options.CRDs, func(crd *apiextensionsv1.CustomResourceDefinition) bool {
		return strings.HasSuffix(crd.Spec.Group, "istio.io") && crd.Spec.Names.Kind != "Gateway" && !o.AllIstioKinds
	}), meshes...), nil
}

// memberRolls stands in for Maistra's CRD, with no schema.
func memberRolls() *apiextensionsv1.CustomResourceDefinition {
	return &apiextensionsv1.CustomResourceDefinition{
		ObjectMeta: metav1.ObjectMeta{Name: "servicemeshmemberrolls.maistra.io"},
		Spec: apiextensionsv1.CustomResourceDefinitionSpec{
			Group: "maistra.io", Scope: apiextensionsv1.NamespaceScoped,
			Names: apiextensionsv1.CustomResourceDefinitionNames{Kind: "ServiceMeshMemberRoll", Plural: "servicemeshmemberrolls", ShortNames: []string{"smmr"}},
			Versions: []apiextensionsv1.CustomResourceDefinitionVersion{{
				Name: "v1", Served: true, Storage: true,
				Schema: &apiextensionsv1.CustomResourceValidation{
					OpenAPIV3Schema: &apiextensionsv1.JSONSchemaProps{Type: "object", XPreserveUnknownFields: new(true)},
				},
			}},
		},
	}
}
