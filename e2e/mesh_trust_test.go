package e2e

import (
	"testing"

	"github.com/maistra/ior-labelsync/e2e/internal/cluster"
)

func TestATenantsControlPlanePublishesNoServiceOutsideItsMesh(t *testing.T) {
	m := newMeshes(t, cluster.Options{})
	m.ingressGateways("payroll")
	m.teams("tenant")
	tenant := cluster.Mesh{Namespace: "tenant", Settings: without("a") + "\ngatewayNamespaces: [payroll]", Spec: "profiles: [gateway-controller]"}
	m.set(tenant)
	m.must(m.SetStatus(t.Context(), tenant.Ref(), "{appliedSpec: {mode: ClusterWide}}"))
	m.must(m.SetStatus(t.Context(), cluster.Ref(cluster.MemberRoll, "tenant", "default"), "{members: [payroll], configuredMembers: [payroll]}"))
	m.start()
	m.waitForReason(tenant.Ref(), "InvalidPolicy", "ignored for payroll", "maistra.io/member-of=tenant")
	m.waitForReason(cluster.Ref(cluster.Gateway, "tenant", "web"), "BackendAmbiguous")
	m.expectRoutes()

	t.Log("the operator's label admits the namespace, and the rest of the policy has applied all along")
	m.must(m.SetMembers(t.Context(), "tenant", "payroll"))
	m.expectRoutes("tenant in payroll: b=x")
}

func TestAMeshThatScopesGatewaysToTheirNamespaceSharesNoIngressGateway(t *testing.T) {
	m := newMeshes(t, cluster.Options{})
	m.ingressGateways("east")
	m.teams("shop")
	east := cluster.Mesh{Namespace: "east", Members: []string{"shop"}}
	m.set(east)
	m.start()
	m.expectRoutes("shop in east: a=x,b=x")

	east.Spec = "runtime: {components: {pilot: {container: {env: {PILOT_SCOPE_GATEWAY_TO_NAMESPACE: 'true'}}}}}"
	m.set(east)
	m.waitForReason(cluster.Ref(cluster.Gateway, "shop", "web"), "NoBackend", "PILOT_SCOPE_GATEWAY_TO_NAMESPACE")
	m.teams("blog")
	m.must(m.SetMembers(t.Context(), "east", "shop", "blog"))
	m.waitForReason(cluster.Ref(cluster.Gateway, "blog", "web"), "NoBackend")
	m.relabel("shop", "a: later")
	m.expectRoutes("shop in east: a=later,b=x")

	t.Log("the Routes go to the teams' own gateways")
	m.ingressGateways("shop", "blog")
	m.expectRoutes("shop in shop: a=later,b=x", "blog in blog: a=x,b=x")
}
