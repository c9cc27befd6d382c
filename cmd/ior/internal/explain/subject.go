package explain

import (
	"fmt"
	"net/url"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation"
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
		s := Subject{Kind: kind, Name: rest}
		if namespace, name, both := strings.Cut(rest, "/"); both {
			if s.Namespace, s.Name = namespace, name; len(validation.IsDNS1123Label(namespace)) > 0 {
				return s, bad
			}
		}
		if len(validation.IsDNS1123Subdomain(s.Name)) > 0 {
			return s, bad
		}
		return s, nil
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
