package scope

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"

	"golang.org/x/exp/slices"

	"github.com/maistra/ior-labelsync/internal/kube"
	"github.com/maistra/ior-labelsync/internal/planner"
	"github.com/maistra/ior-labelsync/internal/policy"
)

const (
	// Annotation holds a mesh's settings as YAML, for an operator that has no fields for them.
	Annotation = "maistra.io/openshift-route"
	// GatewayNamespacesEnvVar is istiod's variable for the trusted namespaces.
	GatewayNamespacesEnvVar = "IOR_GATEWAY_NAMESPACES"
	// maxGatewayNamespaces bounds the work that a tenant's control plane can cause at each change of any mesh.
	maxGatewayNamespaces = 100
)

// PolicyFile is a policy, and where it is from: --policy, the process's variables, or a control plane.
type PolicyFile struct {
	Policy policy.Policy
	// From is empty if nothing sets a policy. Policy is then the default one.
	From string
}

func (f PolicyFile) sameAs(other PolicyFile) bool {
	return (f.From == "") == (other.From == "") && f.Policy.Equal(other.Policy)
}

// settings are those that are in force for a mesh. The zero value stands for a mesh that has had no valid ones.
type settings struct {
	PolicyFile
	gatewayNamespaces []string
	valid             bool
}

// settingsFor lets the process's settings take the place of a control plane's. With a scope flag they always do.
func (c Config) settingsFor(m *Mesh) (_ settings, err error) {
	s, own := settings{c.Policy, c.Scope.GatewayNamespaces, true}, m.declared
	if c.Scope.FindsMeshes && (c.Policy.From == "" || c.policyYields) {
		if err = own.policyErr; own.From != "" {
			s.PolicyFile = own.PolicyFile
		}
	}
	if c.Scope.FindsMeshes && len(s.gatewayNamespaces) == 0 && err == nil {
		s.gatewayNamespaces, err = own.gatewayNamespaces, own.gatewayNamespacesErr
	}
	if len(s.gatewayNamespaces) == 0 {
		s.gatewayNamespaces = []string{m.Namespace}
	}
	return s, err
}

// declared is the settings that a control plane holds. Each has its own error, because a flag may replace one and leave
// the other in use.
type declared struct {
	PolicyFile
	gatewayNamespaces               []string
	policyErr, gatewayNamespacesErr error
}

// source is one place that can hold settings. One that it lacks is the zero value.
type source struct{ labels, annotations, gatewayNamespaces setting }

// setting is a block as YAML or JSON, or namespaces with commas between them.
type setting struct {
	text string
	// from names the source, and path goes before an error in text.
	from, path string
	// err says why the source cannot be read at all.
	err error
}

func newSetting(text, from, path string) setting {
	if text == "" {
		return setting{}
	}
	return setting{text: text, from: from, path: path}
}

func unreadable(err error) source {
	return source{setting{err: err}, setting{err: err}, setting{err: err}}
}

// fault says what is wrong with the setting, given the outcome of parsing its text.
func (s setting) fault(parseErr error) error {
	if parseErr != nil {
		return fmt.Errorf("%s%w", s.path, parseErr)
	}
	return s.err
}

// declare reads each setting from the first of sources that has it. A spec that does not decode has no valid policy.
func declare(specErr error, sources ...source) (d declared) {
	var first source
	for _, s := range sources {
		first.labels, first.annotations = kube.Or(first.labels, s.labels), kube.Or(first.annotations, s.annotations)
		first.gatewayNamespaces = kube.Or(first.gatewayNamespaces, s.gatewayNamespaces)
	}
	if d.PolicyFile, d.policyErr = first.policy(); specErr != nil {
		d.policyErr = fmt.Errorf("spec: %w", specErr)
	}
	var err error
	if names := strings.Split(first.gatewayNamespaces.text, ","); len(names) > maxGatewayNamespaces {
		err = fmt.Errorf("it has %d namespaces, and the limit is %d", len(names), maxGatewayNamespaces)
	} else if first.gatewayNamespaces.from != "" {
		d.gatewayNamespaces, err = planner.ParseNamespaces(names)
	}
	d.gatewayNamespacesErr = first.gatewayNamespaces.fault(err)
	return d
}

func (s source) policy() (PolicyFile, error) {
	parsed, err := policy.Parse(s.labels.text)
	if err = s.labels.fault(err); err != nil {
		return PolicyFile{}, err
	}
	parsed, err = parsed.ParseAnnotations(s.annotations.text)
	from := kube.Filter([]string{s.labels.from, s.annotations.from}, func(name string) bool { return name != "" })
	return PolicyFile{parsed, strings.Join(slices.Compact(from), " and ")}, s.annotations.fault(err)
}

// blocks is the two keys of a policy.
type blocks struct {
	Labels      json.RawMessage `json:"copyLabels"`
	Annotations json.RawMessage `json:"copyAnnotations"`
}

func (b blocks) source(from, path string) source {
	return source{labels: newSetting(string(b.Labels), from, path), annotations: newSetting(string(b.Annotations), from, path)}
}

