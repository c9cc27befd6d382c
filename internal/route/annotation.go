package route

import (
	"fmt"
	"strconv"
	"strings"
)

// ReconcileLabelsAnnotation says whether the labels of existing Routes follow their source.
const ReconcileLabelsAnnotation = "route.openshift.io/reconcile-labels"

// BoolAnnotation returns the annotation's value, or whenAbsent. A value that is no
// boolean counts as false, and gives a warning.
func BoolAnnotation(annotations map[string]string, key string, whenAbsent bool) (bool, []Warning) {
	text, ok := annotations[key]
	if !ok {
		return whenAbsent, nil
	}
	value, err := strconv.ParseBool(strings.TrimSpace(text))
	if err != nil {
		return false, []Warning{{
			Reason:  ReasonInvalidAnnotation,
			Message: fmt.Sprintf(`annotation %s is %.64q, which counts as false; set it to "true" or "false"`, key, text),
		}}
	}
	return value, nil
}
