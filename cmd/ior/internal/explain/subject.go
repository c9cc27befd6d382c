package explain

import (
	"fmt"
	"net/url"
	"strings"

	"golang.org/x/exp/slices"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/maistra/ior-labelsync/cmd/ior/internal/input"
	"github.com/maistra/ior-labelsync/cmd/ior/internal/simulate"
	"github.com/maistra/ior-labelsync/internal/gateway"
	"github.com/maistra/ior-labelsync/internal/ingress"
	"github.com/maistra/ior-labelsync/internal/kube"
	"github.com/maistra/ior-labelsync/internal/route"
)

// Subject is what to explain: a Host, or else the object with a Kind and Name.
type Subject struct {
	Host string
	// Scheme is http, https, or "" if either will do. Path is "" if any will do, which it never does with a Scheme.
	Scheme, Path string
	// Port is set if the URL names another than the scheme's own.
	Port       string
	Kind, Name string
	// Namespace is "" if an object in any will do.
	Namespace string
}

var kinds = map[string]string{
	"gateway": "Gateway", "gateways": "Gateway", "gw": "Gateway",
	"ingress": "Ingress", "ingresses": "Ingress", "ing": "Ingress",
	"route": "Route", "routes": "Route",
}

var groups = sets.New("", "networking.istio.io", "networking.k8s.io", "gateway.networking.k8s.io", "route.openshift.io")

// schemes holds what a router sees of each scheme.
var schemes = map[string]string{"": "", "http": "http", "ws": "http", "https": "https", "wss": "https"}

// ParseSubject reads a host, a URL, KIND/NAME or KIND/NAMESPACE/NAME.
func ParseSubject(text string) (Subject, error) {
	text = strings.TrimSpace(text)
	bad := fmt.Errorf("%.300q is not a host, a URL, gateway/NAME, ingress/NAME or route/NAME", text)
	first, rest, slashed := strings.Cut(text, "/")
	// kubectl's -o name adds the API group.
	resource, group, _ := strings.Cut(strings.ToLower(first), ".")
	if kind := kinds[resource]; kind != "" && slashed && groups.Has(group) {
		namespace, name, both := strings.Cut(rest, "/")
		if !both {
			namespace, name = "", rest
		}
		if both && len(validation.IsDNS1123Label(namespace)) > 0 || len(validation.IsDNS1123Subdomain(name)) > 0 {
			return Subject{}, bad
		}
		return Subject{Kind: kind, Namespace: namespace, Name: name}, nil
	}
	if slashed && !strings.ContainsAny(first, ".:") {
		return Subject{}, bad // another kind, such as service/NAME
	}

	if !strings.Contains(text, "://") {
		text = "//" + text
	}
	parsed, err := url.Parse(text)
	if err != nil {
		return Subject{}, bad
	}
	host := strings.TrimSuffix(strings.ToLower(parsed.Hostname()), ".")
	if len(validation.IsDNS1123Subdomain(strings.TrimPrefix(host, "*."))) > 0 {
		return Subject{}, bad
	}
	scheme, known := schemes[parsed.Scheme]
	if !known {
		return Subject{}, fmt.Errorf("a router serves http and https, not %.20q; for another protocol over TLS, name the host alone", parsed.Scheme)
	}
	s := Subject{Host: host, Scheme: scheme, Path: parsed.EscapedPath()}
	if scheme != "" && s.Path == "" {
		s.Path = "/"
	}
	if port := parsed.Port(); port != "" && (port != "80" || scheme == "https") && (port != "443" || scheme == "http") {
		s.Port = port
	}
	return s, nil
}

// names reports whether s is that object.
func (s Subject) names(kind string, name key) bool {
	return s.Kind == kind && s.Name == name.Name && (s.Namespace == "" || s.Namespace == name.Namespace)
}

func (s Subject) String() string {
	if s.Scheme != "" {
		return s.Scheme + "://" + s.Host + s.Path
	} else if s.Host != "" {
		return s.Host + s.Path
	}
	return s.Kind + " " + strings.TrimPrefix(s.Namespace+"/"+s.Name, "/")
}

