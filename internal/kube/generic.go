package kube

import (
	"golang.org/x/exp/maps"
	"golang.org/x/exp/slices"
	"k8s.io/apimachinery/pkg/util/sets"
)

// This file has the few loops that the packages slices and maps lack in the Go that istiod builds with.

// Filter returns a new list of the items that are wanted.
func Filter[T any](items []T, wanted func(T) bool) (kept []T) {
	for _, item := range items {
		if wanted(item) {
			kept = append(kept, item)
		}
	}
	return kept
}

// Map returns what convert makes of each item. It returns nil for no items.
func Map[T, U any](items []T, convert func(T) U) (converted []U) {
	for _, item := range items {
		converted = append(converted, convert(item))
	}
	return converted
}

// Find returns the first item that is wanted.
func Find[T any](items []T, wanted func(T) bool) (first T, found bool) {
	if i := slices.IndexFunc(items, wanted); i >= 0 {
		return items[i], true
	}
	return first, false
}

// SortedKeys returns a map's keys in order.
func SortedKeys[K ~string, V any](m map[K]V) []K {
	keys := maps.Keys(m)
	slices.Sort(keys)
	return keys
}

// Or returns the first value that is not empty, if there is one.
func Or[T comparable](values ...T) T {
	var zero T
	first, _ := Find(values, func(value T) bool { return value != zero })
	return first
}

// Pick returns a new map of the entries whose keys are wanted, or nil if there are none.
func Pick(values map[string]string, wanted func(key string) bool) (picked map[string]string) {
	for key, value := range values {
		if !wanted(key) {
			continue
		}
		if picked == nil {
			picked = map[string]string{}
		}
		picked[key] = value
	}
	return picked
}

// Omit is Pick for all but some keys.
func Omit(values map[string]string, keys ...string) map[string]string {
	omitted := sets.New(keys...)
	return Pick(values, func(key string) bool { return !omitted.Has(key) })
}

// Distinct returns a new list with the first of each item.
func Distinct[T comparable](items []T) []T {
	seen := sets.New[T]()
	return Filter(items, func(item T) bool {
		first := !seen.Has(item)
		seen.Insert(item)
		return first
	})
}
