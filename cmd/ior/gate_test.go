package main

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/maistra/ior-labelsync/cmd/ior/internal/report"
	"github.com/maistra/ior-labelsync/internal/route"
)

func TestProtectionLost(t *testing.T) {
	web := func(metadata string, kinds ...string) string { return serversYAML("shop/web", metadata, kinds...) }
	byHand := func(metadata, tls string) string {
		return routeYAML("shop/by-hand", metadata, "host: "+shopHost+", tls: {"+tls+"}")
	}
	ingress := func(metadata, tls string) string {
		return withSpec(ingressYAML("shop/web", metadata, shopHost), "tls: ["+tls+"]")
	}
	const (
		office, edge, secret = "10.0.0.0/8 192.0.2.7", "termination: edge", "{hosts: [" + shopHost + "], secretName: site}"

		tls         = " would lose its TLS, and be served over plain HTTP alone"
		redirect    = " would lose its redirect from HTTP to HTTPS"
		certificate = " would lose its certificate, and get the router's default one"
		open        = " would lose its allowlist"
	)
	const (
		limited = "annotations: {haproxy.router.openshift.io/rate-limit-connections: 'true', haproxy.router.openshift.io/rate-limit-connections.rate-tcp: '10'}"
		hsts    = "annotations: {haproxy.router.openshift.io/hsts_header: max-age=600;preload}"
		shared  = " would move to the shared ingress gateway istio-system/istio-ingressgateway"
	)
	mutual := strings.Replace(web("", "https"), "SIMPLE", "MUTUAL", 1)
	on := func(selector string) string { return strings.Replace(web("", "http"), "ingressgateway", selector, 1) }
	gateways := ingressGatewayYAML("istio-system/istio-ingressgateway", "ingressgateway") + ingressGatewayYAML("istio-system/inner", "inner") +
		ingressGatewayYAML("istio-system/internal", "internal") + ingressGatewayYAML("shop/own", "own")
	guarded := web(allowlist(office), "http")
	withKey := web("", "http") + strings.Replace(stored(t, web("", "http")), "\nspec:\n", "\nspec:\n  tls: {termination: edge, certificate: CERT, key: SECRET}\n", 1)
	ingressRoute := routeYAML("shop/web-x7k2p", younger+", ownerReferences: [{apiVersion: networking.k8s.io/v1, kind: Ingress, name: web, uid: u1, controller: true}]",
		"host: "+shopHost+", tls: {termination: edge, certificate: CERT, key: SECRET}")

	for name, c := range map[string]struct {
		before, after string
		want          []string
	}{
		"TLS":                     {web("", "https"), web("", "http"), []string{tls}},
		"one of two schemes":      {web("", "http", "https"), web("", "http"), []string{tls}},
		"edge by annotation":      {web("annotations: {route.openshift.io/termination: edge}", "http"), web("", "http"), []string{tls}},
		"a redirect":              {web("", "redirect", "https"), web("", "https"), []string{redirect}},
		"a redirect for HTTP":     {web("", "redirect", "https"), web("", "http", "https"), []string{redirect}},
		"HTTP beside TLS":         {web("", "https"), web("", "http", "https"), []string{" is served over TLS alone, and would be served over plain HTTP too"}},
		"TLS to the Service":      {byHand("", "termination: reencrypt"), byHand("", edge), []string{" would lose its TLS between the router and the Service"}},
		"a certificate":           {byHand("", edge+", certificate: CERT, key: SECRET"), byHand("", edge), []string{certificate}},
		"an external one":         {byHand("", edge+", externalCertificate: {name: site}"), byHand("", edge), []string{certificate}},
		"an allowlist":            {guarded, web("", "http"), []string{open}},
		"in a rename":             {guarded, serversYAML("shop/new", "", "http"), []string{open}},
		"to another namespace":    {guarded, serversYAML("other/web", "", "http"), []string{open}},
		"with a move":             {twoRouters + web(private+", "+allowlist(office), "http"), web("", "http"), []string{open}},
		"a wider one":             {guarded, web(allowlist("10.0.0.0/8 192.0.2.6/31"), "http"), []string{" would take addresses in 192.0.2.6/31 that its allowlist refuses now"}},
		"one with commas":         {guarded, web(allowlist("10.0.0.0/8,192.0.2.7"), "http"), nil},
		"one from a YAML block":   {guarded, web(allowlist(office+"\n"), "http"), nil},
		"a wider one that wins":   {guarded, web(allowlist(office, "haproxy.router.openshift.io/ip_allowlist: '::/0'"), "http"), []string{" would take addresses in ::/0"}},
		"a path without it":       {byHand(allowlist(office), edge), byHand(allowlist(office), edge) + routeYAML("shop/api", "", "path: /api, tls: {termination: edge}, host: "+shopHost), []string{"/api" + open}},
		"an Ingress's TLS":        {ingress("", secret), ingress("", ""), []string{tls}},
		"an Ingress's Secret":     {ingress("", secret), ingress("", "{}"), []string{certificate}},
		"an Ingress's allowlist":  {ingress(allowlist(office), ""), ingress("", ""), []string{open}},
		"an Ingress's real Route": {ingress("uid: u1", secret) + ingressRoute, ingress("", ""), []string{tls}},

		"a path":                 {withSpec(byHand("", edge), "path: /public"), byHand("", edge), []string{" would no longer be limited to the path /public"}},
		"a rate limit":           {web(limited, "http"), web("", "http"), []string{" would lose its rate limit"}},
		"one that is off":        {web(limited, "http"), web(strings.Replace(limited, "'true'", "'false'", 1), "http"), []string{" would lose its rate limit"}},
		"one that is no number":  {web(limited, "http"), web(strings.Replace(limited, "'10'", "10/s", 1), "http"), []string{" would lose its rate limit"}},
		"HSTS":                   {byHand(hsts, edge), byHand("", edge), []string{" would lose its HSTS header"}},
		"HSTS that ends at once": {byHand(hsts, edge), byHand(strings.Replace(hsts, "600", "0", 1), edge), []string{" would lose its HSTS header"}},
		"HSTS in passthrough":    {byHand(hsts, edge), byHand(hsts, "termination: passthrough"), []string{" would lose its HSTS header"}},
		"client certificates":    {mutual, web("", "https"), []string{" would no longer ask for a client certificate"}},
		"optional ones":          {mutual, strings.Replace(mutual, "MUTUAL", "OPTIONAL_MUTUAL", 1), []string{" would no longer ask for a client certificate"}},
		"those in a rename":      {mutual, serversYAML("shop/new", "", "https"), []string{" would no longer ask for a client certificate"}},
		"an internal gateway":    {gateways + on("inner"), gateways + on("ingressgateway"), []string{shared}},
		"one that is not given":  {on("inner"), on("ingressgateway"), []string{shared}},
		"one with no Route":      {on("cluster-local-gateway"), on("ingressgateway"), []string{shared}},
		"the team's own gateway": {gateways + on("own"), gateways + on("ingressgateway"), []string{shared}},

		"to the team's own gateway": {before: gateways + on("ingressgateway"), after: gateways + on("own")},
		"to an internal gateway":    {before: gateways + on("ingressgateway"), after: gateways + on("internal")},
		"a mended selector":         {before: gateways + on("typo"), after: gateways + on("ingressgateway")},
		"new client certificates":   {before: web("", "https"), after: mutual},
		"a new path":                {before: byHand("", edge), after: withSpec(byHand("", edge), "path: /public")},
		"another rate":              {before: web(limited, "http"), after: web(strings.Replace(limited, "'10'", "'20'", 1), "http")},
		"no change":                 {before: guarded, after: guarded},
		"a narrower allowlist":      {before: guarded, after: web(allowlist("10.1.0.0/16"), "http")},
		"the same in halves":        {before: web(allowlist("10.128.0.0/9 10.0.0.0/9"), "http"), after: web(allowlist("10.0.0.0/8"), "http")},
		"its other name":            {before: guarded, after: strings.Replace(guarded, "whitelist", "allowlist", 1)},
		"a rename that keeps it":    {before: guarded, after: serversYAML("shop/new", allowlist(office), "http")},
		"TLS beside HTTP":           {before: guarded, after: web(allowlist(office), "http", "https")},
		"a new redirect":            {before: web("", "https"), after: web("", "redirect", "https")},
		"a new certificate":         {before: byHand("", edge+", certificate: OLD"), after: byHand("", edge+", certificate: NEW")},
		"a removed host":            {before: twoRouters + guarded, after: twoRouters},
		"handing a key to Git":      {before: withKey, after: web("", "http") + ior(withKey, "export", "-f", "-").stdout},
		"an Ingress as it was":      {before: ingress("uid: u1", secret) + ingressRoute, after: ingress("", secret)},
	} {
		t.Run(name, func(t *testing.T) {
			base := writeFile(t, "base.yaml", c.before)
			var got []string
			for _, f := range planOf(t, c.after, "--base", base).Findings {
				if f.Type == report.ProtectionLost && f.FailsCheck {
					got = append(got, f.Message)
				}
			}
			if len(got) != len(c.want) || len(got) > 0 && !strings.HasPrefix(got[0], shopHost+c.want[0]) {
				t.Errorf("got %q, want %q", got, c.want)
			}
			ior(c.after, "plan", "-f", "-", "--base", base, "-o", "json").lacks(t, "SECRET")
		})
	}

	base := writeFile(t, "base.yaml", guarded)
	ior(web("", "http"), "plan", "-f", "-", "--base", base, "--check").expect(t, 1, "ProtectionLost")
	ior(web("", "http"), "plan", "-f", "-", "--base", base, "--check", "--allow", "ProtectionLost=shop/web").expect(t, 0, "(allowed)")
	ior(web("", "http")+stored(t, guarded), "plan", "-f", "-", "--check").expect(t, 1, "ProtectionLost")
}

