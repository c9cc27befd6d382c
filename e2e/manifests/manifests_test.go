// Package manifests tests what deploy/ renders, and the scripts and rules in it. It needs no API server.
package manifests

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"
)

const deploy = "../../deploy"

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T any](t *testing.T, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

// output runs a program, and returns its standard output. An error includes its standard error.
func output(stdin, program string, args ...string) (string, error) {
	var stderr strings.Builder
	cmd := exec.Command(program, args...)
	cmd.Stdin, cmd.Stderr = strings.NewReader(stdin), &stderr
	out, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("%s: %w\n%s%s", program, err, out, &stderr)
	}
	return string(out), err
}

// tool returns the path of a program that hack/tool.sh installs.
func tool(t *testing.T, name string) string {
	t.Helper()
	path, err := output("", "../../hack/tool.sh", name)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.ExitCode() == 3 {
		t.Skip(err)
	}
	must(t, err)
	return strings.TrimSpace(path)
}

// objects holds rendered objects by "KIND NAMESPACE/NAME".
type objects map[string]map[string]any

func parse(t *testing.T, text string) objects {
	t.Helper()
	all := objects{}
	for document := range strings.SplitSeq(text, "\n---\n") {
		var u unstructured.Unstructured
		must(t, yaml.UnmarshalStrict([]byte(document), &u.Object))
		key := u.GetKind() + " " + u.GetNamespace() + "/" + u.GetName()
		if all[key] != nil {
			t.Errorf("%s is rendered twice", key)
		}
		all[key] = u.Object
	}
	return all
}

// kustomize renders an overlay of some folders of deploy/, which has these other fields.
func kustomize(t *testing.T, fields string, folders ...string) objects {
	t.Helper()
	dir := t.TempDir()
	must(t, os.CopyFS(filepath.Join(dir, "deploy"), os.DirFS(deploy)))
	text := fmt.Sprintf("resources: [deploy/%s]\n%s", strings.Join(folders, ", deploy/"), fields)
	must(t, os.WriteFile(filepath.Join(dir, "kustomization.yaml"), []byte(text), 0o600))
	out, err := output("", filepath.Join(os.Getenv("KUBEBUILDER_ASSETS"), "kubectl"), "kustomize", dir)
	must(t, err)
	return parse(t, out)
}
