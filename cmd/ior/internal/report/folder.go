package report

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/yaml"

	"github.com/maistra/ior-labelsync/internal/route"
)

const kustomizationFile = "kustomization.yaml"

// header marks a kustomization that a later export may replace.
const header = "# Written by ior export, which replaces this file when it is run again.\n"

type kustomization struct {
	APIVersion string   `json:"apiVersion"`
	Kind       string   `json:"kind"`
	Resources  []string `json:"resources"`
}

// WriteFolder writes NAMESPACE_NAME.yaml for each manifest, and a kustomization that lists them. It removes nothing:
// the files of an earlier export stay listed, or a sync would prune their Routes.
//
// Names come from manifests, and the folder from a Git checkout, so neither is trusted to lead where it seems to.
func WriteFolder(dir string, manifests []*route.Route) error {
	names := make([]string, len(manifests))
	for i, manifest := range manifests {
		names[i] = manifest.Namespace + "_" + manifest.Name + ".yaml"
	}
	for _, name := range append(names, kustomizationFile) {
		if err := checkFile(dir, name); err != nil {
			return err
		}
	}
	files, err := listedIn(filepath.Join(dir, kustomizationFile))
	if err != nil {
		return err
	}

	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	for i, manifest := range manifests {
		var text bytes.Buffer
		if err := WriteManifest(&text, manifest); err != nil {
			return err
		}
		if err := replaceFile(dir, names[i], text.Bytes()); err != nil {
			return err
		}
	}
	text, err := yaml.Marshal(kustomization{
		APIVersion: "kustomize.config.k8s.io/v1beta1",
		Kind:       "Kustomization",
		Resources:  sets.List(files.Insert(names...)),
	})
	if err != nil {
		return err
	}
	return replaceFile(dir, kustomizationFile, append([]byte(header), text...))
}

// checkFile makes sure that name is that of a regular file in dir itself, or of none.
func checkFile(dir, name string) error {
	if filepath.Base(name) != name {
		return fmt.Errorf("%q is not a file name; check the namespace of that Route's Service", name)
	}
	path := filepath.Join(dir, name)
	info, err := os.Lstat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err == nil && !info.Mode().IsRegular():
		return fmt.Errorf("%s is a link, or otherwise not a regular file; remove it, or export to another folder", path)
	}
	return err
}

// replaceFile writes a new file and renames it, which follows no link and leaves no file half written.
func replaceFile(dir, name string, text []byte) error {
	temporary := filepath.Join(dir, ".ior-export-"+rand.String(8))
	file, err := os.OpenFile(temporary, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(temporary) }()
	_, err = file.Write(text)
	if err := errors.Join(err, file.Close()); err != nil {
		return err
	}
	return os.Rename(temporary, filepath.Join(dir, name))
}

// listedIn returns the files of an earlier export that still exist. It refuses a
// kustomization that holds anyone else's work.
func listedIn(path string) (sets.Set[string], error) {
	files := sets.New[string]()
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return files, nil
	} else if err != nil {
		return nil, err
	}
	var earlier kustomization
	if !bytes.Contains(text, bytes.TrimSpace([]byte(header))) || yaml.UnmarshalStrict(text, &earlier) != nil {
		return nil, fmt.Errorf("%s was written or edited by someone else, and would be lost; export to a folder of its own", path)
	}
	for _, name := range earlier.Resources {
		if _, err := os.Stat(filepath.Join(filepath.Dir(path), name)); err == nil {
			files.Insert(name)
		}
	}
	return files, nil
}
