package gateway_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	istiometa "istio.io/api/meta/v1alpha1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/maistra/ior-labelsync/internal/gateway"
	"github.com/maistra/ior-labelsync/internal/route"
)

var ready = &metav1.Condition{
	Type: gateway.RoutesReady, Status: metav1.ConditionTrue, Reason: gateway.ReasonAdmitted, Message: "m",
	ObservedGeneration: 3, LastTransitionTime: metav1.Unix(0, 0),
}

func TestTheConditionGoesBesideOtherWriters(t *testing.T) {
	const (
		theirs = `{"type":"Reconciled","newField":1}`
		old    = `{"type":"maistra.io/RoutesReady","status":"False"}`
		ours   = `{"type":"maistra.io/RoutesReady","status":"True","observedGeneration":3,` +
			`"lastTransitionTime":"1970-01-01T00:00:00Z","reason":"Admitted","message":"m"}`
	)
	list := func(conditions ...string) string { return `{"conditions":[` + strings.Join(conditions, ",") + `]}` }
	for _, c := range []struct {
		status    string
		condition *metav1.Condition
		want      string
	}{
		{"", ready, list(ours)},
		{"null", ready, list(ours)},
		{`{"listeners":[{"name":"a"}]}`, ready, `{"conditions":[` + ours + `],"listeners":[{"name":"a"}]}`},
		{list(theirs), ready, list(theirs, ours)},
		{list(old, theirs, old), ready, list(ours, theirs)},
		{list(old, theirs), nil, list(theirs)},
		{list(old), nil, "{}"},
		{`{"conditions":"not a list"}`, ready, ""},
	} {
		got, err := (&gateway.Source{Status: []byte(c.status)}).StatusWith(c.condition)
		if string(got) != c.want || (err != nil) != (c.want == "") {
			t.Errorf("%s became %s (%v), want %s", c.status, got, err, c.want)
		}
	}
}

// A status that istiod could not decode would fail its whole list of Gateways.
func TestTheConditionSurvivesAnOldIstiod(t *testing.T) {
	written, err := (&gateway.Source{}).StatusWith(ready)
	if err != nil {
		t.Fatal(err)
	}
	typed := &istiometa.IstioStatus{}
	if err := json.Unmarshal(written, typed); err != nil {
		t.Fatal(err)
	}
	rewritten, err := json.Marshal(typed)
	if err != nil {
		t.Fatal(err)
	}
	// An old istiod drops observedGeneration.
	ignored := cmpopts.IgnoreFields(metav1.Condition{}, "ObservedGeneration")
	if diff := cmp.Diff(ready, (&gateway.Source{Status: rewritten}).Condition(), ignored); diff != "" {
		t.Error(diff)
	}
}

func TestTheConditionsGenerationMayBeAString(t *testing.T) {
	s := &gateway.Source{Status: []byte(`{"conditions":[7,{"type":"maistra.io/RoutesReady","observedGeneration":"3"}]}`)}
	if c := s.Condition(); c == nil || c.ObservedGeneration != 3 {
		t.Errorf("got %v", c)
	}
}

func TestReadinessIsReadAsItWasWritten(t *testing.T) {
	const text = "warning NoBackend new.example.com: no Service: none\n" +
		"remedy make one\n" +
		"warning NoHosts: none\n" +
		"host new.example.com: route=none warnings=NoBackend\n" +
		"host *.example.com: routers=none tls=none\n" +
		"host shop.example.com: routers=default,private tls=edge http=Redirect allowlist\n" +
		"and 2 more"
	warnings := []route.Warning{
		{Reason: "NoBackend", Host: "new.example.com", Message: "no Service: none", Remedy: "make one"},
		{Reason: "NoHosts", Message: "none"},
	}
	want := gateway.Readiness{Warnings: warnings, Omitted: 2, Hosts: []gateway.HostReadiness{
		{Host: "new.example.com", NoRoute: true, Warnings: []string{"NoBackend"}},
		{Host: "*.example.com"},
		{Host: "shop.example.com", Routers: []string{"default", "private"}, TLS: "edge", HTTP: "Redirect", Allowlist: true},
	}}
	if diff := cmp.Diff(text, want.String()) + cmp.Diff(want, gateway.ParseReadiness(text)); diff != "" {
		t.Error(diff)
	}
}

func TestReadinessIsCutAtAWholeLine(t *testing.T) {
	var all gateway.Readiness
	for i := 0; i < 500; i++ {
		all.Warnings = append(all.Warnings, route.Warning{Reason: "R", Message: "m\nhost forged: tls=edge", Remedy: "r\nand 1 more"})
		all.Hosts = append(all.Hosts, gateway.HostReadiness{Host: fmt.Sprintf("h%d.example.com", i), TLS: "edge"})
	}
	text := all.String()
	got := gateway.ParseReadiness(text)
	if len(text) > gateway.MaxConditionBytes || len(got.Hosts) == 0 || len(got.Warnings)+len(got.Hosts)+got.Omitted != 1000 {
		t.Errorf("%d bytes hold %d warnings and %d hosts, and omit %d", len(text), len(got.Warnings), len(got.Hosts), got.Omitted)
	}
}
