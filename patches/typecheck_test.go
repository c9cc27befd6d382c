package patches_test

import (
	"go/ast"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"strings"
	"testing"
)

// checker imports some packages from source text, and the others as the go command builds them.
type checker struct {
	fset     *token.FileSet
	files    map[string][]*ast.File
	checked  map[string]*types.Package
	compiled types.Importer
}

func (c checker) Import(path string) (*types.Package, error) {
	if c.files[path] == nil {
		return c.compiled.Import(path)
	}
	var err error
	if c.checked[path] == nil {
		config := types.Config{Importer: c, GoVersion: "go1.20"}
		c.checked[path], err = config.Check(path, c.fset, c.files[path], nil)
	}
	return c.checked[path], err
}

func typeCheck(t *testing.T, sources map[string][]string, root string) *types.Package {
	t.Helper()
	c := checker{fset: token.NewFileSet(), files: map[string][]*ast.File{}, checked: map[string]*types.Package{}}
	list := exec.Command("go", "list", "-export", "-f", "{{.ImportPath}}\t{{.Export}}\t{{.Dir}}")
	for path, texts := range sources {
		for _, text := range texts {
			file, err := parser.ParseFile(c.fset, path, text, 0)
			must(t, err)
			c.files[path] = append(c.files[path], file)
			for _, spec := range file.Imports {
				if imported := strings.Trim(spec.Path.Value, `"`); sources[imported] == nil {
					list.Args = append(list.Args, imported)
				}
			}
		}
	}
	list.Stderr = os.Stderr
	out, err := list.Output()
	must(t, err)
	exports := map[string]string{}
	for _, line := range strings.Split(strings.TrimSpace(string(out)), "\n") {
		fields := strings.Split(line, "\t")
		exports[fields[0]] = fields[1]
		// Reading the folder makes go test drop its cached result when the package changes.
		_, err := os.ReadDir(fields[2])
		must(t, err)
	}
	c.compiled = importer.ForCompiler(c.fset, "gc", func(path string) (io.ReadCloser, error) { return os.Open(exports[path]) })
	pkg, err := c.Import(root)
	must(t, err)
	return pkg
}
