package scope

import (
	"encoding/json"
	"fmt"
	"sort"
	"strconv"
	"strings"
	"time"

	"golang.org/x/exp/maps"
	"golang.org/x/exp/slices"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/maistra/ior-labelsync/internal/kube"
	"github.com/maistra/ior-labelsync/internal/policy"
)

// OwnPodsOnlyEnvVar is the variable by which istiod lets a Gateway select Pods in its own namespace alone.
const OwnPodsOnlyEnvVar = "PILOT_SCOPE_GATEWAY_TO_NAMESPACE"

// ControlPlane names a ServiceMeshControlPlane or an Istio.
type ControlPlane struct {
	// Object is what Events refer to.
	Object corev1.ObjectReference
	// Name is NAMESPACE/NAME, as far as the object has a namespace.
	Name string
}

func (c ControlPlane) String() string { return c.Object.Kind + " " + c.Name }

// Mesh is a control plane, and the settings that are in force for it.
type Mesh struct {
	ControlPlane
	// Namespace is istiod's.
	Namespace string
	// RunsIOR reports whether its settings turn on the IOR in istiod.
	RunsIOR bool

	created  time.Time
	deleting bool
	// clusterWide is set for a ServiceMeshControlPlane that needs no member roll. Anyone can get that mode by naming a
	// profile. vouchedFor is set if spec.mode asks for it, which the operator accepts only from a cluster's administrator.
	clusterWide, vouchedFor bool
	declared                declared
	// own is what its own object says. reach adds what a roll or a revision says, and changes under the Set's lock.
	own, reach reach

	// Invalid says what is wrong with the declared settings. inForce then has the last valid ones, if there were any.
	Invalid error
	inForce settings

	// file is where its manifest was read. assumed is set for a multi-tenant mesh whose roll is not among the files,
	// and which is therefore taken to have every namespace.
	file    string
	assumed bool
}

// reach says which namespaces an istiod has, and which Pods their Gateways may select.
type reach struct {
	// selectors is nil for a mesh that has only the members of its roll.
	selectors   selectors
	ownPodsOnly bool
}

func newMesh(kind *Kind, d *kube.Document, istiodNamespace string) *Mesh {
	m := &Mesh{Namespace: istiodNamespace, created: d.CreationTimestamp.Time, deleting: d.DeletionTimestamp != nil}
	m.Object = corev1.ObjectReference{
		APIVersion: kind.Resource.GroupVersion().String(), Kind: kind.Name, Namespace: d.Namespace, Name: d.Name, UID: d.UID,
	}
	m.Name = strings.TrimPrefix(d.Namespace+"/"+d.Name, "/")
	return m
}

// PolicyInForce returns false if the mesh has had no valid policy.
func (m *Mesh) PolicyInForce() (_ policy.Policy, valid bool) {
	return m.inForce.Policy, m.inForce.valid
}

func (m *Mesh) isIstio() bool { return m.Object.Kind == Istios.Name }

func (m *Mesh) needsRoll() bool { return !m.isIstio() && !m.clusterWide }

func (m *Mesh) olderThan(other *Mesh) bool {
	if !m.created.Equal(other.created) {
		return m.created.Before(other.created)
	}
	if m.isIstio() != other.isIstio() {
		return other.isIstio()
	}
	return m.Name < other.Name
}

// insertByAge adds m to meshes, which have the oldest first.
func insertByAge(meshes []*Mesh, m *Mesh) []*Mesh {
	return slices.Insert(meshes, sort.Search(len(meshes), func(i int) bool { return m.olderThan(meshes[i]) }), m)
}

// fieldMap is a mapping whose values are still JSON.
type fieldMap map[string]json.RawMessage

// overlay merges maps, of which the later ones win. It returns nil if all are nil.
func overlay(layers ...fieldMap) (merged fieldMap) {
	for _, layer := range layers {
		if merged == nil {
			merged = maps.Clone(layer)
		}
		maps.Copy(merged, layer)
	}
	return merged
}

