package gatewayapi

import (
	"errors"
	"reflect"
	"strings"
	"time"

	"golang.org/x/exp/slices"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/maistra/ior-labelsync/internal/gateway"
	"github.com/maistra/ior-labelsync/internal/kube"
)

// Attachment is a route of any kind, or a ListenerSet. Nothing modifies one.
type Attachment struct {
	metav1.TypeMeta
	metav1.ObjectMeta
	content
}

// content is all of an Attachment that bears on hosts.
type content struct {
	object  Object
	created time.Time
	parents []parent
	// noStatus is set if no controller has said anything of it.
	noStatus bool

	// hostnames and redirects are a route's. redirects is set if it leads every request to HTTPS.
	hostnames []string
	redirects bool
	// listeners are a ListenerSet's.
	listeners []listenerSpec
}

// parent is a Gateway or a ListenerSet that an Attachment asks for, or some of its listeners.
type parent struct {
	Object
	section string
	port    uint32
	// verdict is the parent's answer, from the Attachment's status.
	verdict verdict
}

type parentRef struct {
	groupKind
	Namespace   string `json:"namespace"`
	Name        string `json:"name"`
	SectionName string `json:"sectionName"`
	Port        uint32 `json:"port"`
}

// resolve returns a parent with no API if it is of a kind that has no listeners, such as a Service.
func (r parentRef) resolve(namespace string) parent {
	api, _ := kube.Find([]*kube.API{Gateways, listenerSets, xListenerSets}, r.is)
	name := key{Namespace: kube.Or(r.Namespace, namespace), Name: r.Name}
	return parent{Object: Object{api, name}, section: r.SectionName, port: r.Port}
}

// DecodeAttachment reads an object of one of Attachments. On an error it also returns what it could read.
func DecodeAttachment(api *kube.API, d *kube.Document) (*Attachment, error) {
	a := &Attachment{
		ObjectMeta: metav1.ObjectMeta{Namespace: d.Namespace, Name: d.Name, ResourceVersion: d.ResourceVersion},
		content:    content{object: Object{api, kube.KeyOf(d)}, created: d.CreationTimestamp.Time},
	}
	if a.created.IsZero() {
		// It is in a file, and will be younger than whatever a cluster has.
		a.created = time.Date(9999, time.January, 1, 0, 0, 0, 0, time.UTC)
	}
	if isListenerSet(api) {
		return a, a.readListenerSet(d)
	}
	return a, a.readRoute(d)
}

func (c *content) readListenerSet(d *kube.Document) error {
	spec, specErr := gateway.DecodeField[struct {
		ParentRef parentRef      `json:"parentRef"`
		Listeners []listenerSpec `json:"listeners"`
	}]("spec", d.Spec)
	status, statusErr := completeListeners(spec.Listeners, c.object, d)

	c.listeners, c.noStatus = spec.Listeners, len(status) == 0
	if p := spec.ParentRef.resolve(d.Namespace); p.API == Gateways {
		p.verdict = status.acceptance(c.object, d.Generation)
		c.parents = []parent{p}
	}
	return errors.Join(specErr, statusErr)
}

func (c *content) readRoute(d *kube.Document) error {
	spec, specErr := gateway.DecodeField[struct {
		Hostnames  []string    `json:"hostnames"`
		ParentRefs []parentRef `json:"parentRefs"`
		Rules      []rule      `json:"rules"`
	}]("spec", d.Spec)
	status, statusErr := gateway.DecodeField[struct {
		Parents []struct {
			ParentRef  parentRef  `json:"parentRef"`
			Conditions conditions `json:"conditions"`
		} `json:"parents"`
	}]("status", d.Status)

	c.noStatus = len(status.Parents) == 0
	c.hostnames, c.redirects = kube.Map(spec.Hostnames, strings.ToLower), slices.ContainsFunc(spec.Rules, rule.redirectsAll)
	answers := map[parent]conditions{}
	for _, entry := range status.Parents {
		p := entry.ParentRef.resolve(d.Namespace)
		answers[p] = append(answers[p], entry.Conditions...)
	}
	for _, r := range spec.ParentRefs {
		if p := r.resolve(d.Namespace); p.API != nil {
			p.verdict = answers[p].acceptance(c.object, d.Generation)
			c.parents = append(c.parents, p)
		}
	}
	return errors.Join(specErr, statusErr)
}

