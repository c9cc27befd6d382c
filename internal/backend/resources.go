package backend

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
)

// Where the API serves the kinds that make up a backend.
var (
	Services = corev1.SchemeGroupVersion.WithResource("services")
	Pods     = corev1.SchemeGroupVersion.WithResource("pods")
)

// ServiceFromUnstructured keeps what decides whether a Service is a backend.
func ServiceFromUnstructured(u *unstructured.Unstructured) (*corev1.Service, error) {
	var full corev1.Service
	err := runtime.DefaultUnstructuredConverter.FromUnstructured(map[string]any{"spec": u.Object["spec"]}, &full)
	return &corev1.Service{
		ObjectMeta: metav1.ObjectMeta{Namespace: u.GetNamespace(), Name: u.GetName(), ResourceVersion: u.GetResourceVersion()},
		Spec:       corev1.ServiceSpec{Type: full.Spec.Type, ClusterIP: full.Spec.ClusterIP, Selector: full.Spec.Selector, Ports: full.Spec.Ports},
	}, err
}
