package main

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/maistra/ior-labelsync/cmd/ior/internal/explain"
)

func explained(t *testing.T, input, subject string, args ...string) (answer explain.Answer) {
	t.Helper()
	r := ior(input, append([]string{"explain", subject, "-f", "-", "-o", "json"}, args...)...)
	if err := json.Unmarshal([]byte(r.stdout), &answer); err != nil {
		t.Fatal(err, r.stderr)
	}
	equal(t, map[explain.Verdict]int{explain.NotServed: 1, explain.Unknown: 2}[answer.Verdict], r.code)
	return answer
}

// outcomeOf returns the Route that serves the subject, or else the reason why none does.
func outcomeOf(answer explain.Answer) string {
	if answer.Verdict != explain.Served {
		return answer.Reason
	}
	return answer.Hosts[0].Route
}

func TestExplainJudgesSchemeAndPath(t *testing.T) {
	route := func(name, spec string) string { return routeYAML("shop/"+name, "", "host: "+shopHost+", "+spec) }
	edge := func(insecure string) string {
		return "tls: {termination: edge, insecureEdgeTerminationPolicy: " + insecure + "}"
	}
	const through, scheme, path = "tls: {termination: passthrough}", "SchemeNotServed", "PathNotServed"
	const redirecting = "tls: {termination: passthrough, insecureEdgeTerminationPolicy: Redirect}"
	wild := routerYAML("default", "routeAdmission: {wildcardPolicy: WildcardsAllowed}")
	wildcard := func(tls string) string {
		return wild + routeYAML("shop/all", "", "host: wildcard.example.com, wildcardPolicy: Subdomain, "+tls)
	}

	for name, c := range map[string]struct{ input, path, http, https string }{
		"plain":                     {route("a", ""), "/", "shop/a", scheme},
		"edge":                      {route("a", edge("None")), "/", scheme, "shop/a"},
		"edge that allows HTTP":     {route("a", edge("Allow")), "/", "shop/a", "shop/a"},
		"edge that redirects":       {route("a", edge("Redirect")), "/", "shop/a", "shop/a"},
		"passthrough":               {route("a", through), "/x", scheme, "shop/a"},
		"a Route for each scheme":   {route("a", "path: /") + route("b", through), "/x", "shop/a", "shop/b"},
		"a redirect overrides HTTP": {route("a", "path: /") + route("b", redirecting), "/x", "shop/b", "shop/b"},
		"but not a longer path":     {route("a", "path: /x") + route("b", redirecting), "/x", "shop/a", "shop/b"},
		"within a path":             {route("a", "path: /api"), "/api/v1", "shop/a", scheme},
		"outside it":                {route("a", "path: /api"), "/", path, path},
		"part of a segment":         {route("a", "path: /api"), "/apis", path, path},
		"a path with a slash":       {route("a", "path: /api/"), "/api", path, path},
		"the longer path":           {route("a", edge("Allow")) + route("b", "path: /api"), "/api", "shop/b", "shop/a"},
		"the wildcard for the rest": {route("a", "path: /api") + wildcard(edge("Allow")), "/", "shop/all", "shop/all"},
		"the host before it":        {route("a", edge("Allow")) + wildcard(edge("Allow")), "/", "shop/a", "shop/a"},
		"a rejected second scheme":  {route("a", "") + route("b", through), "/", "shop/a", "HostAlreadyClaimed"},
		"a path beside an Ingress":  {ingressYAML("shop/web", "", shopHost) + route("b", "path: /api"), "/api", "shop/b", scheme},
	} {
		t.Run(name, func(t *testing.T) {
			equal(t, c.http, outcomeOf(explained(t, c.input, "http://"+shopHost+c.path)))
			equal(t, c.https, outcomeOf(explained(t, c.input, "https://"+shopHost+c.path)))
		})
	}
	ior(route("a", redirecting), "explain", "http://"+shopHost, "-f", "-").expect(t, 0, "would be redirected to HTTPS", "HTTP redirected, HTTPS served")
	ior(route("a", "path: /api"), "explain", shopHost, "-f", "-").expect(t, 0, "HTTP served, HTTPS not served")
}

