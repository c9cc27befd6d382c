package run

import (
	"context"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/dynamic"

	"github.com/maistra/ior-labelsync/cmd/ior/internal/gatewayapi"
	"github.com/maistra/ior-labelsync/internal/controller"
	"github.com/maistra/ior-labelsync/internal/engine"
	"github.com/maistra/ior-labelsync/internal/ingress"
	"github.com/maistra/ior-labelsync/internal/kube"
	"github.com/maistra/ior-labelsync/internal/route"
	"github.com/maistra/ior-labelsync/internal/scope"
)

// kinds has the controller of each of route.Kinds.
var kinds = map[route.Kind]controller.NewKind{route.Istio: controller.Istio, route.GatewayAPI: gatewayapi.NewKind}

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
	// lead runs it for one term.
	lead   func(context.Context)
	wiring *controller.Wiring
	// fence is nil without leader election.
	fence *kube.Fence
	// source is the informer of the API that only this controller needs.
	source *kube.NamespacedInformer
	// optional is set if no one asked for it, so that it may well lack its rights.
	optional bool
}

// host is the controllers, and the informers that feed them.
type host struct {
	Options
	// reader makes the reads that need no Lease.
	reader dynamic.Interface
	// The two differ only if Gateways follow a member roll, which does not limit Ingresses.
	wiring, ingressWiring *controller.Wiring
	// meshes is nil if only Ingresses are served.
	meshes *meshWatch

	controllers []*hosted
}

func newHost(o Options, metrics prometheus.Registerer) (h *host, err error) {
	h = &host{Options: o}
	if h.reader, err = dynamic.NewForConfig(o.Config); err != nil {
		return nil, err
	}
	config := controller.WiringConfig{
		REST: o.Config, Log: o.Log, Metrics: metrics, Workers: o.Workers, StoreNamespace: o.LeaseNamespace,
		Routers: o.Scope.Routers, RoutersOff: "--routers=false",
	}
	if h.wiring, err = controller.NewWiring(config); err != nil {
		return nil, err
	}
	h.ingressWiring = h.wiring
	if o.Scope.Ingresses && o.Scope.MemberRoll != nil {
		if h.ingressWiring, err = controller.NewWiring(config); err != nil {
			return nil, err
		}
	}
	if len(o.Scope.Kinds) > 0 {
		// The IOR in istiod is no rival of a process that leaves Istio's Gateways alone.
		h.meshes = &meshWatch{log: o.Log, scope: scope.New(scope.Config{Scope: o.Scope, Policy: o.Policy, StandBy: o.Scope.Runs(route.Istio), REST: o.Config})}
		if err = metrics.Register(h.meshes); err != nil {
			return nil, err
		}
	}

	for _, kind := range o.Scope.Kinds {
		c := &hosted{name: kind.Controller, wiring: h.wiring, optional: o.Scope.DefaultControllers && kind != route.Istio}
		if err := h.add(c, h.gatewaysOf(kinds[kind])); err != nil {
			return nil, err
		}
	}
	if o.Scope.Ingresses {
		err = h.add(&hosted{name: scope.IngressController, wiring: h.ingressWiring, optional: o.Scope.DefaultControllers}, ingresses)
	}
	return h, err
}

// builder sets a controller's runner and source.
type builder func(*hosted, engine.Options) error

func (h *host) add(c *hosted, build builder) error {
	if h.LeaderElect {
		c.fence = kube.NewFence(h.LeaseDuration)
	}
	options, err := c.wiring.Options(c.fence)
	if err == nil && c.optional {
		c.wiring.Scoped.Quietly(func() { err = build(c, options) })
	} else if err == nil {
		err = build(c, options)
	}
	if err != nil {
		return err
	}
	if c.lead = c.Run; h.meshes != nil && len(h.controllers) == 0 {
		c.lead = h.meshes.raisingEvents(options.Events, c.Run) // so that each Event is raised once
	}
	h.controllers = append(h.controllers, c)
	return nil
}

