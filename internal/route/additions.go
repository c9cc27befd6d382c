package route

import (
	"bytes"
	"encoding/json"
	"strings"
	"time"

	routev1 "github.com/openshift/api/route/v1"
	"golang.org/x/exp/slices"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"

	"github.com/maistra/ior-labelsync/internal/kube"
)

// Additions are what others have put on a Route, and what belongs to its host
// once the Route has gone. Their JSON is stored: see package store.
type Additions struct {
	// Labels has no tracking key, and Annotations has only the routers'.
	Labels      map[string]string `json:"labels,omitempty"`
	Annotations map[string]string `json:"annotations,omitempty"`

	// Path and HTTPHeaders are the fields of the spec. The path "/" limits nothing, and is left out.
	Path        string          `json:"path,omitempty"`
	HTTPHeaders json.RawMessage `json:"httpHeaders,omitempty"`

	// Termination is edge or reencrypt, and Insecure is its insecureEdgeTerminationPolicy.
	Termination routev1.TLSTerminationType                `json:"termination,omitempty"`
	Insecure    routev1.InsecureEdgeTerminationPolicyType `json:"insecure,omitempty"`
	// DestinationCA is the certificate by which a router that reencrypts knows the gateway.
	DestinationCA string `json:"destinationCA,omitempty"`
	// ExternalCertificate names the Secret that holds the host's certificate.
	ExternalCertificate string `json:"externalCertificate,omitempty"`
	// HasKey is set if the Route had a certificate or key of its own. KeyPair
	// holds them, but is never stored, and so may be nil even then.
	HasKey  bool     `json:"hasKey,omitempty"`
	KeyPair *KeyPair `json:"-"`
}

// Without returns a less the labels with these keys, less its allowlist for either name, and less its path for PathKey.
func (a Additions) Without(keys ...string) Additions {
	if slices.ContainsFunc(keys, IsAllowlist) {
		a.Annotations = kube.Omit(a.Annotations, AllowlistAnnotation, WhitelistAnnotation)
	}
	if slices.Contains(keys, PathKey) {
		a.Path = ""
	}
	a.Labels, a.Annotations = kube.Omit(a.Labels, keys...), kube.Omit(a.Annotations, keys...)
	return a
}

// With returns a, and those of more that a has no counterpart of.
func (a Additions) With(more Additions) Additions {
	if HasAllowlist(a.Annotations) {
		more = more.Without(AllowlistAnnotation) // under its other name, it could win over a's
	}
	a.Labels, a.Annotations = labels.Merge(more.Labels, a.Labels), labels.Merge(more.Annotations, a.Annotations)
	a.Path, a.DestinationCA = kube.Or(a.Path, more.Path), kube.Or(a.DestinationCA, more.DestinationCA)
	if len(a.HTTPHeaders) == 0 {
		a.HTTPHeaders = more.HTTPHeaders
	}
	if a.Termination == "" {
		a.Termination, a.Insecure = more.Termination, more.Insecure
	}
	if a.KeyPair == nil && a.ExternalCertificate == "" && more.HasCertificate() {
		a.HasKey, a.KeyPair, a.ExternalCertificate = more.HasKey, more.KeyPair, more.ExternalCertificate
	}
	return a
}

// KeyPair is the certificate that a router presents for a host, with its private key.
type KeyPair struct{ Certificate, Key, CACertificate string }

// IsZero reports whether nothing was added.
func (a Additions) IsZero() bool {
	return len(a.Labels)+len(a.Annotations)+len(a.Path)+len(a.HTTPHeaders) == 0 && a.Termination == "" && a.DestinationCA == "" && !a.HasCertificate()
}

// HasCertificate reports whether the host had a certificate other than the router's.
func (a Additions) HasCertificate() bool { return a.HasKey || a.ExternalCertificate != "" }

// Memory is what a later Route for the same host needs to know of an earlier one.
type Memory struct {
	// Route and Gateway name the earlier Route and its Gateway. Host is as HostOf has it.
	Route, Gateway types.NamespacedName
	Host           string
	// Gone is when the Route was found to have gone, if it was. The store sets it.
	Gone time.Time
	Additions
	Kept
	// RuleGuards holds the guards that a Route which has gone had from a host rule, by the keys of Guard.
	// They count as additions if the rule goes too.
	RuleGuards map[string]string
}

