package main

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/maistra/ior-labelsync/cmd/ior/internal/input"
	"github.com/maistra/ior-labelsync/cmd/ior/internal/report"
	"github.com/maistra/ior-labelsync/cmd/ior/internal/simulate"
	"github.com/maistra/ior-labelsync/internal/route"
	"github.com/maistra/ior-labelsync/internal/scope"
)

// backends returns "host service:port" for each resulting Route.
func backends(report report.Report) (lines []string) {
	for _, r := range report.Routes {
		spec := route.SpecOf(r.Result)
		lines = append(lines, fmt.Sprintf("%s %s:%s", r.Host, spec.To.Name, spec.Port.TargetPort.String()))
	}
	return lines
}

// Each file's first comment gives its right result.
func TestCases(t *testing.T) {
	const pears, usual = "pears.example.com ", "istio-ingressgateway:"
	newPears := []string{"NewHost orchard/pears"}
	cases := map[string]struct {
		backends, findings []string
		// texts are in the output, each as often as its count.
		texts map[string]int
	}{
		"custom-port.yaml": {backends: []string{pears + "front:https"}, findings: []string{"!NotServed orchard/pears", "NewHost orchard/pears", "PortMismatch orchard/pears"}},
		"host-claimed.yaml": {
			backends: []string{pears + usual + "http2", pears + usual + "https"},
			findings: []string{"!NotAdmitted orchard/plain", "!NotAdmitted orchard/secure"}, texts: map[string]int{"Route istio-system/by-hand holds": 2},
		},
		"internal-service-wins.yaml": {backends: []string{pears + "front:http2"}, findings: newPears},
		"json-documents.yaml": {
			backends: []string{pears + usual + "http2", "plums.example.com " + usual + "http2"}, findings: append(newPears, "NewHost orchard/plums"),
		},
		"null-host.yaml": {findings: []string{"!RouteRefused orchard/pears"}},
		"reencrypt-erased.yaml": {backends: []string{pears + usual + "https"}, findings: []string{"!NotServed orchard/pears"}, texts: map[string]int{
			`"termination": "reencrypt"`: 1, `"certificate": "CERT"`: 1, `"destinationCACertificate": "CA"`: 1, `"key": "REDACTED"`: 1, "KEY": 0, "spec.tls": 0,
		}},
		"server-on-target-port.yaml": {backends: []string{pears + "front:http"}, findings: newPears},
		"template.yaml":              {findings: []string{"!Unjudged"}, texts: map[string]int{"was skipped; pipe `oc process`": 2}},
		"two-control-planes.yaml":    {texts: map[string]int{`"policy": {}`: 3}},
		"wildcard-not-admitted.yaml": {
			backends: []string{"*." + pears + usual + "http2"}, findings: []string{"!NotAdmitted orchard/pears"}, texts: map[string]int{"WildcardsAllowed": 1},
		},
	}
	files, err := os.ReadDir("../../testdata/cases")
	if err != nil {
		t.Fatal(err)
	}
	names := sets.New[string]()
	for _, file := range files {
		names.Insert(file.Name())
	}
	equal(t, sets.KeySet(cases), names)

	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			input := readFile(t, "testdata/cases/"+name)
			report, r := planOf(t, input), ior(input, "plan", "-f", "-", "-o", "json")
			r.expect(t, 0)
			equal(t, c.backends, backends(report))
			equal(t, c.findings, findingTypes(report))
			for text, want := range c.texts {
				if got := strings.Count(r.stdout, text); got != want {
					t.Errorf("%q is there %d times, want %d:\n%s", text, got, want, r.stdout)
				}
			}
		})
	}
	t.Run("custom-port.yaml with the annotation", func(t *testing.T) {
		report := planOf(t, strings.Replace(readFile(t, "testdata/cases/custom-port.yaml"), "orchard}", "orchard, annotations: {maistra.io/target-port: tls-pears}}", 1))
		equal(t, []string{pears + "front:tls-pears"}, backends(report))
		equal(t, newPears, findingTypes(report))
	})
}

func TestThePredictionIsWhatRealRoutersSaid(t *testing.T) {
	const path = "testdata/router-admission/cluster.json"
	var want map[string]map[string]string
	if err := json.Unmarshal([]byte(readFile(t, "testdata/router-admission/admitted.json")), &want); err != nil {
		t.Fatal(err)
	}
	objects, err := input.FromFiles(input.Files{Paths: []string{"../../" + path}}, scope.Scope{})
	if err != nil {
		t.Fatal(err)
	}
	run, err := simulate.New(simulate.Input{Objects: objects})
	if err != nil {
		t.Fatal(err)
	}
	got, verdicts := map[string]map[string]string{}, 0
	for name, answers := range run.Before.Verdicts() {
		got[name.String()] = map[string]string{}
		for _, v := range answers {
			got[name.String()][v.Router] = v.Reason
			verdicts++
		}
	}
	equal(t, 400, verdicts)
	equal(t, want, got)

	// The report has those of the Gateways' Routes.
	report := planOf(t, readFile(t, path))
	if len(report.Routes) < 79 {
		t.Fatalf("the plan has %d Routes for 79 Gateways", len(report.Routes))
	}
	for _, r := range report.Routes {
		equal(t, want[r.Namespace+"/"+r.Name], r.Routers.Admission)
	}
}
