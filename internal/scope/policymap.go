package scope

import (
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/maistra/ior-labelsync/internal/kube"
	"github.com/maistra/ior-labelsync/internal/policy"
)

// CheckPolicyMaps returns an error if any of the ConfigMaps holds a policy that is not the default. Released
// deployments mounted one named ior-policy-HASH. Applying today's over them drops the mount and leaves the
// ConfigMap, and a controller that went on would copy all that the policy withheld.
func CheckPolicyMaps(configMaps []unstructured.Unstructured) error {
	var names []string
	for _, m := range configMaps {
		text, found, _ := unstructured.NestedString(m.Object, "data", "policy.yaml")
		if found && strings.HasPrefix(m.GetName(), "ior-policy-") && !isDefaultPolicy(text) {
			names = append(names, m.GetNamespace()+"/"+m.GetName())
		}
	}
	if len(names) == 0 {
		return nil
	}
	return fmt.Errorf("an earlier install left a policy that would be ignored in the ConfigMap %s; move it to the annotation "+
		"maistra.io/openshift-route of each control plane and delete the ConfigMap, or give it with --policy",
		strings.Join(names, " and "))
}

func isDefaultPolicy(text string) bool {
	var r fileReader
	if kube.NewYAMLReader(policy.MaxMiB).Strict(strings.NewReader(text), r.document) != nil || r.file == nil {
		return false
	}
	for _, b := range []policy.Block{r.file.Policy.Block(), r.file.Policy.AnnotationsBlock()} {
		if b.Enabled != nil && !*b.Enabled || len(b.Include)+len(b.Exclude) > 0 {
			return false
		}
	}
	return true
}
