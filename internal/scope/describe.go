package scope

import (
	"fmt"
	"sort"
	"strings"

	"golang.org/x/exp/slices"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/maistra/ior-labelsync/internal/kube"
	"github.com/maistra/ior-labelsync/internal/policy"
	"github.com/maistra/ior-labelsync/internal/route"
)

// The reasons for a Warning.
const (
	ReasonInvalidPolicy    = "InvalidPolicy"
	ReasonPolicyConflict   = "PolicyConflict"
	ReasonBuiltInIORActive = "BuiltInIORActive"
)

// PolicyValidMetric is the name of a gauge, which istiod and `ior run` both have.
const PolicyValidMetric = "ior_policy_valid"

// Warning is a problem with a control plane.
type Warning struct {
	On              ControlPlane
	Reason, Message string
}

// Meshes returns the meshes, oldest first.
func (s *Set) Meshes() []*Mesh {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return slices.Clone(s.meshes)
}

// Policy returns that of the oldest mesh that has one, for a report that has room for one alone.
func (s *Set) Policy() policy.Policy {
	if m, found := kube.Find(s.Meshes(), func(m *Mesh) bool { return m.inForce.valid }); found {
		return m.inForce.Policy
	}
	return s.config.Policy.Policy
}

// HasOnePolicy reports whether Policy is that of every mesh that has one.
func (s *Set) HasOnePolicy() bool {
	first := s.Policy()
	return !slices.ContainsFunc(s.Meshes(), func(m *Mesh) bool { return m.inForce.valid && !m.inForce.Policy.Equal(first) })
}

// Warnings returns those that stand.
func (s *Set) Warnings() (warnings []Warning) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	for _, m := range s.meshes {
		warn := func(reason, format string, args ...any) {
			warnings = append(warnings, Warning{m.ControlPlane, reason, fmt.Sprintf(format, args...)})
		}
		if m.Invalid != nil {
			effect := "the last valid one stays in force"
			if !m.inForce.valid {
				effect = "none of this mesh's Routes is written"
			}
			warn(ReasonInvalidPolicy, "the policy is invalid, so %s until it is fixed: %.500s", effect, m.Invalid)
		}
		ignored := kube.Filter(m.inForce.gatewayNamespaces, func(namespace string) bool { return !s.mayName(m, namespace) })
		if len(ignored) > 0 {
			warn(ReasonInvalidPolicy, "gatewayNamespaces is ignored for %s, as it counts only for a Namespace with the label %s=%s; "+
				"add each to the member roll %[3]s/%s, so that the operator labels it, or name it in --gateway-namespaces",
				route.Some(ignored), memberOfLabel, m.Namespace, rollName)
		}
		if s.standsByFor(m) {
			remedy := "to hand over, set spec.gateways.openshiftRoute.enabled: false, and do not set ENABLE_IOR"
			if !m.RunsIOR {
				remedy = fmt.Sprintf("it starts by itself %s after istiod has stopped renewing that", lockLifetime)
			}
			warn(ReasonBuiltInIORActive, "ior writes none of this mesh's Routes, as %s; %s", s.ownIOR(m), remedy)
		}
	}
	return append(warnings, s.conflicts()...)
}

// standsByFor reports whether some of what is in scope is left to a mesh's own IOR.
func (s *Set) standsByFor(m *Mesh) bool {
	inScope := func(namespace string) bool { return s.claimant(namespace) == m && s.inScope(namespace) }
	return s.standingBy(m) != "" && (s.finds() || m.vouchedFor || s.config.Scope.trusts(m.Namespace) ||
		inScope(m.Namespace) || slices.ContainsFunc(s.rolls[m.Namespace].members.UnsortedList(), inScope))
}

// conflicts names no namespace, since one of the two control planes may be a tenant's.
func (s *Set) conflicts() (warnings []Warning) {
	if !s.finds() || len(s.meshes) < 2 || len(s.selecting) == 0 {
		return nil
	}
	overlapping := sets.New[[2]*Mesh]()
	for namespace := range s.known() {
		meshes := s.meshesOf(namespace)
		for i := 1; i < len(meshes); i++ {
			overlapping.Insert([2]*Mesh{meshes[0], meshes[i]})
		}
	}
	for pair := range overlapping {
		older, newer := pair[0], pair[1]
		if !older.inForce.valid || !newer.inForce.valid || older.inForce.Policy.Equal(newer.inForce.Policy) {
			continue
		}
		message := fmt.Sprintf("%s and %s have different policies, and the namespaces that are in both follow the first, "+
			"which is older; make the two agree before a namespace leaves it", older, newer)
		warnings = append(warnings,
			Warning{older.ControlPlane, ReasonPolicyConflict, message}, Warning{newer.ControlPlane, ReasonPolicyConflict, message})
	}
	sort.SliceStable(warnings, func(i, j int) bool { return warnings[i].Message < warnings[j].Message })
	return warnings
}

