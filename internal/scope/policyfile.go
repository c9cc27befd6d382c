package scope

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/maistra/ior-labelsync/internal/kube"
	"github.com/maistra/ior-labelsync/internal/policy"
)

// PolicyFile is what --policy names, or else what the process's variables hold.
type PolicyFile struct {
	// Policy is the default one if From is empty.
	Policy policy.Policy
	// From names the flag or the variables that gave it.
	From string
	// controlPlane is set if the policy is from an SMCP.
	controlPlane *ControlPlane
}

// ReadPolicyFile reads the keys copyLabels and copyAnnotations, a copyLabels block
// without its key, or an SMCP. An SMCP may stand among other objects, or in
// a List.
func ReadPolicyFile(path string) (PolicyFile, error) {
	in, err := os.Open(path)
	if err != nil {
		return PolicyFile{}, err
	}
	defer func() { _ = in.Close() }()

	var r fileReader
	if err = kube.NewYAMLReader(policy.MaxMiB).Strict(in, r.document); err == nil && r.file == nil {
		// A file that a failed command left empty must not lift the policy.
		err = errors.New("it holds neither a copyLabels block nor a " + ControlPlanes.Name + "; write {} for the default policy")
	}
	if err != nil {
		return PolicyFile{}, fmt.Errorf("%s: %w", path, err)
	}
	r.file.From = "--policy"
	return *r.file, nil
}

type fileReader struct{ file *PolicyFile }

func (r *fileReader) document(doc []byte) error {
	head, err := kube.Decode[struct {
		Kind            string            `json:"kind"`
		Items           []json.RawMessage `json:"items"`
		CopyLabels      json.RawMessage   `json:"copyLabels"`
		CopyAnnotations json.RawMessage   `json:"copyAnnotations"`
	}](doc)
	if err != nil {
		return err
	}

	var file PolicyFile
	switch {
	case head.Kind == ControlPlanes.Name:
		file, err = parseWholeSMCP(doc)
	case head.Kind != "":
		for i := 0; i < len(head.Items) && err == nil; i++ {
			err = r.document(head.Items[i])
		}
		return err
	case head.CopyLabels != nil || head.CopyAnnotations != nil:
		file.Policy, err = parseKeys(doc)
	default:
		file.Policy, err = policy.Parse(string(doc))
	}
	if err == nil && r.file != nil && !file.repeats(*r.file) {
		return errors.New("this is a second policy; keep one copyLabels block or one " + ControlPlanes.Name)
	}
	r.file = &file
	return err
}

// repeats reports whether both are control planes with one policy.
func (f PolicyFile) repeats(other PolicyFile) bool {
	return f.controlPlane != nil && other.controlPlane != nil && samePolicy(f.controlPlane, other.controlPlane)
}

func parseWholeSMCP(doc []byte) (PolicyFile, error) {
	d, err := kube.Decode[kube.Document](doc)
	if err != nil {
		return PolicyFile{}, err
	}
	file := PolicyFile{controlPlane: parseSMCP(&d, false)}
	if file.controlPlane.Policy != nil {
		file.Policy = *file.controlPlane.Policy
	}
	return file, file.controlPlane.policyErr
}

// PolicyFromEnv reads the process's variables. An empty one is not set.
func PolicyFromEnv() (file PolicyFile, err error) {
	if strings.TrimSpace(os.Getenv(policy.EnvVar)+os.Getenv(policy.AnnotationsEnvVar)) != "" {
		file.From = "$" + policy.EnvVar + " and $" + policy.AnnotationsEnvVar
	}
	file.Policy, err = policy.FromEnv()
	return file, err
}

// parseKeys reads a document with the keys copyLabels and copyAnnotations.
func parseKeys(doc []byte) (parsed policy.Policy, err error) {
	keys, err := kube.DecodeStrict[struct {
		Labels      json.RawMessage `json:"copyLabels"`
		Annotations json.RawMessage `json:"copyAnnotations"`
	}](doc)
	if err == nil {
		err = policy.RequireValues(doc)
	}
	if err != nil {
		return parsed, err
	}
	if parsed, err = policy.Parse(string(keys.Labels)); err != nil {
		return parsed, err
	}
	return parsed.ParseAnnotations(string(keys.Annotations))
}
