package e2e

import (
	"encoding/json"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/maistra/ior-labelsync/e2e/internal/cluster"
)

// outcome is what a command that has ended printed, and its exit code.
type outcome struct {
	code           int
	stdout, stderr string
}

// command runs ior with only IOR_COPY_LABELS in its environment.
func (a admin) command(policy, stdin string, args ...string) outcome {
	a.Helper()
	var stdout, stderr strings.Builder
	cmd := exec.CommandContext(a.Context(), cluster.IOR(), args...)
	cmd.Env, cmd.Stdin, cmd.Stdout, cmd.Stderr = []string{"IOR_COPY_LABELS=" + policy, "GORACE=atexit_sleep_ms=0"}, strings.NewReader(stdin), &stdout, &stderr
	if err := cmd.Run(); cmd.ProcessState == nil {
		a.Fatal(err)
	}
	return outcome{cmd.ProcessState.ExitCode(), stdout.String(), stderr.String()}
}

// expectOutcome checks the exit code, and that the output holds each of parts, however it is aligned.
func (a admin) expectOutcome(o outcome, code int, parts ...string) {
	a.Helper()
	if o.code != code {
		a.Fatalf("exit %d, want %d\n%s%s", o.code, code, o.stdout, o.stderr)
	}
	for _, part := range parts {
		a.contains(strings.Join(strings.Fields(o.stdout+o.stderr), " "), part)
	}
}

// asController runs a command with the controller's flags and rights. With -f it needs no rights.
func (f *fixture) asController(policy, stdin string, args ...string) outcome {
	f.Helper()
	kubeconfig, err := f.Kubeconfig(f.proxy.Config())
	f.must(err)
	return f.command(policy, stdin, slices.Concat(args, f.scope, []string{"--kubeconfig", kubeconfig, "--controllers", strings.Join(f.controllers, ",")})...)
}

type plan struct {
	Routes []struct {
		Action, Cause   string
		Namespace, Name string
		Result          *unstructured.Unstructured
	}
	Findings []struct{ Type, Message string }
}

// writes words the announced writes as fixture.writes does.
func (p plan) writes() (writes []string) {
	for _, route := range p.Routes {
		if route.Cause == "StaleStatus" {
			writes = append(writes, "update/status "+route.Name)
		} else if route.Action != "unchanged" {
			writes = append(writes, route.Action+" "+route.Name)
		}
	}
	return slices.Sorted(slices.Values(writes))
}

func (f *fixture) plan(policy, stdin string, flags ...string) (p plan) {
	f.Helper()
	o := f.asController(policy, stdin, append([]string{"plan", "-o", "json"}, flags...)...)
	f.expectOutcome(o, 0)
	f.must(json.Unmarshal([]byte(o.stdout), &p))
	return p
}

// expectRunToFollowPlan plans from the cluster, with no controller running, and then starts one.
func (f *fixture) expectRunToFollowPlan(policy string, flags ...string) plan {
	f.Helper()
	f.takeCalls()
	announced := f.plan(policy, "", flags...)
	equal(f, nil, slices.DeleteFunc(f.takeCalls(), func(call cluster.Call) bool { return !call.Writes() }))

	f.start(policy, flags...)
	for _, route := range announced.Routes {
		if route.Action == "delete" {
			f.waitUntilGone(cluster.Ref(cluster.Route, route.Namespace, route.Name)) // which takes the grace
		}
	}
	f.expectWrites(announced.writes()...)
	results := map[string]*unstructured.Unstructured{}
	for _, route := range announced.Routes {
		results[route.Name] = route.Result
	}
	for name, want := range results {
		if want != nil && !strings.Contains(name, "barrier") {
			got := f.get(want)
			equal(f, want.GetLabels(), got.GetLabels())
			equal(f, want.GetAnnotations(), got.GetAnnotations())
			equal(f, want.GetOwnerReferences(), got.GetOwnerReferences())
			equal(f, want.Object["spec"], got.Object["spec"])
			equal(f, statusEntries(want), statusEntries(got))
		}
	}
	equal(f, nil, f.plan(policy, "", flags...).writes())
	return announced
}

