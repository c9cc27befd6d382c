package gatewayapi

import (
	"fmt"
	"sort"
	"strings"
	"time"

	"golang.org/x/exp/slices"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/gateway-api/apis/v1beta1"

	"github.com/maistra/ior-labelsync/internal/gateway"
	"github.com/maistra/ior-labelsync/internal/kube"
)

// listenerSpec is a listener as a Gateway or a ListenerSet declares it.
type listenerSpec struct {
	Name string `json:"name"`
	// Hostname is gateway.AnyHost if the listener has none.
	Hostname string `json:"hostname"`
	Port     uint32 `json:"port"`
	Protocol string `json:"protocol"`
	TLS      *struct {
		Mode    string            `json:"mode"`
		Options map[string]string `json:"options"`
		// CertificateRefs bear on no host.
		CertificateRefs []v1beta1.SecretObjectReference `json:"certificateRefs"`
	} `json:"tls"`
	AllowedRoutes struct {
		Namespaces namespaceRule `json:"namespaces"`
		Kinds      []groupKind   `json:"kinds"`
	} `json:"allowedRoutes"`

	// Owner is that Gateway or ListenerSet.
	Owner   Object `json:"-"`
	verdict verdict
}

// completeListeners fills in the defaults, and what the listeners take from their owner d. It returns d's own conditions.
func completeListeners(listeners []listenerSpec, owner Object, d *kube.Document) (conditions, error) {
	status, err := gateway.DecodeField[struct {
		Conditions conditions `json:"conditions"`
		Listeners  []struct {
			Name       string     `json:"name"`
			Conditions conditions `json:"conditions"`
		} `json:"listeners"`
	}]("status", d.Status)
	byName := map[string]conditions{}
	for _, entry := range status.Listeners {
		byName[entry.Name] = entry.Conditions
	}
	for i := range listeners {
		l := &listeners[i]
		l.Owner, l.Hostname = owner, kube.Or(strings.ToLower(l.Hostname), gateway.AnyHost)
		l.AllowedRoutes.Namespaces.From = kube.Or(l.AllowedRoutes.Namespaces.From, fromSame)
		if l.Port == 0 && isListenerSet(owner.API) {
			l.Port = map[string]uint32{"HTTP": 80, "HTTPS": 443}[l.Protocol]
		}
		l.verdict = byName[l.Name].ofListener(l, d.Generation)
		if l.hasTLS() && l.TLS == nil {
			// Istio skips such a listener, and may still call it programmed.
			l.verdict = l.verdict.and(verdict{unproven, l.String() + " has no tls", "give it a certificate, or tls.mode: Passthrough"})
		}
	}
	return status.Conditions, err
}

func (l *listenerSpec) String() string {
	if l.Owner.API == Gateways {
		return fmt.Sprintf("listener %.253q", l.Name)
	}
	return fmt.Sprintf("listener %.253q of %s", l.Name, l.Owner)
}

// routable reports whether a router can lead to the listener.
func (l *listenerSpec) routable() bool { return l.Protocol == "HTTP" || l.hasTLS() }

func (l *listenerSpec) hasTLS() bool { return l.Protocol == "HTTPS" || l.Protocol == "TLS" }

func (l *listenerSpec) protocol() gateway.Protocol {
	switch {
	case !l.hasTLS():
		return gateway.HTTP
	case l.TLS != nil && l.TLS.Mode == "Passthrough":
		return gateway.PassthroughTLS
	}
	return gateway.TerminatedTLS
}

// takesKind reports whether routes of a kind may attach.
func (l *listenerSpec) takesKind(api *kube.API) bool {
	suits := api == httpRoutes || api == grpcRoutes
	if l.Protocol == "TLS" {
		suits = api == tlsRoutes
	}
	listed := slices.ContainsFunc(l.AllowedRoutes.Kinds, func(kind groupKind) bool { return kind.is(api) })
	return l.routable() && suits && (listed || len(l.AllowedRoutes.Kinds) == 0)
}

func isWildcard(hostname string) bool { return strings.HasPrefix(hostname, "*") }

// intersect returns the part of a route's hostname that the listener takes, and false if there is none.
func (l *listenerSpec) intersect(hostname string) (string, bool) {
	if gateway.Covers(l.Hostname, hostname) {
		return hostname, true
	}
	return l.Hostname, gateway.Covers(hostname, l.Hostname)
}

// Listener is one entry of the list that a Gateway and its ListenerSets make together.
type Listener struct {
	listenerSpec
	// TLSMode is in Istio's words, such as SIMPLE. It is "" if the listener has no tls.
	TLSMode      string
	Certificates []v1beta1.SecretObjectReference
	// Refusal says why Istio leaves the listener out, if it does, and Remedy says what to do.
	Refusal, Remedy string
	// Routes holds the attached routes by hostname, oldest first. Only Gateway.Listeners fills it in.
	Routes map[string][]Object

	// order is its precedence, and created is the age of its ListenerSet.
	order          int
	created        time.Time
	takesNamespace func(string) bool
}

