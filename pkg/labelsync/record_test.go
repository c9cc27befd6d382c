package labelsync

import (
	"encoding/json"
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

func TestRecordRoundTripsThroughJSON(t *testing.T) {
	type status struct{ Owned Record }
	for want, record := range map[string]Record{`{"Owned":""}`: {}, `{"Owned":"a.io/b,team"}`: NewRecord("team", "a.io/b")} {
		encoded, err := json.Marshal(status{record})
		if err != nil || string(encoded) != want {
			t.Errorf("got %s, %v; want %s", encoded, err, want)
		}
		decoded := status{NewRecord("earlier")}
		if err := json.Unmarshal(encoded, &decoded); err != nil || decoded.Owned != record {
			t.Errorf("%s comes back as %q, %v", encoded, decoded.Owned, err)
		}
	}
}

func TestRecordFromOtherJSON(t *testing.T) {
	for text, want := range map[string]struct{ record, err string }{
		`"b,a"`:    {record: "a,b"},
		`null`:     {},
		`{}`:       {err: "cannot unmarshal object"},
		`"a,,b"`:   {err: "damaged ownership record"},
		`["a"]`:    {err: "cannot unmarshal array"},
		`{"a":""}`: {err: "cannot unmarshal object"},
	} {
		var record Record
		err := json.Unmarshal([]byte(text), &record)
		if record.String() != want.record || (err == nil) != (want.err == "") || err != nil && !strings.Contains(err.Error(), want.err) {
			t.Errorf("%s: got %q, %v; want %+v", text, record, err, want)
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
