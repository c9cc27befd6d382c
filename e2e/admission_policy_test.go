package e2e

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/maistra/ior-labelsync/e2e/internal/cluster"
	"github.com/maistra/ior-labelsync/pkg/labelsync"
)

const (
	privateRouter      = "labels: {router: private}"
	refusedRouter      = "label router must be one of [private, partner]"
	refusedStaleRouter = "since Routes would not follow it"
	refusedPatterns    = "maistra.io/exclude-labels must hold valid patterns that do not match the label router"
)

// limitedTenant is a tenant whose namespace the admission policy may limit.
type limitedTenant struct{ tenant }

func newLimitedTenant(a admin, namespace, metadata string) limitedTenant {
	u := a.newTenant(namespace)
	a.apply(fmt.Sprintf("---\n{apiVersion: v1, kind: Namespace, metadata: {name: %s, %s}}", namespace, metadata))
	return limitedTenant{u}
}

// try creates a Gateway as a dry run.
func (l limitedTenant) try(t *testing.T, manifest string) error {
	gateway := &unstructured.Unstructured{}
	if err := yaml.Unmarshal([]byte(manifest), gateway); err != nil {
		t.Fatal(err)
	}
	return l.Client.Create(t.Context(), gateway, client.DryRunAll)
}

func (l limitedTenant) gateway(metadata string, hosts ...string) string {
	return cluster.GatewayYAML(l.namespace, "web", "ingressgateway", metadata, hosts...)
}

// expectAdmission checks that the policy gave the refusal, or for "" that there was no error.
func expectAdmission(t *testing.T, what string, err error, refusal string) {
	t.Helper()
	if refusal == "" && err != nil || refusal != "" && (!apierrors.IsForbidden(err) || !strings.Contains(err.Error(), refusal)) {
		t.Errorf("%.100s: got %v, want the refusal %q", what, err, refusal)
	}
}