// rule has what shows that an HTTPRoute's rule is a redirect.
type rule struct {
	Matches []struct {
		Path struct {
			Type  string `json:"type"`
			Value string `json:"value"`
		} `json:"path"`
		Headers     []struct{} `json:"headers"`
		QueryParams []struct{} `json:"queryParams"`
		// Method is a string in an HTTPRoute, and a mapping in a GRPCRoute.
		Method *runtime.RawExtension `json:"method"`
	} `json:"matches"`
	Filters []struct {
		RequestRedirect struct {
			Scheme   string    `json:"scheme"`
			Hostname string    `json:"hostname"`
			Path     *struct{} `json:"path"`
		} `json:"requestRedirect"`
	} `json:"filters"`
}

// redirectsAll reports whether the rule does what a router's Redirect would: it
// leads every request to HTTPS, and changes no host and no path.
func (r rule) redirectsAll() bool {
	matchesAll, redirects := len(r.Matches) == 0, false
	for _, m := range r.Matches {
		everyPath := kube.Or(m.Path.Type, "PathPrefix") == "PathPrefix" && kube.Or(m.Path.Value, "/") == "/"
		matchesAll = matchesAll || everyPath && len(m.Headers)+len(m.QueryParams) == 0 && m.Method == nil
	}
	for _, filter := range r.Filters {
		to := filter.RequestRedirect
		redirects = redirects || to.Scheme == "https" && to.Hostname == "" && to.Path == nil
	}
	return matchesAll && redirects
}

// DeepCopyObject lets an informer hold an Attachment.
func (a *Attachment) DeepCopyObject() runtime.Object {
	copied := *a
	a.DeepCopyInto(&copied.ObjectMeta)
	return &copied
}

// precedes is Gateway API's order for conflicts.
func (a *Attachment) precedes(b *Attachment) bool {
	if !a.created.Equal(b.created) {
		return a.created.Before(b.created)
	}
	return a.object.Name.String()+" "+a.object.API.Kind < b.object.Name.String()+" "+b.object.API.Kind
}

// isBroad reports whether an Attachment can bear on a host that it does not name. Every ListenerSet can.
func (a *Attachment) isBroad() bool {
	return len(a.hostnames) == 0 || slices.ContainsFunc(a.hostnames, isWildcard)
}

// Index finds what attaches to each Gateway. The zero value is empty. It is not safe for concurrent use.
type Index struct {
	attachments gateway.Index[Object, term, *Attachment]
}

// term is a way to find an Attachment: by a hostname alone, or by a parent and whether the Attachment is broad.
type term struct {
	hostname string
	parent   Object
	broad    bool
}

// Set records an Attachment.
func (x *Index) Set(a *Attachment) { x.put(a.object, a) }

// put stores now under name, or removes the Attachment if now is nil. It returns the Gateways that the change
// bears on, and which of their hosts, or nil if it may bear on any.
func (x *Index) put(name Object, now *Attachment) (gateways []key, hosts []string) {
	if old := x.attachments.Get(name); old != nil && now != nil && reflect.DeepEqual(old.content, now.content) {
		return nil, nil
	}
	touched := x.attachments.Delete(name)
	if now != nil && len(now.parents) > 0 {
		byParent := kube.Map(now.parents, func(p parent) term { return term{parent: p.Object, broad: now.isBroad()} })
		byHostname := kube.Map(now.hostnames, func(hostname string) term { return term{hostname: hostname} })
		touched = append(touched, x.attachments.Put(name, now, append(byParent, byHostname...))...)
	}
	for _, t := range touched {
		if t.parent.API == nil {
			hosts = append(hosts, t.hostname)
		} else if t.parent.API == Gateways {
			gateways = append(gateways, t.parent.Name)
		} else if set := x.attachments.Get(t.parent); set != nil {
			gateways = append(gateways, set.parents[0].Name)
		}
	}
	if slices.ContainsFunc(touched, func(t term) bool { return t.broad }) {
		return gateways, nil
	}
	return gateways, hosts
}

// Of returns, in no order, what asks to attach to a Gateway or to one of its ListenerSets.
func (x *Index) Of(gw key) []*Attachment { return x.forHosts(gw, nil) }

// forHosts is Of, but unless hosts is nil it leaves out what bears on none of them, and may add other Gateways' Attachments.
func (x *Index) forHosts(gw key, hosts sets.Set[string]) []*Attachment {
	all, own := sets.New[*Attachment](), Object{Gateways, gw}
	for _, parent := range append(x.attachments.Names(term{parent: own, broad: true}), own) {
		all.Insert(x.attachments.Find(term{parent: parent, broad: true})...)
		if hosts == nil {
			all.Insert(x.attachments.Find(term{parent: parent})...)
		}
	}
	for host := range hosts {
		all.Insert(x.attachments.Find(term{hostname: host})...)
	}
	return all.UnsortedList()
}
