// Package soak runs two replicas of `ior run` through random edits and faults,
// and holds each of their writes against a model that shares no code with them.
//
// A round has two parts. In the storm anything may happen, and afterwards the
// Routes must come to match the model. In the siege only those things happen
// that are no reason to change a Route, and so none may change.
package soak

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/maistra/ior-labelsync/e2e/internal/cluster"
)

var (
	operations = flag.Int("operations", 500, "how many edits to make, rounded up to whole rounds")
	seed       = flag.Uint64("seed", 1, "decides the edits and the disruptions, though not their timing")
	scoped     = flag.Bool("scoped", false, "serve one mesh, by --member-roll and IOR_COPY_LABELS, and not two that the controller finds")
	tracing    = flag.Bool("trace", false, "log each edit and each write, to explain a failure")
)

const (
	// longestRound is long because each round waits out a grace. A fifth of a round is its siege.
	longestRound = 1000
	// Every pulseEvery edits, the soak waits until the controllers show that they are at work.
	pulseEvery = 25
	// patience is how long anything may take, on a loaded machine.
	patience = 3 * time.Minute
)

// soak belongs to the test's goroutine, but for what the proxies use.
type soak struct {
	*testing.T
	cluster *cluster.Cluster
	// intruder is the cluster as the misbehaving tenant's account reaches it.
	intruder *cluster.Cluster
	rand     *rand.Rand
	model    *model
	routes   *routeLog
	replicas [2]*replica

	// done counts the edits, and undo holds the ends of the troubles that are under way.
	done int
	undo []trouble
	// pulses counts the edits of the witness.
	pulses int

	faulty, restarting atomic.Bool
	mu                 sync.Mutex
	counts             map[string]int
}

func TestSoak(t *testing.T) {
	s := &soak{T: t, rand: rand.New(rand.NewPCG(*seed, 0)), model: newModel(), routes: newRouteLog(), counts: map[string]int{}}
	var err error
	s.cluster, err = cluster.Start(cluster.Options{Istio: cluster.ForkIstio, GatewayAPI: true, AllRouteKinds: true, ControlPlanes: true})
	s.must(err)
	defer func() { s.must(s.cluster.Stop()) }()
	s.install()
	s.watchRoutes()
	defer func() { s.routes.watcher.Stop() }()
	defer s.stopReplicas()
	s.startReplicas()
	s.pulse()
	s.guardHosts()
	s.claimSelfGuardedHost()
	s.moveGateway()
	s.declareHosts()

	siegeLength := min(*operations, longestRound) / 5
	for round := 0; s.done < *operations; round++ {
		began := time.Now()
		s.moveGateway()
		s.play(4*siegeLength, s.stormEdits(), s.disruptions(round))
		s.comeToRest()
		rested := time.Now()
		if round%2 == 0 {
			s.depart()
		}
		s.model.besieged = true
		s.play(siegeLength, s.siegeEdits(), []func(){s.dropWatches, func() { s.replace("SIGTERM") }})
		s.rejoin()
		s.model.besieged = false
		t.Logf("%d operations: the storm took %.0f s, and the siege %.0f s", s.done, rested.Sub(began).Seconds(), time.Since(rested).Seconds())
	}
	s.faulty.Store(false)
	s.await(s.checkAtRest)
	s.stopReplicas()
	s.catchUp()

	t.Logf("seed %d, %d operations: %v", *seed, s.done, s.counts)
	for _, what := range []string{"create", "update", "delete", "handover", "fault", "write that bears on a guarded host"} {
		if s.counts[what] == 0 {
			t.Errorf("the run had no %s, so it shows little", what)
		}
	}
}

// install deploys the controllers' rights, and makes the routers, and the meshes with their ingress gateways.
func (s *soak) install() {
	s.apply(cluster.NamespaceYAML(homes()...) + cluster.NamespaceYAML(intruder, cluster.RouterNamespace))
	_, err := s.cluster.Kubectl(s.Context(), "", "apply", "-k", "../../deploy")
	s.must(err)
	const wildcards = ", routeAdmission: {wildcardPolicy: WildcardsAllowed}"
	s.apply(cluster.IngressControllerYAML("default", "routeSelector: {matchExpressions: [{key: router, operator: NotIn, values: [private]}]}"+wildcards) +
		cluster.IngressControllerYAML("private", "routeSelector: {matchLabels: {router: private}}"+wildcards))
	s.must(s.cluster.ApplyMesh(s.Context(), cluster.Mesh{Namespace: trusted, Members: members}))
	if !*scoped {
		s.must(s.cluster.ApplyMesh(s.Context(), cluster.Mesh{Namespace: westTrusted, Members: []string{westApp}}))
	}
	for _, namespace := range homes() {
		s.apply(gatewayPodYAML(namespace))
		s.setIngressService(object{namespace, services[0]}, true)
	}
	s.admitIntruder()
}