// fromFields lays the spec over what was applied. So a profile's part counts, and an edit need not wait for the operator.
func fromFields(applied, spec *smcpSpec) source {
	merge := func(under, over fieldMap) (block json.RawMessage) {
		if merged := overlay(under, over); merged != nil {
			block, _ = json.Marshal(merged) // it was just read from JSON
		}
		return block
	}
	under, over := applied.Gateways.OpenShiftRoute, spec.Gateways.OpenShiftRoute
	merged := blocks{merge(under.CopyLabels, over.CopyLabels), merge(under.CopyAnnotations, over.CopyAnnotations)}
	return merged.source("its fields", "spec.gateways.openshiftRoute.")
}

func fromVariables(env fieldMap, path string) source {
	var found []setting
	for _, name := range []string{policy.EnvVar, policy.AnnotationsEnvVar, GatewayNamespacesEnvVar} {
		if string(env[name]) == "null" {
			return unreadable(fmt.Errorf("%s%s has no value; give it one, or remove it", path, name))
		}
		found = append(found, newSetting(variable(env, name), "its IOR_ variables", path+name+": "))
	}
	return source{found[0], found[1], found[2]}
}

func fromAnnotation(annotations map[string]string) (s source) {
	const from, path = "its annotation", "the annotation " + Annotation + ": "
	text, annotated := annotations[Annotation]
	documents := 0
	err := kube.NewYAMLReader(policy.MaxMiB).Strict(strings.NewReader(text), func(doc []byte) error {
		if documents++; documents > 1 {
			return errors.New("there can be only one document")
		}
		keys, err := decodeSettings[struct {
			blocks            `json:",inline"`
			GatewayNamespaces []string `json:"gatewayNamespaces"`
		}](doc)
		if s = keys.source(from, path); len(keys.GatewayNamespaces) > 0 {
			s.gatewayNamespaces = setting{text: strings.Join(keys.GatewayNamespaces, ","), from: from, path: path + "gatewayNamespaces: "}
		}
		return err
	})
	if err == nil && annotated && documents == 0 {
		// A template that failed must not lift the policy.
		err = errors.New("it is empty; write {} for the defaults")
	}
	if err != nil {
		return unreadable(fmt.Errorf("%s%w", path, err))
	}
	return s
}

// decodeSettings refuses an unknown key, and one with no value.
func decodeSettings[T any](doc []byte) (T, error) {
	keys, err := kube.DecodeStrict[T](doc)
	if err != nil {
		return keys, err
	}
	return keys, policy.RequireValues(doc)
}

// PolicyFromEnv reads the process's variables. An empty one is not set.
func PolicyFromEnv() (file PolicyFile, err error) {
	if strings.TrimSpace(os.Getenv(policy.EnvVar)+os.Getenv(policy.AnnotationsEnvVar)) != "" {
		file.From = "$" + policy.EnvVar + " and $" + policy.AnnotationsEnvVar
	}
	file.Policy, err = policy.FromEnv()
	return file, err
}

// ReadPolicyFile reads the keys copyLabels and copyAnnotations, a copyLabels block without its key, or a
// ServiceMeshControlPlane. That may stand among other objects, or in a List.
func ReadPolicyFile(path string) (PolicyFile, error) {
	in, err := os.Open(path)
	if err != nil {
		return PolicyFile{}, err
	}
	defer func() { _ = in.Close() }()

	var r policyReader
	if err = kube.NewYAMLReader(policy.MaxMiB).Strict(in, r.document); err == nil && r.found == nil {
		// A file that a failed command left empty must not lift the policy.
		err = errors.New("it holds neither a copyLabels block nor a " + ControlPlanes.Name + "; write {} for the default policy")
	}
	if err != nil {
		return PolicyFile{}, fmt.Errorf("%s: %w", path, err)
	}
	return PolicyFile{r.found.Policy, "--policy"}, nil
}

// policyReader keeps the policy that it has found in a file, and the kind of object that had it.
type policyReader struct {
	found *PolicyFile
	kind  string
}

func (r *policyReader) document(doc []byte) error {
	head, err := kube.Decode[struct {
		Kind   string            `json:"kind"`
		Items  []json.RawMessage `json:"items"`
		blocks `json:",inline"`
	}](doc)
	var found PolicyFile
	switch {
	case err != nil:
	case head.Kind == ControlPlanes.Name:
		var d kube.Document
		if d, err = kube.Decode[kube.Document](doc); err == nil {
			own := parseSMCP(&d, false).declared
			found, err = own.PolicyFile, own.policyErr
		}
	case head.Kind != "":
		for i := 0; i < len(head.Items) && err == nil; i++ {
			err = r.document(head.Items[i])
		}
		return err
	case head.Labels == nil && head.Annotations == nil:
		found.Policy, err = policy.Parse(string(doc))
	default:
		if _, err = decodeSettings[blocks](doc); err == nil {
			found, err = head.source("", "").policy()
		}
	}
	// Only control planes may repeat a policy.
	if err == nil && r.found != nil && (head.Kind == "" || r.kind == "" || !found.sameAs(*r.found)) {
		return errors.New("this is a second policy; keep one copyLabels block or one " + ControlPlanes.Name)
	}
	r.found, r.kind = &found, head.Kind
	return err
}