// variable returns one of istiod's variables as the operator's chart writes it, whether or not it was quoted.
func variable(env fieldMap, name string) string {
	if text, err := kube.Decode[*string](env[name]); err == nil && text != nil {
		return strings.TrimSpace(*text)
	}
	return string(env[name])
}

func isOn(env fieldMap, name string, otherwise bool) bool {
	if on, err := strconv.ParseBool(variable(env, name)); err == nil {
		return on
	}
	return otherwise
}

type container struct {
	Env fieldMap `json:"env"`
}

type meshConfig struct {
	DiscoverySelectors []metav1.LabelSelector `json:"discoverySelectors"`
}

// smcpSpec is the part of a ServiceMeshControlPlane's spec, and of its status.appliedSpec, that bears on Routes.
type smcpSpec struct {
	Mode     string   `json:"mode"`
	Profiles []string `json:"profiles"`
	Gateways struct {
		Enabled        *bool `json:"enabled"`
		OpenShiftRoute struct {
			Enabled         *bool    `json:"enabled"`
			CopyLabels      fieldMap `json:"copyLabels"`
			CopyAnnotations fieldMap `json:"copyAnnotations"`
		} `json:"openshiftRoute"`
	} `json:"gateways"`
	MeshConfig meshConfig `json:"meshConfig"`
	Runtime    struct {
		Components struct {
			Pilot struct {
				Container container `json:"container"`
			} `json:"pilot"`
		} `json:"components"`
	} `json:"runtime"`
	TechPreview struct {
		// ControlPlaneMode is the mode in 2.3.
		ControlPlaneMode string `json:"controlPlaneMode"`
		GatewayAPI       struct {
			ControllerMode bool `json:"controllerMode"`
		} `json:"gatewayAPI"`
		// Pilot is a Helm value, which the operator passes to the chart as it is.
		Pilot container `json:"pilot"`
	} `json:"techPreview"`
}

func (s *smcpSpec) env() fieldMap {
	return overlay(s.TechPreview.Pilot.Env, s.Runtime.Components.Pilot.Container.Env)
}

func (s *smcpSpec) isClusterWide() bool {
	return s.Mode == "ClusterWide" || s.TechPreview.ControlPlaneMode == "ClusterScoped"
}

type smcpStatus struct {
	// AppliedSpec has the profiles merged in. It is nil until the operator has seen the control plane.
	AppliedSpec   *smcpSpec `json:"appliedSpec"`
	AppliedValues struct {
		Istio struct {
			Global struct {
				ClusterScoped bool `json:"clusterScoped"`
			} `json:"global"`
		} `json:"istio"`
	} `json:"appliedValues"`
}

// parseSMCP reads a ServiceMeshControlPlane. live says that it is from a cluster, and not from a file.
func parseSMCP(d *kube.Document, live bool) *Mesh {
	spec, err := decode[smcpSpec](d.Spec)
	// The operator writes the status, and copies techPreview there whatever its types.
	status, _ := decode[smcpStatus](d.Status)
	applied := kube.Or(status.AppliedSpec, predictApplied(spec, live))
	env := overlay(applied.env(), spec.env())

	m := newMesh(ControlPlanes, d, d.Namespace)
	m.clusterWide = applied.isClusterWide() || status.AppliedValues.Istio.Global.ClusterScoped
	m.vouchedFor = spec.isClusterWide()
	m.own.selectors = everyNamespace
	if isOn(env, "ENABLE_ENHANCED_RESOURCE_SCOPING", false) ||
		isOn(env, "PILOT_ENABLE_GATEWAY_CONTROLLER_MODE", applied.TechPreview.GatewayAPI.ControllerMode) {
		// Otherwise istiod reads Gateways in every namespace, whatever the selectors.
		m.own.selectors = compile(applied.MeshConfig.DiscoverySelectors)
	}
	gateways, route := applied.Gateways.Enabled, applied.Gateways.OpenShiftRoute.Enabled
	byFields := (gateways == nil || *gateways) && route != nil && *route
	m.RunsIOR = isOn(overlay(spec.env(), applied.env()), "ENABLE_IOR", byFields)

	if !live {
		if misspelt := checkGateways(d.Spec); misspelt != nil {
			err = fmt.Errorf("gateways: %w", misspelt)
		}
		if sets.New(spec.Profiles...).Delete("default").Len() == 0 {
			// In a dump that someone has edited, the status still has what they removed from the spec.
			applied, env = &spec, spec.env()
		}
	}
	m.own.ownPodsOnly = isOn(env, OwnPodsOnlyEnvVar, false)
	m.declared = declare(err, fromFields(applied, &spec),
		fromVariables(env, "spec.runtime.components.pilot.container.env."), fromAnnotation(d.Annotations))
	return m
}

