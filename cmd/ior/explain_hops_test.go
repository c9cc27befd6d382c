package main

import (
	"fmt"
	"strings"
	"testing"

	"github.com/maistra/ior-labelsync/cmd/ior/internal/explain"
)

const (
	plainServer  = "{hosts: [" + shopHost + "], port: {name: http, number: 80, protocol: HTTP}}"
	secureServer = "{hosts: [" + shopHost + "], port: {name: https, number: 443, protocol: HTTPS}, tls: {mode: SIMPLE, credentialName: site}}"
	toWeb        = "route: [{destination: {host: web}}]"
)

var (
	sharedGateway = serviceYAML("istio-system/istio-ingressgateway", "istio: ingressgateway",
		"{name: http2, port: 80, targetPort: 8080}, {name: https, port: 443, targetPort: 8443}")
	webService = serviceYAML("shop/web", "app: web", "{name: http, port: 80, targetPort: 8080}")
)

func serviceYAML(name, selector, ports string) string {
	return object("v1", "Service", name, "", "spec: {selector: {"+selector+"}, ports: ["+ports+"]}")
}

func configYAML(kind, name, spec string) string {
	group := map[bool]string{true: "networking", false: "security"}[kind == "Gateway" || kind == "VirtualService"]
	return object(group+".istio.io/v1", kind, name, "", "spec: {"+spec+"}")
}

func withServers(name string, servers ...string) string {
	return configYAML("Gateway", name, "selector: {istio: ingressgateway}, servers: ["+strings.Join(servers, ", ")+"]")
}

func byHand(gateway string) string {
	return strings.Replace(gateway, ", }, spec", ", annotations: {maistra.io/manageRoute: 'false'}}, spec", 1)
}

func boundYAML(name, fields string) string {
	return configYAML("VirtualService", name, "hosts: ["+shopHost+"], gateways: [shop/web], "+fields)
}

func toGateway(fields string) string {
	return object("route.openshift.io/v1", "Route", "istio-system/r", "", "spec: {host: "+shopHost+", to: {name: istio-ingressgateway}, "+fields+"}")
}

// hopCase wants a reason, "" for a host that is served, or "?" and the hop that is not checked. A warning follows a +.
type hopCase struct{ url, input, want string }

func runHopCases(t *testing.T, cases map[string]hopCase) {
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			answer := explained(t, c.input, strings.Replace(c.url, "H", shopHost, 1))
			got := answer.Reason
			for _, hop := range answer.Hosts[0].Hops {
				if hop.Result == explain.NotChecked && c.want == "?"+hop.Name {
					got += c.want
				}
			}
			for _, w := range answer.Hosts[0].Warnings {
				if w.Reason != answer.Reason {
					got += "+" + w.Reason
				}
			}
			if got != c.want {
				t.Errorf("got %q, want %q: %+v", got, c.want, answer)
			}
		})
	}
}

func TestExplainChecksTheRouteAndItsService(t *testing.T) {
	app := func(fields string) string { return routeYAML("shop/r", "", "host: "+shopHost+", "+fields) }
	ports := func(ports string) string { return serviceYAML("shop/web", "app: web", ports) }
	named := ports("{name: http, port: 80, targetPort: main}")
	pod := object("v1", "Pod", "shop/web", "labels: {app: web}", "spec: {containers: [{name: a, ports: [{name: main, containerPort: 8080}]}]}")
	runHopCases(t, map[string]hopCase{
		"a path with no slash":      {"H", app("path: cart"), "RouteInvalid"},
		"a misspelt termination":    {"H", app("tls: {termination: Edge}"), "RouteInvalid"},
		"passthrough with Allow":    {"H", app("tls: {termination: passthrough, insecureEdgeTerminationPolicy: Allow}"), "RouteInvalid"},
		"edge with a backend's CA":  {"H", app("tls: {termination: edge, destinationCACertificate: x}"), "RouteInvalid"},
		"a certificate that is not": {"H", app("tls: {termination: edge, certificate: x, key: z}"), "RouteInvalid"},
		"too much weight":           {"H", app("alternateBackends: [{name: b, weight: 300}]"), "RouteInvalid"},

		"no Service in the namespace": {"H", app("") + sharedGateway, "?Service"},
		"another Service there":       {"H", app("") + serviceYAML("shop/db", "app: db", "{port: 1}"), "ServiceMissing"},
		"only the alternate":          {"H", app("alternateBackends: [{name: db}]") + serviceYAML("shop/db", "app: db", "{port: 1}"), ""},
		"the Service's own number":    {"H", app("port: {targetPort: 80}") + webService, "PortMismatch"},
		"the Pods' number":            {"H", app("port: {targetPort: 8080}") + webService, ""},
		"a number for a name":         {"H", app("port: {targetPort: 8080}") + named, "?Service"},
		"that the Pod declares":       {"H", app("port: {targetPort: 8080}") + named + pod, ""},
		"or does not":                 {"H", app("port: {targetPort: 81}") + named + pod, "PortMismatch"},
		"a name that no Pod has":      {"H", app("") + named + strings.Replace(pod, "main", "other", 1), "PortMismatch"},
		"no port, and one for TLS":    {"H", app("") + ports("{name: http, port: 80}, {name: https, port: 443}"), "PortMismatch"},
		"no port, and all will do":    {"H", app("") + ports("{name: http, port: 80}, {name: http-alt, port: 81}"), ""},
	})
}

