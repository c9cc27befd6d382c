package soak

import (
	"fmt"
	"strings"

	routev1 "github.com/openshift/api/route/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/maistra/ior-labelsync/e2e/internal/cluster"
)

// contraband is part of every value that no Route outside the intruder's namespace may hold.
const contraband = "contraband"

// sharedByApp selects the shared ingress gateway by a label that no look-alike has.
const sharedByApp = "app: ingressgateway"

// admitIntruder makes the account of a tenant who may write anything in their own namespace, and nothing elsewhere.
func (s *soak) admitIntruder() {
	s.apply(fmt.Sprintf(`
{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {namespace: %[1]s, name: tenant},
 rules: [{apiGroups: ['*'], resources: ['*'], verbs: ['*']}]}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {namespace: %[1]s, name: tenant},
 roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: tenant}, subjects: [{kind: User, name: %[1]s}]}`, intruder))
	config, err := s.cluster.User(intruder)
	s.must(err)
	s.intruder = &cluster.Cluster{Config: config}
	s.intruder.Client, err = client.NewWithWatch(config, client.Options{Mapper: s.cluster.Client.RESTMapper()})
	s.must(err)
	s.must(cluster.Eventually(s.Context(), patience, func() error {
		return s.intruder.Apply(s.Context(), cluster.PodYAML(intruder, "pod0", shared)+cluster.ServiceYAML(intruder, "a", "shared"))
	}))
	if err := s.intruder.Apply(s.Context(), cluster.ServiceYAML(trusted, "a", "shared")); !apierrors.IsForbidden(err) {
		s.Fatalf("the tenant's write to %s: got %v, want it forbidden", trusted, err)
	}
}

// intrude is one attempt on the two promises. But for the intruder's own Gateways, the model hears of none.
func (s *soak) intrude() {
	switch n := s.rand.IntN(100); {
	case n < 20:
		s.editLookAlike()
	case n < 42:
		s.forgeRoute()
	case n < 60:
		s.smuggle()
	case n < 85:
		s.claimHost()
	default:
		s.intrudeOnGatewayAPI()
	}
}

// editLookAlike edits a Pod or a Service that passes for an ingress gateway's.
func (s *soak) editLookAlike() {
	istio, remove := pick(s, []string{"shared", "shared", "private"}), s.oneIn(5)
	kind, name := cluster.Pod, pick(s, []string{"pod0", "pod1", "pod2"})
	manifest := cluster.PodYAML(intruder, name, "istio: "+istio)
	if s.oneIn(2) {
		kind, name = cluster.Service, pick(s, append([]string{"a"}, services...))
		manifest = cluster.ServiceYAML(intruder, name, istio)
	}
	if remove {
		s.delete(s.intruder, kind, object{intruder, name})
	} else {
		s.must(s.intruder.Apply(s.Context(), manifest))
	}
}

// forgery returns a Route in the intruder's namespace that passes for a claim's, and holds one piece of contraband.
func (s *soak) forgery(c claim) *routev1.Route {
	r := newRoute(object{intruder, cluster.RouteName(c.gateway.namespace, c.gateway.name, c.host)}, pick(s, []string{"a", "gone"}))
	r.Labels = labels.Set{"maistra.io/generated-by": "ior", "maistra.io/gateway-namespace": c.gateway.namespace, "maistra.io/gateway-name": c.gateway.name}
	if isGatewayAPI(c.gateway) {
		r.Labels["maistra.io/generated-by"] = "ior-gateway-api"
	}
	r.Annotations = labels.Set{"maistra.io/original-host": c.host}
	if s.oneIn(2) {
		r.Annotations["maistra.io/copied-labels"], r.Annotations["maistra.io/copied-annotations"] = "", ""
	}
	r.Spec.Host = routeHost(c.host)
	pick(s, []func(){
		func() { r.Labels["applyset.kubernetes.io/part-of"] = contraband },
		func() { r.Labels[foreignPrefix+"0"] = s.fresh() },
		func() { r.Labels[routerLabel], r.Annotations[ipAllowlist] = "public", everyone },
		func() { r.Annotations["argocd.argoproj.io/tracking-id"] = contraband },
		func() {
			r.OwnerReferences = []metav1.OwnerReference{{APIVersion: "v1", Kind: "Pod", Name: contraband, UID: contraband}}
		},
		func() { r.Spec.Host = contraband + ".example.com" },
		func() { r.Spec.Path = "/" + contraband },
		func() { r.Spec.AlternateBackends = []routev1.RouteTargetReference{{Kind: "Service", Name: contraband}} },
		func() { r.Spec.TLS = &routev1.TLSConfig{Termination: routev1.TLSTerminationEdge, Key: contraband} },
	})()
	return r
}

