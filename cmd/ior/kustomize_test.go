package main

import (
	"path/filepath"
	"strings"
	"testing"
)

// repository writes a base with a private Gateway and the routers, and an overlay of it. It returns the overlay.
func repository(t *testing.T, overlay string) string {
	t.Helper()
	root := t.TempDir()
	writeFile(t, filepath.Join(root, "base/all.yaml"), twoRouters+gatewayYAML("shop/web", private, shopHost))
	writeFile(t, filepath.Join(root, "base/kustomization.yaml"), "resources: [all.yaml]\n")
	return filepath.Dir(writeFile(t, filepath.Join(root, "prod/kustomization.yaml"), "resources: [../base]\n"+overlay))
}

const goPublic = `patches:
- target: {kind: Gateway}
  patch: '[{"op": "remove", "path": "/metadata/labels/router"}]'
`

func TestAKustomizationIsRendered(t *testing.T) {
	before, after := repository(t, ""), repository(t, goPublic)
	ior("", "plan", "--base-kustomize", before, "-k", before, "--check").expect(t, 0, "1 unchanged")
	ior("", "plan", "--base-kustomize", before, "-k", after, "--check").expect(t, 1, "leaves router private and enters router default")
	ior("", "plan", "--base", filepath.Join(before, "../base/all.yaml"), "-k", after, "--check").expect(t, 1, "RouterMove")
	ior("", "export", "-k", repository(t, "namePrefix: prod-\n")).expect(t, 0, "maistra.io/gateway-name: prod-web")
	rival := routeYAML("other/rival", "", "host: "+shopHost)
	ior(rival, "explain", shopHost, "-k", after, "-f", "-").expect(t, 1, "the older Route other/rival")
}

func TestAKustomizationThatIsRefused(t *testing.T) {
	const key = "-----BEGIN PRIVATE KEY-----\n    c2VjcmV0\n    -----END PRIVATE KEY-----"
	encoded := strings.Repeat("c2VjcmV0", 20)
	bomb := "a: &a [x, x, x, x, x, x, x, x, x]\n"
	for letter := 'b'; letter < 'm'; letter++ {
		bomb += string(letter) + ": &" + string(letter) + " [" + strings.Repeat("*"+string(letter-1)+", ", 9) + "]\n"
	}
	for name, c := range map[string]struct{ kustomization, file, want string }{
		"a missing file":        {"resources: [absent.yaml]", "", "absent.yaml"},
		"a file above it":       {"resources: [../outside.yaml]", "", "is not in or below"},
		"a plugin":              {"generators: [file.yaml]", object("example.com/v1", "Tool", "a/b", "", ""), "external plugins disabled"},
		"a Helm chart":          {"helmCharts: [{name: chart}]", "", "--enable-helm"},
		"no object":             {"resources: [file.yaml]", "# empty", "there is no object"},
		"aliases":               {"resources: [file.yaml]", bomb, "aliases expand past the limit of 8 MiB"},
		"a name with a comma":   {"{resources: [file.yaml], namePrefix: a}", object("v1", "Service", "a/'b,c'", "", ""), "kustomize cannot render this"},
		"a large file":          {"resources: [file.yaml]", strings.Repeat("# text\n", 2<<20), "limit of 8 MiB"},
		"a patch with a key":    {"patches:\n- patch: |\n    key: " + key, "", "REDACTED"},
		"a patch with its data": {"patches:\n- patch: 'tls.key: " + encoded + "'", "", "REDACTED"},
	} {
		t.Run(name, func(t *testing.T) {
			dir := filepath.Join(t.TempDir(), "app")
			writeFile(t, filepath.Join(dir, "kustomization.yaml"), c.kustomization)
			writeFile(t, filepath.Join(dir, "file.yaml"), c.file)
			writeFile(t, filepath.Join(dir, "../outside.yaml"), twoRouters)
			r := ior("", "plan", "-k", dir)
			r.expect(t, 2, c.want)
			r.lacks(t, "c2VjcmV0")
		})
	}
	ior("", "plan", "-k", t.TempDir()).expect(t, 2, "kustomization.yaml")
	ior("", "plan", "--kustomize=").expect(t, 2, "--kustomize is empty")
	ior("", "plan", "--base-kustomize", "old").expect(t, 2, "give them with -f or -k")
}