func TestAdmissionPolicy(t *testing.T) {
	t.Parallel()
	a := admin{t, shared} // the policy spares the other tests, whose namespaces are not restricted
	const restricted = "labels: {gateways.example.com/restricted: 'true'}, "
	shop := newLimitedTenant(a, "limited-shop", restricted+`annotations: {gateways.example.com/routers: "private, partner,",
 gateways.example.com/hosts: "Shop.example.com ,\n*.shop.example.com,*.team.example.com, wildcard.example.com,\n"}`)
	bare := newLimitedTenant(a, "limited-bare", restricted)
	trusted := newLimitedTenant(a, "limited-trusted", restricted+"annotations: {gateways.example.com/hosts: '*', gateways.example.com/routers: '*'}")
	free := newLimitedTenant(a, "limited-not", "")
	a.must(shop.Create(t.Context(), "tenant", cluster.GatewayYAML(shop.namespace, "old", "ingressgateway", "finalizers: [example.com/hold]", "bank.example.com")))

	a.kubectl("", "apply", "--warnings-as-errors", "-k", "../deploy/admission-policy")
	a.eventually(func() error {
		if shop.try(t, shop.gateway("", "bank.example.com")) == nil {
			return errors.New("the policy is not in force")
		}
		return nil
	})

	t.Run("hosts", func(t *testing.T) {
		for _, host := range []string{
			"shop.example.com", "SHOP.Example.COM", "a.shop.example.com", "a.b.shop.example.com", "*.shop.example.com", "*.a.shop.example.com",
			"./shop.example.com", "*/shop.example.com", "other/*.shop.example.com", "a.team.example.com",
		} {
			expectAdmission(t, host, shop.try(t, shop.gateway(privateRouter, host)), "")
		}
		for host, named := range map[string]string{
			"bank.example.com": "", "BANK.example.com": "bank.example.com", "team.example.com": "", "example.com": "",
			"evilshop.example.com": "", "shop.example.com.evil.org": "", "a.shop-example.com": "", "shop.example.com.": "",
			".shop.example.com": "", "a.\u017fhop.example.com": "", "": "",
			"*": "", "*/*": "*", "./*": "*", "*.example.com": "", "*.com": "", "*shop.example.com": "",
			"shop.example.com/bank.example.com": "bank.example.com", "./bank.example.com/a.shop.example.com": "bank.example.com/a.shop.example.com",
		} {
			if named == "" {
				named = host
			}
			// The host is on the second server, behind one that is allowed.
			expectAdmission(t, host, shop.try(t, shop.gateway(privateRouter, "shop.example.com", host)), fmt.Sprintf("host %q is not allowed", named))
		}
		two := strings.Replace(shop.gateway(privateRouter, "shop.example.com"), "hosts: ['shop.example.com'", "hosts: ['shop.example.com', 'bank.example.com'", 1)
		expectAdmission(t, "a server's second host", shop.try(t, two), `host "bank.example.com"`)
		for _, version := range []string{"v1alpha3", "v1"} {
			expectAdmission(t, version, shop.try(t, strings.Replace(two, "v1beta1", version, 1)), `host "bank.example.com"`)
		}
		var many []string
		for i := range 2000 {
			many = append(many, fmt.Sprintf("host-%d.team.example.com", i))
		}
		expectAdmission(t, "2,000 hosts", shop.try(t, shop.gateway(privateRouter, many...)), "")
		expectAdmission(t, "no spec", shop.try(t, "{apiVersion: networking.istio.io/v1beta1, kind: Gateway,"+
			" metadata: {namespace: limited-shop, name: web, "+privateRouter+"}}"), "")
	})

	t.Run("routers", func(t *testing.T) {
		for metadata, refusal := range map[string]string{
			"labels: {router: partner}": "", "labels: {router: public}": refusedRouter, "labels: {router: Private}": refusedRouter,
			"labels: {router: priv}": refusedRouter, "labels: {router: ''}": refusedRouter, "labels: {Router: private}": refusedRouter, "": refusedRouter,

			cluster.OptIn + privateRouter: "",
			"annotations: {route.openshift.io/reconcile-labels: 'false'}, " + privateRouter: `reconcile-labels must be "true"`,
			"annotations: {route.openshift.io/reconcile-labels: 'maybe'}, " + privateRouter: `reconcile-labels must be "true"`,
		} {
			expectAdmission(t, metadata, shop.try(t, shop.gateway(metadata, "shop.example.com")), refusal)
		}
	})

	t.Run("exclude-labels agrees with the library", func(t *testing.T) {
		for _, patterns := range [][]string{
			{"team"}, {"team", "*/internal"}, {"Router"}, {"route"}, {"outer"}, {"r.uter"}, {"*/router"}, {strings.Repeat("a*", 158) + "a"},
			{"router"}, {"*"}, {"r*"}, {"*er"}, {"r**t*r"}, {"router*"}, {"team", "router"},
			{"a=b"}, {"(a"}, {"a b"}, {strings.Repeat("a", 318)}, strings.Fields(strings.Repeat("a ", 256)), strings.Fields(strings.Repeat("a ", 257)),
		} {
			refusal := refusedPatterns
			if policy, err := labelsync.Compile(labelsync.Rules{Exclude: patterns}); err == nil && policy.Decide("router").Copy {
				refusal = ""
			}
			annotation := fmt.Sprintf("annotations: {maistra.io/exclude-labels: %q}, ", strings.Join(patterns, " ,\t")+"\n")
			expectAdmission(t, annotation, shop.try(t, shop.gateway(annotation+privateRouter, "shop.example.com")), refusal)
		}
	})

	t.Run("Gateways that get no Routes", func(t *testing.T) {
		const optedOut = "annotations: {maistra.io/manageRoute: 'false'}, "
		for _, metadata := range []string{optedOut + privateRouter, "labels: {router: private, istio.io/rev: other}"} {
			expectAdmission(t, metadata, shop.try(t, shop.gateway(metadata, "bank.example.com")), `host "bank.example.com"`)
			expectAdmission(t, metadata, shop.try(t, shop.gateway(metadata, "shop.example.com")), "")
		}
		const foreign = `host "api.bank.com"`
		for _, c := range []struct{ selector, metadata, refusal string }{
			{"egressgateway", "", ""},
			{"egressgateway", optedOut, ""},
			{"shop, app: Shop-Egress", "", ""},
			{"egressgateway", managed + privateRouter, foreign},
			{"egressgateway", "annotations: {maistra.io/manageRoute: ' T'}, " + privateRouter, foreign},
			{"ingressgateway, app: egressgateway", privateRouter, foreign},
			{"shop, role: egress", privateRouter, foreign},
			{"regression", privateRouter, foreign},
		} {
			expectAdmission(t, c.selector+" "+c.metadata, shop.try(t, cluster.GatewayYAML(shop.namespace, "out", c.selector, c.metadata, "api.bank.com")), c.refusal)
		}
		a := admin{t, shared}
		a.must(shop.Create(t.Context(), "tenant", cluster.GatewayYAML(shop.namespace, "out", "egressgateway", "", "api.bank.com")))
		out := cluster.Ref(cluster.Gateway, shop.namespace, "out")
		expectAdmission(t, "an egress Gateway's edit", shop.Patch(t.Context(), out.DeepCopy(), "metadata: {labels: {team: a}}"), "")
		expectAdmission(t, "egress to ingress", shop.Patch(t.Context(), out, "spec: {selector: {istio: ingressgateway}}"), foreign)
	})

	t.Run("updates", func(t *testing.T) {
		a := admin{t, shared}
		a.must(shop.Create(t.Context(), "tenant", shop.gateway(privateRouter, "shop.example.com")))
		const newHost = "spec: {servers: [{hosts: [mail.example.com], port: {name: p, number: 80, protocol: HTTP}}]}"
		for patch, refusal := range map[string]string{
			"metadata: {labels: {team: a}}":                                                         "",
			"metadata: {labels: {router: public}}":                                                  refusedRouter,
			"metadata: {labels: {router: null}}":                                                    refusedRouter,
			"metadata: {labels: null}":                                                              refusedRouter,
			"metadata: {annotations: {maistra.io/exclude-labels: '*'}}":                             refusedPatterns,
			"metadata: {labels: {router: partner, istio.io/rev: other}}":                            refusedStaleRouter,
			"metadata: {labels: {router: partner}, annotations: {maistra.io/manageRoute: 'false'}}": refusedStaleRouter,
			"metadata: {labels: {router: partner}, annotations: {maistra.io/manageRoute: 'never'}}": refusedStaleRouter,
			"{metadata: {labels: {router: public}}, spec: {selector: {istio: egressgateway}}}":      refusedRouter,
			newHost: `host "mail.example.com"`,
		} {
			expectAdmission(t, patch, shop.Patch(t.Context(), cluster.Ref(cluster.Gateway, shop.namespace, "web"), patch), refusal)
		}

		// A Gateway from before the policy can be deleted, but a finalizer does not free it from the limits.
		old := cluster.Ref(cluster.Gateway, shop.namespace, "old")
		a.must(a.Client.Status().Patch(t.Context(), old.DeepCopy(), // as when the controller sets its condition
			client.RawPatch(types.MergePatchType, []byte(`{"status": {"conditions": [{"type": "maistra.io/RoutesReady"}]}}`))))
		a.must(shop.Client.Delete(t.Context(), old))
		expectAdmission(t, "while it is deleted", shop.Patch(t.Context(), old.DeepCopy(), newHost), `host "mail.example.com"`)
		a.must(shop.Patch(t.Context(), old.DeepCopy(), "metadata: {finalizers: null}"))
		_, err := shop.Get(t.Context(), old)
		equal(t, true, apierrors.IsNotFound(err))
	})

	t.Run("namespaces", func(t *testing.T) {
		const anything = "annotations: {maistra.io/exclude-labels: '*', route.openshift.io/reconcile-labels: 'false'}"
		expectAdmission(t, "no annotations", bare.try(t, bare.gateway(privateRouter, "shop.example.com")), "allows []")
		expectAdmission(t, "no annotations or hosts", bare.try(t, bare.gateway(privateRouter)), "must be one of []")
		expectAdmission(t, "everything allowed", trusted.try(t, trusted.gateway(anything, "*")), "")
		expectAdmission(t, "not restricted", free.try(t, free.gateway(anything, "*")), "")
	})
}

