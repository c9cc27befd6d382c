package labelsync

import (
	"errors"
	"fmt"
	"go/build"
	"math/rand"
	"reflect"
	"strings"
	"testing"
)

// limit is TotalAnnotationSizeLimitB in k8s.io/apimachinery.
const limit = 256 * 1024

// meta stands for metav1.ObjectMeta. The e2e module tests the real types.
type meta struct{ Labels, Annotations values }

func (m *meta) GetLabels() values       { return m.Labels }
func (m *meta) SetLabels(v values)      { m.Labels = v }
func (m *meta) GetAnnotations() values  { return m.Annotations }
func (m *meta) SetAnnotations(v values) { m.Annotations = v }

// deepCopy also makes nil maps empty, so that copies can be compared.
func (m *meta) deepCopy() *meta { return &meta{clone(m.Labels), clone(m.Annotations)} }

// recorded returns annotations with the two records, under the names of format version 1.
func recorded(labelKeys, annotationKeys string, annotations values) values {
	all := clone(annotations)
	all["maistra.io/copied-labels"], all["maistra.io/copied-annotations"] = labelKeys, annotationKeys
	return all
}

// checkedSync also checks what must hold of every call, whatever its input.
func checkedSync(t *testing.T, sync func(parent, child Object) SyncResult, parent, child *meta) SyncResult {
	t.Helper()
	parentBefore, childBefore, childMaps := parent.deepCopy(), child.deepCopy(), *child
	result := sync(parent, child)
	if !reflect.DeepEqual(parent.deepCopy(), parentBefore) || !reflect.DeepEqual(childMaps.deepCopy(), childBefore) {
		t.Error("a map was modified")
	}
	if result.Changed == reflect.DeepEqual(child.deepCopy(), childBefore) {
		t.Errorf("Changed is wrongly %t", result.Changed)
	}
	if size := sizeOf(child.Annotations); size > limit {
		t.Errorf("the annotations have %d bytes", size)
	}
	if sync(parent, child.deepCopy()).Changed {
		t.Error("a second call asks for another write")
	}
	return result
}

