// Package smcp reads the policy from a ServiceMeshControlPlane, or from a file
// given to --policy.
package smcp

import (
	"encoding/json"
	"errors"
	"fmt"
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
							CopyLabels *string `json:"IOR_COPY_LABELS"`
						} `json:"env"`
					} `json:"container"`
				} `json:"pilot"`
			} `json:"components"`
		} `json:"runtime"`
	} `json:"spec"`
}

// gateways has every field of spec.gateways, so that a misspelt or misplaced
// copyLabels is an error and not the default policy.
type gateways struct {
	Enabled           *bool           `json:"enabled"`
	Ingress           json.RawMessage `json:"ingress"`
	Egress            json.RawMessage `json:"egress"`
	AdditionalIngress json.RawMessage `json:"additionalIngress"`
	AdditionalEgress  json.RawMessage `json:"additionalEgress"`
	OpenShiftRoute    struct {
		Enabled    bool              `json:"enabled"`
		CopyLabels *copylabels.Block `json:"copyLabels"`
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

	const variablePath = "spec.runtime.components.pilot.container.env." + copylabels.EnvVar
	var policy copylabels.Policy
	switch block, variable := g.OpenShiftRoute.CopyLabels, d.Spec.Runtime.Components.Pilot.Container.Env.CopyLabels; {
	case block != nil && variable != nil:
		return nil, errors.New("both spec.gateways.openshiftRoute.copyLabels and " + variablePath + " are set; remove one")
	case block != nil:
		if policy, err = copylabels.New(*block); err != nil {
			return nil, fmt.Errorf("spec.gateways.openshiftRoute.%w", err)
		}
		cp.Policy = &policy
	case variable != nil:
		if policy, err = copylabels.Parse(*variable); err != nil {
			return nil, fmt.Errorf("%s: %w", variablePath, err)
		}
		cp.Policy = &policy
	}
	return cp, nil
}
