package engine

import (
	"errors"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/maistra/ior-labelsync/internal/kube"
	"github.com/maistra/ior-labelsync/internal/route"
)

type metrics struct {
	writes                           *prometheus.CounterVec
	withheld, warnings               *prometheus.GaugeVec
	leader, notAdmitted, staleLabels prometheus.Gauge
	repairs, retries                 prometheus.Counter
	latency, work                    prometheus.Histogram
}

func newMetrics(registerer prometheus.Registerer, name string, depth func() float64) (*metrics, error) {
	seconds := prometheus.ExponentialBuckets(0.001, 4, 9)
	m := &metrics{
		writes: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "ior_route_writes_total", Help: "Requests that write a Route.",
		}, []string{"verb", "result"}),
		withheld: prometheus.NewGaugeVec(prometheus.GaugeOpts{
			Name: "ior_withheld_labels", Help: "Gateway labels that the policy now keeps off Routes.",
		}, []string{"rule"}),
		warnings: prometheus.NewGaugeVec(prometheus.GaugeOpts{
			Name: "ior_warnings", Help: "Warnings that stand now.",
		}, []string{"reason"}),
		leader: prometheus.NewGauge(prometheus.GaugeOpts{
			Name: "ior_leader", Help: "1 while this replica runs the controller, else 0.",
		}),
		notAdmitted: prometheus.NewGauge(prometheus.GaugeOpts{
			Name: "ior_routes_not_admitted", Help: "The controller's Routes that some router has rejected.",
		}),
		staleLabels: prometheus.NewGauge(prometheus.GaugeOpts{
			Name: "ior_routes_stale_labels", Help: "Routes whose labels differ from those of an Ingress that has not opted in.",
		}),
		repairs: prometheus.NewCounter(prometheus.CounterOpts{
			Name: "ior_route_repairs_total", Help: "Writes that undid someone else's change or deletion.",
		}),
		retries: prometheus.NewCounter(prometheus.CounterOpts{
			Name: "ior_queue_retries_total", Help: "Reconciles that were put off until later.",
		}),
		latency: prometheus.NewHistogram(prometheus.HistogramOpts{
			Name: "ior_queue_latency_seconds", Help: "Time from an event to the start of its reconcile.", Buckets: seconds,
		}),
		work: prometheus.NewHistogram(prometheus.HistogramOpts{
			Name: "ior_reconcile_duration_seconds", Help: "Time that a reconcile takes.", Buckets: seconds,
		}),
	}
	if registerer == nil {
		return m, nil
	}
	registerer = prometheus.WrapRegistererWith(prometheus.Labels{"controller": name}, registerer)
	for _, collector := range []prometheus.Collector{
		m.writes, m.withheld, m.warnings, m.leader, m.notAdmitted, m.staleLabels, m.repairs, m.retries, m.latency, m.work,
		prometheus.NewGaugeFunc(prometheus.GaugeOpts{Name: "ior_queue_depth", Help: "Objects waiting to be reconciled."}, depth),
	} {
		if err := registerer.Register(collector); err != nil {
			return nil, err
		}
	}
	return m, nil
}

// setLeading also clears the gauges that a term adds up.
func (m *metrics) setLeading(leading bool) {
	m.withheld.Reset()
	m.warnings.Reset()
	m.notAdmitted.Set(0)
	m.staleLabels.Set(0)
	if leading {
		m.leader.Set(1)
	} else {
		m.leader.Set(0)
	}
}

func (m *metrics) countWrite(change route.Change, err error) {
	result := "success"
	switch {
	case errors.Is(err, kube.ErrFenced), errors.Is(err, kube.ErrStale):
		return // no request was made
	case err != nil:
		result = map[outcome]string{refused: "refused", conflicted: "conflict", failed: "error"}[outcomeOf(change.Action, err)]
	}
	m.writes.WithLabelValues(verbOf(change), result).Inc()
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
