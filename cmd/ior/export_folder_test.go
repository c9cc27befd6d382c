package main

import (
	"encoding/json"
	"fmt"
	"math/rand"
	"os"
	"path/filepath"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/kyaml/filesys"
	"sigs.k8s.io/yaml"

	"github.com/maistra/ior-labelsync/cmd/ior/internal/report"
	"github.com/maistra/ior-labelsync/internal/route"
)

func filesIn(t *testing.T, dir string) (names []string) {
	t.Helper()
	entries, err := os.ReadDir(dir)
	if err != nil {
		t.Fatal(err)
	}
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names
}

func TestExportWritesNothingOutsideItsFolder(t *testing.T) {
	parent := t.TempDir()
	input := gatewayYAML("shop/web", "", shopHost) + `---
{apiVersion: v1, kind: Pod, metadata: {namespace: ../x, name: gateway, labels: {istio: ingressgateway}}}
---
{apiVersion: v1, kind: Service, metadata: {namespace: ../x, name: gateway},
 spec: {selector: {istio: ingressgateway}, ports: [{name: http2, port: 80}]}}
`
	dir := filepath.Join(parent, "routes")
	ior(input, "export", "-f", "-", "--output-dir", dir)

	// That namespace is not trusted, so the plan has no Route there. The writer must not count on that.
	outside := &route.Route{ObjectMeta: metav1.ObjectMeta{Namespace: "../x", Name: "web"}}
	if err := report.WriteFolder(dir, []*route.Route{outside}); err == nil {
		t.Error("a Route in the namespace ../x was written")
	}
	equal(t, []string{"routes"}, filesIn(t, parent))
}

func TestExportFollowsNoLink(t *testing.T) {
	for _, name := range []string{"kustomization.yaml", "istio-system_shop-web-951623a26f8b3388.yaml"} {
		dir, elsewhere := t.TempDir(), t.TempDir()
		if err := os.Symlink(filepath.Join(elsewhere, "target"), filepath.Join(dir, name)); err != nil {
			t.Fatal(err)
		}
		ior(gatewayYAML("shop/web", "", shopHost), "export", "-f", "-", "--output-dir", dir).expect(t, 2, name+" is a link")
		equal(t, nil, filesIn(t, elsewhere))
		equal(t, []string{name}, filesIn(t, dir))
	}
}

// kustomized exports the Route of a Gateway with this metadata, and returns its metadata as `apply -k` would send it.
func kustomized(t *testing.T, labels, annotations map[string]string) (metav1.ObjectMeta, result) {
	t.Helper()
	meta, _ := json.Marshal(metav1.ObjectMeta{Namespace: "shop", Name: "web", Labels: labels, Annotations: annotations})
	gateway := fmt.Sprintf(`{"apiVersion": "networking.istio.io/v1", "kind": "Gateway", "metadata": %s, "spec": {"selector":
		{"istio": "ingressgateway"}, "servers": [{"hosts": ["a.example.com"], "port": {"number": 80, "protocol": "HTTP"}}]}}`, meta)
	dir := t.TempDir()
	r := ior(gateway, "export", "-f", "-", "--output-dir", dir)
	r.expect(t, 0)

	built, err := krusty.MakeKustomizer(krusty.MakeDefaultOptions()).Run(filesys.MakeFsOnDisk(), dir)
	if err != nil {
		t.Fatalf("%q: %.300v", annotations, err)
	}
	var out metav1.PartialObjectMetadata
	text, err := built.AsYaml()
	if err == nil {
		err = yaml.Unmarshal(text, &out)
	}
	if err != nil || out.Name == "" {
		t.Fatalf("%q: kustomize gives %q, %.300v", annotations, text, err)
	}
	for _, values := range []map[string]string{out.Labels, out.Annotations} {
		for key := range values {
			if strings.HasPrefix(key, "maistra.io/") {
				delete(values, key)
			}
		}
	}
	return out.ObjectMeta, r
}

func TestWordsThatReadAsOtherTypesSurviveKustomize(t *testing.T) {
	labels, annotations := map[string]string{}, map[string]string{"yes": "no"}
	for i, word := range strings.Fields("123 1.5 true null yes y off 0x1f 0o17 010 1e3 1_000 2024-01-01") {
		labels[word], annotations[fmt.Sprint("a", i)] = word, word
	}
	got, r := kustomized(t, labels, annotations)
	equal(t, labels, got.Labels)
	equal(t, annotations, got.Annotations)
	r.lacks(t, "leaves out")
}

func TestExportLeavesOutWhatKustomizeCannotCarry(t *testing.T) {
	for key, value := range map[string]string{
		"123": "a", "1.5": "a", "true": "a", "null": "a", "0x1f": "a", "2024-01-01": "a",
		"config.kubernetes.io/local-config":           "true",
		"internal.config.kubernetes.io/previousNames": "a,b",
		"tab":  "\ta\nb",
		"line": "a\u0085b",
	} {
		got, r := kustomized(t, nil, map[string]string{key: value, "kept": "a"})
		equal(t, map[string]string{"kept": "a"}, got.Annotations)
		r.expect(t, 0, "kustomize would refuse or change ("+key+")")
	}
}

func TestAnyAnnotationSurvivesKustomizeOrIsNamed(t *testing.T) {
	pieces := strings.Split("a|1| |\t|\n|\r|#|:|-|---|'|\"|\\|<<|~|{|*|&|!|%|\x00|\x1b|\x7f|\u0085|\u00a0|\u200b|\u2028|\ufeff|\uffff|é|😀", "|")
	random := rand.New(rand.NewSource(1))
	for i := 0; i < 50; i++ {
		value := ""
		for n := random.Intn(5); n > 0; n-- {
			value += pieces[random.Intn(len(pieces))]
		}
		got, r := kustomized(t, nil, map[string]string{"note": value})
		if kept, found := got.Annotations["note"]; found && kept != value || found == strings.Contains(r.stderr, "(note)") {
			t.Errorf("%q comes out as %q, with %s", value, got.Annotations, r.stderr)
		}
	}
}
