package main

import (
	"context"
	"encoding/json"
	"fmt"
	"math/rand"
	"net/http"
	"strings"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/maistra/ior-labelsync/cmd/ior/internal/input"
	"github.com/maistra/ior-labelsync/cmd/ior/internal/report"
	"github.com/maistra/ior-labelsync/cmd/ior/internal/simulate"
	"github.com/maistra/ior-labelsync/internal/controller"
	"github.com/maistra/ior-labelsync/internal/fakeapi"
	"github.com/maistra/ior-labelsync/internal/gateway"
	"github.com/maistra/ior-labelsync/internal/kube"
	"github.com/maistra/ior-labelsync/internal/route"
	"github.com/maistra/ior-labelsync/internal/routers"
	"github.com/maistra/ior-labelsync/internal/scope"
)

var servedKinds = map[string]schema.GroupVersionResource{
	"Gateway": gateway.IstioResource, "Route": route.Resource, "Service": kube.Services, "Pod": kube.Pods,
	"Namespace": kube.Namespaces, "ConfigMap": kube.ConfigMaps, "IngressController": routers.Resource,
}

// fakeCluster has two routers and a shared ingress gateway. Use it under fakeapi.Run.
type fakeCluster struct {
	*fakeapi.API
	t     *testing.T
	scope scope.Scope
}

func newFakeCluster(t *testing.T) fakeCluster {
	s, err := scope.Parse(scope.Flags{Controllers: []string{"gateway"}, AllNamespaces: true, Routers: true})
	if err != nil {
		t.Fatal(err)
	}
	c := fakeCluster{API: fakeapi.New(t, servedKinds), t: t, scope: s}
	c.Apply(readFile(t, "testdata/stock-routes/backend.yaml") + twoRouters)
	return c
}

func (c fakeCluster) simulate(reader input.Cluster) *simulate.Run {
	c.t.Helper()
	if reader.StoreNamespace = input.DeployNamespace; reader.Config == nil {
		reader.Config = c.REST()
	}
	objects, err := reader.Read(context.Background(), c.scope)
	if err != nil {
		c.t.Fatal(err)
	}
	planned, err := simulate.New(simulate.Input{Objects: objects, Diagnosis: reader.Diagnosis})
	if err != nil {
		c.t.Fatal(err)
	}
	return planned
}

func (c fakeCluster) plan() report.Report {
	c.t.Helper()
	result, err := report.Build(c.simulate(input.Cluster{}), report.Options{Trackers: simulate.KnownTrackers()})
	if err != nil {
		c.t.Fatal(err)
	}
	return result
}

func (c fakeCluster) dump() (text string) {
	for kind := range servedKinds {
		for _, object := range c.List(kind) {
			doc, _ := json.Marshal(object.Object) // it was read from JSON
			text += "---\n" + string(doc) + "\n"
		}
	}
	return text
}

// reconcile runs the controller until every grace is over.
func (c fakeCluster) reconcile() {
	must := func(err error) {
		if err != nil {
			c.t.Fatal(err)
		}
	}
	o := c.Observe()
	wiring, err := controller.NewWiring(controller.WiringConfig{
		REST: c.REST(), Log: o.Log, Metrics: o.Metrics, Workers: 1, StoreNamespace: input.DeployNamespace, Scope: c.scope,
	})
	must(err)
	options, err := wiring.Options(nil)
	must(err)
	gateways, err := wiring.New(controller.Istio, options)
	must(err)
	wiring.SetNamespaces(c.scope.Namespaces)

	defer o.Lead(wiring.Run)()
	defer o.Lead(gateways.Run)()
	time.Sleep(7 * time.Minute)
}

// edit makes one random change, as a team or an administrator would, and returns what it did.
func (c fakeCluster) edit(random *rand.Rand) string {
	pick := func(options ...string) string { return options[random.Intn(len(options))] }
	namespace, name, routes := pick("shop", "blog"), pick("web", "admin"), c.List("Route")
	// No host has three Gateways, since two that wait for it would race when the third lets it go.
	hosts := map[string]string{"shop/web": "a b *", "shop/admin": "b c", "blog/web": "a d", "blog/admin": "c d *"}[namespace+"/"+name]
	host := func() string { return pick(strings.Fields(hosts)...) + ".example.com" }
	var text string
	switch n := random.Intn(10); {
	case n == 0 && c.Get("Gateway", namespace, name) != nil:
		c.Delete("Gateway", namespace, name)
		return "deleted Gateway " + namespace + "/" + name
	case n == 1 && len(routes) > 0:
		r := routes[random.Intn(len(routes))]
		c.Delete("Route", r.GetNamespace(), r.GetName())
		return "deleted Route " + r.GetName()
	case n <= 3 && len(routes) > 0:
		r := &routes[random.Intn(len(routes))]
		if random.Intn(2) == 0 {
			r.SetLabels(labels.Merge(r.GetLabels(), labels.Set{"router": "private"}))
		} else {
			r.SetAnnotations(labels.Merge(r.GetAnnotations(), labels.Set{route.AllowlistAnnotation: "10.1.0.0/16"}))
		}
		c.Put(r)
		return fmt.Sprint("edited Route ", r.GetName(), r.GetLabels(), r.GetAnnotations())
	case n == 4:
		text = rulesYAML("hosts: ['" + host() + "'], " + pick("labels: {router: private}", "allowlist: [10.0.0.0/9]", "routers: [private]", "owners: [shop, blog]"))
	default:
		metadata := pick("", private, "labels: {team: a}", allowlist("10.0.0.0/8,192.0.2.7"))
		text = serversYAML(namespace+"/"+name, metadata, strings.Fields(pick("http", "https", "http https", "redirect https"))...)
		text = strings.ReplaceAll(text, shopHost, "'"+host()+"'"+pick("", ", '"+host()+"'"))
	}
	c.Apply(text)
	return text
}

