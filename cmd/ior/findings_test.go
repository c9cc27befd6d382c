package main

import (
	"fmt"
	"strings"
	"testing"

	"github.com/maistra/ior-labelsync/cmd/ior/internal/simulate"
	"github.com/maistra/ior-labelsync/internal/route"
)

const (
	shopHost = "shop.example.com"
	younger  = "creationTimestamp: '2024-01-01T00:00:00Z'"
)

func TestFindingsAboutHosts(t *testing.T) {
	public, hidden := gatewayYAML("shop/web", "", shopHost), gatewayYAML("shop/web", private, shopHost)
	isPublic, isHidden := twoRouters+stored(t, public), twoRouters+stored(t, hidden)
	rival := routeYAML("other/rival", younger, "host: "+shopHost)
	wild := routerYAML("default", "routeAdmission: {wildcardPolicy: WildcardsAllowed}")
	ownBackend := object("v1", "Service", "shop/gateway", "", "spec: {selector: {istio: ingressgateway}, ports: [{name: http2, port: 80}]}")

	for name, c := range map[string]struct {
		input string
		want  []string
		text  string
	}{
		"nothing changes": {input: isPublic + public + rival, want: []string{"!NotAdmitted other/rival"}},
		"going private leaves the host to a rival": {isPublic + hidden + rival, []string{"!HostTakeover shop/web", "!RouterMove shop/web", "NewHost shop/web"},
			"router default would serve shop.example.com from Route other/rival, in place of Route istio-system/shop-web-"},
		"a rival with another path": {isPublic + hidden + routeYAML("other/rival", younger, "path: /x, host: "+shopHost),
			[]string{"!HostTakeover shop/web", "!RouterMove shop/web", "NewHost shop/web"}, "from Route other/rival"},
		"going public takes it from a rival": {isHidden + public + rival, []string{"!HostTakeover shop/web", "!NotAdmitted other/rival", "!RouterMove shop/web"}, "in place of Route other/rival"},
		"a deletion":                         {isPublic, []string{"!HostRemoved shop/web"}, "no router would serve shop.example.com any more"},
		"a deletion with a rival":            {isPublic + rival, []string{"!HostTakeover shop/web"}, "from Route other/rival"},
		"a deletion under a wildcard": {isPublic + wild + routeYAML("other/all", younger, "host: wildcard.example.com, wildcardPolicy: Subdomain"),
			[]string{"!HostTakeover shop/web", "NewHost other/all"}, "would serve shop.example.com from Route other/all"},
		"a replacement is no takeover": {isPublic + public + ownBackend, nil, "1 to create, 0 to update, 1 to delete"},
		"two new Routes for one host": {gatewayYAML("a/web", "", shopHost) + gatewayYAML("b/web", "", shopHost),
			[]string{"!HostOwned b/web", "NewHost a/web"}, "belongs to another team"},
		"no router": {routerYAML("default", "routeSelector: {matchLabels: {a: b}}") + public, []string{"!NoRouter shop/web"}, "no router selects it"},
		"no router by namespace": {routerYAML("default", "namespaceSelector: {matchLabels: {a: b}}") + namespaceYAML("istio-system", "") + public,
			[]string{"!NoRouter shop/web"}, ""},
		"a Namespace that is missing": {routerYAML("default", "namespaceSelector: {matchLabels: {a: b}}") + public, []string{"NewHost shop/web"}, "assumed to match"},
		"no IngressController":        {gatewayYAML("shop/web", "", "*.example.com"), []string{"!NotAdmitted shop/web"}, "assumes one router with default settings"},
		"none named default":          {routerYAML("other", "") + public, []string{"NewHost shop/web"}, "no IngressController is named default"},
	} {
		t.Run(name, func(t *testing.T) {
			equal(t, c.want, findingTypes(planOf(t, c.input)))
			ior(c.input, "plan", "-f", "-").expect(t, 0, c.text)
		})
	}
}

