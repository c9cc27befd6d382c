package controller

import "github.com/prometheus/client_golang/prometheus"

// SetPolicyValid registers the metric ior_policy_valid, once for a process. metrics may be nil.
func SetPolicyValid(metrics prometheus.Registerer, valid bool) error {
	if metrics == nil {
		return nil
	}
	gauge := prometheus.NewGauge(prometheus.GaugeOpts{Name: "ior_policy_valid", Help: "1 if the policy is valid, else 0."})
	if valid {
		gauge.Set(1)
	}
	return metrics.Register(gauge)
}
