package simulate

import (
	"encoding/json"
	"fmt"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/yaml"

	"github.com/maistra/ior-labelsync/internal/route"
	"github.com/maistra/ior-labelsync/internal/routers"
)

func newRoute(t testing.TB, namespace, name, spec string) *route.Route {
	t.Helper()
	raw, err := yaml.YAMLToJSON([]byte("{" + spec + "}"))
	if err != nil {
		t.Fatal(err)
	}
	return &route.Route{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}, Spec: raw}
}

func oneRouter(wildcards, interNamespace bool) *routers.Set {
	router := routers.Default()
	router.AllowsWildcards, router.AllowsInterNamespace, router.Domain = wildcards, interNamespace, "apps.test"
	return &routers.Set{Routers: map[string]routers.Router{"default": router}}
}

func TestTheYoungestRoute(t *testing.T) {
	const (
		host        = "host: a.d.test"
		wildcard    = "host: wildcard.d.test, wildcardPolicy: Subdomain"
		edge        = host + ", path: /x, tls: {termination: edge}"
		passthrough = host + ", tls: {termination: passthrough}"
	)
	strict, open, wild, wildOpen := oneRouter(false, false), oneRouter(false, true), oneRouter(true, false), oneRouter(true, true)
	for name, c := range map[string]struct {
		set *routers.Set
		// routes holds a namespace and a spec for each Route, oldest first. They are named r0, r1 and so on.
		routes []string
		rule   Rule
		holder string
	}{
		"the same host":                      {strict, []string{"a", host, "a", host}, SamePath, "r0"},
		"another path":                       {strict, []string{"a", host, "a", host + ", path: /x"}, 0, ""},
		"a path from another namespace":      {strict, []string{"a", host, "b", host + ", path: /x"}, OtherNamespace, "r0"},
		"that, where it is allowed":          {open, []string{"a", host, "b", host + ", path: /x"}, 0, ""},
		"TLS after passthrough":              {strict, []string{"a", passthrough, "a", edge}, Passthrough, "r0"},
		"passthrough after TLS":              {open, []string{"a", edge, "b", passthrough}, Passthrough, "r0"},
		"a plain path after passthrough":     {strict, []string{"a", passthrough, "a", host + ", path: /x"}, 0, ""},
		"a wildcard":                         {strict, []string{"a", wildcard}, NoWildcards, ""},
		"a rejected wildcard claims nothing": {strict, []string{"a", wildcard, "b", "host: wildcard.d.test"}, 0, ""},
		"a host under our wildcard":          {wild, []string{"a", wildcard, "a", host}, 0, ""},
		"a host under their wildcard":        {wild, []string{"a", wildcard, "b", host}, OtherNamespace, "r0"},
		"a host two levels under it":         {wild, []string{"a", wildcard, "b", "host: x.a.d.test"}, 0, ""},
		"a wildcard over their host":         {wild, []string{"a", host, "a", "host: b.d.test", "b", "host: c.d.test", "a", wildcard}, OtherNamespace, "r2"},
		"two wildcards":                      {wildOpen, []string{"a", wildcard, "b", host + ", wildcardPolicy: Subdomain"}, SamePath, "r0"},
		"a loser of the second stage":        {wild, []string{"a", edge, "a", passthrough, "a", host}, SamePath, "r1"},
		"that, without a first stage":        {strict, []string{"a", edge, "a", passthrough, "a", host}, 0, ""},
		"a subdomain":                        {strict, []string{"a", "host: shop.apps.test", "b", "subdomain: shop"}, OtherNamespace, "r0"},
		"a host overrides a subdomain":       {strict, []string{"a", "host: shop.apps.test", "b", host + ", subdomain: shop"}, 0, ""},
		"two generated hosts":                {strict, []string{"a", "", "a", ""}, 0, ""},
		"a generated host that is taken":     {strict, []string{"a", "host: r1-b.apps.test", "b", ""}, OtherNamespace, "r0"},
		"no DNS name":                        {strict, []string{"a", "host: A.test"}, InvalidHost, ""},
	} {
		t.Run(name, func(t *testing.T) {
			var routes []*route.Route
			for i := 0; i < len(c.routes); i += 2 {
				routes = append(routes, newRoute(t, c.routes[i], fmt.Sprint("r", i/2), c.routes[i+1]))
			}
			got := Predict(c.set, nil, routes)[routes[len(routes)-1].Key()][0]
			holder := ""
			if got.Holder != nil {
				holder = got.Holder.Name
			}
			if got.Rule != c.rule || holder != c.holder {
				t.Errorf("got rule %d and holder %q, want %d and %q", got.Rule, holder, c.rule, c.holder)
			}
		})
	}
}

func TestWhichRouteIsOlder(t *testing.T) {
	aged := func(name string, second int64, uid types.UID) *route.Route {
		r := newRoute(t, "a", name, "host: a.test")
		if r.UID = uid; second > 0 {
			r.CreationTimestamp = metav1.NewTime(time.Unix(second, 0))
		}
		return r
	}
	oldestFirst := []*route.Route{aged("z", 1, "9"), aged("y", 2, "1"), aged("x", 2, "2"), aged("manifest", 0, "")}
	created := aged("created", 0, "")
	for i, want := range oldestFirst {
		var existing []*route.Route
		for _, r := range oldestFirst[i:] {
			existing = append([]*route.Route{r}, existing...)
		}
		if got := Predict(oneRouter(false, false), existing, []*route.Route{created})[created.Key()][0].Holder; got != want {
			t.Errorf("%s should hold the host, not %v", want.Name, got)
		}
	}
}

func TestEachRouterHasItsOwnSubdomain(t *testing.T) {
	set := oneRouter(false, false)
	set.Routers["private"] = routers.Default()
	r := newRoute(t, "a", "r", "subdomain: shop")
	var got []string
	for _, v := range Predict(set, []*route.Route{r}, nil)[r.Key()] {
		got = append(got, fmt.Sprint(v.Router, " ", v.Address, " ", v.Outcome()))
	}
	if diff := cmp.Diff([]string{"default shop.apps.test Admitted", "private shop.<domain> Admitted"}, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

// BenchmarkPredict has every Route claim a path of one host, or a host of one domain.
func BenchmarkPredict(b *testing.B) {
	for _, n := range []int{2000, 20000} {
		var routes []*route.Route
		for i := 0; i < n; i++ {
			spec := fmt.Sprintf(`{"host": "h%d.d.test", "path": "/%d"}`, i%2*i, i)
			routes = append(routes, &route.Route{ObjectMeta: metav1.ObjectMeta{Namespace: "a", Name: fmt.Sprint(i)}, Spec: json.RawMessage(spec)})
		}
		b.Run(fmt.Sprint(n, "Routes"), func(b *testing.B) {
			for i := 0; i < b.N; i++ {
				Predict(oneRouter(true, false), routes, nil)
			}
		})
	}
}