// The deployment serves Gateway API too, so that must be no way around the limits.
func TestAdmissionPolicyCoversGatewayAPI(t *testing.T) {
	t.Parallel()
	a := admin{t, secondCluster(t)}
	shop := newLimitedTenant(a, "limited-shop", "labels: {gateways.example.com/restricted: 'true'}, "+
		"annotations: {gateways.example.com/routers: 'private, partner', gateways.example.com/hosts: '*.shop.example.com'}")
	try := func(metadata, hostname, spec string) error {
		return shop.try(t, fmt.Sprintf("{apiVersion: gateway.networking.k8s.io/v1, kind: Gateway,"+
			" metadata: {namespace: limited-shop, name: web, %s},"+
			" spec: {gatewayClassName: istio, listeners: [{name: plain, protocol: HTTP, port: 80, %s}], %s}}", metadata, hostname, spec))
	}
	a.kubectl("", "apply", "--warnings-as-errors", "-k", "../deploy/admission-policy")
	a.eventually(func() error {
		if try(managed, "", "") == nil {
			return errors.New("the policy is not in force")
		}
		return nil
	})

	const allowed, foreign = "hostname: '*.shop.example.com'", "hostname: bank.example.com"
	for name, c := range map[string]struct{ metadata, hostname, spec, refusal string }{
		"within the limits":  {managed + privateRouter, allowed, "", ""},
		"asks for no Routes": {privateRouter, foreign, "", `host "bank.example.com"`},
		"opts out":           {"annotations: {maistra.io/manageRoute: 'false'}, " + privateRouter, foreign, "", `host "bank.example.com"`},
		"another revision":   {"labels: {router: private, istio.io/rev: other}", foreign, "", `host "bank.example.com"`},
		"another's host":     {managed + privateRouter, foreign, "", `host "bank.example.com"`},
		"any host":           {managed + privateRouter, "", "", `host "*"`},
		"no router":          {managed, allowed, "", refusedRouter},
		"ListenerSets":       {managed + privateRouter, allowed, "allowedListeners: {namespaces: {from: Same}}", "spec.allowedListeners"},
	} {
		expectAdmission(t, name, try(c.metadata, c.hostname, c.spec), c.refusal)
	}
	for protocol, refusal := range map[string]string{"HBONE": "", "HTTP": `host "*"`} {
		expectAdmission(t, "a waypoint with "+protocol, shop.try(t, "{apiVersion: gateway.networking.k8s.io/v1, kind: Gateway, metadata: {namespace:"+
			" limited-shop, name: waypoint}, spec: {gatewayClassName: istio-waypoint, listeners: [{name: mesh, port: 15008, protocol: "+protocol+"}]}}"), refusal)
	}
}
