package controller_test

import (
	"sync"
	"testing"

	"k8s.io/apimachinery/pkg/types"

	"github.com/maistra/ior-labelsync/internal/controller"
	"github.com/maistra/ior-labelsync/internal/fakeapi"
	"github.com/maistra/ior-labelsync/internal/gateway"
)

// interrupted is a Kind that lets a test act in the middle of a reconcile.
type interrupted struct {
	controller.Kind
	act func()
}

func (k interrupted) Describe(gw types.NamespacedName) (*gateway.Source, gateway.Backends) {
	k.act()
	return k.Kind.Describe(gw)
}

func TestANamespaceDroppedDuringAReconcileGivesALookAlikeNothing(t *testing.T) {
	fakeapi.Run(t, func(t *testing.T) {
		f := newFixture(t, gw("", http(host)), pod("app", "own", "istio: ingressgateway"), service("app", "own", usualPorts))
		f.members = []string{"app", "istio-system"}
		var once sync.Once
		dropped := make(chan struct{})
		f.wrapKind = func(kind controller.Kind) controller.Kind {
			return interrupted{Kind: kind, act: func() {
				once.Do(func() {
					// The controller hears of it before the informers do.
					f.scope.SetNamespaces([]string{"istio-system"})
					close(dropped)
				})
			}}
		}
		f.start()
		<-dropped
		f.Expect()
	})
}
