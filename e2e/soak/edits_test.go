package soak

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/maistra/ior-labelsync/e2e/internal/cluster"
)

var hostNames = slices.Sorted(maps.Keys(hosts))

// edit makes one random edit. What it draws never depends on the cluster's state, so a seed repeats.
func (s *soak) edit() {
	switch n := s.rand.IntN(100); {
	case n < 45:
		s.editGateway()
	case n < 60:
		s.editIngress()
	case n < 65:
		s.editService()
	case n < 90:
		s.editGatewayRoute()
	default:
		s.editIngressRoute()
	}
}

func (s *soak) pickObject(kind string, n int) object {
	return object{pick(s, apps), fmt.Sprint(kind, s.rand.IntN(n))}
}

// relabelled returns a copy of set with one label set or removed.
func (s *soak) relabelled(set labels.Set) labels.Set {
	set, key := labels.Merge(set, nil), pick(s, labelKeys)
	if set[key] = pick(s, []string{"", "red", "blue"}); set[key] == "" {
		delete(set, key)
	}
	return set
}

func labelsYAML(set labels.Set) string {
	return "labels: {" + strings.NewReplacer("=", ": ", ",", ", ").Replace(set.String()) + "}"
}

func (s *soak) editGateway() {
	name := s.pickObject("gateway", 6)
	g := s.model.gateway(name)
	g.edge, g.tls = cmp.Or(g.edge, edges[0]), maps.Clone(g.tls)
	if g.tls == nil {
		g.tls = map[string]bool{pick(s, hostNames): false}
	}
	switch n := s.rand.IntN(100); {
	case n < 45:
		g.labels = s.relabelled(g.labels)
	case n < 55:
		g.note = pick(s, []string{"", "one", "two"})
	case n < 72:
		g.tls[pick(s, hostNames)] = s.rand.IntN(2) == 0
	case n < 84:
		delete(g.tls, pick(s, hostNames))
	case n < 94:
		g.edge = pick(s, edges)
	default:
		g.tls = nil
	}
	if len(g.tls) == 0 {
		s.model.setGateway(name, gateway{}, func() { s.delete(cluster.Ref(cluster.Gateway, name.namespace, name.name)) })
		return
	}

	var servers []string
	for _, host := range slices.Sorted(maps.Keys(g.tls)) {
		if g.tls[host] {
			host = "https://" + host
		}
		servers = append(servers, host)
	}
	annotations := "argocd.argoproj.io/tracking-id: book"
	if g.note != "" {
		annotations += ", note: " + g.note
	}
	metadata := "annotations: {" + annotations + "}, " + labelsYAML(g.labels)
	s.model.setGateway(name, g, func() {
		s.must(s.cluster.Apply(s.Context(), cluster.GatewayYAML(name.namespace, name.name, g.edge, metadata, servers...)))
	})
}

// editIngress also stands in for OpenShift, which makes and deletes an Ingress's Routes.
func (s *soak) editIngress() {
	name := s.pickObject("ingress", 3)
	ref := cluster.Ref(cluster.Ingress, name.namespace, name.name)
	i, exists := s.model.ingresses[name]
	if s.rand.IntN(12) == 0 {
		delete(s.model.ingresses, name)
		s.delete(ref)
		for _, suffix := range suffixes {
			s.delete(cluster.Ref(cluster.Route, name.namespace, name.name+"-"+suffix))
		}
		return
	}
	i.labels, i.optedIn = s.relabelled(i.labels), s.rand.IntN(5) > 0 && name.name != neverOptedIn
	i.labels["public"] = pick(s, []string{"open", "closed"})
	s.model.ingresses[name] = i
	metadata := labelsYAML(i.labels)
	if i.optedIn {
		metadata = cluster.OptIn + metadata
	}
	s.must(s.cluster.Apply(s.Context(), cluster.IngressYAML(name.namespace, name.name, metadata)))
	if exists {
		return
	}
	created, err := s.cluster.Get(s.Context(), ref)
	s.must(err)
	for _, suffix := range suffixes {
		s.must(s.cluster.Create(s.Context(), cluster.RouteControllerManager,
			cluster.IngressRouteYAML(name.namespace, name.name, suffix, created.GetUID(), metadata)))
	}
}

func (s *soak) editService() {
	name := object{pick(s, edges), pick(s, services)}
	if s.model.services[name] = s.rand.IntN(3) > 0; s.model.services[name] {
		s.must(s.cluster.Apply(s.Context(), cluster.ServiceYAML(name.namespace, name.name, name.namespace)))
	} else {
		s.delete(cluster.Ref(cluster.Service, name.namespace, name.name))
	}
}

func (s *soak) editGatewayRoute() {
	name := s.pickObject("gateway", 6)
	g := s.model.gateway(name)
	if len(g.tls) == 0 {
		return
	}
	host := pick(s, slices.Sorted(maps.Keys(g.tls)))
	route := cluster.Ref(cluster.Route, g.edge, cluster.RouteName(name.namespace, name.name, host))
	switch n, value := s.rand.IntN(100), pick(s, []string{"null", "tampered"}); {
	case n < 50:
		s.editForeignKey(route, "labels", "annotations")
	case n < 65:
		s.delete(route)
	case n < 80:
		s.patch(route, "spec: {port: {targetPort: tampered}}")
	default:
		// A label that is not in the record would be a foreign one.
		if now, err := s.cluster.Get(s.Context(), route); err == nil && now.GetAnnotations()["maistra.io/copied-labels"] != "" {
			key, _, _ := strings.Cut(now.GetAnnotations()["maistra.io/copied-labels"], ",")
			s.patch(route, fmt.Sprintf("metadata: {resourceVersion: '%s', labels: {%s: %s}}", now.GetResourceVersion(), key, value))
		}
	}
}

func (s *soak) editIngressRoute() {
	name := s.pickObject("ingress", 3)
	route := cluster.Ref(cluster.Route, name.namespace, name.name+"-"+pick(s, suffixes))
	if s.rand.IntN(2) == 0 {
		s.editForeignKey(route, "labels")
	} else {
		// Whoever sets a value owns the label until we repair it, so only one that the Ingress never drops is set.
		s.patch(route, "metadata: {labels: {public: tampered, "+pick(s, labelKeys)+": null}}")
	}
}

func (s *soak) editForeignKey(route *unstructured.Unstructured, fields ...string) {
	patch := fmt.Sprintf("metadata: {%s: {%s%d: %s}}", pick(s, fields), foreignPrefix, s.rand.IntN(3), pick(s, []string{"null", "p", "q"}))
	if s.patch(route, patch) {
		s.model.foreign[route.GetUID()] = foreignKeys(route)
	}
}

// patch reads the result into route. It reports false if the Route is gone or has changed.
func (s *soak) patch(route *unstructured.Unstructured, patch string) bool {
	err := s.cluster.Patch(s.Context(), route, patch)
	if !apierrors.IsConflict(err) {
		s.must(client.IgnoreNotFound(err))
	}
	return err == nil
}

func (s *soak) delete(ref *unstructured.Unstructured) {
	s.must(client.IgnoreNotFound(s.cluster.Client.Delete(s.Context(), ref)))
}
