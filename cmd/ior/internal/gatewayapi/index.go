package gatewayapi

import (
	"reflect"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/maistra/ior-labelsync/internal/kube"
)

// Index finds what attaches to each Gateway. The zero value is empty. It is not safe for concurrent use.
type Index struct {
	byRef   map[ref]*Attachment
	byEntry kube.MultiMap[entry, *Attachment]
}

// entry is a way to find an Attachment: by a hostname alone, or by a parent and whether the Attachment is broad.
type entry struct {
	hostname string
	parent   ref
	broad    bool
}

func (a *Attachment) entries() (entries []entry) {
	for _, p := range a.parents {
		entries = append(entries, entry{parent: p.ref, broad: a.isBroad()})
	}
	for _, hostname := range a.hostnames {
		entries = append(entries, entry{hostname: hostname})
	}
	return entries
}

// Set records an Attachment, and returns the Gateways whose hosts that may change.
func (x *Index) Set(a *Attachment) []types.NamespacedName {
	gateways, _ := x.put(a.ref, a)
	return gateways
}

// put stores now under name, or removes the Attachment if now is nil. It returns the Gateways whose hosts that may
// change, and the only hosts that it may change, or nil for any.
func (x *Index) put(name ref, now *Attachment) (gateways []key, hosts []string) {
	old := x.byRef[name]
	if old != nil && now != nil && reflect.DeepEqual(old.content, now.content) {
		return nil, nil
	}
	isBroad := false
	if old != nil {
		delete(x.byRef, name)
		for _, e := range old.entries() {
			x.byEntry.Delete(e, old)
		}
		gateways, hosts, isBroad = x.gatewaysOf(old), append(hosts, old.hostnames...), old.isBroad()
	}
	if now != nil && len(now.parents) > 0 {
		if x.byRef == nil {
			x.byRef = map[ref]*Attachment{}
		}
		x.byRef[name] = now
		for _, e := range now.entries() {
			x.byEntry.Insert(e, now)
		}
		gateways, hosts, isBroad = append(gateways, x.gatewaysOf(now)...), append(hosts, now.hostnames...), isBroad || now.isBroad()
	}
	if isBroad {
		return gateways, nil
	}
	return gateways, hosts
}

// isBroad reports whether an Attachment can bear on a host that it does not name.
func (a *Attachment) isBroad() bool {
	return len(a.hostnames) == 0 || len(kube.Filter(a.hostnames, isExact)) < len(a.hostnames)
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
func (x *Index) Of(gateway key) []*Attachment { return x.forHosts(gateway, nil) }

// forHosts is Of, but unless hosts is nil it leaves out what bears on none of them, and may add other Gateways' Attachments.
func (x *Index) forHosts(gateway key, hosts sets.Set[string]) []*Attachment {
	all, parents := sets.New[*Attachment](), []ref{{Gateways, gateway}}
	add := func(e entry) { all.Insert(x.byEntry.Get(e).UnsortedList()...) }
	for a := range x.byEntry.Get(entry{parent: parents[0], broad: true}) {
		parents = append(parents, a.ref) // a ListenerSet is broad
	}
	for _, parent := range parents {
		if add(entry{parent: parent, broad: true}); hosts == nil {
			add(entry{parent: parent})
		}
	}
	for host := range hosts {
		add(entry{hostname: host})
	}
	return all.UnsortedList()
}
