package input

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	yamlv3 "gopkg.in/yaml.v3"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/maistra/ior-labelsync/internal/kube"
	"github.com/maistra/ior-labelsync/internal/route"
)

// Omission is a part of the files that can bear on a host, and that was not read as it will be applied.
type Omission struct {
	// File is its path. Name is the same on both sides of a change, which are in different folders.
	File, Name string
	// Why completes a sentence about File, and gives the remedy.
	Why    string
	Digest Digest
	// Err is set for a manifest in a folder that cannot be read.
	Err error
	// IfChanged is set for one that matters only when a change edits it.
	IfChanged bool
}

// Digest tells whether something among the files has changed. The zero value means that it cannot be told.
type Digest [sha256.Size]byte

// Object names one of any kind.
type Object struct {
	schema.GroupKind
	types.NamespacedName
}

// Manifest is what is known of an object's text.
type Manifest struct {
	Digest Digest
	// NoNamespace is set if neither the text nor a flag gives the object's namespace.
	NoNamespace bool
	file, name  string
}

const (
	whyKustomization = "is a kustomization, and was not rendered; give its folder to -k, or to --base-kustomize for a base"
	whyChart         = "is a chart, and was not rendered; pipe `helm template` into -f -"
	whyValues        = "may hold values for a chart, which was not rendered; pipe `helm template` into -f -"
	whyTemplate      = "has a Template, which was skipped; pipe `oc process` into -f -"
)

const chartFile = "Chart.yaml"

var kustomizations = sets.New("kustomization.yaml", "kustomization.yml", "Kustomization")

// omit adds an Omission for the present file.
func (d *decoder) omit(why string, digest Digest) {
	d.Omissions = append(d.Omissions, Omission{File: d.file, Name: d.nameInFolder(), Why: why, Digest: digest})
}

// nameInFolder returns the path of the present file within the folder that is being read, or "" if none is.
func (d *decoder) nameInFolder() string {
	if d.folder == "" {
		return ""
	}
	name, _ := filepath.Rel(d.folder, d.file) // the walk has found it there
	return name
}

// exposing holds the kinds that say how hosts are exposed.
var exposing = sets.New("Gateway", "Route", "Ingress", "IngressController", "HTTPRoute", "GRPCRoute", "TLSRoute", "VirtualService")

// track fills in Omissions and Manifests for one document.
func (d *decoder) track(id Object, doc []byte, noNamespace bool) {
	switch {
	case id.Kind == "Template" && (id.Group == "" || id.Group == "template.openshift.io"):
		d.omit(whyTemplate, sha256.Sum256(doc))
	case id.Group == "kustomize.config.k8s.io" && d.folder == "":
		d.omit(whyKustomization, Digest{})
	case id.Group == "kustomize.config.k8s.io":
		d.omit(whyKustomization, d.digestOf(filepath.Dir(d.file)))
	case exposing.Has(id.Kind):
		m := Manifest{Digest: sha256.Sum256(doc), NoNamespace: noNamespace, file: d.file, name: d.nameInFolder()}
		// A folder can have a version for each cluster, and an edit to one that is overridden would go unseen.
		if old := d.Manifests[id]; old.name != "" && m.name != "" && old.file != m.file && old.Digest != m.Digest {
			d.Omissions = append(d.Omissions, Omission{
				File: old.file, Name: old.name, Digest: old.Digest, IfChanged: true,
				Why: fmt.Sprintf("has %s %.320s, which %s overrides; check one cluster's manifests at a time", id.Kind, id.NamespacedName, m.name),
			})
		}
		d.Manifests[id] = m
	}
}

// digestOf covers a file, or the files in a folder. For the folder of a kustomization, it also covers all that this names.
func (d *decoder) digestOf(path string) Digest {
	path, err := filepath.EvalSymlinks(path)
	if known, visited := d.digests[path]; visited || err != nil {
		return known
	}
	d.digests[path] = Digest{} // this ends a cycle
	hash := sha256.New()
	hash.Write(contentOf(path))
	add := func(name string) { _, _ = fmt.Fprintf(hash, "%q %x", name, d.digestOf(filepath.Join(path, name))) }

	entries, _ := os.ReadDir(path) // a file has none
	for _, entry := range entries {
		// A kustomization within the folder counts only if it is named.
		name, within := entry.Name(), filepath.Join(path, entry.Name())
		if name[0] != '.' && filepath.Ext(name) != ".md" && (isFile(within) || entry.IsDir() && kustomizationIn(within) == "") {
			add(name)
		}
	}
	var kustomization yamlv3.Node
	_ = yamlv3.Unmarshal(contentOf(kustomizationIn(path)), &kustomization) // one that is malformed names nothing
	for nodes := kustomization.Content; len(nodes) > 0; nodes = append(nodes[1:], nodes[0].Content...) {
		// Many fields hold paths, and a generator's can follow a key and an equals sign.
		name := nodes[0].Value[strings.Index(nodes[0].Value, "=")+1:]
		if named := filepath.Join(path, name); isFile(named) || named != path && kustomizationIn(named) != "" {
			add(name)
		}
	}
	d.digests[path] = Digest(hash.Sum(nil))
	return d.digests[path]
}

func isFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}

// contentOf returns nothing for what is not a file that can be read.
func contentOf(path string) (text []byte) {
	if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() && info.Size() <= MaxMiB<<20 {
		text, _ = os.ReadFile(path)
	}
	return text
}

// kustomizationIn returns the path of a folder's kustomization, or "".
func kustomizationIn(dir string) string {
	for _, name := range sets.List(kustomizations) {
		if path := filepath.Join(dir, name); isFile(path) {
			return path
		}
	}
	return ""
}

// noteOmissions gives one note for each kind of omission, and one for the files that are no manifests.
func (d *decoder) noteOmissions() {
	files := map[string][]string{}
	for _, omitted := range d.Omissions {
		if !omitted.IfChanged {
			files[omitted.Why] = append(files[omitted.Why], omitted.File)
		}
	}
	for _, why := range kube.SortedKeys(files) {
		if others := len(files[why]) - 1; others > 0 {
			d.note("%s, like %d more, %s", files[why][0], others, why)
		} else {
			d.note("%s %s", files[why][0], why)
		}
	}
	var skipped []string
	for _, other := range d.noManifests {
		skipped = append(skipped, other.File)
		if len(files[whyChart]) > 0 && strings.Contains(strings.ToLower(other.Name), "values") {
			other.Why, other.Err, other.IfChanged = whyValues, nil, true
			d.Omissions = append(d.Omissions, other)
		}
	}
	if len(skipped) > 0 {
		d.note("files that are no manifests were skipped: %s", route.Some(skipped))
	}
}
