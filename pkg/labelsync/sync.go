package labelsync

import "fmt"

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
}

// Options choose the keys that a [Syncer] copies. The tracking keys of all
// [Tools] are added to each Tracking list, and the two record annotations are
// always reserved.
type Options struct {
	Labels, Annotations Rules
}

// Syncer is [Sync] with rules of your own. It is safe for concurrent use. The
// zero value has the default rules.
type Syncer struct {
	labels, annotations *Policy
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
	return &Syncer{labels: labels, annotations: annotations}, nil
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

// Sync brings the child's labels and annotations in step with the parent's, as
// [Merge] does, and stores the record of what it copied in the child's
// annotations. It copies every key but the tracking keys of [Tools] and the
// parent's own record. A child can follow only one parent.
//
// Sync gives the child new maps, and modifies none that it finds. The child
// itself does change, so make a deep copy of one that comes from a cache.
//
// Sync cannot fail, because a label may decide who can reach the child, and
// must not wait. It works around these problems, and gives a warning:
//
//   - A damaged record is replaced, and none of its keys is removed.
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
	ownedLabels := readRecord(current, CopiedLabelsAnnotation, labelPolicy, &warn)
	ownedAnnotations := readRecord(current, CopiedAnnotationsAnnotation, annotationPolicy, &warn)
	labels := Merge(recordable(parent.GetLabels(), "labels", &warn), child.GetLabels(), ownedLabels, labelPolicy)
	annotations := Merge(recordable(parent.GetAnnotations(), "annotations", &warn), current, ownedAnnotations, annotationPolicy)

	next := copyOf(annotations.Values)
	next[CopiedLabelsAnnotation], next[CopiedAnnotationsAnnotation] = labels.Owned.String(), annotations.Owned.String()
	if sizeOf(next) > maxAnnotationBytes {
		next = fit(current, annotations, ownedAnnotations, labels.Owned, ownedLabels, &warn)
	}

	result := SyncResult{Warnings: warn}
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
// record, and that must not remove the controller's own keys.
func readRecord(annotations map[string]string, name string, policy *Policy, warn *warnings) Record {
	record, err := ParseRecord(annotations[name])
	if err != nil {
		warn.add("annotation %s is replaced, and keys that the parent has dropped may stay: %v", name, err)
	}
	var keys []string
	for _, key := range record.Keys() {
		if policy.Decide(key).Rule != RuleReserved {
			keys = append(keys, key)
		}
	}
	return NewRecord(keys...)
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
