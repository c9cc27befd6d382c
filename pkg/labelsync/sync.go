package labelsync

import (
	"fmt"
	"sort"
)

// The annotations in which [Sync] stores a child's two records.
const (
	CopiedLabelsAnnotation      = "maistra.io/copied-labels"
	CopiedAnnotationsAnnotation = "maistra.io/copied-annotations"
)

// Object is the part of metav1.Object that [Sync] uses. A pointer to any typed
// or unstructured Kubernetes object has these methods.
type Object interface {
	GetLabels() map[string]string
	SetLabels(map[string]string)
	GetAnnotations() map[string]string
	SetAnnotations(map[string]string)
}

// SyncResult is the outcome of [Sync].
type SyncResult struct {
	// Changed reports whether the child needs writing.
	Changed bool
	// Warnings say what could not be done, in words for a log or an Event.
	// They are no reason to hold back the write, and a retry does not cure them.
	Warnings []string
	// Conflicts are the parent's keys that were not copied, because someone else has given the child another value.
	Conflicts []Conflict
}

// Conflict is a key that the parent and the child disagree on. Once it is
// removed from the child, the next call copies the parent's.
type Conflict struct {
	// Field is "labels" or "annotations".
	Field, Key string
}

// Options choose the keys that a [Syncer] copies. The tracking keys of all
// [Tools] are added to each Tracking list, and the two record annotations are
// always reserved.
type Options struct {
	Labels, Annotations Rules
	// Overwrite gives the parent the last word: each key that it offers is set
	// and becomes a copy, whoever put it on the child.
	Overwrite bool
}

// Syncer is [Sync] with rules of your own. It is safe for concurrent use. The
// zero value has the default rules.
type Syncer struct {
	labels, annotations *Policy
	overwrite           bool
}

// The rules that every Syncer has.
var (
	builtinLabels      = MustCompile(Rules{Tracking: TrackingLabels()})
	builtinAnnotations = MustCompile(Rules{
		Reserved: []string{CopiedLabelsAnnotation, CopiedAnnotationsAnnotation},
		Tracking: TrackingAnnotations(),
	})
)

// NewSyncer checks options and compiles them. A bad pattern gives an error that
// wraps a [*PatternError].
func NewSyncer(options Options) (*Syncer, error) {
	labels, err := compileWith(options.Labels, builtinLabels)
	if err != nil {
		return nil, fmt.Errorf("labels: %w", err)
	}
	annotations, err := compileWith(options.Annotations, builtinAnnotations)
	if err != nil {
		return nil, fmt.Errorf("annotations: %w", err)
	}
	return &Syncer{labels: labels, annotations: annotations, overwrite: options.Overwrite}, nil
}

// compileWith adds the built-in patterns afterwards, so that they do not count
// towards MaxPatterns.
func compileWith(rules Rules, builtin *Policy) (*Policy, error) {
	policy, err := Compile(rules)
	if err != nil {
		return nil, err
	}
	policy.reserved = append(policy.reserved, builtin.reserved...)
	policy.tracking = append(policy.tracking, builtin.tracking...)
	return policy, nil
}

// Sync brings the child's labels and annotations in step with the parent's, and
// stores the record of what it copied in the child's annotations. It copies
// every key but the tracking keys of [Tools] and the parent's own record. A
// child can follow only one parent.
//
// A key that someone else put on the child is never overwritten or removed. If
// the parent has another value for it, the result lists a [Conflict]. At the
// first call on a child, the keys that equal the parent's become copies.
//
// Sync gives the child new maps, and modifies none that it finds. The child
// itself does change, so make a deep copy of one that comes from a cache.
//
// Sync cannot fail, because a label may decide who can reach the child, and
// must not wait. It works around these problems, and gives a warning:
//
//   - A damaged record is replaced, as at the first call.
//   - If the annotations would pass the API server's limit of 256 KiB, the
//     largest are not added or updated. If even the record has no room, labels
//     are copied without being recorded.
//   - A key that a record cannot hold, such as one with a comma, is not copied.
func Sync(parent, child Object) SyncResult {
	return new(Syncer).Sync(parent, child)
}

