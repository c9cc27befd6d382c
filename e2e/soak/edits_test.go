package soak

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	routev1 "github.com/openshift/api/route/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/maistra/ior-labelsync/e2e/internal/cluster"
)

// suffixes end the names of an Ingress's Routes.
var suffixes = []string{"a", "b"}

// neverOptedIn is the name of the Ingresses whose Routes must never be written.
const neverOptedIn = "ingress0"

func (s *soak) pickObject(kind string, n int) object {
	return object{pick(s, apps()), fmt.Sprint(kind, s.rand.IntN(n))}
}

func (s *soak) pickIstioGateway() object { return s.pickObject("gateway", 4) }

// pickClaim returns a host of one of the apps' Gateways that fit. If there is none, it makes one up.
func (s *soak) pickClaim(fits func(object) bool) claim {
	w := s.model.now()
	var claims []claim
	for name := range w.gateways {
		away := w.departed && name.namespace == leaver
		for host := range w.wants(name, w.attachments) {
			if slices.Contains(apps(), name.namespace) && !away && fits(name) {
				claims = append(claims, claim{name, host})
			}
		}
	}
	if len(claims) == 0 {
		return claim{s.pickIstioGateway(), contestedHost}
	}
	slices.SortFunc(claims, func(a, b claim) int {
		return cmp.Or(cmp.Compare(a.gateway.String(), b.gateway.String()), cmp.Compare(a.host, b.host))
	})
	return pick(s, claims)
}

func anyGateway(object) bool { return true }

// routeFor returns a Route that the controller made for a claim, or nil.
func (s *soak) routeFor(c claim) *routev1.Route {
	for _, r := range s.routes.byName {
		if its, _ := claimOf(r); its == c && !s.routes.planted[r.UID] {
			return r
		}
	}
	return nil
}

// relabelled returns a copy of set with one label set or removed.
func (s *soak) relabelled(set labels.Set) labels.Set {
	set, key := labels.Merge(set, nil), pick(s, labelKeys)
	if set[key] = pick(s, []string{"", "red", s.fresh()}); set[key] == "" {
		delete(set, key)
	}
	return set
}

func labelsYAML(set labels.Set) string {
	return "labels: {" + strings.NewReplacer("=", ": ", ",", ", ").Replace(set.String()) + "}"
}

// metadataYAML writes a Gateway's metadata, with a tracking annotation that is never to be copied.
func metadataYAML(name object, g gateway, annotations ...string) string {
	annotations = append(annotations, "argocd.argoproj.io/tracking-id: "+contraband)
	if g.note != "" {
		annotations = append(annotations, "note: "+g.note)
	}
	if g.allowlist.key != "" {
		annotations = append(annotations, fmt.Sprintf("%s: %q", g.allowlist.key, g.allowlist.text))
	}
	return fmt.Sprintf("{namespace: %s, name: %s, annotations: {%s}, %s}", name.namespace, name.name, strings.Join(annotations, ", "), labelsYAML(g.labels))
}

func (s *soak) editGateway() {
	name := s.pickIstioGateway()
	g, hostNames := s.model.now().gateways[name], hostsOf(name.namespace)
	g.selector, g.tls = cmp.Or(g.selector, shared), maps.Clone(g.tls)
	if g.tls == nil {
		g.tls = map[string]bool{pick(s, hostNames): false}
	}
	if !s.oneIn(3) {
		g.undecodable, g.emptyHost = false, false
	}
	switch n := s.rand.IntN(100); {
	case n < 36:
		g.labels = s.relabelled(g.labels)
	case n < 44:
		g.note = pick(s, []string{"", s.fresh()})
	case n < 66:
		g.tls[pick(s, hostNames)] = s.oneIn(2)
	case n < 76:
		delete(g.tls, pick(s, hostNames))
	case n < 95:
		g.selector = pick(s, []string{shared, private})
	default:
		g.tls = nil
	}
	s.setGateway(name, g)
}

// moveGateway deletes a Gateway, and makes it again in another team's namespace, in either order. Random edits
// seldom free contestedHost for a whole grace, so this is what gives a host a new owner in most rounds.
func (s *soak) moveGateway() {
	from, to := object{"app0", "nomad"}, object{leaver, "nomad"}
	if s.model.now().has(to) {
		from, to = to, from
	}
	steps := []func(){
		func() { s.setGateway(from, gateway{}) },
		func() {
			s.setGateway(to, gateway{selector: shared, labels: s.relabelled(nil), tls: map[string]bool{"nomad.example.org": s.oneIn(2)}})
		},
	}
	for _, i := range s.rand.Perm(len(steps)) {
		steps[i]()
	}
}

// malformGateway adds to a Gateway a server that the CRD accepts and that is of no use. editGateway takes it away.
func (s *soak) malformGateway() {
	name := s.pickClaim(func(name object) bool { return strings.HasPrefix(name.name, "gateway") }).gateway
	g := s.model.now().gateways[name]
	if s.oneIn(2) {
		g.undecodable = true
	} else {
		g.emptyHost = true
	}
	s.setGateway(name, g)
}

