package main

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/util/sets"
)

// The tests here hold the command to what scripts rely on in the released one.
// testdata/released/README.md describes their files.

// changedOnPurpose matches the lines that no longer hold. CHANGELOG.md gives an upgrade step for each.
var changedOnPurpose = regexp.MustCompile(strings.Join([]string{
	// Safety needs no flag: the routers are read, and every controller runs.
	`^\w+ --routers has type bool and default "false"$`,
	`^\w+ --controllers has type stringSlice and default "\[gateway(,ingress)?\]"$`,
	// This finding was raised on a correct install.
	`^\.findings\[\]\.type can be IORDisabled$`,
}, "|"))

// expectReleased checks that each line of a file in testdata/released is among got.
func expectReleased(t *testing.T, file string, got sets.Set[string]) {
	t.Helper()
	released := sets.New(strings.Split(strings.TrimSpace(readFile(t, "testdata/released/"+file)), "\n")...)
	lost := released.Difference(got)
	for line := range lost {
		if changedOnPurpose.MatchString(line) {
			lost.Delete(line)
		}
	}
	if lost.Len() > 0 {
		t.Errorf("these lines of %s no longer hold:\n%s\n\nThe command has these instead, or besides:\n%s",
			file, strings.Join(sets.List(lost), "\n"), strings.Join(sets.List(got.Difference(released)), "\n"))
	}
}

func TestReleasedRoutesNeedNoChange(t *testing.T) {
	const file = "../../testdata/released/routes-dc9e85e.yaml"
	ior("", "plan", "-f", file).expect(t, 0, "0 to create, 0 to update, 0 to delete, 4 unchanged")
	ior("", "list", "-o", "wide", "-f", file).expect(t, 0, "allowlist(added),router=private(added)")
}

func TestReleasedFlagsRemain(t *testing.T) {
	got := sets.New[string]()
	for _, cmd := range []*cobra.Command{newPlanCommand(), newExplainCommand(), newExportCommand(), newRunCommand()} {
		cmd.LocalFlags().VisitAll(func(f *pflag.Flag) {
			flag := cmd.Name() + " --" + f.Name
			got.Insert(fmt.Sprintf("%s has type %s and default %q", flag, f.Value.Type(), f.DefValue))
			// A default that changed on purpose does not excuse the flag itself.
			got.Insert(flag + " takes a " + f.Value.Type())
			if f.Shorthand != "" {
				got.Insert(flag + " is also -" + f.Shorthand)
			}
			if f.NoOptDefVal != "" {
				got.Insert(flag + " alone means " + f.NoOptDefVal)
			}
		})
	}
	expectReleased(t, "flags.txt", got)
	for _, args := range []string{"plan --help", "explain --help", "export --help", "run --help", "version", "--version", "-v", "completion bash"} {
		ior("", strings.Fields(args)...).expect(t, 0)
	}
}

func TestReleasedVariablesRemain(t *testing.T) {
	t.Run("IOR_COPY_LABELS", func(t *testing.T) {
		t.Setenv("IOR_COPY_LABELS", "{exclude: [from-the-variable]}")
		ior("", "plan", "-f", "../../testdata/bookinfo", "-o", "json").expect(t, 0, `"from-the-variable"`)
		t.Setenv("IOR_COPY_LABELS", "{exclude: [a=b]}")
		ior("", "run").expect(t, 2, "IOR_COPY_LABELS")
	})
	t.Run("IOR_COPY_ANNOTATIONS", func(t *testing.T) {
		t.Setenv("IOR_COPY_ANNOTATIONS", "{exclude: [from-the-variable]}")
		ior("", "plan", "-f", "../../testdata/bookinfo", "-o", "json").expect(t, 0, `"from-the-variable"`)
	})
	t.Run("KUBECONFIG", func(t *testing.T) {
		t.Setenv("KUBECONFIG", writeFile(t, "from-the-variable", "not a kubeconfig"))
		ior("", "plan").expect(t, 2, "from-the-variable")
		ior("", "run").expect(t, 2, "from-the-variable")
	})
	// Only istiod reads this one, and istiod is not built here.
	t.Run("IOR_LEGACY", func(t *testing.T) {
		patches, err := filepath.Glob("../../patches/istio/*.patch")
		if err != nil {
			t.Fatal(err)
		}
		for _, patch := range patches {
			if strings.Contains(readFile(t, "patches/istio/"+filepath.Base(patch)), `env.Register("IOR_LEGACY", false,`) {
				return
			}
		}
		t.Error("no patch of istiod registers the variable")
	})
}

// enumerated holds the keys whose values a program would switch on.
var enumerated = sets.New(".routes[].action", ".routes[].source.kind", ".routes[].labels[].state",
	".routes[].labels[].change", ".routes[].labels[].rule", ".findings[].type", ".routes[].cause",
	".routes[].annotations[].state", ".routes[].annotations[].rule", ".routes[].routers.admission.default")

// describeJSON adds a line for the type of each value within a decoded document, and for each enumerated value.
func describeJSON(lines sets.Set[string], path string, value any) {
	switch value := value.(type) {
	case map[string]any:
		lines.Insert(path + " is an object")
		for key, field := range value {
			describeJSON(lines, path+"."+key, field)
		}
	case []any:
		lines.Insert(path + " is an array")
		for _, item := range value {
			describeJSON(lines, path+"[]", item)
		}
	case string:
		lines.Insert(path + " is a string")
		if enumerated.Has(path) {
			lines.Insert(path + " can be " + value)
		}
	case float64:
		lines.Insert(path + " is a number")
	case bool:
		lines.Insert(path + " is a boolean")
	}
}

func TestReleasedJSONKeysRemain(t *testing.T) {
	// The shadowed server in plan-input.yaml is now served, so this one raises that finding.
	shadowed := object("networking.istio.io/v1", "Gateway", "shop/tls-first", "", "spec: {selector: {istio: ingressgateway}, servers: ["+
		"{port: {number: 443, protocol: HTTPS}, tls: {mode: SIMPLE}, hosts: [a.example.com]},"+
		"{port: {number: 80, protocol: HTTP}, hosts: [a.example.com]}]}")
	const dir = "../../testdata/released/"
	got := sets.New[string]()
	describe := func(policy string, args ...string) {
		r := ior(shadowed, append([]string{"plan", "-o", "json", "--policy", writeFile(t, "policy.yaml", policy), "-f", "-"}, args...)...)
		var report map[string]any
		if err := json.Unmarshal([]byte(r.stdout), &report); err != nil {
			t.Fatal(err, r.stderr)
		}
		for key, value := range report {
			describeJSON(got, "."+key, value)
		}
	}
	for _, policy := range []string{
		"{enabled: true, include: ['*', app.kubernetes.io/managed-by], exclude: ['*/internal', unused]}",
		"{include: [team]}",
		"{apiVersion: maistra.io/v2, kind: ServiceMeshControlPlane, metadata: {name: basic}," +
			" spec: {version: v2.5, gateways: {openshiftRoute: {enabled: false, copyLabels: {enabled: false}}}}}",
	} {
		describe(policy, "-f", dir+"plan-input.yaml", "--routers=false")
	}
	describe("{copyLabels: {exclude: [router]}, copyAnnotations: {enabled: true, include: ['*'], exclude: ['*/internal', note]}}",
		"-f", dir+"sources-96d6a20.yaml", "-f", dir+"routes-96d6a20.yaml", "--routers", "--controllers=gateway,gateway-api",
		"--check", "--allow=ExposureHeld=app/held", "--fail-on=ExposureHeld")
	expectReleased(t, "plan-json.txt", got)
}
