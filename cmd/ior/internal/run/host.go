package run

import (
	"context"

	"github.com/prometheus/client_golang/prometheus"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/dynamic"

	"github.com/maistra/ior-labelsync/cmd/ior/internal/gatewayapi"
	"github.com/maistra/ior-labelsync/internal/controller"
	"github.com/maistra/ior-labelsync/internal/engine"
	"github.com/maistra/ior-labelsync/internal/ingress"
	"github.com/maistra/ior-labelsync/internal/kube"
)

// runner is a controller of any kind.
type runner interface {
	Run(context.Context)
	HasSynced() bool
	WaitForSync(context.Context) bool
}

// hosted is a controller, and what belongs to it alone.
type hosted struct {
	runner
	name string
	// fence is nil without leader election.
	fence *kube.Fence
	// sources are the informers of the APIs that only this controller needs.
	sources []*kube.NamespacedInformer
}

// host is the controllers, and the informers that feed them.
type host struct {
	Options
	// reader is for what no controller has to hold a Lease for.
	reader dynamic.Interface
	wiring *controller.Wiring

	controllers []hosted
}

func newHost(o Options, metrics prometheus.Registerer) (h *host, err error) {
	h = &host{Options: o}
	if h.reader, err = dynamic.NewForConfig(o.Config); err != nil {
		return nil, err
	}
	h.wiring, err = controller.NewWiring(controller.WiringConfig{
		REST: o.Config, Log: o.Log, Metrics: metrics, Workers: o.Workers, StoreNamespace: o.LeaseNamespace,
		Routers: o.Scope.Routers, RoutersOff: "--routers=false",
	})
	if err != nil {
		return nil, err
	}
	for _, c := range []struct {
		name    string
		enabled bool
		make    func(engine.Options) (runner, []*kube.NamespacedInformer, error)
	}{
		{"gateway", o.Scope.Gateways, h.newIstio}, {"gateway-api", o.Scope.GatewayAPI, h.newGatewayAPI}, {"ingress", o.Scope.Ingresses, h.newIngress},
	} {
		if !c.enabled {
			continue
		}
		added := hosted{name: c.name}
		if o.LeaderElect {
			added.fence = kube.NewFence(o.LeaseDuration)
		}
		options, err := h.wiring.Options(added.fence)
		if err != nil {
			return nil, err
		}
		if added.runner, added.sources, err = c.make(options); err != nil {
			return nil, err
		}
		h.controllers = append(h.controllers, added)
	}
	if o.Scope.Gateways || o.Scope.GatewayAPI {
		err = controller.SetPolicyValid(metrics, true)
	}
	return h, err
}

func (h *host) newIstio(options engine.Options) (runner, []*kube.NamespacedInformer, error) {
	kind, gateways, err := h.wiring.Istio(options.Client)
	if err != nil {
		return nil, nil, err
	}
	c, err := h.newGenerator(options, kind)
	return c, []*kube.NamespacedInformer{gateways}, err
}

func (h *host) newGatewayAPI(options engine.Options) (runner, []*kube.NamespacedInformer, error) {
	namespaces := h.Scope.Namespaces
	if h.Scope.MemberRoll != nil {
		namespaces = []string{metav1.NamespaceAll} // an HTTPRoute in a member that was dropped still counts
	}
	kind, err := gatewayapi.NewKind(h.wiring, options.Client, namespaces)
	if err != nil {
		return nil, nil, err
	}
	c, err := h.newGenerator(options, kind)
	return c, []*kube.NamespacedInformer{kind.GatewayInformer}, err
}

func (h *host) newGenerator(options engine.Options, kind controller.Kind) (*controller.Controller, error) {
	s := h.Scope
	config := controller.Config{
		Options: options, Kind: kind, Policy: h.Policy, Trusted: s.Trusted, Revision: s.Revision, MemberRoll: s.MemberRoll,
	}
	if len(s.NamespaceSelectors) > 0 {
		namespaces, err := h.wiring.Namespaces()
		if err != nil {
			return nil, err
		}
		config.Namespaces = namespaces
	}
	c, err := h.wiring.New(config)
	if err != nil {
		return nil, err
	}
	return c, c.SetSelectors(s.NamespaceSelectors)
}

func (h *host) newIngress(options engine.Options) (runner, []*kube.NamespacedInformer, error) {
	ingresses, err := h.wiring.Scoped.Metadata(ingress.Resource, true)
	if err != nil {
		return nil, nil, err
	}
	var c *ingress.Controller
	c, err = ingress.New(options, ingresses, h.wiring.Routers(func(namespace string) { c.RoutersChanged(namespace) }))
	return c, []*kube.NamespacedInformer{ingresses}, err
}

// watch runs the informers until ctx ends.
func (h *host) watch(ctx context.Context) {
	var running wait.Group
	defer running.Wait()
	running.StartWithContext(ctx, h.wiring.Run)
	if h.Scope.MemberRoll == nil {
		h.wiring.SetNamespaces(h.Scope.Namespaces)
	} else {
		followMemberRoll(ctx.Done(), h.reader, *h.Scope.MemberRoll, h.Log, h.wiring.SetNamespaces)
	}
}

// ready reports whether some controller has synced, and every other has too or
// lacks its API. A cluster without Istio must not keep Ingresses from being served.
func (h *host) ready() bool {
	some := false
	for _, c := range h.controllers {
		synced := c.HasSynced()
		if some = some || synced; !synced && !c.lacksAPI() {
			return false
		}
	}
	return some && h.wiring.RoutersSettled()
}

func (c hosted) lacksAPI() bool {
	for _, i := range c.sources {
		if apierrors.IsNotFound(i.Failure()) {
			return true
		}
	}
	return false
}
