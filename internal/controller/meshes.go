package controller

import (
	"sync"

	"github.com/go-logr/logr"
	"github.com/prometheus/client_golang/prometheus"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/tools/record"

	"github.com/maistra/ior-labelsync/internal/scope"
)

// meshReport tells of the meshes in the log, in Events and in metrics.
type meshReport struct {
	scope *scope.Set
	log   logr.Logger
	// said is the last line on the meshes as a whole.
	said string

	mu sync.Mutex
	// recorder is set while this replica leads.
	recorder record.EventRecorder
	standing sets.Set[scope.Warning]
}

// updated is told how each update of the scope went. It gives each warning one log line and, from the leader, one Event
// for as long as it stands.
func (r *meshReport) updated(err error) {
	if err != nil {
		if err.Error() != r.said {
			r.log.Error(err, "Cannot read the control planes or the Namespaces")
		}
		r.said = err.Error()
		return
	}
	note, warnings := r.scope.Note(), r.scope.Warnings()
	if note != r.said && note != "" {
		r.log.Info("Following the meshes", "meshes", note)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, w := range warnings {
		if !r.standing.Has(w) {
			r.log.Error(nil, "Warning", "controlPlane", w.On.String(), "reason", w.Reason, "message", w.Message)
			r.raise(w)
		}
	}
	r.said, r.standing = note, sets.New(warnings...)
}

func (r *meshReport) raise(w scope.Warning) {
	if r.recorder != nil {
		r.recorder.Event(&w.On.Object, corev1.EventTypeWarning, w.Reason, w.Message)
	}
}

// setRecorder begins a term, or ends it for nil.
func (r *meshReport) setRecorder(recorder record.EventRecorder) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.recorder = recorder
	for w := range r.standing {
		r.raise(w)
	}
}

var (
	policyValid = prometheus.NewDesc(scope.PolicyValidMetric, "1 if the policy is valid, else 0.", []string{"mesh"}, nil)
	standby     = prometheus.NewDesc("ior_standby", "1 while a mesh is left to its own IOR, else 0.", []string{"mesh"}, nil)
)

// Describe implements prometheus.Collector.
func (r *meshReport) Describe(descriptions chan<- *prometheus.Desc) {
	descriptions <- policyValid
	descriptions <- standby
}

// Collect implements prometheus.Collector.
func (r *meshReport) Collect(samples chan<- prometheus.Metric) {
	gauge := func(desc *prometheus.Desc, mesh string, on bool) {
		samples <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, OneIf(on), mesh)
	}
	meshes, finds, standingBy := r.scope.Meshes(), r.scope.Finds(), map[string]bool{}
	for _, w := range r.scope.Warnings() {
		standingBy[w.On.Name] = standingBy[w.On.Name] || w.Reason == scope.ReasonBuiltInIORActive
	}
	if !finds || len(meshes) == 0 {
		gauge(policyValid, "", true) // the process's own, or it would not have started
	}
	for _, m := range meshes {
		if finds {
			gauge(policyValid, m.Name, m.Invalid == nil)
		}
		gauge(standby, m.Name, standingBy[m.Name])
	}
}

// OneIf returns the value of a gauge that says yes or no.
func OneIf(yes bool) float64 {
	if yes {
		return 1
	}
	return 0
}
