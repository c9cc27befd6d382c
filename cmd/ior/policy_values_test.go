package main

import "testing"

// A failed template leaves such keys, wherever the policy is written.
func TestAPolicyKeyWithNoValueIsRefusedByEveryReader(t *testing.T) {
	const smcp = "apiVersion: maistra.io/v2\nkind: ServiceMeshControlPlane\n"
	annotated := func(text string) string {
		return smcp + "metadata: {name: basic, annotations: {maistra.io/openshift-route: '" + text + "'}}"
	}
	variables := func(env string) string {
		return smcp + "metadata: {name: basic}\nspec: {runtime: {components: {pilot: {container: {env: {" + env + "}}}}}}"
	}
	gateway := gatewayYAML("shop/web", "", shopHost)
	for _, policy := range []string{
		"enabled:",
		"copyLabels: {include: }",
		"copyAnnotations: {exclude: }",
		controlPlane("copyLabels: "),
		controlPlane("copyLabels: {enabled: }"),
		controlPlane("copyAnnotations: {include: }"),
		annotated("copyLabels:"),
		annotated("copyLabels: {include: }"),
		annotated("gatewayNamespaces:"),
		variables("IOR_COPY_LABELS: "),
		variables("IOR_COPY_ANNOTATIONS: 'include:'"),
	} {
		ior(gateway, "plan", "-f", "-", "--policy", writeFile(t, "p.yaml", policy)).expect(t, 2, "has no value")
	}
	t.Setenv("IOR_COPY_LABELS", "enabled:")
	ior(gateway, "plan", "-f", "-").expect(t, 2, "IOR_COPY_LABELS", "has no value")
}
