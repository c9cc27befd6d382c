package input

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"runtime"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/utils/integer"

	"github.com/maistra/ior-labelsync/cmd/ior/internal/gatewayapi"
	"github.com/maistra/ior-labelsync/internal/kube"
	"github.com/maistra/ior-labelsync/internal/scope"
)

// decoder sorts documents into Objects.
type decoder struct {
	Files
	objects   *Objects
	file      string
	rules     []configMap
	store     []*corev1.ConfigMap
	documents int
	metadata  metadataChecker
}

func keyOf(meta metav1.Object) key { return key{Namespace: meta.GetNamespace(), Name: meta.GetName()} }

// parsed is a document, and as much of its object as decoded before err.
type parsed struct {
	doc    []byte
	object kube.Document
	// items is for a List.
	items []json.RawMessage
	err   error
}

func parse(doc json.RawMessage) parsed {
	// An embedded Document would put its name in the errors.
	o, err := kube.Decode[struct {
		metav1.TypeMeta
		Metadata metav1.ObjectMeta `json:"metadata"`
		Spec     json.RawMessage   `json:"spec"`
		Status   json.RawMessage   `json:"status"`
		Items    []json.RawMessage `json:"items"`
	}](doc)
	return parsed{doc, kube.Document{TypeMeta: o.TypeMeta, ObjectMeta: o.Metadata, Spec: o.Spec, Status: o.Status}, o.Items, err}
}

func (d *decoder) document(doc []byte) error { return d.object(parse(doc), metav1.TypeMeta{}, 0) }

// maxListDepth bounds the work on Lists within Lists, each of which is decoded again.
const maxListDepth = 4

// object reads one document. The items of a typed list may lack a kind, and then have implied.
func (d *decoder) object(p parsed, implied metav1.TypeMeta, depth int) error {
	doc, object, decodeErr := p.doc, p.object, p.err
	head := object.TypeMeta
	if decodeErr != nil {
		// A fault in the metadata matters only if the kind does.
		var err error
		if head, err = kube.Decode[metav1.TypeMeta](doc); err != nil {
			return fmt.Errorf("not a Kubernetes object: %w", err)
		}
	}
	if object.Namespace == "" {
		object.Namespace = d.Namespace
	}
	if head == (metav1.TypeMeta{}) {
		head = implied
	}
	if head.Kind == "" || head.APIVersion == "" {
		return errors.New("not a Kubernetes object: it needs a kind and an apiVersion")
	}
	if d.documents++; d.documents > maxObjects {
		return fmt.Errorf("the input has more than %d objects", maxObjects)
	}
	if kind, isList := strings.CutSuffix(head.Kind, "List"); isList {
		if decodeErr != nil {
			return decodeErr
		}
		return d.list(p.items, metav1.TypeMeta{APIVersion: head.APIVersion, Kind: kind}, depth)
	}

	kind := head.GroupVersionKind().GroupKind()
	if ofMesh := scope.KindOf(kind); ofMesh != nil {
		if decodeErr != nil {
			return fmt.Errorf("%s %.260q: %w", head.Kind, object.Name, nameNonString(doc, decodeErr))
		}
		d.objects.inventory.AddManifest(ofMesh, p.object, d.file, d.Namespace)
		return nil
	}
	if note := unrendered[kind.String()]; note != "" {
		d.objects.skipUnrendered(note, d.file)
	}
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
	if (kind.Group == gatewayapi.Group || kind.Group == gatewayapi.ExperimentalGroup) && !d.objects.Scope.GatewayAPI {
		// Without its controller, a fault in such an object does not matter.
		if head.Kind == "Gateway" && d.objects.Scope.Contains(object.Namespace) {
			d.objects.skipped.Insert(keyOf(&object).String())
		}
		return nil
	}
	var err error
	if decodeErr != nil {
		err = nameNonString(doc, decodeErr)
	} else if err = d.metadata.check(&object.ObjectMeta, head.Kind); err == nil {
		if err = store(d.objects, &object); head.Kind == "Gateway" && object.UID != "" {
			return nil // it is from a cluster, and as there, a fault in it is a finding
		}
	}
	if err != nil {
		return fmt.Errorf("%s %.260q: %w", head.Kind, object.Name, err)
	}
	return nil
}

var plainWord = regexp.MustCompile(`^[A-Za-z][-A-Za-z0-9]*$`)

// noteMisspelt notes a skipped object that was probably meant to be read.
func (d *decoder) noteMisspelt(head metav1.TypeMeta) {
	kind := schema.FromAPIVersionAndKind(strings.TrimSpace(head.APIVersion), strings.Trim(head.Kind, " ."))
	// No API has a kind that is not a plain word.
	similar := strings.EqualFold(kind.Kind, "Gateway") || strings.EqualFold(kind.Kind, "List") || !plainWord.MatchString(head.Kind)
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
	// Items are parsed a batch at a time, which bounds the memory.
	batch := make([]parsed, integer.IntMin(len(items), 1024))
	for i := range items {
		if i%len(batch) == 0 {
			next := items[i:]
			workqueue.ParallelizeUntil(context.Background(), runtime.GOMAXPROCS(0), integer.IntMin(len(next), len(batch)), func(j int) {
				batch[j] = parse(next[j])
			})
		}
		if err := d.object(batch[i%len(batch)], implied, depth+1); err != nil {
			return fmt.Errorf("items[%d]: %w", i, err)
		}
	}
	return nil
}
