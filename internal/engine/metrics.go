package engine

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/maistra/ior-labelsync/internal/route"
)

type metrics struct {
	writes                           *prometheus.CounterVec
	withheld, warnings               *prometheus.GaugeVec
	leader, notAdmitted, staleLabels prometheus.Gauge
	repairs, retries                 prometheus.Counter
	latency, work                    prometheus.Histogram
}

func newMetrics(registerer prometheus.Registerer, controller string, depth func() float64) (*metrics, error) {
	// promauto panics where it cannot register, so it gets a registry that has nothing else.
	own := prometheus.NewRegistry()
	with, seconds := promauto.With(own), prometheus.ExponentialBuckets(0.001, 4, 9)
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		return with.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, labels)
	}
	gauge := func(name, help string, labels ...string) *prometheus.GaugeVec {
		return with.NewGaugeVec(prometheus.GaugeOpts{Name: name, Help: help}, labels)
	}
	histogram := func(name, help string) prometheus.Histogram {
		return with.NewHistogram(prometheus.HistogramOpts{Name: name, Help: help, Buckets: seconds})
	}
	with.NewGaugeFunc(prometheus.GaugeOpts{Name: "ior_queue_depth", Help: "Objects waiting to be reconciled."}, depth)
	m := &metrics{
		writes:      counter("ior_route_writes_total", "Requests that write a Route.", "verb", "result"),
		withheld:    gauge("ior_withheld_labels", "Gateway labels that the policy now keeps off Routes.", "rule"),
		warnings:    gauge("ior_warnings", "Warnings that stand now.", "reason"),
		leader:      gauge("ior_leader", "1 while this replica runs the controller, else 0.").With(nil),
		notAdmitted: gauge("ior_routes_not_admitted", "The controller's Routes that some router has rejected.").With(nil),
		staleLabels: gauge("ior_routes_stale_labels", "Routes whose labels differ from those of an Ingress that has not opted in.").With(nil),
		repairs:     counter("ior_route_repairs_total", "Writes that undid someone else's change or deletion.").With(nil),
		retries:     counter("ior_queue_retries_total", "Reconciles that were put off until later.").With(nil),
		latency:     histogram("ior_queue_latency_seconds", "Time from an event to the start of its reconcile."),
		work:        histogram("ior_reconcile_duration_seconds", "Time that a reconcile takes."),
	}
	if registerer == nil {
		return m, nil
	}
	return m, prometheus.WrapRegistererWith(prometheus.Labels{"controller": controller}, registerer).Register(own)
}

// endTerm clears the gauges that a term sets.
func (m *metrics) endTerm() {
	m.withheld.Reset()
	m.warnings.Reset()
	m.notAdmitted.Set(0)
	m.staleLabels.Set(0)
	m.leader.Set(0)
}

// gaugesFor returns an owner's share of the gauges: each one as many times as the owner adds 1 to it.
func (m *metrics) gaugesFor(result Result, warnings []route.Warning) (share []prometheus.Gauge) {
	for _, decision := range result.Plan.Withheld {
		share = append(share, m.withheld.WithLabelValues(string(decision.Rule)))
	}
	for _, warning := range warnings {
		share = append(share, m.warnings.WithLabelValues(warning.Reason))
		if warning.Reason == route.ReasonNotAdmitted {
			share = append(share, m.notAdmitted)
		}
	}
	for i := 0; i < result.StaleLabels; i++ {
		share = append(share, m.staleLabels)
	}
	return share
}

// setGauges replaces an owner's share.
func (h *history) setGauges(share []prometheus.Gauge) {
	for _, gauge := range share {
		gauge.Inc()
	}
	for _, gauge := range h.gauges {
		gauge.Dec()
	}
	h.gauges = share
}
