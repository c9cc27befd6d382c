package ior

import (
	"context"
	"time"

	"github.com/go-logr/logr"
	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/maistra/ior-labelsync/internal/controller"
)

// ReportInvalidPolicy stands in for a Controller in a process that has other
// work to do. It logs cause every minute until ctx ends, and sets the
// ior_policy_valid metric to 0. No fallback is safe: copying every label gets
// Routes pruned, and copying none can move a private Route to the public router.
func ReportInvalidPolicy(ctx context.Context, cause error, log logr.Logger, metrics prometheus.Registerer) {
	if err := controller.SetPolicyValid(metrics, false); err != nil {
		log.Error(err, "Cannot register a metric")
	}
	wait.UntilWithContext(ctx, func(context.Context) {
		log.Error(cause, "The policy is invalid, so no Route is written until it is fixed")
	}, time.Minute)
}
