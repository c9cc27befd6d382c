package output

import (
	"bytes"
	"regexp"
	"strings"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/maistra/ior-labelsync/internal/route"
)

// Redacted stands for a private key, or for an annotation that may hold one.
const Redacted = "REDACTED"

// Redact returns r without its private key. It does not modify r.
func Redact(r *route.Route) *route.Route {
	redacted := *r
	if hasKey(r) {
		spec := route.EditSpec(r.Spec)
		spec.SetString(Redacted, "tls", "key")
		redacted.Spec = spec.JSON()
	}
	if secret := SecretAnnotations(r); len(secret) > 0 {
		redacted.Annotations = labels.Merge(r.Annotations, nil)
		for _, name := range secret {
			redacted.Annotations[name] = Redacted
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

// SecretAnnotations returns, in no order, the annotations of r that may hold a private key.
func SecretAnnotations(r *route.Route) (names []string) {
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
