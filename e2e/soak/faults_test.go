package soak

import (
	"bytes"
	"encoding/json"
	"io"
	"maps"
	"math/rand/v2"
	"net/http"
	"strings"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/maistra/ior-labelsync/e2e/internal/cluster"
)

const leaseDuration = 3 * time.Second

// One call in faultEvery meets one of faults. An informer waits for seconds after
// a fault, and a mesh has dozens, so their calls meet one less often.
const faultEvery, informerFaultEvery = 8, 40

var faults = []cluster.Fault{
	http.StatusConflict, http.StatusTooManyRequests, http.StatusInternalServerError, http.StatusGatewayTimeout,
	cluster.LoseRequest, cluster.LoseResponse,
}

// replica is a process, and the proxy that watches and disturbs its calls.
type replica struct {
	process *cluster.Process
	proxy   *cluster.Proxy

	mu   sync.Mutex
	rand *rand.Rand
	// read holds model.latest as of the replica's last live read of each Gateway.
	read         map[object]int
	noLeaseUntil time.Time
}

// disruptions returns a storm's larger faults.
func (s *soak) disruptions(round int) []func() {
	all := []func(){func() { s.replace("kill") }, s.dropWatches, s.dropWatches, s.editPolicy}
	if !*scoped {
		all = append(all, s.editPolicy, s.editPolicy, s.mistypePolicy)
	}
	if round%2 == 1 {
		all = append(all, s.cutOffLeases)
	}
	if round%8 == 1 {
		all = append(all, s.restartAPIServer)
	}
	return all
}

func (s *soak) dropWatches() {
	for _, r := range s.replicas {
		r.proxy.DropWatches()
	}
	s.count("watch drop", 1)
}

func (s *soak) cutOffLeases() {
	r := s.replicas[s.leader()]
	r.mu.Lock()
	defer r.mu.Unlock()
	r.noLeaseUntil = time.Now().Add(leaseDuration)
}

func (s *soak) restartAPIServer() {
	// Until it is ready, an API server refuses those who have the right. A load balancer would send it nothing.
	s.restarting.Store(true)
	defer s.restarting.Store(false)
	s.catchUp()
	s.routes.watcher.Stop() // the new server cannot resume a watch
	s.must(s.cluster.Restart(s.Context()))
	s.must(cluster.Eventually(s.Context(), patience, func() error {
		_, err := s.cluster.Kubectl(s.Context(), "", "get", "--raw", "/readyz")
		return err
	}))
	s.watchRoutes()
	s.count("API server restart", 1)
}

const startedTerm, stoppedTerm = `"Controller started" controller="gateway"`, `"Controller stopped" controller="gateway"`

// leader returns the replica that leads the controller of Istio's Gateways, or the first if neither does.
func (s *soak) leader() int {
	if log := s.replicas[1].process.Log(); strings.Count(log, startedTerm) > strings.Count(log, stoppedTerm) {
		return 1
	}
	return 0
}

// replace ends the leader with a signal, and starts another replica.
func (s *soak) replace(signal string) {
	i := s.leader()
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
	// How often replicas start depends on timing, so they draw nothing from s.rand.
	r := &replica{rand: rand.New(rand.NewPCG(*seed, uint64(2*s.done+i+1))), read: map[object]int{}}
	config, err := s.cluster.User(cluster.ServiceAccount)
	s.must(err)
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return inspector{s, r, next} })
	r.proxy, err = cluster.NewProxy(config, func(call cluster.Call) cluster.Fault { return s.intercept(r, call) })
	s.must(err)
	command, policy := []string{
		cluster.IOR(), "run", "--metrics-address=127.0.0.1:0",
		"--leader-elect-namespace=ior-system", "--leader-elect-lease-duration=" + leaseDuration.String(),
	}, ""
	if *scoped {
		command = append(command, "--controllers=gateway,gateway-api,ingress", "--member-roll="+rollName.String())
		policy = s.model.now().policies[trusted].text
	}
	s.trace("replica %d starts", i)
	r.process, err = s.cluster.Run(r.proxy.Config(), policy, command...)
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
	s.trace("replica %d has stopped, with this log:\n%s", i, log)
	if s.Failed() && !*tracing {
		s.Log(log)
	}
}

func (s *soak) intercept(r *replica, call cluster.Call) cluster.Fault {
	r.mu.Lock()
	defer r.mu.Unlock()
	name := object{call.Namespace, call.Name}
	if call.Resource == "gateways" && call.Verb == "get" {
		r.read[name] = int(s.model.latest.Load())
	}
	if s.restarting.Load() || call.Resource == "leases" && time.Now().Before(r.noLeaseUntil) {
		return cluster.LoseRequest
	}
	// While the routers cannot be read, every label is a guard, and the model could no longer say which are due.
	if call.Resource == "ingresscontrollers" {
		return cluster.Pass
	}
	every := faultEvery
	if call.Verb == "list" || call.Verb == "watch" {
		every = informerFaultEvery
	}
	if !s.faulty.Load() || r.rand.IntN(every) > 0 {
		return cluster.Pass
	}
	s.count("fault", 1)
	return faults[r.rand.IntN(len(faults))]
}

// inspector sees in a replica's writes to Routes what no watch shows: what the
// replica had read before a delete, and an update that changes nothing.
type inspector struct {
	*soak
	replica *replica
	next    http.RoundTripper
}

func (i inspector) RoundTrip(request *http.Request) (*http.Response, error) {
	if !strings.Contains(request.URL.Path, "/routes/") || request.Method == http.MethodGet {
		return i.next.RoundTrip(request)
	}
	sent := peek(&request.Body)
	if uid := sent.Preconditions.UID; uid != nil {
		i.replica.mu.Lock()
		i.routes.reads.LoadOrStore(*uid, maps.Clone(i.replica.read))
		i.replica.mu.Unlock()
	}
	response, err := i.next.RoundTrip(request)
	if err == nil && request.Method == http.MethodPut && response.StatusCode == http.StatusOK {
		if version := peek(&response.Body).Metadata.ResourceVersion; version == sent.Metadata.ResourceVersion {
			i.Errorf("the update of %s at version %s was needless", request.URL.Path, version)
		}
	}
	return response, err
}

// message is a Route, or the options of a delete.
type message struct {
	Metadata      metav1.ObjectMeta
	Preconditions metav1.Preconditions
}

// peek decodes a body, and leaves it to be read again. One that was cut short gives nothing.
func peek(body *io.ReadCloser) (m message) {
	if *body == nil {
		return m
	}
	text, _ := io.ReadAll(*body)
	_ = (*body).Close()
	*body = io.NopCloser(bytes.NewReader(text))
	_ = json.Unmarshal(text, &m)
	return m
}