func TestExplainChecksThatTheRouterReachesThePods(t *testing.T) {
	pod := func(metadata string) string {
		return object("apps/v1", "StatefulSet", "shop/web", "", "spec: {template: {metadata: {"+metadata+"}, spec: {containers: [{name: a}]}}}")
	}
	app := routeYAML("shop/r", "", "host: "+shopHost) + webService
	bare, injected := app+pod("labels: {app: web}"), app+pod("labels: {app: web, sidecar.istio.io/inject: 'true'}")
	policy := func(name, spec string) string {
		return object("networking.k8s.io/v1", "NetworkPolicy", "shop/"+name, "", "spec: {"+spec+"}")
	}
	from := func(rule string) string { return bare + policy("a", "podSelector: {}, ingress: [{"+rule+"}]") }
	const routers = "namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: openshift-ingress}}"
	peer := func(name, spec string) string { return configYAML("PeerAuthentication", name, spec) }
	mesh := peer("istio-system/default", "mtls: {mode: STRICT}")
	const blocked, strict = "BlockedByNetworkPolicy", "MutualTLSRequired"
	runHopCases(t, map[string]hopCase{
		"deny all":               {"H", bare + policy("a", "podSelector: {}"), blocked},
		"deny all egress":        {"H", bare + policy("a", "podSelector: {}, policyTypes: [Egress]"), ""},
		"other Pods":             {"H", bare + policy("a", "podSelector: {matchLabels: {tier: db}}"), ""},
		"perhaps other Pods":     {"H", app + policy("a", "podSelector: {matchLabels: {tier: db}}") + mesh, "?Pods"},
		"an invalid selector":    {"H", bare + policy("a", "podSelector: {matchExpressions: [{key: a, operator: Is}]}"), ""},
		"an empty rule":          {"H", from(""), ""},
		"every namespace":        {"H", from("from: [{namespaceSelector: {}}]"), ""},
		"the routers by name":    {"H", from("from: [{" + routers + "}]"), ""},
		"other Pods there":       {"H", from("from: [{" + routers + ", podSelector: {matchLabels: {a: b}}}]"), blocked},
		"the Service's port":     {"H", from("ports: [{port: 80}]"), blocked},
		"the Pod's port":         {"H", from("ports: [{port: 8080}]"), ""},
		"a range":                {"H", from("ports: [{port: 8000, endPort: 9000}]"), ""},
		"UDP":                    {"H", from("ports: [{protocol: UDP}]"), blocked},
		"addresses":              {"H", from("from: [{ipBlock: {cidr: 10.0.0.0/8}}]") + mesh, "?Pods"},
		"the mesh is strict":     {"H", injected + mesh, strict},
		"with a proxy beside it": {"H", strings.Replace(bare, "{name: a}", "{name: a}, {name: istio-proxy}", 1) + mesh, strict},
		"with no sidecar":        {"H", bare + mesh, ""},
		"injected by its label":  {"H", bare + mesh + namespaceYAML("shop", "istio-injection: enabled"), strict},
		"opted out of that":      {"H", app + pod("labels: {app: web, sidecar.istio.io/inject: 'false'}") + mesh + namespaceYAML("shop", "istio-injection: enabled"), ""},
		"the namespace is not":   {"H", injected + mesh + peer("shop/a", "mtls: {mode: PERMISSIVE}"), ""},
		"it leaves that open":    {"H", injected + mesh + peer("shop/a", "mtls: {mode: UNSET}"), strict},
		"the port is not":        {"H", injected + mesh + peer("shop/a", "selector: {matchLabels: {app: web}}, portLevelMtls: {8080: {mode: DISABLE}}"), ""},
		"another port is not":    {"H", injected + mesh + peer("shop/a", "selector: {matchLabels: {app: web}}, portLevelMtls: {80: {mode: DISABLE}}"), strict},
		"a gateway is exempt":    {"H", withServers("shop/web", plainServer) + sharedGateway + mesh, ""},
	})
}

