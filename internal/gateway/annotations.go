package gateway

import (
	"fmt"
	"strings"

	routev1 "github.com/openshift/api/route/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/maistra/ior-labelsync/internal/kube"
	"github.com/maistra/ior-labelsync/internal/route"
	"github.com/maistra/ior-labelsync/pkg/labelsync"
)

// The annotations that steer a Gateway's Routes, besides route.ReconcileLabelsAnnotation.
const (
	ManageRouteAnnotation        = "maistra.io/manageRoute"
	ExcludeLabelsAnnotation      = "maistra.io/exclude-labels"
	ExcludeAnnotationsAnnotation = "maistra.io/exclude-annotations"
	TargetPortAnnotation         = "maistra.io/target-port"
	TerminationAnnotation        = "route.openshift.io/termination"
)

// NewSource starts a Source from a Gateway's metadata, of which it keeps what bears on
// Routes. managedByDefault says what it means if maistra.io/manageRoute is absent.
func NewSource(kind metav1.TypeMeta, meta *metav1.ObjectMeta, managedByDefault bool) *Source {
	s := &Source{TypeMeta: kind, ObjectMeta: metav1.ObjectMeta{
		Namespace: meta.Namespace, Name: meta.Name, UID: meta.UID, ResourceVersion: meta.ResourceVersion,
		Generation: meta.Generation, CreationTimestamp: meta.CreationTimestamp, DeletionTimestamp: meta.DeletionTimestamp,
		Labels: kube.InternMap(meta.Labels), Annotations: kube.InternMap(meta.Annotations),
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

// SetInvalid notes that the Gateway's spec did not decode.
func (s *Source) SetInvalid(cause error) {
	s.Invalid, s.Hosts, s.Servers = true, nil, nil
	if s.OptedOut == "" {
		s.warn(route.ReasonInvalidGateway, "the Gateway's spec cannot be read, so it keeps its Routes and gets no new one: %.300s", cause)
		s.Warnings[len(s.Warnings)-1].NoRoute = true
	}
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
	var patterns []string
	for _, pattern := range strings.Split(s.Annotations[key], ",") {
		if pattern = strings.TrimSpace(pattern); pattern != "" {
			patterns = append(patterns, pattern)
		}
	}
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
