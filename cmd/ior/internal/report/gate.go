package report

import (
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/maistra/ior-labelsync/cmd/ior/internal/simulate"
	"github.com/maistra/ior-labelsync/internal/route"
)

// failsByDefault has every type of Finding, and says whether it fails --check without --fail-on.
var failsByDefault = map[string]bool{
	RouterMove: true, TrackingKey: true, route.ReasonRefused: true, route.ReasonInvalidGateway: true,

	PrunableToday: false, StaleLabels: false, UnusedPattern: false, IORDisabled: false,
	NotAdmitted: false, NoRouter: false, HostTakeover: false, NewHost: false, HostRemoved: false, LostOnUpgrade: false,

	route.ReasonNoBackend: false, route.ReasonNameTaken: false, route.ReasonServerShadowed: false, route.ReasonInvalidAnnotation: false,
	route.ReasonBackendAmbiguous: false, route.ReasonMoveBlocked: false, route.ReasonSpecConflict: false, route.ReasonPortMismatch: false,
	route.ReasonRouteIgnored: false, route.ReasonNotAdmitted: false, route.ReasonExposureHeld: false,
}

// FindingTypes returns the types of Finding, in order.
func FindingTypes() []string { return sets.List(sets.KeySet(failsByDefault)) }

// Gate decides which findings fail --check. The zero value has the defaults.
type Gate struct {
	failOn sets.Set[string]
	// waivers holds TYPE=NAMESPACE/NAME.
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
		namespace, name, _ := strings.Cut(strings.TrimSpace(object), "/")
		if len(validation.IsDNS1123Label(namespace))+len(validation.IsDNS1123Subdomain(name)) > 0 {
			return g, fmt.Errorf("--allow: %.300q is not TYPE=NAMESPACE/NAME, such as RouterMove=shop/web", text)
		}
		findingType, err := parseType(typeText)
		if err != nil {
			return g, fmt.Errorf("--allow: %w", err)
		}
		g.waivers.Insert(findingType + "=" + namespace + "/" + name)
	}
	return g, nil
}

func parseType(text string) (string, error) {
	for findingType := range failsByDefault {
		if strings.EqualFold(findingType, strings.TrimSpace(text)) {
			return findingType, nil
		}
	}
	return "", fmt.Errorf("%.100q is no type of finding; choose from %s", text, strings.Join(FindingTypes(), ", "))
}

// judge marks and counts the findings that fail. It returns a note for each waiver that had no use.
func (g Gate) judge(report *Report) (notes []string) {
	unused := g.waivers.Clone()
	for i := range report.Findings {
		f := &report.Findings[i]
		for _, name := range f.waivableAs() {
			if waiver := f.Type + "=" + name; g.waivers.Has(waiver) {
				f.Allowed = true
				unused.Delete(waiver)
			}
		}
		if f.FailsCheck = !f.Allowed && (failsByDefault[f.Type] || g.failOn.Has(f.Type)); f.FailsCheck {
			report.Summary.Failures++
		}
	}
	for waiver := range unused {
		notes = append(notes, "--allow "+waiver+" matches no finding")
	}
	return notes
}

// waivableAs returns the names of the finding's sources, or of its Route if that has no source.
func (f *Finding) waivableAs() (names []string) {
	if f.Source == nil {
		return []string{f.Route}
	}
	for _, source := range []*simulate.Ref{f.Source, f.rival} {
		if source != nil {
			names = append(names, source.Namespace+"/"+source.Name)
		}
	}
	return names
}

// Unreadable names the Gateways that did not decode and are not waived. The plan says little of them.
func (r Report) Unreadable() (names []string) {
	for _, f := range r.Findings {
		if f.Type == route.ReasonInvalidGateway && !f.Allowed {
			names = append(names, f.Source.String())
		}
	}
	return names
}
