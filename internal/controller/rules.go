package controller

import (
	"context"
	"reflect"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/prometheus/client_golang/prometheus"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/maistra/ior-labelsync/internal/engine"
	"github.com/maistra/ior-labelsync/internal/gateway"
	"github.com/maistra/ior-labelsync/internal/kube"
	"github.com/maistra/ior-labelsync/internal/policy"
	"github.com/maistra/ior-labelsync/internal/route"
	"github.com/maistra/ior-labelsync/internal/scope"
)

const onlyHostRules = "metadata.name=" + policy.HostRulesConfigMap

// ruleWatch is what a process knows of the host rules.
type ruleWatch struct {
	// current is nil until the process has seen valid rules, or knows that there are none. No Route is written until then.
	current atomic.Pointer[policy.HostRules]
	invalid atomic.Bool
	// version is the ConfigMap's resourceVersion as the watch last showed it, or "" if there is none. It is nil until
	// the API server has listed the ConfigMap, or has forbidden that.
	version atomic.Pointer[string]

	// gatewayEvents counts the changes to Gateways, and confirmed is what it was before the last live read that agreed with the watch.
	gatewayEvents atomic.Uint64
	confirmed     uint64
	reading       sync.Mutex
}

func (r *ruleWatch) gauge() prometheus.Collector {
	return prometheus.NewGaugeFunc(prometheus.GaugeOpts{
		Name: "ior_host_rules_valid", Help: "0 while the host rules are invalid, or were read once and no longer may be, else 1.",
	}, func() float64 { return OneIf(!r.invalid.Load()) })
}

// watchRules follows the host rules until ctx ends. It does so whether or not the controllers lead, so that a replica
// that takes over has the last valid rules too.
func (w *Wiring) watchRules(ctx context.Context) {
	recorder, stop := engine.NewRecorder(w.core)
	defer stop()
	log := w.config.Log.WithValues("configMap", w.config.StoreNamespace+"/"+policy.HostRulesConfigMap)
	exists, forbidden := false, false
	// observe takes nil if there is no ConfigMap.
	observe := func(configMap *corev1.ConfigMap) {
		rules, version, err := &policy.HostRules{}, "", error(nil)
		if exists, forbidden = configMap != nil, false; exists {
			version = configMap.ResourceVersion
			rules, err = policy.ParseHostRules(configMap.Data)
		}
		defer w.rules.version.Store(&version)
		if w.rules.invalid.Store(err != nil); err != nil {
			text := route.Printable(err.Error()) + "; until it is fixed the last valid rules stay, and a replica that has seen none writes no Route"
			log.Error(nil, "The host rules are invalid", "reason", scope.ReasonInvalidPolicy, "message", text)
			recorder.Event(configMap, corev1.EventTypeWarning, scope.ReasonInvalidPolicy, text)
			return
		}
		before := w.rules.current.Swap(rules)
		if len(before.List())+len(rules.List()) > 0 {
			log.Info("Read the host rules", "rules", len(rules.List()))
		}
		for _, c := range w.controllers {
			c.rulesChanged(before, rules)
		}
	}
	kube.ConfigMapWatch{
		Client: w.core.ConfigMaps(w.config.StoreNamespace), FieldSelector: onlyHostRules,
		Listed:  func(all []*corev1.ConfigMap, _ string) { observe(kube.Or(all...)) },
		Set:     observe,
		Deleted: func(*corev1.ConfigMap) { observe(nil) },
		Failed: func(err error) {
			switch {
			case !apierrors.IsForbidden(err):
				log.Error(err, "The host rules cannot be read, and no Route is written until they have been read once")
				return
			case forbidden:
			case exists:
				log.Error(err, "The host rules may no longer be read, so those that were last read stay; grant list and watch on configmaps")
				w.rules.invalid.Store(true)
			default:
				log.Error(err, "The host rules may not be read, so there are none; grant list and watch on configmaps")
				observe(nil)
			}
			forbidden = true
		},
	}.Run(ctx)
}

// confirmRules checks that a plan was made with the latest rules. They have a watch of their own, so a rule that was
// applied just before a Gateway may show only after it. One live read serves all the Gateways that changed before it began.
func (c *Controller) confirmRules(ctx context.Context, used *policy.HostRules) error {
	r := &c.wiring.rules
	if c.kind.Traits().Dedicated {
		r.gatewayEvents.Add(1) // its hosts come from other objects, whose events are not counted
	}
	needed := r.gatewayEvents.Load()
	r.reading.Lock()
	defer r.reading.Unlock()
	if r.confirmed < needed {
		began, version, namespace := r.gatewayEvents.Load(), "", c.wiring.config.StoreNamespace
		found, err := kube.List(ctx, c.Client, kube.ConfigMaps, namespace, metav1.ListOptions{FieldSelector: onlyHostRules})
		if len(found) > 0 {
			version = found[0].GetResourceVersion()
		}
		switch {
		case apierrors.IsForbidden(err): // the watch has said what that means
		case err != nil:
			return err
		case version != *r.version.Load():
			return kube.ErrStale
		}
		r.confirmed = began
	}
	if r.current.Load() != used {
		return kube.ErrStale
	}
	return nil
}

// rulesChanged queues the Gateways that have a host whose settings differ, whichever namespace they differ for. A
// wildcard Route is a way to each host in its domain, so a change to either bears on the other too.
func (c *Controller) rulesChanged(before, now *policy.HostRules) {
	if before == nil {
		c.engine.EnqueueAll()
		return
	}
	if !c.leading.Load() || reflect.DeepEqual(before.List(), now.List()) {
		return
	}
	differs := func(host, namespace string) bool {
		return !reflect.DeepEqual(before.For(host, namespace), now.For(host, namespace))
	}
	wildcardOver := func(host string) string { return "*." + route.DomainOf(host) }
	gatewaysOf, changed, wildcardsOverChanged := c.gatewaysByHost(), sets.New[string](), sets.New[string]()
	for h := range gatewaysOf {
		related := []string{h.host}
		if domain, isWildcard := strings.CutPrefix(h.host, "*."); isWildcard {
			related = append(append(related, before.NamedIn(domain)...), now.NamedIn(domain)...) // no Gateway need have these
		}
		for _, other := range kube.Filter(related, func(other string) bool { return differs(other, h.namespace) }) {
			changed.Insert(other)
			wildcardsOverChanged.Insert(wildcardOver(other))
		}
	}
	for h, gateways := range gatewaysOf {
		// No two namespaces share a generated host.
		isRelated := changed.HasAny(h.host, wildcardOver(h.host)) || wildcardsOverChanged.Has(h.host)
		if isRelated && (h.host != gateway.AnyHost || differs(h.host, h.namespace)) {
			c.engine.EnqueueBacklog(gateways...)
		}
	}
}

// gatewaysByHost has each Gateway under its namespace and each hostname that it asks for, or has a Route for.
func (c *Controller) gatewaysByHost() map[hostIn][]key {
	gateways, namespaces := map[hostIn][]key{}, sets.New[string]()
	add := func(name key, host string) {
		h := hostIn{name.Namespace, gateway.Hostname(host)}
		gateways[h] = append(gateways[h], name)
	}
	for _, name := range c.kind.Gateways() {
		namespaces.Insert(name.Namespace)
		if source, _ := c.kind.Describe(name); source != nil {
			for _, host := range source.Hosts {
				add(name, host.Name)
			}
		}
	}
	for name, routes := range c.engine.Routes.OwnedFrom(namespaces) {
		for _, r := range routes {
			add(name, r.Annotations[route.OriginalHostAnnotation])
		}
	}
	return gateways
}
