package input

import (
	"fmt"
	"regexp"

	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/kyaml/filesys"

	"github.com/maistra/ior-labelsync/internal/kube"
)

// MaxKustomizeMiB limits the files of one kustomization. It is below MaxMiB, since kustomize holds them all as trees.
const MaxKustomizeMiB = 8

// Redacted stands in the output for a private key, or for text that may hold one.
const Redacted = "REDACTED"

// keyMaterial matches a PEM block, and base64 that is long enough to be part of one.
var keyMaterial = regexp.MustCompile(`(?s)-----BEGIN.*?(-----END[A-Z ]*-----|$)|[A-Za-z0-9+/=]{60,}`)

// render returns what `kubectl kustomize dir` prints. As there, no plugin runs, and a kustomization may not read a
// file above its own folder.
func render(dir string) ([]byte, error) {
	disk := &limitedDisk{FileSystem: filesys.MakeFsOnDisk(), reader: kube.NewYAMLReader(MaxKustomizeMiB)}
	text, err := build(disk, dir)
	if disk.refusal != nil {
		return nil, disk.refusal
	}
	if err != nil {
		// Kustomize quotes whole patches and objects in its errors.
		return nil, fmt.Errorf("%.2000s", keyMaterial.ReplaceAllString(err.Error(), Redacted))
	}
	return text, nil
}

func build(disk filesys.FileSystem, dir string) (text []byte, err error) {
	// Kustomize panics at some bad input, such as a name with a comma.
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("kustomize cannot render this; check the names of its objects: %v", cause)
		}
	}()
	resources, err := krusty.MakeKustomizer(krusty.MakeDefaultOptions()).Run(disk, dir)
	if err != nil {
		return nil, err
	}
	return resources.AsYaml()
}

// limitedDisk counts what kustomize reads, and what the YAML aliases in it expand to.
type limitedDisk struct {
	filesys.FileSystem
	reader *kube.YAMLReader
	// refusal is kept because kustomize takes a file that it cannot read for a folder, and reports that.
	refusal error
}

func (d *limitedDisk) ReadFile(path string) ([]byte, error) {
	file, err := d.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	// Any other fault is for kustomize to find, since a generator's file need not be YAML.
	err = d.reader.Manifests(file, func([]byte) error { return nil })
	if kube.IsPastLimit(err) {
		d.refusal = fmt.Errorf("%s: %w; pipe `kubectl kustomize` into -f - instead", path, err)
		return nil, d.refusal
	}
	return d.FileSystem.ReadFile(path)
}