func TestExplainChecksTheServerAndItsCertificate(t *testing.T) {
	const edge, passthrough = "port: {targetPort: http2}, tls: {termination: edge}", "port: {targetPort: https}, tls: {termination: passthrough}"
	const reencrypt = "port: {targetPort: https}, tls: {termination: reencrypt}"
	with := func(from, to string) string {
		return withServers("shop/web", strings.Replace(secureServer, from, to, 1))
	}
	plain, secure := withServers("shop/web", plainServer), withServers("shop/web", secureServer)
	redirect := strings.TrimSuffix(plainServer, "}") + ", tls: {httpsRedirect: true}}"
	other := object("v1", "Secret", "shop/site", "", "")
	maker := func(apiVersion, kind, name, spec string) string {
		return secure + other + object(apiVersion, kind, "istio-system/"+name, "", "spec: {"+spec+"}")
	}
	runHopCases(t, map[string]hopCase{
		"no Gateway at all":           {"H", toGateway(edge) + sharedGateway, "?Server"},
		"TLS to a plain server":       {"H", byHand(plain) + toGateway(passthrough), "NoServer"},
		"plain to a TLS server":       {"H", byHand(secure) + toGateway("port: {targetPort: https}"), "NoServer"},
		"the other port":              {"H", byHand(plain) + toGateway("port: {targetPort: https}"), "NoServer+PortMismatch"},
		"a generated host":            {"route/r", byHand(plain) + strings.Replace(toGateway(edge), "host: "+shopHost+",", "", 1), "?Server"},
		"reencrypt sends no SNI":      {"H", byHand(secure) + toGateway(reencrypt), "NoServer"},
		"which a server for * takes":  {"H", byHand(with(shopHost, "'*'")) + toGateway(reencrypt), ""},
		"a server by the Pod's port":  {"H", byHand(with("443", "8443")) + toGateway(passthrough), ""},
		"plain after TLS on one port": {"H", withServers("shop/a", strings.NewReplacer("443", "80", shopHost, "a.org").Replace(secureServer)) + plain, "ServerConflict"},
		"one host under two names":    {"H", withServers("shop/a", strings.Replace(secureServer, "[", "[./", 1)) + secure, "ServerConflict"},
		"another Gateway redirects":   {"H", byHand(plain) + byHand(withServers("shop/z", redirect)) + toGateway(edge), "RedirectLoop"},
		"only its wildcard does":      {"H", byHand(plain) + byHand(withServers("shop/z", strings.Replace(redirect, shopHost, "'*'", 1))) + toGateway(edge), ""},
		"a VirtualService redirects":  {"H", byHand(plain) + toGateway(edge) + boundYAML("shop/a", "http: [{redirect: {scheme: https}}]"), "RedirectLoop"},
		"a redirect to a fault": {"H", byHand(withServers("shop/web", redirect, secureServer)) + other + toGateway(passthrough) +
			strings.Replace(toGateway("path: /, port: {targetPort: http2}"), "name: r,", "name: plain,", 1), "CertificateMissing"},
		"no port, beside a passthrough server": {"H", toGateway("tls: {termination: passthrough}") + boundYAML("shop/a", "") +
			withServers("shop/web", "{hosts: [a.org], port: {name: a, number: 443, protocol: TLS}, tls: {mode: PASSTHROUGH}}"), "NoServer"},
		"a redirect to nothing": {"http://H", byHand(withServers("shop/web", redirect)) + toGateway("port: {targetPort: http2}"), "SchemeNotServed"},

		"no certificate":         {"H", with(", credentialName: site", ""), "InvalidGateway"},
		"an unknown mode":        {"H", with("SIMPLE", "simple"), "InvalidGateway"},
		"an unknown protocol":    {"H", with("HTTPS", "HTPS"), "InvalidGateway"},
		"a port name twice":      {"http://H", withServers("shop/web", plainServer, strings.Replace(plainServer, shopHost, "a.org", 1)), "InvalidGateway"},
		"another server's fault": {"http://H", withServers("shop/web", plainServer, "{hosts: [a.org], port: {name: b, number: 443, protocol: TLS}}"), "InvalidGateway"},

		"no Secret at all":       {"H", secure, "?Certificate"},
		"mounted files":          {"H", with("credentialName: site", "serverCertificate: a, privateKey: b") + other, "?Certificate"},
		"another namespace's":    {"H", with("site", "shop/site") + other, "CertificateMissing"},
		"a Certificate":          {"H", maker("cert-manager.io/v1", "Certificate", "a", "secretName: site"), ""},
		"one for another Secret": {"H", maker("cert-manager.io/v1", "Certificate", "site", "secretName: a"), "CertificateMissing"},
		"an ExternalSecret":      {"H", maker("external-secrets.io/v1", "ExternalSecret", "a", "target: {name: site}"), ""},
		"one by its own name":    {"H", maker("external-secrets.io/v1", "ExternalSecret", "site", ""), ""},
		"a SealedSecret":         {"H", maker("bitnami.com/v1alpha1", "SealedSecret", "site", ""), ""},
		"the service CA's": {"H", secure + other + strings.Replace(sharedGateway, ", }",
			", annotations: {service.beta.openshift.io/serving-cert-secret-name: site}}", 1), ""},
	})
}

