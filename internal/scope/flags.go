package scope

import (
	"errors"
	"fmt"
	"strings"

	"golang.org/x/exp/slices"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/maistra/ior-labelsync/internal/kube"
	"github.com/maistra/ior-labelsync/internal/planner"
	"github.com/maistra/ior-labelsync/internal/route"
)

// Flags holds the values of the flags that make a Scope.
type Flags struct {
	Controllers, Namespaces, NamespaceSelectors, GatewayNamespaces, MemberRolls []string
	// Revision is nil if the flag was not given.
	Revision               *string
	Routers, AllNamespaces bool
	// DefaultControllers is set if the user did not choose Controllers.
	DefaultControllers bool
}

// Scope is the checked form of Flags, or istiod's own settings.
type Scope struct {
	// Kinds and Ingresses say which controllers run. istiod leaves Kinds empty, as it reads no control plane.
	Kinds     []route.Kind
	Ingresses bool
	// DefaultControllers is set if --controllers was not given. All but the controller of Istio's Gateways may then
	// lack their rights, since no one asked for them.
	DefaultControllers bool
	// FindsMeshes is set if no scope flag was given, and some controller makes Routes.
	FindsMeshes bool
	// Namespaces is metav1.NamespaceAll alone, for all. With a MemberRoll it is
	// the roll's own namespace, which is in the mesh whatever the roll says.
	Namespaces []string
	// MemberRoll is nil if there is none.
	MemberRoll *kube.Key
	// NamespaceSelectors, if there are any, limit Gateways and their backends and
	// Routes to the namespaces that match one. They do not limit Ingresses.
	NamespaceSelectors []labels.Selector
	// Revision, if set, leaves out the Gateways of other revisions.
	Revision *string
	// GatewayNamespaces is the flag's value. Trusted is that or its default, for when no mesh is found.
	GatewayNamespaces []string
	Trusted           sets.Set[string]
	// Routers is set if the controllers read IngressControllers and Namespaces.
	Routers bool
	// OwnPodsOnly is set in an istiod that has OwnPodsOnlyEnvVar.
	OwnPodsOnly bool
}

// Parse checks the flags.
func Parse(f Flags) (s Scope, err error) {
	s = Scope{Revision: f.Revision, Routers: f.Routers, DefaultControllers: f.DefaultControllers}
	if err := s.parseControllers(f.Controllers); err != nil {
		return s, fmt.Errorf("--controllers: %w", err)
	}
	if s.Namespaces, err = planner.ParseNamespaces(f.Namespaces); err != nil {
		return s, fmt.Errorf("--namespaces: %w", err)
	} else if len(s.Namespaces) == 0 {
		s.Namespaces = []string{metav1.NamespaceAll}
	}
	for _, text := range f.NamespaceSelectors {
		selector, err := labels.Parse(text)
		if err != nil {
			return s, fmt.Errorf("--namespace-selector %q: %w", text, err)
		} else if selector.Empty() {
			return s, errors.New("--namespace-selector is empty; give it a value or leave it out")
		}
		s.NamespaceSelectors = append(s.NamespaceSelectors, selector)
	}
	if s.GatewayNamespaces, err = planner.ParseNamespaces(f.GatewayNamespaces); err != nil {
		return s, fmt.Errorf("--gateway-namespaces: %w", err)
	}

	limited, hasRoll := len(f.Namespaces)+len(f.MemberRolls)+len(f.NamespaceSelectors) > 0, len(f.MemberRolls) > 0
	var roll kube.Key
	if hasRoll {
		roll.Namespace, roll.Name, _ = strings.Cut(f.MemberRolls[0], "/")
		s.MemberRoll, s.Namespaces = &roll, []string{roll.Namespace}
	}
	s.Trusted = planner.Trusted(s.GatewayNamespaces, roll.Namespace)
	s.FindsMeshes = len(s.Kinds) > 0 && !limited && !f.AllNamespaces && f.Revision == nil
	switch {
	case f.Revision != nil && len(validation.IsValidLabelValue(*f.Revision)) > 0:
		err = fmt.Errorf("--revision: %q is not a label value", *f.Revision)
	case len(f.MemberRolls) > 1:
		err = errors.New("--member-roll is given more than once; leave it out to serve every mesh")
	case hasRoll && len(f.Namespaces) > 0:
		err = errors.New("give --namespaces or --member-roll, not both")
	case hasRoll && len(f.NamespaceSelectors) > 0:
		err = errors.New("give --namespace-selector or --member-roll, not both")
	case hasRoll && len(validation.IsDNS1123Label(roll.Namespace))+len(validation.IsDNS1123Subdomain(roll.Name)) > 0:
		err = fmt.Errorf("--member-roll: %q is not NAMESPACE/NAME, such as istio-system/default", f.MemberRolls[0])
	case f.AllNamespaces && limited:
		err = errors.New("give --all-namespaces without --namespaces, --member-roll and --namespace-selector")
	}
	return s, err
}

// IngressController is the name of the one controller that is not among route.Kinds.
const IngressController = "ingress"

// Controllers returns the names that --controllers takes.
func Controllers() []string {
	return append(kube.Map(route.Kinds, func(kind route.Kind) string { return kind.Controller }), IngressController)
}

func (s *Scope) parseControllers(names []string) error {
	chosen, kinds := kube.Map(names, strings.TrimSpace), strings.Join(Controllers()[:len(route.Kinds)], ", ")
	if name, found := kube.Find(chosen, func(name string) bool { return !slices.Contains(Controllers(), name) }); found {
		return fmt.Errorf("%q is neither %s nor %s", name, kinds, IngressController)
	} else if len(names) == 0 {
		return fmt.Errorf("name %s or %s, or leave it out for all", kinds, IngressController)
	}
	s.Kinds = kube.Filter(route.Kinds, func(kind route.Kind) bool { return slices.Contains(chosen, kind.Controller) })
	s.Ingresses = slices.Contains(chosen, IngressController)
	return nil
}

// Runs reports whether the controller of a kind of Gateway does.
func (s Scope) Runs(kind route.Kind) bool { return slices.Contains(s.Kinds, kind) }

// Contains reports whether namespace is among s.Namespaces.
func (s Scope) Contains(namespace string) bool {
	return slices.Contains(s.Namespaces, namespace) || slices.Contains(s.Namespaces, metav1.NamespaceAll)
}

// ReachesIngresses reports whether the Ingress controller works in a namespace. Only --namespaces limits it.
func (s Scope) ReachesIngresses(namespace string) bool {
	return s.MemberRoll != nil || s.Contains(namespace)
}

// trusts reports whether the flags name a namespace as that of a control plane or of shared gateways.
func (s Scope) trusts(namespace string) bool {
	return s.Trusted.Has(namespace) || s.MemberRoll != nil && s.MemberRoll.Namespace == namespace
}
