package fakeapi

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"

	jsonpatch "github.com/evanphx/json-patch"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/maistra/ior-labelsync/internal/kube"
)

func (a *API) answer(r *request) (io.ReadCloser, error) {
	if r.resource.Resource == "events" {
		return encode(corev1.Event{ObjectMeta: metav1.ObjectMeta{Namespace: r.namespace, Name: r.name}}, nil)
	}
	for kind, resource := range a.resources {
		if resource == r.resource {
			return a.answerFor(kind, r)
		}
		if r.resource == resource.GroupVersion().WithResource("") {
			return encode(metav1.TypeMeta{APIVersion: "v1", Kind: "APIResourceList"}, nil)
		}
	}
	return nil, apierrors.NewNotFound(schema.GroupResource{}, "")
}

// answerFor has only the verbs that the controllers have rights to.
func (a *API) answerFor(kind string, r *request) (io.ReadCloser, error) {
	if r.name != "" && r.verb != "create" && a.objects[r.key] == nil {
		return nil, apierrors.NewNotFound(r.resource.GroupResource(), r.name)
	}
	switch r.verb {
	case "get":
		return encode(a.objects[r.key], nil)
	case "list", "informer list":
		return encode(a.listOf(kind, r), nil)
	case "informer watch":
		return a.watch(r)
	case "create":
		return encode(a.create(r))
	case "update", "update-status":
		return encode(a.update(r))
	case "delete":
		return encode(metav1.Status{Status: metav1.StatusSuccess}, a.delete(r))
	}
	a.t.Errorf("the controllers have no right to %s", r)
	return nil, apierrors.NewMethodNotSupported(r.resource.GroupResource(), r.verb)
}

func describeEvent(r *request) string {
	var e corev1.Event
	if r.verb != "create" || json.Unmarshal(r.body, &e) != nil {
		return r.verb
	}
	return fmt.Sprintf("%s %s %s %s/%s", e.Type, e.Reason, e.InvolvedObject.Kind, e.Namespace, e.InvolvedObject.Name)
}

const metadataKind = "PartialObjectMetadata"

func (r *request) wantsMetadata() bool { return strings.Contains(r.Header.Get("Accept"), metadataKind) }

// view returns u in the form that r asks for.
func (r *request) view(u *unstructured.Unstructured) *unstructured.Unstructured {
	if !r.wantsMetadata() {
		return u
	}
	return &unstructured.Unstructured{Object: map[string]any{
		"apiVersion": metav1.SchemeGroupVersion.String(), "kind": metadataKind, "metadata": u.Object["metadata"],
	}}
}

func (a *API) listOf(kind string, r *request) *unstructured.UnstructuredList {
	list := &unstructured.UnstructuredList{}
	list.SetGroupVersionKind(r.resource.GroupVersion().WithKind(kind + "List"))
	if r.wantsMetadata() {
		list.SetGroupVersionKind(metav1.SchemeGroupVersion.WithKind(metadataKind + "List"))
	}
	list.SetResourceVersion(strconv.Itoa(a.version()))
	for _, u := range a.list(r.selection) {
		list.Items = append(list.Items, *r.view(u))
	}
	return list
}

// admit returns the object in r as it would be stored.
func (a *API) admit(r *request) (*unstructured.Unstructured, error) {
	sent := &unstructured.Unstructured{}
	if err := sent.UnmarshalJSON(r.body); err != nil {
		return nil, apierrors.NewBadRequest(err.Error())
	}
	u := a.stamp(r.key, sent)
	if a.webhook != nil {
		a.webhook(u)
	}
	return u, nil
}

func (a *API) create(r *request) (*unstructured.Unstructured, error) {
	if a.objects[r.key] != nil {
		return nil, apierrors.NewAlreadyExists(r.resource.GroupResource(), r.name)
	}
	u, err := a.admit(r)
	if err == nil {
		a.save(r.key, u)
	}
	return u, err
}

func conflict(r *request) error {
	return apierrors.NewConflict(r.resource.GroupResource(), r.name, errors.New("it has changed"))
}

func (a *API) update(r *request) (*unstructured.Unstructured, error) {
	old := a.objects[r.key]
	if r.Method == http.MethodPatch {
		if err := r.applyTo(old); err != nil {
			return nil, apierrors.NewBadRequest(err.Error())
		}
	}
	u, err := a.admit(r)
	if err != nil {
		return nil, err
	}
	if u.GetResourceVersion() != old.GetResourceVersion() {
		return nil, conflict(r)
	}
	// A write changes either the status or the rest.
	status := old.Object["status"]
	if r.verb == "update-status" {
		status, u = u.Object["status"], old.DeepCopy()
	}
	if u.Object["status"] = status; status == nil {
		delete(u.Object, "status")
	}
	// The writer earns the labels that it changes.
	for key, value := range u.GetLabels() {
		if was, had := old.GetLabels()[key]; len(u.GetManagedFields()) > 0 && (!had || was != value) {
			manager := r.URL.Query().Get("fieldManager")
			u.SetManagedFields(kube.ClaimLabels(u.GetManagedFields(), manager, u.GetAPIVersion(), []string{key}))
		}
	}
	// An update that changes nothing makes no new version.
	if !equality.Semantic.DeepEqual(u, old) {
		a.save(r.key, u)
	}
	return u, nil
}

// applyTo replaces r's body, which is a JSON patch, with what it makes of old.
func (r *request) applyTo(old *unstructured.Unstructured) error {
	patch, patchErr := jsonpatch.DecodePatch(r.body)
	doc, err := old.MarshalJSON()
	if err = errors.Join(patchErr, err); err == nil {
		r.body, err = patch.Apply(doc)
	}
	return err
}

// delete insists on a UID precondition.
func (a *API) delete(r *request) error {
	var options metav1.DeleteOptions
	if err := json.Unmarshal(r.body, &options); err != nil {
		return apierrors.NewBadRequest(err.Error())
	}
	old, p := a.objects[r.key], options.Preconditions
	if p == nil || p.UID == nil || *p.UID != old.GetUID() ||
		p.ResourceVersion != nil && *p.ResourceVersion != old.GetResourceVersion() {
		return conflict(r)
	}
	a.save(r.key, nil)
	return nil
}