// written returns what the controller decides of a Route.
func written(r *route.Route) string {
	keys := labels.Merge(r.Labels, r.Annotations)
	delete(keys, route.GatewayVersionLabel)
	// The controller notes which guards a host's Routes share in a later write, once it has seen them all.
	delete(keys, route.SharedGuardsAnnotation)
	spec, _ := json.Marshal(route.SpecOf(r)) // it holds only strings and numbers
	return keys.String() + " " + string(spec)
}

// resultOf returns the Routes that a plan leaves, by name.
func resultOf(plan report.Report) map[string]string {
	routes := map[string]string{}
	for _, r := range plan.Routes {
		if r.Result == nil {
			delete(routes, r.Name)
		} else {
			routes[r.Name] = written(r.Result)
		}
	}
	return routes
}

func TestAPlanOfAClusterAndOfItsDumpIsWhatTheControllerWrites(t *testing.T) {
	// In the last two, a Gateway drops a host whose guard has lost its rule.
	for _, seed := range []int64{0, 1, 2, 3, 4, 5, 20, 63} {
		random := rand.New(rand.NewSource(seed))
		fakeapi.Subtest(t, fmt.Sprint("seed ", seed), func(t *testing.T) {
			c, writes := newFakeCluster(t), 0
			for step := 0; step < 15 && !t.Failed(); step++ {
				t.Log(c.edit(random))
				live, dumped := c.plan(), planOf(t, c.dump(), "--all-namespaces", "--controllers=gateway")
				equal(t, resultOf(live), resultOf(dumped))
				equal(t, live.Summary.Create+live.Summary.Update+live.Summary.Delete, dumped.Summary.Create+dumped.Summary.Update+dumped.Summary.Delete)
				equal(t, decisions(live), decisions(dumped))
				writes += len(live.Routes) - live.Summary.Unchanged

				c.reconcile()
				routes := map[string]string{}
				for _, object := range c.List("Route") {
					r, err := route.FromUnstructured(&unstructured.Unstructured{Object: object.Object})
					if err != nil {
						t.Fatal(err)
					}
					routes[r.Name] = written(r)
				}
				equal(t, resultOf(live), routes)
			}
			if writes == 0 {
				t.Error("no edit needed a write")
			}
		})
	}
}

// decisions leaves out NotServed, since only a cluster shows that a kind of object is absent.
func decisions(plan report.Report) []string {
	return kube.Filter(findingTypes(plan), func(finding string) bool { return !strings.HasPrefix(finding, "!"+report.NotServed) })
}

func TestWhatACallerMayNotReadIsNoGoodNews(t *testing.T) {
	forbidden := apierrors.NewForbidden(schema.GroupResource{}, "", nil)
	for call, want := range map[string]string{
		"get configmaps":  "the host rules are not known: you may not read ConfigMap ior-system/ior-host-rules",
		"list configmaps": "the guards that hosts had before are not known",
		"none":            "the host rules are not known: ConfigMap ior-system/ior-host-rules is invalid",
	} {
		call, want := call, want
		fakeapi.Subtest(t, call, func(t *testing.T) {
			c := newFakeCluster(t)
			c.Apply(gatewayYAML("shop/web", "", shopHost) + rulesYAML(map[bool]string{true: "host: [a]", false: "hosts: [a]"}[call == "none"]))
			c.Fail(call, forbidden)
			var unjudged []string
			for _, f := range c.plan().Findings {
				if f.Type == report.Unjudged && f.FailsCheck {
					unjudged = append(unjudged, f.Message)
				}
			}
			if len(unjudged) != 1 || !strings.HasPrefix(unjudged[0], want) {
				t.Errorf("got %q, want %q", unjudged, want)
			}
			var out strings.Builder
			if _, err := report.WriteHostRules(&out, c.simulate(input.Cluster{})); err == nil || out.Len() > 0 {
				t.Errorf("the export gave %v and:\n%s", err, &out)
			}
		})
	}
	fakeapi.Subtest(t, "list", func(t *testing.T) {
		c := newFakeCluster(t)
		c.Apply(gatewayYAML("shop/web", "", shopHost))
		c.reconcile()
		config := c.REST()
		config.Transport = onlyInShop{config.Transport}
		_, err := report.List(c.simulate(input.Cluster{Config: config, Diagnosis: true, RoutesOnly: true, Home: "shop"}), "")
		if err == nil || !strings.Contains(err.Error(), "you may not list Routes everywhere") {
			t.Errorf("got %v", err)
		}
	})
}

// onlyInShop gives a developer's rights.
type onlyInShop struct{ http.RoundTripper }

func (o onlyInShop) RoundTrip(r *http.Request) (*http.Response, error) {
	if !strings.Contains(r.URL.Path, "/namespaces/shop/") {
		return &http.Response{StatusCode: http.StatusForbidden, Body: http.NoBody}, nil
	}
	return o.RoundTripper.RoundTrip(r)
}
