package engine

import (
	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/client-go/util/workqueue"
)

// metrics also serves as the work queue's workqueue.MetricsProvider.
type metrics struct {
	writes           *prometheus.CounterVec
	withheld         *prometheus.GaugeVec
	repairs, retries prometheus.Counter
	latency, work    prometheus.Histogram
	// unused takes the queue's figures that are not exported.
	unused prometheus.Gauge
}

func newMetrics(registerer prometheus.Registerer, controller string, depth func() float64) (*metrics, error) {
	seconds := prometheus.ExponentialBuckets(0.001, 4, 9)
	m := &metrics{
		writes: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "ior_route_writes_total", Help: "Requests that write a Route.",
		}, []string{"verb", "result"}),
		withheld: prometheus.NewGaugeVec(prometheus.GaugeOpts{
			Name: "ior_withheld_labels", Help: "Gateway labels that the policy now keeps off Routes.",
		}, []string{"rule"}),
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
		unused: prometheus.NewGauge(prometheus.GaugeOpts{Name: "unused"}),
	}
	if registerer == nil {
		return m, nil
	}
	registerer = prometheus.WrapRegistererWith(prometheus.Labels{"controller": controller}, registerer)
	for _, collector := range []prometheus.Collector{
		m.writes, m.withheld, m.repairs, m.retries, m.latency, m.work,
		// The queue's own gauge would keep the last value of a term that has ended.
		prometheus.NewGaugeFunc(prometheus.GaugeOpts{Name: "ior_queue_depth", Help: "Objects waiting to be reconciled."}, depth),
	} {
		if err := registerer.Register(collector); err != nil {
			return nil, err
		}
	}
	return m, nil
}

func (m *metrics) NewLatencyMetric(string) workqueue.HistogramMetric      { return m.latency }
func (m *metrics) NewWorkDurationMetric(string) workqueue.HistogramMetric { return m.work }
func (m *metrics) NewRetriesMetric(string) workqueue.CounterMetric        { return m.retries }
func (m *metrics) NewDepthMetric(string) workqueue.GaugeMetric            { return m.unused }
func (m *metrics) NewAddsMetric(string) workqueue.CounterMetric           { return m.unused }

func (m *metrics) NewUnfinishedWorkSecondsMetric(string) workqueue.SettableGaugeMetric {
	return m.unused
}

func (m *metrics) NewLongestRunningProcessorSecondsMetric(string) workqueue.SettableGaugeMetric {
	return m.unused
}
