package input

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/maistra/ior-labelsync/cmd/ior/internal/gatewayapi"
	"github.com/maistra/ior-labelsync/internal/kube"
	"github.com/maistra/ior-labelsync/internal/route"
	"github.com/maistra/ior-labelsync/internal/scope"
)

// decoder sorts documents into Objects.
type decoder struct {
	Files
	objects *Objects
	reader  *kube.YAMLReader
	// file is the input that is being read, and folder the one among Paths that it was found in, if any.
	file, folder string
	// readByName is set once an input has been read that is not in a folder.
	readByName bool
	documents  int

	rules   []configMap
	store   []*corev1.ConfigMap
	digests map[string]Digest
}

var (
	errNoObject = errors.New("not a Kubernetes object")
	errTooMany  = fmt.Errorf("the input has more than %d objects", maxObjects)
)

func keyOf(meta metav1.Object) key { return key{Namespace: meta.GetNamespace(), Name: meta.GetName()} }

// envelope has the fields of an object, and of a List. An embedded kube.Document would put its name in the errors.
type envelope struct {
	metav1.TypeMeta
	Metadata metav1.ObjectMeta `json:"metadata"`
	Spec     json.RawMessage   `json:"spec"`
	Status   json.RawMessage   `json:"status"`
	Items    []json.RawMessage `json:"items"`
}

func (d *decoder) document(doc []byte) error { return d.object(doc, metav1.TypeMeta{}, 0) }

// maxListDepth bounds the work on Lists within Lists, each of which is decoded again.
const maxListDepth = 4

// object reads one document. The items of a typed list may lack a kind, and then have implied.
func (d *decoder) object(doc []byte, implied metav1.TypeMeta, depth int) error {
	// A fault in the metadata matters only if the kind does.
	decoded, decodeErr := kube.Decode[envelope](doc)
	object := kube.Document{TypeMeta: decoded.TypeMeta, ObjectMeta: decoded.Metadata, Spec: decoded.Spec, Status: decoded.Status}
	if object.TypeMeta == (metav1.TypeMeta{}) && (decodeErr == nil || doc[0] == '{') {
		object.TypeMeta = implied
	}
	head := object.TypeMeta
	switch {
	case head.Kind != "" && head.APIVersion != "":
	case head != metav1.TypeMeta{} && object.Name != "":
		return fmt.Errorf("%.260q is not a Kubernetes object: it needs a kind and an apiVersion", object.Name)
	default:
		return fmt.Errorf("%w: it needs a kind and an apiVersion", errNoObject)
	}
	if d.documents++; d.documents > maxObjects {
		return errTooMany
	}
	asWritten := object
	noNamespace := object.Namespace == "" && d.Namespace == ""
	if object.Namespace == "" {
		object.Namespace = d.defaultNamespace()
	}
	if kind, isList := strings.CutSuffix(head.Kind, "List"); isList {
		if decodeErr != nil {
			return decodeErr
		}
		return d.list(decoded.Items, metav1.TypeMeta{APIVersion: head.APIVersion, Kind: kind}, depth)
	}

	kind := head.GroupVersionKind().GroupKind()
	if ofMesh := scope.KindOf(kind); ofMesh != nil {
		if decodeErr != nil {
			return fmt.Errorf("%s %.260q: %w", head.Kind, object.Name, nameNonString(doc, decodeErr))
		}
		d.objects.inventory.AddManifest(ofMesh, asWritten, d.file, d.defaultNamespace())
		return nil
	}
	d.track(Object{kind, keyOf(&object)}, doc, noNamespace)
	d.objects.traffic.keepManifest(kind, object)
	if kind == (schema.GroupKind{Kind: "Secret"}) {
		addSecret(d.objects, keyOf(&object), doc)
		return nil
	}
	if kind == (schema.GroupKind{Kind: "ConfigMap"}) {
		return d.addConfigMap(object.Name, doc)
	}
	store := kinds[kind.String()]
	if store == nil {
		d.noteMisspelt(head)
		return nil
	}
	if (kind.Group == gatewayapi.Group || kind.Group == gatewayapi.ExperimentalGroup) && !d.objects.Scope.Runs(route.GatewayAPI) {
		// Without its controller, a fault in such an object does not matter.
		if head.Kind == "Gateway" && d.objects.Scope.Contains(object.Namespace) {
			d.objects.skipped.Insert(keyOf(&object).String())
		}
		return nil
	}
	var err error
	if decodeErr != nil {
		err = nameNonString(doc, decodeErr)
	} else if err = checkMetadata(&object.ObjectMeta, head.Kind); err == nil {
		if err = store(d.objects, &object); head.Kind == "Gateway" && object.UID != "" {
			return nil // it is from a cluster, and as there, a fault in it is a finding
		}
	}
	if err != nil {
		return fmt.Errorf("%s %.260q: %w", head.Kind, object.Name, err)
	}
	return nil
}

func (d *decoder) defaultNamespace() string {
	if d.Namespace == "" {
		return metav1.NamespaceDefault
	}
	return d.Namespace
}

var plainWord = regexp.MustCompile(`^[A-Za-z][-A-Za-z0-9]*$`)

// noteMisspelt notes a skipped object that was probably meant to be read.
func (d *decoder) noteMisspelt(head metav1.TypeMeta) {
	kind := schema.FromAPIVersionAndKind(strings.TrimSpace(head.APIVersion), strings.Trim(head.Kind, " ."))
	// No API has a kind that is not a plain word.
	similar := strings.EqualFold(kind.Kind, "Gateway") || strings.EqualFold(kind.Kind, "List") ||
		strings.EqualFold(kind.Kind, "ConfigMap") || !plainWord.MatchString(head.Kind)
	for known := range kinds {
		similar = similar || strings.EqualFold(known, kind.GroupKind().String())
	}
	if similar {
		d.objects.note("kind %.64q of apiVersion %.64q in %s is unknown, and was skipped; check the spelling", head.Kind, head.APIVersion, d.file)
	}
}

func (d *decoder) list(items []json.RawMessage, implied metav1.TypeMeta, depth int) error {
	if depth == maxListDepth {
		return fmt.Errorf("there are more than %d Lists within each other", maxListDepth)
	}
	for i, item := range items {
		if err := d.object(item, implied, depth+1); err != nil {
			return fmt.Errorf("items[%d]: %w", i, err)
		}
	}
	return nil
}
