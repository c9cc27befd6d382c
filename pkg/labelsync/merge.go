package labelsync

import "sort"

// Op is what a merge did to a key.
type Op string

// The operations.
const (
	Added   Op = "added"
	Updated Op = "updated"
	Removed Op = "removed"
)

// Change is one difference between the target and the merged map.
type Change struct {
	Op  Op
	Key string
	// Old is empty for Added, and New is empty for Removed.
	Old, New string
}

// Result is the outcome of [Merge].
type Result struct {
	// Values is the child's new map. If Changes is empty it is the target
	// itself, so copy it before you modify it.
	Values map[string]string
	// Owned is the record to store with Values.
	Owned Record
	// Changes lists how Values differs from the target, by key.
	Changes []Change
	// Changed reports whether Values or Owned needs writing.
	Changed bool
}

// Merge brings target in line with source, given the keys that earlier merges
// copied:
//
//   - A source key that policy allows is set, and is owned from then on,
//     whoever put it on the target first.
//   - An owned key that the source dropped, or that policy no longer allows, is
//     removed.
//   - Any other key is someone else's, and stays.
//
// When there is nothing to change it does not allocate.
func Merge(source, target map[string]string, owned Record, policy *Policy) Result {
	if settled(source, target, owned, policy) {
		return Result{Values: target, Owned: owned}
	}

	var changes []Change
	copied := make([]string, 0, len(source))
	for key, value := range source {
		if !policy.Decide(key).Copy {
			continue
		}
		copied = append(copied, key)
		if old, ok := target[key]; !ok {
			changes = append(changes, Change{Op: Added, Key: key, New: value})
		} else if old != value {
			changes = append(changes, Change{Op: Updated, Key: key, Old: old, New: value})
		}
	}
	for _, key := range owned.Keys() {
		_, offered := source[key]
		if old, ok := target[key]; ok && (!offered || !policy.Decide(key).Copy) {
			changes = append(changes, Change{Op: Removed, Key: key, Old: old})
		}
	}
	sort.Slice(changes, func(i, j int) bool { return changes[i].Key < changes[j].Key })
	return Result{Values: apply(target, changes), Owned: NewRecord(copied...), Changes: changes, Changed: true}
}

// settled reports whether the owned keys are exactly the allowed source keys,
// and already have the source's values.
func settled(source, target map[string]string, owned Record, policy *Policy) bool {
	unmatched := 0
	for key := range source {
		if policy.Decide(key).Copy {
			unmatched++
		}
	}
	return owned.every(func(key string) bool {
		unmatched--
		want, offered := source[key]
		have, present := target[key]
		return offered && present && want == have && policy.Decide(key).Copy
	}) && unmatched == 0
}

func apply(target map[string]string, changes []Change) map[string]string {
	if len(changes) == 0 {
		return target
	}
	values := make(map[string]string, len(target)+len(changes))
	for key, value := range target {
		values[key] = value
	}
	for _, change := range changes {
		if change.Op == Removed {
			delete(values, change.Key)
		} else {
			values[change.Key] = change.New
		}
	}
	return values
}
