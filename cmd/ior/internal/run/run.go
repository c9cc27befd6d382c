// Package run hosts the controllers in a process of their own.
package run

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/maistra/ior-labelsync/internal/controller"
)

// Options are the settings of `ior run`.
type Options struct {
	// WiringConfig.StoreNamespace holds the Leases too.
	controller.WiringConfig
	MetricsAddress string
	LeaderElect    bool
	LeaseDuration  time.Duration
}

// Run runs the controllers until ctx ends. It returns once no write is in
// flight and the Leases are released.
func Run(ctx context.Context, o Options) error {
	metrics := prometheus.NewRegistry()
	o.Metrics, o.RoutersOff = metrics, "--routers=false"
	h := &host{Options: o}
	metrics.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	if err := h.addControllers(); err != nil {
		return err
	}
	listener, err := net.Listen("tcp", o.MetricsAddress)
	if err != nil {
		return fmt.Errorf("--metrics-address: %w", err)
	}
	o.Log.Info("Serving /metrics, /healthz and /readyz", "address", listener.Addr().String())
	server := &http.Server{Handler: h.handler(metrics), ReadHeaderTimeout: 10 * time.Second}
	defer func() { _ = server.Close() }()
	go func() {
		if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			o.Log.Error(err, "Stopped serving")
		}
	}()

	var running wait.Group
	running.StartWithContext(ctx, tuneGC)
	running.StartWithContext(ctx, h.watch)
	for _, c := range h.controllers {
		c := c
		running.Start(func() { h.run(ctx, c) })
	}
	running.Wait()
	return nil
}

func (h *host) handler(metrics prometheus.Gatherer) http.Handler {
	mux := http.NewServeMux()
	mux.Handle("/metrics", promhttp.HandlerFor(metrics, promhttp.HandlerOpts{}))
	mux.HandleFunc("/healthz", func(w http.ResponseWriter, _ *http.Request) { http.Error(w, "ok", http.StatusOK) })
	// A namespace that joins later must not take the replicas out of their Service.
	var wasReady atomic.Bool
	mux.HandleFunc("/readyz", func(w http.ResponseWriter, _ *http.Request) {
		if !wasReady.Load() && !h.ready() {
			http.Error(w, "the caches have not synced", http.StatusServiceUnavailable)
			return
		}
		wasReady.Store(true)
		for _, c := range h.controllers {
			if refusal := c.lease.refusal.Load(); refusal != nil {
				http.Error(w, "this replica cannot lead, so it repairs no Route: "+(*refusal).Error(), http.StatusServiceUnavailable)
				return
			}
		}
		http.Error(w, "ok", http.StatusOK)
	})
	return mux
}
