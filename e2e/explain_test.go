package e2e

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/maistra/ior-labelsync/e2e/internal/cluster"
)

func TestExplainJudgesTheClusterAsItIs(t *testing.T) {
	t.Parallel()
	// explain lists only so many routers, and a shared cluster has those of other tests.
	a := ownCluster(t, cluster.Options{})
	a.kubectl("", "apply", "-k", "../deploy")
	a.apply(cluster.NamespaceYAML(cluster.RouterNamespace))
	s := shardedOn(newFixtureOn(t, a.Cluster))
	host := s.app + ".example.com"
	explain := func(subject string) outcome {
		return s.command("", "", slices.Concat([]string{"explain", subject, "--kubeconfig", s.Admin}, s.scope)...)
	}
	s.expectOutcome(explain(host), 1, "no Gateway, Ingress or Route has this host")

	gateway, route := s.gateway("web", "labels: {team: a}", host)
	s.expectOutcome(explain(host), 1, "the controller has not made Route "+s.edge+"/"+route.GetName())

	s.start("")
	s.expect("create", route)
	s.must(s.ior.Stop())
	s.expectOutcome(explain("gateway/web"), 0, host+" is served", "Pods istio-ingressgateway-0", "team=a copied",
		s.public+" Admitted, by prediction", s.private+" not selected: its routeSelector is private=true")

	// What a router says counts for more than the prediction, unless the Route has left it.
	s.patchStatus(route, fmt.Sprintf("{ingress: [{routerName: %s, conditions: [{type: Admitted, status: 'False', reason: ExtendedValidationFailed, message: expired}]},"+
		" {routerName: %s, conditions: [{type: Admitted, status: 'True'}]}]}", s.public, s.private))
	s.expectOutcome(explain(host), 1, "Cause: ExtendedValidationFailed: router "+s.public, "its entry in the status is stale")
	s.patchStatus(route, fmt.Sprintf("{ingress: [{routerName: %s, conditions: [{type: Admitted, status: 'False', reason: HostAlreadyClaimed, message: taken}]}]}", s.public))
	s.expectOutcome(explain(host), 1, "Cause: HostAlreadyClaimed", "so that the router looks again")
	s.admit(route, s.public)
	s.expectOutcome(explain(host), 0, s.public+" Admitted app")

	s.expectOutcome(explain("route/"+route.GetName()), 0, "Source Gateway "+s.app+"/web", "(1 of 1 ready)")
	s.expectOutcome(explain("https://"+host), 1, "Cause: SchemeNotServed")
	s.expectOutcome(s.command("", "", slices.Concat([]string{"list", "--kubeconfig", s.Admin, "--router", s.public}, s.scope)...), 0,
		host+" Gateway "+s.app+"/web "+s.public+" none none Admitted")

	// With no controller, a Route stays as it was.
	s.gateway("web", "labels: {team: a}", "https://"+host)
	s.expectOutcome(explain(host), 1, "Cause: OutOfDate")
	s.delete(gateway)
	s.expectOutcome(explain(host), 1, "Cause: SourceGone")
	s.gateway("web", "labels: {team: a}", host)

	pod := cluster.Ref(cluster.Pod, s.edge, cluster.BackendPod)
	s.must(s.SetReady(s.Context(), pod, metav1.ConditionFalse))
	s.expectOutcome(explain(host), 1, "(0 of 1 ready)", "Cause: NoReadyPod")
	s.delete(pod)
	s.expectOutcome(explain(host), 1, "Cause: NoBackend: Service "+s.edge+"/istio-ingressgateway has no Pod")
	s.delete(cluster.Ref(cluster.Service, s.edge, "istio-ingressgateway"))
	s.expectOutcome(explain(host), 1, "Cause: ServiceMissing", "which does not exist")
}

