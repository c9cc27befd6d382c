package report

import (
	"bytes"
	"regexp"
	"strings"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/maistra/ior-labelsync/cmd/ior/internal/input"
	"github.com/maistra/ior-labelsync/internal/route"
)

// redact returns r without its private key. It does not modify r.
func redact(r *route.Route) *route.Route {
	redacted := *r
	if hasKey(r) {
		spec := route.EditSpec(r.Spec)
		spec.SetString(input.Redacted, "tls", "key")
		redacted.Spec = spec.JSON()
	}
	if secret := secretAnnotations(r); len(secret) > 0 {
		redacted.Annotations = labels.Merge(r.Annotations, nil)
		for _, name := range secret {
			redacted.Annotations[name] = input.Redacted
		}
	}
	return &redacted
}

// hasKey reports whether r has spec.tls.key, even if the rest of its spec is malformed.
func hasKey(r *route.Route) bool {
	if !bytes.Contains(r.Spec, []byte("key")) && !bytes.Contains(r.Spec, []byte(`\u`)) {
		return false // JSON cannot spell the name in any other way, and this spares most Routes the decoding
	}
	return sets.New(route.EditSpec(r.Spec).Fields("tls")...).Has("key")
}

// appliedKey matches the key in the manifest that kubectl or kapp keeps in an
// annotation. That can be an older key than the Route's own.
var appliedKey = regexp.MustCompile(`(?s)"tls"\s*:.*"key"\s*:`)

// compressedManifest is where Fleet keeps the manifest, in a form that cannot be searched.
const compressedManifest = "objectset.rio.cattle.io/applied"

// secretAnnotations returns, in no order, the annotations of r that may hold a private key.
func secretAnnotations(r *route.Route) (names []string) {
	key := keyOf(r)
	for name, value := range r.Annotations {
		if route.IsOwnAnnotation(name) {
			continue
		}
		if name == compressedManifest || strings.Contains(value, "PRIVATE KEY") || key != "" && strings.Contains(value, key) || appliedKey.MatchString(value) {
			names = append(names, name)
		}
	}
	return names
}

func keyOf(r *route.Route) string {
	if !hasKey(r) {
		return ""
	}
	if tls := route.SpecOf(r).TLS; tls != nil {
		return tls.Key
	}
	return ""
}
