package explain

import (
	"crypto/sha256"
	"flag"
	"fmt"
	"math/rand"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/maistra/ior-labelsync/cmd/ior/internal/input"
	"github.com/maistra/ior-labelsync/cmd/ior/internal/simulate"
	"github.com/maistra/ior-labelsync/internal/route"
	"github.com/maistra/ior-labelsync/internal/scope"
)

var inputsFolder = flag.String("inputs", "", "write the generated inputs to this folder")

// The inputs with a seed from firstOfGatewayAPI on are of Gateway API.
const generatedInputs, firstOfGatewayAPI = 400, 300

var (
	// The Route of the last host is reencrypt, and so sends no SNI.
	askedHosts = []string{"a.example.com", "b.example.com", "c.sub.example.com", "r.example.com"}
	askedPaths = []string{"/", "/api", "/api/v1/7", "/apis", "/Login"}
)

// knownDifferences holds the seeds on which explain and istiod differ. The README beside the verdicts says why.
var knownDifferences = sets.New(44, 184, 290, 322, 360, 376, 391)

// generator writes one input. In its text, @ stands for a prefix that keeps it apart from the others on one cluster.
type generator struct {
	*rand.Rand
	text    strings.Builder
	objects int
}

func (g *generator) pick(choices ...string) string { return choices[g.Intn(len(choices))] }

// some joins from one to most results of next.
func (g *generator) some(most int, next func(i int) string) string {
	var parts []string
	for i := g.Intn(most); i >= 0; i-- {
		if part := next(i); !sets.New(parts...).Has(part) {
			parts = append(parts, part)
		}
	}
	return strings.Join(parts, ", ")
}

// add writes an object as a cluster has it, younger than those before it.
func (g *generator) add(apiVersion, kind, namespace, name, fields string) {
	g.objects++
	fmt.Fprintf(&g.text, "---\n{apiVersion: %s, kind: %s, metadata: {namespace: @%s, name: %s, uid: u, creationTimestamp: '2026-01-01T00:00:%02dZ'}, %s}\n",
		apiVersion, kind, namespace, name, g.objects, fields)
}

func (g *generator) host() string {
	return g.pick(askedHosts[0], askedHosts[0], askedHosts[0], askedHosts[1], askedHosts[2], "*.example.com", "*.example.com", "*.sub.example.com", "*")
}

func (g *generator) service() string { return g.pick("s1", "s2", "s3", "s4", "absent") }

func (g *generator) server(i int) string {
	hosts := g.some(2, func(int) string { return "'" + g.pick("", "", "", "", "", "./", "*/", "@b/") + g.host() + "'" })
	secret := "credentialName: " + g.pick("cert", "cert", "cert", "cert", "beside", "@gw/cert", "@a/beside")
	rest := g.pick("80, protocol: HTTP}", "80, protocol: HTTP}", "8080, protocol: HTTP}", "80, protocol: HTTP2}", "80, protocol: HTTP}, tls: {httpsRedirect: true}",
		"443, protocol: HTTPS}, tls: {mode: SIMPLE, "+secret+"}", "443, protocol: HTTPS}, tls: {mode: SIMPLE, "+secret+"}",
		"8443, protocol: HTTPS}, tls: {mode: SIMPLE, "+secret+"}", "443, protocol: TLS}, tls: {mode: PASSTHROUGH}")
	if g.Intn(15) == 0 {
		rest = g.pick("443, protocol: HTTP}", "80, protocol: HTTPS}, tls: {mode: SIMPLE, "+secret+"}", "443, protocol: TLS}, tls: {mode: SIMPLE, "+secret+"}")
	}
	return fmt.Sprintf("{hosts: [%s], port: {name: p%d, number: %s}", hosts, i, rest)
}

func (g *generator) httpRule(int) string {
	match := ""
	if g.Intn(4) > 0 {
		match = "match: [" + g.some(2, func(int) string {
			return "{" + g.pick("uri: {prefix: /}", "uri: {prefix: /api}", "uri: {prefix: /api}", "uri: {prefix: /api/v1}", "uri: {exact: /api}", "uri: {regex: '/api/v[0-9]/.*'}",
				"uri: {exact: /login}, ignoreUriCase: true", "uri: {prefix: /login}", "authority: {exact: b.example.com}", "method: {exact: GET}") +
				g.pick("", "", "", "", "", "", ", port: 443", ", gateways: [@a/g0]", ", headers: {x: {exact: z}}") + "}"
		}) + "], "
	}
	return "{" + match + "route: [{destination: {host: " + g.service() + ", port: {number: 80}}}]}"
}

