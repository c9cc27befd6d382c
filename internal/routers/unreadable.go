package routers

import (
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/dynamic"

	"github.com/maistra/ior-labelsync/internal/kube"
)

// NoneJustNow is Set.Unreadable for a cluster that has the API and no IngressController, as while one is made again.
const NoneJustNow = "there is no IngressController just now"

// Unparsed is Set.Unreadable for an IngressController that Parse refused.
func Unparsed(name string, err error) string {
	return fmt.Sprintf("IngressController %s cannot be read (%v)", name, err)
}

// Unreadable is Set.Unreadable for a list of IngressControllers that failed. off is the setting by which a user says
// that no router selects by label.
func Unreadable(failure error, off string) string {
	if !apierrors.IsForbidden(failure) {
		return "the IngressControllers could not be listed"
	}
	return fmt.Sprintf("the right to list and watch %s in %s is missing (grant it, or set %s if no router selects by label)",
		Resource.GroupResource(), Namespace, off)
}

// LacksAPI reports whether a list of IngressControllers failed because the cluster has no such API. The API server
// refuses a request before it looks for the resource, so after a refusal this asks for the API's discovery document,
// which is at the path without a resource, and which every user may read.
func LacksAPI(ctx context.Context, client dynamic.Interface, failure error) bool {
	if apierrors.IsForbidden(failure) {
		_, failure = kube.List(ctx, client, Resource.GroupVersion().WithResource(""), "", metav1.ListOptions{})
	}
	return apierrors.IsNotFound(failure)
}
