package patches_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestAnotherVersionOfTheSeriesMustBeRevertedFirst(t *testing.T) {
	for advice, newer := range map[string]map[string]string{
		"Revert the commits that brought it": {"a.txt": "a1\na2\na3\nours\na4\n", "new.txt": "newer\n"},
		"revert it first":                    {"a.txt": "a1\na2\na3\nnewer\na4\n", "new.txt": "new\n"},
	} {
		advice, newer := advice, newer
		t.Run(advice, func(t *testing.T) {
			f := newFixture(t, "istio")
			f.apply("Applied")
			f.commit(nil)
			f.git("checkout", "HEAD^")
			f.addPatch("1.patch", newer)
			f.git("checkout", "main")
			f.wantRefusal(advice, f.series, f.fork)

			f.git("revert", "--no-edit", "HEAD")
			f.apply("Applied")
			f.wantFiles(newer)
		})
	}
}

// useRealSeries gives the fixture the real patches of its series. The fork gets
// numbered lines in place of each file that they change, and the patches are rebased on those.
func (f *fixture) useRealSeries() {
	f.t.Helper()
	var lines strings.Builder
	for i := 1; i <= 10000; i++ {
		fmt.Fprintln(&lines, "line", i)
	}
	patches := f.files(f.series)
	for _, c := range loadSeries(f.t, f.series) {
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
	folder := filepath.Join(f.root, "patches", f.series)
	must(f.t, os.RemoveAll(folder))
	f.write(folder, patches)
}

func TestTheRealSeriesApply(t *testing.T) {
	for _, series := range []string{"istio", "istio-operator"} {
		series := series
		t.Run(series, func(t *testing.T) {
			f := newFixture(t, series)
			f.useRealSeries()
			f.commit(nil)
			f.apply("Applied")
			for _, c := range loadSeries(t, series) {
				patched := readFile(t, filepath.Join(f.fork, c.path))
				for i, hunk := range c.hunks {
					if !strings.Contains(patched, hunk) {
						t.Errorf("%s lacks hunk %d", c.path, i+1)
					}
				}
			}
		})
	}
}