func TestRunMakesTheWritesThatPlanAnnounced(t *testing.T) {
	f := newFixture(t)
	f.gateway("same", "labels: {team: a}", "same.example.com")
	f.gateway("policy", "labels: {secret: a}", "policy.example.com")
	relabelled, _ := f.gateway("relabelled", "labels: {team: a}", "https://a.example.com")
	gone, goneRoute := f.gateway("gone", "", "gone.example.com")
	_, tampered := f.gateway("tampered", "", "tampered.example.com")
	f.gateway("rehosted", "", "old.example.com")
	ingress := f.exposeIngress(f.app, "shop", cluster.OptIn+"labels: {public: 'true'}", "a", "b")
	optedOut := f.exposeIngress(f.app, "blog", "labels: {public: 'true'}", "a")
	f.start("")
	f.settle()
	f.must(f.ior.Stop())

	f.label(relabelled, "team: b")
	f.delete(gone)
	f.must(f.Backdate(t.Context(), goneRoute)) // a young one would wait for its Gateway to be restored
	f.patch(tampered, "{metadata: {labels: {audited: 'yes'}}, spec: {port: {targetPort: other}}}")
	f.gateway("rehosted", "", "*.new.example.com")
	f.gateway("new", "labels: {app.kubernetes.io/instance: book}", "new.example.com")
	f.label(ingress, "public: 'false'")
	f.label(optedOut, "public: 'false'")

	const policy = "{exclude: [secret]}"
	dump := f.kubectl("", "get", "-n", cluster.RouterNamespace, "ingresscontroller/default", "namespace/"+f.app, "namespace/"+f.edge, "-o", "yaml")
	for _, namespace := range []string{f.app, f.edge} {
		dump += "---\n" + f.kubectl("", "get", "gateways,ingresses,routes,services,pods", "-n", namespace, "-o", "yaml", "--show-managed-fields")
	}
	announced := f.expectRunToFollowPlan(policy)
	equal(t, 9, len(announced.writes()))
	// Whether a host is served is judged from all that can be read, which differs between the two.
	ofWrites := func(p plan) plan {
		p.Findings = slices.DeleteFunc(p.Findings, func(finding struct{ Type, Message string }) bool {
			return finding.Type == "NotServed" || finding.Type == "Unjudged" && strings.Contains(finding.Message, "is served")
		})
		return p
	}
	equal(t, ofWrites(announced), ofWrites(f.plan(policy, dump, "-f", "-")))
}

func TestRunWithRoutersMakesTheWritesThatPlanAnnounced(t *testing.T) {
	s := newSharded(t)
	moved, movedRoute := s.gateway("moved", "", "moved.example.com")
	_, staleRoute := s.gateway("stale", "", "stale.example.com")
	_, heldRoute := s.gateway("held", "labels: {private: 'true', team: a}", "held.example.com")
	ingress := s.exposeIngress(s.app, "shop", cluster.OptIn, "a")
	s.start("")
	s.settle()
	s.must(s.ior.Stop())

	s.admit(movedRoute, s.public)
	s.admit(staleRoute, s.public, s.private, "unknown")
	s.admit(heldRoute, s.private)
	s.admit(s.ingressRoute("shop-a"), s.public)
	s.label(ingress, "private: 'true'")
	s.label(moved, "zone: a")
	s.setRouter(s.public, "routeSelector: {matchExpressions: [{key: private, operator: DoesNotExist}, {key: zone, operator: DoesNotExist}]}")

	announced := s.expectRunToFollowPlan("{exclude: [private, team]}", "--routers")
	equal(t, slices.Sorted(slices.Values([]string{
		"update " + movedRoute.GetName(), "update/status " + movedRoute.GetName(), "update/status " + staleRoute.GetName(),
		"update " + heldRoute.GetName(), "update shop-a", "update/status shop-a",
	})), announced.writes())
	s.waitForLabels(heldRoute, "private=true")
}

