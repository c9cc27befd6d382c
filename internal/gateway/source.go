// Package gateway describes a Gateway of any kind in the planner's terms, with its
// annotations already read, and finds the Services that could be its backend.
package gateway

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	routev1 "github.com/openshift/api/route/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/maistra/ior-labelsync/internal/kube"
	"github.com/maistra/ior-labelsync/internal/route"
	"github.com/maistra/ior-labelsync/pkg/labelsync"
)

type key = types.NamespacedName

// Source is a Gateway. Nothing modifies one once it is made.
type Source struct {
	metav1.TypeMeta
	metav1.ObjectMeta

	// Selector picks an Istio Gateway's Pods.
	Selector labels.Set
	// Hosts are distinct, and in the Gateway's order.
	Hosts   []Host
	Servers []Server
	Unread  Unread
	// Addresses are the Services in its namespace that a Gateway API Gateway names as its own.
	Addresses []string
	Options
	// Invalid is set if the spec did not decode. The hosts are then unknown.
	Invalid bool
	// Warnings are the faults that were found in reading the Gateway.
	Warnings []route.Warning
	// Status is the Gateway's, as stored. RoutesReady is read from it, and written into it.
	Status json.RawMessage
}

// Options are what a Gateway's annotations ask for.
type Options struct {
	// OptedOut says why the Gateway's Routes are left alone, if they are.
	OptedOut string
	// OptedIn is set if the Gateway asks for Routes in so many words, which it then gets even if it seems internal.
	OptedIn bool
	// FreezeLabels keeps the labels of existing Routes from following.
	FreezeLabels bool
	// ExcludeLabels and ExcludeAnnotations withhold more than the mesh's policy does.
	ExcludeLabels, ExcludeAnnotations Exclusion
	// TargetPort names a Service port to use for the servers that it leads to.
	TargetPort string
	// Termination is edge or reencrypt if the router is to terminate TLS.
	Termination routev1.TLSTerminationType
	// TerminationInvalid is set if it is not known which of those was meant.
	TerminationInvalid bool
}

// Exclusion is a Gateway's list of keys to withhold. The zero value withholds none.
type Exclusion struct {
	Policy *labelsync.Policy
	// Invalid is set if the list has a bad pattern, so that it is not known what to withhold.
	Invalid bool
}

// Server is one of a Gateway's servers or listeners. A request that reaches it can ask for any of its hostnames.
type Server struct {
	// Hostnames are in lower case, and may be wildcards or AnyHost.
	Hostnames []string
	Port      uint32
	Protocol  Protocol
}

// Host is one host of a Gateway, and the server that takes its traffic.
type Host struct {
	// Name is the host as the Gateway has it, such as "shop/*.Example.com".
	Name     string
	Protocol Protocol
	Port     uint32
	// Redirect is set if plain HTTP is to be redirected to HTTPS.
	Redirect bool
	// Shadowed says which later server of the host gets no Route, if one does not.
	Shadowed []route.Warning
	// AlsoTLS is set on a plain HTTP host that has a TLS server too, which gets a second Route.
	// That server may spell the host in another way.
	AlsoTLS *Host
	// Unconfirmed is set while no status has accepted the host. It keeps the Route that it has, and gets no first one.
	Unconfirmed bool
	// Rejected is set if a status has refused a better server for the host, or its redirect. A status
	// may change again, so the spec of the Route follows only once that has lasted for the grace.
	Rejected bool
	// Doubt says how the host may yet turn out to be served.
	Doubt Doubt
	// MayRegain is set if an HTTPRoute or the like could give the host the TLS or the redirect that it lacks.
	// Someone may be replacing that object just now, so a Route keeps both for the grace.
	MayRegain bool
	// NoReencrypt says why the server would refuse a router that re-encrypts, if it would.
	NoReencrypt string
	// RedirectsOthers is set on a redirect-only wildcard that has given other hosts their Redirect.
	RedirectsOthers bool
}

