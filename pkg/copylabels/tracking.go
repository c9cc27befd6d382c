package copylabels

// Tool is a deployment tool, with the keys by which it claims an object.
type Tool struct {
	Name string
	// Effect says what can happen to an object that carries one of the keys
	// but is not in the tool's source.
	Effect string
	// Labels and Annotations are labelsync patterns.
	Labels, Annotations []string
}

// Tools returns the tracking keys. Keep them exact: users rely on a tool's
// other keys, such as argocd.argoproj.io/sync-options, reaching the Route
// (OSSM-6295).
func Tools() []Tool {
	return []Tool{{
		Name:        "Argo CD",
		Effect:      "can prune it",
		Labels:      []string{"app.kubernetes.io/instance", "argocd.argoproj.io/instance"},
		Annotations: []string{"argocd.argoproj.io/tracking-id", "argocd.argoproj.io/installation-id"},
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
