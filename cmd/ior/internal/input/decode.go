package input

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"golang.org/x/exp/slices"
	corev1 "k8s.io/api/core/v1"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/maistra/ior-labelsync/cmd/ior/internal/gatewayapi"
	"github.com/maistra/ior-labelsync/internal/kube"
	"github.com/maistra/ior-labelsync/internal/route"
	"github.com/maistra/ior-labelsync/internal/scope"
)

// decoder sorts documents into Objects.
type decoder struct {
	Files
	*Objects
	reader *kube.YAMLReader
	// file is the input that is being read, and folder the one among Paths that it was found in, if any.
	file, folder string
	// readByName is set once an input has been read that is not in a folder.
	readByName bool
	// count is how many objects and Lists have been read.
	count int

	rules   []configMap
	store   []*corev1.ConfigMap
	digests map[string]Digest
}

var (
	errNoObject = errors.New("not a Kubernetes object")
	errTooMany  = fmt.Errorf("the input has more than %d objects", maxObjects)
)

// envelope has the fields of an object, and of a List. An embedded kube.Document would put its name in the errors.
type envelope struct {
	metav1.TypeMeta
	Metadata metav1.ObjectMeta `json:"metadata"`
	Spec     json.RawMessage   `json:"spec"`
	Status   json.RawMessage   `json:"status"`
	Items    []json.RawMessage `json:"items"`
}

// maxListDepth bounds the work on Lists within Lists, each of which is decoded again.
const maxListDepth = 4

// document reads an object or a List. The items of a typed list may lack a kind, and then have implied.
func (d *decoder) document(doc []byte, implied metav1.TypeMeta, depth int) error {
	// A fault in the metadata matters only if the kind does.
	decoded, fault := kube.Decode[envelope](doc)
	head := decoded.TypeMeta
	if head == (metav1.TypeMeta{}) && (fault == nil || doc[0] == '{') {
		head = implied
	}
	switch name := decoded.Metadata.Name; {
	case head.Kind != "" && head.APIVersion != "":
	case head != metav1.TypeMeta{} && name != "":
		return fmt.Errorf("%.260q is not a Kubernetes object: it needs a kind and an apiVersion", name)
	default:
		return fmt.Errorf("%w: it needs a kind and an apiVersion", errNoObject)
	}
	if d.count++; d.count > maxObjects {
		return errTooMany
	}
	itemKind, isList := strings.CutSuffix(head.Kind, "List")
	switch {
	case !isList:
		object := &kube.Document{TypeMeta: head, ObjectMeta: decoded.Metadata, Spec: decoded.Spec, Status: decoded.Status}
		if err := d.object(object, doc, fault); err != nil {
			return fmt.Errorf("%s %.260q: %w", head.Kind, object.Name, err)
		}
		return nil
	case fault != nil:
		return fault
	case depth == maxListDepth:
		return fmt.Errorf("there are more than %d Lists within each other", maxListDepth)
	}
	for i, item := range decoded.Items {
		if err := d.document(item, metav1.TypeMeta{APIVersion: head.APIVersion, Kind: itemKind}, depth+1); err != nil {
			return fmt.Errorf("items[%d]: %w", i, err)
		}
	}
	return nil
}

// object stores one object, whose text is doc. fault is what is wrong with its metadata, if anything.
func (d *decoder) object(object *kube.Document, doc []byte, fault error) error {
	groupKind, defaultNamespace := object.GroupVersionKind().GroupKind(), kube.Or(d.Namespace, metav1.NamespaceDefault)
	if ofMesh := scope.KindOf(groupKind); ofMesh != nil {
		if fault != nil {
			return nameNonString(doc, fault)
		}
		d.inventory.AddManifest(ofMesh, *object, d.file, defaultNamespace)
		return nil
	}
	noNamespace := object.Namespace == "" && d.Namespace == ""
	object.Namespace = kube.Or(object.Namespace, defaultNamespace)
	d.track(Object{groupKind, kube.KeyOf(object)}, doc, noNamespace)
	d.keepManifest(groupKind, *object)

	kind, known := kube.Find(kinds, func(k kind) bool { return k.name == groupKind.Kind && k.resource.Group == groupKind.Group })
	switch {
	case groupKind == schema.GroupKind{Kind: "Secret"}:
		// No fault is reported, since its message could quote a key. The API server makes sure that a Secret of this type has one.
		secret, _ := kube.Decode[struct {
			Type corev1.SecretType `json:"type"`
		}](doc)
		d.TLSSecrets[kube.KeyOf(object)] = secret.Type == corev1.SecretTypeTLS
	case groupKind == schema.GroupKind{Kind: "ConfigMap"}:
		return d.addConfigMap(object.Name, doc)
	case !known:
		d.noteMisspelt(object.TypeMeta)
	case (groupKind.Group == gatewayapi.Group || groupKind.Group == gatewayapi.ExperimentalGroup) && !d.Scope.Runs(route.GatewayAPI):
		// Without its controller, a fault in such an object does not matter.
		if kind.name == "Gateway" && d.Scope.Contains(object.Namespace) {
			d.skipped.Insert(kube.KeyOf(object).String())
		}
	case fault != nil:
		return nameNonString(doc, fault)
	default:
		if err := checkMetadata(&object.ObjectMeta, kind.name); err != nil {
			return err
		}
		// A Gateway with a UID is from a cluster, and as there, a fault in it is a finding.
		if err := kind.add(d.Objects, object); kind.name != "Gateway" || object.UID == "" {
			return err
		}
	}
	return nil
}

var plainWord = regexp.MustCompile(`^[A-Za-z][-A-Za-z0-9]*$`)

// noteMisspelt notes a skipped object that was probably meant to be read.
func (d *decoder) noteMisspelt(head metav1.TypeMeta) {
	group := schema.FromAPIVersionAndKind(strings.TrimSpace(head.APIVersion), "").Group
	name := strings.ToLower(strings.Trim(head.Kind, " ."))
	isMeant := func(k kind) bool {
		return strings.EqualFold(k.name, name) && strings.EqualFold(k.resource.Group, group)
	}
	similar := name == "gateway" || name == "list" || name == "configmap" || slices.ContainsFunc(kinds, isMeant)
	// No API has a kind that is not a plain word.
	if similar || !plainWord.MatchString(head.Kind) {
		d.note("kind %.64q of apiVersion %.64q in %s is unknown, and was skipped; check the spelling", head.Kind, head.APIVersion, d.file)
	}
}

// checkMetadata refuses what an API server would, for the kinds whose metadata decides what is written. It gives a
// name to any other object that has only a generateName.
func checkMetadata(meta *metav1.ObjectMeta, kind string) error {
	if kind != "Gateway" && kind != "Ingress" && kind != "Route" {
		meta.Name = kube.Or(meta.Name, meta.GenerateName)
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
	object, _ := kube.Decode[struct {
		Metadata map[string]json.RawMessage `json:"metadata"`
	}](doc) // on an error, err stands
	for _, field := range []string{"label", "annotation"} {
		values, _ := kube.Decode[map[string]json.RawMessage](object.Metadata[field+"s"])
		for _, key := range kube.SortedKeys(values) {
			value := string(values[key])
			if value[0] == '{' || value[0] == '[' {
				value = "a mapping or a list" // which may hold a private key
			}
			if value[0] != '"' && value != "null" {
				return fmt.Errorf("%s %q reads as %.40s, not as a string; put its value in quotes", field, key, value)
			}
		}
	}
	return err
}