// Kept holds the copies that a Route has although its Gateway would not give them to a new one: guards that the
// policy withholds, and labels that have stopped following. They return to the same Gateway only.
type Kept struct {
	KeptLabels      map[string]string `json:"keptLabels,omitempty"`
	KeptAnnotations map[string]string `json:"keptAnnotations,omitempty"`
	// Guards names those of KeptLabels that a router has been seen to select by. They
	// stay guards while that router is away, as when it is being made again.
	Guards []string `json:"guards,omitempty"`
	// Frozen is set if KeptLabels are all the labels that the Route had from its Gateway.
	Frozen bool `json:"frozen,omitempty"`
}

// IsZero reports whether there is nothing to remember.
func (m Memory) IsZero() bool {
	return m.Additions.IsZero() && len(m.KeptLabels)+len(m.KeptAnnotations)+len(m.RuleGuards) == 0 && !m.Frozen
}

// AdditionsOn returns the additions of r, whose copies are given.
func AdditionsOn(r *Route, copies Copies) Additions {
	mayBeAdded := func(key string) bool { return !IsOwnLabel(key) && !IsTrackingLabel(key) }
	a := Additions{
		Labels:      kube.Omit(kube.Pick(r.Labels, mayBeAdded), copies.Labels.Keys()...),
		Annotations: kube.Omit(kube.Pick(r.Annotations, IsRouterAnnotation), copies.Annotations.Keys()...),
		Path:        LimitingPath(SpecOf(r)),
	}
	a.Termination, a.Insecure = Suspended(r)

	var spec struct {
		HTTPHeaders json.RawMessage `json:"httpHeaders"`
		TLS         *struct {
			routev1.TLSConfig
			// OpenShift's type lacks this field at the version that istiod has. The tag makes it hide that of later ones.
			ExternalCertificate struct{ Name string } `json:"externalCertificate"`
		}
	}
	// Looking for the names first spares most Routes the decoding.
	if !bytes.Contains(r.Spec, []byte(`"tls"`)) && !bytes.Contains(r.Spec, []byte(`"httpHeaders"`)) || json.Unmarshal(r.Spec, &spec) != nil {
		return a
	}
	if len(spec.HTTPHeaders) > 0 && EditSpec(r.Spec).Has("httpHeaders") {
		a.HTTPHeaders = spec.HTTPHeaders
	}
	if spec.TLS == nil {
		return a
	}
	tls := spec.TLS
	if IsForeignTermination(r, tls.Termination) {
		a.Termination, a.Insecure = tls.Termination, tls.InsecureEdgeTerminationPolicy
	}
	a.DestinationCA, a.ExternalCertificate = tls.DestinationCACertificate, tls.ExternalCertificate.Name
	if pair := (KeyPair{Certificate: tls.Certificate, Key: tls.Key, CACertificate: tls.CACertificate}); pair != (KeyPair{}) {
		a.HasKey, a.KeyPair = true, &pair
	}
	return a
}

// IsRouterAnnotation reports whether routers read an annotation.
func IsRouterAnnotation(key string) bool {
	domain, _, prefixed := strings.Cut(key, "/")
	return prefixed && (domain == "router.openshift.io" || strings.HasSuffix(domain, ".router.openshift.io"))
}

// IsForeignTermination reports whether someone else chose the termination that r
// has. Passthrough is always ours, and the others are if the Gateway asked for them.
func IsForeignTermination(r *Route, have routev1.TLSTerminationType) bool {
	return have != "" && have != routev1.TLSTerminationPassthrough && string(have) != r.Annotations[TerminationAnnotation]
}

// Suspended reads r's SuspendedAnnotation. It returns "" for one that is absent or makes no sense.
func Suspended(r *Route) (routev1.TLSTerminationType, routev1.InsecureEdgeTerminationPolicyType) {
	first, second, _ := strings.Cut(r.Annotations[SuspendedAnnotation], ",")
	termination, insecure := routev1.TLSTerminationType(first), routev1.InsecureEdgeTerminationPolicyType(second)
	if termination != routev1.TLSTerminationEdge && termination != routev1.TLSTerminationReencrypt {
		return "", ""
	}
	return termination, insecure
}

// Suspend sets r's SuspendedAnnotation.
func Suspend(r *Route, termination routev1.TLSTerminationType, insecure routev1.InsecureEdgeTerminationPolicyType) {
	r.Annotations[SuspendedAnnotation] = strings.TrimSuffix(string(termination)+","+string(insecure), ",")
}
