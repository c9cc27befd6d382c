package engine

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/maistra/ior-labelsync/pkg/route"
)

// report gives each warning one Event and one log line for as long as it
// holds, and keeps the count of withheld labels.
func (e *Engine) report(t *term, owner corev1.ObjectReference, h *history, plan route.Plan) {
	current := sets.New[route.Warning]()
	for _, warning := range append(h.warnings(), plan.Warnings...) {
		if !h.warned.Has(warning) && !current.Has(warning) {
			e.Log.Error(nil, "Warning", e.config.Name, owner.Namespace+"/"+owner.Name, "reason", warning.Reason, "message", warning.Message)
			if owner.UID != "" {
				t.recorder.Event(&owner, corev1.EventTypeWarning, warning.Reason, warning.Message)
			}
		}
		current.Insert(warning)
	}
	h.warned = current

	for _, decision := range plan.Withheld {
		e.metrics.withheld.WithLabelValues(string(decision.Rule)).Inc()
	}
	for _, decision := range h.withheld {
		e.metrics.withheld.WithLabelValues(string(decision.Rule)).Dec()
	}
	h.withheld = plan.Withheld
}
