package run

import (
	"errors"
	"net"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
)

// serve answers /metrics, /healthz and /readyz until stop is called.
func serve(address string, metrics prometheus.Gatherer, synced func() bool, leaseRefusal func() error, log logr.Logger) (stop func(), err error) {
	mux := http.NewServeMux()
	mux.Handle("/metrics", promhttp.HandlerFor(metrics, promhttp.HandlerOpts{}))
	mux.HandleFunc("/healthz", func(w http.ResponseWriter, _ *http.Request) { http.Error(w, "ok", http.StatusOK) })
	// A namespace that joins later must not take the replicas out of their Service.
	var ready atomic.Bool
	mux.HandleFunc("/readyz", func(w http.ResponseWriter, _ *http.Request) {
		if !ready.Load() && !synced() {
			http.Error(w, "the caches have not synced", http.StatusServiceUnavailable)
			return
		}
		ready.Store(true)
		if err := leaseRefusal(); err != nil {
			http.Error(w, "this replica cannot lead, so it repairs no Route: "+err.Error(), http.StatusServiceUnavailable)
			return
		}
		http.Error(w, "ok", http.StatusOK)
	})

	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, err
	}
	log.Info("Serving /metrics, /healthz and /readyz", "address", listener.Addr().String())
	server := &http.Server{Handler: mux, ReadHeaderTimeout: 10 * time.Second}
	go func() {
		if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			log.Error(err, "Stopped serving")
		}
	}()
	return func() { _ = server.Close() }, nil
}
