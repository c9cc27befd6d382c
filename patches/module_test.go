package patches_test

import (
	"go/parser"
	"go/token"
	"os"
	"os/exec"
	"path/filepath"
	"sort"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestApplyAddsTheModuleToIstiod(t *testing.T) {
	f := newFixture(t, "istio")
	f.apply("Applied")
	f.wantFiles(map[string]string{
		"go.mod": "module fork\n\nrequire example.com/shared v1.10.0\n\nrequire " + module + " v0.0.0\n\nreplace " + module + " => ./" + moduleCopy + "\n",
		"go.sum": "example.com/ours v1.0.0/go.mod h1:o\nexample.com/shared v1.10.0 h1:s\n",
	})
	wantCopy := func(names ...string) {
		t.Helper()
		want := map[string]string{}
		for _, name := range names {
			want[name] = readFile(t, filepath.Join(f.root, name))
		}
		got := f.files(filepath.Join(f.fork, moduleCopy))
		delete(got, "ORIGIN")
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("the copy (-want +got):\n%s", diff)
		}
	}
	wantCopy("go.mod", "go.sum", "ior/ior.go", "pkg/p/p.go", "internal/i/i.go")

	f.commit(nil)
	f.write(f.root, map[string]string{"ior/ior.go": importing("ior", "internal/i"), "LICENSE": "terms\n"})
	f.apply("Applied")
	wantCopy("go.mod", "go.sum", "LICENSE", "ior/ior.go", "internal/i/i.go")
}

func TestApplyKeepsGoSumInOrder(t *testing.T) {
	f := newFixture(t, "istio")
	lines := []string{
		"example.com/a v1.2.0-rc.1/go.mod h1:x\n", "example.com/a v1.2.0 h1:x\n", "example.com/a v1.2.0/go.mod h1:x\n",
		"example.com/a v1.9.0 h1:x\n", "example.com/a v1.10.0 h1:x\n", "example.com/a v2.0.0+incompatible h1:x\n",
		"example.com/a v2.0.0+incompatible/go.mod h1:x\n", "example.com/a/v3 v3.0.0 h1:x\n", "example.com/b v0.1.0 h1:x\n",
	}
	for turn := 0; turn < 2; turn++ {
		sums := [2]string{}
		for i, line := range lines {
			sums[(i+turn)%2] += line
		}
		f.write(f.root, map[string]string{"go.sum": sums[0]})
		f.commit(map[string]string{"go.sum": sums[1]})
		f.apply("Applied")
		f.wantFiles(map[string]string{"go.sum": strings.Join(lines, "")})
	}
}

func TestTheCopyNamesItsCommit(t *testing.T) {
	f := newFixture(t, "istio")
	wantCommit := func(want string) {
		t.Helper()
		f.apply("Applied")
		f.commit(nil)
		if got := readFile(t, filepath.Join(f.fork, moduleCopy, "ORIGIN")); !strings.HasSuffix(got, "\nCommit: "+want+"\n") {
			t.Errorf("ORIGIN is %q, want the commit %q", got, want)
		}
	}
	wantCommit("unknown, as the source was not a git checkout")

	source := *f
	source.fork = f.root
	source.git("init")
	source.commit(nil)
	commit := strings.TrimSpace(source.git("rev-parse", "HEAD"))
	f.write(f.root, map[string]string{"notes.txt": "not copied\n"})
	wantCommit(commit)

	f.write(f.root, map[string]string{"ior/new.go": importing("ior")})
	wantCommit(commit + ", with uncommitted changes")
}

func TestApplySaysWhenVendorIsStale(t *testing.T) {
	f := newFixture(t, "istio")
	f.commit(map[string]string{".gitignore": "vendor\n", "vendor/modules.txt": ""})
	f.apply("run go mod vendor")
}

