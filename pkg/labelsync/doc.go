// Package labelsync copies labels or annotations from a source object to a
// child, and keeps them in step without disturbing anyone else's keys.
//
// It has three parts:
//
//   - A [Policy] decides which keys are copied, and says which rule decided.
//   - A [Record] lists the keys that were copied. Store it on the child, in the
//     same write as the keys themselves.
//   - [Merge] takes the source, the child and the record, and returns the child's
//     new map, the new record and what changed.
//
// The package works on plain maps and needs only the standard library. It
// never changes its arguments, so maps from an informer's cache are safe to pass.
package labelsync
