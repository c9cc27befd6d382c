package route

import (
	"fmt"
	"strconv"
	"strings"

	routev1 "github.com/openshift/api/route/v1"
)

// ServedHost returns the host of a Route as people write it, which for a wildcard Route is "*." and its domain.
func ServedHost(spec routev1.RouteSpec) string {
	if _, domain, ok := strings.Cut(spec.Host, "."); ok && spec.WildcardPolicy == routev1.WildcardPolicySubdomain {
		return "*." + domain
	}
	return spec.Host
}

// DomainOf returns a hostname without its first label. A wildcard Route serves the hosts of one such domain.
func DomainOf(hostname string) string {
	_, domain, _ := strings.Cut(hostname, ".")
	return domain
}

// Printable escapes whatever in text is not printable, as Go source would. Tenants, routers and webhooks write some of
// the text in a log line, an Event or a condition, and must not be able to forge a line or steer a terminal.
func Printable(text string) string {
	var escaped strings.Builder
	escaped.Grow(len(text))
	for _, r := range text {
		if strconv.IsPrint(r) {
			escaped.WriteRune(r)
		} else {
			escaped.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return escaped.String()
}

// Some lists the first few of names, and counts the rest.
func Some(names []string) string {
	const most = 3
	if len(names) <= most {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
}
