package run

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/go-logr/logr"
	"github.com/prometheus/client_golang/prometheus"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/tools/record"

	"github.com/maistra/ior-labelsync/internal/controller"
	"github.com/maistra/ior-labelsync/internal/route"
	"github.com/maistra/ior-labelsync/internal/scope"
)

// meshWatch passes the meshes to the controllers of Gateways, and reports on them.
type meshWatch struct {
	cluster scope.Cluster
	finder  scope.Finder
	log     logr.Logger
	// followers are told of each Set.
	followers []func(*scope.Set)

	mu sync.Mutex
	// current is nil until the meshes have been read.
	current *scope.Set
	// recorder is set while this replica leads, and raised is what it has been given since.
	recorder       record.EventRecorder
	raised, logged sets.Set[warning]
	// said is the last line on the meshes as a whole.
	said string
}

type warning struct {
	on              corev1.ObjectReference
	reason, message string
}

func newMeshWatch(o Options, metrics prometheus.Registerer) (*meshWatch, error) {
	cluster, err := scope.NewCluster(o.Config)
	w := &meshWatch{
		cluster: cluster, log: o.Log,
		// The IOR in istiod is no rival of a process that leaves Istio's Gateways alone.
		finder: scope.Finder{Scope: o.Scope, Policy: o.Policy, StandBy: o.Scope.Gateways},
	}
	return w, errors.Join(err, metrics.Register(w))
}

func (w *meshWatch) run(ctx context.Context) {
	w.cluster.Watch(ctx, w.finder, func(s *scope.Set, err error) {
		if err != nil {
			if w.isNew(err.Error()) {
				w.log.Error(err, "Cannot read the control planes")
			}
			return
		}
		for _, follow := range w.followers {
			follow(s)
		}
		if note := s.Note(); w.isNew(note) && note != "" {
			w.log.Info("Following the meshes", "meshes", note)
		}
		w.mu.Lock()
		defer w.mu.Unlock()
		w.current = s
		w.report()
	})
}

func (w *meshWatch) isNew(line string) bool {
	said := w.said
	w.said = line
	return line != said
}

// read finds the meshes from the API server, and not from a cache.
func (w *meshWatch) read(ctx context.Context) (scope.Found, error) {
	in, err := w.cluster.Read(ctx)
	if err != nil {
		return nil, err
	}
	finder := w.finder // Watch has a copy of its own, so this one has seen no policy
	return finder.Find(in, time.Now()), nil
}

// found returns nil until the meshes have been read.
func (w *meshWatch) found() *scope.Set {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.current
}

// report gives each warning one log line and, from the leader, one Event for as long as it stands. Call it under mu.
func (w *meshWatch) report() {
	standing := sets.New[warning]()
	for _, found := range w.current.Warnings() {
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
	policyValid = prometheus.NewDesc(controller.PolicyValidMetric, "1 if the policy is valid, else 0.", []string{"mesh"}, nil)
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
	s := w.found()
	if s == nil || !s.Finds() || len(s.Meshes) == 0 {
		gauge(policyValid, "", true) // the process's own, or it would not have started
	}
	if s == nil {
		return
	}
	for _, m := range s.Meshes {
		if s.Finds() {
			gauge(policyValid, m.Name, m.Invalid == nil)
		}
		gauge(standby, m.Name, s.StandsByFor(m))
	}
}
