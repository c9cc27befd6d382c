package policy

import "k8s.io/apimachinery/pkg/util/sets"

// Equal reports whether two policies have the same rules, in whatever order.
func (p Policy) Equal(other Policy) bool {
	return p.labelBlock.equal(other.labelBlock) && p.annotationBlock.equal(other.annotationBlock)
}

func (b Block) equal(other Block) bool {
	return b.rules().Disabled == other.rules().Disabled &&
		sets.New(b.Include...).Equal(sets.New(other.Include...)) && sets.New(b.Exclude...).Equal(sets.New(other.Exclude...))
}
