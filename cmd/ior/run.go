package main

import (
	"errors"
	"flag"
	"fmt"
	"net"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/client-go/util/flowcontrol"
	"k8s.io/klog/v2"

	"github.com/maistra/ior-labelsync/cmd/ior/internal/run"
	"github.com/maistra/ior-labelsync/internal/engine"
	"github.com/maistra/ior-labelsync/internal/kube"
	"github.com/maistra/ior-labelsync/internal/scope"
)

type runFlags struct {
	commonFlags
	options run.Options
	qps     float32
}

func newRunCommand() *cobra.Command {
	f := &runFlags{}
	cmd := &cobra.Command{
		Use:   "run",
		Short: "Run the controllers",
		Long: `Run the controllers outside istiod, until SIGTERM or SIGINT.

It serves every mesh on the cluster, each by the policy in its own control plane,
and follows changes with no restart. It stands by for a mesh whose own IOR is on,
and starts by itself once that is off. Any of --namespaces, --all-namespaces,
--member-roll, --namespace-selector and --revision sets the scope by hand instead.

Bad flags or a bad --policy exit 2 before anything is written.`,
		Example: `  # Every mesh, and every Ingress that has opted in
  ior run

  # Two namespaces, with rights in those alone
  ior run --namespaces istio-system,shop --policy policy.yaml

  # Only the labels of Ingress Routes
  ior run --controllers=ingress`,
		Args: cobra.NoArgs,
		RunE: f.run,
	}
	f.register(cmd)
	flags := cmd.Flags()
	flags.BoolVar(&f.options.LeaderElect, "leader-elect", true, "write only while holding a Lease")
	flags.StringVar(&f.options.StoreNamespace, "leader-elect-namespace", "",
		"namespace of the Leases and the store (default the Pod's or the context's; the first of --namespaces or the roll's if that is outside them)")
	flags.DurationVar(&f.options.LeaseDuration, "leader-elect-lease-duration", 15*time.Second, "how long a leader that has died keeps the Lease")
	flags.StringVar(&f.options.MetricsAddress, "metrics-address", ":8080", "where to serve /metrics, /healthz and /readyz; port 0 picks a free one")
	flags.IntVar(&f.options.Workers, "workers", engine.DefaultWorkers,
		"objects that each controller reconciles at once; half as many more workers stand by for quiet namespaces")
	flags.Float32Var(&f.qps, "kube-api-qps", 0, "limit on requests a second (default none, leaving it to API Priority and Fairness)")
	klogFlags := flag.NewFlagSet("klog", flag.ContinueOnError)
	klog.InitFlags(klogFlags)
	flags.AddGoFlag(klogFlags.Lookup("v"))
	return cmd
}

func (f *runFlags) run(cmd *cobra.Command, _ []string) (err error) {
	o := f.options
	if o.Scope, o.Policy, err = f.parse(cmd); err != nil {
		return err
	}
	switch {
	case o.Workers < 1 || o.Workers > 1024:
		return errors.New("--workers must be from 1 to 1024")
	case !(f.qps >= 0):
		return errors.New("--kube-api-qps cannot be negative")
	case o.LeaseDuration < time.Second || o.LeaseDuration%time.Second != 0:
		return errors.New("--leader-elect-lease-duration must be whole seconds, at least 1s")
	}
	if _, _, err := net.SplitHostPort(o.MetricsAddress); err != nil {
		return fmt.Errorf("--metrics-address must be HOST:PORT or :PORT: %w", err)
	}
	// From level 8 client-go logs whole requests, and a Route can hold a private key.
	if klog.V(8).Enabled() {
		if err := cmd.Flags().Set("v", "7"); err != nil {
			return err
		}
	}

	var namespace string
	if o.REST, namespace, err = f.cluster(); err != nil {
		return err
	}
	o.REST.DisableCompression = true // as in Kubernetes' own controllers: beside the API server, it only costs time
	if f.qps > 0 {
		o.REST.RateLimiter = flowcontrol.NewTokenBucketRateLimiter(f.qps, int(f.qps)+1)
	}
	o.Log, o.StoreNamespace = klog.Background(), kube.Or(o.StoreNamespace, controllerNamespace(o.Scope, namespace))

	ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	go func() {
		<-ctx.Done()
		stop() // a second signal kills
	}()
	if err := run.Run(ctx, o); err != nil {
		return failure{err}
	}
	return nil
}

// controllerNamespace is the default of --leader-elect-namespace: the first of preferred that is in scope.
func controllerNamespace(s scope.Scope, preferred ...string) string {
	namespace, _ := kube.Find(append(preferred, s.Namespaces...), s.Contains) // rights may end with the scope
	return namespace
}
