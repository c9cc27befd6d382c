package planner_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	jsonpatch "github.com/evanphx/json-patch"
	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/yaml"

	"github.com/maistra/ior-labelsync/internal/gateway"
	"github.com/maistra/ior-labelsync/internal/kube"
	"github.com/maistra/ior-labelsync/internal/planner"
	"github.com/maistra/ior-labelsync/internal/policy"
	"github.com/maistra/ior-labelsync/internal/route"
	"github.com/maistra/ior-labelsync/internal/routers"
)

const (
	http      = "{hosts: [a.example.com], port: {number: 80, protocol: HTTP}}"
	https     = "{hosts: [a.example.com], port: {number: 443, protocol: HTTPS}, tls: {mode: SIMPLE}}"
	ingress   = "istio-system/ingress"
	usualSpec = "spec: {selector: {istio: ingressgateway}, ports: [{name: http2, port: 80, targetPort: 8080}, {name: https, port: 443, targetPort: 8443}]}"
)

// world is Gateway app/gw and its surroundings. Its texts are flow-style YAML.
// The zero value has one HTTP server, and the ingress gateway's Service as the only candidate.
type world struct {
	// name, if set, replaces app/gw.
	name, metadata, servers, selector string
	gone                              bool
	// A Service is "namespace/name", and perhaps a patch of the usual one after a space.
	candidates, idle, unselected  []string
	labelPolicy, annotationPolicy string
	// rules is the list of host rules, without its brackets.
	rules   string
	trusted []string
	// routers has the spec of each IngressController.
	routers map[string]string
	// host, if set, edits the first host, and unread covers hosts that cannot be known.
	host   func(*gateway.Host)
	unread []string
	// internal names the candidates whose Pods are those of an internal gateway.
	internal []string
}