func TestUnjudgedLabels(t *testing.T) {
	hidden, public := gatewayYAML("shop/web", private, shopHost), gatewayYAML("shop/web", "", shopHost)
	for name, c := range map[string]struct {
		before, after, flags string
		want                 []string
	}{
		"no router is known":    {hidden, public, "", []string{"!Unjudged shop/web"}},
		"in a rename":           {hidden, gatewayYAML("shop/new", "", shopHost), "", []string{"!Unjudged shop/new"}},
		"a Route in Git":        {routeYAML("shop/r", private, "host: a"), routeYAML("shop/r", "", "host: a"), "", []string{"!Unjudged shop/r"}},
		"that Route is judged":  {twoRouters + routeYAML("shop/r", private, "host: a"), routeYAML("shop/r", "", "host: a"), "", []string{"!RouterMove shop/r", "NewHost shop/r"}},
		"a waiver":              {hidden, public, "--allow Unjudged=shop/web", []string{"Unjudged shop/web"}},
		"none selects by label": {hidden, public, "--routers=false", nil},
		"a router is known":     {hidden, public + routerYAML("default", ""), "", nil},
		"only our own labels":   {public, gatewayYAML("shop/new", "", shopHost), "", nil},
	} {
		t.Run(name, func(t *testing.T) {
			args := append(strings.Fields(c.flags), "--base", writeFile(t, "base.yaml", c.before))
			equal(t, c.want, findingTypes(planOf(t, c.after, args...)))
		})
	}
}

