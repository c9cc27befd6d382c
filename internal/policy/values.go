package policy

import (
	"encoding/json"
	"fmt"

	"github.com/maistra/ior-labelsync/internal/kube"
)

// RequireValues refuses a key with no value, at any depth of the mappings in a JSON document of settings.
// A template whose variable is unset leaves such a key. It would decode as absent, and so lift a restriction.
func RequireValues(doc []byte) error {
	if len(doc) == 0 {
		return nil
	}
	var value any
	if err := json.Unmarshal(doc, &value); err != nil {
		return err
	}
	return requireValues(value, "")
}

func requireValues(value any, prefix string) error {
	fields, _ := value.(map[string]any)
	for _, key := range kube.SortedKeys(fields) {
		if fields[key] == nil {
			return fmt.Errorf("%s%s has no value; give it one, or remove the key for the default", prefix, key)
		}
		if err := requireValues(fields[key], prefix+key+"."); err != nil {
			return err
		}
	}
	return nil
}