// testCase makes Routes in one world, lets someone edit them, and plans them in the next.
type testCase struct {
	// before is nil to start with no Route.
	before *world
	// edit patches the Routes, and each of copies patches an extra copy of the first.
	edit   string
	copies []string
	// deleted has the Routes deleted after the edit.
	deleted bool
	// unseen puts the Routes in a namespace that cannot be seen.
	unseen bool
	// remembered leaves of the Routes only what a store has after a restart.
	remembered bool
	// longGone is remembered, for Routes that the store has seen go.
	longGone bool
	// stillWanted keeps the Gateway of before, if that of after is another.
	stillWanted bool
	after       world
	// want has a line for each write, and then the reason of each warning.
	want []string
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// patched applies a merge patch, written as YAML.
func patched[T any](t testing.TB, base *T, patch string) *T {
	t.Helper()
	original, err := json.Marshal(base)
	must(t, err)
	change, err := yaml.YAMLToJSON([]byte("{" + patch + "}"))
	must(t, err)
	merged, err := jsonpatch.MergePatch(original, change)
	must(t, err)
	result := new(T)
	must(t, json.Unmarshal(merged, result))
	return result
}

func services(t testing.TB, texts []string) (all []*corev1.Service) {
	for _, text := range texts {
		key, patch, _ := strings.Cut(text, " ")
		service := patched(t, patched(t, &corev1.Service{}, usualSpec), patch)
		service.Namespace, service.Name, _ = strings.Cut(key, "/")
		all = append(all, service)
	}
	return all
}

func (w world) input(t testing.TB) planner.Input {
	t.Helper()
	if w.servers == "" {
		w.servers = http
	}
	if w.candidates == nil {
		w.candidates = []string{ingress}
	}
	if w.selector == "" {
		w.selector = "istio: ingressgateway"
	}
	if w.name == "" {
		w.name = "app/gw"
	}
	var name types.NamespacedName
	name.Namespace, name.Name, _ = strings.Cut(w.name, "/")
	in := planner.Input{Gateway: name, Kind: route.Istio}
	in.Trusted = planner.Trusted(w.trusted, "")
	if !w.gone {
		in.Source = gateway.FromIstioDocument(patched(t, &kube.Document{}, fmt.Sprintf(
			"metadata: {namespace: %s, name: %s, resourceVersion: '1', %s}, spec: {selector: {%s}, servers: [%s]}",
			name.Namespace, name.Name, w.metadata, w.selector, w.servers)))
		in.Source.Unread.Hostnames = sets.New(w.unread...)
	}
	if w.host != nil {
		w.host(&in.Source.Hosts[0])
	}
	in.Services.Internal = sets.New[types.NamespacedName]()
	for _, service := range services(t, w.internal) {
		in.Services.Internal.Insert(kube.KeyOf(service))
	}
	in.Services.Candidates, in.Services.Idle, in.Services.Unselected = services(t, w.candidates), services(t, w.idle), services(t, w.unselected)
	var err error
	in.Policy, err = policy.Parse(w.labelPolicy)
	must(t, err)
	in.Policy, err = in.Policy.ParseAnnotations(w.annotationPolicy)
	must(t, err)
	in.Rules, err = policy.ParseHostRules(map[string]string{policy.HostRulesKey: "[" + w.rules + "]"})
	must(t, err)
	if w.routers != nil {
		in.Routers = &routers.Set{Routers: map[string]routers.Router{}, Incomplete: len(w.routers) == 0}
	}
	for name, spec := range w.routers {
		doc, err := yaml.YAMLToJSON([]byte("spec: {" + spec + "}"))
		must(t, err)
		in.Routers.Routers[name], err = routers.Parse(doc)
		must(t, err)
	}
	return in
}

// describe gives a write's action, and what the Route then has, less our own keys and the usual host.
func describe(change route.Change) string {
	r := change.Route()
	spec := route.SpecOf(r)
	words := []string{string(change.Action), route.ServiceOf(r).String()}
	if change.Action == route.Delete {
		return strings.Join(append(words, string(change.Cause)), " ")
	}
	if spec.Port != nil {
		words[1] += ":" + spec.Port.TargetPort.String()
	}
	words = append(words, spec.Path)
	if route.EditSpec(r.Spec).Has("httpHeaders") {
		words = append(words, "headers")
	}
	if spec.Host != "a.example.com" {
		words = append(words, "host="+spec.Host)
	}
	if tls := spec.TLS; tls != nil {
		words = append(words, string(tls.Termination), string(tls.InsecureEdgeTerminationPolicy), tls.Key)
	}
	others := func(prefix string, all map[string]string, isOwn func(string) bool) {
		set := labels.Set{}
		for key, value := range all {
			if !isOwn(key) {
				set[prefix+key] = fmt.Sprintf("%.40s", value)
			}
		}
		words = append(words, fmt.Sprintf("%.200s", set.String()))
	}
	others("", r.Labels, route.IsOwnLabel)
	others("@", r.Annotations, route.IsOwnAnnotation)
	return strings.Join(strings.Fields(strings.Join(words, " ")), " ")
}

func writes(plan route.Plan) (lines []string) {
	for _, change := range plan.Changes {
		if change.Action != route.Unchanged {
			lines = append(lines, describe(change))
		}
	}
	return lines
}

// cluster returns what there is before the world after is planned.
func (c testCase) cluster(t *testing.T) *cluster {
	cl := newCluster()
	if c.before == nil {
		return cl
	}
	if cl.sync(t, *c.before); len(cl.all()) == 0 {
		t.Fatal("the world before has no Route")
	}
	first := cl.all()[0]
	for i, r := range cl.all() {
		if r = cl.edit(t, r, c.edit); i == 0 {
			first = r
		}
	}
	for _, patch := range c.copies {
		copied := patched(t, first, patch)
		cl.routes.Put(copied.Key(), copied)
	}
	if c.remembered || c.longGone {
		earlier := *c.before
		earlier.labelPolicy, earlier.annotationPolicy, earlier.routers = c.after.labelPolicy, c.after.annotationPolicy, c.after.routers
		for _, m := range planner.Plan(cl.gather(t, earlier)).Memories {
			if m.KeyPair = nil; c.longGone {
				m.Gone = time.Unix(1, 0)
			}
			cl.memories = append(cl.memories, m)
		}
	}
	for _, r := range cl.all() {
		if c.deleted {
			cl.deleted = append(cl.deleted, r)
		}
		if c.deleted || c.remembered || c.longGone {
			cl.routes.Put(r.Key(), nil)
		}
	}
	if c.unseen {
		cl.unseen = first.Namespace
	}
	if !c.stillWanted {
		delete(cl.gateways, cl.in.Gateway)
	}
	return cl
}

// expect syncs a world, and checks the writes and warnings.
func (c *cluster) expect(t *testing.T, w world, want ...string) planner.Result {
	t.Helper()
	got, result := c.sync(t, w)
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s\nwarnings: %v", diff, result.Warnings)
	}
	return result
}

// run also checks, for every case, that the input is left as it was and that one plan is enough.
func run(t *testing.T, cases map[string]testCase) {
	for name, c := range cases {
		c := c
		t.Run(name, func(t *testing.T) {
			cl := c.cluster(t)
			given := cl.all()
			cl.expect(t, c.after, c.want...)
			if !cmp.Equal(c.cluster(t).all(), given) {
				t.Error("the planner modified a Route of its input")
			}
			if _, again := cl.sync(t, c.after); len(writes(again.Plan)) > 0 {
				t.Errorf("a second plan writes again: %q", writes(again.Plan))
			}
		})
	}
}
