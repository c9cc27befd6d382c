package patches_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// release commits the fixture's series to the fork, and replaces it with one that has
// other lines in a.txt, another new.txt, and nothing for b.txt or glue.go.
func (f *fixture) release() {
	f.t.Helper()
	base := strings.TrimSpace(f.git("rev-parse", "HEAD"))
	series := filepath.Join(f.root, "patches", f.series)
	f.apply("Applied")
	f.commit(nil)
	f.write(filepath.Join(f.root, "patches", "released", "1", f.series), f.files(series))
	f.git("checkout", base)
	must(f.t, os.Remove(filepath.Join(series, "2.patch")))
	f.addPatch("1.patch", map[string]string{"a.txt": "a1\na2\na3\nnewer\na4\n", "new.txt": "newer\n"})
	f.git("checkout", "main")
}

func TestUpgradeKeepsTheForksOwnChanges(t *testing.T) {
	f := newFixture(t, "istio-operator")
	f.release()
	f.commit(map[string]string{"a.txt": "x\na1\na2\na3\nours\na4\ny\n"})
	f.apply("Applied")
	f.wantFiles(map[string]string{
		"a.txt": "x\na1\na2\na3\nnewer\na4\ny\n", "new.txt": "newer\n", "b.txt": "b1\nb2\n", "glue.go": "", "bundle.txt": "c1\nours\n",
	})
	f.commit(nil)
	f.wantUnchangedBy(func() { f.apply("already applied") })
}

func TestUpgradeRefusesToLoseAnEditOfTheReleasedSeries(t *testing.T) {
	for advice, edit := range map[string]map[string]string{
		"has a different new.txt": {"new.txt": "new\nedited\n"},
		"1.patch does not apply":  {"a.txt": "a1\na2\na3\nedited\na4\n"},
	} {
		advice, edit := advice, edit
		t.Run(advice, func(t *testing.T) {
			f := newFixture(t, "istio-operator")
			f.release()
			f.commit(edit)
			f.wantRefusal(advice, f.series, f.fork)
		})
	}
}

// useRealSeries gives the fixture a folder of real patches as its series. The fork gets
// numbered lines in place of each file that they change, and the patches are rebased on those.
func (f *fixture) useRealSeries(from, to string) {
	f.t.Helper()
	var lines strings.Builder
	for i := 1; i <= 10000; i++ {
		fmt.Fprintln(&lines, "line", i)
	}
	patches := f.files(from)
	for _, c := range loadSeries(f.t, from) {
		if c.creates() {
			continue
		}
		f.write(f.fork, map[string]string{c.path: lines.String()})
		if strings.HasSuffix(c.path, ".sh") {
			must(f.t, os.Chmod(filepath.Join(f.fork, c.path), 0o755))
		}
		name := filepath.Base(c.patch)
		patches[name] = strings.ReplaceAll(patches[name], c.oldBlob, blobHash(lines.String()))
	}
	folder := filepath.Join(f.root, "patches", to)
	must(f.t, os.RemoveAll(folder))
	f.write(folder, patches)
}

func TestUpgradeFromEachReleaseEqualsAFreshApply(t *testing.T) {
	releases, err := filepath.Glob("released/*/*")
	if err != nil || len(releases) == 0 {
		t.Fatalf("no released series: %v", err)
	}
	for _, released := range releases {
		released := released
		t.Run(released, func(t *testing.T) {
			f := newFixture(t, filepath.Base(released))
			f.useRealSeries(f.series, f.series)
			f.useRealSeries(released, f.series)
			f.commit(nil)
			f.git("branch", "unpatched")
			f.apply("Applied")
			f.commit(nil)
			f.git("branch", "patched")

			f.git("checkout", "unpatched")
			f.useRealSeries(released, released)
			f.useRealSeries(f.series, f.series)
			f.apply("Applied")
			f.commit(nil)
			want := f.git("ls-files", "--stage")

			f.git("checkout", "patched")
			f.apply(f.series + " series")
			if diff := cmp.Diff(want, f.git("ls-files", "--stage")); diff != "" {
				t.Errorf("files (-fresh +upgraded):\n%s", diff)
			}
		})
	}
}
