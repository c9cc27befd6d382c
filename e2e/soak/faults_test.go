package soak

import (
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/maistra/ior-labelsync/e2e/internal/cluster"
)

const leaseDuration = 3 * time.Second

// One call in faultEvery meets one of faults.
const faultEvery = 8

var faults = []cluster.Fault{
	http.StatusConflict, http.StatusTooManyRequests, http.StatusInternalServerError, http.StatusGatewayTimeout,
	cluster.LoseRequest, cluster.LoseResponse,
}

// replica is a process, and the proxy that judges and disturbs its calls.
type replica struct {
	process *cluster.Process
	proxy   *cluster.Proxy
	policy  policy

	mu   sync.Mutex
	rand *rand.Rand
	// read holds the version of each Gateway as of the replica's last live read.
	read         map[object]int
	noLeaseUntil time.Time
}

// disruptions returns a round's larger faults, by the edit that they precede.
func (s *soak) disruptions(round int) map[int]func() {
	all := []func(){
		func() { s.replace(s.leader(), "kill") },
		func() { s.replace(s.leader(), "SIGTERM") },
		func() {
			r := s.replicas[s.leader()]
			r.mu.Lock()
			defer r.mu.Unlock()
			r.noLeaseUntil = time.Now().Add(leaseDuration)
		},
		s.dropWatches, s.dropWatches,
	}
	if round%2 == 0 {
		all = append(all, func() {
			s.stopReplicas()
			s.model.policy = pick(s, policies)
			s.startReplicas()
			s.count("policy change", 1)
		})
	}
	if round%4 == 1 {
		all = append(all, func() {
			s.must(s.cluster.Restart(s.Context()))
			s.count("API server restart", 1)
		})
	}
	byEdit := map[int]func(){}
	for i, edit := range s.rand.Perm(roundLength)[:len(all)] {
		byEdit[edit] = all[i]
	}
	return byEdit
}

func (s *soak) dropWatches() {
	for _, r := range s.replicas {
		r.proxy.DropWatches()
	}
	s.count("watch drop", 1)
}

const startedTerm, stoppedTerm = `"Controller started" controller="gateway"`, `"Controller stopped" controller="gateway"`

// leader returns the replica that leads, or the first if neither does.
func (s *soak) leader() int {
	if log := s.replicas[1].process.Log(); strings.Count(log, startedTerm) > strings.Count(log, stoppedTerm) {
		return 1
	}
	return 0
}

func (s *soak) replace(i int, signal string) {
	s.stop(i, signal == "kill")
	s.start(i)
	s.count(signal, 1)
}

func (s *soak) startReplicas() {
	for i := range s.replicas {
		s.start(i)
	}
}

func (s *soak) stopReplicas() {
	for i := range s.replicas {
		s.stop(i, false)
	}
}

func (s *soak) start(i int) {
	r := &replica{policy: s.model.policy, rand: rand.New(rand.NewPCG(s.rand.Uint64(), 0)), read: map[object]int{}}
	config, err := s.cluster.User(cluster.ServiceAccount)
	s.must(err)
	r.proxy, err = cluster.NewProxy(config, func(call cluster.Call) cluster.Fault { return s.intercept(r, call) })
	s.must(err)
	r.process, err = s.cluster.Run(r.proxy.Config(), r.policy.text, cluster.IOR(), "run", "--controllers=gateway,ingress",
		"--leader-elect-namespace=ior-system", "--leader-elect-lease-duration="+leaseDuration.String(), "--metrics-address=127.0.0.1:0")
	s.must(err)
	s.replicas[i] = r
	s.must(r.process.WaitForLog(s.Context(), "Serving", 1))
}

func (s *soak) stop(i int, kill bool) {
	r := s.replicas[i]
	if r == nil {
		return
	}
	s.replicas[i] = nil
	if kill {
		r.process.Kill()
	} else if err := r.process.Stop(); err != nil {
		s.Errorf("ior run did not stop cleanly: %v", err)
	}
	r.proxy.Close()
	log := r.process.Log()
	s.count("term of leadership", strings.Count(log, startedTerm))
	if strings.Contains(log, "DATA RACE") || strings.Contains(log, "panic") {
		s.Error("ior run raced or panicked")
	}
	if s.Failed() {
		s.Log(log)
	}
}

func (s *soak) intercept(r *replica, call cluster.Call) cluster.Fault {
	r.mu.Lock()
	defer r.mu.Unlock()
	name := object{call.Namespace, call.Name}
	if call.Resource == "gateways" && call.Verb == "get" {
		r.read[name] = s.model.version(name)
	}
	if call.Resource == "routes" && call.Writes() {
		s.judge(r, call)
		s.lastWrite.Store(new(time.Now()))
		s.count(call.Verb, 1)
	}

	if call.Resource == "leases" && time.Now().Before(r.noLeaseUntil) {
		return cluster.LoseRequest
	}
	if !s.faulty.Load() || r.rand.IntN(faultEvery) > 0 {
		return cluster.Pass
	}
	s.count("fault", 1)
	return faults[r.rand.IntN(len(faults))]
}

// judge fails the test for a write that must never be sent, even if it would be undone.
func (s *soak) judge(r *replica, call cluster.Call) {
	name := object{call.Namespace, call.Name}
	if slices.Contains(apps, call.Namespace) {
		if call.Verb != "update" || strings.HasPrefix(call.Name, neverOptedIn) {
			s.Errorf("%s of %v, an Ingress's Route", call.Verb, name)
		}
		return
	}
	if call.Verb == "delete" && !s.model.mayDelete(name, r.read) {
		s.Errorf("delete of %v, which is wanted", name)
	}
	for key := range call.Labels {
		if slices.Contains(labelKeys, key) && !slices.Contains(r.policy.copies, key) {
			s.Errorf("%s of %v with %s, which policy %q withholds", call.Verb, name, key, r.policy.text)
		}
	}
}