func TestApplyRaisesNoVersion(t *testing.T) {
	for _, tc := range []struct{ older, newer string }{
		{"v1.9.0", "v1.10.0"},
		{"v0.27.9", "v1.0.0"},
		{"v1.2.0-rc.1", "v1.2.0"},
		{"v1.2.0", "v1.2.1-0.20230101000000-aaaaaaaaaaaa"},
		{"v0.0.0-20230101000000-ffffffffffff", "v0.0.0-20240101000000-aaaaaaaaaaaa"},
		{"v4.9.0+incompatible", "v5.6.0+incompatible"},
	} {
		tc := tc
		t.Run(tc.older, func(t *testing.T) {
			f := newFixture(t, "istio")
			require := func(ours, theirs string) {
				f.write(f.root, map[string]string{"go.mod": "module m\n\nrequire example.com/a " + ours + "\n"})
				f.commit(map[string]string{"go.mod": "module fork\n\nrequire (\n\texample.com/a " + theirs + " // indirect\n)\n\n" +
					"exclude (\n\texample.com/a v0.0.0-0\n)\n"})
			}
			require(tc.newer, tc.older)
			f.wantRefusal("example.com/a is "+tc.older+", older than "+tc.newer, "istio", f.fork)
			require(tc.older, tc.newer)
			f.apply("Applied")
		})
	}
}

// The fork here has this module's requirements, as istiod does, and no go.sum of its own.
func TestTheCopyIsWhatIstiodImports(t *testing.T) {
	f := newFixture(t, "istio")
	for _, dir := range []string{"ior", "pkg", "internal", "cmd"} {
		must(t, os.RemoveAll(filepath.Join(f.root, dir)))
		f.write(filepath.Join(f.root, dir), f.files(filepath.Join("..", dir)))
	}
	goMod := readFile(t, "../go.mod")
	f.write(f.root, map[string]string{"go.mod": goMod, "go.sum": readFile(t, "../go.sum")})
	imported := glueImports(t)
	f.commit(map[string]string{
		"go.mod": strings.Replace(goMod, "module "+module, "module fork", 1), "go.sum": "", "fork.go": importing("fork", imported...),
	})
	// The script reads the real glue, in a folder that is not compiled here.
	f.addPatch("4.patch", map[string]string{"bootstrap/ior.go": addedTo(t, "istio", glueFile)})
	f.addPatch("2.patch", map[string]string{"b.txt": "b1\nours\nb2\n"})
	f.apply("Applied")

	var got []string
	for name := range f.files(filepath.Join(f.fork, moduleCopy)) {
		got = append(got, name)
	}
	want := append(compiledFiles(t, imported), "go.mod", "go.sum", "ORIGIN")
	sort.Strings(got)
	sort.Strings(want)
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("files (-go list +the copy):\n%s", diff)
	}

	must(t, os.RemoveAll(f.root))
	if out, err := f.run(f.fork, "go", "build", "-mod=readonly", "."); err != nil {
		t.Errorf("go build: %v\n%s", err, out)
	}
}

// glueImports returns the folders of this module that the istio series imports.
func glueImports(t *testing.T) (folders []string) {
	file, err := parser.ParseFile(token.NewFileSet(), glueFile, addedTo(t, "istio", glueFile), parser.ImportsOnly)
	must(t, err)
	for _, spec := range file.Imports {
		if folder, ours := strings.CutPrefix(strings.Trim(spec.Path.Value, `"`), module+"/"); ours {
			folders = append(folders, folder)
		}
	}
	return folders
}

// compiledFiles asks the go command which files of this module it needs to build some of its folders.
func compiledFiles(t *testing.T, folders []string) []string {
	const format = `{{if and .Module .Module.Main}}{{$folder := .ImportPath}}` +
		`{{range .GoFiles}}{{$folder}}/{{.}} {{end}}{{range .EmbedFiles}}{{$folder}}/{{.}} {{end}}{{end}}`
	list := exec.Command("go", "list", "-deps", "-f", format)
	for _, folder := range folders {
		list.Args = append(list.Args, module+"/"+folder)
	}
	list.Stderr = os.Stderr
	out, err := list.Output()
	must(t, err)
	return strings.Fields(strings.ReplaceAll(string(out), module+"/", ""))
}
