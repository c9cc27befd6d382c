package simulate

import "fmt"

// Why says why the Route is rejected, and who holds the host. It is "" for an admitted one.
func (v Verdict) Why() string {
	switch v.Rule {
	case NoWildcards:
		return "it is a wildcard Route, and the router's spec.routeAdmission.wildcardPolicy is not WildcardsAllowed"
	case InvalidHost:
		return "its host is not a DNS name"
	case OtherNamespace:
		return fmt.Sprintf("the older Route %s holds the host for its own namespace", v.Holder.Key())
	case SamePath:
		return fmt.Sprintf("the older Route %s holds the host", v.Holder.Key())
	case Passthrough:
		return fmt.Sprintf("the older Route %s holds the host, and a passthrough Route cannot share one with other TLS Routes", v.Holder.Key())
	}
	return ""
}

// Remedy says how the Route could be admitted.
func (v Verdict) Remedy() string {
	switch v.Rule {
	case NoWildcards:
		return fmt.Sprintf("name each host, or set spec.routeAdmission.wildcardPolicy: WildcardsAllowed on IngressController %s", v.Router)
	case InvalidHost:
		return "correct the host"
	case OtherNamespace, SamePath, Passthrough:
		return fmt.Sprintf("choose another host, or have the owner of Route %s give this one up", v.Holder.Key())
	}
	return ""
}
