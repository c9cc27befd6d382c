package gatewayapi

import (
	"reflect"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/maistra/ior-labelsync/internal/kube"
)

// Index finds what attaches to each Gateway. The zero value is empty. It is not safe for concurrent use.
type Index struct {
	byRef    map[ref]*Attachment
	children kube.MultiMap[ref, *Attachment]
	// broad has those children that can bear on a host which they do not name.
	broad      kube.MultiMap[ref, *Attachment]
	byHostname kube.MultiMap[string, *Attachment]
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
		x.link(old, (*kube.MultiMap[ref, *Attachment]).Delete, x.byHostname.Delete)
		gateways, hosts, isBroad = x.gatewaysOf(old), append(hosts, old.hostnames...), old.isBroad()
	}
	if now != nil && len(now.parents) > 0 {
		if x.byRef == nil {
			x.byRef = map[ref]*Attachment{}
		}
		x.byRef[name] = now
		x.link(now, (*kube.MultiMap[ref, *Attachment]).Insert, x.byHostname.Insert)
		gateways, hosts, isBroad = append(gateways, x.gatewaysOf(now)...), append(hosts, now.hostnames...), isBroad || now.isBroad()
	}
	if isBroad {
		return gateways, nil
	}
	return gateways, hosts
}

// link inserts or deletes the entries of an Attachment.
func (x *Index) link(a *Attachment, byParent func(*kube.MultiMap[ref, *Attachment], ref, *Attachment), byHostname func(string, *Attachment)) {
	for _, p := range a.parents {
		if byParent(&x.children, p.ref, a); a.isBroad() {
			byParent(&x.broad, p.ref, a)
		}
	}
	for _, hostname := range a.hostnames {
		byHostname(hostname, a)
	}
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
func (x *Index) Of(gateway key) []*Attachment { return under(&x.children, gateway).UnsortedList() }

// forHosts returns the part of Of that bears on hosts, and perhaps some Attachments of other Gateways.
func (x *Index) forHosts(gateway key, hosts sets.Set[string]) []*Attachment {
	all := under(&x.broad, gateway)
	for host := range hosts {
		all.Insert(x.byHostname.Get(host).UnsortedList()...)
	}
	return all.UnsortedList()
}

func under(byParent *kube.MultiMap[ref, *Attachment], gateway key) sets.Set[*Attachment] {
	direct := byParent.Get(ref{Gateways, gateway})
	all := direct.Clone()
	for a := range direct {
		all.Insert(byParent.Get(a.ref).UnsortedList()...)
	}
	return all
}
