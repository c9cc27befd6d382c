package gateway

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
)

// SlimService keeps what decides whether a Service is a backend, and whether it passes the routers by.
func SlimService(full *corev1.Service) *corev1.Service {
	ranges := full.Spec.LoadBalancerSourceRanges
	if annotated := full.Annotations[corev1.AnnotationLoadBalancerSourceRangesKey]; len(ranges) == 0 && annotated != "" {
		ranges = []string{annotated}
	}
	return &corev1.Service{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: full.Namespace, Name: full.Name, ResourceVersion: full.ResourceVersion, Labels: full.Labels, OwnerReferences: full.OwnerReferences,
		},
		Spec: corev1.ServiceSpec{
			Type: full.Spec.Type, ClusterIP: full.Spec.ClusterIP, Selector: full.Spec.Selector, Ports: full.Spec.Ports, LoadBalancerSourceRanges: ranges,
		},
	}
}

// ServiceFromUnstructured converts a Service that a dynamic client read.
func ServiceFromUnstructured(u *unstructured.Unstructured) (*corev1.Service, error) {
	var full corev1.Service
	err := runtime.DefaultUnstructuredConverter.FromUnstructured(u.Object, &full)
	return SlimService(&full), err
}
