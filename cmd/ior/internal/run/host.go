package run

import (
	"context"
	"fmt"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"golang.org/x/exp/slices"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"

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
	name   string
	wiring *controller.Wiring
	// lease is unused without leader election.
	lease lease
	// source is the informer of the API that only this controller needs.
	source *kube.NamespacedInformer
	// optional is set if no one asked for it, so that it may well lack its rights.
	optional bool
}

// host is the controllers, and the informers that feed them.
type host struct {
	Options
	// The two differ only if Gateways follow a member roll, which does not limit Ingresses.
	wiring, ingressWiring *controller.Wiring
	controllers           []*hosted
}

func (h *host) addControllers() (err error) {
	config := h.WiringConfig
	if h.wiring, err = controller.NewWiring(config); err != nil {
		return err
	}
	for _, kind := range h.Scope.Kinds {
		if err := h.add(kind.Controller, h.wiring, kinds[kind]); err != nil {
			return err
		}
	}
	if !h.Scope.Ingresses {
		return nil
	}
	if h.ingressWiring = h.wiring; h.Scope.MemberRoll != nil && len(h.Scope.Kinds) > 0 {
		config.Scope.Kinds = nil
		if h.ingressWiring, err = controller.NewWiring(config); err != nil {
			return err
		}
	}
	return h.add(scope.IngressController, h.ingressWiring, nil)
}

// add makes the controller of a kind of Gateway, or of Ingresses for nil.
func (h *host) add(name string, wiring *controller.Wiring, newKind controller.NewKind) error {
	c := &hosted{name: name, wiring: wiring, optional: h.Scope.DefaultControllers && name != route.Istio.Controller}
	h.controllers = append(h.controllers, c)
	// This lets an alert tell a controller that has nothing to serve from one that has no leader.
	h.Metrics.MustRegister(prometheus.NewGaugeFunc(prometheus.GaugeOpts{
		Name: "ior_unused", ConstLabels: prometheus.Labels{"controller": name},
		Help: "1 while the controller waits for an API that is not installed, or for rights that are optional.",
	}, func() float64 { return controller.OneIf(c.excuse() != "") }))
	if h.LeaderElect {
		if err := c.lease.connect(h.Options, "ior-"+name); err != nil {
			return fmt.Errorf("leader election: %w", err)
		}
	}
	options, err := wiring.Options(c.lease.fence)
	if err != nil {
		return err
	} else if !c.optional {
		return c.build(newKind, options)
	}
	wiring.Scoped.Quietly(func() { err = c.build(newKind, options) })
	return err
}

func (c *hosted) build(newKind controller.NewKind, options engine.Options) (err error) {
	if newKind != nil {
		gateways, err := c.wiring.New(newKind, options)
		if err == nil {
			c.runner, c.source = gateways, gateways.Source
		}
		return err
	}
	if c.source, err = ingress.Watch(c.wiring.Scoped); err != nil {
		return err
	}
	var ingresses *ingress.Controller
	ingresses, err = ingress.New(options, c.source, c.wiring.Routers(func(namespace string) { ingresses.RoutersChanged(namespace) }))
	c.runner = ingresses
	return err
}

// watch runs the informers until ctx ends.
func (h *host) watch(ctx context.Context) {
	var running wait.Group
	defer running.Wait()
	wirings := slices.Compact(kube.Map(h.controllers, func(c *hosted) *controller.Wiring { return c.wiring }))
	for _, wiring := range wirings {
		running.StartWithContext(ctx, wiring.Run)
	}
	switch {
	case h.Scope.MemberRoll == nil:
		h.wiring.SetNamespaces(h.Scope.Namespaces)
		return
	case !h.Scope.Ingresses:
	case h.mayListEverywhere(ctx, ingress.Resource) && h.mayListEverywhere(ctx, route.Resource):
		h.ingressWiring.SetNamespaces([]string{metav1.NamespaceAll})
		wirings = wirings[:len(wirings)-1]
	default:
		h.Log.Info("Ingresses are served in the roll's members alone, for lack of the right to list them and Routes everywhere")
	}
	if len(wirings) > 0 {
		h.followMemberRoll(ctx, *h.Scope.MemberRoll, wirings)
	}
}

// mayListEverywhere asks until the API server gives an answer.
func (h *host) mayListEverywhere(ctx context.Context, resource schema.GroupVersionResource) (allowed bool) {
	// It ends with an error only if ctx does.
	_ = wait.PollUntilContextCancel(ctx, time.Second, true, func(ctx context.Context) (bool, error) {
		_, err := kube.List(ctx, h.wiring.Reader, resource, metav1.NamespaceAll, metav1.ListOptions{Limit: 1})
		allowed = err == nil || apierrors.IsNotFound(err)
		return allowed || apierrors.IsForbidden(err), nil
	})
	return allowed
}

// followMemberRoll gives wirings the mesh's namespaces once the roll has been read, and whenever it changes. Without the
// roll, the mesh is its namespace.
func (h *host) followMemberRoll(ctx context.Context, name kube.Key, wirings []*controller.Wiring) {
	var last []string
	set := func(roll *unstructured.Unstructured) {
		members := []string{name.Namespace}
		if roll != nil {
			members = scope.ConfiguredMembers(roll)
		}
		if !slices.Equal(members, last) {
			h.Log.Info("Following the member roll", "roll", name.String(), "exists", roll != nil, "namespaces", len(members))
			last = members
		}
		// Even with the same members, the rest of the roll may have come to prove that a namespace has left.
		for _, wiring := range wirings {
			wiring.SetNamespaces(members)
		}
	}
	kube.Watch[*unstructured.UnstructuredList, *unstructured.Unstructured]{
		Client: h.wiring.Reader.Resource(scope.MemberRolls).Namespace(name.Namespace), FieldSelector: "metadata.name=" + name.Name,
		Listed:  func(all []*unstructured.Unstructured, _ string) { set(kube.Or(all...)) },
		Set:     set,
		Deleted: func(*unstructured.Unstructured) { set(nil) },
		Failed:  func(err error) { h.Log.Error(err, "Cannot read the member roll", "roll", name.String()) },
	}.Run(ctx)
}

// run runs a controller once it has all that it needs. A replica that cannot fill its caches must not keep the Lease
// from one that can.
func (h *host) run(ctx context.Context, c *hosted) {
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
	switch {
	case !c.WaitForSync(ctx) || !kube.WaitUntil(ctx.Done(), c.wiring.RoutersSettled):
	case h.LeaderElect:
		c.lease.campaign(ctx, h.Options, c.Run)
	default:
		c.Run(ctx)
	}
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
	return some && (len(h.Scope.Kinds) == 0 || h.wiring.Scope.HasSynced())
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
