// Package soak runs two replicas of `ior run` through random edits and faults,
// and compares the cluster with a model that shares no code with them.
package soak

import (
	"context"
	"errors"
	"flag"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/maistra/ior-labelsync/e2e/internal/cluster"
)

var (
	operations = flag.Int("operations", 500, "how many edits to make")
	seed       = flag.Uint64("seed", 1, "decides the edits and the disruptions, though not their timing")
)

const (
	// A round is this many edits under faults, and then a check.
	roundLength = 250
	// quiet is longer than the pause that the controller makes for a contested Route.
	quiet = 2 * time.Second
)

type soak struct {
	*testing.T
	cluster  *cluster.Cluster
	rand     *rand.Rand
	model    *model
	replicas [2]*replica

	faulty    atomic.Bool
	lastWrite atomic.Pointer[time.Time]

	mu     sync.Mutex
	counts map[string]int
}

func TestSoak(t *testing.T) {
	s := &soak{T: t, rand: rand.New(rand.NewPCG(*seed, 0)), model: newModel(), counts: map[string]int{}}
	s.lastWrite.Store(new(time.Now()))
	var err error
	s.cluster, err = cluster.Start(cluster.Options{})
	s.must(err)
	defer func() { s.must(s.cluster.Stop()) }()
	_, err = s.cluster.Kubectl(t.Context(), "", "apply", "-k", "../../deploy")
	s.must(err)
	s.must(s.cluster.Apply(t.Context(), cluster.NamespaceYAML(apps...)))
	for _, edge := range edges {
		s.must(s.cluster.Apply(t.Context(), cluster.BackendYAML(edge, edge)))
		s.model.services[object{edge, services[0]}] = true
	}
	s.startReplicas()
	defer s.stopReplicas()

	for done, round := 0, 0; done < *operations && !t.Failed(); round++ {
		s.faulty.Store(true)
		disruptions := s.disruptions(round)
		for i := 0; i < roundLength && done < *operations; i, done = i+1, done+1 {
			if disrupt := disruptions[i]; disrupt != nil {
				disrupt()
			}
			s.edit()
			time.Sleep(time.Duration(s.rand.IntN(40)) * time.Millisecond)
		}
		s.faulty.Store(false)
		if err := cluster.Eventually(t.Context(), 3*time.Minute, s.settled); err != nil {
			t.Fatalf("seed %d, after %d operations: %v", *seed, done, err)
		}
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	t.Logf("seed %d, %d operations: %v", *seed, *operations, s.counts)
	for _, what := range []string{"create", "update", "delete", "fault"} {
		if s.counts[what] == 0 {
			t.Errorf("the run had no %s, so it shows little", what)
		}
	}
}

// settled returns nil if the writes have stopped, and the Routes are as the model wants.
func (s *soak) settled() error {
	began := time.Now()
	if err := s.check(s.Context()); err != nil {
		time.Sleep(200 * time.Millisecond)
		return err
	}
	time.Sleep(quiet)
	if s.lastWrite.Load().After(began) {
		return errors.New("the Routes are right, but the writes do not stop")
	}
	return s.check(s.Context())
}

func (s *soak) check(ctx context.Context) error {
	routes, err := s.cluster.List(ctx, cluster.Route, "")
	if err != nil {
		return err
	}
	return s.model.check(routes)
}

func (s *soak) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s *soak) count(what string, n int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.counts[what] += n
}

func pick[T any](s *soak, items []T) T { return items[s.rand.IntN(len(items))] }
