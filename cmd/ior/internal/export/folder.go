package export

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/yaml"

	"github.com/maistra/ior-labelsync/cmd/ior/internal/output"
	"github.com/maistra/ior-labelsync/internal/route"
)

// header marks a kustomization that a later export may replace.
const header = "# Written by ior export, which replaces this file when it is run again.\n"

type kustomization struct {
	APIVersion string   `json:"apiVersion"`
	Kind       string   `json:"kind"`
	Resources  []string `json:"resources"`
}

// WriteFolder writes NAMESPACE_NAME.yaml for each manifest, and a kustomization
// that lists them. It removes nothing: the files of an earlier export stay
// listed, or a sync would prune their Routes.
func WriteFolder(dir string, manifests []*route.Route) error {
	path := filepath.Join(dir, "kustomization.yaml")
	files, err := listedIn(path)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	for _, manifest := range manifests {
		var text bytes.Buffer
		name := manifest.Namespace + "_" + manifest.Name + ".yaml"
		if err := output.WriteManifest(&text, manifest); err != nil {
			return err
		}
		if err := os.WriteFile(filepath.Join(dir, name), text.Bytes(), 0o666); err != nil {
			return err
		}
		files.Insert(name)
	}
	text, err := yaml.Marshal(kustomization{APIVersion: "kustomize.config.k8s.io/v1beta1", Kind: "Kustomization", Resources: sets.List(files)})
	if err != nil {
		return err
	}
	return os.WriteFile(path, append([]byte(header), text...), 0o666)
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
