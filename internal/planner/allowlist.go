package planner

import (
	"fmt"
	"regexp"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/maistra/ior-labelsync/internal/kube"
	"github.com/maistra/ior-labelsync/internal/route"
)

// A router ignores an allowlist that it cannot read, and so admits everyone. A line break in one stops an older router
// from reloading for any host. So a list is never copied as text: it is read, and written in the form that routers read.

// gatewayList is the allowlist that a Gateway asks for.
type gatewayList struct {
	// name is "" if the Gateway has no list.
	name string
	// list has the valid entries. It admits nobody if there are none.
	list route.Allowlist
	// fault says what is wrong with it, if anything is.
	fault    string
	withheld bool
}

func newGatewayList(annotations map[string]string, o offer) (g gatewayList) {
	// The name that routers prefer decides, unless only the other may be copied.
	if g.name = allowlistName(o.allowed); g.name == "" {
		g.name = allowlistName(annotations)
		g.withheld = g.name != ""
	}
	if g.name != "" {
		if g.list, g.fault = readList(annotations[g.name]); len(g.list) == 0 {
			g.list = route.Nobody
		}
	}
	return g
}

// readList returns the valid entries of a list, and what is wrong with it if anything is.
func readList(text string) (_ route.Allowlist, fault string) {
	list, invalid := route.ParseAllowlist(text)
	if len(invalid) > 0 {
		return list, fmt.Sprintf("has the entry %.64q, which is no IP address or range", invalid[0])
	} else if len(list) == 0 {
		return nil, "has no entry"
	}
	return list, ""
}

// allowlistName returns the name under which annotations have the list that a current router reads, or "".
func allowlistName(annotations map[string]string) string {
	name, _ := kube.Find([]string{route.AllowlistAnnotation, route.WhitelistAnnotation}, labels.Set(annotations).Has)
	return name
}

// tidy puts single spaces between the entries of a list, and leaves the entries as they are.
func tidy(text string) string { return strings.Join(route.AllowlistEntries(text), " ") }

// wantedAllowlist returns the annotations with the list that the Gateway and the rule ask for. Older routers know only
// route.WhitelistAnnotation, so a list under the other name is under that one too. With stopped, the Gateway's edits do not follow.
func (k *keys) wantedAllowlist(stopped bool) map[string]string {
	have, rule := kube.Pick(k.want.Annotations, route.IsAllowlist), k.row.rule
	ours, theirs := kube.Pick(have, k.copies.Annotations.Has), kube.Omit(have, k.copies.Annotations.Keys()...)
	if _, added := theirs[route.AllowlistAnnotation]; added {
		ours = nil // ours only repeats theirs for older routers, and did not come from the Gateway
	}
	fromGateway, name := k.gatewayPart(ours, stopped)
	list := rule.Allowlist.Intersect(fromGateway)
	if len(rule.Allowlist) > 0 {
		name = route.AllowlistAnnotation
	}

	if len(theirs) > 0 {
		if !k.takesOver(theirs[allowlistName(theirs)], list) {
			return k.keepAddedList(theirs, list)
		}
		k.copies.Annotations = with(k.copies.Annotations, route.AllowlistAnnotation, route.WhitelistAnnotation)
	}
	if len(list) == 0 {
		return nil
	}
	if len(rule.Allowlist) > 0 {
		k.ruled.Insert(route.AllowlistAnnotation)
	} else if k.copier.allowlist.withheld {
		k.row.warn(route.ReasonExposureHeld, remedyForWithheld, "annotation %s is withheld but stays on Route %s, because it limits who may connect", name, k.want.Key())
	}
	return map[string]string{name: list.String(), route.WhitelistAnnotation: list.String()}
}

// gatewayPart returns the list that the Route has from its Gateway, with its name. ours holds the lists that we last wrote.
func (k *keys) gatewayPart(ours map[string]string, stopped bool) (route.Allowlist, string) {
	asked, lastName := k.copier.allowlist, allowlistName(ours)
	last := route.AddressesIn(ours[lastName])
	switch worked := route.ReadAllowlist(ours[lastName]); {
	case asked.withheld && len(k.row.rule.Allowlist) > 0 && asked.fault == "":
		return asked.list, asked.name
	case (stopped || asked.withheld) && (len(last) > 0 || lastName == ""), k.pinned && asked.name == "":
		return last, lastName
	case asked.fault != "" && worked != nil:
		return worked, lastName
	case k.pinned:
		return last.Intersect(asked.list), asked.name
	}
	return asked.list, asked.name
}

// takesOver reports whether the wanted list replaces one that is on the Route as an addition. It does if that opens nothing.
func (k *keys) takesOver(text string, wanted route.Allowlist) bool {
	theirs, fault := readList(text)
	switch rule := k.row.rule; {
	case len(wanted) == 0:
		return false
	case tidy(text) == "":
		return true // an empty list is none
	case fault != "":
		return false
	case len(rule.Allowlist) > 0:
		return theirs.Equal(rule.Allowlist) || theirs.Equal(wanted)
	}
	// Its rule has gone, and the Gateway's list would not open the host.
	return k.wasRuled.Has(route.AllowlistAnnotation) && k.copier.allowlist.fault == "" && theirs.Covers(wanted)
}

