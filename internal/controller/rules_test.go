package controller_test

import (
	"errors"
	"fmt"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/maistra/ior-labelsync/internal/fakeapi"
	"github.com/maistra/ior-labelsync/internal/kube"
	"github.com/maistra/ior-labelsync/internal/policy"
)

func (f *fixture) applyRules(text string) {
	f.Apply(fmt.Sprintf("{apiVersion: v1, kind: ConfigMap, metadata: {namespace: ior-system, name: ior-host-rules}, data: {rules.yaml: %q}}", text))
}

// expectRule checks the label router that the controller's rules give host. It is "unknown" while they are.
func (f *fixture) expectRule(want string, valid float64) {
	f.t.Helper()
	fakeapi.Settle()
	got := "unknown"
	if rules, known := f.controller.HostRules(); known {
		got = rules.For(host, "app").Labels["router"]
	}
	equal(f.t, want, got)
	equal(f.t, valid, f.Metric("ior_host_rules_valid"))
}

const (
	privateRule = "[{hosts: [" + host + "], labels: {router: private}}]"
	typoRule    = "[{hosts: [" + host + "], label: {router: public}}]"
	listOfRules = "informer list configmaps"
)

var noRight = apierrors.NewForbidden(kube.ConfigMaps.GroupResource(), "", errors.New("no right"))

func TestTheLastValidRulesStay(t *testing.T) {
	fakeapi.Run(t, func(t *testing.T) {
		f := newFixture(t)
		f.start()
		f.expectRule("", 1)
		f.applyRules(privateRule)
		f.expectRule("private", 1)

		// A replica that does not lead follows them too.
		f.resign()
		f.applyRules(typoRule)
		f.ExpectEvents("Warning InvalidPolicy ConfigMap ior-system/ior-host-rules")
		f.expectRule("private", 0)

		f.restart()
		f.expectRule("unknown", 0)
		f.applyRules(privateRule)
		f.expectRule("private", 1)
		f.Delete("ConfigMap", "ior-system", "ior-host-rules")
		f.expectRule("", 1)
	})
}

func TestNothingIsWrittenUntilItIsKnownWhetherThereAreRules(t *testing.T) {
	fakeapi.Run(t, func(t *testing.T) {
		f := newFixture(t, gw("", http(host)))
		heal := f.Fail(listOfRules, apierrors.NewInternalError(errors.New("down")))
		f.launch()
		f.skip(time.Minute)
		f.expectRule("unknown", 1)
		equal(t, false, f.controller.HasSynced())
		heal()
		time.Sleep(time.Minute)
		f.Expect(create(host))
	})
}

func TestWithoutTheRightThereAreNoRulesUntilItIsGranted(t *testing.T) {
	fakeapi.Run(t, func(t *testing.T) {
		f := newFixture(t, gw("", http(host)))
		f.applyRules(privateRule)
		heal, healReads := f.Fail(listOfRules, noRight), f.Fail("list configmaps", noRight)
		f.start()
		f.Expect(create(host))
		healReads()
		time.Sleep(time.Minute)
		f.expectRule("", 1)
		equal(t, 1, f.Logged("may not be read, so there are none"))
		heal()
		time.Sleep(time.Minute)
		f.expectRule("private", 1)
	})
}

func TestRulesOutlastTheRightToReadThem(t *testing.T) {
	for rules, want := range map[string]string{privateRule: "private", typoRule: "unknown"} {
		rules, want := rules, want
		fakeapi.Subtest(t, want, func(t *testing.T) {
			f := newFixture(t)
			f.applyRules(rules)
			f.Fail("informer watch configmaps", noRight) // so that it lists again
			f.start()
			f.Fail(listOfRules, noRight)
			time.Sleep(time.Minute)
			equal(t, 1, f.Logged("may no longer be read"))
			f.expectRule(want, 0)
		})
	}
}

func TestAnEditQueuesOnlyTheGatewaysThatItBearsOn(t *testing.T) {
	// The rules set nothing that a Route shows, so that no write brings a Gateway back.
	const standing = "{hosts: [far.example.org], allowlist: []}"
	for name, c := range map[string]struct {
		rule string
		want float64
	}{
		"no change":                                   {"", 0},
		"a host that nobody has":                      {"{hosts: [nobody.example.com], allowlist: []}", 0},
		"one host":                                    {"{hosts: [A.example.com], allowlist: []}", 1},
		"another namespace":                           {"{namespaces: [payroll], owners: [payroll]}", 0},
		"a host under a wildcard Route":               {"{hosts: [shop.example.net], allowlist: []}", 2},
		"a host that only a wildcard Route serves":    {"{hosts: [new.example.net], allowlist: []}", 1},
		"that host, for the wildcard's namespace":     {"{hosts: [new.example.net], namespaces: [app], allowlist: []}", 1},
		"that host, for another namespace":            {"{hosts: [new.example.net], namespaces: [payroll], allowlist: []}", 0},
		"a wildcard":                                  {"{hosts: ['*.example.com'], allowlist: []}", 2},
		"each host that has no such setting, and '*'": {"{namespaces: [app], allowlist: []}", 5},
	} {
		c := c
		fakeapi.Subtest(t, name, func(t *testing.T) {
			f := newFixture(t)
			for i, host := range []string{host, "b.example.com", "shop.example.net", "*.example.net", "far.example.org", "*"} {
				f.Apply(fmt.Sprintf("{apiVersion: networking.istio.io/v1alpha3, kind: Gateway, metadata: {namespace: app, name: gw%d},"+
					" spec: {selector: {istio: ingressgateway}, servers: [%s]}}", i, http(host)))
			}
			f.applyRules("[" + standing + "]")
			f.start()
			time.Sleep(time.Minute)
			before := f.Metric("ior_reconcile_duration_seconds")
			f.applyRules("[" + standing + ", " + c.rule + "] # edited")
			fakeapi.Settle()
			equal(t, c.want, f.Metric("ior_reconcile_duration_seconds")-before)
		})
	}
}

func TestTheExampleRulesAreValid(t *testing.T) {
	rules, err := policy.ParseHostRules(map[string]string{policy.HostRulesKey: readFile(t, "../../deploy/host-rules/rules.yaml")})
	must(t, err)
	equal(t, "private", rules.For("admin.example.com", "shop").Labels["router"])
}
