package controller

import (
	"context"
	"fmt"
	"sync"
	"testing"

	"github.com/maistra/ior-labelsync/internal/fakeapi"
	"github.com/maistra/ior-labelsync/internal/gateway"
)

// interrupted is a Kind that lets a test act in the middle of a reconcile.
type interrupted struct {
	Kind
	act func()
}

func (k *interrupted) Describe(gw key) (*gateway.Source, gateway.Backends) {
	k.act()
	return k.Kind.Describe(gw)
}

func TestANamespaceDroppedDuringAReconcileGivesALookAlikeNothing(t *testing.T) {
	api, observer, config := configure(t)
	api.Apply(`{apiVersion: networking.istio.io/v1alpha3, kind: Gateway, metadata: {namespace: app, name: gw},
  spec: {selector: {istio: gw}, servers: [{hosts: [a.example.com], port: {number: 80}}]}}`)
	for _, namespace := range []string{"app", "tenant"} {
		api.Apply(fmt.Sprintf("{apiVersion: v1, kind: Pod, metadata: {namespace: %s, name: p, labels: {istio: gw}}}", namespace))
		api.Apply(fmt.Sprintf("{apiVersion: v1, kind: Service, metadata: {namespace: %s, name: s}, spec: {selector: {istio: gw}, ports: [{port: 80}]}}", namespace))
	}
	kind := &interrupted{Kind: config.Kind}
	config.Kind, config.WatchNamespaces = kind, func([]string) {}
	c := newController(t, config)
	c.SetNamespaces([]string{"app", "tenant"})
	if !c.WaitForSync(context.Background()) || !fakeapi.Eventually(func() bool {
		_, found := kind.Kind.Describe(key{Namespace: "app", Name: "gw"})
		return len(found.Candidates) == 2
	}) {
		t.Fatal("the caches did not fill")
	}
	var once sync.Once
	dropped := make(chan struct{})
	kind.act = func() {
		once.Do(func() {
			c.SetNamespaces([]string{"tenant"})
			close(dropped)
		})
	}
	observer.Lead(c.Run)
	<-dropped
	api.Expect()
}