// edit is one kind of random edit. What it draws never depends on the cluster's state, so a seed repeats.
type edit struct {
	name   string
	weight int
	make   func()
}

func (s *soak) stormEdits() []edit {
	return []edit{
		{"Gateway edit", 60, s.editGateway}, {"Service edit", 4, s.editService}, {"recreated Service", 4, s.recreateService},
		{"Route edit", 36, s.editGatewayRoute}, {"clone", 4, s.cloneRoute},
		{"site edit", 30, s.editSite}, {"guarded host edit", 12, s.editGuardedHost}, {"partner edit", 8, s.editPartner},
		{"rule edit", 16, s.editRule}, {"mistyped rules", 1, s.mistypeRules},
		{"Gateway API edit", 44, s.editGatewayAPI}, {"emptied status", 4, s.flapStatus},
		{"Ingress edit", 16, s.editIngress}, {"Ingress's Route edit", 10, s.editIngressRoute},
		{"tenant's edit", 40, s.intrude}, {"malformed Gateway", 4, s.malformGateway},
		{"Pod restart", 6, s.restartPod}, {"member roll trouble", 1, func() { s.troubleRoll(true) }},
	}
}

// siegeEdits give no cause to change a Route of any Gateway but the intruder's.
func (s *soak) siegeEdits() []edit {
	return []edit{
		{"tenant's edit", 60, s.intrude}, {"clone", 10, s.cloneRoute}, {"malformed Gateway", 4, s.malformGateway},
		{"Pod restart", 14, s.restartPod}, {"member roll trouble", 10, func() { s.troubleRoll(false) }},
		{"emptied status", 14, s.flapStatus}, {"mistyped rules", 2, s.mistypeRules},
	}
}

// play makes n edits under faults, with the disruptions somewhere among them.
func (s *soak) play(n int, edits []edit, disruptions []func()) {
	var weighted []edit
	for _, e := range edits {
		for range e.weight {
			weighted = append(weighted, e)
		}
	}
	s.faulty.Store(true)
	for _, i := range s.rand.Perm(n) {
		if i < len(disruptions) {
			disruptions[i]()
		}
		e := pick(s, weighted)
		s.done++
		e.make()
		s.count(e.name, 1)
		time.Sleep(time.Duration(s.rand.IntN(10)) * time.Millisecond)
		s.audit()
		if s.done%pulseEvery == 0 {
			s.pulse()
		}
		s.endTroubles(s.done)
	}
	s.endTroubles(s.done + longestTrouble)
}

// pulse edits a Gateway that nothing else disturbs, and waits for its Route to
// follow. So no trouble may stop the controller, and the edits cannot outrun it.
func (s *soak) pulse() {
	if s.inTrouble("rules") {
		s.mendRules() // a new replica would write nothing
	}
	s.pulses++
	note := fmt.Sprint("pulse", s.pulses)
	s.setGateway(witness, gateway{selector: shared, note: note, tls: map[string]bool{witnessHost: false}})
	s.await(func() error {
		r := s.routes.byName[object{trusted, cluster.RouteName(witness.namespace, witness.name, witnessHost)}]
		if r == nil || r.Annotations["note"] != note {
			return fmt.Errorf("the Route of %v does not follow it, though nothing is wrong with that Gateway", witness)
		}
		return nil
	})
}

// comeToRest waits until the Routes match the model, and then starts new
// replicas. These cannot know an earlier state, so none can excuse a later write.
func (s *soak) comeToRest() {
	// The faults go on while the graces run out, since that is when most Routes are deleted.
	s.await(func() error {
		if err := s.checkAtRest(); err != nil {
			return err
		}
		s.faulty.Store(false)
		s.stopReplicas()
		s.catchUp()
		err := s.checkAtRest() // a replica whose cache was behind may have written since
		if err == nil {
			s.noteOpenWays()
			s.model.forgetPast()
			s.routes.reads.Clear()
		}
		s.startReplicas()
		return err
	})
}

// await judges the Routes' events until check returns nil.
func (s *soak) await(check func() error) {
	s.Helper()
	s.must(cluster.Eventually(s.Context(), patience, func() error {
		s.audit()
		return check()
	}))
}

func (s *soak) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatalf("seed %d, after %d operations: %v", *seed, s.done, err)
	}
}

func (s *soak) apply(manifests string) {
	s.Helper()
	s.must(s.cluster.Apply(s.Context(), manifests))
}

func (s *soak) trace(format string, args ...any) {
	if *tracing {
		s.Logf("%s #%d %s", time.Now().Format("15:04:05.000"), s.done, fmt.Sprintf(format, args...))
	}
}

func (s *soak) count(what string, n int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.counts[what] += n
}

// fresh returns a value that no other edit uses, so that the model can tell where it came from.
func (s *soak) fresh() string { return fmt.Sprint("v", s.done) }

func (s *soak) oneIn(n int) bool { return s.rand.IntN(n) == 0 }

func pick[T any](s *soak, items []T) T { return items[s.rand.IntN(len(items))] }
