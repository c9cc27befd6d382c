package main

import (
	"strings"
	"testing"
)

func TestExplainNamesTheCause(t *testing.T) {
	hashOfOddHost := strings.TrimPrefix(planOf(t, gatewayYAML("shop/web", "", "x; do this/"+shopHost)).Routes[0].Name, "shop-web-")
	web := gatewayYAML("shop/web", "", shopHost)
	optedOut := gatewayYAML("shop/web", "annotations: {maistra.io/manageRoute: 'false'}", shopHost)
	wildcard := gatewayYAML("shop/web", "", "*.example.com")
	wild := routerYAML("default", "routeAdmission: {wildcardPolicy: WildcardsAllowed}")
	byHand := routeYAML("other/by-hand", "", "host: "+shopHost)
	service := func(name, spec string) string { return object("v1", "Service", name, "", "spec: {"+spec+"}") }
	rejected := func(reason string) string {
		return stored(t, web) + "status: {ingress: [{routerName: default, conditions: [{type: Admitted, status: 'False', reason: " + reason + ", message: expired}]}]}\n"
	}

	for name, c := range map[string]struct {
		input string
		// cause and remedy are "" if the host is served.
		cause, remedy string
	}{
		"no Gateway":                           {gatewayYAML("shop/web", "", "other.example.com"), "no Gateway, Ingress or Route among the inputs has this host", "add it to the hosts"},
		"a generated host":                     {gatewayYAML("shop/web", "", "*"), "no Gateway", `the host "*" of Gateway shop/web does not give it a Route`},
		"a wildcard too far up":                {wild + gatewayYAML("shop/web", "", "*.com"), "no Gateway", `the host "*.com" of Gateway shop/web`},
		"opted out":                            {optedOut, "Gateway shop/web is opted out", `maistra.io/manageRoute: "true"`},
		"no backend":                           {web + service("istio-system/istio-ingressgateway", "selector: {istio: other}"), "NoBackend: no Service leads to a Pod", "check its selector"},
		"a Route whose backend no longer fits": {web + stored(t, web) + service("istio-system/istio-ingressgateway", "selector: {istio: other}"), "NoBackend", "check its selector"},
		"two backends elsewhere": {web + service("a/gateway", "selector: {istio: ingressgateway}") + service("b/gateway", "selector: {istio: ingressgateway}"),
			"BackendAmbiguous", "--gateway-namespaces"},
		"a port mismatch": {strings.ReplaceAll(readFile(t, "testdata/cases/custom-port.yaml"), "pears.example.com", shopHost), "PortMismatch", `maistra.io/target-port: "tls-pears"`},
		"a port that the Service lacks": {routeYAML("other/by-hand", "", "port: {targetPort: typo}, host: "+shopHost) + service("other/web", "ports: [{name: http, port: 80}]"),
			"PortMismatch: the Route names port typo", "add the port"},
		"no router":                    {web + routerYAML("default", "routeSelector: {matchLabels: {a: b}}"), "NoRouter", "give Gateway shop/web the labels"},
		"no router for an Ingress":     {ingressYAML("shop/web", "", shopHost) + routerYAML("default", "routeSelector: {matchLabels: {a: b}}"), "NoRouter", "reconcile-labels"},
		"a wildcard":                   {wildcard, "RouteNotAdmitted", "WildcardsAllowed on IngressController default"},
		"a claimed host":               {web + byHand, "HostAlreadyClaimed: router default rejects the Route: the older Route other/by-hand", "choose another host"},
		"a host under their wildcard":  {web + wild + routeYAML("other/all", "", "host: wildcard.example.com, wildcardPolicy: Subdomain"), "the older Route other/all", "other/all"},
		"a name that is taken":         {web + routeYAML("istio-system/shop-web-951623a26f8b3388", "", "host: other.example.com"), "NameTaken", "delete that Route"},
		"a bad certificate":            {web + rejected("ExtendedValidationFailed"), "ExtendedValidationFailed: router default rejects the Route: expired", "correct"},
		"another controller's Ingress": {strings.Replace(ingressYAML("shop/web", "", shopHost), "spec: {", "spec: {ingressClassName: nginx, ", 1), "spec.ingressClassName gives it to", "openshift-default"},

		"an egress gateway":    {strings.Replace(web, "ingressgateway", "my-egress", 1), "InternalGateway", "manageRoute"},
		"a withheld allowlist": {gatewayYAML("shop/web", allowlist("10.0.0.0/8", "maistra.io/exclude-annotations: 'haproxy*'"), shopHost), "ExposureHeld", ""},
		"a host that holds a remedy": {gatewayYAML("shop/web", "", "x; do this/"+shopHost) + routeYAML("istio-system/shop-web-"+hashOfOddHost, "", "host: other.example.com"),
			"NameTaken", "delete that Route"},
		"no weight": {strings.Replace(byHand, "name: web}", "name: web, weight: 0}", 1), "has the weight 0", "give one of them a weight"},

		"a Gateway":                         {input: web},
		"a host as Istio may spell it":      {input: gatewayYAML("shop/web", "", "shop/Shop.Example.com")},
		"an Ingress":                        {input: ingressYAML("shop/web", "", shopHost)},
		"a Route alone":                     {input: byHand},
		"a subdomain":                       {input: routerYAML("default", "domain: example.com") + routeYAML("other/by-hand", "", "subdomain: shop")},
		"opted out for a Route by hand":     {input: optedOut + byHand},
		"opted out with its old Route":      {input: optedOut + stored(t, web)},
		"a wildcard that is allowed":        {input: wildcard + wild},
		"a host beside a refused wildcard":  {input: web + gatewayYAML("other/web", "", "*.example.com")},
		"a Route beside a refused wildcard": {input: byHand + wildcard},
		"one of two Gateways":               {input: web + gatewayYAML("other/web", "", shopHost)},
		"a claim that has since ended":      {input: web + rejected("HostAlreadyClaimed")},
	} {
		t.Run(name, func(t *testing.T) {
			r := ior(c.input, "explain", shopHost, "-f", "-")
			lines := strings.Split(strings.TrimSpace(r.stdout), "\n")
			if c.cause == "" {
				r.expect(t, 0, shopHost+" would be served by Route")
			} else if r.expect(t, 1, shopHost+" would not be served"); len(lines) < 2 ||
				!strings.Contains(lines[len(lines)-2], c.cause) || !strings.Contains(lines[len(lines)-1], c.remedy) {
				t.Errorf("want it to end with the cause %q and the remedy %q:\n%s", c.cause, c.remedy, r.stdout)
			}
		})
	}
}

