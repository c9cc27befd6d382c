package gatewayapi

import (
	"errors"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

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
	ref     ref
	created time.Time
	parents []attachedTo
	// noStatus is set if no controller has said anything of it.
	noStatus bool

	// hostnames and redirects are a route's. redirects is set if it leads every request to HTTPS.
	hostnames []string
	redirects bool
	// listeners are a ListenerSet's.
	listeners []listener
}

// parent is a Gateway or a ListenerSet, or some of its listeners.
type parent struct {
	ref
	section string
	port    uint32
}

// attachedTo is a parent that the spec asks for, and whether the status says that the parent has accepted.
type attachedTo struct {
	parent
	verdict verdict
}

type parentRef struct {
	groupKind
	Namespace   string `json:"namespace"`
	Name        string `json:"name"`
	SectionName string `json:"sectionName"`
	Port        uint32 `json:"port"`
}

// resolve returns false for a parent that has no listeners, such as a Service.
func (r parentRef) resolve(namespace string) (parent, bool) {
	if r.Namespace != "" {
		namespace = r.Namespace
	}
	for _, api := range []*kube.API{Gateways, listenerSets, xListenerSets} {
		if r.is(api) {
			return parent{ref{api, key{Namespace: namespace, Name: r.Name}}, r.SectionName, r.Port}, true
		}
	}
	return parent{}, false
}

// DecodeAttachment reads an object of one of Attachments. On an error it also returns what it could read.
func DecodeAttachment(api *kube.API, d *kube.Document) (*Attachment, error) {
	a := &Attachment{
		ObjectMeta: metav1.ObjectMeta{Namespace: d.Namespace, Name: d.Name, ResourceVersion: d.ResourceVersion},
		content:    content{ref: ref{api, kube.KeyOf(d)}, created: d.CreationTimestamp.Time},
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
	spec, specErr := decode[struct {
		ParentRef parentRef  `json:"parentRef"`
		Listeners []listener `json:"listeners"`
	}]("spec", d.Spec)
	status, statusErr := decode[listenersStatus]("status", d.Status)

	completeListeners(spec.Listeners, c.ref, status, d.Generation)
	c.listeners, c.noStatus = spec.Listeners, len(status.Conditions) == 0
	if p, ok := spec.ParentRef.resolve(d.Namespace); ok && p.api == Gateways {
		c.parents = []attachedTo{{p, status.Conditions.acceptance(c.ref, d.Generation)}}
	}
	return errors.Join(specErr, statusErr)
}

func (c *content) readRoute(d *kube.Document) error {
	spec, specErr := decode[struct {
		Hostnames  []string    `json:"hostnames"`
		ParentRefs []parentRef `json:"parentRefs"`
		Rules      []rule      `json:"rules"`
	}]("spec", d.Spec)
	status, statusErr := decode[struct {
		Parents []struct {
			ParentRef  parentRef  `json:"parentRef"`
			Conditions conditions `json:"conditions"`
		} `json:"parents"`
	}]("status", d.Status)

	c.noStatus = len(status.Parents) == 0
	for _, hostname := range spec.Hostnames {
		c.hostnames = append(c.hostnames, strings.ToLower(hostname))
	}
	for _, r := range spec.Rules {
		c.redirects = c.redirects || r.matchesAll() && r.redirectsToHTTPS()
	}
	answers := map[parent]conditions{}
	for _, entry := range status.Parents {
		if p, ok := entry.ParentRef.resolve(d.Namespace); ok {
			answers[p] = append(answers[p], entry.Conditions...)
		}
	}
	for _, r := range spec.ParentRefs {
		if p, ok := r.resolve(d.Namespace); ok {
			c.parents = append(c.parents, attachedTo{p, answers[p].acceptance(c.ref, d.Generation)})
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

func (r rule) matchesAll() bool {
	for _, m := range r.Matches {
		everyPath := (m.Path.Type == "" || m.Path.Type == "PathPrefix") && (m.Path.Value == "" || m.Path.Value == "/")
		if everyPath && len(m.Headers)+len(m.QueryParams) == 0 && m.Method == nil {
			return true
		}
	}
	return len(r.Matches) == 0
}

// redirectsToHTTPS reports whether the rule does what a router's Redirect would: it changes no host and no path.
func (r rule) redirectsToHTTPS() bool {
	for _, filter := range r.Filters {
		if to := filter.RequestRedirect; to.Scheme == "https" && to.Hostname == "" && to.Path == nil {
			return true
		}
	}
	return false
}

// DeepCopyObject lets an informer hold an Attachment.
func (a *Attachment) DeepCopyObject() runtime.Object {
	copied := *a
	a.DeepCopyInto(&copied.ObjectMeta)
	return &copied
}
