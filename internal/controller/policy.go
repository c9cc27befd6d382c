package controller

import "github.com/prometheus/client_golang/prometheus"

// PolicyValidMetric is the name of a gauge.
const PolicyValidMetric = "ior_policy_valid"

// SetPolicyValid registers that metric, once for a process. metrics may be nil.
func SetPolicyValid(metrics prometheus.Registerer, valid bool) error {
	if metrics == nil {
		return nil
	}
	gauge := prometheus.NewGauge(prometheus.GaugeOpts{Name: PolicyValidMetric, Help: "1 if the policy is valid, else 0."})
	if valid {
		gauge.Set(1)
	}
	return metrics.Register(gauge)
}