func TestSync(t *testing.T) {
	big := strings.Repeat("x", 200<<10)
	filler := values{"f": strings.Repeat("x", limit-len("f"))}
	for name, test := range map[string]struct {
		options             Options
		parent, child, want meta
		warning             string
		conflicts           []Conflict
	}{
		"a new child": {
			parent: meta{Labels: values{"team": "a", "empty": ""}, Annotations: values{"note": "1"}},
			want:   meta{Labels: values{"team": "a", "empty": ""}, Annotations: recorded("empty,team", "note", values{"note": "1"})},
		},
		"dropped keys go, and other people's stay": {
			parent: meta{Labels: values{"team": "b"}},
			child: meta{
				Labels:      values{"team": "a", "tier": "web", "audited": "yes"},
				Annotations: recorded("team,tier", "note", values{"note": "1", "theirs": "1"}),
			},
			want: meta{Labels: values{"team": "b", "audited": "yes"}, Annotations: recorded("team", "", values{"theirs": "1"})},
		},
		"someone else's key wins": {
			parent:    meta{Labels: values{"app": "parent"}, Annotations: values{"note": "parent"}},
			child:     meta{Labels: values{"app": "child"}, Annotations: values{"note": "child"}},
			want:      meta{Labels: values{"app": "child"}, Annotations: recorded("", "", values{"note": "child"})},
			conflicts: []Conflict{{"labels", "app"}, {"annotations", "note"}},
		},
		"and stays theirs when the parent agrees": {
			parent: meta{Labels: values{"app": "child"}},
			child:  meta{Labels: values{"app": "child"}, Annotations: recorded("", "", nil)},
			want:   meta{Labels: values{"app": "child"}, Annotations: recorded("", "", nil)},
		},
		"unless the parent has the last word": {
			options: Options{Overwrite: true},
			parent:  meta{Labels: values{"app": "parent"}},
			child:   meta{Labels: values{"app": "child"}},
			want:    meta{Labels: values{"app": "parent"}, Annotations: recorded("app", "", nil)},
		},
		"only the record is missing": {
			parent: meta{Labels: values{"team": "a"}},
			child:  meta{Labels: values{"team": "a"}},
			want:   meta{Labels: values{"team": "a"}, Annotations: recorded("team", "", nil)},
		},
		"tracking keys are withheld, and the child's own stay": {
			parent: meta{
				Labels: values{"app.kubernetes.io/instance": "shop", "app.kubernetes.io/managed-by": "Helm"},
				Annotations: values{
					"argocd.argoproj.io/tracking-id": "x", "kubectl.kubernetes.io/last-applied-configuration": "{}",
					"argocd.argoproj.io/sync-options": "Prune=false",
				},
			},
			child: meta{Labels: values{"app.kubernetes.io/managed-by": "operator"}},
			want: meta{
				Labels:      values{"app.kubernetes.io/managed-by": "operator"},
				Annotations: recorded("", "argocd.argoproj.io/sync-options", values{"argocd.argoproj.io/sync-options": "Prune=false"}),
			},
		},
		"options add to the tracking keys, and can lift one": {
			options: Options{Labels: Rules{Tracking: []string{"custom"}, Include: []string{"*", "kapp.k14s.io/app"}}},
			parent:  meta{Labels: values{"custom": "1", "kapp.k14s.io/app": "1", "app.kubernetes.io/instance": "shop"}},
			want:    meta{Labels: values{"kapp.k14s.io/app": "1"}, Annotations: recorded("kapp.k14s.io/app", "", nil)},
		},
		"the parent's record is not copied, even by name": {
			options: Options{Annotations: Rules{Include: []string{"*", CopiedLabelsAnnotation, CopiedAnnotationsAnnotation}}},
			parent:  meta{Annotations: recorded("audited", "note", values{"note": "1"})},
			child:   meta{Labels: values{"audited": "yes"}},
			want:    meta{Labels: values{"audited": "yes"}, Annotations: recorded("", "note", values{"note": "1"})},
		},
		"a record cannot claim a reserved key": {
			options: Options{Labels: Rules{Reserved: []string{"app"}}, Annotations: Rules{Reserved: []string{"hash"}}},
			parent:  meta{Labels: values{"app": "parent"}},
			child:   meta{Labels: values{"app": "child"}, Annotations: recorded("app", "hash,"+CopiedLabelsAnnotation, values{"hash": "1"})},
			want:    meta{Labels: values{"app": "child"}, Annotations: recorded("", "", values{"hash": "1"})},
		},
		"a damaged record removes nothing, and the other record still counts": {
			parent:  meta{Labels: values{"team": "b"}},
			child:   meta{Labels: values{"team": "b", "tier": "web"}, Annotations: recorded("team,tier,"+big, "note", values{"note": "1"})},
			want:    meta{Labels: values{"team": "b", "tier": "web"}, Annotations: recorded("team", "", nil)},
			warning: "annotation maistra.io/copied-labels is replaced",
		},
		"an invalid key is skipped": {
			parent:  meta{Labels: values{"audited,x": "1", "a b": "1", "team": "a"}},
			child:   meta{Labels: values{"audited": "yes"}},
			want:    meta{Labels: values{"audited": "yes", "team": "a"}, Annotations: recorded("team", "", nil)},
			warning: `labels with invalid keys are not copied: "a b" and 1 more`,
		},
		"an annotation that does not fit keeps its old value, and holds up nothing else": {
			parent: meta{Labels: values{"router": "private"}, Annotations: values{"large": big, "small": "1"}},
			child: meta{
				Labels:      values{"router": "public"},
				Annotations: recorded("router", "dropped,large", values{"theirs": big, "large": "old", "dropped": "1"}),
			},
			want: meta{
				Labels:      values{"router": "private"},
				Annotations: recorded("router", "large,small", values{"theirs": big, "large": "old", "small": "1"}),
			},
			warning: `annotations are not added or updated: "large"`,
		},
		"labels follow when there is no room for a record": {
			parent:  meta{Labels: values{"router": "private"}},
			child:   meta{Annotations: filler},
			want:    meta{Labels: values{"router": "private"}, Annotations: filler},
			warning: `not recorded, and will stay if the parent drops them: "router"`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			sync := Sync
			if !reflect.DeepEqual(test.options, Options{}) {
				syncer, err := NewSyncer(test.options)
				if err != nil {
					t.Fatal(err)
				}
				sync = syncer.Sync
			}
			result := checkedSync(t, sync, &test.parent, &test.child)
			if !reflect.DeepEqual(test.child.deepCopy(), test.want.deepCopy()) {
				t.Errorf("got  %.60q\nwant %.60q", test.child, test.want)
			}
			if !reflect.DeepEqual(result.Conflicts, test.conflicts) {
				t.Errorf("conflicts are %v, want %v", result.Conflicts, test.conflicts)
			}
			got := strings.Join(result.Warnings, "\n")
			if !strings.Contains(got, test.warning) || (got == "") != (test.warning == "") || len(got) > 1024 {
				t.Errorf("warnings are %.2000q, want %q", got, test.warning)
			}
		})
	}
}