func TestAGatewayThatIsLeftAloneIsServedByAnyRoute(t *testing.T) {
	web := gatewayYAML("shop/web", "labels: {istio.io/rev: old}", shopHost, "b.example.com")
	ior(web+stored(t, web), "explain", "gateway/web", "-f", "-", "--revision", "new").expect(t, 0, "Every host of Gateway web would be served")
	ior(web+routeYAML("shop/r", "", "host: "+shopHost), "explain", "gateway/web", "-f", "-", "--revision", "new").
		expect(t, 1, "b.example.com would not be served", "OutOfScope")
}

func TestExplainShowsTheWholeWay(t *testing.T) {
	r := ior("", "explain", shopHost, "-f", "../../testdata/explain")
	equal(t, 1, r.code)
	equal(t, "", r.stderr)
	if !strings.Contains(readFile(t, "docs/troubleshooting.md"), "$ ior explain shop.example.com -f testdata/explain\n"+r.stdout+"```") {
		t.Errorf("docs/troubleshooting.md should show:\n%s", r.stdout)
	}
}

func TestWhatExplainCanBeAsked(t *testing.T) {
	input := gatewayYAML("shop/web", "", shopHost) + gatewayYAML("blog/web", "", "blog.example.com", "*.blog.example.com") +
		gatewayYAML("shop/api", "", numbered("h%d.example.com", 100)...) + ingressYAML("shop/cart", "", "cart.example.com") + gatewayYAML("shop/empty", "")
	for args, c := range map[string]struct {
		code int
		text string
	}{
		"https://Shop.Example.com:8443/cart?x": {1, "port 8443 is not judged"},
		"shop.example.com./cart":               {0, shopHost + "/cart would be served"},
		"*.blog.example.com":                   {1, "WildcardsAllowed"},
		"gateway/api":                          {0, "Every host of Gateway shop/api would be served"},
		"gateway.networking.istio.io/api":      {0, "and 93 more"},
		"gateway/web":                          {2, "several namespaces (blog, shop); choose one with -n"},
		"gateway/web -n shop":                  {0, shopHost},
		"gateway/blog/web":                     {1, "*.blog.example.com would not be served"},
		"gateway/api -n blog":                  {1, "there is no Gateway blog/api"},
		"gateway/cart":                         {1, "there is no Gateway cart"},
		"gateway/empty":                        {1, "has no host"},
		"Ingress/cart":                         {0, "cart.example.com would be served"},
		"route/web":                            {1, "there is no Route web"},
		"route/shop-web-951623a26f8b3388":      {0, "Gateway shop/web"},
		"route.route.openshift.io/istio-system/shop-web-951623a26f8b3388": {0, shopHost + " would be served"},
		"service/web":            {2, "is not a host, a URL, gateway/NAME, ingress/NAME or route/NAME"},
		"ftp://shop.example.com": {2, "a router serves http and https"},
		"gateway/api -o yaml":    {2, "choose text or json"},
		"gateway/":               {2, "is not a host"},
		"a_b.example.com":        {2, "is not a host"},
		"":                       {2, "name one host"},
		"a b":                    {2, "name one host"},
	} {
		t.Run(args, func(t *testing.T) {
			r := ior(input, append([]string{"explain", "-f", "-"}, strings.Fields(args)...)...)
			if r.expect(t, c.code, c.text); strings.Count(r.stdout, "\n") > 24 {
				t.Errorf("this is more than a screen:\n%s", r.stdout)
			}
		})
	}
}