func TestExplainFollowsARequestOnACluster(t *testing.T) {
	t.Parallel()
	a := ownCluster(t, cluster.Options{AllIstioKinds: true, GatewayAPI: true})
	a.kubectl("", "apply", "-k", "../deploy")
	a.apply(cluster.NamespaceYAML(cluster.RouterNamespace))
	s := shardedOn(newFixtureOn(t, a.Cluster))
	host, tenant := s.app+".example.com", s.tenant()
	explain := func(path string) outcome {
		return s.command("", "", slices.Concat([]string{"explain", "https://" + host + path, "--kubeconfig", s.Admin}, s.scope)...)
	}
	object := func(apiVersion, kind, namespace, name, fields string) {
		s.apply(fmt.Sprintf("{apiVersion: %s, kind: %s, metadata: {namespace: %s, name: %s}, %s}", apiVersion, kind, namespace, name, fields))
	}
	gateway, route := s.gateway("web", "", "https://"+host)

	// A team learns that its namespace is in no mesh from the ConfigMap that istiod would give it.
	s.kubectl("", "create", "role", "more", "-n", s.app, "--verb=list", "--resource=configmaps,virtualservices")
	s.kubectl("", "create", "rolebinding", "more", "-n", s.app, "--role", "more", "--user", s.app+"-tenant")
	s.eventually(func() error {
		if o := tenant("explain", host); !strings.Contains(o.stdout, "OutOfScope") || !strings.Contains(o.stdout, "ServiceMeshMember") {
			return fmt.Errorf("want OutOfScope, and how to join: %+v", o)
		}
		return nil
	})
	object("v1", "ConfigMap", s.app, "istio-ca-root-cert", "")
	s.expectOutcome(tenant("explain", host), 2, "Cause: Forbidden")

	s.start("")
	s.expect("create", route)
	s.admit(route, s.public)
	s.waitForCondition(gateway, "True Admitted")
	object("networking.k8s.io/v1", "NetworkPolicy", s.edge, "closed", "spec: {podSelector: {}}")
	s.expectOutcome(explain("/"), 1, "Cause: BlockedByNetworkPolicy")
	object("networking.k8s.io/v1", "NetworkPolicy", s.edge, "open", "spec: {podSelector: {}, ingress: [{from: [{namespaceSelector: {}}]}]}")
	object("v1", "Secret", s.app, "cert", "")
	s.expectOutcome(explain("/"), 1, "Cause: CertificateMissing")
	object("v1", "Secret", s.edge, "cert", "stringData: {tls.key: PRIVATE}")
	s.expectOutcome(explain("/"), 1, "Cause: NoVirtualService")
	// Another namespace may have one.
	s.expectOutcome(tenant("explain", host), 0, "Routing not checked: you may not list virtualservices in every namespace")

	object("networking.istio.io/v1", "VirtualService", s.app, "web",
		"spec: {hosts: ["+host+"], gateways: [web], http: [{match: [{uri: {prefix: /api}}], route: [{destination: {host: web}}]}]}")
	s.expectOutcome(explain("/"), 1, "Cause: PathNotServed")
	s.expectOutcome(explain("/api"), 1, "Cause: ServiceMissing")
	s.expectOutcome(tenant("explain", host), 1, "Cause: ServiceMissing")
	object("v1", "Service", s.app, "web", "spec: {ports: [{port: 80}]}")
	s.expectOutcome(explain("/api"), 0, "Certificate Secret "+s.edge+"/cert", "Destination Service "+s.app+"/web")
	s.expectOutcome(tenant("explain", host), 0, "Certificate not checked", "Routing VirtualService "+s.app+"/web takes /api*")

	// A Route that is written by hand is followed too, though no Gateway has its host.
	s.delete(cluster.Ref(cluster.Gateway, s.app, "barrier")) // whose server for * would answer
	object("route.openshift.io/v1", "Route", s.edge, "own", "spec: {host: own."+host+", to: {kind: Service, name: istio-ingressgateway}, port: {targetPort: http2}}")
	s.expectOutcome(s.command("", "", slices.Concat([]string{"explain", "route/own", "-n", s.edge, "--kubeconfig", s.Admin}, s.scope)...), 1, "Cause: NoServer")

	// That fails the check, unless the Route is the one that a control plane has by default.
	findsNoServer := func() bool {
		return strings.Contains(s.command("", "", slices.Concat([]string{"plan", "--kubeconfig", s.Admin}, s.scope)...).stdout, "(NoServer)")
	}
	s.delete(s.route("barrier", "*"))
	equal(t, true, findsNoServer())
	s.label(cluster.Ref(cluster.Route, s.edge, "own"), "app.kubernetes.io/managed-by: maistra-istio-operator")
	equal(t, false, findsNoServer())
}

// tenant returns how to run a command as a user who may only read the objects of the fixture's app namespace.
func (f *fixture) tenant() func(args ...string) outcome {
	f.Helper()
	user := f.app + "-tenant"
	config, err := f.User(user)
	f.must(err)
	kubeconfig, err := f.Kubeconfig(config)
	f.must(err)
	f.kubectl("", "config", "set-context", "--current", "--namespace", f.app, "--kubeconfig", kubeconfig)
	f.kubectl("", "create", "role", "tenant", "-n", f.app, "--verb=get,list",
		"--resource=gateways.networking.istio.io,gateways.gateway.networking.k8s.io,ingresses,routes,services,pods")
	f.kubectl("", "create", "rolebinding", "tenant", "-n", f.app, "--role", "tenant", "--user", user)
	f.eventually(func() error {
		_, err := f.Kubectl(f.Context(), "", "get", "routes", "--kubeconfig", kubeconfig) // until the role takes effect
		return err
	})
	return func(args ...string) outcome { return f.command("", "", append(args, "--kubeconfig", kubeconfig)...) }
}

