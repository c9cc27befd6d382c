package input

import (
	"context"

	"github.com/go-logr/logr"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/utils/clock"

	routestore "github.com/maistra/ior-labelsync/internal/store"
)

// readStore reads what the controllers remember of earlier Routes, which new ones start with.
func (r reader) readStore(ctx context.Context) error {
	if len(r.Gateways)+len(r.APIGateways) == 0 {
		return nil
	}
	// The controller passes over a damaged ConfigMap too, so that does not change the plan.
	s := routestore.New(routestore.Config{Client: r.Dynamic, Namespace: r.StoreNamespace, Clock: clock.RealClock{},
		Log: logr.Discard()})
	r.turn.Unlock()
	err := s.Load(ctx)
	r.turn.Lock()
	switch {
	case err == nil:
		r.Store = s
	case !apierrors.IsForbidden(err):
		return err
	case !r.Diagnosis:
		// A diagnosis is about the Routes that exist.
		r.note("the ConfigMaps in %s may not be listed, so a new Route may get more than is shown: "+
			"the labels, allowlist and TLS that others gave its host before; "+
			"--leader-elect-namespace names the controller's namespace", r.StoreNamespace)
	}
	return nil
}