// setGateway writes an Istio Gateway as its tenant, or deletes one that has no host.
func (s *soak) setGateway(name object, g gateway) {
	as := s.cluster
	if name.namespace == intruder {
		as = s.intruder
	}
	s.trace("Gateway %v is now %+v", name, g)
	if len(g.tls) == 0 {
		s.delete(as, cluster.Gateway, name)
		s.model.change(func(w *world) { delete(w.gateways, name) })
		return
	}

	var servers []string
	if g.undecodable {
		servers = append(servers, "{hosts: [undecodable.example.com], port: {name: undecodable, number: -1, protocol: HTTP}}")
	}
	if g.emptyHost {
		// The API server refuses a null host, but not these.
		servers = append(servers, "{hosts: [''], port: {name: empty, number: 80, protocol: HTTP}}", "{}")
	}
	for i, host := range slices.Sorted(maps.Keys(g.tls)) {
		if !g.tls[host] || g.bothSchemes {
			servers = append(servers, fmt.Sprintf("{hosts: ['%s'], port: {name: http%d, number: 80, protocol: HTTP}}", host, i))
		}
		if !g.tls[host] {
			continue
		}
		if g.sibling {
			host += "', '" + siblingHost
		}
		servers = append(servers, fmt.Sprintf("{hosts: ['%s'], port: {name: https%d, number: 443, protocol: HTTPS}, tls: {mode: SIMPLE, credentialName: cert}}", host, i))
	}
	s.must(as.Apply(s.Context(), fmt.Sprintf("{apiVersion: networking.istio.io/v1beta1, kind: Gateway, metadata: %s, spec: {selector: {%s}, servers: [%s]}}",
		metadataYAML(name, g), g.selector, strings.Join(servers, ", "))))
	s.model.change(func(w *world) { w.gateways[name] = g })
}

// editIngress also stands in for OpenShift, which makes and deletes an Ingress's Routes.
func (s *soak) editIngress() {
	name := s.pickObject("ingress", 3)
	i, exists := s.model.now().ingresses[name]
	if s.oneIn(12) {
		s.delete(s.cluster, cluster.Ingress, name)
		s.model.change(func(w *world) { delete(w.ingresses, name) })
		for _, suffix := range suffixes {
			s.deleteRoute(s.cluster, object{name.namespace, name.name + "-" + suffix})
		}
		return
	}
	i.labels, i.optedIn = s.relabelled(i.labels), !s.oneIn(5) && name.name != neverOptedIn
	i.labels["public"] = pick(s, []string{"open", "closed"})
	metadata := labelsYAML(i.labels)
	if i.optedIn {
		metadata = cluster.OptIn + metadata
	}
	s.apply(cluster.IngressYAML(name.namespace, name.name, metadata))
	s.model.change(func(w *world) { w.ingresses[name] = i })
	if exists {
		return
	}
	created, err := s.cluster.Get(s.Context(), cluster.Ref(cluster.Ingress, name.namespace, name.name))
	s.must(err)
	for _, suffix := range suffixes {
		r := &routev1.Route{}
		s.must(yaml.Unmarshal([]byte(cluster.IngressRouteYAML(name.namespace, name.name, suffix, created.GetUID(), metadata)), r))
		s.plant(s.cluster, cluster.RouteControllerManager, r)
	}
}

func (s *soak) editGatewayRoute() {
	r := s.routeFor(s.pickClaim(anyGateway))
	n, value, foreign := s.rand.IntN(100), pick(s, []string{"null", "tampered"}), s.foreignKeyPatch("labels", "annotations")
	switch {
	case r == nil:
	case n < 45:
		s.patchRoute(nameOf(r), foreign)
	case n < 70:
		s.deleteRoute(s.cluster, nameOf(r))
	case n < 85:
		s.patchRoute(nameOf(r), "spec: {port: {targetPort: tampered}}")
	default:
		// A label that is not in the record would be a foreign one.
		if key, _, _ := strings.Cut(r.Annotations["maistra.io/copied-labels"], ","); isLabelKey(key) {
			s.patchRoute(nameOf(r), fmt.Sprintf("metadata: {resourceVersion: '%s', labels: {%s: %s}}", r.ResourceVersion, key, value))
		}
	}
}

func (s *soak) editIngressRoute() {
	name := s.pickObject("ingress", 3)
	if name.name += "-" + pick(s, suffixes); s.oneIn(2) {
		s.patchRoute(name, s.foreignKeyPatch("labels"))
	} else {
		// Whoever sets a value owns the label until we repair it, so only one that the Ingress never drops is set.
		s.patchRoute(name, "metadata: {labels: {public: tampered, "+pick(s, labelKeys)+": null}}")
	}
}

func (s *soak) foreignKeyPatch(fields ...string) string {
	return fmt.Sprintf("metadata: {%s: {%s%d: %s}}", pick(s, fields), foreignPrefix, s.rand.IntN(2), pick(s, []string{"null", s.fresh(), s.fresh()}))
}

// cloneRoute copies a Route, labels and all, to serve one path, as a certificate tool does. It ends an earlier clone.
func (s *soak) cloneRoute() {
	r, name := s.routeFor(s.pickClaim(anyGateway)), fmt.Sprint("challenge", s.rand.IntN(4))
	if r == nil {
		return
	}
	clone := newRoute(object{r.Namespace, name}, "solver")
	clone.Labels, clone.Annotations, clone.Spec.Host, clone.Spec.Path = r.Labels, r.Annotations, r.Spec.Host, "/.well-known/acme-challenge/token"
	s.deleteRoute(s.cluster, nameOf(clone))
	s.plant(s.cluster, "certificate-tool", clone)
}

func (s *soak) delete(as *cluster.Cluster, kind schema.GroupVersionKind, name object) {
	s.must(client.IgnoreNotFound(as.Client.Delete(s.Context(), cluster.Ref(kind, name.namespace, name.name))))
}