func (h *host) gatewaysOf(newKind controller.NewKind) builder {
	namespaces := h.Scope.Namespaces
	if h.Scope.MemberRoll != nil {
		namespaces = []string{metav1.NamespaceAll} // an HTTPRoute in a member that was dropped still counts
	}
	return func(c *hosted, options engine.Options) (err error) {
		config := controller.Config{Options: options, Scope: h.meshes.scope}
		if config.Kind, c.source, err = newKind(c.wiring, options.Client, namespaces); err == nil {
			c.runner, err = c.wiring.New(config)
		}
		return err
	}
}

func ingresses(c *hosted, options engine.Options) (err error) {
	if c.source, err = ingress.Watch(c.wiring.Scoped); err != nil {
		return err
	}
	var made *ingress.Controller
	made, err = ingress.New(options, c.source, c.wiring.Routers(func(namespace string) { made.RoutersChanged(namespace) }))
	c.runner = made
	return err
}

// watch runs the informers until ctx ends.
func (h *host) watch(ctx context.Context) {
	var running wait.Group
	defer running.Wait()
	running.StartWithContext(ctx, h.wiring.Run)
	if h.meshes != nil {
		running.StartWithContext(ctx, h.meshes.run)
	}
	if h.Scope.MemberRoll == nil {
		h.wiring.SetNamespaces(h.Scope.Namespaces)
		return
	}

	var followers []*controller.Wiring
	if h.meshes != nil {
		followers = append(followers, h.wiring)
	}
	if h.Scope.Ingresses {
		running.StartWithContext(ctx, h.ingressWiring.Run)
		if h.mayListEverywhere(ctx, ingress.Resource) && h.mayListEverywhere(ctx, route.Resource) {
			h.ingressWiring.SetNamespaces([]string{metav1.NamespaceAll})
			if h.meshes == nil {
				return
			}
		} else {
			h.Log.Info("Ingresses are served in the roll's members alone, for lack of the right to list them and Routes everywhere")
			followers = append(followers, h.ingressWiring)
		}
	}
	followMemberRoll(ctx.Done(), h.reader, *h.Scope.MemberRoll, h.Log, func(namespaces []string) {
		for _, wiring := range followers {
			wiring.SetNamespaces(namespaces)
		}
	})
}

// mayListEverywhere asks until the API server gives an answer.
func (h *host) mayListEverywhere(ctx context.Context, resource schema.GroupVersionResource) (allowed bool) {
	// It ends with an error only if ctx does.
	_ = wait.PollUntilContextCancel(ctx, time.Second, true, func(ctx context.Context) (bool, error) {
		_, err := kube.List(ctx, h.reader, resource, metav1.NamespaceAll, metav1.ListOptions{Limit: 1})
		allowed = err == nil || apierrors.IsNotFound(err)
		return allowed || apierrors.IsForbidden(err), nil
	})
	return allowed
}

// waitFor returns true once c has all that it needs in order to lead, or false if ctx ends first.
func (h *host) waitFor(ctx context.Context, c *hosted) bool {
	began, said := time.Now(), false
	// WaitForSync logs every few seconds, so it is not called while an API or an optional right is missing.
	kube.WaitUntil(ctx.Done(), func() bool {
		why := c.excuse()
		if why != "" && !said {
			said = true
			h.Log.Info("A controller waits, and starts by itself if it can", "controller", c.name, "because", why)
		}
		return why == "" && (c.source.HasSynced() || c.source.Failure() != nil || time.Since(began) > 10*time.Second)
	})
	return c.WaitForSync(ctx) && c.wiring.WaitForRouters(ctx)
}

// ready reports whether some controller can lead, and every other can too or has
// an excuse. A cluster without Istio must not keep Ingresses from being served.
func (h *host) ready() bool {
	some := false
	for _, c := range h.controllers {
		able := c.HasSynced() && c.wiring.RoutersSettled()
		if !able && c.excuse() == "" {
			return false
		}
		some = some || able
	}
	return some && (h.meshes == nil || h.meshes.scope.HasSynced())
}

// excuse says why it is no fault that the controller cannot start, or returns "".
func (c *hosted) excuse() string {
	switch err := c.source.Failure(); {
	case c.source.HasSynced():
	case apierrors.IsNotFound(err):
		return "its API is not installed"
	case apierrors.IsForbidden(err) && c.optional:
		return "it has not been granted its rights"
	}
	return ""
}
