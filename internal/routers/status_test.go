package routers_test

import (
	"fmt"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/yaml"

	"github.com/maistra/ior-labelsync/internal/route"
	"github.com/maistra/ior-labelsync/internal/routers"
)

// only returns a Set with one router, named default. Namespace app has no label, and no other was read.
func only(t *testing.T, ingressController string) *routers.Set {
	t.Helper()
	doc, err := yaml.YAMLToJSON([]byte("{" + ingressController + "}"))
	if err != nil {
		t.Fatal(err)
	}
	router, err := routers.Parse(doc)
	if err != nil {
		t.Fatal(err)
	}
	return &routers.Set{Routers: map[string]routers.Router{"default": router}, NamespaceLabels: func(name string) (labels.Set, bool) { return nil, name == "app" }}
}

func private(namespace, entries string) []route.Change {
	r := &route.Route{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "r", Labels: labels.Set{"router": "private"}},
		Status:     []byte(`{"ingress":[` + entries + `]}`),
	}
	return []route.Change{{Action: route.Unchanged, Cause: route.CauseSync, Before: r, After: r}}
}

const (
	publicOnly  = "routeSelector: {matchLabels: {router: public}}"
	byNamespace = "spec: {namespaceSelector: {matchLabels: {zone: dmz}}}"
)

func TestAStatusEntryGoesOnlyIfItsRouterIsKnownToHaveLeft(t *testing.T) {
	const unknown = `{"routerName":"unknown","newField":1}`
	for name, c := range map[string]struct {
		router, namespace string
		removed           bool
	}{
		"it still selects the Route":  {"spec: {}", "app", false},
		"its spec does not":           {"spec: {" + publicOnly + "}", "app", true},
		"nor does its status":         {"spec: {" + publicOnly + "}, status: {" + publicOnly + "}", "app", true},
		"it has not rolled out":       {"spec: {" + publicOnly + "}, status: {routeSelector: {}}", "app", false},
		"its Pods have no selector":   {"spec: {" + publicOnly + "}, status: {availableReplicas: 2}", "app", false},
		"it is about to select it":    {"spec: {}, status: {" + publicOnly + "}", "app", false},
		"it selects other namespaces": {byNamespace, "app", true},
		"the namespace was not read":  {byNamespace, "unread", false},
	} {
		changes := only(t, c.router).PruneStatus(private(c.namespace, `{"routerName":"default"},`+unknown))
		want := `1 unchanged Sync {"ingress":[{"routerName":"default"},` + unknown + `]}`
		if c.removed {
			want = `1 update StaleStatus {"ingress":[` + unknown + `]}`
		}
		if got := fmt.Sprintf("%d %s %s %s", len(changes), changes[0].Action, changes[0].Cause, changes[0].After.Status); got != want {
			t.Errorf("%s: got %s", name, got)
		}
	}
}

func TestARejectionNamesNoOtherTenantsRoute(t *testing.T) {
	changes := private("app", `{"routerName":"default","conditions":[{"type":"Admitted","status":"False","reason":"HostAlreadyClaimed","message":"route rival has it"}]}`)
	warnings := (*routers.Set)(nil).Rejections(changes)
	if len(warnings) != 1 || !strings.Contains(warnings[0].Message, "HostAlreadyClaimed") || strings.Contains(warnings[0].Message, "rival") {
		t.Errorf("got %v", warnings)
	}
	if warnings := only(t, "spec: {"+publicOnly+"}").Rejections(changes); len(warnings) > 0 {
		t.Errorf("a router that the Route has left still counts: %v", warnings)
	}
}

func TestARejectionHasItsHostAndNoControlCharacter(t *testing.T) {
	changes := private("app", `{"routerName":"a\n","conditions":[{"type":"Admitted","status":"False","reason":"b\u001b","message":"c\r"}]}`)
	changes[0].After.Spec = []byte(`{"host":"wildcard.example.com","wildcardPolicy":"Subdomain"}`)
	want := route.Warning{
		Reason: route.ReasonNotAdmitted, Host: "*.example.com",
		Message: `Route app/r is not served by router "a\n" (b\x1b: c\r)`, Remedy: "`ior explain` says what to do",
	}
	if got := (*routers.Set)(nil).Rejections(changes); len(got) != 1 || got[0] != want {
		t.Errorf("got %#v", got)
	}
}