func TestWhatWasNotRenderedIsUnjudged(t *testing.T) {
	before, after := filepath.Dir(repository(t, "")), filepath.Dir(repository(t, goPublic))
	plain := filepath.Join(before, "base/all.yaml")
	ior("", "plan", "--base", before, "-f", after, "-R", "--check").expect(t, 1, "Unjudged: "+after+"/prod/kustomization.yaml is a kustomization")
	ior("", "plan", "--base", before, "-f", plain, "-R", "--check").expect(t, 1, "Unjudged: in the base, "+before)
	ior("", "plan", "-f", plain, "-f", after+"/prod/kustomization.yaml", "--check").expect(t, 2)
	ior("", "plan", "--base", before, "-f", after, "-R", "--check", "--allow", "Unjudged=prod/kustomization.yaml").expect(t, 0, "(allowed)", "(standing)")

	template := "../../testdata/cases/template.yaml"
	ior("", "plan", "-f", template, "--check").expect(t, 1, "Unjudged")
	ior("", "plan", "-f", template, "--check", "--allow", "Unjudged=template.yaml").expect(t, 0, "(allowed)")
}

func TestWarningsThatFailTheCheck(t *testing.T) {
	web := gatewayYAML("shop/web", "labels: {team: a}", shopHost)
	theirs := strings.Replace(stored(t, gatewayYAML("shop/web", "", shopHost)), "  labels:\n", "  labels:\n    team: b\n", 1)
	for want, input := range map[string]string{
		"KeyConflict":      web + theirs,
		"ExposureHeld":     gatewayYAML("shop/web", allowlist("10.0.0.0/8", "maistra.io/exclude-annotations: 'haproxy*'"), shopHost),
		"BackendAmbiguous": web + object("v1", "Service", "edge/gateway", "", "spec: {selector: {istio: ingressgateway}}"),
	} {
		ior(input, "plan", "-f", "-", "--check").expect(t, 1, want+": ", "failing --check: 1")
	}
}

