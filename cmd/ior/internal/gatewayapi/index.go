package gatewayapi

import (
	"reflect"

	"k8s.io/apimachinery/pkg/types"

	"github.com/maistra/ior-labelsync/internal/kube"
)

// Index finds what attaches to each Gateway. The zero value is empty. It is not safe for concurrent use.
type Index struct {
	byRef    map[ref]*Attachment
	children kube.MultiMap[ref, *Attachment]
}

// Set records an Attachment, and returns the Gateways whose hosts that may change.
func (x *Index) Set(a *Attachment) []types.NamespacedName {
	if old := x.byRef[a.ref]; old != nil && reflect.DeepEqual(old.content, a.content) {
		return nil
	}
	before := x.delete(a.ref)
	if len(a.parents) == 0 {
		return before
	}
	if x.byRef == nil {
		x.byRef = map[ref]*Attachment{}
	}
	x.byRef[a.ref] = a
	for _, p := range a.parents {
		x.children.Insert(p.ref, a)
	}
	return append(before, x.gatewaysOf(a)...)
}

func (x *Index) delete(name ref) []key {
	a := x.byRef[name]
	if a == nil {
		return nil
	}
	delete(x.byRef, name)
	for _, p := range a.parents {
		x.children.Delete(p.ref, a)
	}
	return x.gatewaysOf(a)
}

func (x *Index) gatewaysOf(a *Attachment) (gateways []key) {
	for _, p := range a.parents {
		if p.api == Gateways {
			gateways = append(gateways, p.name)
		} else if set := x.byRef[p.ref]; set != nil {
			gateways = append(gateways, x.gatewaysOf(set)...)
		}
	}
	return gateways
}

// Of returns, in no order, what asks to attach to a Gateway or to one of its ListenerSets.
func (x *Index) Of(gateway key) []*Attachment {
	direct := x.children.Get(ref{Gateways, gateway})
	all := direct.Clone()
	for a := range direct {
		all.Insert(x.children.Get(a.ref).UnsortedList()...)
	}
	return all.UnsortedList()
}