func TestExplainChecksVirtualServices(t *testing.T) {
	web := withServers("shop/web", plainServer) + webService
	match := func(m string) string { return web + boundYAML("shop/a", "http: [{match: [{"+m+"}], "+toWeb+"}]") }
	to := func(targets string) string { return web + boundYAML("shop/a", "http: [{route: ["+targets+"]}]") }
	root := web + boundYAML("shop/root", "http: [{match: [{uri: {prefix: /api}}], delegate: {name: leaf, namespace: api}}]")
	leaf := func(fields string) string {
		return configYAML("VirtualService", "api/leaf", fields+"http: [{match: [{uri: {prefix: /api/v1}}], "+toWeb+"}]")
	}
	rewritten := strings.Replace(toGateway("path: /shop, port: {targetPort: http2}"), ", }", ", annotations: {haproxy.router.openshift.io/rewrite-target: /}}", 1)
	wildcard := strings.Replace(web, shopHost, "'*.example.com'", 1) + boundYAML("shop/a", "http: [{"+toWeb+"}]") +
		routerYAML("default", "routeAdmission: {wildcardPolicy: WildcardsAllowed}")
	runHopCases(t, map[string]hopCase{
		"a name under a wildcard": {"H", wildcard, ""},
		"another name":            {"a.example.com", wildcard, "NoVirtualService"},
		"the wildcard itself":     {"gateway/web", wildcard, "?Routing"},
		"none at all":             {"H", web, "?Routing"},
		"for the mesh alone":      {"H", web + configYAML("VirtualService", "shop/a", "hosts: ["+shopHost+"], http: [{"+toWeb+"}]"), "NoVirtualService"},
		"not exported":            {"H", web + boundYAML("shop/a", "exportTo: [.], http: [{"+toWeb+"}]"), "NoVirtualService"},
		"one that is unreadable":  {"H", web + boundYAML("shop/a", "http: 3"), "?Routing"},
		"any path will do":        {"H", match("uri: {exact: /a}"), ""},
		"a whole regex":           {"H/a/1", match("uri: {regex: '/a/[0-9]+'}"), ""},
		"part of one":             {"H/a/1/b", match("uri: {regex: '/a/[0-9]+'}"), "PathNotServed"},
		"a header":                {"H/", match("headers: {a: {exact: b}}"), "?Routing"},
		"another port":            {"H/", match("port: 443"), "NoVirtualService"},
		"an invalid source label": {"H/", match("sourceLabels: {a: 'b c'}"), "NoVirtualService"},
		"a delegate":              {"H/api/v1/a", root + leaf(""), ""},
		"beside it":               {"H/api/v2", root + leaf(""), "PathNotServed"},
		"a private one":           {"H/api/v1", root + leaf("exportTo: [.], "), "NoVirtualService"},
		"the router's rewrite":    {"H/shop/a", byHand(match("uri: {exact: /a}")) + rewritten, ""},

		"a missing Service":     {"H", to("{destination: {host: wbe}}"), "ServiceMissing"},
		"by its full name":      {"H", to("{destination: {host: wbe.shop.svc.cluster.local}}"), "ServiceMissing"},
		"by half of it":         {"H", to("{destination: {host: web.shop}}"), "ServiceMissing"},
		"its Pods' port":        {"H", to("{destination: {host: web, port: {number: 8080}}}"), "ServiceMissing"},
		"one with a share":      {"H", to("{destination: {host: web}, weight: 90}, {destination: {host: wbe}, weight: 10}"), "ServiceMissing"},
		"one with none":         {"H", to("{destination: {host: web}, weight: 100}, {destination: {host: wbe}}"), ""},
		"an outside host":       {"H", to("{destination: {host: example.org}}"), "?Destination"},
		"one of several rules":  {"H", web + boundYAML("shop/a", "http: [{match: [{uri: {exact: /a}}], route: [{destination: {host: wbe}}]}, {"+toWeb+"}]"), "+ServiceMissing"},
		"the gateway's own say": {"H", web + boundYAML("shop/a", "http: [{directResponse: {status: 200}}]"), ""},
	})
}

