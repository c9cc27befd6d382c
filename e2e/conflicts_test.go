package e2e

import (
	"testing"
)

func TestAnAdministratorsKeyWinsOverTheGateways(t *testing.T) {
	g := newGuarded(t)
	g.start("")
	for name, metadata := range map[string]string{
		"allowlist": "annotations: {" + ipWhitelist + ": 0.0.0.0/0}",
		// Current routers prefer this name to the one that the administrator used.
		"newer-name": "annotations: {" + ipAllowlist + ": 0.0.0.0/0}",
		"label":      "labels: {router: public}",
	} {
		gateway, _ := g.guardedGateway(name)
		g.gateway(name, metadata, name+".example.com")
		if g.expectProtection(name+".example.com", unprotected, fullyProtected); !t.Failed() {
			g.waitForReason(gateway, "KeyConflict")
		}
	}
	g.writes()
	g.start("")
	g.expectNoWrite()

	// Once the administrator's key is off the Route, the Gateway's is a copy like any other.
	route := g.route("label", "label.example.com")
	g.label(route, "router: null")
	g.waitForLabels(route, "router=public")
	g.label(route, "router: edited")
	g.waitForLabels(route, "router=public")
	g.gateway("label", "", "label.example.com")
	g.waitForLabels(route, "")
}

func TestAKeyThatTheGatewayAlsoHadStaysTheAdministrators(t *testing.T) {
	g := newGuarded(t)
	g.start("")
	web, _ := g.guardedGateway("web")
	g.gateway("web", "labels: {router: private}, annotations: {"+ipWhitelist+": 10.0.0.0/8}", "web.example.com")
	g.settle()
	g.start("")
	g.settle()
	g.gateway("web", "", "web.example.com")
	g.expectProtection("web.example.com", unprotected, fullyProtected)
	equal(t, 0, len(g.events(web, "KeyConflict")))
}

func TestForeignEdgeTerminationOutlastsATLSServer(t *testing.T) {
	g := newGuarded(t)
	_, route := g.gateway("web", "", "web.example.com")
	g.start("")
	g.patch(g.waitForLabels(route, ""), "spec: {tls: {termination: edge, insecureEdgeTerminationPolicy: Redirect}}")
	for _, restart := range []bool{false, true} {
		g.gateway("web", "", "https://web.example.com")
		g.waitForField(route, "spec.tls.termination", "passthrough")
		if g.settle(); restart {
			g.start("")
		}
		g.gateway("web", "", "web.example.com")
		g.waitForField(route, "spec.port.targetPort", "http2")
		equal(t, "http2 edge Redirect", g.tlsOf(route))
	}
	edge, passthrough := protection{Termination: "edge"}, protection{Termination: "passthrough"}
	g.expectProtection("web.example.com", unprotected, edge, passthrough, edge, passthrough, edge)
}
