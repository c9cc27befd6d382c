package labelsync

import (
	"fmt"
	"math/rand"
	"reflect"
	"testing"
)

type values = map[string]string

func clone(m values) values {
	out := values{}
	for k, v := range m {
		out[k] = v
	}
	return out
}

func TestMergeReportsWhatChanged(t *testing.T) {
	got := Merge(
		values{"new": "", "same": "1", "edited": "2", "taken": "mine", "secret": "1"},
		values{"same": "1", "edited": "1", "taken": "theirs", "secret": "1", "dropped": "1", "foreign": "1"},
		NewRecord("same", "edited", "secret", "dropped", "long-gone"),
		MustCompile(Rules{Exclude: []string{"secret"}}))
	want := Result{
		Values: values{"new": "", "same": "1", "edited": "2", "taken": "mine", "foreign": "1"},
		Owned:  NewRecord("edited", "new", "same", "taken"),
		Changes: []Change{
			{Removed, "dropped", "1", ""}, {Updated, "edited", "1", "2"}, {Added, "new", "", ""},
			{Removed, "secret", "1", ""}, {Updated, "taken", "theirs", "mine"},
		},
		Changed: true,
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
}

func TestMergeOfNilMaps(t *testing.T) {
	if got := Merge(nil, nil, Record{}, nil); got.Changed {
		t.Errorf("got %+v", got)
	}
	if got := Merge(values{"a": "1"}, nil, Record{}, nil); got.Values["a"] != "1" {
		t.Errorf("got %+v", got)
	}
}

// The model keeps two maps: what others put on the child, and what was copied.
func TestMergePropertiesHoldOverAnyHistory(t *testing.T) {
	keys := []string{"a", "b", "x/a", "x/b", "y/a", "r/a", "track"}
	globs := []string{"*", "x/*", "*/a", "a", "track", "r/a"}
	for seed := int64(0); seed < 300; seed++ {
		rng := rand.New(rand.NewSource(seed))
		pick := func(from []string) string { return from[rng.Intn(len(from))] }
		some := func() []string { return []string{pick(globs), pick(globs)}[:rng.Intn(3)] }
		source, target, foreign := values{}, values{}, values{}
		copied := map[string]bool{}
		var owned Record
		var policy *Policy

		for step := 0; step < 80; step++ {
			key, value := pick(keys), pick([]string{"", "1", "2"})
			switch rng.Intn(6) {
			case 0, 1:
				source[key] = value
			case 2:
				delete(source, key)
			case 3:
				if target[key] = value; !copied[key] {
					foreign[key] = value
				}
			case 4:
				delete(target, key)
				delete(foreign, key)
			case 5:
				policy = MustCompile(Rules{
					Reserved: []string{"r/*"}, Tracking: []string{"track"},
					Disabled: rng.Intn(8) == 0, Include: some(), Exclude: some(),
				})
			}
			if rng.Intn(3) == 0 {
				continue // the controller is down, so edits pile up
			}

			want := clone(foreign)
			copied = map[string]bool{}
			for k, v := range source {
				if policy.Decide(k).Copy {
					want[k], copied[k] = v, true
					delete(foreign, k)
				}
			}
			sourceBefore, targetBefore := clone(source), clone(target)
			got := Merge(source, target, owned, policy)
			at := fmt.Sprintf("seed %d, step %d", seed, step)
			if !reflect.DeepEqual(source, sourceBefore) || !reflect.DeepEqual(target, targetBefore) {
				t.Fatalf("%s: an argument changed", at)
			}
			if !reflect.DeepEqual(got.Values, want) {
				t.Fatalf("%s: a foreign key was lost or a stale one left: got %v, want %v", at, got.Values, want)
			}
			if got.Changed != (got.Owned != owned || !reflect.DeepEqual(want, target)) {
				t.Fatalf("%s: Changed is wrong in %+v", at, got)
			}
			var err error
			if owned, err = ParseRecord(got.Owned.String()); err != nil {
				t.Fatalf("%s: %v", at, err)
			}
			target = clone(got.Values)
			if again := Merge(source, target, owned, policy); again.Changed {
				t.Fatalf("%s: not idempotent: %+v", at, again)
			}
		}
	}
}

// settledMerge returns a whole pass over 20 labels with nothing to change.
func settledMerge(tb testing.TB) func() {
	source := values{}
	for i := 0; i < 20; i++ {
		source[fmt.Sprintf("net.example.com/label-%d", i)] = "value"
	}
	policy := MustCompile(Rules{Reserved: []string{"maistra.io/*"}, Include: []string{"net.*/*"}, Exclude: []string{"*-7"}})
	first := Merge(source, values{"foreign": "1"}, Record{}, policy)
	return func() {
		owned, err := ParseRecord(first.Owned.String())
		if err != nil || Merge(source, first.Values, owned, policy).Changed {
			tb.Fatal("not settled", err)
		}
	}
}

func TestSettledMergeDoesNotAllocate(t *testing.T) {
	if n := testing.AllocsPerRun(100, settledMerge(t)); n != 0 {
		t.Errorf("%v allocations", n)
	}
}

func BenchmarkSettledMerge(b *testing.B) {
	merge := settledMerge(b)
	b.ReportAllocs()
	b.ResetTimer()
	for i := 0; i < b.N; i++ {
		merge()
	}
}
