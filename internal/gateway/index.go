package gateway

import (
	"fmt"
	"sort"

	"golang.org/x/exp/maps"
	"golang.org/x/exp/slices"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/maistra/ior-labelsync/internal/kube"
)

// Index holds values by name, and finds them by the terms that they are filed under.
// The zero value is empty. It is not safe for concurrent use.
type Index[Name, Term comparable, Value any] struct {
	values map[Name]Value
	terms  map[Name][]Term
	names  kube.MultiMap[Term, Name]
}

// Put files a value under terms. It returns the terms that the name had before, and then the new ones.
func (x *Index[Name, Term, Value]) Put(name Name, value Value, terms []Term) []Term {
	if x.values == nil {
		x.values, x.terms = map[Name]Value{}, map[Name][]Term{}
	}
	before := x.Delete(name)
	x.values[name], x.terms[name] = value, terms
	for _, term := range terms {
		x.names.Insert(term, name)
	}
	return append(slices.Clip(before), terms...)
}

// Delete removes a value, and returns the terms that it had.
func (x *Index[Name, Term, Value]) Delete(name Name) []Term {
	terms := x.terms[name]
	for _, term := range terms {
		x.names.Delete(term, name)
	}
	delete(x.values, name)
	delete(x.terms, name)
	return terms
}

// Get returns the value that has a name, or the zero value.
func (x *Index[Name, Term, Value]) Get(name Name) Value { return x.values[name] }

// Names returns the names that are filed under a term, in no order.
func (x *Index[Name, Term, Value]) Names(term Term) []Name { return x.names.List(term) }

// Find returns the values that are filed under a term, in no order.
func (x *Index[Name, Term, Value]) Find(term Term) []Value { return kube.Map(x.Names(term), x.Get) }

// All returns every name, in no order.
func (x *Index[Name, Term, Value]) All() []Name { return maps.Keys(x.values) }

// labelIndex groups objects by their labels, or by their selector, and matches the groups against either.
type labelIndex struct {
	groupOf map[key]*group
	members kube.MultiMap[*group, key]
	groups  Index[string, pair, *group]
}

// group stands for the objects that have the same labels.
type group struct{ labels labels.Set }

// pair is a label. A group is filed under each of its labels, and once more under its rarest.
type pair struct {
	key, value string
	rarest     bool
}

// put gives an object its labels, or removes it if there are none. It returns the group that this
// has added and the group that it has removed, either of which may be nil.
func (x *labelIndex) put(name key, set labels.Set) (added, removed *group) {
	if old := x.groupOf[name]; old != nil {
		if labels.Equals(old.labels, set) {
			return nil, nil
		}
		delete(x.groupOf, name)
		if x.members.Delete(old, name); x.members.Get(old).Len() == 0 {
			x.groups.Delete(identity(old.labels))
			removed = old
		}
	}
	if len(set) == 0 {
		return nil, removed
	}
	id := identity(set)
	if x.groups.Get(id) == nil {
		added = &group{labels: set}
		pairs := x.rarestFirst(set)
		x.groups.Put(id, added, append(pairs, pair{pairs[0].key, pairs[0].value, true}))
	}
	if x.groupOf == nil {
		x.groupOf = map[key]*group{}
	}
	x.groupOf[name] = x.groups.Get(id)
	x.members.Insert(x.groupOf[name], name)
	return added, removed
}

// identity is unambiguous even for a selector that is not valid, which Istio's CRD accepts.
func identity(set labels.Set) string { return fmt.Sprintf("%q", map[string]string(set)) }

// rarestFirst sorts labels by how many groups have them. Searching by the rarest keeps the lists short.
func (x *labelIndex) rarestFirst(set labels.Set) []pair {
	pairs := kube.Map(maps.Keys(set), func(key string) pair { return pair{key: key, value: set[key]} })
	sort.Slice(pairs, func(i, j int) bool { return x.groups.names.Get(pairs[i]).Len() < x.groups.names.Get(pairs[j]).Len() })
	return pairs
}

// selectedBy returns the groups that have all the labels of a selector, which must not be empty.
func (x *labelIndex) selectedBy(selector labels.Set) []*group {
	return kube.Filter(x.groups.Find(x.rarestFirst(selector)[0]), func(g *group) bool { return selects(selector, g.labels) })
}

// selecting returns the groups whose labels, as a selector, match a set. The set must then have their rarest label.
func (x *labelIndex) selecting(set labels.Set) (found []*group) {
	for key, value := range set {
		found = append(found, x.groups.Find(pair{key, value, true})...)
	}
	return kube.Filter(found, func(g *group) bool { return selects(g.labels, set) })
}

func (x *labelIndex) membersOf(groups ...*group) (members []key) {
	for _, g := range groups {
		members = append(members, x.members.List(g)...)
	}
	return members
}

func selects(selector, set labels.Set) bool {
	return labels.ValidatedSetSelector(selector).Matches(set)
}