// WhyNotServed says why the Gateways in a namespace are not served, or returns "".
func (s *Set) WhyNotServed(namespace string) string {
	switch s.State(namespace) {
	case Outside:
		return fmt.Sprintf("namespace %s is outside the mesh", namespace)
	case Frozen:
		return fmt.Sprintf("namespace %s is not among its member roll's configured members just now", namespace)
	}
	return ""
}

// HowToJoin says what would make a namespace a Member.
func (s *Set) HowToJoin(namespace string) string {
	return "have namespace " + namespace + " join a mesh: " + locked(s, s.waysToJoin, namespace)
}

func (s *Set) waysToJoin(namespace string) string {
	switch roll := s.config.Scope.MemberRoll; {
	case s.state(namespace) == Frozen:
		return fmt.Sprintf("see what is wrong in the status of the ServiceMeshMemberRoll %s/%s", s.memberOf(namespace), rollName)
	case !s.isListed(namespace) && roll != nil:
		return "add it to the ServiceMeshMemberRoll " + roll.String()
	case !s.isListed(namespace):
		return "add it to --namespaces"
	case !s.inScope(namespace):
		return fmt.Sprintf("label it to match --namespace-selector (%s)", s.selectors)
	}
	var ways []string
	for _, m := range s.meshes {
		if m.needsRoll() {
			ways = append(ways, fmt.Sprintf("add it to the ServiceMeshMemberRoll %s/%s, or create a ServiceMeshMember in it", m.Namespace, rollName))
		} else if !m.reach.selectors.match(s.namespaces[namespace]) {
			ways = append(ways, fmt.Sprintf("label it to match the discovery selectors of %s (%s)", m, m.reach.selectors))
		}
	}
	if len(ways) == 0 {
		return "create a control plane for it, or run the controller with --all-namespaces"
	} else if len(ways) > 3 {
		ways = append(ways[:3], "join another mesh")
	}
	return strings.Join(ways, "; or ")
}

// maxDescribed is how many meshes a Note describes. It counts the rest.
const maxDescribed = 20

// Note says which meshes were found, and where each policy is from. It is empty if none was looked for.
func (s *Set) Note() string {
	s.mu.RLock()
	defer s.mu.RUnlock()
	switch flags := s.config.Scope; {
	case !flags.FindsMeshes || !s.finds() && !s.live:
		return ""
	case !s.finds():
		return fmt.Sprintf("the cluster has no API of control planes, so all namespaces count as one mesh (%s; trusting %s)",
			describePolicy(s.config.Policy.From), route.Some(sets.List(flags.Trusted)))
	case len(s.meshes) == 0:
		return "found no control plane, so no Istio Gateway is served; --all-namespaces serves them without one"
	}
	var described []string
	for i, m := range s.meshes {
		if i == maxDescribed {
			described = append(described, fmt.Sprintf("and %d more", len(s.meshes)-i))
			break
		}
		described = append(described, fmt.Sprintf("%s (%s)", m, strings.Join(s.describe(m), "; ")))
	}
	return "found " + strings.Join(described, ", ")
}

func (s *Set) describe(m *Mesh) (facts []string) {
	switch {
	case m.assumed:
		facts = append(facts, "assumed to have every namespace, as its member roll is not among the files")
	case !s.live && m.reach.selectors != nil && !m.reach.selectors.match(nil):
		facts = append(facts, "a Namespace that is not among the files is assumed to match its selectors")
	case m.clusterWide:
		facts = append(facts, "cluster-wide")
	}
	if !m.inForce.valid {
		return append(facts, "no valid policy, so no writes")
	}
	facts = append(facts, describePolicy(m.inForce.From))
	if why := s.ownIOR(m); why != "" && s.live {
		facts = append(facts, "`ior run` stands by while "+why)
	}
	return facts
}

func describePolicy(from string) string {
	if from == "" {
		return "the default policy"
	}
	return "policy from " + from
}
