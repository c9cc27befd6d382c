// Package run hosts the controllers in a process of their own.
package run

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/go-logr/logr"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"k8s.io/client-go/rest"

	"github.com/maistra/ior-labelsync/cmd/ior/internal/scope"
	"github.com/maistra/ior-labelsync/pkg/copylabels"
)

// Options are the settings of `ior run`.
type Options struct {
	Config  *rest.Config
	Scope   scope.Scope
	Policy  copylabels.Policy
	Workers int
	Log     logr.Logger

	MetricsAddress string
	// LeaseNamespace is empty to run without leader election.
	LeaseNamespace string
	LeaseDuration  time.Duration
}

// Run runs the controllers until ctx ends. It returns once no write is in
// flight and the Leases are released.
func Run(ctx context.Context, o Options) error {
	metrics := prometheus.NewRegistry()
	metrics.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	h, err := newHost(o, metrics)
	if err != nil {
		return err
	}
	var leading []func(context.Context)
	for name, c := range h.controllers {
		lead := c.Run
		if o.LeaseNamespace != "" {
			if lead, err = elected(o, "ior-"+name, c.Run); err != nil {
				return fmt.Errorf("leader election: %w", err)
			}
		}
		leading = append(leading, lead)
	}
	stopServing, err := serve(o.MetricsAddress, metrics, h.synced, o.Log)
	if err != nil {
		return fmt.Errorf("--metrics-address: %w", err)
	}
	defer stopServing()
	defer h.start()()

	// A replica that cannot fill its caches must not keep the Lease from one that can.
	if !h.waitForSync(ctx) {
		return nil
	}
	var running sync.WaitGroup
	for _, lead := range leading {
		lead := lead
		spawn(&running, func() { lead(ctx) })
	}
	running.Wait()
	return nil
}

func spawn(group *sync.WaitGroup, f func()) {
	group.Add(1)
	go func() {
		defer group.Done()
		f()
	}()
}
