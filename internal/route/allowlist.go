package route

import (
	"net/netip"
	"sort"
	"strings"
	"unicode"

	"golang.org/x/exp/slices"

	"github.com/maistra/ior-labelsync/internal/kube"
)

// The two names of the annotation that limits who may reach a Route. Routers
// from OpenShift 4.18 on prefer the first, and older ones know only the second.
const (
	AllowlistAnnotation = "haproxy.router.openshift.io/ip_allowlist"
	WhitelistAnnotation = "haproxy.router.openshift.io/ip_whitelist"
)

// IsAllowlist reports whether key is either name of the allowlist.
func IsAllowlist(key string) bool { return key == AllowlistAnnotation || key == WhitelistAnnotation }

// Allowlist is the client addresses that a Route admits. An empty one stands for no list, and admits everyone.
type Allowlist []allowed

// allowed is one entry, with the text that it was written as.
type allowed struct {
	text   string
	prefix netip.Prefix
}

// Nobody admits no client. A router ignores an empty list, so this has the one address that no packet comes from.
var Nobody = Allowlist{{text: "0.0.0.0/32", prefix: netip.PrefixFrom(netip.IPv4Unspecified(), 32)}}

// AllowlistEntries splits a list as people write it, with commas, line breaks or any kind of space between its entries.
func AllowlistEntries(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return r == ',' || unicode.IsSpace(r) || unicode.IsControl(r) })
}

// ParseAllowlist returns those of AllowlistEntries that are addresses or ranges, and the others.
func ParseAllowlist(text string) (list Allowlist, invalid []string) {
	for _, entry := range AllowlistEntries(text) {
		prefix, err := netip.ParsePrefix(entry)
		if address, addressErr := netip.ParseAddr(entry); addressErr == nil {
			prefix, err = netip.PrefixFrom(address, address.BitLen()), nil
		}
		if err != nil || strings.ContainsAny(entry, "%+-") || hasPaddedLength(entry) {
			invalid = append(invalid, entry)
			continue
		}
		if prefix.Addr().Is4In6() && prefix.Bits() >= 96 {
			prefix = netip.PrefixFrom(prefix.Addr().Unmap(), prefix.Bits()-96)
			entry = prefix.String()
		}
		list = append(list, allowed{text: entry, prefix: prefix.Masked()})
	}
	return list, invalid
}

// AddressesIn is ParseAllowlist for a caller that passes over the invalid entries.
func AddressesIn(text string) Allowlist {
	list, _ := ParseAllowlist(text)
	return list
}

// hasPaddedLength finds a range such as 10.0.0.0/08, which only some versions of Go accept.
func hasPaddedLength(entry string) bool {
	_, length, _ := strings.Cut(entry, "/")
	return len(length) > 1 && length[0] == '0'
}

// ReadAllowlist returns the list in text if every router can read it as it is written, and otherwise nil.
func ReadAllowlist(text string) Allowlist {
	list, invalid := ParseAllowlist(text)
	separators := func(r rune) bool { return r == ',' || r != ' ' && (unicode.IsSpace(r) || unicode.IsControl(r)) }
	if len(invalid) > 0 || text != strings.TrimSpace(text) || strings.IndexFunc(text, separators) >= 0 {
		return nil
	}
	return list
}

// WhyIgnored explains the second result of AllowlistOf.
const WhyIgnored = "a router can ignore one that has a comma, a line break, a space at either end, or an entry that is no address"

// AllowlistOf returns whom a Route with these annotations may admit, on a router of any version. ignored is set if it
// has a list that some router cannot read, and so may admit everyone.
func AllowlistOf(annotations map[string]string) (list Allowlist, ignored bool) {
	for _, name := range []string{AllowlistAnnotation, WhitelistAnnotation} {
		text, written := annotations[name]
		read := ReadAllowlist(text)
		switch {
		case written && read == nil:
			return nil, true
		case list == nil:
			list = read
		default:
			list = append(list, read.Beyond(list)...)
		}
	}
	return list, false
}

