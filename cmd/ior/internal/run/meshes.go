package run

import (
	"context"
	"sync"

	"github.com/go-logr/logr"
	"github.com/prometheus/client_golang/prometheus"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/tools/record"

	"github.com/maistra/ior-labelsync/internal/route"
	"github.com/maistra/ior-labelsync/internal/scope"
)

// meshWatch keeps the scope current, and reports on the meshes in it.
type meshWatch struct {
	scope *scope.Set
	log   logr.Logger
	// said is the last line on the meshes as a whole.
	said string

	mu sync.Mutex
	// recorder is set while this replica leads, and raised is what it has been given since.
	recorder       record.EventRecorder
	raised, logged sets.Set[warning]
}

type warning struct {
	on              corev1.ObjectReference
	reason, message string
}

func (w *meshWatch) run(ctx context.Context) {
	w.scope.Watch(ctx, func(err error) {
		if err != nil {
			if w.isNew(err.Error()) {
				w.log.Error(err, "Cannot read the control planes")
			}
			return
		}
		if note := w.scope.Note(); w.isNew(note) && note != "" {
			w.log.Info("Following the meshes", "meshes", note)
		}
		w.mu.Lock()
		defer w.mu.Unlock()
		w.report()
	})
}

func (w *meshWatch) isNew(line string) bool {
	said := w.said
	w.said = line
	return line != said
}

// report gives each warning one log line and, from the leader, one Event for as long as it stands. Call it under mu.
func (w *meshWatch) report() {
	standing := sets.New[warning]()
	for _, found := range w.scope.Warnings() {
		one := warning{found.On.Object, found.Reason, found.Message}
		standing.Insert(one)
		if !w.logged.Has(one) {
			w.log.Error(nil, "Warning", "controlPlane", found.On.String(), "reason", one.reason, "message", one.message)
		}
		if w.recorder != nil && !w.raised.Has(one) {
			w.recorder.Event(&one.on, corev1.EventTypeWarning, one.reason, one.message)
		}
	}
	w.logged, w.raised = standing, standing
}

// raisingEvents returns lead, with Events on the control planes for the length of each term.
func (w *meshWatch) raisingEvents(events typedcorev1.EventsGetter, lead func(context.Context)) func(context.Context) {
	setRecorder := func(recorder record.EventRecorder) {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.recorder, w.raised = recorder, nil
		w.report()
	}
	return func(term context.Context) {
		broadcaster := record.NewBroadcaster()
		defer broadcaster.Shutdown()
		broadcaster.StartRecordingToSink(&typedcorev1.EventSinkImpl{Interface: events.Events("")})
		setRecorder(broadcaster.NewRecorder(runtime.NewScheme(), corev1.EventSource{Component: route.FieldManager}))
		defer setRecorder(nil)
		lead(term)
	}
}

var (
	policyValid = prometheus.NewDesc(scope.PolicyValidMetric, "1 if the policy is valid, else 0.", []string{"mesh"}, nil)
	standby     = prometheus.NewDesc("ior_standby", "1 while a mesh is left to its own IOR, else 0.", []string{"mesh"}, nil)
)

// Describe implements prometheus.Collector.
func (w *meshWatch) Describe(descriptions chan<- *prometheus.Desc) {
	descriptions <- policyValid
	descriptions <- standby
}

// Collect implements prometheus.Collector.
func (w *meshWatch) Collect(samples chan<- prometheus.Metric) {
	gauge := func(desc *prometheus.Desc, mesh string, on bool) {
		value := 0.0
		if on {
			value = 1
		}
		samples <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, value, mesh)
	}
	meshes, finds, standingBy := w.scope.Meshes(), w.scope.Finds(), sets.New[string]()
	if !finds || len(meshes) == 0 {
		gauge(policyValid, "", true) // the process's own, or it would not have started
	}
	for _, found := range w.scope.Warnings() {
		if found.Reason == scope.ReasonBuiltInIORActive {
			standingBy.Insert(found.On.Name)
		}
	}
	for _, m := range meshes {
		if finds {
			gauge(policyValid, m.Name, m.Invalid == nil)
		}
		gauge(standby, m.Name, standingBy.Has(m.Name))
	}
}