func TestExplainChecksGatewayAPI(t *testing.T) {
	api := func(kind, name, spec string) string {
		return object("gateway.networking.k8s.io/v1", kind, name, "", "spec: {"+spec+"}")
	}
	web := apiGatewayYAML("shop/web", shopHost) + webService
	httpRoute := func(name, rules string) string {
		return api("HTTPRoute", name, "parentRefs: [{name: web, namespace: shop}], rules: ["+rules+"]")
	}
	const backend = "backendRefs: [{name: web, port: 80}]"
	path := func(kind, value string) string {
		return web + httpRoute("shop/a", fmt.Sprintf("{matches: [{path: {type: %s, value: '%s'}}], %s}", kind, value, backend))
	}
	remote := web + httpRoute("shop/a", "{backendRefs: [{name: web, namespace: api, port: 80}]}")
	grant := func(kind string) string {
		return api("ReferenceGrant", "api/a", "from: [{group: gateway.networking.k8s.io, kind: "+kind+", namespace: shop}], to: [{group: '', kind: Service}]")
	}
	secure := func(tls string) string {
		return strings.Replace(web, "port: 80, protocol: HTTP", "port: 443, protocol: HTTPS, tls: {"+tls+"}", 1) + object("v1", "Secret", "shop/site", "", "")
	}
	own := func(host string) string {
		return object("route.openshift.io/v1", "Route", "shop/r", "", "spec: {host: "+host+", to: {name: web-istio}, port: {targetPort: web}, tls: {termination: edge}}")
	}
	optedOut := strings.Replace(web, "'true'", "'false'", 1)
	runHopCases(t, map[string]hopCase{
		"no route at all":          {"H", web, "?Routing"},
		"one from elsewhere":       {"H", web + httpRoute("api/a", "{"+backend+"}"), "NoVirtualService"},
		"a prefix":                 {"H/api/a", path("PathPrefix", "/api/"), ""},
		"is of whole segments":     {"H/apis", path("PathPrefix", "/api"), "PathNotServed"},
		"an exact path":            {"H/api/a", path("Exact", "/api"), "PathNotServed"},
		"a regex":                  {"H/a/1", path("RegularExpression", "/a/.*"), ""},
		"the longest prefix wins":  {"H/api", web + httpRoute("shop/a", "{"+backend+"}, {matches: [{path: {value: /api}}], backendRefs: [{name: wbe, port: 80}]}"), "ServiceMissing"},
		"no backend":               {"H", web + httpRoute("shop/a", ""), "ServiceMissing"},
		"no grant":                 {"H", remote, "RefNotPermitted"},
		"one for another kind":     {"H", remote + grant("Gateway"), "RefNotPermitted"},
		"a grant":                  {"H", remote + grant("HTTPRoute"), "?Destination"},
		"its Secret":               {"H", secure("certificateRefs: [{name: site}]"), ""},
		"a missing one":            {"H", secure("certificateRefs: [{name: other}]"), "CertificateMissing"},
		"one with no grant":        {"H", secure("certificateRefs: [{name: site, namespace: certs}]"), "RefNotPermitted"},
		"a policy for its Pods":    {"H", web + object("networking.k8s.io/v1", "NetworkPolicy", "shop/a", "", "spec: {podSelector: {matchLabels: {istio.io/gateway-name: web}}}"), "BlockedByNetworkPolicy"},
		"a Route to no listener":   {"a.org", optedOut + own("a.org"), "NoServer"},
		"an edge Route's redirect": {"H", optedOut + own(shopHost) + httpRoute("shop/a", "{filters: [{type: RequestRedirect, requestRedirect: {scheme: https}}]}"), "RedirectLoop"},
	})
}