// claim is a source or a Route, with the hosts that it asks for. focus is the set for its kind in an input.Focus.
type claim struct {
	kind  string
	name  key
	hosts []string
	focus sets.Set[key]
}

// Focus returns the sources and Routes that bear on s, so that a large cluster need not be read and planned in full.
// They are the subject itself, whatever else asks for one of its hosts, and the owners and Routes of those.
func (s Subject) Focus(o *input.Objects) input.Focus {
	f := input.Focus{Gateways: sets.New[key](), APIGateways: sets.New[key](), Ingresses: sets.New[key](), Routes: sets.New[key]()}
	claims, wanted, asked := claimsOf(o, f), sets.New[string](), sets.New[string]()
	if s.Host != "" {
		// A wildcard further up serves nothing, but the remedy names it.
		wanted.Insert(gateway.Covering(s.Host)...)
	}
	for _, c := range claims {
		if s.names(c.kind, c.name) {
			c.focus.Insert(c.name)
			wanted.Insert(c.hosts...)
		}
	}
	// Each Gateway's "*" is a host of its own.
	wanted.Delete(gateway.AnyHost, "")
	for _, c := range claims {
		if wanted.HasAny(c.hosts...) {
			c.focus.Insert(c.name)
			asked.Insert(c.hosts...)
		}
	}

	// byHand holds the namespaces of the Routes that have no source.
	byHand := sets.New[string]()
	for name := range f.Routes {
		if owners, owner := ownerIn(f, o.Routes[name]); owners != nil {
			owners.Insert(owner)
		} else {
			byHand.Insert(name.Namespace)
		}
	}
	// A Route that is written by hand may lead to a Gateway that does not name its host. And a wildcard gets no Route if
	// it would be a side door to a host that it covers.
	bears := func(host string) bool {
		return host == gateway.AnyHost && byHand.Len() > 0 || f.Routes.Len() == 0 && asked.Has(simulate.WildcardOver(host))
	}
	for _, c := range claims {
		if c.kind == "Gateway" && (o.APIGateways[c.name] != nil && byHand.Has(c.name.Namespace) || slices.ContainsFunc(c.hosts, bears)) {
			c.focus.Insert(c.name)
		}
	}
	for name, r := range o.Routes {
		if owners, owner := ownerIn(f, r); owners.Has(owner) {
			f.Routes.Insert(name)
		}
	}
	return f
}

func claimsOf(o *input.Objects, f input.Focus) (claims []claim) {
	addGateways := func(gateways map[key]*gateway.Source, focus sets.Set[key]) {
		for name, gw := range gateways {
			hosts := kube.Map(gw.Hosts, func(h gateway.Host) string { return gateway.Hostname(h.Name) })
			// A host that the Gateway's status refuses is in a warning alone.
			refused := kube.Map(gw.Warnings, func(w route.Warning) string { return gateway.Hostname(w.Host) })
			claims = append(claims, claim{"Gateway", name, append(hosts, refused...), focus})
		}
	}
	addGateways(o.Gateways, f.Gateways)
	addGateways(o.DescribeAPIGateways(), f.APIGateways)
	for name, in := range o.Ingresses {
		hosts := kube.Map(in.Spec.Rules, func(rule networkingv1.IngressRule) string { return rule.Host })
		claims = append(claims, claim{"Ingress", name, hosts, f.Ingresses})
	}
	routers := simulate.RoutersOf(o)
	for name, r := range o.Routes {
		claims = append(claims, claim{"Route", name, simulate.HostsOf(routers, r), f.Routes})
	}
	return claims
}

// ownerIn returns the source that r names, and the set in f for its kind. That is nil if r names none.
func ownerIn(f input.Focus, r *route.Route) (sets.Set[key], key) {
	if owner, owned := ingress.OwnerOf(r); owned {
		return f.Ingresses, owner
	}
	if owner, named := route.GatewayOf(r, route.ByIstio); named {
		return f.Gateways, owner
	}
	if owner, named := route.GatewayOf(r, route.ByGatewayAPI); named {
		return f.APIGateways, owner
	}
	return nil, key{}
}