func TestOnlyAnotherNamespaceTakesAHostOver(t *testing.T) {
	base := writeFile(t, "base.yaml", gatewayYAML("shop/web", "", shopHost))
	for after, want := range map[string][]string{
		gatewayYAML("shop/new", "", shopHost):  nil,
		gatewayYAML("other/web", "", shopHost): {"!HostTakeover shop/web"},
		ingressYAML("shop/web", "", shopHost):  {"!HostTakeover shop/web"},
		// Its Route is a new one, in its own namespace.
		strings.Replace(apiGatewayYAML("shop/door", shopHost), "team: a", "", 1): nil,
	} {
		equal(t, want, findingTypes(planOf(t, after, "--base", base, "--controllers=gateway,gateway-api,ingress")))
	}
}

func TestEveryWarningCanBeNamedInTheGate(t *testing.T) {
	reasons := sets.New(captures(`\bReason\w+ += "(\w+)"`, readFile(t, "internal/route/plan.go"))...)
	// Only a running controller meets this one.
	reasons.Delete(route.ReasonContested)
	equal(t, nil, sets.List(reasons.Delete(report.FindingTypes()...)))
}

func TestARouteThatIsHandedBackLosesTheToolsKeys(t *testing.T) {
	web := gatewayYAML("shop/web", "", shopHost)
	applied := func(generatedBy string) string {
		return web + strings.NewReplacer(
			"  annotations:\n", "  annotations:\n    theirs: a\n    kubectl.kubernetes.io/last-applied-configuration: "+
				`'{"metadata": {"labels": {"maistra.io/generated-by": "`+generatedBy+`"}}}'`+"\n",
			"  labels:\n", "  labels:\n    app.kubernetes.io/instance: routes\n",
		).Replace(stored(t, web))
	}
	ior(applied("released"), "plan", "-f", "-", "--check").expect(t, 0, "1 to update")
	r := ior(applied("released"), "plan", "-f", "-", "-o", "yaml")
	r.stderr = ""
	r.expect(t, 0, "theirs: a")
	r.lacks(t, "last-applied", "app.kubernetes.io/instance")

	// Whoever applies the Route as ours would only put the keys back.
	ior(applied("ior"), "plan", "-f", "-", "--check").expect(t, 1, "TrackingKey", "0 to update")
}

func ingressGatewayYAML(name, label string) string {
	return object("v1", "Service", name, "", "spec: {selector: {istio: "+label+"}, ports: [{name: http2, port: 80, targetPort: 8080}, {name: https, port: 443, targetPort: 8443}]}")
}

// rulesYAML is the ConfigMap of host rules. Each rule is YAML in flow style, without its braces.
func rulesYAML(rules ...string) string {
	text := "[]"
	if len(rules) > 0 {
		text = "[{" + strings.Join(rules, "}, {") + "}]"
	}
	return object("v1", "ConfigMap", "ior-system/ior-host-rules", "", fmt.Sprintf("data: {rules.yaml: %q}", text))
}

