package patches_test

import (
	"go/types"
	"strings"
	"testing"
)

const (
	bootstrap = "istio.io/istio/pilot/pkg/bootstrap"
	glueFile  = "pilot/pkg/bootstrap/ior.go"
)

// istiodAPI declares as much of istiod as the glue uses. Every other import,
// our own packages included, is the real one.
var istiodAPI = map[string]string{
	bootstrap: `package bootstrap
		import (
			metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
			"istio.io/istio/pkg/kube"
		)
		type PilotArgs struct {
			Namespace, PodName, Revision string
			RegistryOptions struct{ KubeOptions struct{ MemberRollName string; DiscoveryNamespacesFilter any } }
		}
		type Server struct {
			addTerminatingStartFunc func(func(<-chan struct{}) error)
			environment struct {
				AddMeshHandler func(func())
				Mesh func() struct{ GetDiscoverySelectors func() []*metav1.LabelSelector }
			}
			kubeClient kube.Client
		}`,
	"istio.io/istio/pkg/kube": `package kube
		import (
			"k8s.io/client-go/kubernetes"
			"k8s.io/client-go/rest"
		)
		type Client interface {
			RESTConfig() *rest.Config
			IsMultiTenant() bool
			Kube() kubernetes.Interface
			GetMemberRollController() struct{ Register func(interface{ SetNamespaces([]string) }, string) }
		}`,
	"istio.io/istio/pilot/pkg/features": `package features
		var EnableLeaderElection bool`,
	"istio.io/istio/pilot/pkg/config/kube/ior": `package ior
		import "istio.io/pkg/log"
		var IORLog *log.Scope`,
	"istio.io/istio/pilot/pkg/leaderelection": `package leaderelection
		import "istio.io/istio/pkg/kube"
		const IORController = "ior-leader"
		var NewLeaderElection func(namespace, name, lock, revision string, client kube.Client) struct {
			AddRunFunction func(func(<-chan struct{}))
			Run func(<-chan struct{})
		}`,
	"istio.io/pkg/env": `package env
		var Register func(name string, value bool, description string) struct{ Get func() bool }`,
	"istio.io/pkg/log": `package log
		import "github.com/go-logr/logr"
		type Scope struct{ WithLabels func(...any) *Scope; Warn func(any) }
		var NewLogrAdapter func(*Scope) logr.Logger`,
}

func TestIstiodGlueCompilesAgainstThisModule(t *testing.T) {
	sources := map[string][]string{}
	for path, source := range istiodAPI {
		sources[path] = []string{source}
	}
	for _, c := range loadSeries(t, "istio") {
		if !c.creates() {
			continue
		}
		if !strings.HasPrefix(c.path, "pilot/pkg/bootstrap/") {
			t.Fatalf("%s is outside the package that this test compiles", c.path)
		}
		sources[bootstrap] = append(sources[bootstrap], "//line "+c.path+":1\n"+strings.Join(c.hunks, ""))
	}
	server := typeCheck(t, sources, bootstrap).Scope().Lookup("Server")
	if entry, _, _ := types.LookupFieldOrMethod(server.Type(), true, server.Pkg(), "initIOR"); entry == nil {
		t.Error("no new file has the initIOR that configcontroller.go calls")
	}
}