func TestFailOnAndAllow(t *testing.T) {
	input := twoRouters + stored(t, gatewayYAML("shop/web", "", shopHost)) + gatewayYAML("shop/web", private, shopHost) + routeYAML("other/web", younger, "host: "+shopHost)
	for args, c := range map[string]struct {
		code int
		text string
	}{
		"--check":                               {1, "failing --check: 2"},
		"--check --allow RouterMove=shop/web":   {1, "enters router private (allowed)"},
		"--check --allow RouterMove=other/web":  {1, "--allow RouterMove=other/web matches no finding"},
		"--check --allow HostTakeover=shop/web": {1, "fail --check: 1 (RouterMove=shop/web)"},
		"--check --allow RouterMove=istio-system/shop-web-951623a26f8b3388":  {1, "enters router private (allowed)"},
		"--check --allow NewHost=shop/web":                                   {1, "failing --check: 2"},
		"--check --fail-on HostTakeover,newhost":                             {1, "failing --check: 3"},
		"--check --fail-on IORDisabled":                                      {1, "failing --check: 2"},
		"--check --allow RouterMove=shop/web,HostTakeover=shop/web":          {0, ""},
		"--check --allow RouterMove=shop/web --allow HostTakeover=other/web": {0, ""},
		"--fail-on HostTakeover":                                             {0, "only with --check"},
		"--fail-on Takeover":                                                 {2, "choose from BackendAmbiguous"},
		"--fail-on=":                                                         {2, "--fail-on is empty"},
		"--allow RouterMove":                                                 {2, "is not TYPE=NAMESPACE/NAME"},
		"--allow RouterMove=web":                                             {2, "is not TYPE=NAMESPACE/NAME"},
		"--allow RouterMoved=shop/web":                                       {2, "no type of finding"},
		"--tracking-label=example.com/*":                                     {2, "not a label key"},
	} {
		t.Run(args, func(t *testing.T) {
			ior(input, append([]string{"plan", "-f", "-"}, strings.Fields(args)...)...).expect(t, c.code, c.text)
		})
	}
}

func TestTrackingFindings(t *testing.T) {
	// stock returns a Gateway, and its Route with every key copied.
	stock := func(metadata string) string {
		gateway := gatewayYAML("shop/web", metadata, shopHost)
		return gateway + stored(t, gateway, "--policy", writeFile(t, "p.yaml",
			"{copyLabels: {include: ['*', app.kubernetes.io/instance]}, copyAnnotations: {include: ['*', argocd.argoproj.io/tracking-id]}}"))
	}
	custom, byAnnotation := stock("labels: {example.com/app: shop}"), stock("annotations: {argocd.argoproj.io/tracking-id: x}")
	equal(t, nil, findings(t, custom))
	equal(t, []string{
		"!TrackingKey: would carry example.com/app, so the tool that tracks by it can prune it; add the key to the policy's exclude",
		"PrunableToday: carries example.com/app, so the tool that tracks by it can prune it",
	}, findings(t, custom, "--tracking-label", "example.com/app"))
	equal(t, []string{"PrunableToday shop/web"},
		findingTypes(planOf(t, custom, "--tracking-label", "example.com/app", "--policy", writeFile(t, "p.yaml", "exclude: [example.com/app]"))))

	equal(t, 1, planOf(t, byAnnotation).Summary.Update)
	equal(t, nil, findings(t, byAnnotation))
	equal(t, []string{"!TrackingKey: would carry argocd.argoproj.io/tracking-id, so Argo CD can show it in the application, but does not prune it"},
		findings(t, byAnnotation, "--policy", writeFile(t, "p.yaml", "copyAnnotations: {include: [argocd.argoproj.io/tracking-id]}")))

	byLabel := stock("labels: {app.kubernetes.io/instance: shop}")
	equal(t, []string{"PrunableToday shop/web"}, findingTypes(planOf(t, byLabel, "--tracking-label", "app.kubernetes.io/instance")))
	equal(t, nil, findings(t, strings.Replace(byLabel, "generated-by: ior", "generated-by: released", 1)))
}

func TestLostOnUpgrade(t *testing.T) {
	labelled := routeYAML("shop/web-x7k2p", private+`, ownerReferences: [{apiVersion: networking.k8s.io/v1, kind: Ingress, name: web, uid: u1, controller: true}],
 managedFields: [{manager: kubectl-label, operation: Update, fieldsV1: {"f:metadata": {"f:labels": {"f:router": {}}}}}]`, "host: "+shopHost)
	equal(t, []string{
		"!KeyConflict: label router stays on Route shop/web-x7k2p, where it can decide the routers; the Ingress lacks it, " +
			"and it is not known whether the Ingress once had it; put it on the Ingress, or remove it from the Route",
		"LostOnUpgrade: OpenShift 4.21 will remove label router, which Ingress shop/web lacks, so that the Route " +
			"leaves router private and enters router default; to keep a label, put it on the Ingress",
	}, findings(t, twoRouters+labelled+ingressYAML("shop/web", optIn, shopHost)))
	equal(t, nil, findings(t, twoRouters+labelled+ingressYAML("shop/web", optIn+private, shopHost)))
	equal(t, nil, findings(t, twoRouters+labelled+ingressYAML("shop/web", "", shopHost)))
}