// Sync is [Sync] with the Syncer's rules. It never sets or removes a reserved key.
func (s *Syncer) Sync(parent, child Object) SyncResult {
	labelPolicy, annotationPolicy := s.labels, s.annotations
	if labelPolicy == nil {
		labelPolicy, annotationPolicy = builtinLabels, builtinAnnotations
	}

	var warn warnings
	current := child.GetAnnotations()
	ownedLabels, firstLabels := readRecord(current, CopiedLabelsAnnotation, labelPolicy, &warn)
	ownedAnnotations, firstAnnotations := readRecord(current, CopiedAnnotationsAnnotation, annotationPolicy, &warn)

	var result SyncResult
	merge := func(field string, source, target map[string]string, owned Record, first bool, policy *Policy) Result {
		source = recordable(source, field, &warn)
		if !s.overwrite {
			var conflicts []string
			source, conflicts = withoutForeign(source, target, owned, first, policy)
			for _, key := range conflicts {
				result.Conflicts = append(result.Conflicts, Conflict{Field: field, Key: key})
			}
		}
		return Merge(source, target, owned, policy)
	}
	labels := merge("labels", parent.GetLabels(), child.GetLabels(), ownedLabels, firstLabels, labelPolicy)
	annotations := merge("annotations", parent.GetAnnotations(), current, ownedAnnotations, firstAnnotations, annotationPolicy)

	next := copyOf(annotations.Values)
	next[CopiedLabelsAnnotation], next[CopiedAnnotationsAnnotation] = labels.Owned.String(), annotations.Owned.String()
	if sizeOf(next) > maxAnnotationBytes {
		next = fit(current, annotations, ownedAnnotations, labels.Owned, ownedLabels, &warn)
	}

	result.Warnings = warn
	if len(labels.Changes) > 0 {
		child.SetLabels(labels.Values)
		result.Changed = true
	}
	if !sameMap(current, next) {
		child.SetAnnotations(next)
		result.Changed = true
	}
	return result
}

// withoutForeign returns source less the keys that are someone else's on target,
// and, in order, those of them whose values differ.
func withoutForeign(source, target map[string]string, owned Record, first bool, policy *Policy) (_ map[string]string, conflicts []string) {
	copies := map[string]bool{}
	for _, key := range owned.Keys() {
		copies[key] = true
	}
	offered := make(map[string]string, len(source))
	for key, value := range source {
		switch have, present := target[key]; {
		case !present, copies[key], first && have == value:
			offered[key] = value
		case have != value && policy.Decide(key).Copy:
			conflicts = append(conflicts, key)
		}
	}
	sort.Strings(conflicts)
	return offered, conflicts
}

type warnings []string

func (w *warnings) add(format string, args ...any) { *w = append(*w, fmt.Sprintf(format, args...)) }

// addKeys warns of keys, if there are any. It names only one, to keep an Event short.
func (w *warnings) addKeys(problem string, keys []string) {
	if len(keys) == 0 {
		return
	}
	first := keys[0]
	for _, key := range keys {
		if key < first {
			first = key
		}
	}
	if len(keys) == 1 {
		w.add("%s: %.*q", problem, MaxPatternLength, first)
	} else {
		w.add("%s: %.*q and %d more", problem, MaxPatternLength, first, len(keys)-1)
	}
}

// readRecord leaves out reserved keys. Whoever may edit the child may edit its
// record, and that must not remove the controller's own keys. first is set if
// the child has no record that can be read.
func readRecord(annotations map[string]string, name string, policy *Policy, warn *warnings) (_ Record, first bool) {
	text, present := annotations[name]
	record, err := ParseRecord(text)
	if err != nil {
		warn.add("annotation %s is replaced, and keys that the parent has dropped may stay: %v", name, err)
	}
	var keys []string
	for _, key := range record.Keys() {
		if policy.Decide(key).Rule != RuleReserved {
			keys = append(keys, key)
		}
	}
	return NewRecord(keys...), !present || err != nil
}

// recordable returns source without the keys that would damage a record. The
// API server does not check the keys of metadata that is embedded in a spec.
func recordable(source map[string]string, kind string, warn *warnings) map[string]string {
	var invalid []string
	for key := range source {
		if !isKey(key) {
			invalid = append(invalid, key)
		}
	}
	if len(invalid) == 0 {
		return source
	}
	warn.addKeys(kind+" with invalid keys are not copied", invalid)
	valid := copyOf(source)
	for _, key := range invalid {
		delete(valid, key)
	}
	return valid
}

func copyOf(m map[string]string) map[string]string {
	copied := make(map[string]string, len(m))
	for key, value := range m {
		copied[key] = value
	}
	return copied
}

func sameMap(a, b map[string]string) bool {
	for key, value := range a {
		if other, ok := b[key]; !ok || other != value {
			return false
		}
	}
	return len(a) == len(b)
}
