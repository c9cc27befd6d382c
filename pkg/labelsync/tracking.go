package labelsync

// Tool is a deployment tool, with the tracking keys by which it claims an object.
type Tool struct {
	Name string
	// Effect says what can happen to an object that carries one of the keys
	// but is not in the tool's source. It follows Name in a sentence.
	Effect string
	// Labels and Annotations are patterns, as in [Rules].
	Labels, Annotations []string
	// AnnotationEffect is set if only the Labels have Effect. It says what the
	// Annotations do instead, which is never to get the object deleted.
	AnnotationEffect string
}

// Tools returns the table of tracking keys. The caller may modify the result.
//
// The table names keys and not whole prefixes, because users rely on a tool's
// other keys, such as argocd.argoproj.io/sync-options, reaching the child.
func Tools() []Tool {
	return []Tool{{
		Name:        "Argo CD",
		Effect:      "can prune it under label tracking, the default before 3.0",
		Labels:      []string{"app.kubernetes.io/instance", "argocd.argoproj.io/instance"},
		Annotations: []string{"argocd.argoproj.io/tracking-id", "argocd.argoproj.io/installation-id"},
		// A tracking-id names the object that Argo CD put it on, and Argo CD
		// 2.5 and later do not prune an object whose tracking-id names another.
		AnnotationEffect: "can show it in the application, but does not prune it",
	}, {
		Name:        "kubectl",
		Effect:      "can prune it",
		Labels:      []string{"applyset.kubernetes.io/part-of"},
		Annotations: []string{"kubectl.kubernetes.io/*"},
	}, {
		Name:   "Flux",
		Effect: "can prune it before kustomize-controller 0.15",
		Labels: []string{
			"kustomize.toolkit.fluxcd.io/name", "kustomize.toolkit.fluxcd.io/namespace", "kustomize.toolkit.fluxcd.io/checksum",
			"helm.toolkit.fluxcd.io/name", "helm.toolkit.fluxcd.io/namespace",
		},
	}, {
		Name:        "Helm",
		Effect:      "can adopt it",
		Labels:      []string{"app.kubernetes.io/managed-by"},
		Annotations: []string{"meta.helm.sh/release-name", "meta.helm.sh/release-namespace"},
	}, {
		Name:        "kapp",
		Effect:      "can delete it with the app",
		Labels:      []string{"kapp.k14s.io/app", "kapp.k14s.io/association"},
		Annotations: []string{"kapp.k14s.io/identity", "kapp.k14s.io/original", "kapp.k14s.io/owned-for-deletion"},
	}, {
		Name:        "Fleet",
		Effect:      "shows it as an orphan",
		Labels:      []string{"objectset.rio.cattle.io/hash"},
		Annotations: []string{"objectset.rio.cattle.io/*"},
	}, {
		Name:        "Config Sync",
		Effect:      "claims it",
		Annotations: []string{"config.k8s.io/owning-inventory", "configmanagement.gke.io/managed", "configsync.gke.io/resource-id"},
	}}
}

// TrackingLabels returns the label patterns of all [Tools], for [Rules.Tracking].
func TrackingLabels() []string {
	var patterns []string
	for _, tool := range Tools() {
		patterns = append(patterns, tool.Labels...)
	}
	return patterns
}

// TrackingAnnotations returns the annotation patterns of all [Tools], for [Rules.Tracking].
func TrackingAnnotations() []string {
	var patterns []string
	for _, tool := range Tools() {
		patterns = append(patterns, tool.Annotations...)
	}
	return patterns
}
