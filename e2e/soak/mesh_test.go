package soak

import (
	"fmt"
	"net/http"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/maistra/ior-labelsync/e2e/internal/cluster"
)

// trouble is a state that lasts for some edits, and longestTrouble at most.
type trouble struct {
	what  string
	until int
	end   func()
}

const longestTrouble = 30

// startTrouble does nothing if the same is under way.
func (s *soak) startTrouble(what string, start, end func()) {
	until := s.done + s.rand.IntN(longestTrouble)
	if !s.inTrouble(what) {
		start()
		s.undo = append(s.undo, trouble{what, until, end})
	}
}

func (s *soak) inTrouble(what string) bool {
	return slices.ContainsFunc(s.undo, func(t trouble) bool { return t.what == what })
}

// endTroubles ends those that last no longer than until.
func (s *soak) endTroubles(until int) {
	s.undo = slices.DeleteFunc(s.undo, func(t trouble) bool {
		if t.until <= until {
			t.end()
		}
		return t.until <= until
	})
}

func isControlPlane(namespace string) bool { return controlPlaneOf(namespace) == namespace }

func gatewayPodYAML(namespace string) string {
	if isControlPlane(namespace) {
		return cluster.PodYAML(namespace, cluster.BackendPod, shared+", "+sharedByApp)
	}
	return cluster.PodYAML(namespace, cluster.BackendPod, private)
}

// restartPod leaves an ingress gateway's Services without a Pod for a while. In a
// storm a Route is deleted meanwhile, which is the best chance that a look-alike gets.
func (s *soak) restartPod() {
	namespace := pick(s, append(homes(), trusted))
	s.startTrouble("Pod in "+namespace,
		func() { s.delete(s.cluster, cluster.Pod, object{namespace, cluster.BackendPod}) },
		func() { s.apply(gatewayPodYAML(namespace)) })
	w := s.model.now()
	c := s.pickClaim(func(name object) bool { return !isGatewayAPI(name) && w.gateways[name].home(name) == namespace })
	if r := s.routeFor(c); r != nil && !s.model.besieged {
		s.deleteRoute(s.cluster, nameOf(r))
	}
}

func (s *soak) pickService() object { return object{pick(s, homes()), pick(s, services)} }

func (s *soak) editService() { s.setIngressService(s.pickService(), !s.oneIn(3)) }

// recreateService deletes a Service and soon makes it again, as an operator or a forced sync does.
func (s *soak) recreateService() {
	name := s.pickService()
	s.startTrouble("Service "+name.String(), func() { s.setIngressService(name, false) }, func() { s.setIngressService(name, true) })
}

func (s *soak) setIngressService(name object, exists bool) {
	istio := "private"
	if isControlPlane(name.namespace) {
		istio = "shared"
	}
	s.setService(name, exists, cluster.ServiceYAML(name.namespace, name.name, istio))
}

func (s *soak) setService(name object, exists bool, manifest string) {
	s.trace("Service %v exists: %t", name, exists)
	if exists {
		s.apply(manifest)
	} else {
		s.delete(s.cluster, cluster.Service, name)
	}
	s.model.change(func(w *world) { w.services[name] = exists })
}

// editPolicy edits the policy on a control plane. With -scoped it is in a variable, and needs a restart.
func (s *soak) editPolicy() {
	controlPlane, policy := pick(s, controlPlanes()), pick(s, policies)
	s.trace("the policy of %s is now %s", controlPlane, policy.text)
	if *scoped {
		s.stopReplicas()
		defer s.startReplicas()
	} else {
		s.setPolicy(controlPlane, policy.text)
	}
	s.model.change(func(w *world) { w.policies[controlPlane] = policy })
	s.count("change of policy", 1)
}

// mistypePolicy makes the second mesh's policy invalid for a while. The last valid one stays, or
// else that mesh alone gets no writes.
func (s *soak) mistypePolicy() {
	s.startTrouble("policy",
		func() { s.setPolicy(westTrusted, "{excludes: [team]}") },
		func() { s.setPolicy(westTrusted, s.model.now().policies[westTrusted].text) })
}

func (s *soak) setPolicy(controlPlane, copyLabels string) {
	patch := fmt.Sprintf("metadata: {annotations: {maistra.io/openshift-route: %q}}", "copyLabels: "+copyLabels)
	s.must(s.cluster.Patch(s.Context(), cluster.Mesh{Namespace: controlPlane}.Ref(), patch))
}

var rollName = object{trusted, "default"}

