package main

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/metadata"

	"github.com/maistra/ior-labelsync/e2e/internal/cluster"
)

const (
	writers = 8
	// home is the controller's namespace, edge is the first mesh's, and noisy is a member of that mesh.
	home, edge, noisy = "ior-system", "mesh0", "noisy"
	// Every Gateway has the label zone, which withoutZone withholds.
	zone        = "net.example.com/zone"
	withoutZone = "copyLabels: {exclude: [" + zone + "]}"
	withZone    = "copyLabels: {}"
)

// world is what a cluster starts with. It has no Route yet.
type world struct {
	// size is the number of Istio Gateways, and of Pods. They are spread over namespaces, and those over meshes.
	meshes, namespaces, size int
	gatewayAPI               bool
}

// bench is the cluster, its objects, and the controller under measurement.
type bench struct {
	*cluster.Cluster
	world
	ctx context.Context

	routes                   dynamic.NamespaceableResourceInterface
	routeMeta, configMapMeta metadata.Getter
	core                     kubernetes.Interface

	controller *cluster.Process
}

// on takes measures on a new cluster.
func on(ctx context.Context, w world, measure func(*bench) error) (err error) {
	if w.size > 0 {
		fmt.Printf("  %d Gateways, %d Routes, %[1]d Pods; meshes: %[3]d\n", w.size, 2*w.size, w.meshes)
	}
	b := &bench{ctx: ctx, world: w}
	// A webhook would add the same cost to both sides, and flatter the controller.
	if b.Cluster, err = cluster.Start(cluster.Options{NoAdmission: true, ControlPlanes: true, GatewayAPI: w.gatewayAPI}); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, b.Stop()) }()
	defer b.stopController()
	resource := cluster.Route.GroupVersion().WithResource("routes")
	b.routes = dynamic.NewForConfigOrDie(b.Config).Resource(resource)
	b.routeMeta = metadata.NewForConfigOrDie(b.Config).Resource(resource)
	b.configMapMeta = metadata.NewForConfigOrDie(b.Config).Resource(corev1.SchemeGroupVersion.WithResource("configmaps"))
	b.core = kubernetes.NewForConfigOrDie(b.Config)
	for _, step := range []func() error{b.addRouters, b.addMeshes, b.addGateways} {
		if err := step(); err != nil {
			return err
		}
	}
	return measure(b)
}

func (b *bench) namespaceOf(i int) string { return fmt.Sprint("app", i%b.namespaces) }

// meshOf returns the namespace of the control plane whose member namespaceOf(i) is.
func (b *bench) meshOf(i int) string { return fmt.Sprint("mesh", i%b.namespaces%b.meshes) }

func nameOf(i int) string { return fmt.Sprint("web", i) }

func hostOf(i, n int) string { return fmt.Sprintf("host%d.web%d.example.com", n, i) }

// routeOf numbers the Routes, of which each Gateway has two.
func (b *bench) routeOf(n int) *unstructured.Unstructured {
	i := n / 2
	return cluster.Ref(cluster.Route, b.meshOf(i), cluster.RouteName(b.namespaceOf(i), nameOf(i), hostOf(i, n%2)))
}

func (b *bench) addMeshes() error {
	if err := b.Apply(b.ctx, cluster.NamespaceYAML(home)); err != nil {
		return err
	}
	return inParallel(b.meshes, func(m int) error {
		mesh := cluster.Mesh{Namespace: fmt.Sprint("mesh", m), Settings: withZone}
		for i := m; i < b.namespaces; i += b.meshes {
			mesh.Members = append(mesh.Members, b.namespaceOf(i))
		}
		if mesh.Namespace == edge {
			mesh.Members = append(mesh.Members, noisy)
		}
		err := b.Apply(b.ctx, cluster.NamespaceYAML(mesh.Members...)+cluster.BackendYAML(mesh.Namespace, "ingressgateway"))
		if err != nil {
			return err
		}
		pod := cluster.Ref(cluster.Pod, mesh.Namespace, cluster.BackendPod)
		return errors.Join(b.SetReady(b.ctx, pod, metav1.ConditionTrue), b.ApplyMesh(b.ctx, mesh))
	})
}

// setPolicy returns a function that edits the policy on every control plane.
func (b *bench) setPolicy(settings string) func() error {
	return func() error {
		return inParallel(b.meshes, func(m int) error {
			controlPlane := cluster.Mesh{Namespace: fmt.Sprint("mesh", m)}.Ref()
			return b.Patch(b.ctx, controlPlane, fmt.Sprintf("metadata: {annotations: {maistra.io/openshift-route: %q}}", settings))
		})
	}
}

func gatewayYAML(namespace, name string, hosts ...string) string {
	return cluster.GatewayYAML(namespace, name, "ingressgateway", "annotations: {haproxy.router.openshift.io/timeout: 30s}, "+
		"labels: {app: "+name+", team: payments, "+zone+": public, app.kubernetes.io/part-of: shop, app.kubernetes.io/instance: shop}",
		hosts...)
}

func (b *bench) gatewayOf(i int) string {
	return gatewayYAML(b.namespaceOf(i), nameOf(i), hostOf(i, 0), "https://"+hostOf(i, 1))
}

// addRules gives the HTTPS host of the first n Gateways a rule, with an owner, routers and an allowlist.
func (b *bench) addRules(n int) error {
	var rules strings.Builder
	for i := range n {
		fmt.Fprintf(&rules, "- {hosts: [%s], owners: [%s], routers: [default, internal], allowlist: [10.0.0.0/8]}\n", hostOf(i, 1), b.namespaceOf(i))
	}
	_, err := b.core.CoreV1().ConfigMaps(home).Create(b.ctx, &corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{Name: "ior-host-rules"}, Data: map[string]string{"rules.yaml": rules.String()},
	}, metav1.CreateOptions{})
	return err
}

func (b *bench) addGateways() error {
	return inParallel(b.size, func(i int) error {
		return b.Create(b.ctx, "author", b.gatewayOf(i)+
			cluster.PodYAML(b.namespaceOf(i), nameOf(i), "app: "+nameOf(i)+", version: v1, security.istio.io/tlsMode: istio"))
	})
}

func inParallel(n int, do func(i int) error) error {
	var group errgroup.Group
	group.SetLimit(writers)
	for i := range n {
		group.Go(func() error { return do(i) })
	}
	return group.Wait()
}