// mergeListeners puts the Gateway's own listeners first, and then those of the ListenerSets that it allows, by age.
func (g *Gateway) mergeListeners(around Surroundings) (all []*Listener) {
	add := func(specs []listenerSpec, created time.Time, ofOwner verdict) {
		for _, spec := range specs {
			l := &Listener{listenerSpec: spec, Routes: map[string][]Object{}, order: len(all), created: created}
			l.verdict = l.verdict.and(ofOwner)
			l.takesNamespace = l.AllowedRoutes.Namespaces.test(l.Owner.Name.Namespace, around.Labels)
			if l.hasTLS() && l.TLS != nil {
				l.TLSMode, l.Certificates = g.tlsMode(l), l.TLS.CertificateRefs
			}
			all = append(all, l)
		}
	}
	add(g.spec.Listeners, time.Time{}, verdict{})

	allows := g.spec.AllowedListeners.Namespaces.test(g.Namespace, around.Labels)
	allowed := kube.Filter(around.Attachments, func(a *Attachment) bool {
		return isListenerSet(a.object.API) && len(a.parents) > 0 && a.parents[0].Name == g.Key() && allows(a.Namespace)
	})
	sort.Slice(allowed, func(i, j int) bool { return allowed[i].precedes(allowed[j]) })
	for _, set := range allowed {
		add(set.listeners, set.created, around.verdictOn(set, set.parents[0]))
	}
	refuseConflicts(all)
	return all
}

// tlsMode returns the TLSMode of a listener that has tls.
func (g *Gateway) tlsMode(l *Listener) string {
	frontend := g.spec.TLS.Frontend.Default
	for _, entry := range g.spec.TLS.Frontend.PerPort {
		if entry.Port == l.Port {
			frontend = entry.TLS
		}
	}
	switch option := l.TLS.Options["gateway.istio.io/tls-terminate-mode"]; {
	case l.protocol() == gateway.PassthroughTLS:
		return "PASSTHROUGH"
	case option == "MUTUAL" || option == "ISTIO_MUTUAL" || option == "OPTIONAL_MUTUAL":
		return option
	case option == "" && frontend.Validation != nil && frontend.Validation.Mode != "AllowInsecureFallback":
		return "MUTUAL"
	}
	return "SIMPLE"
}

// noReencrypt is the gateway.Host.NoReencrypt of the listener's hosts.
func (l *Listener) noReencrypt() string {
	switch {
	case l.TLSMode == "MUTUAL" || l.TLSMode == "ISTIO_MUTUAL":
		return gateway.NeedsClientCertificate
	case l.TLSMode != "" && l.TLSMode != "PASSTHROUGH" && l.Hostname != gateway.AnyHost:
		return gateway.NeedsSNI
	}
	return ""
}

// refuseConflicts refuses each listener that clashes with an earlier one on the same port: they have the same hostname,
// or one of them is TCP or UDP and so takes the whole port.
func refuseConflicts(listeners []*Listener) {
	type address struct {
		port     uint32
		hostname string
	}
	byPort, taken := map[uint32]*Listener{}, sets.New[address]()
	for _, l := range listeners {
		switch other := byPort[l.Port]; {
		case !l.routable() && l.Protocol != "TCP" && l.Protocol != "UDP":
		case taken.Has(address{l.Port, l.Hostname}) || other != nil && (!other.routable() || !l.routable()):
			objection := fmt.Sprintf("%s conflicts with an earlier listener on port %d", l, l.Port)
			l.verdict = verdict{refused, objection, "give one of them another port or hostname"}
		default:
			byPort[l.Port] = l
			taken.Insert(address{l.Port, l.Hostname})
		}
	}
}

// namespaceRule says from which namespaces routes or ListenerSets may attach.
type namespaceRule struct {
	From     string                `json:"from"`
	Selector *metav1.LabelSelector `json:"selector"`
}

const (
	fromSame     = "Same"
	fromAll      = "All"
	fromSelector = "Selector"
)

// test returns whether the rule of an object in the namespace own takes a namespace, or some namespace for
// metav1.NamespaceAll. If a Namespace's labels are not known, only its name is compared with a selector.
func (r namespaceRule) test(own string, labelsOf NamespaceLabels) func(namespace string) bool {
	if r.From != fromSelector {
		return func(namespace string) bool {
			return r.From == fromAll || r.From == fromSame && (namespace == own || namespace == metav1.NamespaceAll)
		}
	}
	selector, err := metav1.LabelSelectorAsSelector(r.Selector)
	if err != nil || r.Selector == nil {
		return func(string) bool { return false }
	}
	requirements, _ := selector.Requirements()
	return func(namespace string) bool {
		if namespace == metav1.NamespaceAll {
			return true
		}
		for _, requirement := range requirements {
			set, known := labels.Set{corev1.LabelMetadataName: namespace}, true
			if requirement.Key() != corev1.LabelMetadataName {
				set, known = labelsOf(namespace)
			}
			if known && !requirement.Matches(set) {
				return false
			}
		}
		return true
	}
}
