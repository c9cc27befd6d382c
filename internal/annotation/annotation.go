// Package annotation reads the boolean annotations that steer the controllers.
package annotation

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/maistra/ior-labelsync/pkg/route"
)

// ReconcileLabels says whether the labels of existing Routes follow their source.
const ReconcileLabels = "route.openshift.io/reconcile-labels"

// Bool returns the annotation's value, or whenAbsent. A value that is no
// boolean counts as false, and gives a warning.
func Bool(annotations map[string]string, key string, whenAbsent bool) (bool, []route.Warning) {
	text, ok := annotations[key]
	if !ok {
		return whenAbsent, nil
	}
	value, err := strconv.ParseBool(strings.TrimSpace(text))
	if err != nil {
		return false, []route.Warning{{
			Reason:  route.ReasonInvalidAnnotation,
			Message: fmt.Sprintf(`annotation %s is %.64q, which counts as false; set it to "true" or "false"`, key, text),
		}}
	}
	return value, nil
}