func TestExplainAHostWithTwoServers(t *testing.T) {
	both := readFile(t, "testdata/urls/explain-url.yaml")
	secure := explained(t, both, "https://"+shopHost+"/")
	equal(t, explain.Served, secure.Verdict)
	equal(t, "passthrough", string(secure.Hosts[0].TLS))
	plain := explained(t, both, "http://"+shopHost+"/")
	equal(t, explain.Served, plain.Verdict)
	equal(t, "/", plain.Hosts[0].Path)
	ior(both, "explain", shopHost, "-f", "-").expect(t, 0, "HTTP served, HTTPS served")
	ior(both, "explain", shopHost, "-f", "-").lacks(t, "Rivals")

	equal(t, "SchemeNotServed", explained(t, serversYAML("shop/web", "", "http"), "https://"+shopHost).Reason)
	shadowed := explained(t, serversYAML("shop/web", "", "https", "http"), "http://"+shopHost)
	if shadowed.Reason != "SchemeNotServed" || !strings.Contains(shadowed.Cause, "servers[1]") {
		t.Errorf("the cause should name the server that is not exposed: %+v", shadowed.Judgement)
	}

	// A fault of one server leaves the other's scheme served.
	mismatch := strings.Replace(both, "number: 443", "number: 9443", 1)
	equal(t, explain.Served, explained(t, mismatch, "http://"+shopHost).Verdict)
	equal(t, "PortMismatch", explained(t, mismatch, "https://"+shopHost).Reason)
	equal(t, "PortMismatch", explained(t, mismatch, "gateway/web").Reason)
}

func TestAnotherServerAnswersWhereARouteLeads(t *testing.T) {
	server := func(host, rest string) string {
		return fmt.Sprintf("{hosts: ['%s'], port: {name: p%d, %s}", host, len(host), rest)
	}
	hidden, redirect := server(shopHost, "number: 81, protocol: HTTP}"), server(shopHost, "number: 80, protocol: HTTP}, tls: {httpsRedirect: true}")
	for servers, want := range map[string]string{
		hidden + ", " + server("*", "number: 80, protocol: HTTP}"):                                                "",
		hidden + ", " + server("*.example.org", "number: 80, protocol: HTTP}"):                                    "PortMismatch",
		hidden + ", " + server("*", "number: 82, protocol: HTTP}"):                                                "PortMismatch",
		hidden + ", " + server("*", "number: 80, protocol: TCP}"):                                                 "PortMismatch",
		redirect + ", " + server("*", "number: 443, protocol: HTTPS}, tls: {mode: SIMPLE, credentialName: site}"): "",
		redirect + ", " + server("*", "number: 80, protocol: HTTP}"):                                              "PortMismatch",
	} {
		gateway := object("networking.istio.io/v1", "Gateway", "shop/web", "", "spec: {selector: {istio: ingressgateway}, servers: ["+servers+"]}")
		if got := explained(t, gateway, "http://"+shopHost).Reason; got != want {
			t.Errorf("%s: got %q, want %q", servers, got, want)
		}
	}
}

