package kube

import (
	"bytes"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/structured-merge-diff/v4/fieldpath"
)

// ancientChanges is the entry into which the API server merges the oldest ones,
// once there are more than ten. It no longer says who wrote what.
const ancientChanges = "ancient-changes"

// ManagedFields is the keys that one manager holds.
type ManagedFields struct{ Labels, Annotations sets.Set[string] }

// FieldsByManager gathers the entries by manager name: one manager has several if it
// used several operations or API versions. It leaves out ancient-changes.
func FieldsByManager(entries []metav1.ManagedFieldsEntry) map[string]ManagedFields {
	managers := map[string]ManagedFields{}
	for _, entry := range entries {
		if entry.Manager != ancientChanges {
			earlier, fields := managers[entry.Manager], setOf(entry)
			managers[entry.Manager] = ManagedFields{
				Labels:      earlier.Labels.Union(keysIn(fields, "labels")),
				Annotations: earlier.Annotations.Union(keysIn(fields, "annotations")),
			}
		}
	}
	return managers
}

// keysIn returns the keys that fields has in one of the maps of an object's metadata.
func keysIn(fields *fieldpath.Set, name string) sets.Set[string] {
	keys, prefix := sets.New[string](), fieldpath.MakePathOrDie("metadata", name) // strings always make a path
	fields.WithPrefix(prefix[0]).WithPrefix(prefix[1]).Iterate(func(path fieldpath.Path) {
		if key := path[0].FieldName; key != nil {
			keys.Insert(*key)
		}
	})
	return keys
}

// setOf returns the fields of an entry. An unreadable entry holds nothing.
func setOf(entry metav1.ManagedFieldsEntry) *fieldpath.Set {
	set := fieldpath.NewSet()
	if entry.FieldsV1 == nil {
		return set
	}
	raw, _ := entry.FieldsV1.MarshalJSON() // later versions of FieldsV1 hide their bytes; nil does not parse
	if set.FromJSON(bytes.NewReader(raw)) != nil {
		return fieldpath.NewSet()
	}
	return set
}

// ClaimLabels returns entries in which manager also holds the given labels. An update makes its manager
// the owner only of the fields whose value it changes, so a label that already has the right value is claimed this way.
func ClaimLabels(entries []metav1.ManagedFieldsEntry, manager, apiVersion string, labels []string) []metav1.ManagedFieldsEntry {
	ours := metav1.ManagedFieldsEntry{
		Manager: manager, Operation: metav1.ManagedFieldsOperationUpdate, APIVersion: apiVersion, FieldsType: "FieldsV1",
	}
	fields := fieldpath.NewSet()
	var claimed []metav1.ManagedFieldsEntry
	for _, entry := range entries {
		if entry.Manager != manager || entry.Operation != ours.Operation || entry.Subresource != "" {
			claimed = append(claimed, entry)
		} else {
			ours.Time, fields = entry.Time, fields.Union(setOf(entry))
		}
	}
	for _, label := range labels {
		fields.Insert(fieldpath.MakePathOrDie("metadata", "labels", label))
	}
	raw, _ := fields.ToJSON() // it writes to memory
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
