package input

import (
	"encoding/json"
	"fmt"

	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/maistra/ior-labelsync/internal/kube"
)

// checkMetadata refuses what an API server would, for the kinds whose metadata decides what is written. It gives a
// name to any other object that has only a generateName.
func checkMetadata(meta *metav1.ObjectMeta, kind string) error {
	if kind != "Gateway" && kind != "Ingress" && kind != "Route" {
		if meta.Name == "" {
			meta.Name = meta.GenerateName
		}
		return nil
	}
	written := &metav1.ObjectMeta{Namespace: meta.Namespace, Name: meta.Name, Labels: meta.Labels, Annotations: meta.Annotations}
	if errs := apivalidation.ValidateObjectMeta(written, true, apivalidation.NameIsDNSSubdomain, field.NewPath("metadata")); len(errs) > 0 {
		return errs[0]
	}
	return nil
}

// nameNonString improves err by naming the label or annotation that needs quotes.
func nameNonString(doc []byte, err error) error {
	type values map[string]json.RawMessage
	object, _ := kube.Decode[struct {
		Metadata struct {
			Labels      values `json:"labels"`
			Annotations values `json:"annotations"`
		} `json:"metadata"`
	}](doc) // on an error, err stands
	for _, in := range []struct {
		name string
		values
	}{{"label", object.Metadata.Labels}, {"annotation", object.Metadata.Annotations}} {
		for _, key := range sets.List(sets.KeySet(in.values)) {
			if value := string(in.values[key]); value[0] != '"' && value != "null" {
				if value[0] == '{' || value[0] == '[' {
					value = "a mapping or a list" // which may hold a private key
				}
				return fmt.Errorf("%s %q reads as %.40s, not as a string; put its value in quotes", in.name, key, value)
			}
		}
	}
	return err
}
