// Package kube is how the controllers read a cluster: informers that keep only what their user reads, the handlers that
// feed a controller's own indexes from them, live reads for what a cache cannot prove, and managedFields. It knows nothing
// of Gateways or Routes.
//
// A controller cannot use an informer's cache: that takes no indexer once it has started, and a multi-namespace one
// delivers deletions with its lock held.
package kube

import corev1 "k8s.io/api/core/v1"

// Where the API serves the core kinds that the controllers read.
var (
	Services   = corev1.SchemeGroupVersion.WithResource("services")
	Pods       = corev1.SchemeGroupVersion.WithResource("pods")
	Namespaces = corev1.SchemeGroupVersion.WithResource("namespaces")
	ConfigMaps = corev1.SchemeGroupVersion.WithResource("configmaps")
)