// failures returns the findings of a change that fail --check, as "type source".
func failures(t *testing.T, before, after string, args ...string) (found []string) {
	t.Helper()
	for _, finding := range findingTypes(planOf(t, after, append(args, "--base", writeFile(t, "base.yaml", before))...)) {
		if finding, fails := strings.CutPrefix(finding, "!"); fails {
			found = append(found, finding)
		}
	}
	return found
}

type change struct{ before, after, want string }

// checkChanges also checks that neither side of a change fails when nothing changes.
func checkChanges(t *testing.T, changes map[string]change) {
	for name, c := range changes {
		t.Run(name, func(t *testing.T) {
			equal(t, c.want, strings.Join(failures(t, c.before, c.after), ", "))
			equal(t, nil, append(failures(t, c.before, c.before), failures(t, c.after, c.after)...))
		})
	}
}

func TestWhoTakesARequest(t *testing.T) {
	open := routerYAML("default", "routeAdmission: {namespaceOwnership: InterNamespaceAllowed, wildcardPolicy: WildcardsAllowed}")
	web, secure := open+gatewayYAML("shop/web", "", shopHost), open+serversYAML("shop/web", "", "redirect", "https")
	byHand := func(name, spec string) string { return routeYAML(name, "", "host: "+shopHost+", "+spec) }
	wildcard := routeYAML("istio-system/all", "", "host: wildcard.example.com, wildcardPolicy: Subdomain, tls: {termination: edge}")
	virtualService := func(name, prefix string) string {
		return object("networking.istio.io/v1", "VirtualService", name, "",
			"spec: {hosts: ["+shopHost+"], gateways: [shop/web], http: [{match: [{uri: {prefix: "+prefix+"}}], route: [{destination: {host: a.example.org}}]}]}")
	}
	door := strings.Replace(apiGatewayYAML("edge/door", shopHost), "listeners: [{", "listeners: [{allowedRoutes: {namespaces: {from: All}}, ", 1)
	httpRoute := func(name, prefix string) string {
		return object("gateway.networking.k8s.io/v1", "HTTPRoute", name, "", "spec: {parentRefs: [{namespace: edge, name: door}], hostnames: ["+shopHost+"], "+
			"rules: [{matches: [{path: {type: PathPrefix, value: "+prefix+"}}], backendRefs: [{name: app, port: 80}]}]}")
	}
	const takeover = "HostTakeover shop/web"
	all, api := web+virtualService("shop/all", "/"), web+virtualService("shop/api", "/api")
	checkChanges(t, map[string]change{
		"a renamed Route":                 {byHand("shop/a", ""), byHand("shop/b", ""), ""},
		"a renamed Ingress":               {ingressYAML("shop/a", "", shopHost), ingressYAML("shop/b", "", shopHost), ""},
		"a Route in another namespace":    {byHand("shop/a", ""), byHand("promo/a", ""), "HostTakeover promo/a"},
		"a path for another namespace":    {web, web + byHand("promo/a", "path: /cart"), takeover},
		"the path / beside none":          {web, web + byHand("promo/a", "path: /"), takeover},
		"none beside the path /":          {open + byHand("a/a", "path: /"), web + byHand("a/a", "path: /"), takeover},
		"a path that returns":             {web + byHand("promo/a", "path: /cart"), web, takeover},
		"a path within the team":          {web, web + byHand("shop/a", "path: /cart"), ""},
		"HTTPS for another namespace":     {web, web + byHand("promo/a", "path: /, tls: {termination: edge}"), takeover},
		"a redirect before a plain Route": {open + byHand("istio-system/a", "path: /"), secure + byHand("istio-system/a", "path: /"), takeover},
		"passthrough before a wildcard":   {open + wildcard, secure + wildcard, takeover},

		"a VirtualService of the team":   {api, api + virtualService("shop/cart", "/cart"), ""},
		"another namespace's":            {all, all + virtualService("promo/cart", "/cart"), takeover},
		"one for a path that was free":   {api, api + virtualService("promo/cart", "/cart"), takeover},
		"the first one from elsewhere":   {web, web + virtualService("promo/all", "/"), takeover},
		"one that moves to another path": {all + virtualService("promo/a", "/a"), all + virtualService("promo/a", "/cart"), takeover + ", " + takeover},
		"one of a fellow owner":          {all, all + virtualService("promo/cart", "/cart") + rulesYAML("hosts: ["+shopHost+"], owners: [shop, promo]"), ""},
		"the last one goes":              {all, web, "NotServed shop/web"},

		"the first HTTPRoute":       {door, door + httpRoute("shop/all", "/"), ""},
		"an HTTPRoute of the team":  {door + httpRoute("shop/all", "/"), door + httpRoute("shop/all", "/") + httpRoute("shop/cart", "/cart"), ""},
		"an HTTPRoute of another's": {door + httpRoute("shop/all", "/"), door + httpRoute("shop/all", "/") + httpRoute("promo/cart", "/cart"), "HostTakeover edge/door"},
	})
	equal(t, nil, failures(t, all, all+virtualService("promo/cart", "/cart"), "--allow", "HostTakeover=promo/cart"))
}

