package input

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/maistra/ior-labelsync/internal/kube"
	"github.com/maistra/ior-labelsync/internal/scope"
)

// MaxMiB is how much input FromFiles takes in all.
const MaxMiB = 64

// maxObjects bounds the memory for objects that have hardly any text. Real ones reach MaxMiB first.
const maxObjects = 200_000

// Files names the input as kubectl's flags do.
type Files struct {
	// Paths are files, folders, or - for Stdin.
	Paths []string
	// Kustomization is a folder to render. Its objects come after those of Paths.
	Kustomization string
	Recursive     bool
	Stdin         io.Reader
	// Namespace is for the objects that name none.
	Namespace string
	// StoreNamespace, if set, is the only namespace whose host rules and store count.
	StoreNamespace string
	// IsBase is set for the manifests before a change. They may be empty folders, and the change may mend their rules.
	IsBase bool
}

// FromFiles reads manifests. Of two with the same name the later wins, as it would in kubectl apply.
func FromFiles(files Files, s scope.Scope) (*Objects, error) {
	d := &decoder{objects: newObjects(s), Files: files, metadata: newMetadataChecker()}
	reader := kube.NewYAMLReader(MaxMiB)
	read := func(name string, in io.Reader) error {
		d.file = name
		if err := reader.Manifests(in, d.document); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		return nil
	}
	readFile := func(path string) error {
		in, err := os.Open(path)
		if err != nil {
			return err
		}
		defer func() { _ = in.Close() }()
		return read(path, in)
	}

	for _, path := range files.Paths {
		var err error
		if path == "-" {
			err = read("standard input", files.Stdin)
		} else if info, statErr := os.Stat(path); statErr == nil && info.IsDir() {
			err = d.walk(path, files.Recursive, readFile)
		} else {
			err = readFile(path)
		}
		if err != nil {
			return nil, err
		}
	}
	if files.Kustomization != "" {
		text, err := render(files.Kustomization)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", files.Kustomization, err)
		}
		if err := read(files.Kustomization, bytes.NewReader(text)); err != nil {
			return nil, err
		}
	}
	if d.documents == 0 && (!files.IsBase || d.file != "" || len(d.objects.Notes) > 0) {
		// A gate must not pass because the command before it in the pipe failed.
		return nil, errors.New(strings.Join(append([]string{"there is no object in the input"}, d.objects.Notes...), "; "))
	}
	if err := d.chooseRules(); err != nil && files.IsBase {
		d.objects.UnknownRules = err.Error()
	} else if err != nil {
		return nil, err
	}
	d.chooseStore()
	d.objects.noteSkipped()
	return d.objects, nil
}

// walk reads the manifests in a folder, in name order.
func (d *decoder) walk(root string, recursive bool, readFile func(string) error) error {
	// The separator makes WalkDir follow a root that is a link.
	root = filepath.Clean(root) + string(filepath.Separator)
	skipped := false
	return filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil || path == root:
			return err
		case entry.IsDir() && strings.HasPrefix(entry.Name(), "."):
			return fs.SkipDir
		case entry.IsDir() && !recursive:
			if !skipped {
				d.objects.note("the folders in %s are not read without -R", root)
			}
			skipped = true
			return fs.SkipDir
		case entry.IsDir() || strings.HasPrefix(entry.Name(), "."):
			return nil
		}
		return d.entry(path, readFile)
	})
}

// entry reads what a folder holds at path, if that is a manifest.
func (d *decoder) entry(path string, readFile func(string) error) error {
	info, err := os.Stat(path)
	switch {
	case err == nil && info.IsDir():
		d.objects.note("%s is a link to a folder, and is not read; name it with -f", path)
	case kustomizations.Has(filepath.Base(path)):
		// It need not state its kind.
		d.objects.skipUnrendered(kustomizationNote, path)
	case !extensions.Has(strings.ToLower(filepath.Ext(path))):
	case err != nil:
		return err
	case !info.Mode().IsRegular():
		// Opening a pipe would wait for a writer.
		d.objects.note("%s is not a regular file, and is not read", path)
	default:
		return readFile(path)
	}
	return nil
}

var (
	extensions     = sets.New(".yaml", ".yml", ".json")
	kustomizations = sets.New("kustomization.yaml", "kustomization.yml", "Kustomization")
)
