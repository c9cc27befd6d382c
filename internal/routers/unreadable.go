package routers

import (
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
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
