package input

import (
	"encoding/json"
	"fmt"

	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/maistra/ior-labelsync/internal/kube"
)

type label struct{ key, value string }

// metadataChecker refuses the metadata that an API server would. Objects share
// most of their labels and annotation keys, so it remembers those that passed.
type metadataChecker struct {
	labels         sets.Set[label]
	annotationKeys sets.Set[string]
}

func newMetadataChecker() metadataChecker {
	return metadataChecker{labels: sets.New[label](), annotationKeys: sets.New[string]()}
}

// check also gives a name to an object that has only a generateName, if any name will do.
func (c metadataChecker) check(meta *metav1.ObjectMeta, kind string) error {
	if kind != "Gateway" && kind != "Ingress" && kind != "Route" {
		if meta.Name == "" {
			meta.Name = meta.GenerateName
		}
		return nil
	}

	// These decide what is written, so they must be what an API server accepts.
	path := field.NewPath("metadata")
	errs := append(c.checkLabels(meta.Labels, path.Child("labels")), c.checkAnnotations(meta.Annotations, path.Child("annotations"))...)
	for _, problem := range apivalidation.NameIsDNSSubdomain(meta.Name, false) {
		errs = append(errs, field.Invalid(path.Child("name"), meta.Name, problem))
	}
	for _, problem := range apivalidation.ValidateNamespaceName(meta.Namespace, false) {
		errs = append(errs, field.Invalid(path.Child("namespace"), meta.Namespace, problem))
	}
	if len(errs) > 0 {
		return errs[0]
	}
	return nil
}

func (c metadataChecker) checkLabels(labels map[string]string, path *field.Path) field.ErrorList {
	for key, value := range labels {
		if c.labels.Has(label{key, value}) {
			continue
		}
		if errs := metavalidation.ValidateLabels(map[string]string{key: value}, path); len(errs) > 0 {
			return errs
		}
		c.labels.Insert(label{key, value})
	}
	return nil
}

func (c metadataChecker) checkAnnotations(annotations map[string]string, path *field.Path) field.ErrorList {
	known := apivalidation.ValidateAnnotationsSize(annotations) == nil
	for key := range annotations {
		known = known && c.annotationKeys.Has(key)
	}
	if known {
		return nil
	}
	errs := apivalidation.ValidateAnnotations(annotations, path)
	if len(errs) == 0 {
		c.annotationKeys.Insert(sets.KeySet(annotations).UnsortedList()...)
	}
	return errs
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
