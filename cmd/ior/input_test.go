package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
	"sigs.k8s.io/yaml"
)

const bookinfo = "testdata/bookinfo/gateway.yaml"

func controlPlane(openshiftRoute string) string {
	return "apiVersion: maistra.io/v2\nkind: ServiceMeshControlPlane\nmetadata: {name: basic}\nspec: {gateways: {openshiftRoute: {" + openshiftRoute + "}}}\n"
}

func TestEveryFormOfAFileGivesOnePlan(t *testing.T) {
	clean := readFile(t, bookinfo)
	want := ior(clean, "plan", "-f", "-", "-o", "json")
	want.expect(t, 0, "bookinfo-bookinfo-gateway-684888c0ebb17f37", "assuming backend istio-system/istio-ingressgateway")

	asJSON, err := yaml.YAMLToJSON([]byte(clean))
	if err != nil {
		t.Fatal(err)
	}
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	if err != nil {
		t.Fatal(err)
	}
	item := func(object string) string { return "- " + strings.ReplaceAll(object, "\n", "\n  ") + "\n" }
	large := item("apiVersion: v1\nkind: ConfigMap\nitems:\n- |\n  - " + strings.Repeat("x", 1600<<10))
	for name, text := range map[string]string{
		"CRLF":                   strings.ReplaceAll("---\n"+clean+"---\n", "\n", "\r\n"),
		"CR":                     strings.ReplaceAll("apiVersion: v1\nkind: ConfigMap\n---\n"+clean, "\n", "\r"),
		"byte-order mark":        "\ufeff" + clean,
		"UTF-16":                 utf16,
		"empty documents":        "---\n# Source: chart/empty.yaml\n---\n\n--- # here\n" + clean + "...\n---\n",
		"JSON":                   "\ufeff" + string(asJSON),
		"List":                   `{"apiVersion": "v1", "kind": "List", "items": [` + string(asJSON) + `]}`,
		"JSON objects":           `{"apiVersion": "v1", "kind": "Secret"}` + string(asJSON) + "\n# the end",
		"JSON objects after ---": "---\n" + `{"apiVersion": "v1", "kind": "Secret"}` + "\n" + string(asJSON),
		"indented":               "  " + strings.ReplaceAll(clean, "\n", "\n  "),
		"flow style":             "{apiVersion: v1, kind: Secret}\n---\n" + clean,
		"a large List":           "apiVersion: v1\nitems:\n" + large + item(clean) + large + "kind: List\n",
		"a large indented List":  "kind: List\napiVersion: v1\nitems: # all\n\n  " + strings.ReplaceAll(large+"# here\n"+item(clean)+large, "\n", "\n  "),
		"v1":                     strings.Replace(clean, "v1beta1", "v1", 1),
		"v1alpha3":               strings.Replace(clean, "v1beta1", "v1alpha3", 1),
		"the later wins":         strings.Replace(clean, "books", "other", 1) + "---\n" + clean,
		"other kinds": clean + "---\napiVersion: v1\nkind: Service\nmetadata: {name: productpage}\nspec: {selector: {app: productpage}}\n" +
			"---\napiVersion: serving.knative.dev/v1\nkind: Route\nmetadata: {name: x, labels: {a: true}}",
	} {
		if got := ior(text, "plan", "-f", "-", "-o", "json"); got != want {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}

func TestFolders(t *testing.T) {
	dir := t.TempDir()
	writeFile(t, filepath.Join(dir, "a.YML"), readFile(t, bookinfo))
	writeFile(t, filepath.Join(dir, "README.md"), "not: [yaml")
	writeFile(t, filepath.Join(dir, ".github/ci.yaml"), "on: push")
	writeFile(t, filepath.Join(dir, "sub/b.yaml"), strings.Replace(readFile(t, bookinfo), "  namespace: bookinfo\n", "", 1))
	ior("", "plan", "-f", dir).expect(t, 0, "1 to create", "without -R")
	ior("", "plan", "-f", dir, "-R", "-n", "shop").expect(t, 0, "2 to create", "Gateway shop/bookinfo-gateway")
	ior("", "plan", "-f", dir, "-R", "--namespaces", "bookinfo").expect(t, 0, "1 to create")
}

func TestWhatIsSkippedGetsANote(t *testing.T) {
	dir := t.TempDir()
	writeFile(t, filepath.Join(dir, "gateway.yaml"), readFile(t, bookinfo))
	writeFile(t, filepath.Join(dir, "kustomization.yaml"), "resources: [gateway.yaml]")
	writeFile(t, filepath.Join(dir, "part.yaml"), "apiVersion: kustomize.config.k8s.io/v1alpha1\nkind: Component")
	if err := errors.Join(exec.Command("mkfifo", filepath.Join(dir, "pipe.yaml")).Run(), os.Symlink(t.TempDir(), filepath.Join(dir, "link"))); err != nil {
		t.Fatal(err)
	}
	ior("", "plan", "-f", dir, "-R").expect(t, 0, "1 to create", "kustomization.yaml is a kustomization", "part.yaml is a kustomization",
		"pipe.yaml is not a regular file", "link is a link to a folder")
}

func TestManyDocumentsKeepTheirOrderAndNumbers(t *testing.T) {
	var input strings.Builder
	for i := 0; i < 2500; i++ {
		// Every third has an anchor, and so is converted on its own.
		fmt.Fprintf(&input, "---\nkind: Gateway\napiVersion: networking.istio.io/v1\nmetadata: {name: g%d, labels: {step: %s'%d'}}\n"+
			"spec: {selector: {a: b}, servers: [{hosts: [a.example.com]}]}\n", i%100, []string{"&x ", "", ""}[i%3], i)
	}
	report := planOf(t, input.String())
	equal(t, 100, len(report.Routes))
	for _, r := range report.Routes {
		equal(t, fmt.Sprintf("24%02s", r.Source.Name[1:]), r.Labels[0].Value)
	}
	ior(input.String()+"---\na: [\n---\nb: [", "plan", "-f", "-").expect(t, 2, "document 2501: yaml: line 1")
}

func TestAMisspeltKindGetsANote(t *testing.T) {
	for _, kind := range []string{"GATEWAY", "Gateway.", "Ｇａｔｅｗａｙ", "LIST", "'List '", "route"} {
		ior("apiVersion: route.openshift.io/v1\nkind: "+kind, "plan", "-f", "-").expect(t, 0, "is unknown, and was skipped")
	}
	ior("apiVersion: networking.istio.io/v1\nkind: VirtualService", "plan", "-f", "-").lacks(t, "note:")
}

func TestErrorsDoNotQuoteAKey(t *testing.T) {
	const route = "apiVersion: route.openshift.io/v1\nkind: Route\n"
	for text, cause := range map[string]string{
		"spec:\n  tls:\n    key: |\n-----BEGIN PRIVATE KEY----- SECRET": "a line that starts with --- must hold nothing else",
		"spec: {tls: {key: {{SECRET}}}}":                                "render it first",
		"spec: {~: {key: SECRET}}":                                      "nsupported map key",
		"spec: {tls: {key: !!int SECRET}}":                              "cannot decode !!str",
		"spec: {tls: {key: *SECRET}}":                                   "unknown anchor",
		"metadata: {name: a, annotations: {applied: {key: SECRET}}}":    `annotation "applied" reads as a mapping`,
	} {
		r := ior(route+text, "plan", "-f", "-")
		r.expect(t, 2, cause)
		r.lacks(t, "SECRET")
	}
}

func TestBrokenInputNamesTheFileAndTheCause(t *testing.T) {
	clean := readFile(t, bookinfo)
	bomb := "apiVersion: v1\nkind: ConfigMap\na0: &a0 [" + strings.Repeat("x", 1000) + "]\n"
	for i := 1; i < 12; i++ {
		bomb += fmt.Sprintf("a%d: &a%[1]d [%s]\n", i, strings.Repeat(fmt.Sprintf("*a%d,", i-1), 9))
	}
	for name, c := range map[string]struct{ text, want string }{
		"unquoted true":                   {strings.Replace(clean, "books", "true", 1), `label "team" reads as true, not as a string; put its value in quotes`},
		"unquoted star":                   {strings.Replace(clean, `["*"]`, "[*.example.com]", 1), "put it in quotes"},
		"invalid label":                   {strings.Replace(clean, "team:", "a,b:", 1), "metadata.labels"},
		"no name":                         {strings.Replace(clean, "name: bookinfo-gateway", "", 1), "metadata.name"},
		"hosts as text":                   {strings.Replace(clean, `["*"]`, "a.example.com", 1), "hosts: got string, want a list"},
		"no kind":                         {clean + "---\nreplicas: 2", "document 2: not a Kubernetes object"},
		"not YAML":                        {"a: [", "line 1"},
		"a tab":                           {strings.Replace(clean, "  name:", "\tname:", 1), "a tab in the indentation"},
		"a fence":                         {"```yaml\n" + clean + "```", "a Markdown fence"},
		"a no-break space":                {strings.Replace(clean, "apiVersion: ", "apiVersion:\u00a0", 1), "a no-break space"},
		"a negative port":                 {strings.Replace(clean, "number: ", "number: -", 1), "want a whole number that is not negative"},
		"binary":                          {"\x00\x01\xff", "control characters"},
		"misspelt field":                  {controlPlane("copyLabels: {exlude: [a]}"), `unknown field "openshiftRoute.copyLabels.exlude"`},
		"misspelt block":                  {controlPlane("copylabels: {}"), `unknown field "openshiftRoute.copylabels"`},
		"bad pattern":                     {controlPlane("copyLabels: {include: ['a b']}"), `copyLabels: include[0] "a b"`},
		"two SMCPs":                       {controlPlane("") + "---\n" + controlPlane("copyLabels: {}"), "two ServiceMeshControlPlanes"},
		"alias bomb":                      {bomb, "aliases expand past the limit"},
		"bomb after JSON":                 {`{"apiVersion": "v1", "kind": "Secret"}` + "\n---\n" + bomb, "document 2: YAML aliases expand"},
		"bomb like JSON":                  {"{apiVersion: v1, kind: Secret, a: &a [x]}\n---\n" + bomb, "document 2: YAML aliases expand"},
		"one long line":                   {"a: [" + strings.Repeat("x", 5000), "did not find expected"},
		"cut-off JSON":                    {`{"apiVersion": "v1", "kind": "Secret"} {"kind": `, "document 2"},
		"no --- in flow style":            {"{apiVersion: v1, kind: Secret}\n" + clean, "put a --- line before it"},
		"no --- after ...":                {"apiVersion: v1\nkind: Secret\n...\n" + clean, "put a --- line before it"},
		"no --- after an indented object": {"  apiVersion: v1\n  kind: Secret\n" + clean, "put a --- line before it"},
		"a Helm template":                 {"kind: {{ .Values.kind }}", "render it first"},
		"a huge object":                   {"kind: ConfigMap\na: " + strings.Repeat("x", 3<<20), "at most 3 MiB"},
		"bad router":                      {"apiVersion: operator.openshift.io/v1\nkind: IngressController\nspec: {routeSelector: {matchLabels: {'?': x}}}", "routeSelector"},
	} {
		t.Run(name, func(t *testing.T) {
			r := ior("", "plan", "-f", writeFile(t, "input.yaml", c.text))
			if r.expect(t, 2, "input.yaml", c.want); r.stdout != "" || strings.Count(r.stderr, "\n") != 1 {
				t.Errorf("want one line on stderr, got %+v", r)
			}
		})
	}
	ior("# nothing\n", "plan", "-f", "-", "--check").expect(t, 2, "no object in the input")
}

// endless counts what is read from it.
type endless struct{ read int }

func (e *endless) Read(p []byte) (int, error) {
	e.read += len(p)
	return len(p), nil
}

func TestInputPastTheLimitIsNotRead(t *testing.T) {
	var in endless
	var stderr strings.Builder
	code := execute([]string{"plan", "-f", "-"}, &in, io.Discard, &stderr)
	if code != 2 || !strings.Contains(stderr.String(), "limit of 64 MiB") || in.read > 65<<20 {
		t.Errorf("exit %d after %d bytes: %s", code, in.read, &stderr)
	}
}

func TestTooManyObjectsAreRefused(t *testing.T) {
	list := func(items int) string {
		return `{"apiVersion": "v1", "kind": "ConfigMapList", "items": [{}` + strings.Repeat(",{}", items-1) + "]}\n"
	}
	ior(list(150_000), "plan", "-f", "-").expect(t, 0, "0 to create")
	ior(list(150_000)+"---\n"+list(50_001), "plan", "-f", "-").expect(t, 2, "more than 200000 objects")
}

func TestWhereThePolicyComesFrom(t *testing.T) {
	gateway := readFile(t, bookinfo) + "---\n"
	t.Setenv("IOR_COPY_LABELS", "{exclude: ['te*']}")
	ior(gateway, "plan", "-f", "-").expect(t, 0, "matches exclude te*")
	ior(gateway+controlPlane(""), "plan", "-f", "-").expect(t, 0, "matches exclude te*")

	inInput := gateway + controlPlane("enabled: true, copyLabels: {exclude: ['*am']}")
	ior(inInput, "plan", "-f", "-").expect(t, 0, "matches exclude *am")

	const block = "{exclude: ['t*m']}"
	for _, policy := range []string{
		block,
		"copyLabels: " + block,
		"copyAnnotations: {}\ncopyLabels: " + block,
		strings.Repeat(" ", 4096-len(block)) + block,
		controlPlane("copyLabels: "+block) + "---\n" + controlPlane("copyLabels: "+block),
		gateway + controlPlane("copyLabels: "+block),
		"kind: List\nitems:\n- " + strings.ReplaceAll(controlPlane("copyLabels: "+block), "\n", "\n  "),
		`{kind: ServiceMeshControlPlane, spec: {runtime: {components: {pilot: {container: {env: {IOR_COPY_LABELS: "` + block + `"}}}}}}}`,
	} {
		// With --policy, the SMCPs among the inputs do not matter.
		ior(inInput+"---\n"+controlPlane("typo: 1"), "plan", "-f", "-", "--policy", writeFile(t, "p.yaml", policy)).expect(t, 0, "matches exclude t*m")
	}
	for policy, want := range map[string]string{
		gateway:                                             "neither a copyLabels block",
		block + "\n---\n" + controlPlane(""):                "second policy",
		"copyLabels:\n":                                     "copyLabels has no value",
		"copyLabels: {}\ncopyAnnotations:":                  "copyAnnotations has no value",
		"copyAnnotations: {exlude: [a]}":                    `copyAnnotations: unknown field "exlude"`,
		controlPlane("copyAnnotations: {include: ['a b']}"): `openshiftRoute.copyAnnotations: include[0] "a b"`,
		"# a failed export\n":                               "write {} for the default",
		"copyLabels: {}\nenabled: true":                     `unknown field "enabled"`,
	} {
		ior(gateway, "plan", "-f", "-", "--policy", writeFile(t, "p.yaml", policy)).expect(t, 2, "p.yaml", want)
	}
}

func manyGateways(n int) string {
	var text strings.Builder
	for i := 0; i < n; i++ {
		fmt.Fprintf(&text, `---
apiVersion: networking.istio.io/v1
kind: Gateway
metadata:
  name: gw%d
  labels: {team: t%[1]d, app.kubernetes.io/instance: app%[1]d}
spec:
  selector: {istio: ingressgateway}
  servers:
  - hosts: [a%[1]d.example.com, b%[1]d.example.com]
    port: {name: http, number: 80, protocol: HTTP}
`, i)
	}
	return text.String()
}

func BenchmarkPlan(b *testing.B) {
	for _, n := range []int{1000, 10000} {
		input := manyGateways(n)
		b.Run(fmt.Sprint(n, "Gateways"), func(b *testing.B) {
			for i := 0; i < b.N; i++ {
				if r := ior(input, "plan", "-f", "-"); r.code != 0 {
					b.Fatal(r.stderr)
				}
			}
		})
	}
}

func TestMetadataIsCheckedAfterSimilarMetadataHasPassed(t *testing.T) {
	good := gatewayYAML("shop/good", "labels: {team: a}, annotations: {note: a, Example.com/note: a}", "a.example.com")
	for metadata, want := range map[string]string{
		"labels: {team: 'a b'}":                                     "metadata.labels",
		"labels: {team: a, 'a b': a}":                               "metadata.labels",
		"labels: {Example.com/note: a}":                             "metadata.labels",
		"annotations: {note: a, 'a b': a}":                          "metadata.annotations",
		"annotations: {note: " + strings.Repeat("x", 256<<10) + "}": "262144",
	} {
		ior(good+gatewayYAML("shop/bad", metadata, "b.example.com"), "plan", "-f", "-").expect(t, 2, `Gateway "bad"`, want)
	}
}

func TestALongListIsReadInOrder(t *testing.T) {
	const n = 2100 // which is more than two batches
	items := make([]string, n)
	for i := range items {
		items[i] = fmt.Sprintf(`{"apiVersion": "networking.istio.io/v1", "kind": "Gateway", "metadata": {"name": "g%d"},`+
			` "spec": {"selector": {"a": "b"}, "servers": [{"hosts": ["h%d.example.com"]}]}}`, i%(n-1), i)
	}
	list := `{"apiVersion": "v1", "kind": "List", "items": [` + strings.Join(items, ",")
	report := planOf(t, list+"]}")
	equal(t, n-1, report.Summary.Create)
	// The last item has the name of the first, and wins.
	equal(t, fmt.Sprintf("h%d.example.com", n-1), report.Routes[0].Host)
	ior(list+", 7, 8]}", "plan", "-f", "-").expect(t, 2, fmt.Sprintf("items[%d]: not a Kubernetes object", n))
}
