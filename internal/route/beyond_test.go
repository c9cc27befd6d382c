package route

import (
	"math/rand"
	"net/netip"
	"testing"
)

// TestBeyondAgreesWithEachAddress compares the arithmetic on ranges with a look at each of 32 addresses.
func TestBeyondAgreesWithEachAddress(t *testing.T) {
	random := rand.New(rand.NewSource(1))
	address := func(i int) netip.Addr { return netip.AddrFrom4([4]byte{192, 0, 2, byte(i)}) }
	some := func(count, shortest int) (a Allowlist) {
		for ; count > 0; count-- {
			a = append(a, allowed{prefix: netip.PrefixFrom(address(random.Intn(32)), shortest+random.Intn(33-shortest)).Masked()})
		}
		return a
	}
	takes := func(a Allowlist, i int) bool {
		for _, entry := range a {
			if entry.prefix.Contains(address(i)) {
				return true
			}
		}
		return false
	}
	for round := 0; round < 5000; round++ {
		old, now := some(1+random.Intn(24), 29), some(1, 27)
		wider := false
		for i := 0; i < 32; i++ {
			wider = wider || takes(now, i) && !takes(old, i)
		}
		if got := now.Beyond(old); (len(got) > 0) != wider {
			t.Fatalf("%v beyond %v is %v", now, old, got)
		}
	}
}
