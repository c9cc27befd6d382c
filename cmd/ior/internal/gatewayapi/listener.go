package gatewayapi

import (
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/gateway-api/apis/v1beta1"

	"github.com/maistra/ior-labelsync/internal/gateway"
	"github.com/maistra/ior-labelsync/internal/kube"
)

// listener is one of a Gateway's or of a ListenerSet's.
type listener struct {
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

	owner   ref
	verdict verdict
}

// completeListeners fills in what the listeners of owner take from it, and the defaults.
func completeListeners(listeners []listener, owner ref, status listenersStatus, generation int64) {
	byName := map[string]conditions{}
	for _, entry := range status.Listeners {
		byName[entry.Name] = entry.Conditions
	}
	for i := range listeners {
		l := &listeners[i]
		l.owner = owner
		l.verdict = byName[l.Name].ofListener(l, generation)
		if l.hasTLS() && l.TLS == nil {
			// Istio skips such a listener, and may still call it programmed.
			l.verdict = l.verdict.and(verdict{
				standing: unproven, objection: l.String() + " has no tls", remedy: "give it a certificate, or tls.mode: Passthrough",
			})
		}
		l.Hostname = strings.ToLower(l.Hostname)
		if l.Hostname == "" {
			l.Hostname = gateway.AnyHost
		}
		if l.Port == 0 && isListenerSet(owner.api) {
			l.Port = map[string]uint32{"HTTP": 80, "HTTPS": 443}[l.Protocol]
		}
		if l.AllowedRoutes.Namespaces.From == "" {
			l.AllowedRoutes.Namespaces.From = fromSame
		}
	}
}

func (l *listener) String() string {
	if l.owner.api == Gateways {
		return fmt.Sprintf("listener %.253q", l.Name)
	}
	return fmt.Sprintf("listener %.253q of %s", l.Name, l.owner)
}

// routable reports whether a router can lead to the listener.
func (l *listener) routable() bool { return l.Protocol == "HTTP" || l.hasTLS() }

func (l *listener) hasTLS() bool { return l.Protocol == "HTTPS" || l.Protocol == "TLS" }

func (l *listener) protocol() gateway.Protocol {
	switch {
	case !l.hasTLS():
		return gateway.HTTP
	case l.TLS != nil && l.TLS.Mode == "Passthrough":
		return gateway.PassthroughTLS
	}
	return gateway.TerminatedTLS
}

// takesKind reports whether routes of a kind may attach.
func (l *listener) takesKind(api *kube.API) bool {
	suits := api == httpRoutes || api == grpcRoutes
	if l.Protocol == "TLS" {
		suits = api == tlsRoutes
	}
	listed := len(l.AllowedRoutes.Kinds) == 0
	for _, kind := range l.AllowedRoutes.Kinds {
		listed = listed || kind.is(api)
	}
	return l.routable() && suits && listed
}

func isExact(hostname string) bool { return !strings.HasPrefix(hostname, "*") }

// intersect returns the part of a route's hostname that the listener takes, and false if there is none.
func (l *listener) intersect(hostname string) (string, bool) {
	if gateway.Covers(l.Hostname, hostname) {
		return hostname, true
	}
	return l.Hostname, gateway.Covers(hostname, l.Hostname)
}

// refuseConflicts refuses each listener that clashes with an earlier one on the same port: they have the same hostname,
// or one of them is TCP or UDP and so takes the whole port.
func refuseConflicts(listeners []*listener) {
	type address struct {
		port     uint32
		hostname string
	}
	byPort, byAddress := map[uint32]*listener{}, map[address]*listener{}
	for _, l := range listeners {
		if !l.routable() && l.Protocol != "TCP" && l.Protocol != "UDP" {
			continue
		}
		winner := byAddress[address{l.Port, l.Hostname}]
		if other := byPort[l.Port]; other != nil && (!other.routable() || !l.routable()) {
			winner = other
		}
		if winner == nil {
			byPort[l.Port], byAddress[address{l.Port, l.Hostname}] = l, l
			continue
		}
		l.verdict = verdict{
			standing:  refused,
			objection: fmt.Sprintf("%s conflicts with an earlier listener on port %d", l, l.Port),
			remedy:    "give one of them another port or hostname",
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