func TestPlanWithRouters(t *testing.T) {
	hidden := gatewayYAML("shop/web", private, shopHost)
	input, policy := twoRouters+hidden+stored(t, hidden), writeFile(t, "p.yaml", "exclude: [router]")
	equal(t, []string{"!RouterMove shop/web", "NewHost shop/web"}, findingTypes(planOf(t, input, "--policy", policy, "--routers=false")))
	held := planOf(t, input, "--policy", policy)
	equal(t, []string{"!ExposureHeld shop/web"}, findingTypes(held))
	equal(t, simulate.Held, held.Routes[0].Labels[0].State)

	stale := input + "status: {ingress: [{routerName: default}, {routerName: private}, {routerName: unknown}]}\n"
	equal(t, route.Unchanged, planOf(t, stale, "--routers=false").Routes[0].Action)
	pruned := planOf(t, stale).Routes[0]
	equal(t, route.CauseStaleStatus, pruned.Cause)
	equal(t, []string{"status.ingress"}, pruned.OtherChanges)
	equal(t, `{"ingress":[{"routerName":"private"},{"routerName":"unknown"}]}`, strings.Join(strings.Fields(string(pruned.Result.Status)), ""))
}

func TestWhatBecomesOfAnnotations(t *testing.T) {
	before := gatewayYAML("shop/web", "annotations: {old: a, timeout: 1s, allowlist: a}", shopHost)
	after := gatewayYAML("shop/web", "labels: {cost: a}, annotations: {timeout: 2s, allowlist: a, own: a, argocd.argoproj.io/tracking-id: a, "+
		"maistra.io/exclude-annotations: 'own,maistra.io/*', maistra.io/exclude-labels: 'co*'}", shopHost)
	input := after + strings.Replace(stored(t, before), "  annotations:\n", "  annotations:\n    theirs: a\n", 1)
	policy := writeFile(t, "p.yaml", "copyAnnotations: {exclude: [allowlist, unused]}")
	for _, command := range []string{"plan", "explain " + shopHost} {
		r := ior(input, append(strings.Fields(command), "-f", "-", "--policy", policy)...)
		r.stdout = strings.Join(strings.Fields(r.stdout), " ")
		r.expect(t, 0,
			"cost=a withheld: matches co* in the Gateway's maistra.io/exclude-labels",
			"- annotation allowlist removed: matches exclude allowlist",
			"annotation argocd.argoproj.io/tracking-id withheld: tracking key of Argo CD",
			"- annotation old removed: no longer on the source",
			"annotation own withheld: matches own in the Gateway's maistra.io/exclude-annotations",
			"annotation theirs added by someone else", "~ annotation timeout copied")
	}
	equal(t, []string{`UnusedPattern: copyAnnotations.exclude[1] "unused" matches no annotation of any Gateway`}, findings(t, input, "--policy", policy))
	ior(input, "plan", "-f", "-", "--policy", writeFile(t, "p.yaml", "copyAnnotations: {enabled: false}")).expect(t, 0, "copyAnnotations is disabled")
}

func TestAGatewayThatDoesNotDecode(t *testing.T) {
	good := gatewayYAML("shop/web", "uid: u1", shopHost)
	bad := strings.Replace(good, "number: 80", "number: -1", 1)
	dump := bad + stored(t, good) + gatewayYAML("other/web", "", "other.example.com")
	ior(dump, "plan", "-f", "-").expect(t, 0, "InvalidGateway: Gateway shop/web", "1 to create, 0 to update, 0 to delete, 1 unchanged")
	ior(dump, "plan", "-f", "-", "--check").expect(t, 1)
	ior(dump, "plan", "-f", "-", "--check", "--allow", "InvalidGateway=shop/web").expect(t, 0)
	ior(bad, "explain", "gateway/web", "-f", "-").expect(t, 1, "InvalidGateway", "port.number")
	// One that was written by hand is a fault in the input.
	ior(strings.Replace(bad, "uid: u1", "", 1), "plan", "-f", "-").expect(t, 2, `Gateway "web"`, "port.number")
}

// Both Gateways want the name a-b-c-<hash>. Gateways are planned in batches, so this
// tries them in one batch, and with enough hosts between them to end it.
func TestTheFirstGatewayGetsANameThatTwoWant(t *testing.T) {
	for _, between := range []int{0, 3000} {
		hosts := make([]string, between)
		for i := range hosts {
			hosts[i] = fmt.Sprintf("h%d.example.com", i)
		}
		report := planOf(t, gatewayYAML("a-b/c", "", shopHost)+gatewayYAML("a/b-c", "", shopHost)+gatewayYAML("a/other", "", hosts...))
		equal(t, between+1, report.Summary.Create)
		equal(t, "Gateway a/b-c", report.Routes[0].Source.String())
		equal(t, "!HostOwned a-b/c", findingTypes(report)[0])
	}
}
