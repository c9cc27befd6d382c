// Command demo shows the controllers at work on a real API server. Run it with `make demo`.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/maistra/ior-labelsync/e2e/internal/cluster"
)

// public is the label that the public router selects.
const public = "app.example.com/ingress-public"

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "demo:", err)
		os.Exit(1)
	}
}

func run() (err error) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGPIPE)
	defer stop()
	fmt.Println("Starting kube-apiserver and etcd, with OpenShift's admission of Routes, and ior run under the RBAC in deploy/.")
	c, err := cluster.Start(cluster.Options{})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, c.Stop()) }()
	d := demo{ctx, c}
	if err := errors.Join(d.kubectl("apply", "-k", "../deploy"),
		c.Apply(ctx, cluster.BackendYAML("istio-system", "ingressgateway")+cluster.NamespaceYAML("bookinfo"))); err != nil {
		return err
	}
	config, err := c.User(cluster.ServiceAccount)
	if err != nil {
		return err
	}
	ior, err := c.Run(config, "", cluster.IOR(), "run",
		"--controllers=gateway,ingress", "--routers", "--leader-elect-namespace=ior-system", "--metrics-address=127.0.0.1:0")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, ior.Stop()) }()

	steps := d.steps()
	for i, s := range steps {
		fmt.Printf("\n%d. %s\n", i+1, s.title)
		if err := d.show(s); err != nil {
			return fmt.Errorf("%w\nThe controller's log:\n%s", err, ior.Log())
		}
	}
	fmt.Printf("\n%d. The only router takes public Routes, and a new Gateway lacks that label. Why does its host not answer?\n", len(steps)+1)
	if err := d.explain(); err != nil {
		return err
	}
	fmt.Println("\nAll of this was read back from the API server. Cleaning up.")
	return nil
}

type demo struct {
	ctx context.Context
	*cluster.Cluster
}

// step is an action, and the labels that the Route must then come to have.
type step struct {
	title         string
	act           func() error
	source, route *unstructured.Unstructured
	labels        string
}

func (d demo) steps() []step {
	gateway := cluster.Ref(cluster.Gateway, "bookinfo", "bookinfo-gateway")
	route := cluster.Ref(cluster.Route, "istio-system", "bookinfo-bookinfo-gateway-684888c0ebb17f37")
	ingress, ingressRoute := cluster.Ref(cluster.Ingress, "bookinfo", "reviews"), cluster.Ref(cluster.Route, "bookinfo", "reviews-x7k2p")
	label := func(object *unstructured.Unstructured, labels string) error {
		return d.Patch(d.ctx, object, "metadata: {labels: {"+labels+"}}")
	}
	return []step{{
		"The Gateway has Argo CD's tracking label. Its Route does not, so Argo will not prune it.",
		func() error { return d.kubectl("apply", "-f", "../testdata/bookinfo") }, gateway, route, "team=books,tier=web",
	}, {
		"A label changes on the Gateway.", func() error { return label(gateway, "team: novels") }, gateway, route, "team=novels,tier=web",
	}, {
		"A label is removed from the Gateway.", func() error { return label(gateway, "tier: null") }, gateway, route, "team=novels",
	}, {
		"Someone labels the Route audited=yes, and the Gateway changes again. Their label survives.",
		func() error { return errors.Join(label(route, "audited: 'yes'"), label(gateway, "team: poetry")) }, gateway, route, "audited=yes,team=poetry",
	}, {
		"The Route is deleted. It returns with a new UID, and with their label, which may be what keeps it private.",
		func() error { return d.Client.Delete(d.ctx, route) }, gateway, route, "audited=yes,team=poetry",
	}, {
		"A public Ingress opts in to label reconciliation. The demo makes its Route, as OpenShift would.",
		func() error { return d.expose(ingress, cluster.OptIn+"labels: {"+public+": 'true'}") }, ingress, ingressRoute, public + "=true",
	}, {
		"The Ingress is relabelled private. Its Route follows in place, and so leaves the public router.",
		func() error { return label(ingress, public+": 'false'") }, ingress, ingressRoute, public + "=false",
	}}
}

func (d demo) kubectl(args ...string) error {
	_, err := d.Kubectl(d.ctx, "", args...)
	return err
}

func (d demo) expose(ingress *unstructured.Unstructured, metadata string) error {
	if err := d.Apply(d.ctx, cluster.IngressYAML(ingress.GetNamespace(), ingress.GetName(), metadata)); err != nil {
		return err
	}
	made, err := d.Get(d.ctx, ingress)
	if err != nil {
		return err
	}
	return d.Create(d.ctx, cluster.RouteControllerManager, cluster.IngressRouteYAML(made.GetNamespace(), made.GetName(), "x7k2p", made.GetUID(), metadata))
}

func (d demo) show(s step) error {
	if err := s.act(); err != nil {
		return err
	}
	route, err := d.waitForLabels(s.route, s.labels)
	if err != nil {
		return err
	}
	source, err := d.Get(d.ctx, s.source)
	if err != nil {
		return err
	}
	for _, u := range []*unstructured.Unstructured{source, route} {
		fmt.Printf("   %-7s %-55s uid %.8s  %s\n", u.GetKind(), types.NamespacedName{Namespace: u.GetNamespace(), Name: u.GetName()}, u.GetUID(), cluster.Labels(u))
	}
	return nil
}

func (d demo) waitForLabels(ref *unstructured.Unstructured, labels string) (route *unstructured.Unstructured, err error) {
	err = cluster.Eventually(d.ctx, time.Minute, func() (err error) {
		if route, err = d.Get(d.ctx, ref); err == nil && cluster.Labels(route) != labels {
			err = fmt.Errorf("the Route has labels %q, want %q", cluster.Labels(route), labels)
		}
		return err
	})
	return route, err
}

// explain shows `ior explain` for a host that no router selects.
func (d demo) explain() error {
	const host = "shop.example.com"
	if err := d.Apply(d.ctx, cluster.NamespaceYAML(cluster.RouterNamespace)+
		cluster.IngressControllerYAML("default", "routeSelector: {matchLabels: {"+public+": 'true'}}")+
		cluster.GatewayYAML("bookinfo", "shop", "ingressgateway", "labels: {team: shop}", host)); err != nil {
		return err
	}
	if _, err := d.waitForLabels(cluster.Ref(cluster.Route, "istio-system", cluster.RouteName("bookinfo", "shop", host)), "team=shop"); err != nil {
		return err
	}
	out, err := exec.CommandContext(d.ctx, cluster.IOR(), "explain", host, "--kubeconfig", d.Admin).CombinedOutput()
	fmt.Println("   $ ior explain", host)
	for line := range strings.Lines(string(out)) {
		fmt.Print("   ", line)
	}
	if exit, ok := errors.AsType[*exec.ExitError](err); !ok || exit.ExitCode() != 1 {
		return errors.Join(errors.New("ior explain should exit 1, for a host that is not served"), err)
	}
	return nil
}