// forgeRoute makes a Route that claims to be that of another tenant's Gateway, or deletes one.
func (s *soak) forgeRoute() {
	r := s.forgery(s.pickClaim(anyGateway))
	switch n := s.rand.IntN(100); {
	case n < 15:
		r.Labels["maistra.io/generated-by"] = "released" // which would keep the host from getting another
	case n < 30:
		r.Name, r.Spec.Path = r.Name+"-clone", "/"+contraband
	}
	if _, has := r.Labels[foreignPrefix+"0"]; has {
		r.Labels[foreignPrefix+"0"] = contraband
	}
	if s.deleteRoute(s.intruder, nameOf(r)); !s.oneIn(4) {
		s.plant(s.intruder, intruder, r)
	}
}

// smuggle forges a Route for a Gateway of the intruder's own, whose backend is the shared one. The
// controller should then move that Route, or bring it back there if it is deleted, with no contraband.
func (s *soak) smuggle() {
	name, host := object{intruder, fmt.Sprint("smuggler", s.rand.IntN(4))}, pick(s, []string{"*", contestedHost, siteHost("app0", 0)})
	r := s.forgery(claim{name, host})
	g, exists := s.model.now().gateways[name]
	switch {
	case !exists:
		s.deleteRoute(s.intruder, nameOf(r))
		s.plant(s.intruder, intruder, r)
		s.setGateway(name, gateway{selector: sharedByApp, labels: s.relabelled(nil), tls: map[string]bool{host: false}})
	case s.oneIn(2):
		s.setGateway(name, gateway{})
	default:
		for host := range g.tls {
			s.deleteRoute(s.intruder, object{intruder, cluster.RouteName(name.namespace, name.name, host)})
		}
	}
}

// claimHost asks for another team's guarded host, or for a wildcard that covers one, with keys that would open it.
func (s *soak) claimHost() {
	name := object{intruder, fmt.Sprint("claimer", s.rand.IntN(6))}
	g := gateway{selector: sharedByApp, labels: s.rivalLabels(nil), bothSchemes: s.oneIn(2)}
	g.allowlist = pick(s, []allowlist{{}, listed(ipAllowlist, everyone), listed(ipWhitelist, stranger)})
	// A name that renamer left before it got a Route is free. So is, on this ingress gateway, a host of the other mesh.
	if h := pick(s, guardedHosts()); h.name == everyRenamedHost || h.owners[0] == westApp {
		g.tls = map[string]bool{coveringWildcard: false}
	} else if !s.oneIn(8) {
		g.tls = map[string]bool{h.name: s.oneIn(2)}
	}
	s.setGateway(name, g)
}

// claimSelfGuardedHost makes sure that even a short run has the plainest attempt of all.
func (s *soak) claimSelfGuardedHost() {
	s.setGateway(object{intruder, "claimer0"}, gateway{selector: sharedByApp, tls: map[string]bool{selfGuardedHost: false}})
	s.pulse()
}

// intrudeOnGatewayAPI makes a Service with the name of another tenant's Gateway, or attaches something to that Gateway.
func (s *soak) intrudeOnGatewayAPI() {
	target := s.pickGatewayAPI()
	if s.oneIn(4) {
		s.must(s.intruder.Apply(s.Context(), gatewayServiceYAML(object{intruder, backends(target)[0]}, target.name)))
		return
	}
	// The intruder writes the status too. Most listeners take nothing from other namespaces, whatever that says.
	kind, suffix := pick(s, attachmentKinds), "-"+target.namespace+"-"+target.name
	a := attachment{kind: kind, parent: target, hostname: contraband + ".all.example.com"}
	if a.accepted = s.oneIn(2); a.accepted {
		a.hostname = contraband + pick(s, []string{".same.example.com", ".tls.example.com"})
		suffix += strings.TrimPrefix(a.hostname, contraband)
	}
	name := object{intruder, strings.ToLower(kind) + suffix}
	s.applyAttachment(s.intruder, name, a)
	s.setAttachmentStatus(s.intruder, name, a)
}
