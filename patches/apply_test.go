package patches_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func (f *fixture) wantFiles(want map[string]string) {
	f.t.Helper()
	got := f.files(f.fork)
	for name, content := range want {
		if got[name] != content {
			f.t.Errorf("%s is %q, want %q", name, got[name], content)
		}
	}
}

func (f *fixture) wantUnchangedBy(action func()) {
	f.t.Helper()
	before := f.state()
	action()
	if diff := cmp.Diff(before, f.state()); diff != "" {
		f.t.Errorf("the fork changed (-before +after):\n%s", diff)
	}
}

func (f *fixture) wantRefusal(advice string, args ...string) {
	f.t.Helper()
	f.wantUnchangedBy(func() {
		f.t.Helper()
		if out, err := f.script(args...); err == nil || !strings.Contains(out, advice) {
			f.t.Errorf("%q: got error %v, want a refusal with %q in:\n%s", args, err, advice, out)
		}
	})
}

func TestScriptIsExecutable(t *testing.T) {
	info, err := os.Stat("apply.sh")
	must(t, err)
	if info.Mode()&0o100 == 0 {
		t.Errorf("apply.sh has mode %v", info.Mode())
	}
}

func TestApplyStagesTheSeries(t *testing.T) {
	f := newFixture(t, "istio-operator")
	f.apply("Applied")
	f.wantFiles(map[string]string{"a.txt": "a1\na2\na3\nours\na4\n", "new.txt": "new\n", "b.txt": "b1\nours\nb2\n", "bundle.txt": "c1\nours\n"})
	if got, want := f.git("status", "--porcelain"), "M  a.txt\nM  b.txt\nM  bundle.txt\nA  glue.go\nA  new.txt\n"; got != want {
		t.Errorf("status is %q, want %q", got, want)
	}
}

func TestApplyExpandsATildeAndIgnoresAnInheritedRepository(t *testing.T) {
	f := newFixture(t, "istio-operator")
	script := filepath.Join(f.root, "patches", "apply.sh")
	if out, err := f.run(f.root, "env", "HOME="+f.home, "GIT_DIR="+f.root, "bash", script, f.series, "~/my fork"); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	f.wantFiles(map[string]string{"new.txt": "new\n"})
}

func TestApplyFollowsLinesThatMoved(t *testing.T) {
	f := newFixture(t, "istio-operator")
	f.commit(map[string]string{"a.txt": "x\ny\na1\na2\na3\na4\n"})
	f.apply("Applied")
	f.wantFiles(map[string]string{"a.txt": "x\ny\na1\na2\na3\nours\na4\n"})
}

func TestApplySkipsAnOptionalPatchWithoutItsFiles(t *testing.T) {
	f := newFixture(t, "istio-operator")
	f.git("rm", "bundle.txt")
	f.commit(nil)
	f.apply("Skipping 3.optional.patch")
	f.wantFiles(map[string]string{"new.txt": "new\n", "bundle.txt": ""})
}

func TestSecondRunChangesNothing(t *testing.T) {
	for _, series := range []string{"istio", "istio-operator"} {
		for name, between := range map[string]func(*fixture){
			"staged":    func(*fixture) {},
			"unstaged":  func(f *fixture) { f.git("reset") },
			"committed": func(f *fixture) { f.commit(nil) },
			"moved on":  func(f *fixture) { f.commit(map[string]string{"a.txt": "x\na1\na2\na3\nours\na4\n"}) },
		} {
			series, between := series, between
			t.Run(series+"/"+name, func(t *testing.T) {
				f := newFixture(t, series)
				f.apply("Applied")
				between(f)
				f.wantUnchangedBy(func() { f.apply("already applied") })
			})
		}
	}
}

func TestApplyRefusesBadArguments(t *testing.T) {
	f := newFixture(t, "istio")
	f.wantRefusal("must be istio or istio-operator")
	f.wantRefusal("must be istio or istio-operator", "envoy", f.fork)
	f.wantRefusal("FORK is missing", "istio")
	f.wantRefusal("FORK is missing", "istio", "")
	f.wantRefusal("quote a path", "istio", "my", "fork")
	f.wantRefusal("is not a folder. Set FORK", "istio", filepath.Join(f.home, "absent"))
	f.wantRefusal("is not a git checkout. Set FORK", "istio", f.root)
	f.wantRefusal("is inside another checkout. Set FORK", "istio", filepath.Join(f.fork, "pilot"))
	f.wantRefusal("is not maistra/istio-operator", "istio-operator", f.fork)
}

// The conflicts are in the second patch, after one that applies.
func TestApplyIsAllOrNothing(t *testing.T) {
	const dirty = "uncommitted changes. Commit them"
	for name, tc := range map[string]struct {
		prepare func(*fixture)
		advice  string
	}{
		"edited file":    {func(f *fixture) { f.write(f.fork, map[string]string{"b.txt": "mine\n"}) }, dirty},
		"untracked file": {func(f *fixture) { f.write(f.fork, map[string]string{"mine.txt": "mine\n"}) }, dirty},
		"staged removal": {func(f *fixture) { f.git("rm", "b.txt") }, dirty},
		"edited after a first run": {func(f *fixture) {
			f.apply("Applied")
			f.write(f.fork, map[string]string{"new.txt": "mine\n"})
		}, dirty},
		"conflict":     {func(f *fixture) { f.commit(map[string]string{"b.txt": "b1\ntheirs\nb2\n"}) }, "2.patch does not apply"},
		"missing file": {func(f *fixture) { f.git("rm", "b.txt"); f.commit(nil) }, "2.patch does not apply"},
		"optional conflict": {
			func(f *fixture) { f.commit(map[string]string{"bundle.txt": "c1\ntheirs\n"}) }, "3.optional.patch does not apply",
		},
		"name taken": {func(f *fixture) { f.commit(map[string]string{"new.txt": "theirs\n"}) }, "has a different new.txt"},
		"module from elsewhere": {
			func(f *fixture) {
				f.commit(map[string]string{"go.mod": "module fork\n\nreplace " + module + " => ../mine\n"})
			}, "from somewhere else",
		},
		"locked index": {func(f *fixture) { f.write(f.fork, map[string]string{".git/index.lock": ""}) }, "could not write"},
		"failure while writing": {func(f *fixture) {
			f.commit(map[string]string{".gitattributes": "p.go filter=broken\n"})
			f.git("config", "filter.broken.smudge", "false")
			f.git("config", "filter.broken.required", "true")
		}, "could not write"},
	} {
		tc := tc
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, "istio")
			tc.prepare(f)
			f.wantRefusal(tc.advice, "istio", f.fork)
		})
	}
}

func TestApplyRefusesAShallowCloneUntilItIsDeepened(t *testing.T) {
	f := newFixture(t, "istio-operator")
	f.commit(map[string]string{"b.txt": "x\ny\nb1\nb2\n"})
	origin, clone := "file://"+f.fork, filepath.Join(f.home, "shallow clone")
	f.git("clone", "--depth=1", origin, clone)
	f.fork = clone
	f.wantRefusal("fetch --unshallow", f.series, f.fork)

	f.git("fetch", "--unshallow", origin, "main")
	f.apply("Applied")
	f.wantFiles(map[string]string{"b.txt": "x\ny\nb1\nours\nb2\n"})
}
