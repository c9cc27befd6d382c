package main

import (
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

		"no change":              {before: guarded, after: guarded},
		"a narrower allowlist":   {before: guarded, after: web(allowlist("10.1.0.0/16"), "http")},
		"the same in halves":     {before: web(allowlist("10.128.0.0/9 10.0.0.0/9"), "http"), after: web(allowlist("10.0.0.0/8"), "http")},
		"its other name":         {before: guarded, after: strings.Replace(guarded, "whitelist", "allowlist", 1)},
		"a rename that keeps it": {before: guarded, after: serversYAML("shop/new", allowlist(office), "http")},
		"TLS beside HTTP":        {before: guarded, after: web(allowlist(office), "http", "https")},
		"a new redirect":         {before: web("", "https"), after: web("", "redirect", "https")},
		"a new certificate":      {before: byHand("", edge+", certificate: OLD"), after: byHand("", edge+", certificate: NEW")},
		"a removed host":         {before: twoRouters + guarded, after: twoRouters},
		"handing a key to Git":   {before: withKey, after: web("", "http") + ior(withKey, "export", "-f", "-").stdout},
		"an Ingress as it was":   {before: ingress("uid: u1", secret) + ingressRoute, after: ingress("", secret)},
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
	ior("", "plan", "--base", before, "-f", after, "-R", "--check").expect(t, 1, "Unjudged: "+after+"/prod/kustomization.yaml was not rendered")
	ior("", "plan", "--base", before, "-f", plain, "-R", "--check").expect(t, 1, "Unjudged: "+before)
	ior("", "plan", "-f", plain, "-f", after+"/prod/kustomization.yaml", "--check").expect(t, 2)
	ior("", "plan", "--base", before, "-f", after, "-R", "--check", "--allow", "Unjudged=base/kustomization.yaml").expect(t, 1, "failing --check: 2")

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
