package scope

import (
	"encoding/json"
	"fmt"
	"strconv"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/maistra/ior-labelsync/internal/kube"
	"github.com/maistra/ior-labelsync/internal/policy"
)

// smcpSpec is the part of a ServiceMeshControlPlane's spec, and of its status.appliedSpec, that bears on Routes.
type smcpSpec struct {
	Mode     string   `json:"mode"`
	Profiles []string `json:"profiles"`
	Gateways struct {
		Enabled        *bool `json:"enabled"`
		OpenShiftRoute struct {
			Enabled         *bool                      `json:"enabled"`
			CopyLabels      map[string]json.RawMessage `json:"copyLabels"`
			CopyAnnotations map[string]json.RawMessage `json:"copyAnnotations"`
		} `json:"openshiftRoute"`
	} `json:"gateways"`
	MeshConfig meshConfig `json:"meshConfig"`
	Runtime    struct {
		Components struct {
			Pilot struct {
				Container struct {
					Env variables `json:"env"`
				} `json:"container"`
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
		Pilot struct {
			Env variables `json:"env"`
		} `json:"pilot"`
	} `json:"techPreview"`
}

type meshConfig struct {
	DiscoverySelectors []metav1.LabelSelector `json:"discoverySelectors"`
}

func (s *smcpSpec) env() variables {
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

// decode reads a spec or a status, which may be absent. With an error, it still returns the fields that fit.
func decode[T any](raw json.RawMessage) (value T, err error) {
	if len(raw) > 0 {
		value, err = kube.Decode[T](raw)
	}
	return value, err
}

// parseSMCP reads a ServiceMeshControlPlane. live says that it is from a cluster, and not from a file.
func parseSMCP(d *kube.Document, live bool) *ControlPlane {
	spec, err := decode[smcpSpec](d.Spec)
	// The operator writes the status, and copies techPreview there whatever its types.
	status, _ := decode[smcpStatus](d.Status)
	applied := status.AppliedSpec
	if applied == nil {
		applied = predictApplied(spec, live)
	}
	env := overlay(applied.env(), spec.env())

	cp := newControlPlane(ControlPlanes, d)
	cp.Namespace = d.Namespace
	cp.clusterWide = applied.isClusterWide() || status.AppliedValues.Istio.Global.ClusterScoped
	cp.vouchedFor = spec.isClusterWide()
	cp.own.selectors = everyNamespace
	if isOn(env, "ENABLE_ENHANCED_RESOURCE_SCOPING", false) ||
		isOn(env, "PILOT_ENABLE_GATEWAY_CONTROLLER_MODE", applied.TechPreview.GatewayAPI.ControllerMode) {
		// Otherwise istiod reads Gateways in every namespace, whatever the selectors.
		cp.own.selectors = compile(applied.MeshConfig.DiscoverySelectors)
	}
	gateways, route := applied.Gateways.Enabled, applied.Gateways.OpenShiftRoute.Enabled
	byFields := (gateways == nil || *gateways) && route != nil && *route
	cp.RunsIOR = isOn(overlay(spec.env(), applied.env()), "ENABLE_IOR", byFields)

	if !live {
		if misspelt := checkGateways(d.Spec); misspelt != nil {
			err = misspelt
		}
		if sets.New(spec.Profiles...).Delete("default").Len() == 0 {
			// In a dump that someone has edited, the status still has what they removed from the spec.
			applied, env = &spec, spec.env()
		}
	}
	cp.own.ownPodsOnly = isOn(env, OwnPodsOnlyEnvVar, false)
	const envPath = "spec.runtime.components.pilot.container.env."
	cp.Declared = declare(fieldSource(applied, &spec), variables(env).source(envPath), annotationSource(d.Annotations))
	cp.invalidate(err)
	return cp
}

// predictApplied returns the appliedSpec that the operator's own profiles would give a spec.
func predictApplied(spec smcpSpec, live bool) *smcpSpec {
	on, off := true, false
	if sets.New(spec.Profiles...).Has("gateway-controller") {
		spec.Mode, spec.TechPreview.GatewayAPI.ControllerMode = "ClusterWide", true
		if spec.Gateways.Enabled == nil {
			spec.Gateways.Enabled = &off
		}
	}
	// IOR is on by default. A manifest has yet to pass the webhook of 2.5, which turns it off.
	if live && spec.Gateways.OpenShiftRoute.Enabled == nil {
		spec.Gateways.OpenShiftRoute.Enabled = &on
	}
	return &spec
}

func isOn(env variables, name string, otherwise bool) bool {
	if on, err := strconv.ParseBool(env.text(name)); err == nil {
		return on
	}
	return otherwise
}

// overlay merges two maps, in which over wins. It returns nil if both are nil.
func overlay(under, over map[string]json.RawMessage) map[string]json.RawMessage {
	if under == nil {
		return over
	}
	merged := map[string]json.RawMessage{}
	for _, values := range []map[string]json.RawMessage{under, over} {
		for key, value := range values {
			merged[key] = value
		}
	}
	return merged
}

// fieldSource lays the spec over what was applied. So a profile's part counts, and an edit need not wait for the operator.
func fieldSource(applied, spec *smcpSpec) source {
	merge := func(under, over map[string]json.RawMessage) (block json.RawMessage) {
		if merged := overlay(under, over); merged != nil {
			block, _ = json.Marshal(merged) // it was just read from JSON
		}
		return block
	}
	under, over := applied.Gateways.OpenShiftRoute, spec.Gateways.OpenShiftRoute
	return source{name: "its fields", settings: blocks(
		merge(under.CopyLabels, over.CopyLabels), merge(under.CopyAnnotations, over.CopyAnnotations), "spec.gateways.openshiftRoute.")}
}

// checkGateways does for a file what the CRD's schema would, so that a misspelt, misplaced or empty block is an error
// and not the default policy.
func checkGateways(spec json.RawMessage) error {
	outer, err := decode[struct {
		Gateways json.RawMessage `json:"gateways"`
	}](spec)
	if err != nil || outer.Gateways == nil {
		return err
	}
	_, err = kube.DecodeStrict[struct {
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
	}](outer.Gateways)
	if err == nil {
		inner, _ := decode[map[string]json.RawMessage](outer.Gateways) // it has just decoded
		err = policy.RequireValues(inner["openshiftRoute"])
	}
	if err != nil {
		return fmt.Errorf("gateways: %w", err)
	}
	return nil
}
