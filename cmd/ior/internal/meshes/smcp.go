package meshes

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/maistra/ior-labelsync/internal/policy"
	"github.com/maistra/ior-labelsync/internal/yamltext"
)

// ControlPlaneKind is the kind of the objects that Parse reads.
const ControlPlaneKind = "ServiceMeshControlPlane"

// ControlPlane is what an SMCP says of IOR.
type ControlPlane struct {
	Name string
	// Policy is nil if the SMCP sets none.
	Policy *policy.Policy
	// RunsIOR reports whether the SMCP turns IOR on in istiod.
	RunsIOR bool
}

type document struct {
	Metadata metav1.ObjectMeta `json:"metadata"`
	Spec     struct {
		Gateways json.RawMessage `json:"gateways"`
		Runtime  struct {
			Components struct {
				Pilot struct {
					Container struct {
						Env struct {
							CopyLabels      *string `json:"IOR_COPY_LABELS"`
							CopyAnnotations *string `json:"IOR_COPY_ANNOTATIONS"`
						} `json:"env"`
					} `json:"container"`
				} `json:"pilot"`
			} `json:"components"`
		} `json:"runtime"`
	} `json:"spec"`
}

// gateways has every field of spec.gateways, so that a misspelt or misplaced
// block is an error and not the default policy.
type gateways struct {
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
}

// ParseControlPlane reads an SMCP, given as JSON.
func ParseControlPlane(doc []byte) (*ControlPlane, error) {
	d, err := yamltext.Decode[document](doc)
	if err != nil {
		return nil, err
	}
	var g gateways
	if d.Spec.Gateways != nil {
		if g, err = yamltext.DecodeStrict[gateways](d.Spec.Gateways); err != nil {
			return nil, fmt.Errorf("spec.gateways: %w", err)
		}
	}
	cp := &ControlPlane{
		Name:    strings.TrimPrefix(d.Metadata.Namespace+"/"+d.Metadata.Name, "/"),
		RunsIOR: g.OpenShiftRoute.Enabled && (g.Enabled == nil || *g.Enabled),
	}

	env, blocks := d.Spec.Runtime.Components.Pilot.Container.Env, g.OpenShiftRoute
	var parsed policy.Policy
	if err := (setting{"copyLabels", blocks.CopyLabels, policy.EnvVar, env.CopyLabels}).read(&parsed, policy.New, policy.Parse); err != nil {
		return nil, err
	}
	annotations := setting{"copyAnnotations", blocks.CopyAnnotations, policy.AnnotationsEnvVar, env.CopyAnnotations}
	if err := annotations.read(&parsed, parsed.WithAnnotations, parsed.ParseAnnotations); err != nil {
		return nil, err
	}
	if blocks.CopyLabels != nil || blocks.CopyAnnotations != nil || env.CopyLabels != nil || env.CopyAnnotations != nil {
		cp.Policy = &parsed
	}
	return cp, nil
}

// setting is one half of the policy. An SMCP can give it in a field or, with an
// operator that lacks the field, in a variable of istiod.
type setting struct {
	field    string
	block    *policy.Block
	variable string
	text     *string
}

func (s setting) read(parsed *policy.Policy, fromBlock func(policy.Block) (policy.Policy, error), fromText func(string) (policy.Policy, error)) (err error) {
	const fields, variables = "spec.gateways.openshiftRoute.", "spec.runtime.components.pilot.container.env."
	switch {
	case s.block != nil && s.text != nil:
		return errors.New("both " + fields + s.field + " and " + variables + s.variable + " are set; remove one")
	case s.block != nil:
		if *parsed, err = fromBlock(*s.block); err != nil {
			return fmt.Errorf("%s%w", fields, err)
		}
	case s.text != nil:
		if *parsed, err = fromText(*s.text); err != nil {
			return fmt.Errorf("%s%s: %w", variables, s.variable, err)
		}
	}
	return nil
}

// SamePolicy reports whether two control planes set the same policy, or both set none.
func SamePolicy(a, b *ControlPlane) bool {
	if a.Policy == nil || b.Policy == nil {
		return a.Policy == b.Policy
	}
	return reflect.DeepEqual(a.Policy.Block(), b.Policy.Block()) && reflect.DeepEqual(a.Policy.AnnotationsBlock(), b.Policy.AnnotationsBlock())
}
