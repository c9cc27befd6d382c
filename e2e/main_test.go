// Package e2e tests the built command against a real API server. Run it with `make e2e`.
package e2e

import (
	"context"
	"errors"
	"log"
	"sync"
	"testing"

	"github.com/maistra/ior-labelsync/e2e/internal/cluster"
)

// An API server takes seconds to start, so the tests that keep to namespaces of their own share two.
var (
	// shared has the current CRD of Istio's Gateway.
	shared *cluster.Cluster
	// second has the fork's CRD, and Gateway API. It starts when a test first calls secondCluster.
	second      *cluster.Cluster
	startSecond = sync.OnceValue(func() (err error) {
		second, err = startShared(cluster.Options{Istio: cluster.ForkIstio, GatewayAPI: true, AllRouteKinds: true})
		return err
	})
)

func TestMain(m *testing.M) {
	var err error
	if shared, err = startShared(cluster.Options{}); err != nil {
		log.Fatal(err)
	}
	m.Run()
	if err = shared.Stop(); second != nil {
		err = errors.Join(err, second.Stop())
	}
	if err != nil {
		log.Fatal(err)
	}
}

// startShared starts a cluster that has the roles of deploy/, for each test to bind.
// Its default router takes every Route but those of the tests that bring routers of their own.
func startShared(o cluster.Options) (*cluster.Cluster, error) {
	c, err := cluster.Start(o)
	if err != nil {
		return nil, err
	}
	if _, err := c.Kubectl(context.Background(), "", "apply", "-k", "../deploy/base"); err != nil {
		return nil, errors.Join(err, c.Stop())
	}
	router := cluster.IngressControllerYAML("default", "namespaceSelector: {matchExpressions: [{key: shard, operator: DoesNotExist}]}")
	if err := c.Apply(context.Background(), cluster.NamespaceYAML(cluster.RouterNamespace)+router); err != nil {
		return nil, errors.Join(err, c.Stop())
	}
	return c, nil
}

func secondCluster(t *testing.T) *cluster.Cluster {
	t.Helper()
	if err := startSecond(); err != nil {
		t.Fatal(err)
	}
	return second
}

// ownCluster starts a cluster for a test that needs cluster-wide rights or well-known namespaces.
func ownCluster(t *testing.T, o cluster.Options) admin {
	t.Helper()
	c, err := cluster.Start(o)
	a := admin{t, c}
	a.must(err)
	t.Cleanup(func() { a.must(c.Stop()) })
	return a
}
