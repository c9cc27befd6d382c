package simulate

import (
	"encoding/json"
	"fmt"
	"strings"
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
		cause  string
		holder string
	}{
		"the same host":                      {strict, []string{"a", host, "a", host}, samePath, "r0"},
		"another path":                       {strict, []string{"a", host, "a", host + ", path: /x"}, "", ""},
		"a path from another namespace":      {strict, []string{"a", host, "b", host + ", path: /x"}, otherNamespace, "r0"},
		"that, where it is allowed":          {open, []string{"a", host, "b", host + ", path: /x"}, "", ""},
		"TLS after passthrough":              {strict, []string{"a", passthrough, "a", edge}, besidePassthrough, "r0"},
		"passthrough after TLS":              {open, []string{"a", edge, "b", passthrough}, besidePassthrough, "r0"},
		"a plain path after passthrough":     {strict, []string{"a", passthrough, "a", host + ", path: /x"}, "", ""},
		"a wildcard":                         {strict, []string{"a", wildcard}, noWildcards, ""},
		"a rejected wildcard claims nothing": {strict, []string{"a", wildcard, "b", "host: wildcard.d.test"}, "", ""},
		"a host under our wildcard":          {wild, []string{"a", wildcard, "a", host}, "", ""},
		"a host under their wildcard":        {wild, []string{"a", wildcard, "b", host}, otherNamespace, "r0"},
		"a host two levels under it":         {wild, []string{"a", wildcard, "b", "host: x.a.d.test"}, "", ""},
		"a wildcard over their host":         {wild, []string{"a", host, "a", "host: b.d.test", "b", "host: c.d.test", "a", wildcard}, otherNamespace, "r2"},
		"two wildcards":                      {wildOpen, []string{"a", wildcard, "b", host + ", wildcardPolicy: Subdomain"}, samePath, "r0"},
		"a loser of the second stage":        {wild, []string{"a", edge, "a", passthrough, "a", host}, samePath, "r1"},
		"that, without a first stage":        {strict, []string{"a", edge, "a", passthrough, "a", host}, "", ""},
		"a subdomain":                        {strict, []string{"a", "host: shop.apps.test", "b", "subdomain: shop"}, otherNamespace, "r0"},
		"a host overrides a subdomain":       {strict, []string{"a", "host: shop.apps.test", "b", host + ", subdomain: shop"}, "", ""},
		"two generated hosts":                {strict, []string{"a", "", "a", ""}, "", ""},
		"a generated host that is taken":     {strict, []string{"a", "host: r1-b.apps.test", "b", ""}, otherNamespace, "r0"},
		"no DNS name":                        {strict, []string{"a", "host: A.test"}, invalidHost, ""},
	} {
		t.Run(name, func(t *testing.T) {
			var routes []*route.Route
			for i := 0; i < len(c.routes); i += 2 {
				routes = append(routes, newRoute(t, c.routes[i], fmt.Sprint("r", i/2), c.routes[i+1]))
			}
			got := predict(c.set, routes)[routes[len(routes)-1].Key()][0]
			holder, cause := "", got.Cause
			if got.Holder != nil {
				holder, cause = got.Holder.Name, strings.TrimPrefix(cause, "the older Route "+got.Holder.Key().String()+" ")
			}
			if cause != c.cause || holder != c.holder || got.Admits() != (c.cause == "") {
				t.Errorf("got %s with cause %q and holder %q, want %q and %q", got.Reason, cause, holder, c.cause, c.holder)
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
		state := &State{Routes: map[key]*route.Route{}, Routers: oneRouter(false, false)}
		state.create(created)
		for _, r := range oldestFirst[i:] {
			state.Routes[r.Key()] = r
		}
		if got := state.Verdicts()[created.Key()][0].Holder; got != want {
			t.Errorf("%s should hold the host, not %v", want.Name, got)
		}
	}
}

func TestEachRouterHasItsOwnSubdomain(t *testing.T) {
	set := oneRouter(false, false)
	set.Routers["private"] = routers.Default()
	r := newRoute(t, "a", "r", "subdomain: shop")
	var got []string
	for _, v := range predict(set, []*route.Route{r})[r.Key()] {
		got = append(got, fmt.Sprint(v.Router, " ", v.Address, " ", v.Reason))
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
				predict(oneRouter(true, false), routes)
			}
		})
	}
}
