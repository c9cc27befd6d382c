package route_test

import (
	"testing"

	"github.com/maistra/ior-labelsync/internal/route"
)

func TestACopyWithAnotherSpecOrStatusIsReadAnew(t *testing.T) {
	r := &route.Route{Spec: []byte(`{"host":"a"}`), Status: []byte(`{"ingress":[{"routerName":"a"}]}`)}
	route.Digest(r)
	edited, emptied := *r, *r
	edited.Spec, edited.Status = []byte(`{"host":"b"}`), []byte(`{"ingress":[{"routerName":"b"}]}`)
	emptied.Spec, emptied.Status = nil, nil
	for want, r := range map[string]*route.Route{"aa": r, "bb": &edited, "": &emptied} {
		got := route.SpecOf(r).Host
		for _, admission := range route.AdmissionsOf(r) {
			got += admission.Router
		}
		if got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