// Why a server would refuse a router that re-encrypts.
const (
	NeedsSNI               = "takes only connections with SNI, and the router sends none"
	NeedsClientCertificate = "asks for a client certificate, and the router has none"
)

// Shadow adds a warning to Shadowed, unless it repeats the last one.
func (h *Host) Shadow(remedy, format string, args ...any) {
	w := route.Warning{Reason: route.ReasonServerShadowed, Host: h.Name, Message: fmt.Sprintf(format, args...), Remedy: remedy}
	if n := len(h.Shadowed); n == 0 || h.Shadowed[n-1] != w {
		h.Shadowed = append(h.Shadowed, w)
	}
}

// Doubt is what a missing status, or an object that cannot be read, leaves open about a
// host. A Route that is already so stays so, and a new Route takes no account of it.
type Doubt struct {
	// TLS and Plain are set if another server of that sort may be the one that decides.
	TLS, Plain bool
	// Redirect is set if plain HTTP may be redirected after all.
	Redirect bool
}

// Unread is the part of a Gateway's hosts that cannot be known, since objects
// that attach to it cannot be listed. The zero value stands for none.
type Unread struct {
	// Hostnames cover the hosts that those objects could add.
	Hostnames sets.Set[string]
	// Why names what cannot be listed.
	Why string
}

// MayHave reports whether the Gateway may have a host that is not among its Hosts.
func (u Unread) MayHave(host string) bool {
	return u.Hostnames.Len() > 0 && u.Hostnames.HasAny(Covering(host)...)
}

// Protocol is what a server speaks.
type Protocol int

// The protocols.
const (
	// HTTP is plain HTTP, HTTP/2 or gRPC.
	HTTP Protocol = iota
	// TCP is any other protocol without TLS. A router cannot carry it.
	TCP
	// RedirectOnly is plain HTTP that only redirects to HTTPS.
	RedirectOnly
	// TerminatedTLS is TLS that the gateway terminates.
	TerminatedTLS
	// PassthroughTLS is TLS that the gateway passes on.
	PassthroughTLS
)

// NeedsTLS reports whether the host's Route carries TLS to the gateway.
func (p Protocol) NeedsTLS() bool { return p != HTTP && p != TCP }

// speaksTLS is NeedsTLS, but for a server that only redirects.
func (p Protocol) speaksTLS() bool { return p == TerminatedTLS || p == PassthroughTLS }

// Key returns the Gateway's namespace and name.
func (s *Source) Key() types.NamespacedName { return kube.KeyOf(s) }

// InRevision reports whether an istiod of that revision would read the Gateway.
// A nil revision reads all.
func (s *Source) InRevision(revision *string) bool {
	label, labelled := s.Labels["istio.io/rev"]
	return revision == nil || !labelled || label == *revision
}

// DeepCopyObject lets an informer hold a Source. The copy shares the fields
// beyond the metadata, since nothing modifies them.
func (s *Source) DeepCopyObject() runtime.Object {
	copied := *s
	s.DeepCopyInto(&copied.ObjectMeta)
	return &copied
}

// The annotations that steer a Gateway's Routes, besides route.ReconcileLabelsAnnotation.
const (
	ManageRouteAnnotation        = "maistra.io/manageRoute"
	ExcludeLabelsAnnotation      = "maistra.io/exclude-labels"
	ExcludeAnnotationsAnnotation = "maistra.io/exclude-annotations"
	TargetPortAnnotation         = "maistra.io/target-port"
	TerminationAnnotation        = "route.openshift.io/termination"
)

