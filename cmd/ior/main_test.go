package main

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestMain(m *testing.M) {
	// Under this name the test binary is the command, for the scripts that tests run.
	if filepath.Base(os.Args[0]) == "ior" {
		main()
	}
	// No test may find a cluster or a policy on the machine.
	for name, value := range map[string]string{"KUBECONFIG": os.DevNull, "KUBERNETES_SERVICE_HOST": "", "IOR_COPY_LABELS": "", "IOR_COPY_ANNOTATIONS": ""} {
		if err := os.Setenv(name, value); err != nil {
			panic(err)
		}
	}
	os.Exit(m.Run())
}

type result struct {
	code           int
	stdout, stderr string
}

func ior(stdin string, args ...string) result {
	var stdout, stderr bytes.Buffer
	code := execute(args, strings.NewReader(stdin), &stdout, &stderr)
	return result{code, stdout.String(), stderr.String()}
}

// expect checks the exit code, and that the output holds each of texts.
func (r result) expect(t *testing.T, code int, texts ...string) {
	t.Helper()
	if r.code != code {
		t.Errorf("exit %d, want %d\n%s%s", r.code, code, r.stdout, r.stderr)
	}
	for _, text := range texts {
		if !strings.Contains(r.stdout+r.stderr, text) {
			t.Errorf("no %q in:\n%s%s", text, r.stdout, r.stderr)
		}
	}
}

func writeFile(t *testing.T, path, text string) string {
	t.Helper()
	if !filepath.IsAbs(path) {
		path = filepath.Join(t.TempDir(), path)
	}
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600)); err != nil {
		t.Fatal(err)
	}
	return path
}

func readFile(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join("../..", path))
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func TestBadUsageExits2(t *testing.T) {
	for args, want := range map[string]string{
		"frobnicate":                               "unknown command",
		"run --nope":                               "see ior run --help",
		"run --controllers=gateways":               `"gateways" is neither`,
		"run --controllers=":                       "name gateway, gateway-api or ingress",
		"run --namespaces=a,,b":                    `"" is not a namespace`,
		"run --namespaces=":                        "--namespaces is empty",
		"run --policy=":                            "--policy is empty",
		"run --member-roll=default":                "NAMESPACE/NAME",
		"run --member-roll=a/b --namespaces=c":     "not both",
		"run --workers=0":                          "--workers",
		"run --kube-api-qps=-1":                    "--kube-api-qps",
		"run --metrics-address=8080":               "HOST:PORT",
		"run --leader-elect-lease-duration=1500ms": "whole seconds",
		"run --policy=missing.yaml":                "missing.yaml",
		"run":                                      "no cluster is configured",
		"plan":                                     "plan from files with -f",
		"plan gateway.yaml":                        "put -f before",
		"plan -f - -o xml":                         "choose table",
		"plan -f - --member-roll=a/b":              "needs the cluster",
		"plan -n shop":                             "use --namespaces",
		"plan -f - -n Shop":                        "not a namespace name",
		"plan --member-roll=a/b --member-roll=c/d": "more than once",
		"plan --base old":                          "give them with -f",
		"plan -f - --base=":                        "--base is empty",
		"plan -f - --base -":                       "only one of",
		"plan -f - --base-policy p.yaml":           "needs --base",
		"explain a.example.com":                    "explain from files with -f",
		"export routes.yaml":                       "put -f before",
		"plan -f missing.yaml":                     "missing.yaml",
	} {
		t.Run(args, func(t *testing.T) { ior("", strings.Fields(args)...).expect(t, 2, want) })
	}
}

func TestRunRefusesABadPolicy(t *testing.T) {
	ior("", "run", "--policy", writeFile(t, "p.yaml", "exclude: [a, 'b=c']")).expect(t, 2, "p.yaml", `exclude[1] "b=c"`)
	t.Setenv("IOR_COPY_LABELS", "{exlude: [a]}")
	ior("", "run").expect(t, 2, "IOR_COPY_LABELS", `"exlude"`)
}

func TestVersionHelpAndCompletion(t *testing.T) {
	ior("", "version").expect(t, 0, "ior ", " go1.")
	ior("", "plan", "--help").expect(t, 0, "Examples:", "64 MiB")
	ior("", "completion", "bash").expect(t, 0, "__start_ior")
	ior("", "__complete", "plan", "-o", "").expect(t, 0, "json\ntable\nwide\nyaml\n")
}
