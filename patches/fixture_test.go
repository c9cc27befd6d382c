package patches_test

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

const (
	module     = "github.com/maistra/ior-labelsync"
	moduleCopy = "third_party/ior-labelsync"
)

// fixture is a copy of apply.sh with a series of its own, and a small fork to apply it to.
// Every path has a space in it.
type fixture struct {
	t                        *testing.T
	series, home, root, fork string
}

// newFixture makes three patches: one adds to a.txt and creates new.txt, one
// adds to b.txt and creates glue.go, and an optional one adds to bundle.txt.
func newFixture(t *testing.T, series string) *fixture {
	t.Parallel()
	home := t.TempDir()
	f := &fixture{t, series, home, filepath.Join(home, "label sync"), filepath.Join(home, "my fork")}
	f.write(f.root, map[string]string{
		"patches/apply.sh":  readFile(t, "apply.sh"),
		"patches/older.awk": readFile(t, "older.awk"),
		"patches/rank.awk":  readFile(t, "rank.awk"),
		"patches/sums.awk":  readFile(t, "sums.awk"),
		"go.mod":            "module " + module + "\n\nrequire (\n\texample.com/shared v1.9.0\n\texample.com/ours v1.0.0\n)\n",
		"go.sum":            "example.com/ours v1.0.0/go.mod h1:o\nexample.com/shared v1.10.0 h1:s\n",
		"ior/ior.go":        importing("ior", "pkg/p", "internal/i"), "ior/ior_test.go": importing("ior", "internal/fake"),
		"ior/testdata/big.yaml": "{}\n", "ior/unused/u.go": importing("unused"), "internal/fake/f.go": importing("fake"),
		"pkg/p/p.go": importing("p", "internal/i"), "internal/i/i.go": importing("i"), "cmd/c/main.go": importing("main", "ior"),
	})
	landmark := map[string]string{"istio": "pilot/pkg/config/kube/ior/doc.txt", "istio-operator": "pkg/apis/maistra/v2/doc.txt"}[series]
	must(t, os.Mkdir(f.fork, 0o755))
	f.git("init", "--initial-branch=main")
	f.commit(map[string]string{
		landmark: "landmark\n", "a.txt": "a1\na2\na3\na4\n", "b.txt": "b1\nb2\n", "bundle.txt": "c1\n",
		"go.mod": "module fork\n\nrequire example.com/shared v1.10.0\n", "go.sum": "example.com/shared v1.10.0 h1:s\n",
	})
	f.addPatch("1.patch", map[string]string{"a.txt": "a1\na2\na3\nours\na4\n", "new.txt": "new\n"})
	f.addPatch("2.patch", map[string]string{"b.txt": "b1\nours\nb2\n", "glue.go": importing("fork", "ior")})
	f.addPatch("3.optional.patch", map[string]string{"bundle.txt": "c1\nours\n"})
	return f
}

// importing returns a Go file that imports packages of this module.
func importing(name string, packages ...string) string {
	source := "package " + name + "\n"
	for _, path := range packages {
		source += "\nimport _ \"" + module + "/" + path + "\"\n"
	}
	return source
}

// addPatch writes the patch that gives the fork these files. Its name is relative to the series' folder.
func (f *fixture) addPatch(name string, files map[string]string) {
	f.write(f.fork, files)
	f.git("add", ".")
	diff := regexp.MustCompile(`(?m)^(@@ [^@]* @@).*`).ReplaceAllString(f.git("diff", "--cached", "-U0", "--full-index"), "$1")
	f.write(f.root, map[string]string{filepath.Join("patches", f.series, name): "Subject\n\n" + diff})
	f.git("reset", "--hard")
}

func (f *fixture) write(dir string, files map[string]string) {
	f.t.Helper()
	for name, content := range files {
		path := filepath.Join(dir, name)
		must(f.t, os.MkdirAll(filepath.Dir(path), 0o755))
		must(f.t, os.WriteFile(path, []byte(content), 0o644))
	}
}

func (f *fixture) commit(files map[string]string) {
	f.t.Helper()
	f.write(f.fork, files)
	f.git("add", ".")
	f.git("commit", "--message=change")
}

// run keeps the developer's git settings out, and the network too.
func (f *fixture) run(dir, name string, args ...string) (string, error) {
	cmd := exec.Command(name, args...)
	cmd.Dir = dir
	for _, variable := range os.Environ() {
		if !strings.HasPrefix(variable, "GIT_") {
			cmd.Env = append(cmd.Env, variable)
		}
	}
	cmd.Env = append(cmd.Env, "GIT_CONFIG_GLOBAL="+os.DevNull, "GIT_CONFIG_NOSYSTEM=1", "GIT_CEILING_DIRECTORIES="+f.home,
		"GIT_AUTHOR_NAME=test", "GIT_AUTHOR_EMAIL=test@example.com", "GIT_COMMITTER_NAME=test", "GIT_COMMITTER_EMAIL=test@example.com",
		"GIT_ALLOW_PROTOCOL=file", "GOPROXY=off", "GOWORK=off")
	out, err := cmd.CombinedOutput()
	return string(out), err
}

func (f *fixture) git(args ...string) string {
	f.t.Helper()
	out, err := f.run(f.fork, "git", args...)
	if err != nil {
		f.t.Fatalf("git %q: %v\n%s", args, err, out)
	}
	return out
}

func (f *fixture) script(args ...string) (string, error) {
	return f.run(f.home, "bash", append([]string{filepath.Join("label sync", "patches", "apply.sh")}, args...)...)
}

// apply gives the script a relative path, and wants success and message.
func (f *fixture) apply(message string) {
	f.t.Helper()
	if out, err := f.script(f.series, filepath.Base(f.fork)); err != nil || !strings.Contains(out, message) {
		f.t.Fatalf("got error %v, want success and %q in:\n%s", err, message, out)
	}
}

// files reads a folder, less git's own data.
func (f *fixture) files(dir string) map[string]string {
	f.t.Helper()
	files := map[string]string{}
	must(f.t, fs.WalkDir(os.DirFS(dir), ".", func(path string, entry fs.DirEntry, err error) error {
		if path == ".git" {
			return fs.SkipDir
		}
		if err == nil && !entry.IsDir() {
			files[path] = readFile(f.t, filepath.Join(dir, path))
		}
		return err
	}))
	return files
}

// state is the fork's files, index and HEAD.
func (f *fixture) state() map[string]string {
	f.t.Helper()
	state := f.files(f.fork)
	state["(index)"], state["(HEAD)"] = f.git("ls-files", "--stage"), f.git("rev-parse", "HEAD")
	return state
}
