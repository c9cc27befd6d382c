package explain

import (
	"fmt"
	"net/url"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"
)

// Subject is what to explain: a Host, or else the source with a Kind and Name.
type Subject struct {
	Host       string
	Kind, Name string
	// Namespace is "" if a source in any will do.
	Namespace string
}

var kinds = map[string]string{
	"gateway": "Gateway", "gateways": "Gateway", "gw": "Gateway",
	"ingress": "Ingress", "ingresses": "Ingress", "ing": "Ingress",
}

// ParseSubject reads a host, a URL, KIND/NAME or KIND/NAMESPACE/NAME.
func ParseSubject(text string) (Subject, error) {
	text = strings.TrimSpace(text)
	bad := fmt.Errorf("%.300q is not a host, gateway/NAME or ingress/NAME", text)
	first, rest, slashed := strings.Cut(text, "/")
	// kubectl's -o name adds the API group.
	resource, group, _ := strings.Cut(strings.ToLower(first), ".")
	if kind := kinds[resource]; kind != "" && slashed && (group == "" || strings.Contains(group, "networking.")) {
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
		return Subject{}, bad // another kind, such as route/NAME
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
	return Subject{Host: host}, nil
}

func (s Subject) String() string {
	if s.Host != "" {
		return s.Host
	}
	return s.Kind + " " + strings.TrimPrefix(s.Namespace+"/"+s.Name, "/")
}