// predictApplied returns the appliedSpec that the operator's own profiles would give a spec.
func predictApplied(spec smcpSpec, live bool) *smcpSpec {
	if slices.Contains(spec.Profiles, "gateway-controller") {
		spec.Mode, spec.TechPreview.GatewayAPI.ControllerMode = "ClusterWide", true
		spec.Gateways.Enabled = kube.Or(spec.Gateways.Enabled, new(bool))
	}
	// IOR is on by default. But a manifest has yet to pass the webhook of 2.5, which turns it off.
	spec.Gateways.OpenShiftRoute.Enabled = kube.Or(spec.Gateways.OpenShiftRoute.Enabled, &live)
	return &spec
}

// checkGateways does for a file what the CRD's schema would, so that a misspelt, misplaced or empty block is an error
// and not the default policy.
func checkGateways(spec json.RawMessage) error {
	outer, _ := decode[fieldMap](spec) // the caller has reported a spec that is no mapping
	if outer["gateways"] == nil {
		return nil
	}
	_, err := kube.DecodeStrict[struct {
		Enabled           *bool           `json:"enabled"`
		Ingress           json.RawMessage `json:"ingress"`
		Egress            json.RawMessage `json:"egress"`
		AdditionalIngress json.RawMessage `json:"additionalIngress"`
		AdditionalEgress  json.RawMessage `json:"additionalEgress"`
		OpenShiftRoute    struct {
			Enabled         bool          `json:"enabled"`
			CopyLabels      *policy.Block `json:"copyLabels"`
			CopyAnnotations *policy.Block `json:"copyAnnotations"`
		} `json:"openshiftRoute"`
	}](outer["gateways"])
	if err != nil {
		return err
	}
	inner, _ := decode[fieldMap](outer["gateways"]) // it has just decoded
	return policy.RequireValues(inner["openshiftRoute"])
}

// sailSpec is the spec of an Istio or an IstioRevision. A revision's values have the profiles merged in.
type sailSpec struct {
	Namespace string `json:"namespace"`
	Values    struct {
		MeshConfig meshConfig `json:"meshConfig"`
		Pilot      container  `json:"pilot"`
	} `json:"values"`
}

func (s sailSpec) reach() reach {
	return reach{compile(s.Values.MeshConfig.DiscoverySelectors), isOn(s.Values.Pilot.Env, OwnPodsOnlyEnvVar, false)}
}

func parseIstio(d *kube.Document) *Mesh {
	spec, err := decode[sailSpec](d.Spec)
	m := newMesh(Istios, d, spec.Namespace)
	m.own = spec.reach()
	m.declared = declare(err, fromVariables(spec.Values.Pilot.Env, "spec.values.pilot.env."), fromAnnotation(d.Annotations))
	return m
}

// revision is an IstioRevision. One that does not decode has no namespace.
type revision struct {
	// istio names its owner.
	istio string
	reach
}

func parseRevision(d *kube.Document) revision {
	owner, _ := kube.Find(d.OwnerReferences, func(owner metav1.OwnerReference) bool { return owner.Kind == Istios.Name })
	if spec, err := decode[sailSpec](d.Spec); err == nil {
		return revision{owner.Name, spec.reach()}
	}
	return revision{istio: owner.Name}
}