func TestExplainWarns(t *testing.T) {
	plain, secure := withServers("shop/web", plainServer), withServers("shop/web", secureServer)
	policy := func(fields string) string { return configYAML("AuthorizationPolicy", "istio-system/a", fields) }
	const peer, remote = "from: [{source: {notIpBlocks: [10.0.0.0/8]}}]", "from: [{source: {remoteIpBlocks: [10.0.0.0/8]}}]"
	sibling := strings.NewReplacer(shopHost, "a.org", "name: https", "name: b").Replace(secureServer)
	routers := routerYAML("default", "domain: example.com, routeSelector: {matchLabels: {a: b}}")
	runHopCases(t, map[string]hopCase{
		"the peer's address":       {"H", plain + policy("rules: [{"+peer+"}]"), "+ClientAddressHidden"},
		"in a condition":           {"H", plain + policy("rules: [{when: [{key: source.ip, values: [10.0.0.1]}]}]"), "+ClientAddressHidden"},
		"for another host":         {"H", plain + policy("rules: [{"+peer+", to: [{operation: {hosts: [a.org]}}]}]"), ""},
		"for another Gateway":      {"H", plain + policy("targetRefs: [{kind: Gateway, name: a}], rules: [{"+peer+"}]"), ""},
		"a forwarded address":      {"H", plain + policy("rules: [{"+remote+"}]"), ""},
		"behind passthrough":       {"H", secure + policy("rules: [{"+remote+"}]"), "+ClientAddressHidden"},
		"one certificate":          {"H", withServers("shop/web", secureServer, sibling), "+SharedCertificate"},
		"whose host has no Route":  {"H", secure + byHand(withServers("shop/z", sibling)), ""},
		"a server that is dropped": {"H", secure + byHand(withServers("shop/z", secureServer)), "+ServerConflict"},
		"another router's domain":  {"H", plain + routers + routerYAML("other", "domain: com"), "+WrongDomain"},
		"a router as near":         {"H", plain + routers + routerYAML("other", "domain: example.com"), ""},
	})
}

func TestExplainOfAGatewayShowsEachHostsWarnings(t *testing.T) {
	sibling := strings.NewReplacer(shopHost, "a.org", "name: https", "name: b").Replace(secureServer)
	first := strings.Replace(plainServer, shopHost, "first.org", 1)
	ior(withServers("shop/web", first, secureServer, sibling), "explain", "gateway/web", "-f", "-").expect(t, 0, "Host      first.org", "SharedCertificate")

	// The Route that stands in for a Gateway's own is judged once.
	answer := explained(t, byHand(withServers("shop/web", plainServer))+toGateway("port: {targetPort: http2}"), "gateway/web")
	equal(t, 7, len(answer.Hosts[0].Hops))
}

func TestExplainPrintsTheRuleThatEndsAHold(t *testing.T) {
	old := strings.Replace(stored(t, gatewayYAML("shop/web", "", "old.example.com")), "  labels:\n", "  labels:\n    router: private\n", 1)
	ior(old+twoRouters+gatewayYAML("shop/web", "", shopHost), "explain", shopHost, "-f", "-").
		expect(t, 1, "Cause:   ExposureHeld", "ior-host-rules", "- "+shopHost, "router: private")
}

func TestTheSharedGatewayIsNotAssumedBesideATeamsOwn(t *testing.T) {
	web := strings.Replace(withServers("shop/web", plainServer), "ingressgateway", "shop-gatway", 1)
	workload := func(template string) string {
		return web + object("apps/v1", "Deployment", "shop/a", "", "spec: {template: "+template+"}")
	}
	runHopCases(t, map[string]hopCase{
		"an application":     {"H", workload("{metadata: {labels: {app: a}}}"), ""},
		"an injected one":    {"H", workload("{metadata: {annotations: {inject.istio.io/templates: gateway}}}"), "NoBackend"},
		"a proxy alone":      {"H", workload("{spec: {containers: [{name: istio-proxy}]}}"), "NoBackend"},
		"its Service alone":  {"H", web + serviceYAML("shop/a", "istio: shop-gateway", "{port: 80}"), "NoBackend"},
		"an egress gateway":  {"H", web + serviceYAML("shop/a", "istio: egressgateway", "{port: 80}"), ""},
		"the usual selector": {"H", withServers("shop/web", plainServer) + serviceYAML("shop/a", "istio: shop-gateway", "{port: 80}"), ""},
	})
}
