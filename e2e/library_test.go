package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/maistra/ior-labelsync/e2e/internal/cluster"
	"github.com/maistra/ior-labelsync/pkg/labelsync"
)

var _ labelsync.Object = metav1.Object(nil)

var configMapKind = schema.GroupVersionKind{Version: "v1", Kind: "ConfigMap"}

func TestExampleOperator(t *testing.T) {
	t.Parallel()
	binary := filepath.Join(t.TempDir(), "mirror")
	if out, err := exec.CommandContext(t.Context(), "go", "build", "-o", binary, "./examples/mirror").CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	// start runs the operator from the namespace <name> to <name>-copy.
	start := func(t *testing.T, name string, flags ...string) (admin, *cluster.Process) {
		a := admin{t, shared}
		a.apply(cluster.NamespaceYAML(name, name+"-copy"))
		p, err := a.Cluster.Run(a.Config, "", append([]string{binary, "--from", name, "--to", name + "-copy"}, flags...)...)
		a.must(err)
		a.stopAtEnd(p)
		return a, p
	}
	published := func(namespace, name, labels string) string {
		return fmt.Sprintf("---\n{apiVersion: v1, kind: ConfigMap, metadata: {namespace: %s, name: %s,"+
			" labels: {mirror.example.com/publish: 'true', %s}}, data: {a: b}}\n", namespace, name, labels)
	}

	// The control names Argo CD's label, and so copies it as a careless operator would.
	for name, test := range map[string]struct {
		flags  []string
		labels string
		pruned bool
	}{
		"argo-default": {},
		"argo-control": {[]string{"--include-labels=*,app.kubernetes.io/instance"}, "app.kubernetes.io/instance=argo-control,", true},
	} {
		t.Run(name, func(t *testing.T) {
			a, _ := start(t, name, test.flags...)
			sync := func() string {
				argocd := exec.CommandContext(t.Context(), os.Getenv("ARGOCD"), name)
				argocd.Env, argocd.Stdin = append(os.Environ(), "KUBECONFIG="+a.Admin), strings.NewReader(published(name, "settings", "team: a"))
				argocd.Stderr = t.Output()
				out, err := argocd.Output()
				a.must(err)
				return string(out)
			}
			child := cluster.Ref(configMapKind, name+"-copy", "settings")
			equal(t, "Synced ConfigMap settings\n", sync())
			a.eventually(func() error { _, err := a.Get(t.Context(), child); return err })
			before := a.get(child)
			equal(t, nil, before.GetOwnerReferences()) // Argo CD would spare an object that has an owner

			equal(t, test.pruned, strings.Contains(sync(), "Pruned ConfigMap settings"))
			// Argo CD deletes in the foreground, and this cluster has no garbage collector to finish that.
			after := a.get(child)
			equal(t, test.pruned, after.GetDeletionTimestamp() != nil)
			equal(t, before.GetUID(), after.GetUID())
			equal(t, test.labels+"mirror.example.com/source="+name+",team=a", cluster.Labels(before))
		})
	}

	t.Run("follows", func(t *testing.T) {
		const own = "mirror.example.com/source=mirrored"
		a, p := start(t, "mirrored")
		parent, child := cluster.Ref(configMapKind, "mirrored", "settings"), cluster.Ref(configMapKind, "mirrored-copy", "settings")
		a.apply(published("mirrored", "settings", "team: a, tier: web"))
		a.waitForLabels(child, own+",team=a,tier=web")
		a.label(child, "audited: 'yes'")
		a.label(parent, "team: b, tier: null")
		a.waitForLabels(child, "audited=yes,"+own+",team=b")

		// This fills the parent's annotations, so the child has no room for both it and the record.
		a.patch(parent, "metadata: {labels: {team: c}, annotations: {large: "+strings.Repeat("x", 256<<10-len("large"))+"}}")
		a.waitForLabels(child, "audited=yes,"+own+",team=c")
		a.must(p.WaitForLog(t.Context(), "would pass 256 KiB", 1))

		a.apply("{apiVersion: v1, kind: ConfigMap, metadata: {namespace: mirrored-copy, name: theirs}}")
		theirs := a.get(cluster.Ref(configMapKind, "mirrored-copy", "theirs"))
		a.apply(published("mirrored", "theirs", ""))
		a.must(p.WaitForLog(t.Context(), "is someone else's", 1))
		a.delete(cluster.Ref(configMapKind, "mirrored", "theirs"))
		a.delete(parent)
		a.eventually(func() error {
			if _, err := a.Get(t.Context(), child); !apierrors.IsNotFound(err) {
				return fmt.Errorf("the copy is not gone: %w", err)
			}
			return nil
		})
		equal(t, theirs, a.get(theirs))
	})
}

func TestSyncFillsAnnotationsToTheServersLimit(t *testing.T) {
	t.Parallel()
	a := admin{t, shared}
	const records = len(labelsync.CopiedLabelsAnnotation + labelsync.CopiedAnnotationsAnnotation + "large")
	for extra, copied := range []bool{true, false} {
		value := strings.Repeat("x", 256<<10-records-len("large")+extra)
		parent := &corev1.Service{ObjectMeta: metav1.ObjectMeta{Annotations: map[string]string{"large": value}}}
		child := cluster.Ref(configMapKind, "default", fmt.Sprint("full-", extra))
		equal(t, copied, len(labelsync.Sync(parent, child).Warnings) == 0)
		a.must(a.Client.Create(t.Context(), child))
		equal(t, copied, child.GetAnnotations()["large"] == value)
		equal(t, false, labelsync.Sync(parent, child).Changed)
	}
}
