package route

import (
	"encoding/json"

	"golang.org/x/exp/maps"
	"golang.org/x/exp/slices"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/maistra/ior-labelsync/internal/kube"
)

// SpecEditor changes a Route's spec field by field, so that the fields that are
// newer than our copy of OpenShift's types survive. A path names a field, or a
// field within a field.
type SpecEditor struct {
	raw     json.RawMessage
	fields  map[string]any
	changed bool
}

// EditSpec starts from raw, which it does not modify.
func EditSpec(raw json.RawMessage) *SpecEditor {
	e := &SpecEditor{raw: raw}
	if err := utiljson.Unmarshal(raw, &e.fields); err != nil || e.fields == nil {
		e.fields = map[string]any{}
	}
	return e
}

// JSON returns the spec. If nothing was changed, that is the original text.
func (e *SpecEditor) JSON() json.RawMessage {
	if !e.changed {
		return e.raw
	}
	raw, _ := json.Marshal(e.fields) // it holds nothing but decoded JSON, strings and numbers
	return raw
}

// Fields returns, in order, the names of the fields under path that are not empty.
func (e *SpecEditor) Fields(path ...string) []string {
	value, _, _ := unstructured.NestedFieldNoCopy(e.fields, path...)
	fields, _ := value.(map[string]any)
	return kube.Filter(kube.SortedKeys(fields), func(name string) bool { return !isEmpty(fields[name]) })
}

// Has reports whether the spec has a field of this name that is not empty.
func (e *SpecEditor) Has(field string) bool { return !isEmpty(e.fields[field]) }

func isEmpty(value any) bool {
	switch value := value.(type) {
	case map[string]any:
		return !slices.ContainsFunc(maps.Values(value), func(inner any) bool { return !isEmpty(inner) })
	case []any:
		return len(value) == 0
	}
	return value == nil || value == ""
}

// SetString sets a field.
func (e *SpecEditor) SetString(value string, path ...string) { e.set(value, path) }

// SetNumber sets a field.
func (e *SpecEditor) SetNumber(value int32, path ...string) { e.set(int64(value), path) }

// SetJSON sets a field of the spec itself, which must not have it yet.
func (e *SpecEditor) SetJSON(value json.RawMessage, field string) {
	e.fields[field], e.changed = value, true
}

func (e *SpecEditor) set(value any, path []string) {
	if old, _, _ := unstructured.NestedFieldNoCopy(e.fields, path...); old == value {
		return
	}
	if _, isMap := e.fields[path[0]].(map[string]any); !isMap {
		delete(e.fields, path[0])
	}
	_ = unstructured.SetNestedField(e.fields, value, path...) // the parent is now a map or absent
	e.changed = true
}

// Remove removes a field.
func (e *SpecEditor) Remove(path ...string) {
	if old, _, _ := unstructured.NestedFieldNoCopy(e.fields, path...); old != nil {
		unstructured.RemoveNestedField(e.fields, path...)
		e.changed = true
	}
}