// keepAddedList leaves someone else's list in force, in a form that routers read, and returns what we add for older routers.
func (k *keys) keepAddedList(theirs map[string]string, wanted route.Allowlist) map[string]string {
	for name, text := range theirs {
		k.want.Annotations[name] = tidy(text)
	}
	name := allowlistName(theirs)
	list, fault := readList(theirs[name])
	switch {
	case fault != "":
		k.row.warn(route.ReasonInvalidAllowlist, "ask an administrator to correct it on the Route",
			"the allowlist that someone put on Route %s is empty or has an entry that is no address, so a router may admit everyone", k.want.Key())
	case k.wasRuled.Has(name):
		k.ruled.Insert(name)
		k.row.warn(route.ReasonExposureHeld, remedyForOrphan, "annotation %s stays on Route %s, though its host rule has gone", name, k.want.Key())
	case len(wanted) > 0 && !list.Equal(wanted) && !k.copier.allowlist.withheld:
		k.conflicts.Insert("annotation " + name)
	}

	older, theirsToo := theirs[route.WhitelistAnnotation]
	if len(list) == 0 {
		list = wanted
	}
	if name == route.WhitelistAnnotation || len(list) == 0 || theirsToo && (fault != "" || tidy(older) == list.String()) {
		return nil
	}
	k.copies.Annotations = with(k.copies.Annotations, route.WhitelistAnnotation)
	return map[string]string{route.WhitelistAnnotation: list.String()}
}

// holdForAllowlist makes no Route for a Gateway whose allowlist would not work as it is meant to.
func (g *guarder) holdForAllowlist(r *row) {
	if problem, remedy := g.allowlistProblem(r.want); problem != "" {
		r.hold(route.ReasonInvalidAllowlist, remedy, "%s", problem)
	}
}

// allowlistProblem says what is wrong with the Gateway's allowlist, or with a key that is meant as one for r. It returns "" if nothing is.
func (v *view) allowlistProblem(r *route.Route) (problem, remedy string) {
	if asked := v.copier.allowlist; asked.fault != "" {
		return fmt.Sprintf("the Gateway's annotation %s %s", asked.name, asked.fault), "list only IP addresses and CIDR ranges, with spaces between them"
	}
	if working, _ := route.AllowlistOf(r.Annotations); len(working) > 0 {
		return "", ""
	}
	mistaken := kube.Or(v.copier.mistakenAllowlist, mistakenAllowlist(r.Annotations))
	if mistaken == corev1.AnnotationLoadBalancerSourceRangesKey && v.Kind.Dedicated && len(v.guardsOf(r)) > 0 {
		return "", "" // it closes the Gateway's own Service, and the Route has other guards
	}
	if mistaken != "" {
		return fmt.Sprintf("annotation %s looks like an allowlist, but OpenShift's routers do not read it", mistaken), "use " + route.AllowlistAnnotation
	}
	return "", ""
}

var (
	// meansAllowlist matches the names that ingress controllers and load balancers have for a list of addresses,
	// and mayMeanAllowlist those that could be for a list of anything.
	meansAllowlist   = regexp.MustCompile(`source[-_.]?range|inbound[-_.]?cidr|(^|[-_.])ip[-_.]?(white|allow)|allow(ed)?[-_.]?(source[-_.]?)?(ips?|cidrs?)$`)
	mayMeanAllowlist = regexp.MustCompile(`(white|allow)[-_.]?list`)
	// meansOtherList matches those of lists that refuse addresses, or exempt them from a limit.
	meansOtherList = regexp.MustCompile(`deny|black|block|limit|proxy-|trusted|exempt`)
)

// withoutPunctuation lets the entries of a JSON list be read.
var withoutPunctuation = strings.NewReplacer(`"`, " ", "'", " ", "[", " ", "]", " ", ";", " ")

// mistakenAllowlist returns the first key that is meant as an allowlist and does nothing on a Route, or "".
func mistakenAllowlist(annotations map[string]string) string {
	for _, key := range kube.SortedKeys(annotations) {
		lower := strings.ToLower(key)
		name := lower[strings.LastIndex(lower, "/")+1:]
		if route.IsAllowlist(key) || route.IsOwnAnnotation(key) || meansOtherList.MatchString(name) {
			continue
		}
		forRouter := strings.Contains(lower, "router.") || strings.Contains(lower, "haproxy")
		looksLike := mayMeanAllowlist.MatchString(name)
		if meansAllowlist.MatchString(name) || forRouter && looksLike {
			return key
		} else if looksLike || forRouter && (strings.HasPrefix(name, "ip") || strings.Contains(name, "list")) {
			// Such a name says too little, so the value decides.
			if addresses := route.AddressesIn(withoutPunctuation.Replace(annotations[key])); len(addresses) > 0 {
				return key
			}
		}
	}
	return ""
}
