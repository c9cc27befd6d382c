package manifest

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/maistra/ior-labelsync/cmd/ior/internal/smcp"
	"github.com/maistra/ior-labelsync/internal/gateway"
	"github.com/maistra/ior-labelsync/internal/yamltext"
	"github.com/maistra/ior-labelsync/pkg/route"
)

// decoder sorts documents into Objects.
type decoder struct {
	objects         *Objects
	namespace, file string
	documents       int
}

// kinds holds how each kind that matters is stored, by kind and group.
var kinds = map[string]func(o *Objects, doc []byte, meta *metav1.ObjectMeta) error{
	"Gateway.networking.istio.io": func(o *Objects, doc []byte, meta *metav1.ObjectMeta) error {
		d, err := yamltext.Decode[gateway.Document](doc)
		d.ObjectMeta = *meta
		o.Gateways[keyOf(meta)] = d.Gateway()
		return err
	},
	"Ingress.networking.k8s.io": func(o *Objects, _ []byte, meta *metav1.ObjectMeta) error {
		o.Ingresses[keyOf(meta)] = meta
		return nil
	},
	"Route.route.openshift.io": func(o *Objects, doc []byte, meta *metav1.ObjectMeta) error {
		r, err := yamltext.Decode[route.Route](doc)
		r.ObjectMeta = *meta
		r.SetGroupVersionKind(route.Resource.GroupVersion().WithKind("Route"))
		o.Routes[keyOf(meta)] = &r
		return err
	},
	"Service": func(o *Objects, doc []byte, meta *metav1.ObjectMeta) error {
		service, err := yamltext.Decode[corev1.Service](doc)
		service.ObjectMeta = *meta
		o.Services[keyOf(meta)] = &service
		return err
	},
	"Pod": func(o *Objects, _ []byte, meta *metav1.ObjectMeta) error {
		o.Pods[keyOf(meta)] = meta.Labels
		return nil
	},
	"Deployment.apps": addPodTemplate,
	"DaemonSet.apps":  addPodTemplate,
	"Namespace": func(o *Objects, _ []byte, meta *metav1.ObjectMeta) error {
		o.Namespaces[meta.Name] = meta.Labels
		return nil
	},
	"IngressController.operator.openshift.io": func(o *Objects, doc []byte, meta *metav1.ObjectMeta) error {
		ic, err := yamltext.Decode[ingressController](doc)
		if err != nil {
			return err
		}
		return o.addRouter(meta.Name, ic)
	},
}

const (
	templateNote      = "a Template in %s was skipped; pipe `oc process` into -f -"
	kustomizationNote = "%s is a kustomization, which is not applied, so the objects may differ once built; pipe `kustomize build` into -f -"
)

// unrendered holds a note for each kind that is skipped, though it can hold or change a Gateway.
var unrendered = map[string]string{
	"Template.template.openshift.io":        templateNote,
	"Template":                              templateNote,
	"Kustomization.kustomize.config.k8s.io": kustomizationNote,
	"Component.kustomize.config.k8s.io":     kustomizationNote,
}

// addPodTemplate lets a workload stand for its Pods, which manifests seldom hold.
func addPodTemplate(o *Objects, doc []byte, meta *metav1.ObjectMeta) error {
	workload, err := yamltext.Decode[struct {
		Spec struct {
			Template metav1.PartialObjectMetadata `json:"template"`
		} `json:"spec"`
	}](doc)
	o.Pods[key{Namespace: meta.Namespace, Name: "template/" + meta.Name}] = workload.Spec.Template.Labels
	return err
}

func keyOf(meta metav1.Object) key { return key{Namespace: meta.GetNamespace(), Name: meta.GetName()} }

func (d *decoder) document(doc []byte) error { return d.object(doc, metav1.TypeMeta{}, 0) }

// maxListDepth bounds the work on Lists within Lists, each of which is decoded again.
const maxListDepth = 4

// object reads one document. The items of a typed list may lack a kind, and then have implied.
func (d *decoder) object(doc []byte, implied metav1.TypeMeta, depth int) error {
	head, err := yamltext.Decode[metav1.TypeMeta](doc)
	if err != nil {
		return fmt.Errorf("not a Kubernetes object: %w", err)
	}
	if head == (metav1.TypeMeta{}) {
		head = implied
	}
	if head.Kind == "" || head.APIVersion == "" {
		return errors.New("not a Kubernetes object: it needs a kind and an apiVersion")
	}
	d.documents++
	if kind, isList := strings.CutSuffix(head.Kind, "List"); isList {
		return d.list(doc, metav1.TypeMeta{APIVersion: head.APIVersion, Kind: kind}, depth)
	}

	kind := head.GroupVersionKind().GroupKind()
	if kind == (schema.GroupKind{Group: "maistra.io", Kind: smcp.Kind}) {
		cp, err := smcp.Parse(doc)
		if err != nil {
			err = fmt.Errorf("%s: %s: %w", d.file, smcp.Kind, err)
		}
		d.objects.ControlPlanes = append(d.objects.ControlPlanes, ControlPlane{ControlPlane: cp, File: d.file, Err: err})
		return nil
	}
	if note := unrendered[kind.String()]; note != "" {
		d.objects.note(note, d.file)
	}
	store := kinds[kind.String()]
	if store == nil {
		return nil
	}
	meta, err := d.metadata(doc, head.Kind)
	if err == nil {
		err = store(d.objects, doc, meta)
	}
	if err != nil {
		return fmt.Errorf("%s %.260q: %w", head.Kind, meta.Name, err)
	}
	return nil
}

func (d *decoder) list(doc []byte, implied metav1.TypeMeta, depth int) error {
	if depth == maxListDepth {
		return fmt.Errorf("there are more than %d Lists within each other", maxListDepth)
	}
	list, err := yamltext.Decode[struct {
		Items []json.RawMessage `json:"items"`
	}](doc)
	for i := 0; i < len(list.Items) && err == nil; i++ {
		if err = d.object(list.Items[i], implied, depth+1); err != nil {
			err = fmt.Errorf("items[%d]: %w", i, err)
		}
	}
	return err
}

// metadata returns what it could read even on an error.
func (d *decoder) metadata(doc []byte, kind string) (*metav1.ObjectMeta, error) {
	object, err := yamltext.Decode[metav1.PartialObjectMetadata](doc)
	meta := &object.ObjectMeta
	if err != nil {
		return meta, nameNonString(doc, err)
	}
	if meta.Namespace == "" {
		meta.Namespace = d.namespace
	}
	if kind != "Gateway" && kind != "Ingress" && kind != "Route" {
		if meta.Name == "" {
			meta.Name = meta.GenerateName
		}
		return meta, nil
	}

	// These decide what is written, so they must be what an API server accepts.
	path := field.NewPath("metadata")
	errs := append(metavalidation.ValidateLabels(meta.Labels, path.Child("labels")),
		apivalidation.ValidateAnnotations(meta.Annotations, path.Child("annotations"))...)
	for _, problem := range apivalidation.NameIsDNSSubdomain(meta.Name, false) {
		errs = append(errs, field.Invalid(path.Child("name"), meta.Name, problem))
	}
	for _, problem := range apivalidation.ValidateNamespaceName(meta.Namespace, false) {
		errs = append(errs, field.Invalid(path.Child("namespace"), meta.Namespace, problem))
	}
	if len(errs) > 0 {
		return meta, errs[0]
	}
	return meta, nil
}

// nameNonString improves err by naming the label or annotation that needs quotes.
func nameNonString(doc []byte, err error) error {
	type values map[string]json.RawMessage
	object, _ := yamltext.Decode[struct {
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