func (g *generator) istio() {
	const version = "networking.istio.io/v1beta1"
	var gateways []string
	for i := g.Intn(3); i >= 0; i-- {
		namespace := g.pick("a", "a", "b", "gw")
		gateways = append(gateways, fmt.Sprintf("@%s/g%d", namespace, i), fmt.Sprintf("@%s/g%d", namespace, i), fmt.Sprintf("g%d", i))
		g.add(version, "Gateway", namespace, fmt.Sprint("g", i), "spec: {selector: {istio: @gw}, servers: ["+g.some(4, g.server)+"]}")
	}
	exportTo := func() string {
		return g.pick("", "", "", "", "", "exportTo: [.], ", "exportTo: [@gw], ", "exportTo: ['*'], ")
	}
	for i := 1 + g.Intn(4); i >= 0; i-- {
		host, rules := g.host(), g.some(3, g.httpRule)
		if g.Intn(5) == 0 {
			rules = "{" + g.pick("", "match: [{uri: {prefix: /api}}], ") + "delegate: {name: leaf, namespace: @b}}, " + rules
		}
		to := "route: [{destination: {host: " + g.service() + ", port: {number: 80}}}]"
		g.add(version, "VirtualService", g.pick("a", "a", "b", "gw"), fmt.Sprint("v", i), fmt.Sprintf("spec: {%shosts: ['%s'], gateways: [%s], http: [%s]%s}",
			exportTo(), host, g.some(3, func(int) string { return g.pick(gateways...) }), rules,
			g.pick("", ", tls: [{match: [{sniHosts: ['"+host+"']}], "+to+"}]", ", tcp: [{"+to+"}]")))
	}
	g.add(version, "VirtualService", "b", "leaf", "spec: {"+exportTo()+"http: ["+g.some(3, g.httpRule)+"]}")
}

func (g *generator) gatewayAPI() {
	const version = "gateway.networking.k8s.io/v1beta1"
	// The recorded istiod predates the isolation of listeners, so the hostnames on one port do not overlap.
	hostnames := [][]string{{""}, {"hostname: '*.example.com', "}, {"hostname: a.example.com, ", "hostname: '*.sub.example.com', "}}[g.Intn(3)]
	listeners := g.some(2*len(hostnames), func(i int) string {
		protocol := "port: 80, protocol: HTTP"
		if i%2 == 1 {
			protocol = "port: 443, protocol: HTTPS, tls: {certificateRefs: [" + g.pick("{name: cert}", "{name: cert}", "{name: absent}", "{name: beside, namespace: @a}") + "]}"
		}
		return fmt.Sprintf("{name: l%d, %s%s, allowedRoutes: {namespaces: {from: %s}}}", i, hostnames[i/2], protocol, g.pick("All", "All", "Same"))
	})
	g.add(version, "Gateway", "gw", "g", "spec: {gatewayClassName: istio, addresses: [{type: Hostname, value: gateway}], listeners: ["+listeners+"]}")
	for i := 1 + g.Intn(3); i >= 0; i-- {
		rules := g.some(3, func(int) string {
			return "{" + g.pick("", "matches: [{path: {type: PathPrefix, value: /api}}], ", "matches: [{path: {type: PathPrefix, value: /api/v1/}}], ",
				"matches: [{path: {type: Exact, value: /api}}], ", "matches: [{method: POST}], ") +
				"backendRefs: [{name: " + g.service() + g.pick("", "", "", ", namespace: @a") + ", port: 80}]}"
		})
		g.add(version, "HTTPRoute", g.pick("a", "b", "gw"), fmt.Sprint("h", i), fmt.Sprintf("spec: {%sparentRefs: [{name: g, namespace: @gw%s}], rules: [%s]}",
			g.pick("", "hostnames: [a.example.com], ", "hostnames: [b.example.com, c.sub.example.com], ", "hostnames: ['*.example.com'], "), g.pick("", "", ", sectionName: l0"), rules))
	}
	g.add(version, "ReferenceGrant", "a", "grant", fmt.Sprintf("spec: {from: [{group: gateway.networking.k8s.io, kind: %s, namespace: @%s}], to: [{group: '', kind: Secret}, {group: '', kind: Service}]}",
		g.pick("Gateway", "HTTPRoute"), g.pick("gw", "gw", "b")))
}

