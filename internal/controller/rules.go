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
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes/scheme"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/tools/record"

	"github.com/maistra/ior-labelsync/internal/gateway"
	"github.com/maistra/ior-labelsync/internal/kube"
	"github.com/maistra/ior-labelsync/internal/policy"
	"github.com/maistra/ior-labelsync/internal/route"
)

// ruleWatch follows the host rules for all the controllers of a process. It runs whether or not they lead, so that a
// replica that takes over has the last valid rules too.
type ruleWatch struct {
	config WiringConfig
	client typedcorev1.CoreV1Interface
	valid  prometheus.Gauge
	// current is nil until the process has seen valid rules, or knows that there are none.
	current atomic.Pointer[policy.HostRules]
	// answered is set once the API server has listed the ConfigMap, or has forbidden that.
	answered atomic.Bool
	// version is the ConfigMap's resourceVersion as the watch last showed it, or "" if there is none.
	version atomic.Pointer[string]

	// gatewayEvents counts the changes to Gateways, and confirmed is what it was before the last live read that agreed with the watch.
	gatewayEvents atomic.Uint64
	confirmed     uint64
	reading       sync.Mutex
}

func newRuleWatch(config WiringConfig) (*ruleWatch, error) {
	client, err := typedcorev1.NewForConfig(config.REST)
	w := &ruleWatch{config: config, client: client, valid: prometheus.NewGauge(prometheus.GaugeOpts{
		Name: "ior_host_rules_valid", Help: "0 while the host rules are invalid, or were read once and no longer may be, else 1.",
	})}
	w.version.Store(new(string))
	if w.valid.Set(1); err == nil && config.Metrics != nil {
		err = config.Metrics.Register(w.valid)
	}
	return w, err
}

// run tells controllers of each change until ctx ends.
func (w *ruleWatch) run(ctx context.Context, controllers []*Controller) {
	broadcaster := record.NewBroadcaster()
	defer broadcaster.Shutdown()
	broadcaster.StartRecordingToSink(&typedcorev1.EventSinkImpl{Interface: w.client.Events("")})
	recorder := broadcaster.NewRecorder(scheme.Scheme, corev1.EventSource{Component: route.FieldManager})
	name := key{Namespace: w.config.StoreNamespace, Name: policy.HostRulesConfigMap}
	log := w.config.Log.WithValues("configMap", name.String())

	exists, forbidden := false, false
	// observe takes nil if there is no ConfigMap.
	observe := func(configMap *corev1.ConfigMap) {
		version := ""
		if configMap != nil {
			version = configMap.ResourceVersion
		}
		defer w.answered.Store(true)
		defer w.version.Store(&version)
		rules, err := &policy.HostRules{}, error(nil)
		if exists, forbidden = configMap != nil, false; exists {
			rules, err = policy.ParseHostRules(configMap.Data)
		}
		if err != nil {
			text := route.Printable(err.Error()) + "; until it is fixed the last valid rules stay, and a replica that has seen none writes no Route"
			log.Error(nil, "The host rules are invalid", "reason", "InvalidPolicy", "message", text)
			recorder.Event(configMap, corev1.EventTypeWarning, "InvalidPolicy", text)
			w.valid.Set(0)
			return
		}
		before := w.current.Swap(rules)
		if len(before.List())+len(rules.List()) > 0 {
			log.Info("Read the host rules", "rules", len(rules.List()))
		}
		for _, c := range controllers {
			c.rulesChanged(before, rules)
		}
		w.valid.Set(1)
	}
	kube.ConfigMapWatch{
		Client: w.client.ConfigMaps(name.Namespace), FieldSelector: onlyHostRules,
		Listed:  func(all []*corev1.ConfigMap, _ string) { observe(append(all, nil)[0]) },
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
				w.valid.Set(0)
			default:
				log.Error(err, "The host rules may not be read, so there are none; grant list and watch on configmaps")
				observe(nil)
			}
			forbidden = true
		},
	}.Run(ctx)
}

// confirm checks that a plan was made with the latest rules. They have a watch of their own, so a rule that was applied
// just before a Gateway may show only after it. One live read serves all the Gateways that changed before it began.
func (w *ruleWatch) confirm(ctx context.Context, client dynamic.Interface, used *policy.HostRules) error {
	needed := w.gatewayEvents.Load()
	w.reading.Lock()
	defer w.reading.Unlock()
	if w.confirmed < needed {
		began, version := w.gatewayEvents.Load(), ""
		found, err := kube.List(ctx, client, kube.ConfigMaps, w.config.StoreNamespace, metav1.ListOptions{FieldSelector: onlyHostRules})
		if len(found) > 0 {
			version = found[0].GetResourceVersion()
		}
		switch {
		case apierrors.IsForbidden(err): // the watch has said what that means
		case err != nil:
			return err
		case version != *w.version.Load():
			return kube.ErrStale
		}
		w.confirmed = began
	}
	if w.current.Load() != used {
		return kube.ErrStale
	}
	return nil
}

const onlyHostRules = "metadata.name=" + policy.HostRulesConfigMap

// hostRules returns the last valid rules. While known is false, no Route of a Gateway may be written.
func (c *Controller) hostRules() (rules *policy.HostRules, known bool) {
	rules = c.rules.current.Load()
	return rules, rules != nil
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
	hostsOf, changed, wildcardsOverChanged := c.hostsByGateway(), sets.New[string](), sets.New[string]()
	// compared has each host under its Gateway's namespace, so that many Gateways with one wildcard cost no more than one.
	compared := sets.New[key]()
	for name, hosts := range hostsOf {
		for _, host := range hosts {
			if compared.Has(key{Namespace: name.Namespace, Name: host}) {
				continue
			}
			compared.Insert(key{Namespace: name.Namespace, Name: host})
			related := sets.New(host)
			if domain, isWildcard := strings.CutPrefix(host, "*."); isWildcard {
				related.Insert(before.NamedIn(domain)...).Insert(now.NamedIn(domain)...) // no Gateway need have these
			}
			for other := range related {
				if differs(other, name.Namespace) {
					changed.Insert(other)
					wildcardsOverChanged.Insert(wildcardOver(other))
				}
			}
		}
	}
	for name, hosts := range hostsOf {
		for _, host := range hosts {
			// No two namespaces share a generated host.
			if (changed.HasAny(host, wildcardOver(host)) || wildcardsOverChanged.Has(host)) && (host != gateway.AnyHost || differs(host, name.Namespace)) {
				c.engine.EnqueueBacklog(name)
				break
			}
		}
	}
}

func wildcardOver(host string) string { return "*." + route.DomainOf(host) }

// hostsByGateway returns the hostnames that each Gateway asks for, and those of the Routes that it has.
func (c *Controller) hostsByGateway() map[key][]string {
	hosts, namespaces := map[key][]string{}, sets.New[string]()
	for _, name := range c.config.Kind.Gateways() {
		namespaces.Insert(name.Namespace)
		if source, _ := c.config.Kind.Describe(name); source != nil {
			for _, host := range source.Hosts {
				hosts[name] = append(hosts[name], gateway.Hostname(host.Name))
			}
		}
	}
	for name, routes := range c.engine.Routes.OwnedFrom(namespaces) {
		for _, r := range routes {
			hosts[name] = append(hosts[name], gateway.Hostname(r.Annotations[route.OriginalHostAnnotation]))
		}
	}
	return hosts
}
