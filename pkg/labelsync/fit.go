package labelsync

import "sort"

// maxAnnotationBytes is the API server's limit on the keys and values of one
// object's annotations, taken together.
const maxAnnotationBytes = 256 << 10

func sizeOf(annotations map[string]string) (size int) {
	for key, value := range annotations {
		size += len(key) + len(value)
	}
	return size
}

// growth is a step that needs room: it records a label, or sets an annotation.
type growth struct {
	key string
	// record is the annotation whose record must hold key.
	record string
	// bytes is what the step adds, with a separator if key is new to its record.
	bytes    int
	recorded bool
}

// rank puts first what frees room, then the labels' record, then the rest.
func (g growth) rank() int {
	switch {
	case g.bytes <= 0:
		return 0
	case g.record == CopiedLabelsAnnotation:
		return 1
	default:
		return 2
	}
}

// fit returns the child's annotations when the whole merge would pass the
// limit. It makes every removal, and then as many of the other changes as there
// is room for, smallest first. An annotation that cannot be updated keeps its
// old value, because that may be an allowlist.
func fit(current map[string]string, merged Result, ownedAnnotations, labels, ownedLabels Record, warn *warnings) map[string]string {
	next := copyOf(current)
	for _, change := range merged.Changes {
		if change.Op == Removed {
			delete(next, change.Key)
		}
	}

	records := map[string][]string{CopiedLabelsAnnotation: nil, CopiedAnnotationsAnnotation: nil}
	var steps []growth
	for _, r := range []struct {
		name          string
		before, after Record
	}{{CopiedLabelsAnnotation, ownedLabels, labels}, {CopiedAnnotationsAnnotation, ownedAnnotations, merged.Owned}} {
		before := map[string]bool{}
		for _, key := range r.before.Keys() {
			before[key] = true
		}
		for _, key := range r.after.Keys() {
			step := growth{key: key, record: r.name, recorded: before[key]}
			if step.recorded {
				records[r.name] = append(records[r.name], key)
			} else {
				step.bytes = len(key) + len(separator)
			}
			if r.name == CopiedAnnotationsAnnotation {
				step.bytes += entrySize(merged.Values, key) - entrySize(current, key)
			}
			steps = append(steps, step)
		}
		next[r.name] = NewRecord(records[r.name]...).String()
	}
	sort.SliceStable(steps, func(i, j int) bool {
		a, b := steps[i], steps[j]
		return a.rank() < b.rank() || a.rank() == b.rank() && a.bytes < b.bytes
	})

	room := maxAnnotationBytes - sizeOf(next)
	skipped := map[string][]string{}
	for _, step := range steps {
		if !step.recorded && len(records[step.record]) == 0 {
			step.bytes -= len(separator)
		}
		if free := step.recorded && step.bytes <= 0; !free && step.bytes > room {
			skipped[step.record] = append(skipped[step.record], step.key)
			continue
		}
		room -= step.bytes
		if !step.recorded {
			records[step.record] = append(records[step.record], step.key)
		}
		if step.record == CopiedAnnotationsAnnotation {
			next[step.key] = merged.Values[step.key]
		}
	}
	for name, keys := range records {
		next[name] = NewRecord(keys...).String()
		if room < 0 && len(keys) == 0 {
			delete(next, name) // there is no room even for its name
		}
	}

	const cause = "the child's annotations would pass 256 KiB, so "
	warn.addKeys(cause+"labels are copied but not recorded, and will stay if the parent drops them", skipped[CopiedLabelsAnnotation])
	warn.addKeys(cause+"annotations are not added or updated", skipped[CopiedAnnotationsAnnotation])
	return next
}

func entrySize(annotations map[string]string, key string) int {
	if value, ok := annotations[key]; ok {
		return len(key) + len(value)
	}
	return 0
}
