package meshes

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"

	"github.com/maistra/ior-labelsync/internal/policy"
	"github.com/maistra/ior-labelsync/internal/yamltext"
)

// PolicyFile is what --policy names.
type PolicyFile struct {
	Policy policy.Policy
	// ControlPlane is set if the policy is from an SMCP.
	ControlPlane *ControlPlane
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
	if err = yamltext.NewReader(policy.MaxMiB).Strict(in, r.document); err == nil && r.file == nil {
		// A file that a failed command left empty must not lift the policy.
		err = errors.New("it holds neither a copyLabels block nor a " + ControlPlaneKind + "; write {} for the default policy")
	}
	if err != nil {
		return PolicyFile{}, fmt.Errorf("%s: %w", path, err)
	}
	return *r.file, nil
}

type fileReader struct{ file *PolicyFile }

func (r *fileReader) document(doc []byte) error {
	head, err := yamltext.Decode[struct {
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
	case head.Kind == ControlPlaneKind:
		if file.ControlPlane, err = ParseControlPlane(doc); err == nil && file.ControlPlane.Policy != nil {
			file.Policy = *file.ControlPlane.Policy
		}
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
	if err == nil && r.file != nil && (file.ControlPlane == nil || r.file.ControlPlane == nil || !SamePolicy(file.ControlPlane, r.file.ControlPlane)) {
		return errors.New("this is a second policy; keep one copyLabels block or one " + ControlPlaneKind)
	}
	r.file = &file
	return err
}

// parseKeys reads a document with the keys copyLabels and copyAnnotations.
func parseKeys(doc []byte) (parsed policy.Policy, err error) {
	keys, err := yamltext.DecodeStrict[struct {
		Labels      json.RawMessage `json:"copyLabels"`
		Annotations json.RawMessage `json:"copyAnnotations"`
	}](doc)
	// A template whose value is unset leaves a bare key, which must not lift the policy.
	const empty = "%s has no value; indent its fields under it, or write {} for the default"
	switch {
	case err != nil:
		return parsed, err
	case string(keys.Labels) == "null":
		return parsed, fmt.Errorf(empty, "copyLabels")
	case string(keys.Annotations) == "null":
		return parsed, fmt.Errorf(empty, "copyAnnotations")
	}
	if parsed, err = policy.Parse(string(keys.Labels)); err != nil {
		return parsed, err
	}
	return parsed.ParseAnnotations(string(keys.Annotations))
}