func TestAnIngressHasTheRoutesThatOpenShiftMakes(t *testing.T) {
	ingress := func(metadata, spec string) string {
		manifest := strings.Replace(ingressYAML("shop/web", metadata, shopHost), "name: web}}", "name: web, port: {number: 80}}}", 1)
		if spec == "" {
			return manifest
		}
		return withSpec(manifest, spec)
	}
	withPath := func(manifest, fields string) string {
		return strings.Replace(manifest, "{backend", "{"+fields+", backend", 1)
	}
	class := func(name, metadata, controller string) string {
		return object("networking.k8s.io/v1", "IngressClass", "/"+name, metadata, "spec: {controller: "+controller+"}")
	}
	termination := func(value string) string { return "annotations: {route.openshift.io/termination: " + value + "}" }
	const listed, ours = "tls: [{hosts: [" + shopHost + "], secretName: site}]", "openshift.io/ingress-to-route"
	secret := func(kind string) string {
		return object("v1", "Secret", "shop/site", "", "type: "+kind+", data: {tls.key: SECRET}")
	}

	// tls is the Route's termination, and cause is set if there is no Route.
	for name, c := range map[string]struct{ input, tls, cause string }{
		"no class":               {input: ingress("", "")},
		"a router's class":       {input: ingress("", "ingressClassName: openshift-default")},
		"a class of its own":     {input: ingress("", "ingressClassName: public") + class("public", "", ours)},
		"the annotation decides": {input: ingress("annotations: {kubernetes.io/ingress.class: openshift-default}", "ingressClassName: nginx")},
		"a Secret":               {input: ingress("", listed) + secret("kubernetes.io/tls"), tls: "edge"},
		"the router's own":       {input: ingress("", "tls: [{}]"), tls: "edge"},
		"another host's":         {input: ingress("", "tls: [{hosts: [other.example.com], secretName: site}]")},
		"a Secret for no host":   {input: ingress("", "tls: [{secretName: site}]")},
		"reencrypt":              {input: ingress(termination("reencrypt"), ""), tls: "reencrypt"},
		"passthrough":            {input: ingress(termination("passthrough"), ""), tls: "passthrough"},
		"a misspelt termination": {input: ingress(termination("Edge"), "")},

		"another class":       {input: ingress("", "ingressClassName: openshift-x") + class("openshift-x", "", "example.com/x"), cause: `class "openshift-x"`},
		"another by default":  {input: ingress("", "") + class("x", "annotations: {ingressclass.kubernetes.io/is-default-class: 'true'}", "example.com/x"), cause: "default"},
		"no path":             {input: object("networking.k8s.io/v1", "Ingress", "shop/web", "", "spec: {rules: [{host: "+shopHost+"}]}"), cause: "has no path"},
		"no Service backend":  {input: strings.Replace(ingress("", ""), "service:", "resource:", 1), cause: "not a Service"},
		"a missing port":      {input: ingress("", "") + object("v1", "Service", "shop/web", "", "spec: {ports: [{port: 8080, targetPort: 80}]}"), cause: "does not have the backend's port"},
		"no secretName":       {input: ingress("", "tls: [{hosts: ["+shopHost+"]}]"), cause: "without a secretName"},
		"an opaque Secret":    {input: ingress("", listed) + secret("Opaque"), cause: "not of the type kubernetes.io/tls"},
		"passthrough under /": {input: withPath(ingress(termination("passthrough"), ""), "path: /"), cause: "cannot have a path"},
	} {
		t.Run(name, func(t *testing.T) {
			answer := explained(t, c.input, shopHost)
			if (c.cause == "") != (answer.Verdict == explain.Served) || !strings.Contains(answer.Cause, c.cause) {
				t.Errorf("got %+v, want the cause %q", answer.Judgement, c.cause)
			}
			equal(t, c.tls, string(answer.Hosts[0].TLS))
			equal(t, c.tls != "", answer.Hosts[0].Insecure == "Redirect")
			ior(c.input, "explain", shopHost, "-f", "-", "-o", "json").lacks(t, "SECRET")
		})
	}

	ior("", "explain", "repo.example.com", "-f", "../../testdata/urls/ingress-class.yaml").expect(t, 1, "the annotation kubernetes.io/ingress.class gives it to")
	ior("", "explain", "status.example.com", "-f", "../../testdata/urls/ingress-no-route.yaml").expect(t, 1, "its path type is Exact")

	// The Ingress needs both of its paths, and the host only one.
	twoPaths := strings.Replace(ingress("", ""), "paths: [", "paths: [{path: /a, pathType: Exact, backend: {service: {name: web}}}, ", 1)
	twoPaths = withPath(twoPaths, "path: /b")
	for subject, want := range map[string]string{"ingress/web": "NoRoute", shopHost + "/a": "NoRoute", shopHost + "/b": "", shopHost: ""} {
		equal(t, want, explained(t, twoPaths, subject).Reason)
	}
}
