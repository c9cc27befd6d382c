package engine

import (
	"bytes"
	"encoding/json"
	"reflect"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/maistra/ior-labelsync/internal/route"
)

// sameContent reports whether two versions of a Route, either of which may be
// nil, differ in nothing that a plan sets.
func sameContent(a, b *route.Route) bool {
	if a == nil || b == nil {
		return a == b
	}
	return labels.Equals(a.Labels, b.Labels) && labels.Equals(a.Annotations, b.Annotations) &&
		reflect.DeepEqual(a.OwnerReferences, b.OwnerReferences) && (bytes.Equal(a.Spec, b.Spec) || reflect.DeepEqual(specFields(a), specFields(b)))
}

// unstamped returns r without the version of its Gateway, which any write to the Gateway changes, even to its status.
func unstamped(r *route.Route) *route.Route {
	copied := *r
	copied.Labels = labels.Merge(r.Labels, nil)
	delete(copied.Labels, route.GatewayVersionLabel)
	return &copied
}

func specFields(r *route.Route) (fields map[string]any) {
	_ = json.Unmarshal(r.Spec, &fields) // a spec that is no object has no fields
	return fields
}

// changedKeys returns the keys that are in one map only, or have different values.
func changedKeys[V any](a, b map[string]V) (keys []string) {
	for key := range a {
		if !sameAt(key, a, b) {
			keys = append(keys, key)
		}
	}
	for key := range b {
		if _, inA := a[key]; !inA {
			keys = append(keys, key)
		}
	}
	return keys
}

func sameAt[V any](key string, a, b map[string]V) bool {
	x, inA := a[key]
	y, inB := b[key]
	return inA == inB && reflect.DeepEqual(x, y)
}

// onlyRepeats reports whether every change from have to want was in sent already.
func onlyRepeats[V any](have, want, sent map[string]V) bool {
	for _, key := range changedKeys(have, want) {
		if !sameAt(key, want, sent) {
			return false
		}
	}
	return true
}

// changedTwice reports whether some key changes from first to second, and again in third.
func changedTwice[V any](first, second, third map[string]V) bool {
	for _, key := range changedKeys(first, second) {
		if !sameAt(key, second, third) {
			return true
		}
	}
	return false
}

// undoes reports whether change reverses part of someone else's edit. was is the Route before that edit, or nil if there
// was none. An edit to a field that change leaves alone is no conflict.
func undoes(change route.Change, was *route.Route) bool {
	if was == nil || change.Action != route.Update {
		return was != nil && change.Action == route.Create
	}
	theirs, ours := change.Before, change.After
	return changedTwice(was.Labels, theirs.Labels, ours.Labels) || changedTwice(was.Annotations, theirs.Annotations, ours.Annotations) ||
		changedTwice(specFields(was), specFields(theirs), specFields(ours))
}