func TestAHostThatEntersARouter(t *testing.T) {
	byHand := func(name, metadata, spec string) string {
		return routeYAML(name, metadata, "host: "+shopHost+", "+spec)
	}
	hidden, public := twoRouters+byHand("shop/a", private, ""), twoRouters+byHand("shop/a", "", "")
	rule := func(routers string) string { return rulesYAML("hosts: [" + shopHost + "], routers: [" + routers + "]") }
	checkChanges(t, map[string]change{
		"in a rename":           {hidden, twoRouters + byHand("shop/b", "", ""), "RouterMove shop/b"},
		"by a second Route":     {hidden, hidden + byHand("shop/b", "", "path: /api"), "RouterMove shop/b"},
		"by another host's":     {hidden + routeYAML("shop/b", "", "host: b"), hidden + byHand("shop/b", "", ""), "HostRemoved shop/b, RouterMove shop/b"},
		"by an Ingress":         {hidden, hidden + ingressYAML("shop/b", "", shopHost), "RouterMove shop/b"},
		"with no rule":          {public, hidden, "RouterMove shop/a"},
		"that a rule names":     {public, hidden + rule("private"), ""},
		"named for a namespace": {public, hidden + rulesYAML("namespaces: [sh*], routers: [private]"), ""},
		"for another host":      {public, hidden + rulesYAML("hosts: [b], routers: [private]"), "RouterMove shop/a"},
	})
}

func TestTheAllowlistOfAHandWrittenRoute(t *testing.T) {
	with := func(list string) string { return twoRouters + routeYAML("shop/a", allowlist(list), "host: a") }
	checkChanges(t, map[string]change{
		"with commas":       {twoRouters, with("10.0.0.1,10.0.0.2"), "InvalidAllowlist shop/a"},
		"with a line break": {twoRouters, with("10.0.0.1\n"), "InvalidAllowlist shop/a"},
		"that is empty":     {twoRouters, with(""), ""},
		"that is mended":    {with("10.0.0.1,10.0.0.2"), with("10.0.0.1 10.0.0.2"), ""},
		"that is dropped":   {with("10.0.0.1 typo"), twoRouters + routeYAML("shop/a", "", "host: a"), "ProtectionLost shop/a"},
	})
}