// Strings returns the entries.
func (a Allowlist) Strings() []string {
	texts := make([]string, len(a))
	for i, entry := range a {
		texts[i] = entry.text
	}
	return texts
}

// String returns the list in the form that routers read.
func (a Allowlist) String() string { return strings.Join(a.Strings(), " ") }

// Covers reports whether a admits every client that b admits.
func (a Allowlist) Covers(b Allowlist) bool {
	return len(a) == 0 || len(b) > 0 && len(b.Beyond(a)) == 0
}

// Equal reports whether two lists admit the same clients.
func (a Allowlist) Equal(b Allowlist) bool { return a.Covers(b) && b.Covers(a) }

// SameGuard compares two values of a Guard. Two allowlists are the same if they admit the same clients.
func SameGuard(key, a, b string) bool {
	return a == b || key == AllowlistAnnotation && AddressesIn(a).Equal(AddressesIn(b))
}

// Beyond returns the entries of a that hold an address which the entries of b do not.
func (a Allowlist) Beyond(b Allowlist) Allowlist {
	ranges := b.merged()
	return kube.Filter(a, func(entry allowed) bool { return entry.prefix != Nobody[0].prefix && !anyHolds(ranges, entry.prefix) })
}

// Intersect returns the list that admits the clients which both admit.
func (a Allowlist) Intersect(b Allowlist) (both Allowlist) {
	switch {
	case b.Covers(a):
		return a
	case a.Covers(b):
		return b
	}
	// Of two ranges that overlap, one holds the other.
	inA, inB, seen := a.merged(), b.merged(), map[netip.Prefix]bool{}
	for _, entry := range append(slices.Clip(a), b...) {
		if !seen[entry.prefix] && anyHolds(inA, entry.prefix) && anyHolds(inB, entry.prefix) {
			both, seen[entry.prefix] = append(both, entry), true
		}
	}
	if len(both) == 0 {
		return Nobody
	}
	return both
}

func holds(outer, inner netip.Prefix) bool {
	return outer.Bits() <= inner.Bits() && outer.Contains(inner.Addr())
}

// anyHolds takes a result of merged.
func anyHolds(ranges []netip.Prefix, prefix netip.Prefix) bool {
	i := sort.Search(len(ranges), func(i int) bool { return prefix.Addr().Less(ranges[i].Addr()) }) - 1
	return i >= 0 && holds(ranges[i], prefix)
}

var mappedIPv4 = netip.MustParsePrefix("::ffff:0:0/96")

// merged returns the fewest ranges that hold the same addresses, in order.
func (a Allowlist) merged() (ranges []netip.Prefix) {
	sorted := slices.Clone(a)
	for _, entry := range a {
		// HAProxy also compares an IPv4 client with IPv6 ranges, as ::ffff:a.b.c.d.
		if holds(entry.prefix, mappedIPv4) {
			sorted = append(sorted, allowed{prefix: netip.PrefixFrom(netip.IPv4Unspecified(), 0)})
		}
	}
	sort.Slice(sorted, func(i, j int) bool {
		p, q := sorted[i].prefix, sorted[j].prefix
		return p.Addr().Less(q.Addr()) || p.Addr() == q.Addr() && p.Bits() < q.Bits()
	})
	for _, entry := range sorted {
		next := entry.prefix
		if len(ranges) > 0 && holds(ranges[len(ranges)-1], next) {
			continue
		}
		// The two halves of a range become that range.
		for last := len(ranges) - 1; last >= 0 && ranges[last].Bits() == next.Bits(); last-- {
			whole := netip.PrefixFrom(next.Addr(), next.Bits()-1).Masked()
			if !holds(whole, ranges[last]) {
				break
			}
			ranges, next = ranges[:last], whole
		}
		ranges = append(ranges, next)
	}
	return ranges
}
