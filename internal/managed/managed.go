// Package managed reads and amends the managedFields of an object's metadata.
package managed

import (
	"encoding/json"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
)

// Fields is the metadata that one manager holds.
type Fields struct {
	Labels, Annotations sets.Set[string]
	Owners              sets.Set[types.UID]
}

// ByManager gathers the entries by manager name: one manager has several if it
// used several operations or API versions. An unreadable entry holds nothing.
func ByManager(entries []metav1.ManagedFieldsEntry) map[string]Fields {
	managers := map[string]Fields{}
	for _, entry := range entries {
		var parsed struct {
			Metadata struct {
				Labels      map[string]struct{} `json:"f:labels"`
				Annotations map[string]struct{} `json:"f:annotations"`
				Owners      map[string]struct{} `json:"f:ownerReferences"`
			} `json:"f:metadata"`
		}
		if json.Unmarshal(fieldsJSON(entry), &parsed) != nil {
			continue
		}
		fields, ok := managers[entry.Manager]
		if !ok {
			fields = Fields{sets.New[string](), sets.New[string](), sets.New[types.UID]()}
			managers[entry.Manager] = fields
		}
		fields.Labels.Insert(members(parsed.Metadata.Labels, "f:")...)
		fields.Annotations.Insert(members(parsed.Metadata.Annotations, "f:")...)
		for _, key := range members(parsed.Metadata.Owners, "k:") {
			var owner metav1.OwnerReference
			if json.Unmarshal([]byte(key), &owner) == nil {
				fields.Owners.Insert(owner.UID)
			}
		}
	}
	return managers
}

// fieldsJSON goes through a method, as later versions of FieldsV1 hide their bytes.
func fieldsJSON(entry metav1.ManagedFieldsEntry) []byte {
	if entry.FieldsV1 == nil {
		return nil
	}
	raw, _ := entry.FieldsV1.MarshalJSON() // nil does not parse
	return raw
}

func members(set map[string]struct{}, prefix string) []string {
	var names []string
	for member := range set {
		if name, ok := strings.CutPrefix(member, prefix); ok {
			names = append(names, name)
		}
	}
	return names
}

// ClaimLabels returns entries in which manager also holds the given labels. An
// update earns only the fields whose value it changes, so a label that already
// has the right value must be claimed this way.
func ClaimLabels(entries []metav1.ManagedFieldsEntry, manager, apiVersion string, labels []string) []metav1.ManagedFieldsEntry {
	ours := metav1.ManagedFieldsEntry{
		Manager: manager, Operation: metav1.ManagedFieldsOperationUpdate, APIVersion: apiVersion, FieldsType: "FieldsV1",
	}
	fields := map[string]any{}
	var claimed []metav1.ManagedFieldsEntry
	for _, entry := range entries {
		if entry.Manager != manager || entry.Operation != ours.Operation || entry.Subresource != "" {
			claimed = append(claimed, entry)
		} else if ours.Time = entry.Time; json.Unmarshal(fieldsJSON(entry), &fields) != nil || fields == nil {
			fields = map[string]any{} // an unreadable entry holds nothing
		}
	}
	for _, label := range labels {
		_ = unstructured.SetNestedMap(fields, map[string]any{}, "f:metadata", "f:labels", "f:"+label) // likewise
	}
	raw, _ := json.Marshal(fields) // maps of maps always encode
	ours.FieldsV1 = &metav1.FieldsV1{}
	_ = ours.FieldsV1.UnmarshalJSON(raw) // it only copies
	return append(claimed, ours)
}

// LastWriter names the manager other than self that wrote the object last, or
// returns "". Writes to status do not count.
func LastWriter(entries []metav1.ManagedFieldsEntry, self string) string {
	var last metav1.ManagedFieldsEntry
	for _, entry := range entries {
		if entry.Manager != self && entry.Subresource == "" && !entry.Time.Before(last.Time) {
			last = entry
		}
	}
	return last.Manager
}
