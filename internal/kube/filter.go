package kube

// Filter returns a new list of the items that are wanted. The Go that istiod builds with has no package slices.
func Filter[T any](items []T, wanted func(T) bool) (kept []T) {
	for _, item := range items {
		if wanted(item) {
			kept = append(kept, item)
		}
	}
	return kept
}
