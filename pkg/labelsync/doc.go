// Package labelsync copies labels and annotations from a parent object to its
// child, and keeps them in step without disturbing anyone else's keys.
//
// Most operators need only [Sync], or a [Syncer] to choose the keys. Both take
// any Kubernetes object, and withhold the keys by which deployment [Tools] such
// as Argo CD would take the child for their own.
//
// They are built from three parts, which work on plain maps:
//
//   - A [Policy] decides which keys are copied, and says which rule decided.
//   - A [Record] lists the keys that were copied. Store it on the child, in the
//     same write as the keys themselves.
//   - [Merge] takes the source, the child and the record, and returns the child's
//     new map, the new record and what changed.
//
// The package needs only the standard library. It never changes a map that it
// is given, so maps from an informer's cache are safe to pass.
package labelsync
