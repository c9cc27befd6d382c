// Command apicheck fails if a module's exported API would break a program that
// was written against a release.
//
// The release is described by Go declarations without bodies. Unlike a compiler's
// export data, they can be read in a review and by every later version of Go.
package main

import (
	"errors"
	"flag"
	"fmt"
	"go/token"
	"log"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/exp/apidiff"
	"golang.org/x/tools/go/packages"
)

func main() {
	write := flag.Bool("write", false, "describe the module as the new release, and check nothing")
	flag.Parse()
	log.SetFlags(0)
	if flag.NArg() != 2 {
		log.Fatal("usage: apicheck [-write] MODULE_FOLDER DESCRIPTION_FOLDER")
	}
	run := check
	if *write {
		run = describe
	}
	if err := run(flag.Arg(0), flag.Arg(1)); err != nil {
		log.Fatal(err)
	}
}

// check compares the module in moduleDir with the release that descriptionDir describes.
func check(moduleDir, descriptionDir string) error {
	current, err := load(moduleDir)
	if err != nil {
		return err
	}
	released, err := loadDescription(moduleDir, descriptionDir)
	if err != nil {
		return fmt.Errorf("%s: %w", descriptionDir, err)
	}
	var breaks []string
	for _, change := range apidiff.ModuleChanges(released, current).Changes {
		if !change.Compatible {
			breaks = append(breaks, change.Message)
		}
	}
	if len(breaks) > 0 {
		return fmt.Errorf("these changes break programs that use the released API:\n%s", strings.Join(breaks, "\n"))
	}
	return nil
}

// loadDescription compiles the description with the dependencies of the module in moduleDir.
func loadDescription(moduleDir, descriptionDir string) (*apidiff.Module, error) {
	dir, err := os.MkdirTemp("", "apicheck-")
	if err != nil {
		return nil, err
	}
	defer func() { _ = os.RemoveAll(dir) }() // the result does not depend on it
	if err := os.CopyFS(dir, os.DirFS(descriptionDir)); err != nil {
		return nil, err
	}
	for _, name := range []string{"go.mod", "go.sum"} {
		text, err := os.ReadFile(filepath.Join(moduleDir, name))
		if err != nil {
			return nil, err
		}
		if err := os.WriteFile(filepath.Join(dir, name), text, 0o600); err != nil {
			return nil, err
		}
	}
	return load(dir)
}

// load returns the packages in dir that export something to other modules.
func load(dir string) (*apidiff.Module, error) {
	loaded, err := packages.Load(&packages.Config{Dir: dir, Mode: packages.NeedName | packages.NeedTypes | packages.NeedModule}, "./...")
	if err != nil {
		return nil, err
	}
	module := &apidiff.Module{}
	var errs []error
	for _, p := range loaded {
		for _, err := range p.Errors {
			errs = append(errs, err)
		}
		if isPublic(p) {
			module.Path, module.Packages = p.Module.Path, append(module.Packages, p.Types)
		}
	}
	if len(module.Packages) == 0 {
		errs = append(errs, errors.New("there is no importable package"))
	}
	return module, errors.Join(errs...)
}

func isPublic(p *packages.Package) bool {
	return p.Name != "main" && !slices.Contains(strings.Split(p.PkgPath, "/"), "internal") &&
		slices.ContainsFunc(p.Types.Scope().Names(), token.IsExported)
}
