package engine

import (
	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/maistra/ior-labelsync/internal/route"
)

// history is what the next reconcile of an owner has to know of the earlier ones.
type history struct {
	backoff   backoff
	conflicts conflicts
	created   []*route.Route
	// failing stands for all the writes that keep failing, so that one Event covers them.
	failing *route.Warning
	// warned and gauges are what was last reported.
	warned sets.Set[route.Warning]
	gauges []prometheus.Gauge
}

func (t *term) history(owner Key) *history {
	t.mu.Lock()
	defer t.mu.Unlock()
	if h := t.histories[owner]; h != nil {
		return h
	}
	return &history{}
}

func (t *term) saveHistory(owner Key, h *history) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if len(h.backoff.attempts) == 0 {
		h.backoff = backoff{}
	}
	if len(h.backoff.attempts)+len(h.conflicts.byName)+len(h.created)+len(h.warned)+len(h.gauges) == 0 {
		delete(t.histories, owner)
	} else {
		t.histories[owner] = h
	}
}
