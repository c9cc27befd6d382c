package e2e

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/maistra/ior-labelsync/e2e/internal/cluster"
)

// The tests here run package ior with istiod's dependencies, in the program that the variable ISTIOD names.
// `make e2e` builds it from internal/fakeistiod.

// newIstiodFixture returns a fixture whose control plane is in edge, and has app as its member.
func newIstiodFixture(t *testing.T) *fixture {
	f := newSecondFixture(t)
	f.grantStore(f.edge)
	f.apply(fmt.Sprintf("{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {namespace: %s, name: lock},"+
		" rules: [{apiGroups: [coordination.k8s.io], resources: [leases], verbs: [get, create, update]}]}", f.edge))
	f.bind(f.edge, "Role", "lock")
	f.setMembers(f.edge, f.app)
	return f
}

func (f *fixture) istiod(policy string) *cluster.Process {
	f.Helper()
	program := os.Getenv("ISTIOD")
	if program == "" {
		f.Fatal("ISTIOD is not set; run this with make e2e")
	}
	p, err := f.Cluster.Run(f.proxy.Config(), policy, program, "-namespace", f.edge)
	f.must(err)
	f.stopAtEnd(p)
	return p
}

func TestIstiodFollowsItsMembersGateways(t *testing.T) {
	f := newIstiodFixture(t)
	web, route := f.gateway("web", "labels: {team: a, cost: b, app.kubernetes.io/instance: shop}", "web."+f.app+".example.com")
	_, canary := f.gateway("canary", "labels: {istio.io/rev: canary}", "canary."+f.app+".example.com")
	f.istiod("{exclude: [cost]}")
	f.waitForLabels(route, "team=a")

	f.patch(web, "metadata: {labels: {team: b}, annotations: {route.openshift.io/termination: typo}}")
	f.waitForLabels(route, "team=b")
	f.waitForReason(web, "InvalidAnnotationValue")
	f.eventually(func() error {
		if status := fmt.Sprint(f.get(web).Object["status"]); !strings.Contains(status, "maistra.io/RoutesReady") {
			return fmt.Errorf("the Gateway's status is %s", status)
		}
		return nil
	})
	f.waitUntilGone(canary)

	f.setMembers(f.edge)
	f.waitUntilGone(route)
}

func TestAnotherIstiodTakesOverWithTheHostsAdditions(t *testing.T) {
	f := newIstiodFixture(t)
	web, route := f.gateway("web", "labels: {team: a}", "web."+f.app+".example.com")
	first := f.istiod("")
	f.waitForLabels(route, "team=a")
	f.label(route, "router: private")
	f.label(web, "team: b")
	f.waitForLabels(route, "router=private,team=b")
	f.eventually(func() error {
		if stored := f.kubectl("", "get", "configmaps", "-n", f.edge, "-l", "maistra.io/ior-store", "-o", "name"); stored == "" {
			return errors.New("nothing is stored in istiod's namespace")
		}
		return nil
	})

	f.must(first.Stop())
	f.delete(route)
	f.istiod("")
	f.waitForLabels(route, "router=private,team=b")
}
