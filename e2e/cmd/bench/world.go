package main

import (
	"context"
	"errors"
	"fmt"

	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/metadata"

	"github.com/maistra/ior-labelsync/e2e/internal/cluster"
)

const (
	writers    = 8
	namespaces = 120
	// home is the controller's namespace, and edge is the first mesh's.
	home, edge = "ior-system", "mesh0"
	// Every Gateway has the label zone, which withoutZone withholds.
	zone        = "net.example.com/zone"
	withoutZone = "copyLabels: {exclude: [" + zone + "]}"
	withZone    = "copyLabels: {}"
)

// bench is the cluster, its objects, and the controller under measurement.
type bench struct {
	*cluster.Cluster
	ctx context.Context

	routes    dynamic.NamespaceableResourceInterface
	routeMeta metadata.Getter
	core      kubernetes.Interface

	// size is the number of Gateways, and of Pods.
	meshes, size int
	controller   *cluster.Process
}

// on takes measures on a new cluster, which has meshes and their Gateways but no Route yet.
func on(ctx context.Context, meshes, size int, measure func(*bench) error) (err error) {
	fmt.Printf("%d Gateways, %d Routes, %[1]d Pods; meshes: %[3]d\n", size, 2*size, meshes)
	b := &bench{ctx: ctx, meshes: meshes, size: size}
	// A webhook would add the same cost to both sides, and flatter the controller.
	if b.Cluster, err = cluster.Start(cluster.Options{NoAdmission: true, ControlPlanes: true}); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, b.Stop()) }()
	defer b.stopController()
	resource := cluster.Route.GroupVersion().WithResource("routes")
	b.routes = dynamic.NewForConfigOrDie(b.Config).Resource(resource)
	b.routeMeta = metadata.NewForConfigOrDie(b.Config).Resource(resource)
	b.core = kubernetes.NewForConfigOrDie(b.Config)
	for _, step := range []func() error{b.addRouters, b.addMeshes, b.addGateways} {
		if err := step(); err != nil {
			return err
		}
	}
	return measure(b)
}

func namespaceOf(i int) string { return fmt.Sprint("app", i%namespaces) }

// meshOf returns the namespace of the control plane whose member namespaceOf(i) is.
func (b *bench) meshOf(i int) string { return fmt.Sprint("mesh", i%namespaces%b.meshes) }

func nameOf(i int) string { return fmt.Sprint("web", i) }

func hostOf(i, n int) string { return fmt.Sprintf("host%d.web%d.example.com", n, i) }

// routeOf numbers the Routes, of which each Gateway has two.
func (b *bench) routeOf(n int) *unstructured.Unstructured {
	i := n / 2
	return cluster.Ref(cluster.Route, b.meshOf(i), cluster.RouteName(namespaceOf(i), nameOf(i), hostOf(i, n%2)))
}

func (b *bench) addMeshes() error {
	if err := b.Apply(b.ctx, cluster.NamespaceYAML(home)); err != nil {
		return err
	}
	return inParallel(b.meshes, func(m int) error {
		mesh := cluster.Mesh{Namespace: fmt.Sprint("mesh", m), Settings: withZone}
		for i := m; i < namespaces; i += b.meshes {
			mesh.Members = append(mesh.Members, namespaceOf(i))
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

func (b *bench) addGateways() error {
	return inParallel(b.size, func(i int) error {
		return b.Create(b.ctx, "author", gatewayYAML(namespaceOf(i), nameOf(i), hostOf(i, 0), "https://"+hostOf(i, 1))+
			cluster.PodYAML(namespaceOf(i), nameOf(i), "app: "+nameOf(i)+", version: v1, security.istio.io/tlsMode: istio"))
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