func rollRef() *unstructured.Unstructured {
	return cluster.Ref(cluster.MemberRoll, rollName.namespace, rollName.name)
}

// roll is a member roll: spec.members, status.members and status.configuredMembers.
type roll struct {
	spec, listed, configured []string
	noStatus, finalizer      bool
}

func (s *soak) setRoll(r roll) {
	list := func(names []string) string { return "[" + strings.Join(names, ", ") + "]" }
	s.trace("the member roll is now %+v", r)
	finalizers := ""
	if r.finalizer {
		finalizers = "maistra.io/istio-operator"
	}
	s.apply(fmt.Sprintf("{apiVersion: maistra.io/v1, kind: ServiceMeshMemberRoll, metadata: {namespace: %s, name: %s, finalizers: [%s]},"+
		" spec: {members: %s}}", rollName.namespace, rollName.name, finalizers, list(r.spec)))
	status := fmt.Sprintf("{members: %s, configuredMembers: %s}", list(r.listed), list(r.configured))
	if r.noStatus {
		status = "null"
	}
	s.must(s.cluster.SetStatus(s.Context(), rollRef(), status))
}

func without(names []string, name string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(n string) bool { return n == name })
}

func (s *soak) members() []string {
	if s.model.now().departed {
		return without(members, leaver)
	}
	return members
}

func (s *soak) healRoll() {
	s.setRoll(roll{spec: s.members(), listed: s.members(), configured: s.members()})
}

// troubleRoll puts the member roll for a while into a state that proves no
// departure. If mayLeave is set, leaver may instead really leave and come back.
func (s *soak) troubleRoll(mayLeave bool) {
	all := s.members()
	others := without(all, pick(s, all))
	remove := func() { s.delete(s.cluster, cluster.MemberRoll, rollName) }
	if mayLeave && s.oneIn(4) {
		s.startTrouble("roll", s.leave, s.rejoin)
		return
	}
	s.startTrouble("roll", pick(s, []func(){
		remove,
		func() { s.setRoll(roll{spec: all, noStatus: true}) },
		func() { s.setRoll(roll{noStatus: true}) },
		// A member is in error. It may have joined through a ServiceMeshMember, or be new to the spec.
		func() { s.setRoll(roll{spec: all, listed: all, configured: others}) },
		func() { s.setRoll(roll{spec: others, listed: all, configured: others}) },
		func() { s.setRoll(roll{spec: all, listed: others, configured: others}) },
		// The control plane is deleted.
		func() { s.setRoll(roll{spec: all, listed: all}) },
		// The roll is being deleted, and is emptied first.
		func() {
			s.setRoll(roll{spec: all, listed: all, configured: all, finalizer: true})
			remove()
			s.setRoll(roll{finalizer: true})
		},
	}), func() {
		// A roll that is being deleted goes with its finalizer.
		s.must(client.IgnoreNotFound(s.cluster.Patch(s.Context(), rollRef(), "metadata: {finalizers: null}")))
		s.healRoll()
	})
}

// leave takes leaver out of the mesh in the operator's steps, of which only the last is proof.
func (s *soak) leave() {
	others := without(members, leaver)
	s.setRoll(roll{spec: others, listed: members, configured: members})
	s.setRoll(roll{spec: others, listed: members, configured: others})
	s.model.change(func(w *world) { w.departed = true })
	s.healRoll()
	s.count("departure", 1)
}

// depart is leave for replicas that are sure to see it, so that the Routes must go.
func (s *soak) depart() {
	for _, r := range s.replicas {
		s.await(func() error {
			status, _, err := r.process.Get("/readyz")
			if err != nil {
				return err
			}
			return compare("/readyz", http.StatusOK, status)
		})
	}
	s.faulty.Store(true)
	s.leave()
	s.await(func() error {
		for name, r := range s.routes.byName {
			if c, _ := claimOf(r); leaves(c.gateway) && !s.routes.planted[r.UID] && !s.model.now().mayWait(r, c) {
				return fmt.Errorf("%s has left the mesh, but %v is still there", leaver, name)
			}
		}
		return nil
	})
}

// rejoin brings leaver back, if it has left. Deletions may still be on their way, for the Routes that it has by then.
func (s *soak) rejoin() {
	if !s.model.now().departed {
		return
	}
	s.setRoll(roll{spec: members, listed: members, configured: members})
	s.catchUp()
	for _, r := range s.routes.byName {
		s.routes.sawDeparture[r.UID] = true
	}
	s.model.change(func(w *world) { w.departed = false })
}
