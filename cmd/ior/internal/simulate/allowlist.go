package simulate

import (
	"net/netip"
	"sort"
	"strings"

	"github.com/maistra/ior-labelsync/internal/route"
)

// Allowlist is the addresses that a Route takes, as a current router reads its annotation.
type Allowlist struct {
	// Ranges is empty if the Route takes every address.
	Ranges []netip.Prefix
	// Ignored is set if the Route has the annotation, and yet takes every address.
	Ignored bool
}

// WhyIgnored explains Allowlist.Ignored.
const WhyIgnored = "a router ignores one that has no valid address, a line break, or a space at either end"

// AllowlistOf reads r's allowlist, under either of its names.
func AllowlistOf(r *route.Route) Allowlist {
	var text string
	written := false
	for _, name := range []string{route.WhitelistAnnotation, route.AllowlistAnnotation} {
		value := r.Annotations[name]
		written = written || value != ""
		if value != "" && !strings.Contains(value, "\n") {
			text = value
		}
	}
	if text != strings.TrimSpace(text) {
		text = ""
	}
	var ranges []netip.Prefix
	for _, word := range strings.Fields(text) {
		if prefix, err := netip.ParsePrefix(word); err == nil {
			ranges = append(ranges, prefix.Masked())
		} else if address, err := netip.ParseAddr(word); err == nil && address.Zone() == "" {
			ranges = append(ranges, netip.PrefixFrom(address, address.BitLen()))
		}
	}
	return Allowlist{Ranges: ranges, Ignored: written && len(ranges) == 0}
}

// Strings returns the ranges as text.
func (a Allowlist) Strings() []string {
	texts := make([]string, len(a.Ranges))
	for i, prefix := range a.Ranges {
		texts[i] = prefix.String()
	}
	return texts
}

// Beyond returns the ranges of a that hold an address which the ranges of old do not.
func (a Allowlist) Beyond(old Allowlist) Allowlist {
	allowed := merge(old.Ranges)
	var beyond Allowlist
	for _, prefix := range a.Ranges {
		i := sort.Search(len(allowed), func(i int) bool { return prefix.Addr().Less(allowed[i].Addr()) }) - 1
		if i < 0 || !holds(allowed[i], prefix) {
			beyond.Ranges = append(beyond.Ranges, prefix)
		}
	}
	return beyond
}

func holds(outer, inner netip.Prefix) bool {
	return outer.Bits() <= inner.Bits() && outer.Contains(inner.Addr())
}

// merge returns the fewest ranges that hold the same addresses, in order.
func merge(ranges []netip.Prefix) (merged []netip.Prefix) {
	sorted := append([]netip.Prefix(nil), ranges...)
	sort.Slice(sorted, func(i, j int) bool {
		if sorted[i].Addr() != sorted[j].Addr() {
			return sorted[i].Addr().Less(sorted[j].Addr())
		}
		return sorted[i].Bits() < sorted[j].Bits()
	})
	for _, next := range sorted {
		if len(merged) > 0 && holds(merged[len(merged)-1], next) {
			continue
		}
		// The two halves of a range become that range.
		for last := len(merged) - 1; last >= 0 && merged[last].Bits() == next.Bits(); last-- {
			whole := netip.PrefixFrom(next.Addr(), next.Bits()-1).Masked()
			if !holds(whole, merged[last]) {
				break
			}
			merged, next = merged[:last], whole
		}
		merged = append(merged, next)
	}
	return merged
}
