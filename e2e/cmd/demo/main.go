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

	"github.com/maistra/ior-labelsync/e2e/internal/cluster"
)

// public is the label that the router named default selects. The one named private selects router=private.
const public = "app.example.com/ingress-public"

var mesh = cluster.Mesh{Namespace: "istio-system", Members: []string{"bookinfo", "promo"}}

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
	c, err := cluster.Start(cluster.Options{ControlPlanes: true})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, c.Stop()) }()
	d := demo{ctx, c}
	if err := d.install(); err != nil {
		return err
	}
	config, err := c.User(cluster.ServiceAccount)
	if err != nil {
		return err
	}
	ior, err := c.Run(config, "", cluster.IOR(), "run", "--leader-elect-namespace=ior-system", "--metrics-address=127.0.0.1:0")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, ior.Stop()) }()

	for i, s := range d.steps() {
		fmt.Printf("\n%d. %s\n", i+1, s.title)
		if err := s.show(); err != nil {
			return fmt.Errorf("%w\nThe controller's log:\n%s", err, ior.Log())
		}
	}
	fmt.Println("\nAll of this was read back from the API server. Cleaning up.")
	return nil
}

type demo struct {
	ctx context.Context
	*cluster.Cluster
}

// install applies deploy/, and makes a mesh with an ingress gateway, and two routers.
func (d demo) install() error {
	objects := cluster.BackendYAML(mesh.Namespace, "ingressgateway") + cluster.NamespaceYAML("bookinfo", "promo", cluster.RouterNamespace) +
		cluster.IngressControllerYAML("default", "routeSelector: {matchLabels: {"+public+": 'true'}}") +
		cluster.IngressControllerYAML("private", "routeSelector: {matchLabels: {router: private}}")
	return errors.Join(d.kubectl("apply", "-k", "../deploy"), d.Apply(d.ctx, objects), d.ApplyMesh(d.ctx, mesh))
}

func (d demo) kubectl(args ...string) error {
	_, err := d.Kubectl(d.ctx, "", args...)
	return err
}

// explain shows `ior explain` for a host that no router selects.
func (d demo) explain() error {
	const host = "shop.example.com"
	if err := d.Apply(d.ctx, cluster.GatewayYAML("bookinfo", "shop", "ingressgateway", "labels: {team: shop}", host)); err != nil {
		return err
	}
	if _, err := d.waitForLabels(cluster.Ref(cluster.Route, "istio-system", cluster.RouteName("bookinfo", "shop", host)), "team=shop"); err != nil {
		return err
	}
	err := d.ior("NoRouter", "explain", host)
	if exit, ok := errors.AsType[*exec.ExitError](err); !ok || exit.ExitCode() != 1 {
		return errors.Join(errors.New("ior explain should exit 1, for a host that is not served"), err)
	}
	return nil
}

// ior shows a command and its output, which must have want in it.
func (d demo) ior(want string, args ...string) error {
	out, err := exec.CommandContext(d.ctx, cluster.IOR(), append(args, "--kubeconfig", d.Admin)...).CombinedOutput()
	fmt.Println("   $ ior", strings.Join(args, " "))
	for line := range strings.Lines(string(out)) {
		fmt.Print("   ", line)
	}
	if !strings.Contains(string(out), want) {
		return fmt.Errorf("ior %s should show %s", args[0], want)
	}
	return err
}
