// Package run hosts the controllers in a process of their own.
package run

import (
	"context"
	"fmt"
	"time"

	"github.com/go-logr/logr"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"

	"github.com/maistra/ior-labelsync/internal/scope"
)

// Options are the settings of `ior run`.
type Options struct {
	Config *rest.Config
	Scope  scope.Scope
	// Policy is that of the flag or the variables.
	Policy  scope.PolicyFile
	Workers int
	Log     logr.Logger

	MetricsAddress string
	LeaderElect    bool
	// LeaseNamespace holds the store of additions too, with or without an election.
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
	var refusals leaseRefusals
	var leading []func(context.Context)
	for _, c := range h.controllers {
		c, lead := c, c.lead
		metrics.MustRegister(c.unusedGauge())
		if o.LeaderElect {
			if lead, err = elected(o, "ior-"+c.name, c.fence, &refusals, c.lead); err != nil {
				return fmt.Errorf("leader election: %w", err)
			}
		}
		leading = append(leading, func(ctx context.Context) {
			// A replica that cannot fill its caches must not keep the Lease from one that can.
			if h.waitFor(ctx, c) {
				lead(ctx)
			}
		})
	}
	stopServing, err := serve(o.MetricsAddress, metrics, h.ready, refusals.first, o.Log)
	if err != nil {
		return fmt.Errorf("--metrics-address: %w", err)
	}
	defer stopServing()

	var running wait.Group
	running.StartWithContext(ctx, tuneGC)
	running.StartWithContext(ctx, h.watch)
	for _, lead := range leading {
		running.StartWithContext(ctx, lead)
	}
	running.Wait()
	return nil
}

// unusedGauge lets an alert tell a controller that has nothing to serve from one that has no leader.
func (c *hosted) unusedGauge() prometheus.Collector {
	return prometheus.NewGaugeFunc(prometheus.GaugeOpts{
		Name:        "ior_unused",
		Help:        "1 while the controller waits for an API that is not installed, or for rights that are optional.",
		ConstLabels: prometheus.Labels{"controller": c.name},
	}, func() float64 {
		if c.excuse() != "" {
			return 1
		}
		return 0
	})
}
