package manifests

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/ext"
	"k8s.io/apimachinery/pkg/util/sets"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/yaml"
)

// healthOfReasons has each reason that the condition can have, under the health that it should give a Gateway.
var healthOfReasons = map[string]string{
	"Healthy":     "Admitted InternalGateway NoHosts NoBackend BackendAmbiguous",
	"Progressing": "Pending",
	"Degraded": "NoRouter NameTaken ServerShadowed InvalidAnnotationValue RouteRefused RouteContested MoveBlocked SpecConflict PortMismatch " +
		"RouteIgnored InvalidGateway RouteNotAdmitted ExposureHeld KeyConflict CertificateLost ReencryptUnserved HostNotAccepted HostsUnknown " +
		"RuleBroken HostOwned SideDoor InvalidAllowlist StoreFailed",
}

func TestEveryReasonHasAHealth(t *testing.T) {
	mapped := sets.New[string]()
	for _, reasons := range healthOfReasons {
		mapped.Insert(strings.Fields(reasons)...)
	}
	declared := sets.New[string]()
	for _, dir := range []string{"route", "gateway"} {
		files, err := filepath.Glob("../../internal/" + dir + "/*.go")
		must(t, err)
		for _, file := range files {
			text, err := os.ReadFile(file)
			must(t, err)
			for _, match := range regexp.MustCompile(`\bReason\w+ += "(\w+)"`).FindAllSubmatch(text, -1) {
				declared.Insert(string(match[1]))
			}
		}
	}
	equal(t, true, declared.HasAll("Admitted", "NoBackend"))
	equal(t, []string{}, sets.List(declared.Difference(mapped)))
}

// fluxHealth evaluates the expressions as Flux does, and returns the result in Argo CD's words.
// Flux goes on waiting after an error.
func fluxHealth(t *testing.T, gateway string) string {
	t.Helper()
	text, err := os.ReadFile(deploy + "/flux/health-checks.yaml")
	must(t, err)
	var patch struct {
		Spec struct {
			HealthCheckExprs []struct{ APIVersion, Current, Failed string }
		}
	}
	var object map[string]any
	env, err := cel.NewEnv(cel.CrossTypeNumericComparisons(true), cel.OptionalTypes(), ext.Strings())
	must(t, errors.Join(err, yaml.Unmarshal(text, &patch), utilyaml.Unmarshal([]byte(gateway), &object)))
	for _, exprs := range patch.Spec.HealthCheckExprs {
		if exprs.APIVersion != object["apiVersion"] {
			continue
		}
		for _, step := range [][2]string{{exprs.Failed, "Degraded"}, {exprs.Current, "Healthy"}} {
			parsed, issues := env.Parse(step[0])
			must(t, issues.Err())
			program, err := env.Program(parsed, cel.EvalOptions(cel.OptOptimize))
			must(t, err)
			result, _, err := program.Eval(object)
			if err != nil && object["status"] == nil {
				break
			}
			if must(t, err); result.Value() == true {
				return step[1]
			}
		}
	}
	return "Progressing"
}

const (
	istioGateway = "apiVersion: networking.istio.io/v1\nspec: {}\n"
	apiGateway   = "apiVersion: gateway.networking.k8s.io/v1\nspec: {gatewayClassName: istio}\n"
	asksForRoute = "metadata: {generation: 2, annotations: {maistra.io/manageRoute: 'true'}}\n"
)

func TestArgoCDAndFluxAgreeOnEachReason(t *testing.T) {
	for want, reasons := range healthOfReasons {
		for reason := range strings.FieldsSeq(reasons) {
			status := map[bool]string{true: "True", false: "False"}[reason == "Admitted"]
			// Istio drops the generation, or makes it a string.
			for generation, want := range map[string]string{
				"observedGeneration: 2": want, "observedGeneration: '2'": want, "": want, "observedGeneration: 1": "Progressing",
			} {
				for _, kind := range []string{istioGateway + "metadata: {generation: 2}\n", apiGateway + asksForRoute} {
					gateway := kind + fmt.Sprintf("status: {conditions: [{type: Other, status: 'True'},"+
						" {type: maistra.io/RoutesReady, status: '%s', reason: %s, %s}]}", status, reason, generation)
					argo, _, _ := strings.Cut(health(t, gateway), " ")
					if flux := fluxHealth(t, gateway); argo != want || flux != want {
						t.Errorf("%s\nArgo CD says %s and Flux %s, want %s", gateway, argo, flux, want)
					}
				}
			}
		}
	}
}

func TestFluxWaitsOnlyForAGatewayThatAsksForRoutes(t *testing.T) {
	for gateway, want := range map[string]string{
		istioGateway + "metadata: {generation: 1}":                                  "Progressing",
		istioGateway + "metadata: {generation: 1}\nstatus: {}":                      "Progressing",
		istioGateway + "metadata: {annotations: {maistra.io/manageRoute: 'false'}}": "Healthy",
		apiGateway + "metadata: {generation: 1}\nstatus: {conditions: [{type: A}]}": "Healthy",
		apiGateway + asksForRoute + "status: {conditions: [{type: A}]}":             "Progressing",
	} {
		if got := fluxHealth(t, gateway); got != want {
			t.Errorf("%s\ngot %s, want %s", gateway, got, want)
		}
	}
}