func TestATenantGetsATrueAnswerOrNone(t *testing.T) {
	s := newSharded(t)
	host := s.app + ".example.com"
	ior := s.tenant()
	gateway, route := s.gateway("web", "labels: {private: 'true'}", host)
	s.apply(cluster.GatewayYAML(s.app, "lost", "absent", "", "lost."+host))
	s.expectOutcome(ior("explain", host), 2, "Cannot tell whether "+host+" is served", "has no condition maistra.io/RoutesReady")

	s.start("")
	s.waitForCondition(gateway, "False Pending")
	s.expectOutcome(ior("explain", host), 1, "Cause: Pending")
	s.patchStatus(route, fmt.Sprintf("{ingress: [{routerName: %s, conditions: [{type: Admitted, status: 'False', reason: HostAlreadyClaimed}]}]}", s.private))
	s.waitForCondition(gateway, "False RouteNotAdmitted")
	s.expectOutcome(ior("explain", host), 1, "Cause: RouteNotAdmitted", "an older Route has the host")
	s.admit(route, s.private)
	s.waitForCondition(gateway, "True Admitted")
	served := ior("explain", "http://"+host)
	s.expectOutcome(served, 0, "is served, says the condition of Gateway "+s.app+"/web", "Routers "+s.private+" Admitted")
	equal(t, 1, strings.Count(served.stderr, "may not"))
	equal(t, false, strings.Contains(served.stdout, "default") || strings.Contains(served.stdout+served.stderr, "assum"))
	s.expectOutcome(ior("explain", "https://"+host), 1, "Cause: SchemeNotServed")
	s.waitForCondition(cluster.Ref(cluster.Gateway, s.app, "lost"), "False NoBackend")
	s.expectOutcome(ior("explain", "gateway/lost"), 1, "Cause: NoBackend", "Remedy: check its selector")

	// Another team may have the host, but what the tenant's own namespace lacks is certain.
	s.expectOutcome(ior("explain", "other.example.com", "-o", "json"), 2, `"verdict": "Unknown"`, `"reason": "Forbidden"`)
	s.expectOutcome(ior("explain", "gateway/absent", "-n", s.app), 1, "there is no Gateway")

	// A Route in the tenant's own namespace has no verdict until a router gives one.
	own := cluster.Ref(cluster.Route, s.app, "own")
	s.apply(fmt.Sprintf("{apiVersion: route.openshift.io/v1, kind: Route, metadata: {namespace: %s, name: own},"+
		" spec: {host: own.%s, to: {kind: Service, name: own}}}\n"+
		"---\n{apiVersion: v1, kind: Service, metadata: {namespace: %[1]s, name: own}, spec: {ports: [{port: 80}]}}", s.app, host))
	s.expectOutcome(ior("explain", "route/own"), 2, "Cause: Pending")
	s.expectOutcome(ior("list"), 0, "STATE own."+host+" Route "+s.app+"/own none none none Pending", "you may not list")
	s.admit(own, s.public)
	s.expectOutcome(ior("explain", "own."+host), 0, "Routers "+s.public+" Admitted")

	s.must(s.ior.Stop())
	s.gateway("web", "labels: {private: 'true'}", "https://"+host)
	s.expectOutcome(ior("explain", host), 2, "is about an earlier spec")
	s.expectOutcome(ior("list", "-n", s.edge), 2, "you may not list Routes")
	s.expectOutcome(ior("plan"), 2, "forbidden")
}

func TestPlanAnnouncesWhatIsRememberedOfAHost(t *testing.T) {
	f := newFixture(t)
	_, route := f.gateway("web", "", f.app+".example.com")
	f.start("")
	f.expect("create", route)
	f.label(route, "theirs: a")
	f.eventually(func() error {
		if !strings.Contains(f.kubectl("", "get", "configmaps", "-n", f.app, "-l", "maistra.io/ior-store", "-o", "yaml"), "theirs") {
			return errors.New("the label has not been stored")
		}
		return nil
	})
	f.settle()
	f.must(f.ior.Stop())
	f.delete(route)

	// Only the one namespace counts, whichever others hold a store.
	unaware := f.command("", "", "plan", "--kubeconfig", f.Admin, "--namespaces", f.app+","+f.edge+",ior-system", "--gateway-namespaces", f.edge)
	f.expectOutcome(unaware, 0, "1 to create")
	equal(t, false, strings.Contains(unaware.stdout, "theirs"))
	f.expectOutcome(f.asController("", "", "plan", "--leader-elect-namespace", f.edge), 0, "you may not list the ConfigMaps in "+f.edge)

	f.expectRunToFollowPlan("")
	equal(t, "a", f.get(route).GetLabels()["theirs"])
}
