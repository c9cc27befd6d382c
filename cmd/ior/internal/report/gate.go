package report

import (
	"fmt"
	"path/filepath"
	"sort"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/maistra/ior-labelsync/cmd/ior/internal/simulate"
	"github.com/maistra/ior-labelsync/internal/route"
	"github.com/maistra/ior-labelsync/internal/scope"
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
		for _, name := range f.waivableAs() {
			if waiver := f.Type + "=" + name; g.waivers.Has(waiver) {
				f.Allowed = true
				unused.Delete(waiver)
			}
		}
		if f.FailsCheck = !f.Allowed && !f.Standing && (failing.Has(f.Type) && !f.declared || g.failOn.Has(f.Type)); f.FailsCheck {
			report.Summary.Failures++
		}
	}
	sort.SliceStable(report.Findings, func(i, j int) bool {
		x, y := report.Findings[i], report.Findings[j]
		return x.FailsCheck && !y.FailsCheck || x.FailsCheck == y.FailsCheck && x.Type < y.Type
	})
	return sets.List(unused)
}

// waivableAs returns the names of the finding's sources, and then of its Route. A file goes by
// each end of its path, since a base is in another folder.
func (f *Finding) waivableAs() (names []string) {
	for path := filepath.ToSlash(f.file); path != ""; _, path, _ = strings.Cut(path, "/") {
		names = append(names, path)
	}
	for _, source := range []*simulate.Ref{f.Source, f.rival} {
		if source != nil {
			names = append(names, source.Namespace+"/"+source.Name)
		}
	}
	return append(names, f.Route)
}

// Failure names the findings that fail --check, in the form in which --allow would waive them.
func (r Report) Failure() error {
	names := sets.New[string]()
	for i := range r.Findings {
		if f := &r.Findings[i]; f.FailsCheck {
			names.Insert(route.Printable(strings.TrimSuffix(f.Type+"="+f.waivableAs()[0], "=")))
		}
	}
	return fmt.Errorf("findings that fail --check: %d (%s)", r.Summary.Failures, route.Some(sets.List(names)))
}

// BadInput returns the fault of the first manifest that cannot be read, unless it is waived or the base has it too.
func (r Report) BadInput() error {
	for _, f := range r.Findings {
		if f.err != nil && f.FailsCheck {
			return f.err
		}
	}
	return nil
}
