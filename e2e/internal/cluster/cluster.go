// Package cluster starts a real kube-apiserver and etcd on loopback, with the
// Route and Gateway APIs, and runs commands against it.
package cluster

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"
)

// Options say which APIs the cluster has.
type Options struct {
	// NoAdmission leaves out OpenShift's defaulting and validation of Routes.
	NoAdmission bool
	NoIstio     bool
	// Istio chooses the release of Istio's Gateway CRD.
	Istio IstioCRDs
	// AllIstioKinds adds Istio's other CRDs, such as VirtualService.
	AllIstioKinds bool
	// GatewayAPI adds GatewayClass, Gateway and HTTPRoute from the standard channel of Gateway API.
	GatewayAPI bool
	// AllRouteKinds adds GRPCRoute, TLSRoute and ListenerSet to those.
	AllRouteKinds bool
	// ControlPlanes adds the APIs of Service Mesh 2 and 3, so that `ior` with no scope flag serves only their meshes.
	// A member roll's status is then a subresource: use Cluster.SetMembers, not MemberRollYAML.
	ControlPlanes bool
}

// Cluster is a running API server. Client and Config are an administrator's.
type Cluster struct {
	Client client.WithWatch
	Config *rest.Config
	// Dir is for files, and goes when the cluster does.
	Dir string
	// Admin is the path of an administrator's kubeconfig.
	Admin string

	env *envtest.Environment
	// admission is nil with Options.NoAdmission.
	admission *httptest.Server
}

// Start finds the programs in KUBEBUILDER_ASSETS, which the Makefile sets.
func Start(o Options) (_ *Cluster, err error) {
	if os.Getenv("KUBEBUILDER_ASSETS") == "" {
		return nil, errors.New("KUBEBUILDER_ASSETS is not set; run this through make")
	}
	ctrllog.SetLogger(logr.Discard())
	c := &Cluster{env: &envtest.Environment{
		UseExistingCluster: new(false), ErrorIfCRDPathMissing: true,
		ControlPlaneStartTimeout: 2 * time.Minute, ControlPlaneStopTimeout: time.Minute,
		CRDInstallOptions: envtest.CRDInstallOptions{MaxTime: time.Minute},
	}}
	if c.Dir, err = os.MkdirTemp("", "ior-e2e-"); err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			_ = c.Stop()
		}
	}()
	if c.env.CRDs, err = crds(o); err != nil {
		return nil, err
	}
	server := c.env.ControlPlane.GetAPIServer()
	server.CertDir = c.Dir // so that clients still trust it after a restart
	server.Configure().Set("advertise-address", "127.0.0.1").Set("endpoint-reconciler-type", "none").
		Set("service-cluster-ip-range", "10.0.0.0/16").Set("shutdown-watch-termination-grace-period", "1s").
		// The server now and then warns of a new Service's ClusterIP through this API, and tests
		// count a namespace's Events. The controllers record theirs through the core API.
		Set("runtime-config", "events.k8s.io/v1=false").
		// OpenShift turns this plugin on.
		Set("enable-admission-plugins", "OwnerReferencesPermissionEnforcement")
	if !o.NoAdmission {
		// It takes its port now. One that is only chosen now can be gone by the time the API server is up.
		c.admission = httptest.NewUnstartedServer(nil)
		c.env.WebhookInstallOptions = admissionOptions(c.admission)
	}
	if c.Config, err = c.env.Start(); err != nil {
		return nil, err
	}
	c.Config.QPS = -1
	if c.Client, err = client.NewWithWatch(c.Config, client.Options{}); err != nil {
		return nil, err
	}
	if c.Admin, err = c.Kubeconfig(c.Config); err != nil {
		return nil, err
	}
	if !o.NoAdmission {
		err = c.serveAdmission()
	}
	return c, err
}

// Stop ends the servers and removes their files.
func (c *Cluster) Stop() error {
	if c.admission != nil {
		defer c.admission.Close()
	}
	return errors.Join(c.env.Stop(), os.RemoveAll(c.Dir))
}

// Restart stops kube-apiserver and starts it again on the same etcd and port.
func (c *Cluster) Restart(ctx context.Context) error {
	server := c.env.ControlPlane.GetAPIServer()
	if err := errors.Join(server.Stop(), server.Start()); err != nil {
		return err
	}
	return Eventually(ctx, time.Minute, func() error {
		_, err := c.List(ctx, Route, "default")
		return err
	})
}

// Kubectl runs kubectl as the administrator.
func (c *Cluster) Kubectl(ctx context.Context, stdin string, args ...string) (string, error) {
	cmd := exec.CommandContext(ctx, c.env.ControlPlane.KubectlPath, args...)
	cmd.Env = append(os.Environ(), "KUBECONFIG="+c.Admin, "KUBECACHEDIR="+filepath.Join(c.Dir, "cache"), "KUBECTL_APPLYSET=true")
	cmd.Stdin = strings.NewReader(stdin)
	out, err := cmd.CombinedOutput()
	if err != nil {
		err = fmt.Errorf("kubectl %s: %w: %s", strings.Join(args, " "), err, bytes.TrimSpace(out))
	}
	return string(out), err
}

// Eventually calls check until it returns nil. After limit it returns the last error.
func Eventually(ctx context.Context, limit time.Duration, check func() error) error {
	for deadline := time.Now().Add(limit); ; time.Sleep(20 * time.Millisecond) {
		if err := check(); err == nil || time.Now().After(deadline) || ctx.Err() != nil {
			return err
		}
	}
}
