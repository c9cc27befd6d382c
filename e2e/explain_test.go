package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/maistra/ior-labelsync/e2e/internal/cluster"
)

func TestExplainJudgesTheClusterAsItIs(t *testing.T) {
	s := newSharded(t)
	host := s.app + ".example.com"
	explain := func(subject string) outcome {
		return s.command("", "", slices.Concat([]string{"explain", subject, "--kubeconfig", s.Admin}, s.scope)...)
	}
	s.expectOutcome(explain(host), 1, "no Gateway, Ingress or Route has this host")

	_, route := s.gateway("web", "labels: {team: a}", host)
	s.expectOutcome(explain(host), 1, "the controller has not made Route "+s.edge+"/"+route.GetName())

	s.start("")
	s.expect("create", route)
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

	s.delete(cluster.Ref(cluster.Pod, s.edge, "istio-ingressgateway-0"))
	s.expectOutcome(explain(host), 1, "Cause: NoBackend: Service "+s.edge+"/istio-ingressgateway has no Pod")
	s.delete(cluster.Ref(cluster.Service, s.edge, "istio-ingressgateway"))
	s.expectOutcome(explain(host), 1, "Cause: NoBackend", "which does not exist")
}

func TestExplainGoesOnWithoutARight(t *testing.T) {
	f := newFixture(t)
	host := f.app + ".example.com"
	_, route := f.gateway("web", "", host)
	f.start("")
	f.expect("create", route)

	user := f.app + "-viewer"
	config, err := f.User(user)
	f.must(err)
	kubeconfig, err := f.Kubeconfig(config)
	f.must(err)
	explain := func() outcome {
		return f.command("", "", "explain", host, "-n", f.app, "--kubeconfig", kubeconfig, "--gateway-namespaces", f.edge)
	}
	// allow returns the explanation once the new right has taken effect, which sign shows.
	allow := func(namespace, resources, sign string) (o outcome) {
		name := strings.NewReplacer(",", "-", ".", "-").Replace(resources)
		f.kubectl("", "create", "role", name, "-n", namespace, "--verb=list", "--resource="+resources)
		f.kubectl("", "create", "rolebinding", name, "-n", namespace, "--role", name, "--user", user)
		f.eventually(func() error {
			if o = explain(); !strings.Contains(o.stdout, sign) {
				return fmt.Errorf("no %q in %+v", sign, o)
			}
			return nil
		})
		return o
	}

	f.expectOutcome(explain(), 1, "note: it is forbidden to list gateways.networking.istio.io", "in what could be read")
	f.expectOutcome(allow(f.app, "gateways.networking.istio.io", "Gateway "+f.app+"/web"), 0,
		"read only in "+f.app, "note: not every Route could be read", "istio-ingressgateway (assumed)", host+" would be served")
	f.expectOutcome(allow(f.edge, "routes,services", host+" is served"), 0, "note: it is forbidden to list pods", "Pods none was read")
	f.expectOutcome(f.command("", "", "plan", "--kubeconfig", kubeconfig), 2, "forbidden", "--namespaces")
}
