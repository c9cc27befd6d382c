package route_test

import (
	"fmt"
	"math/rand"
	"net/netip"
	"strings"
	"testing"

	"github.com/maistra/ior-labelsync/internal/kube"
	"github.com/maistra/ior-labelsync/internal/route"
)

func list(t *testing.T, text string) route.Allowlist {
	t.Helper()
	parsed, invalid := route.ParseAllowlist(text)
	if len(invalid) > 0 {
		t.Fatalf("%q has the invalid entries %q", text, invalid)
	}
	return parsed
}

func TestWhatARouteIsTakenToAdmit(t *testing.T) {
	const ignored = "ignored"
	for _, c := range []struct{ newer, older, want string }{
		{older: "10.0.0.0/8  2001:db8::/32", want: "10.0.0.0/8 2001:db8::/32"},
		{newer: "10.0.0.0/8", older: "10.1.0.0/16 192.0.2.1", want: "10.0.0.0/8 192.0.2.1"},
		{older: "::ffff:192.0.2.1", want: "192.0.2.1/32"},
		{older: "10.0.0.0/8,192.0.2.1", want: ignored},
		{older: "10.0.0.0/8, 192.0.2.1", want: ignored},
		{older: "10.0.0.0/8 ", want: ignored},
		{older: "10.0.0.0/8\n192.0.2.1", want: ignored},
		{older: "10.0.0.0/8 office", want: ignored},
		{newer: "10.0.0.0/8", older: "office", want: ignored},
		{},
	} {
		annotations := kube.Pick(map[string]string{route.AllowlistAnnotation: c.newer, route.WhitelistAnnotation: c.older}, func(key string) bool {
			return key == route.AllowlistAnnotation && c.newer != "" || key == route.WhitelistAnnotation && c.older != ""
		})
		admitted, isIgnored := route.AllowlistOf(annotations)
		got := admitted.String()
		if isIgnored {
			got += ignored
		}
		if got != c.want {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}

func TestAnIPv6RangeCanHoldEveryIPv4Client(t *testing.T) {
	if got := list(t, "10.0.0.0/8").Intersect(list(t, "::/0")).String(); got != "10.0.0.0/8" {
		t.Errorf("got %q", got)
	}
}

func TestListsAreComparedByTheirAddresses(t *testing.T) {
	random := rand.New(rand.NewSource(1))
	generate := func() route.Allowlist {
		var entries []string
		for n := random.Intn(6); n > 0; n-- {
			entries = append(entries, fmt.Sprintf("10.0.0.%d/%d", random.Intn(16), 28+random.Intn(5)))
		}
		return list(t, strings.Join(entries, " "))
	}
	admits := func(a route.Allowlist, last byte) bool {
		for _, entry := range a.Strings() {
			if netip.MustParsePrefix(entry).Contains(netip.AddrFrom4([4]byte{10, 0, 0, last})) {
				return true
			}
		}
		return len(a) == 0
	}
	for i := 0; i < 2000; i++ {
		a, b := generate(), generate()
		both, covers := a.Intersect(b), true
		for last := byte(0); last <= 16; last++ {
			covers = covers && (admits(a, last) || !admits(b, last))
			if admits(both, last) != (admits(a, last) && admits(b, last)) {
				t.Fatalf("%q and %q give %q", a, b, both)
			}
		}
		if a.Covers(b) != covers {
			t.Fatalf("%q covers %q: got %t", a, b, !covers)
		}
	}
}
