package route

import (
	"encoding/json"

	routev1 "github.com/openshift/api/route/v1"
)

// FromV1 converts OpenShift's own type. The result shares no memory with typed.
func FromV1(typed *routev1.Route) (*Route, error) {
	r, err := convert[Route](typed)
	if err == nil {
		// A typed client leaves these empty, and a write needs them.
		r.SetGroupVersionKind(routev1.GroupVersion.WithKind("Route"))
	}
	return r, err
}

// ToV1 converts r to OpenShift's own type. Fields that are newer than that type
// are lost, so use the result for reading, and write r itself.
func (r *Route) ToV1() (*routev1.Route, error) { return convert[routev1.Route](r) }

func convert[To, From any](from *From) (*To, error) {
	text, err := json.Marshal(from)
	if err != nil {
		return nil, err
	}
	to := new(To)
	if err := json.Unmarshal(text, to); err != nil {
		return nil, err
	}
	return to, nil
}
