package scope

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/maistra/ior-labelsync/internal/kube"
	"github.com/maistra/ior-labelsync/internal/planner"
	"github.com/maistra/ior-labelsync/internal/policy"
)

// Annotation holds a mesh's settings as YAML, for an operator that has no fields for them.
const Annotation = "maistra.io/openshift-route"

// The settings, by their names in the annotation.
const (
	copyLabels        = "copyLabels"
	copyAnnotations   = "copyAnnotations"
	gatewayNamespaces = "gatewayNamespaces"
)

// maxGatewayNamespaces bounds the work that a tenant's control plane can cause at each change of any mesh.
const maxGatewayNamespaces = 100

// Declared is the settings that a control plane holds. Each comes from the first source that has it.
type Declared struct {
	// Policy is nil if neither of its blocks is set.
	Policy            *policy.Policy
	GatewayNamespaces []string

	// policyFrom names the sources of Policy.
	policyFrom string
	// The two errors are separate, because a flag may replace one setting and leave the other in use.
	policyErr, gatewayNamespacesErr error
}

// source is one place in a control plane that can hold settings.
type source struct {
	name     string
	settings map[string]setting
	// err says why the source cannot be read at all.
	err error
}

// setting is a block as YAML or JSON, or namespaces with commas between them.
type setting struct {
	text string
	// path goes before an error in text.
	path string
}

// declare reads each setting from the first of sources that has it.
func declare(sources ...source) (d Declared) {
	var from []string
	first := func(name string, parse func(text string) error) error {
		for _, s := range sources {
			if s.err != nil {
				return s.err
			}
			found, ok := s.settings[name]
			if !ok {
				continue
			}
			if name != gatewayNamespaces && (len(from) == 0 || from[0] != s.name) {
				from = append(from, s.name)
			}
			if err := parse(found.text); err != nil {
				return fmt.Errorf("%s%w", found.path, err)
			}
			break
		}
		return nil
	}

	var parsed policy.Policy
	d.policyErr = first(copyLabels, func(text string) (err error) {
		parsed, err = policy.Parse(text)
		return err
	})
	if d.policyErr == nil {
		d.policyErr = first(copyAnnotations, func(text string) (err error) {
			parsed, err = parsed.ParseAnnotations(text)
			return err
		})
	}
	if d.policyErr == nil && len(from) > 0 {
		d.Policy, d.policyFrom = &parsed, strings.Join(from, " and ")
	}
	d.gatewayNamespacesErr = first(gatewayNamespaces, func(text string) (err error) {
		names := strings.Split(text, ",")
		if len(names) > maxGatewayNamespaces {
			return fmt.Errorf("it has %d namespaces, and the limit is %d", len(names), maxGatewayNamespaces)
		}
		d.GatewayNamespaces, err = planner.ParseNamespaces(names)
		return err
	})
	return d
}

// invalidate drops the policy if err says that the spec which holds it does not decode.
func (d *Declared) invalidate(err error) {
	if err != nil {
		d.Policy, d.policyErr = nil, fmt.Errorf("spec: %w", err)
	}
}

func annotationSource(annotations map[string]string) source {
	const path = "the annotation " + Annotation + ": "
	s := source{name: "its annotation"}
	text, annotated := annotations[Annotation]
	if !annotated {
		return s
	}
	err := kube.NewYAMLReader(policy.MaxMiB).Strict(strings.NewReader(text), func(doc []byte) error {
		if s.settings != nil {
			return errors.New("there can be only one document")
		}
		keys, err := kube.DecodeStrict[struct {
			Labels            json.RawMessage `json:"copyLabels"`
			Annotations       json.RawMessage `json:"copyAnnotations"`
			GatewayNamespaces []string        `json:"gatewayNamespaces"`
		}](doc)
		if err != nil {
			return err
		}
		s.settings = blocks(keys.Labels, keys.Annotations, path)
		if len(keys.GatewayNamespaces) > 0 {
			s.settings[gatewayNamespaces] = setting{strings.Join(keys.GatewayNamespaces, ","), path + gatewayNamespaces + ": "}
		}
		return policy.RequireValues(doc)
	})
	if err == nil && s.settings == nil {
		// A template that failed must not lift the policy.
		err = errors.New("it is empty; write {} for the defaults")
	}
	if err != nil {
		s.err = fmt.Errorf("%s%w", path, err)
	}
	return s
}

func blocks(labels, annotations json.RawMessage, path string) map[string]setting {
	settings := map[string]setting{}
	for name, block := range map[string]json.RawMessage{copyLabels: labels, copyAnnotations: annotations} {
		if block != nil {
			settings[name] = setting{string(block), path}
		}
	}
	return settings
}

// variables are istiod's environment, as a control plane sets it.
type variables map[string]json.RawMessage

// text returns a variable as the operator's chart writes it, whether or not it was quoted.
func (v variables) text(name string) string {
	if text, err := kube.Decode[*string](v[name]); err == nil && text != nil {
		return strings.TrimSpace(*text)
	}
	return string(v[name])
}

func (v variables) source(path string) source {
	s := source{name: "its IOR_ variables", settings: map[string]setting{}}
	for _, known := range []struct{ setting, variable string }{
		{copyLabels, policy.EnvVar}, {copyAnnotations, policy.AnnotationsEnvVar}, {gatewayNamespaces, "IOR_GATEWAY_NAMESPACES"},
	} {
		if string(v[known.variable]) == "null" {
			s.err = fmt.Errorf("%s%s has no value; give it one, or remove it", path, known.variable)
		} else if text := v.text(known.variable); text != "" {
			s.settings[known.setting] = setting{text, path + known.variable + ": "}
		}
	}
	return s
}

// samePolicy reports whether two control planes set the same policy, or both set none.
func samePolicy(a, b *ControlPlane) bool {
	if a.Policy == nil || b.Policy == nil {
		return a.Policy == b.Policy
	}
	return a.Policy.Equal(*b.Policy)
}
