package input

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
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
	// Namespace is for the objects that name none. If it is empty, they are in default.
	Namespace string
	// StoreNamespace, if set, is the only namespace whose host rules and store count.
	StoreNamespace string
	// IsBase is set for the manifests before a change. They may be empty folders, and the change may mend their rules.
	IsBase bool
}

// FromFiles reads manifests. Of two with the same name the later wins, as it would in kubectl apply.
func FromFiles(files Files, s scope.Scope) (*Objects, error) {
	d := &decoder{Files: files, Objects: newObjects(s), reader: kube.NewYAMLReader(MaxMiB), digests: map[string]Digest{}}
	for _, path := range files.Paths {
		var err error
		if path == "-" {
			err = d.read("standard input", files.Stdin)
		} else if info, statErr := os.Stat(path); statErr == nil && info.IsDir() {
			err = d.walk(path)
		} else {
			err = d.readFile(path)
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
		if err := d.read(files.Kustomization, bytes.NewReader(text)); err != nil {
			return nil, err
		}
	}
	mayBeEmpty := len(d.Omissions) > 0 || files.IsBase && !d.readByName && len(d.Notes) == 0
	d.noteOmissions()
	if d.count == 0 && !mayBeEmpty {
		// A gate must not pass because the command before it in the pipe failed.
		return nil, errors.New(strings.Join(append([]string{"there is no object in the input"}, d.Notes...), "; "))
	}
	if err := d.chooseRules(); err != nil && files.IsBase {
		d.UnknownRules = err.Error()
	} else if err != nil {
		return nil, err
	}
	d.chooseStore()
	d.noteSkipped()
	return d.Objects, nil
}

func (d *decoder) readFile(path string) error {
	in, err := os.Open(path)
	if err != nil {
		return err
	}
	defer func() { _ = in.Close() }()
	return d.read(path, in)
}

// read takes in one input, every document of which must be an object.
func (d *decoder) read(name string, in io.Reader) error {
	d.file, d.readByName = name, d.readByName || d.folder == ""
	if err := d.reader.Manifests(in, func(doc []byte) error { return d.document(doc, metav1.TypeMeta{}, 0) }); err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return nil
}

// walk reads the manifests in a folder, in name order.
func (d *decoder) walk(root string) error {
	// The separator makes WalkDir follow a root that is a link.
	d.folder = filepath.Clean(root) + string(filepath.Separator)
	defer func() { d.folder = "" }()
	return filepath.WalkDir(d.folder, func(path string, entry fs.DirEntry, err error) error {
		d.file = path
		switch hidden := path != d.folder && strings.HasPrefix(entry.Name(), "."); {
		case err != nil || hidden && !entry.IsDir():
			return err
		case !entry.IsDir():
			return d.entry(path)
		case hidden:
		case path != d.folder && !d.Recursive:
			d.note("the folders in %s are not read without -R", d.folder)
		case isFile(filepath.Join(path, chartFile)):
			d.omit(whyChart, d.digestOf(path))
		default:
			return nil
		}
		return fs.SkipDir
	})
}

var extensions = sets.New(".yaml", ".yml", ".json")

// entry reads what a folder holds at path, if that is a manifest.
func (d *decoder) entry(path string) error {
	info, err := os.Stat(path)
	switch {
	case err == nil && info.IsDir():
		d.note("%s is a link to a folder, and is not read; name it with -f", path)
	case kustomizations.Has(filepath.Base(path)):
		// It need not state its kind.
		d.omit(whyKustomization, d.digestOf(filepath.Dir(path)))
	case !extensions.Has(strings.ToLower(filepath.Ext(path))):
	case err != nil:
		return err
	case !info.Mode().IsRegular():
		// Opening a pipe would wait for a writer.
		d.note("%s is not a regular file, and is not read", path)
	default:
		return d.readIfManifest(path)
	}
	return nil
}

// objectKeys matches the text of what was probably meant as an object, in any style and at any indentation.
var objectKeys = regexp.MustCompile(`\b(apiVersion|kind)\W{0,3}:(?s:.*)\b(apiVersion|kind|metadata)\W{0,3}:`)

// readIfManifest tells a manifest with a fault, which is an Omission, from a file of another sort.
func (d *decoder) readIfManifest(path string) error {
	before := d.count
	err := d.readFile(path)
	if err == nil || kube.IsPastLimit(err) || errors.Is(err, errTooMany) || errors.As(err, new(*fs.PathError)) {
		return err
	}
	// Without its zero bytes, UTF-16 reads as ASCII.
	text := bytes.ReplaceAll(contentOf(path), []byte{0}, nil)
	isOneOtherDocument := errors.Is(err, errNoObject) && !bytes.Contains(bytes.TrimSpace(text), []byte("\n---"))
	omitted := Omission{File: path, Name: d.nameInFolder(), Why: fmt.Sprintf("cannot be read: %v", errors.Unwrap(err)), Digest: sha256.Sum256(text), Err: err}
	if d.count > before || objectKeys.Match(text) && !isOneOtherDocument {
		d.Omissions = append(d.Omissions, omitted)
	} else {
		d.noManifests = append(d.noManifests, omitted)
	}
	return nil
}
