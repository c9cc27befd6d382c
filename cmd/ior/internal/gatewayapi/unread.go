package gatewayapi

import (
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/maistra/ior-labelsync/internal/gateway"
	"github.com/maistra/ior-labelsync/internal/kube"
)

// unread describes the hosts that could come from attachments which cannot be listed.
type unread struct {
	// plain and tls hold the hostnames of the listeners that they might use.
	plain, tls sets.Set[string]
	resources  sets.Set[string]
}

func (s *survey) unread() unread {
	u := unread{plain: sets.New[string](), tls: sets.New[string](), resources: sets.New[string]()}
	for api, namespaces := range s.Unread {
		for namespace := range namespaces {
			if isListenerSet(api) && s.gateway.allowsListenerSets(s.Labels)(namespace) {
				u.add(api, u.plain, gateway.AnyHost)
				u.add(api, u.tls, gateway.AnyHost)
			}
			for _, l := range s.listeners {
				switch {
				case !l.mayGetHostsFrom(api, namespace):
				case l.hasTLS():
					u.add(api, u.tls, l.Hostname)
				default:
					u.add(api, u.plain, l.Hostname)
				}
			}
		}
	}
	return u
}

// mayGetHostsFrom reports whether a route of a kind, in a namespace or in any for "", could add a host.
func (l *merged) mayGetHostsFrom(api *kube.API, namespace string) bool {
	return !isExact(l.Hostname) && l.verdict.standing != refused && l.takesKind(api) && l.takesNamespace(namespace)
}

func (u unread) add(api *kube.API, hostnames sets.Set[string], hostname string) {
	u.resources.Insert(api.String())
	hostnames.Insert(hostname)
}

func (u unread) describe() gateway.Unread {
	if u.resources.Len() == 0 {
		return gateway.Unread{}
	}
	return gateway.Unread{Hostnames: u.plain.Union(u.tls), Why: strings.Join(sets.List(u.resources), " and ")}
}

// castDoubt keeps a host from losing the TLS or the redirect that an unread attachment may give it.
func (u unread) castDoubt(h *gateway.Host) {
	if u.resources.Len() == 0 {
		return
	}
	covering := gateway.Covering(h.Name)
	if h.Protocol.NeedsTLS() {
		h.Doubt.Redirect = h.Doubt.Redirect || !h.Redirect && u.plain.HasAny(covering...)
	} else {
		h.Doubt.TLS = h.Doubt.TLS || u.tls.HasAny(covering...)
	}
}