func TestSyncSharesNoMapWithTheParent(t *testing.T) {
	parent, child := &meta{Labels: values{"team": "a"}, Annotations: values{"note": "1"}}, &meta{}
	Sync(parent, child)
	child.Labels["team"], child.Annotations["note"] = "edited", "edited"
	if parent.Labels["team"] != "a" || parent.Annotations["note"] != "1" {
		t.Errorf("an edit of the child reached the parent: %v", parent)
	}
}

// Someone else's annotation leaves the child between 0 and 200 bytes of room.
func TestSyncNearTheSizeLimitOverAnyHistory(t *testing.T) {
	keys := []string{"a", "bb", "example.com/c", "example.com/a-longer-name"}
	padding := strings.Repeat("x", limit)
	// A label that had no room in the record is no longer known to be a copy.
	overwriting := &Syncer{overwrite: true}
	for seed := int64(0); seed < 500 && !t.Failed(); seed++ {
		rng := rand.New(rand.NewSource(seed))
		some := func() values {
			m := values{}
			for _, key := range keys {
				if rng.Intn(2) == 0 {
					m[key] = padding[:rng.Intn(40)]
				}
			}
			return m
		}
		child := &meta{Annotations: some()}
		filler := padding[sizeOf(child.Annotations)+len("filler")+rng.Intn(200):]
		child.Annotations["filler"] = filler
		for step := 0; step < 6; step++ {
			parent := &meta{Labels: some(), Annotations: some()}
			result := checkedSync(t, overwriting.Sync, parent, child)

			complete := child.Annotations[CopiedLabelsAnnotation] == Merge(parent.Labels, nil, Record{}, nil).Owned.String() &&
				child.Annotations[CopiedAnnotationsAnnotation] == Merge(parent.Annotations, nil, Record{}, nil).Owned.String() &&
				len(Merge(parent.Annotations, child.Annotations, Record{}, nil).Changes) == 0
			if complete != (len(result.Warnings) == 0) {
				t.Errorf("complete is %t, and the warnings are %q", complete, result.Warnings)
			}
			if missing := Merge(parent.Labels, child.Labels, Record{}, nil).Changes; len(missing) > 0 {
				t.Errorf("labels had to wait: %v", missing)
			}
			if child.Annotations["filler"] != filler {
				t.Error("someone else's annotation changed")
			}
			if t.Failed() {
				t.Fatalf("seed %d, step %d", seed, step)
			}
		}
	}
}

func TestNewSyncerChecksOnlyTheCallersPatterns(t *testing.T) {
	_, err := NewSyncer(Options{Annotations: Rules{Tracking: []string{"a", "b=c"}}})
	var bad *PatternError
	if !errors.As(err, &bad) || !strings.HasPrefix(err.Error(), `annotations: tracking[1] "b=c"`) {
		t.Errorf("got %v", err)
	}
	if _, err = NewSyncer(Options{Labels: Rules{Exclude: []string{""}}}); err == nil || !strings.HasPrefix(err.Error(), "labels: exclude[0]") {
		t.Errorf("got %v", err)
	}
	full := strings.Fields(strings.Repeat("a ", MaxPatterns))
	if _, err = NewSyncer(Options{Annotations: Rules{Reserved: full, Tracking: full}}); err != nil {
		t.Error(err)
	}
}

// The tests count too, because `go mod tidy` in a user's module downloads what they import.
func TestPackageImportsOnlyTheStandardLibrary(t *testing.T) {
	pkg, err := build.ImportDir(".", 0)
	if err != nil || len(pkg.Imports) == 0 {
		t.Fatal(pkg.Imports, err)
	}
	for _, path := range append(append(pkg.Imports, pkg.TestImports...), pkg.XTestImports...) {
		if first, _, _ := strings.Cut(path, "/"); strings.Contains(first, ".") && !strings.HasSuffix(path, "/pkg/labelsync") {
			t.Errorf("imports %s", path)
		}
	}
}

func BenchmarkSyncPastTheSizeLimit(b *testing.B) {
	for _, keys := range []int{5000, 50000} {
		parent := &meta{Labels: values{}, Annotations: values{}}
		for i := 0; i < keys; i++ {
			key := fmt.Sprint("example.com/a-rather-long-key-", i)
			parent.Labels[key], parent.Annotations[key] = "1", "1"
		}
		b.Run(fmt.Sprint(keys), func(b *testing.B) {
			for i := 0; i < b.N; i++ {
				Sync(parent, &meta{})
			}
		})
	}
}