func TestRunWithGatewayAPIMakesTheWritesThatPlanAnnounced(t *testing.T) {
	f := newGatewayAPIFixture(t)
	f.apiGateway(f.app, "gone", managed, "{name: plain, protocol: HTTP, port: 80, hostname: gone.example.com}")
	f.start("")
	f.settle()
	f.must(f.ior.Stop())

	f.delete(cluster.Ref(cluster.APIGateway, f.app, "gone"))
	f.must(f.Backdate(t.Context(), apiRoute(f.app, "gone", "gone.example.com")))
	f.apiGateway(f.app, "web", managed+"labels: {team: a}", "{name: plain, protocol: HTTP, port: 80, hostname: '*.example.com'}")
	shop := f.httpRoute(f.app, "shop", "name: web", "shop.example.com")
	f.apply(cluster.ServiceYAML(f.app, "shop", "shop"))
	f.patch(shop, "spec: {rules: [{backendRefs: [{name: shop, port: 80}]}]}")
	f.setAccepted(shop, "name: web", "True")
	f.httpRoute(f.app, "waiting", "name: web", "waiting.example.com")
	equal(t, []string{
		"create " + apiRoute(f.app, "web", "shop.example.com").GetName(), "delete " + apiRoute(f.app, "gone", "gone.example.com").GetName(),
	}, f.expectRunToFollowPlan("").writes())

	f.admit(apiRoute(f.app, "web", "shop.example.com"), "default")
	f.expectOutcome(f.asController("", "", "explain", "shop.example.com"), 0, "shop.example.com is served", "Service "+f.app+"/web-istio")
	f.expectOutcome(f.asController("", "", "explain", "gateway/web"), 1, "waiting.example.com is not served", "HostNotAccepted")
	f.expectOutcome(f.command("", "", "plan", "--kubeconfig", f.Admin, "--namespaces", f.app, "--controllers=gateway"), 0,
		"Gateway API Gateways were skipped", f.app+"/web")
}

func TestPlanReadsTheRoutersFromTheCluster(t *testing.T) {
	s := newSharded(t)
	gateway, route := s.gateway("web", "labels: {private: 'true'}", s.app+".example.com")
	s.start("")
	s.expect("create", route)
	s.must(s.ior.Stop())
	s.expectOutcome(s.asController("{exclude: [private]}", "", "plan", "--check"), 1, "ExposureHeld")

	s.label(gateway, "private: null")
	s.expectOutcome(s.asController("", "", "plan", "--check"), 1, "leaves router "+s.private+" and enters router "+s.public)
	s.revokeRouters()
	s.eventually(func() error {
		if o := s.asController("", "", "plan", "--check"); o.code != 1 || !strings.Contains(o.stdout, "Unjudged") {
			return fmt.Errorf("the change should not be judged without the routers: %+v", o)
		}
		return nil
	})
}

func TestPlanNamesAGatewayThatDoesNotDecode(t *testing.T) {
	f := newSecondFixture(t)
	bad, route := f.gateway("bad", "", "bad.example.com")
	f.start("")
	f.expect("create", route)
	f.must(f.ior.Stop())
	f.patch(bad, "spec: {servers: [{hosts: [bad.example.com], port: {name: a, number: -1, protocol: HTTP}}]}")
	f.gateway("good", "", "good.example.com")
	f.expectOutcome(f.asController("", "", "plan"), 0, "InvalidGateway: Gateway "+f.app+"/bad", "port.number", "1 to create, 0 to update, 0 to delete")
	f.expectOutcome(f.asController("", "", "plan", "--check"), 1, "InvalidGateway")
}

func TestPlanFollowsTheNamespaceSelector(t *testing.T) {
	f := newFixture(t)
	f.gateway("web", "", "web.example.com")
	f.label(cluster.Ref(cluster.Namespace, "", f.edge), "mesh: "+f.app)
	plan := func() outcome {
		return f.command("", "", "plan", "--kubeconfig", f.Admin, "--controllers=gateway", "--namespace-selector", "mesh="+f.app, "--gateway-namespaces", f.edge)
	}
	f.expectOutcome(plan(), 0, "0 to create, 0 to update, 0 to delete")
	f.label(cluster.Ref(cluster.Namespace, "", f.app), "mesh: "+f.app)
	f.expectOutcome(plan(), 0, "1 to create, 0 to update, 0 to delete")
}
