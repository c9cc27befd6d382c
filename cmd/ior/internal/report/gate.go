package report

import (
	"fmt"
	"path/filepath"
	"sort"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/maistra/ior-labelsync/cmd/ior/internal/simulate"
	"github.com/maistra/ior-labelsync/internal/kube"
	"github.com/maistra/ior-labelsync/internal/route"
	"github.com/maistra/ior-labelsync/internal/routers"
	"github.com/maistra/ior-labelsync/internal/scope"
)

// Finding is something that the reader should know before going ahead.
type Finding struct {
	// Type is one of the constants below, or the reason of a route.Warning.
	Type    string        `json:"type"`
	Source  *simulate.Ref `json:"source,omitempty"`
	Route   string        `json:"route,omitempty"`
	Message string        `json:"message"`
	// FailsCheck makes --check exit 1.
	FailsCheck bool `json:"failsCheck"`
	// Allowed is set if --allow has waived the finding.
	Allowed bool `json:"allowed,omitempty"`
	// Standing is set if the base has the finding too, so that it is not this change's doing.
	Standing bool `json:"standing,omitempty"`

	// rival is the other source in a finding about a host, for which it can be waived too.
	rival *simulate.Ref
	// file is the input that a finding is about, if it is about no object.
	file string
	// declared is set for a move to routers that a host rule names.
	declared bool
	// err is set for a manifest that cannot be read.
	err error
}

// identity is equal for the same finding on both sides of a change.
func (f Finding) identity() string {
	return fmt.Sprintf("%s %#v %q %s", f.Type, f.Source, f.Route, f.Message)
}

// The types of Finding that are not a route.Warning.
const (
	RouterMove     = routers.ReasonMove
	TrackingKey    = "TrackingKey"
	PrunableToday  = "PrunableToday"
	StaleLabels    = "StaleLabels"
	UnusedPattern  = "UnusedPattern"
	ProtectionLost = "ProtectionLost"
	Unjudged       = "Unjudged"
	NotAdmitted    = "NotAdmitted"
	NotServed      = "NotServed"
	NoRouter       = "NoRouter"
	HostTakeover   = "HostTakeover"
	NewHost        = "NewHost"
	HostRemoved    = "HostRemoved"
	LostOnUpgrade  = "LostOnUpgrade"
)

// Every type of Finding is in one of these. The first fail --check without --fail-on.
var (
	failing = sets.New(
		RouterMove, ProtectionLost, Unjudged, TrackingKey, NotAdmitted, NotServed, NoRouter, HostTakeover, HostRemoved,
		route.ReasonRefused, route.ReasonInvalidGateway, route.ReasonExposureHeld, route.ReasonKeyConflict,
		route.ReasonBackendAmbiguous, route.ReasonRuleBroken, route.ReasonHostOwned, route.ReasonSideDoor, route.ReasonInvalidAllowlist,
	)
	advisory = sets.New(
		NewHost, PrunableToday, StaleLabels, UnusedPattern, LostOnUpgrade,
		route.ReasonNoBackend, route.ReasonNameTaken, route.ReasonServerShadowed, route.ReasonInvalidAnnotation,
		route.ReasonMoveBlocked, route.ReasonSpecConflict, route.ReasonPortMismatch, route.ReasonRouteIgnored,
		route.ReasonNotAdmitted, route.ReasonCertificateLost, route.ReasonInternalGateway, route.ReasonReencryptUnserved,
		route.ReasonStoreFailed, route.ReasonNoHosts, route.ReasonHostNotAccepted, route.ReasonHostsUnknown, scope.ReasonInvalidPolicy,
		scope.ReasonPolicyConflict,
	)
)

// retired is no longer found, but a pipeline may still name it.
const retired = "IORDisabled"

// FindingTypes returns the types of Finding, in order.
func FindingTypes() []string { return sets.List(failing.Union(advisory)) }

// Gate decides which findings fail --check. The zero value has the defaults.
type Gate struct {
	failOn sets.Set[string]
	// waivers holds TYPE=NAMESPACE/NAME and Unjudged=FILE.
	waivers sets.Set[string]
}

// ParseGate checks the values of --fail-on and --allow.
func ParseGate(failOn, allow []string) (Gate, error) {
	g := Gate{failOn: sets.New[string](), waivers: sets.New[string]()}
	for _, text := range failOn {
		findingType, err := parseType(text)
		if err != nil {
			return g, fmt.Errorf("--fail-on: %w", err)
		}
		g.failOn.Insert(findingType)
	}
	for _, text := range allow {
		typeText, object, _ := strings.Cut(text, "=")
		object = strings.TrimSpace(object)
		namespace, name, _ := strings.Cut(object, "/")
		mayBeFile := object != "" && strings.EqualFold(strings.TrimSpace(typeText), Unjudged)
		if !mayBeFile && len(validation.IsDNS1123Label(namespace))+len(validation.IsDNS1123Subdomain(name)) > 0 {
			return g, fmt.Errorf("--allow: %.300q is not TYPE=NAMESPACE/NAME, such as RouterMove=shop/web", text)
		}
		findingType, err := parseType(typeText)
		if err != nil {
			return g, fmt.Errorf("--allow: %w", err)
		}
		g.waivers.Insert(findingType + "=" + object)
	}
	return g, nil
}

func parseType(text string) (string, error) {
	for _, findingType := range append(FindingTypes(), retired) {
		if strings.EqualFold(findingType, strings.TrimSpace(text)) {
			return findingType, nil
		}
	}
	return "", fmt.Errorf("%.100q is no type of finding; choose from %s", text, strings.Join(FindingTypes(), ", "))
}

// judge marks and counts the findings that fail, and puts them first. It returns the waivers that had no use.
func (g Gate) judge(report *Report) []string {
	unused := g.waivers.Clone()
	for i := range report.Findings {
		f := &report.Findings[i]
		waivers := f.waivers()
		unused.Delete(waivers...)
		f.Allowed = g.waivers.HasAny(waivers...)
		f.FailsCheck = !f.Allowed && !f.Standing && (failing.Has(f.Type) && !f.declared || g.failOn.Has(f.Type))
		if f.FailsCheck {
			report.Summary.Failures++
			report.BadInput = kube.Or(report.BadInput, f.err)
		}
	}
	sort.SliceStable(report.Findings, func(i, j int) bool {
		x, y := report.Findings[i], report.Findings[j]
		return x.FailsCheck && !y.FailsCheck || x.FailsCheck == y.FailsCheck && x.Type < y.Type
	})
	return sets.List(unused)
}

// waivers returns the values of --allow that waive the finding: by its sources, and then by its Route. A file goes by
// each end of its path, since a base is in another folder.
func (f *Finding) waivers() (waivers []string) {
	for path := filepath.ToSlash(f.file); path != ""; _, path, _ = strings.Cut(path, "/") {
		waivers = append(waivers, f.Type+"="+path)
	}
	for _, source := range []*simulate.Ref{f.Source, f.rival} {
		if source != nil {
			waivers = append(waivers, f.Type+"="+source.Key().String())
		}
	}
	return append(waivers, f.Type+"="+f.Route)
}

// Failure names the findings that fail --check, in the form in which --allow would waive them.
func (r Report) Failure() error {
	names := sets.New[string]()
	for _, f := range r.Findings[:r.Summary.Failures] {
		names.Insert(route.Printable(strings.TrimSuffix(f.waivers()[0], "=")))
	}
	return fmt.Errorf("findings that fail --check: %d (%s)", r.Summary.Failures, route.Some(sets.List(names)))
}