// NewSource starts a Source from a Gateway's status, and from what in its metadata bears on
// Routes. managedByDefault says what it means if maistra.io/manageRoute is absent.
func NewSource(kind metav1.TypeMeta, d *kube.Document, managedByDefault bool) *Source {
	s := &Source{TypeMeta: kind, Status: d.Status, ObjectMeta: metav1.ObjectMeta{
		Namespace: d.Namespace, Name: d.Name, UID: d.UID, ResourceVersion: d.ResourceVersion,
		Generation: d.Generation, CreationTimestamp: d.CreationTimestamp, DeletionTimestamp: d.DeletionTimestamp,
		Labels: kube.InternMap(d.Labels), Annotations: kube.InternMap(d.Annotations),
	}}
	if !s.boolean(ManageRouteAnnotation, managedByDefault) {
		s.OptedOut = ManageRouteAnnotation + " is not true"
		return s
	}
	_, s.OptedIn = s.Annotations[ManageRouteAnnotation]
	s.FreezeLabels = !s.boolean(route.ReconcileLabelsAnnotation, true)
	s.ExcludeLabels, s.ExcludeAnnotations = s.exclusion(ExcludeLabelsAnnotation), s.exclusion(ExcludeAnnotationsAnnotation)
	s.TargetPort = strings.TrimSpace(s.Annotations[TargetPortAnnotation])
	s.readTermination()
	return s
}

// SetInvalid notes that the Gateway's spec did not decode. err is from DecodeField.
func (s *Source) SetInvalid(err error) {
	s.Invalid = true
	if s.OptedOut == "" {
		s.warn(route.ReasonInvalidGateway, "the Gateway's spec cannot be read, so it keeps its Routes and gets no new one: %.300s",
			errors.Unwrap(err))
		s.Warnings[len(s.Warnings)-1].NoRoute = true
	}
}

// DecodeField reads an object's spec or status, which may be absent. On an error it also returns what it could read.
func DecodeField[T any](field string, raw json.RawMessage) (value T, err error) {
	if len(raw) == 0 {
		return value, nil
	}
	if value, err = kube.Decode[T](raw); err != nil {
		err = fmt.Errorf("%s: %w", field, err)
	}
	return value, err
}

// Reference returns what an Event about the Gateway refers to.
func (s *Source) Reference() corev1.ObjectReference {
	return corev1.ObjectReference{APIVersion: s.APIVersion, Kind: s.Kind, Namespace: s.Namespace, Name: s.Name, UID: s.UID}
}

func (s *Source) warn(reason, format string, args ...any) {
	s.Warnings = append(s.Warnings, route.Warning{Reason: reason, Message: fmt.Sprintf(format, args...)})
}

func (s *Source) boolean(key string, whenAbsent bool) bool {
	value, warnings := route.BoolAnnotation(s.Annotations, key, whenAbsent)
	s.Warnings = append(s.Warnings, warnings...)
	return value
}

func (s *Source) exclusion(key string) Exclusion {
	patterns := kube.Map(strings.Split(s.Annotations[key], ","), strings.TrimSpace)
	patterns = kube.Filter(patterns, func(pattern string) bool { return pattern != "" })
	if len(patterns) == 0 {
		return Exclusion{}
	}
	policy, err := labelsync.Compile(labelsync.Rules{Exclude: patterns})
	if err != nil {
		s.warn(route.ReasonInvalidAnnotation, "annotation %s is not a list of patterns, so existing Routes keep their copies and no new Route is made: %v", key, err)
		s.Warnings[len(s.Warnings)-1].NoRoute = true
	}
	return Exclusion{Policy: policy, Invalid: err != nil}
}

func (s *Source) readTermination() {
	text, present := s.Annotations[TerminationAnnotation]
	switch termination := routev1.TLSTerminationType(strings.ToLower(strings.TrimSpace(text))); {
	case termination == routev1.TLSTerminationEdge || termination == routev1.TLSTerminationReencrypt:
		s.Termination = termination
	case present && termination != routev1.TLSTerminationPassthrough:
		s.TerminationInvalid = true
		s.warn(route.ReasonInvalidAnnotation, `annotation %s is %.64q, so existing Routes keep their termination; set it to "edge" or "reencrypt", or remove it`,
			TerminationAnnotation, text)
	}
}
