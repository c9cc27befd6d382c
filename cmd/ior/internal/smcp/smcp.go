// Package smcp reads the policy from a ServiceMeshControlPlane, or from a file
// given to --policy.
package smcp

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/maistra/ior-labelsync/internal/yamltext"
	"github.com/maistra/ior-labelsync/pkg/copylabels"
)

// Kind is the kind of the objects that Parse reads.
const Kind = "ServiceMeshControlPlane"

// ControlPlane is what an SMCP says of IOR.
type ControlPlane struct {
	Name string
	// Policy is nil if the SMCP sets none.
	Policy *copylabels.Policy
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
		Enabled         bool              `json:"enabled"`
		CopyLabels      *copylabels.Block `json:"copyLabels"`
		CopyAnnotations *copylabels.Block `json:"copyAnnotations"`
	} `json:"openshiftRoute"`
}

// Parse reads an SMCP, given as JSON.
func Parse(doc []byte) (*ControlPlane, error) {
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
	var policy copylabels.Policy
	if err := (setting{"copyLabels", blocks.CopyLabels, copylabels.EnvVar, env.CopyLabels}).read(&policy, copylabels.New, copylabels.Parse); err != nil {
		return nil, err
	}
	annotations := setting{"copyAnnotations", blocks.CopyAnnotations, copylabels.AnnotationsEnvVar, env.CopyAnnotations}
	if err := annotations.read(&policy, policy.WithAnnotations, policy.ParseAnnotations); err != nil {
		return nil, err
	}
	if blocks.CopyLabels != nil || blocks.CopyAnnotations != nil || env.CopyLabels != nil || env.CopyAnnotations != nil {
		cp.Policy = &policy
	}
	return cp, nil
}

// setting is one half of the policy. An SMCP can give it in a field or, with an
// operator that lacks the field, in a variable of istiod.
type setting struct {
	field    string
	block    *copylabels.Block
	variable string
	text     *string
}

func (s setting) read(policy *copylabels.Policy, fromBlock func(copylabels.Block) (copylabels.Policy, error), fromText func(string) (copylabels.Policy, error)) (err error) {
	const fields, variables = "spec.gateways.openshiftRoute.", "spec.runtime.components.pilot.container.env."
	switch {
	case s.block != nil && s.text != nil:
		return errors.New("both " + fields + s.field + " and " + variables + s.variable + " are set; remove one")
	case s.block != nil:
		if *policy, err = fromBlock(*s.block); err != nil {
			return fmt.Errorf("%s%w", fields, err)
		}
	case s.text != nil:
		if *policy, err = fromText(*s.text); err != nil {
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
