package gatewayapi

import (
	"fmt"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/maistra/ior-labelsync/internal/gateway"
	"github.com/maistra/ior-labelsync/internal/kube"
)

const (
	http     = "name: http, port: 80, protocol: HTTP"
	https    = "name: https, port: 443, protocol: HTTPS, tls: {}"
	tls      = "name: tls, port: 9443, protocol: TLS, tls: {mode: Passthrough}"
	shared   = ", allowedRoutes: {namespaces: {from: All}}"
	paid     = ", allowedRoutes: {namespaces: {from: Selector, selector: {matchLabels: {tier: paid}}}}"
	exact    = ", hostname: a.com"
	wildcard = ", hostname: '*.com'"

	onHTTP, onHTTPS = gw + ", sectionName: http", gw + ", sectionName: https"
	onSet           = "kind: ListenerSet, name: set"

	hostA    = "hostnames: [a.com]"
	redirect = "rules: [{filters: [{requestRedirect: {scheme: https}}]}]"
)

type list = []string

type hostCase struct {
	listeners, objects list
	want               string
}

func listenersYAML(listeners list) string {
	return "listeners: [{" + strings.Join(listeners, "}, {") + "}]"
}

// check describes each case's Gateway, whose spec also has spec.
func check(t *testing.T, spec string, cases map[string]hostCase) {
	t.Helper()
	for name, c := range cases {
		g := newGateway(t, "spec: {"+listenersYAML(c.listeners)+", "+spec+"}")
		if got := summary(g.Describe(surround(t, c.objects...))); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestHostnames(t *testing.T) {
	several := list{on(gw, "hostnames: [b.org, a.b.com, com, '*.c.com']")}
	check(t, "", map[string]hostCase{
		"an exact listener":         {list{http + exact}, several, "a.com:80"},
		"no hostname":               {list{http}, several, "*.c.com:80 a.b.com:80 b.org:80 com:80"},
		"a wildcard":                {list{http + wildcard}, several, "*.c.com:80 a.b.com:80"},
		"a wider route":             {list{http + ", hostname: '*.b.com'"}, list{on(gw, "hostnames: ['*.com']")}, "*.b.com:80"},
		"the listener's wildcard":   {list{http + wildcard}, list{on(gw, "")}, "*.com:80"},
		"a wildcard with no route":  {list{http + wildcard}, nil, ""},
		"no hostname on either":     {list{http}, list{on(gw, "")}, ""},
		"no router for TCP":         {list{"port: 5432, protocol: TCP" + exact}, several, ""},
		"HTTPS with no tls":         {list{"port: 443, protocol: HTTPS" + exact}, nil, "a.com:443+unconfirmed !a.com"},
		"TLS decides":               {list{http + exact, https + exact}, nil, "a.com:443+redirect"},
		"in either order":           {list{tls + exact, http + exact}, nil, "a.com:9443+redirect"},
		"two ports":                 {list{https + exact, tls + exact}, nil, "a.com:443+shadows"},
		"a more specific listener":  {list{http, "name: x, port: 80, protocol: HTTP" + wildcard}, list{on(onHTTP, "hostnames: [a.com, a.org]")}, "a.org:80"},
		"which is on another port":  {list{http, "name: x, port: 81, protocol: HTTP" + wildcard}, list{on(onHTTP, hostA)}, "a.com:80"},
		"a port that TCP has taken": {list{"name: x, port: 80, protocol: TCP", http + exact}, nil, "!a.com"},
	})
	check(t, "gatewayClassName: istio-waypoint", map[string]hostCase{"a waypoint": {list{http + exact}, nil, ""}})
}

func TestAttachment(t *testing.T) {
	from := func(kind, namespace string) list { return list{routeOf(kind, namespace, gw, "True", hostA)} }
	kinds := func(kinds string) list { return list{http + ", allowedRoutes: {kinds: [{" + kinds + "}]}"} }
	byName := http + ", allowedRoutes: {namespaces: {from: Selector, selector: {matchLabels: {kubernetes.io/metadata.name: paid}}}}"
	cases := map[string]hostCase{
		"the namespace is implied": {list{http}, list{on("name: gw", hostA)}, "a.com:80"},
		"another Gateway's":        {list{http}, list{on("name: other", hostA)}, ""},
		"a Service's":              {list{http}, list{on("name: gw, group: '', kind: Service", hostA)}, ""},
		"one listener's":           {list{http, https}, list{on(onHTTP, hostA)}, "a.com:80"},
		"one port's":               {list{http, https}, list{on(gw+", port: 443", hostA)}, "a.com:443"},
		"both must match":          {list{http, https}, list{on(onHTTP+", port: 443", hostA)}, ""},
		"a GRPCRoute":              {list{tls, https}, from("GRPCRoute", "app"), "a.com:443"},
		"a TLSRoute":               {list{https, http, tls}, from("TLSRoute", "app"), "a.com:9443"},
		"a listed kind":            {kinds("kind: GRPCRoute"), from("GRPCRoute", "app"), "a.com:80"},
		"an unlisted kind":         {kinds("kind: GRPCRoute"), from("HTTPRoute", "app"), ""},
		"another group's kind":     {kinds("kind: HTTPRoute, group: example.com"), from("HTTPRoute", "app"), ""},
		"a kind that does not fit": {kinds("kind: TLSRoute"), from("TLSRoute", "app"), ""},
		"a shared listener":        {list{http + shared, https}, from("HTTPRoute", "free"), "a.com:80"},
		"a selector that fails":    {list{http + shared, https + paid}, from("HTTPRoute", "free"), "a.com:80"},
		"a selector that matches":  {list{http + shared, https + paid}, from("HTTPRoute", "paid"), "a.com:443+redirect"},
		"an unknown Namespace":     {list{https + paid}, from("HTTPRoute", "unknown"), "a.com:443"},
		"whose name rules it out":  {list{byName}, from("HTTPRoute", "unknown"), ""},
		"a tenant cannot redirect the owner's host": {
			list{http, tls + shared}, append(from("TLSRoute", "tenant"), on(gw, hostA)), "a.com:80+shadows?tls",
		},
		"unless the owner redirects it": {
			list{http, tls + shared}, append(from("TLSRoute", "tenant"), on(gw, hostA+", "+redirect)), "a.com:9443+redirect",
		},
		"the first tenant keeps its port": {
			list{tls + shared, https + shared}, append(from("HTTPRoute", "first"), from("TLSRoute", "second")...), "a.com:443+shadows",
		},
	}
	for _, kind := range []string{"HTTPRoute", "GRPCRoute", "TLSRoute"} {
		cases["a forged status on a "+kind] = hostCase{list{http, tls, https + paid}, from(kind, "tenant"), ""}
	}
	check(t, "", cases)
}

func TestRedirects(t *testing.T) {
	secure := list{http, https + exact}
	rule := func(text string) list { return list{on(onHTTP, "rules: [{"+text+"}]")} }
	const filter = "filters: [{requestRedirect: {scheme: https}}]"
	check(t, "", map[string]hostCase{
		"a catch-all":                 {secure, rule(filter), "a.com:443+redirect"},
		"as the API stores it":        {secure, rule("matches: [{path: {type: PathPrefix, value: /}}], " + filter), "a.com:443+redirect"},
		"of one path":                 {secure, rule("matches: [{path: {value: /old}}], " + filter), "a.com:443"},
		"of one method":               {secure, rule("matches: [{method: GET}], " + filter), "a.com:443"},
		"to another host":             {secure, rule("filters: [{requestRedirect: {scheme: https, hostname: b.com}}]"), "a.com:443"},
		"a catch-all that is none":    {secure, rule("backendRefs: []"), "a.com:443"},
		"on a wildcard":               {list{http + wildcard, https}, list{on(onHTTP, redirect), on(onHTTPS, "hostnames: [a.com, a.org]")}, "a.com:443+redirect a.org:443"},
		"with no status yet":          {secure, list{routeOf("HTTPRoute", "app", onHTTP, "", redirect)}, "a.com:443?redirect"},
		"that is refused":             {secure, list{routeOf("HTTPRoute", "app", onHTTP, "False", redirect)}, "a.com:443+rejected"},
		"into a catch-all with TLS":   {list{http + exact, https}, list{on(onHTTP, redirect), on(onHTTPS, "")}, "a.com:443+redirect"},
		"not for a host that is used": {list{http, https}, list{on(onHTTP, hostA), on(onHTTP, hostA+", "+redirect), on(onHTTPS, "")}, "a.com:80"},
	})
}

func TestARoutesStatus(t *testing.T) {
	with := func(parent, accepted string) string { return routeOf("HTTPRoute", "app", parent, accepted, hostA) }
	entries := func(first, second string) list {
		return list{fmt.Sprintf("{kind: HTTPRoute, metadata: {namespace: app, generation: 2}, spec: {parentRefs: [{%[1]s}], %s},"+
			" status: {parents: [{parentRef: {%[1]s}, conditions: %[3]s}, {parentRef: {%[1]s}, conditions: %[4]s}]}}", gw, hostA, first, second)}
	}
	both := list{http, https}
	check(t, "", map[string]hostCase{
		"none":                   {list{http}, list{with(gw, "")}, "a.com:80+unconfirmed"},
		"Unknown":                {list{http}, list{with(gw, "Unknown")}, "a.com:80+unconfirmed"},
		"False":                  {list{http}, list{with(gw, "False")}, "!a.com"},
		"two istiods disagree":   {list{http}, entries(says("Accepted=False"), says("Accepted=True")), "a.com:80"},
		"False before an edit":   {list{http}, entries("[{type: Accepted, status: 'False', observedGeneration: 1}]", "[]"), "a.com:80+unconfirmed"},
		"True before an edit":    {list{http}, entries("[{type: Accepted, status: 'True', observedGeneration: 1}]", "[]"), "a.com:80"},
		"one of two is accepted": {list{http}, list{with(gw, "False"), with(gw, "True")}, "a.com:80"},
		"none for both schemes":  {both, list{with(gw, "")}, "a.com:443+unconfirmed?plain?redirect"},
		"none for TLS":           {both, list{with(onHTTP, "True"), with(onHTTPS, "")}, "a.com:80?tls"},
		"none for HTTP":          {both, list{with(onHTTP, ""), with(onHTTPS, "True")}, "a.com:443?redirect"},
		"False for TLS":          {both, list{with(onHTTP, "True"), with(onHTTPS, "False")}, "a.com:80+rejected !a.com"},
	})

	for accepted, want := range map[string]string{"": "a.com:80", "Unknown": "a.com:80+unconfirmed", "False": "!a.com"} {
		around := surround(t, with(gw, accepted))
		around.FromFiles = true
		if got := summary(newGateway(t, "spec: {listeners: [{"+http+"}]}").Describe(around)); got != want {
			t.Errorf("in a file with the status %q: got %q, want %q", accepted, got, want)
		}
	}
}

func TestAListenersStatus(t *testing.T) {
	for conditions, want := range map[string][2]string{
		"":                                   {"a.com:443", "a.com:443+redirect"},
		"Programmed=Unknown":                 {"a.com:443", "a.com:443+redirect"},
		"Programmed=True ResolvedRefs=False": {"a.com:443", "a.com:443+redirect"},
		"Accepted=True Programmed=False":     {"a.com:443+unconfirmed !a.com", "a.com:80?tls !a.com"},
		"ResolvedRefs=False":                 {"a.com:443+unconfirmed !a.com", "a.com:80?tls !a.com"},
		"Conflicted=True":                    {"a.com:443+unconfirmed !a.com", "a.com:80?tls !a.com"},
		"Accepted=False Programmed=True":     {"!a.com", "a.com:80+rejected !a.com"},
	} {
		for i, listeners := range []list{{https + exact}, {http + exact, https + exact}} {
			g := newGateway(t, "spec: {"+listenersYAML(listeners)+"}, status: {listeners: [{name: https, conditions: "+says(conditions)+"}]}")
			source := g.Describe(surround(t))
			if got := summary(source); got != want[i] {
				t.Errorf("%s on %d listeners: got %q, want %q", conditions, i+1, got, want[i])
			}
			for _, w := range source.Warnings {
				if !strings.Contains(w.Message, `listener "https"`) || !strings.Contains(w.Message, "Why") {
					t.Errorf("%s: the warning names no listener or no reason: %s", conditions, w)
				}
			}
		}
	}
}

func TestListenerSets(t *testing.T) {
	const accepted, secure = "Accepted=True", "{" + https + exact + "}"
	own := list{http + ", hostname: own.org"}
	experimental := strings.NewReplacer("kind: ListenerSet, name", "group: gateway.networking.x-k8s.io, kind: XListenerSet, name",
		"kind: ListenerSet", "kind: XListenerSet").Replace
	open, routed := setOf("docs", accepted, "{"+https+"}"), routeOf("HTTPRoute", "docs", onSet, "True", hostA)
	check(t, "allowedListeners: {namespaces: {from: All}}", map[string]hostCase{
		"accepted":                {own, list{setOf("docs", accepted, secure)}, "own.org:80 a.com:443"},
		"no status":               {own, list{setOf("docs", "", secure)}, "own.org:80 a.com:443+unconfirmed"},
		"refused":                 {own, list{setOf("docs", "Accepted=False", secure)}, "own.org:80 !a.com"},
		"a default port":          {own, list{setOf("docs", accepted, "{protocol: HTTPS, tls: {}"+exact+"}")}, "own.org:80 a.com:443"},
		"with a route":            {own, list{routed, open}, "own.org:80 a.com:443"},
		"the experimental kind":   {own, list{experimental(open), experimental(routed)}, "own.org:80 a.com:443"},
		"the kinds do not mix":    {own, list{experimental(open), routed}, "own.org:80"},
		"Same is the set's":       {own, list{open, on(onSet+", namespace: docs", hostA)}, "own.org:80"},
		"the Gateway's route":     {own, list{open, routeOf("HTTPRoute", "docs", gw, "True", hostA)}, "own.org:80"},
		"the Gateway comes first": {list{http + exact}, list{setOf("docs", accepted, "{port: 80, protocol: HTTPS"+exact+"}")}, "a.com:80+rejected !a.com"},
		"then the oldest":         {own, list{setOf("z", accepted, secure), setOf("b", accepted, "{"+tls+exact+"}")}, "own.org:80 a.com:443+shadows"},
		"the loser's routes":      {list{https}, list{open, routed}, "!a.com"},
		"the Gateway's redirect":  {list{http}, list{on(gw, redirect), setOf("docs", accepted, secure)}, "a.com:443+redirect"},
		"no isolation by a set":   {list{https}, list{on(gw, hostA), setOf("docs", accepted, "{"+https+wildcard+"}")}, "a.com:443"},
	})
	for rule, want := range map[string]string{
		"": "", "from: None": "", "from: Same": "app.com:443", "from: Selector, selector: {matchLabels: {tier: paid}}": "paid.com:443",
	} {
		var objects list
		for _, namespace := range []string{"app", "paid", "free"} {
			objects = append(objects, setOf(namespace, accepted, "{"+https+", hostname: "+namespace+".com}"))
		}
		check(t, "allowedListeners: {namespaces: {"+rule+"}}", map[string]hostCase{rule: {list{http}, objects, want}})
	}
}

func TestKindsThatCannotBeRead(t *testing.T) {
	for _, c := range []struct {
		api             *kube.API
		namespace, spec string
		hosts, unread   string
	}{
		{grpcRoutes, "", listenersYAML(list{http + exact}), "a.com:80", ""},
		{grpcRoutes, "", listenersYAML(list{http + exact, https + wildcard}), "a.com:80?tls", "*.com"},
		{grpcRoutes, "app", listenersYAML(list{http, https + exact}), "a.com:443?redirect", "*"},
		{grpcRoutes, "other", listenersYAML(list{http, https + exact}), "a.com:443", ""},
		{grpcRoutes, "paid", listenersYAML(list{http + paid}), "", "*"},
		{tlsRoutes, "", listenersYAML(list{http, https}), "", ""},
		{listenerSets, "", listenersYAML(list{http + exact}), "a.com:80", ""},
		{listenerSets, "", listenersYAML(list{http + exact}) + ", allowedListeners: {namespaces: {from: Same}}", "a.com:80?tls", "*"},
	} {
		around := surround(t)
		around.Unread = map[*kube.API]sets.Set[string]{c.api: sets.New(c.namespace)}
		source := newGateway(t, "spec: {"+c.spec+"}").Describe(around)
		if hosts, unread := summary(source), strings.Join(sets.List(source.Unread.Hostnames), " "); hosts != c.hosts || unread != c.unread {
			t.Errorf("%s in %q, on %s: got %q and %q, want %q and %q", c.api, c.namespace, c.spec, hosts, unread, c.hosts, c.unread)
		}
	}
}

func TestWhetherARouterCanReencrypt(t *testing.T) {
	const validation = "{validation: {caCertificateRefs: [{name: ca}]}}"
	for _, c := range []struct{ listener, frontend, want string }{
		{https, "", ""},
		{https + exact, "", gateway.NeedsSNI},
		{https + wildcard, "", gateway.NeedsSNI},
		{"protocol: HTTPS, tls: {options: {gateway.istio.io/tls-terminate-mode: MUTUAL}}", "", gateway.NeedsClientCertificate},
		{https, "default: " + validation, gateway.NeedsClientCertificate},
		{https, "default: " + validation + ", perPort: [{port: 443, tls: {}}]", ""},
		{https, "default: {validation: {mode: AllowInsecureFallback}}", ""},
	} {
		g := newGateway(t, "spec: {listeners: [{"+c.listener+"}], tls: {frontend: {"+c.frontend+"}}}")
		if got := g.Describe(surround(t, on(gw, hostA))).Hosts[0].NoReencrypt; got != c.want {
			t.Errorf("%s with %q: got %q, want %q", c.listener, c.frontend, got, c.want)
		}
	}
}

func BenchmarkASharedGateway(b *testing.B) {
	objects := list{on(onHTTP, redirect)}
	for i := 0; i < 5000; i++ {
		objects = append(objects, routeOf("HTTPRoute", fmt.Sprint("team", i), onHTTPS, "True", fmt.Sprintf("hostnames: [a%d.com]", i)))
	}
	g, around := newGateway(b, "spec: {"+listenersYAML(list{http, https + shared})+"}"), surround(b, objects...)
	b.ResetTimer()
	for i := 0; i < b.N; i++ {
		g.Describe(around)
	}
}