func TestASkippedGatewayIsUnjudged(t *testing.T) {
	mesh := twoRouters + object("maistra.io/v2", "ServiceMeshControlPlane", "istio-system/basic", "", "spec: {gateways: {openshiftRoute: {enabled: false}}}")
	roll := func(members string) string {
		return mesh + object("maistra.io/v1", "ServiceMeshMemberRoll", "istio-system/default", "", "spec: {members: ["+members+"]}")
	}
	hidden, public := gatewayYAML("shop/web", private, shopHost), gatewayYAML("shop/web", "", shopHost)
	nowhere := func(gateway string) string { return strings.Replace(gateway, "namespace: 'shop', ", "", 1) }
	const unjudged = "Unjudged shop/web"
	checkChanges(t, map[string]change{
		"outside the mesh":         {roll("a") + hidden, roll("a") + public, unjudged},
		"new outside it":           {roll("a"), roll("a") + public, unjudged},
		"removed outside it":       {roll("a") + public, roll("a"), unjudged},
		"edited as it joins":       {roll("a") + hidden, roll("shop") + public, unjudged},
		"joining as it is":         {roll("a") + hidden, roll("shop") + hidden, ""},
		"beside another's change":  {roll("a") + hidden, roll("a") + hidden + gatewayYAML("a/web", "", "a.example.com"), ""},
		"of another revision":      {roll("shop"), roll("shop") + gatewayYAML("shop/web", "labels: {istio.io/rev: other}", shopHost), unjudged},
		"with no namespace at all": {twoRouters, twoRouters + nowhere(public), "Unjudged default/web"},
	})
	equal(t, nil, failures(t, twoRouters, twoRouters+nowhere(public), "-n", "shop"))
}

func TestAFolderWithMoreThanManifests(t *testing.T) {
	web := gatewayYAML("shop/web", "", shopHost)
	files := map[string]string{
		"web.yaml": web, "package.json": `{"name": "a"}`, "dashboards/a.json": "// no JSON", "playbook.yml": "- k8s: {definition: {apiVersion: v1, kind: Pod}}",
		"chart/Chart.yaml": "apiVersion: v2\nname: a", "chart/templates/a.yaml": "kind: {{ .Values.kind }}", "env/values-prod.yaml": "kind: Pod",
		"base/kustomization.yaml": "resources: [a.yaml]", "base/a.yaml": "# empty", "base/README.md": "a",
		"prod/kustomization.yaml": "{resources: [../base], configMapGenerator: [{files: [a=../hosts.txt]}]}", "hosts.txt": "a",
		"template.yaml": object("template.openshift.io/v1", "Template", "a/a", "", "objects: []"),
		"broken.yaml":   "apiVersion: v1\nkind: [",
		"east/r.yaml":   routeYAML("shop/r", "", "host: east"), "west/r.yaml": routeYAML("shop/r", "", "host: west"),
	}
	folder := func(edited, text string) string {
		dir := t.TempDir()
		for name, text := range files {
			writeFile(t, filepath.Join(dir, name), text)
		}
		writeFile(t, filepath.Join(dir, edited), text)
		return dir
	}
	base := folder("web.yaml", web)
	for _, c := range []struct {
		file, text string
		code       int
		unjudged   []string
	}{
		{"web.yaml", gatewayYAML("shop/web", "", shopHost, "new.example.com"), 0, nil},
		{"package.json", "[]", 0, nil},
		{"base/README.md", "b", 0, nil},
		{"chart/templates/a.yaml", "", 1, []string{"chart"}},
		{"env/values-prod.yaml", "kind: Gateway", 1, []string{"env/values-prod.yaml"}},
		{"base/a.yaml", "# edited", 1, []string{"base/kustomization.yaml", "prod/kustomization.yaml"}},
		{"hosts.txt", "b", 1, []string{"prod/kustomization.yaml"}},
		{"template.yaml", object("template.openshift.io/v1", "Template", "a/a", "", "objects: [{}]"), 1, []string{"template.yaml"}},
		{"east/r.yaml", routeYAML("shop/r", "", "host: north"), 1, []string{"east/r.yaml"}},
		{"broken.yaml", "apiVersion: v1\nkind: {", 2, []string{"broken.yaml"}},
		{"new.yaml", "a: b\n" + web, 2, []string{"new.yaml"}},
		{"new.yaml", "apiVersion: networking.istio.io/v1\nmetadata: {name: a}", 2, []string{"new.yaml"}},
	} {
		dir := folder(c.file, c.text)
		r := ior("", "plan", "--base", base, "-f", dir, "-R", "--check", "-o", "json")
		r.expect(t, c.code, "files that are no manifests were skipped")
		var result report.Report
		if err := json.Unmarshal([]byte(r.stdout), &result); err != nil {
			t.Fatal(err, r.stderr)
		}
		var unjudged []string
		for _, f := range result.Findings {
			if f.FailsCheck {
				unjudged = append(unjudged, strings.TrimPrefix(strings.Fields(f.Message)[0], dir+"/"))
			}
		}
		equal(t, c.unjudged, unjudged)
	}
	ior("", "list", "-f", base, "-R").expect(t, 2, "broken.yaml")
	ior("", "plan", "-f", filepath.Join(base, "chart"), "--check").expect(t, 1, "is a chart")
	ior("", "plan", "-f", filepath.Join(base, "web.yaml"), "-f", filepath.Join(base, "package.json")).expect(t, 2, "not a Kubernetes object")
}

