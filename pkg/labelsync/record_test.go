package labelsync

import (
	"sort"
	"strings"
	"testing"
)

// These strings are stored on users' objects. They must parse in every release.
func TestRecordFormatVersion1(t *testing.T) {
	for stored, want := range map[string]string{
		"":                     "",
		"team":                 "team",
		"B,a.io/b_c,team,tier": "B,a.io/b_c,team,tier",
		"tier,team,tier":       "team,tier",
	} {
		if got, err := ParseRecord(stored); err != nil || got.String() != want {
			t.Errorf("%q: got %q, %v; want %q", stored, got, err, want)
		}
	}
}

func TestDamagedRecord(t *testing.T) {
	for _, stored := range []string{",", "a,", ",a", "a,,b", "a b", `["a"]`, "a,*", strings.Repeat("a", 318)} {
		if got, err := ParseRecord(stored); err == nil || got != (Record{}) {
			t.Errorf("%q: got %q, %v", stored, got, err)
		}
	}
}

func TestRecordHasWholeKeysOnly(t *testing.T) {
	record := NewRecord("team", "tier")
	for key, want := range map[string]bool{"team": true, "tier": true, "tea": false, "": false, "team,tier": false} {
		if record.Has(key) != want {
			t.Errorf("Has(%q) is not %t", key, want)
		}
	}
}

func FuzzParseRecord(f *testing.F) {
	for _, seed := range []string{"", "a,b", "b,a,b", "a,,", "\xff"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, stored string) {
		record, err := ParseRecord(stored)
		if err != nil || stored == "" {
			return
		}
		if again, err := ParseRecord(record.String()); err != nil || again != record || !sort.StringsAreSorted(record.Keys()) {
			t.Fatalf("%q does not round-trip: %q, %v", stored, again, err)
		}
		for _, key := range strings.Split(stored, ",") {
			if !record.Has(key) {
				t.Errorf("%q lost %q", stored, key)
			}
		}
	})
}
