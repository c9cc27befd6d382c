package report

import (
	"regexp"

	yamlv3 "gopkg.in/yaml.v3"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/maistra/ior-labelsync/internal/route"
)

var (
	// Kustomize takes these annotations as orders. One drops its object from the output, and a sync then prunes it.
	kustomizeKey = regexp.MustCompile(`^([^/]*\.)?config\.(kubernetes|k8s)\.io/`)
	// Kustomize reads its own JSON as YAML, which refuses these characters or takes them for line ends. Nor can it
	// read back several lines that start with a tab.
	lostValue = regexp.MustCompile(`[\x7f-\x9f\x{2028}\x{2029}\x{fffe}\x{ffff}]|^\t.*\n`)
)

// dropUnfitAnnotations removes the annotations that would not survive kustomize, and returns their keys.
func dropUnfitAnnotations(manifest *route.Route) (keys []string) {
	for _, key := range sets.List(sets.KeySet(manifest.Annotations)) {
		if !survivesKustomize(key, manifest.Annotations[key]) {
			delete(manifest.Annotations, key)
			keys = append(keys, key)
		}
	}
	return keys
}

// survivesKustomize reports whether an annotation comes out of `kustomize build` as it went in.
func survivesKustomize(key, value string) bool {
	// However a file quotes it, kustomize writes the key again without quotes, and fails if it is then a number or such.
	plain := yamlv3.Node{Kind: yamlv3.ScalarNode, Value: key}
	return plain.ShortTag() == "!!str" && !kustomizeKey.MatchString(key) && !lostValue.MatchString(value)
}