func TestWhichRulesCountAmongFiles(t *testing.T) {
	rules, other := rulesYAML("hosts: ["+shopHost+"], routers: [private]"), strings.Replace(rulesYAML(), "ior-system", "shop", 1)
	hidden, public := twoRouters+routeYAML("shop/a", private, "host: "+shopHost), twoRouters+routeYAML("shop/a", "", "host: "+shopHost)
	plan := func(input string, args ...string) result {
		return ior(hidden+input, append(args, "--base", writeFile(t, "base.yaml", public), "plan", "--check", "-f", "-")...)
	}
	plan(rules+rules).expect(t, 0, "as a host rule allows")
	plan(rules+other).expect(t, 2, "two ConfigMaps ior-host-rules that differ")
	plan(rules+other, "--leader-elect-namespace=ior-system").expect(t, 0, "have no effect")
	plan(rulesYAML("host: [a]")).expect(t, 2, "standard input: ConfigMap ior-host-rules: rules.yaml: rule 1: ", `"host"`)
	plan(strings.Replace(rules, "ior-host-rules", "host-rules", 1)).expect(t, 1, `ConfigMap "host-rules" in standard input has no effect`)
	plan(strings.Replace(rules, "ConfigMap", "Configmap", 1)).expect(t, 1, "check the spelling")
	// A change that mends the rules cannot be compared with them.
	equal(t, []string{"Unjudged ior-system/ior-host-rules"}, failures(t, hidden+rulesYAML("host: [a]"), hidden+rules))

	for options, code := range map[string]int{"disableNameSuffixHash: true": 0, "": 1} {
		dir := t.TempDir()
		writeFile(t, filepath.Join(dir, "rules.yaml"), "- {hosts: ["+shopHost+"], routers: [private]}")
		writeFile(t, filepath.Join(dir, "kustomization.yaml"), "configMapGenerator: [{name: ior-host-rules, files: [rules.yaml], options: {"+options+"}}]")
		plan("", "--kustomize="+dir).expect(t, code, []string{"as a host rule allows", "needs disableNameSuffixHash"}[code])
	}
}

func TestTheDomainOfGeneratedHosts(t *testing.T) {
	const name = "shop-web-684888c0ebb17f37-istio-system."
	input := gatewayYAML("shop/web", "", "*") + routerYAML("default", "domain: router.example.com")
	for _, command := range []string{"plan", "list", "explain gateway/web"} {
		args := append(strings.Fields(command), "-f", "-")
		ior(input, args...).expect(t, 0, name+"router.example.com")
		ior(input, append(args, "--apps-domain", "Apps.example.com.")...).expect(t, 0, name+"apps.example.com")
		ior(input, append(args, "--apps-domain", "https://apps.example.com")...).expect(t, 2, "is not a domain")
	}
}

func TestTheTableOnlyCountsWhatIsUnchanged(t *testing.T) {
	web := gatewayYAML("shop/web", "", shopHost)
	input := web + stored(t, web) + gatewayYAML("blog/web", "", "blog.example.com")
	r := ior(input, "plan", "-f", "-")
	r.expect(t, 0, "blog.example.com", "1 unchanged")
	r.lacks(t, shopHost)
	ior(input, "plan", "-f", "-", "-o", "wide").expect(t, 0, shopHost)
}