func generate(seed int) string {
	g := &generator{Rand: rand.New(rand.NewSource(int64(seed)))}
	if seed < firstOfGatewayAPI {
		g.istio()
	} else {
		g.gatewayAPI()
	}
	g.add("v1", "Service", "gw", "gateway", "spec: {selector: {istio: @gw}, ports: [{name: http2, port: 80, targetPort: 8080}, {name: https, port: 443, targetPort: 8443}]}")
	g.add("v1", "Secret", "gw", "cert", "type: Opaque")
	g.add("v1", "Secret", "a", "beside", "type: Opaque")
	for i := 0; i < 12; i++ {
		g.add("v1", "Service", []string{"a", "b", "gw"}[i/4], fmt.Sprint("s", i%4+1), "spec: {clusterIP: None, ports: [{name: http, port: 80}]}")
	}
	for i, host := range askedHosts {
		termination := map[bool]string{true: "reencrypt", false: "passthrough"}[i == len(askedHosts)-1]
		g.add("route.openshift.io/v1", "Route", "gw", "http-"+host, "spec: {host: "+host+", path: /, to: {name: gateway}, port: {targetPort: http2}}")
		g.add("route.openshift.io/v1", "Route", "gw", "https-"+host, "spec: {host: "+host+", to: {name: gateway}, port: {targetPort: https}, tls: {termination: "+termination+"}}")
	}
	return strings.ReplaceAll(g.text.String(), "@", fmt.Sprintf("c%d-", seed))
}

func runOf(t testing.TB, manifests string) *simulate.Run {
	s := scope.Scope{Kinds: []route.Kind{route.Istio, route.GatewayAPI}, Namespaces: []string{""}}
	objects, err := input.FromFiles(input.Files{Paths: []string{"-"}, Stdin: strings.NewReader(manifests), Namespace: "default"}, s)
	if err == nil {
		err = objects.FindMeshes(scope.PolicyFile{}, false)
	}
	if err != nil {
		t.Fatal(err)
	}
	run, err := simulate.New(simulate.Input{Objects: objects})
	if err != nil {
		t.Fatal(err)
	}
	return run
}

// verdictsOn returns a word for each host and scheme, with a letter for each path. The README beside the recorded ones lists the letters.
func verdictsOn(t *testing.T, manifests string, seed int) (words []string) {
	e := newExplainer(runOf(t, manifests), false)
	for _, host := range askedHosts {
		for _, scheme := range []string{"http-", "https-"} {
			word := ""
			for _, e.subject.Path = range askedPaths {
				way := e.traceRoute(e.Routes[key{Namespace: fmt.Sprintf("c%d-gw", seed), Name: scheme + host}], host)
				e.judge([]*trace{way})
				word += letterOf(way)
			}
			words = append(words, word)
		}
	}
	return words
}

func letterOf(t *trace) string {
	switch {
	case t.redirected:
		return "r"
	case t.Verdict == Served && len(t.taking) == 0:
		return "p" // a rule takes the path only with a header or a method that the request lacks
	case t.Verdict == Served:
		return strings.TrimPrefix(t.taking[0].destinations[0].service.Name, "s")
	case t.hops[len(t.hops)-1].Name == "Certificate" && (t.answering.api != nil || t.routing.name == "" && !t.answering.readsHTTP()):
		return "-" // istiod sends no filter chain for such a server
	case t.hops[len(t.hops)-1].Name == "Routing" && t.routing.name != "":
		return "p"
	case strings.Contains(t.Cause, "Envoy rejects"):
		return "x"
	}
	letters := map[string]string{
		reasonCertificateMissing: "c", reasonServiceMissing: "d", reasonRefNotPermitted: "d",
		ReasonNoServer: "-", reasonNoVirtualService: "-", reasonServerConflict: "-",
	}
	if letters[t.Reason] == "" {
		return "(" + t.Reason + ")"
	}
	return letters[t.Reason]
}

func TestVerdictsAgreeWithIstiod(t *testing.T) {
	text, err := os.ReadFile("../../../../testdata/istiod-verdicts/verdicts.txt")
	if err != nil {
		t.Fatal(err)
	}
	recorded := strings.Split(string(text), "\n")
	for seed := 0; seed < generatedInputs; seed++ {
		manifests := generate(seed)
		if *inputsFolder != "" {
			if err := os.WriteFile(filepath.Join(*inputsFolder, fmt.Sprint(seed, ".yaml")), []byte(manifests), 0o600); err != nil {
				t.Fatal(err)
			}
			continue
		}
		sum := sha256.Sum256([]byte(manifests))
		got := fmt.Sprintf("%d %x %s", seed, sum[:2], strings.Join(verdictsOn(t, manifests, seed), " "))
		if differs := got != recorded[seed]; differs != knownDifferences.Has(seed) {
			t.Errorf("want a difference: %t\nexplain: %s\n istiod: %s", !differs, got, recorded[seed])
		}
	}
}
