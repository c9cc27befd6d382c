package e2e

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/maistra/ior-labelsync/e2e/internal/cluster"
)

func (f *fixture) bookinfo() string {
	return strings.ReplaceAll(f.read("../testdata/bookinfo/gateway.yaml"), "namespace: bookinfo", "namespace: "+f.app)
}

// eachPolicy calls test with the default policy, and as a control with one that copies key as stock does.
func eachPolicy(t *testing.T, key string, test func(f *fixture, control bool)) {
	t.Parallel()
	for name, policy := range map[string]string{"default": "", "control": "{include: ['*', " + key + "]}"} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			f.start(policy)
			test(f, policy != "")
		})
	}
}

func TestArgoCDDoesNotPruneTheRoute(t *testing.T) {
	eachPolicy(t, "app.kubernetes.io/instance", func(f *fixture, control bool) {
		sync := func() string {
			argocd := exec.CommandContext(f.Context(), os.Getenv("ARGOCD"), "book-"+f.app)
			argocd.Env, argocd.Stdin = append(os.Environ(), "KUBECONFIG="+f.Admin), strings.NewReader(f.bookinfo())
			argocd.Stderr = f.Output()
			out, err := argocd.Output()
			f.must(err)
			return string(out)
		}
		route := f.route("bookinfo-gateway", "*")
		equal(f, "Synced Gateway bookinfo-gateway\n", sync())
		f.expect("create", route)
		before := f.get(route)

		results := sync()
		// Argo deletes in the foreground, and this cluster has no garbage collector to finish that.
		after := f.get(route)
		equal(f, control, strings.Contains(results, "Pruned Route "+route.GetName()))
		equal(f, control, after.GetDeletionTimestamp() != nil)
		equal(f, before.GetUID(), after.GetUID())
		if control {
			f.patch(route, "metadata: {finalizers: null}")
			f.waitForLabels(route, cluster.Labels(before)) // even then, it returns
		}
	})
}

func TestKubectlDoesNotPruneTheRoute(t *testing.T) {
	eachPolicy(t, "applyset.kubernetes.io/part-of", func(f *fixture, control bool) {
		// An apply set prunes among the kinds and namespaces that it holds.
		manifests := f.bookinfo() + cluster.BackendYAML(f.app, "own") + "---\n{apiVersion: route.openshift.io/v1, kind: Route," +
			" metadata: {namespace: " + f.app + ", name: own}, spec: {to: {kind: Service, name: own}}}\n"
		manifests = strings.Replace(manifests, "istio: ingressgateway", "istio: own", 1)
		apply := func() string {
			return f.kubectl(manifests, "apply", "-f", "-", "-n", f.app, "--prune", "--applyset=book", "--server-side", "--force-conflicts")
		}
		route := cluster.Ref(cluster.Route, f.app, f.route("bookinfo-gateway", "*").GetName())
		apply()
		f.eventually(func() error { _, err := f.Get(f.Context(), route); return err })
		f.settle()
		before := f.get(route)

		equal(f, control, strings.Contains(apply(), route.GetName()+" pruned"))
		equal(f, control, f.waitForLabels(route, cluster.Labels(before)).GetUID() != before.GetUID())
	})
}
