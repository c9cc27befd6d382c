package route_test

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	routev1 "github.com/openshift/api/route/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/maistra/ior-labelsync/pkg/route"
)

func TestOpenShiftsTypeRoundTrips(t *testing.T) {
	typed := &routev1.Route{
		ObjectMeta: metav1.ObjectMeta{Namespace: "app", Name: "shop", Labels: map[string]string{"team": "a"}},
		Spec:       routev1.RouteSpec{Host: "shop.example.com", TLS: &routev1.TLSConfig{Termination: routev1.TLSTerminationEdge}},
		Status:     routev1.RouteStatus{Ingress: []routev1.RouteIngress{{RouterName: "default"}}},
	}
	r, err := route.FromV1(typed)
	if err != nil {
		t.Fatal(err)
	}
	back, err := r.ToV1()
	if err != nil {
		t.Fatal(err)
	}
	typed.TypeMeta = metav1.TypeMeta{APIVersion: "route.openshift.io/v1", Kind: "Route"}
	if diff := cmp.Diff(typed, back); diff != "" {
		t.Error(diff)
	}
	if _, err := (&route.Route{Spec: []byte(`{"host": 1}`)}).ToV1(); err == nil {
		t.Error("a spec that does not fit was converted")
	}
}
