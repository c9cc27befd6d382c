package ingress_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/maistra/ior-labelsync/internal/controller"
	"github.com/maistra/ior-labelsync/internal/fakeapi"
	"github.com/maistra/ior-labelsync/internal/ingress"
	"github.com/maistra/ior-labelsync/internal/kube"
	"github.com/maistra/ior-labelsync/internal/route"
)

// read comes before the writes for an Ingress.
const read = "get ingresses app/shop"

type fixture struct {
	*fakeapi.API
	*fakeapi.Observer
	t *testing.T
}

func start(t *testing.T, objects ...string) fixture {
	f := fixture{t: t, API: fakeapi.New(t, map[string]schema.GroupVersionResource{"Ingress": ingress.Resource, "Route": route.Resource})}
	f.Apply(strings.Join(objects, "\n---\n"))

	f.Observer = f.Observe()

	// One worker makes the order of calls certain.
	wiring, err := controller.NewWiring(controller.WiringConfig{REST: f.REST(), Log: f.Log, Metrics: f.Metrics, Workers: 1})
	if err != nil {
		t.Fatal(err)
	}
	options, optionsErr := wiring.Options(nil)
	ingresses, ingressesErr := ingress.Watch(wiring.Scoped)
	c, err := ingress.New(options, ingresses, nil)
	if err := errors.Join(optionsErr, ingressesErr, err); err != nil {
		t.Fatal(err)
	}
	wiring.SetNamespaces([]string{metav1.NamespaceAll})
	f.Lead(wiring.Run)
	f.Lead(c.Run)
	f.WaitForTerm(1)
	return f
}

// shop writes Ingress app/shop. An optIn of "-" leaves the annotation out.
func shop(optIn, labels string) string {
	annotations := fmt.Sprintf("route.openshift.io/reconcile-labels: %q", optIn)
	if optIn == "-" {
		annotations = ""
	}
	return fmt.Sprintf("apiVersion: networking.k8s.io/v1\nkind: Ingress\n"+
		"metadata: {namespace: app, name: shop, uid: shop-uid, labels: {%s}, annotations: {%s}}", labels, annotations)
}

// made writes a Route that OpenShift made with the labels public and old.
func made(name, labels string) string {
	return fmt.Sprintf(`apiVersion: route.openshift.io/v1
kind: Route
metadata:
  namespace: app
  name: %s
  labels: {%s}
  annotations: {note: n1}
  ownerReferences: [{apiVersion: networking.k8s.io/v1, kind: Ingress, name: shop, uid: shop-uid, controller: true}]
  managedFields:
  - manager: route-controller-manager
    operation: Update
    fieldsV1: {'f:metadata': {'f:labels': {'f:public': {}, 'f:old': {}}, 'f:ownerReferences': {'k:{"uid":"shop-uid"}': {}}}}
  - {manager: kubectl-label, operation: Update, fieldsV1: {'f:metadata': {'f:labels': {'f:foreign': {}}}}}
spec: {host: shop.example.com, httpHeaders: {actions: {}}}`, name, labels)
}

func (f fixture) expectLabels(name, want string) {
	f.t.Helper()
	if got := labels.Set(f.Get("Route", "app", name).GetLabels()).String(); got != want {
		f.t.Fatalf("Route %s has labels %q, want %q", name, got, want)
	}
}

func TestLabelsFollowToEveryRoute(t *testing.T) {
	fakeapi.Run(t, func(t *testing.T) {
		f := start(t, shop("true", "public: 'true', old: o"), made("a", "public: 'true', old: o, foreign: f"), made("b", "public: 'true', old: o"))
		f.Expect()
		before := f.Get("Route", "app", "a")

		// No policy applies: OpenShift 4.21 would put a withheld label back.
		f.Apply(shop("true", "public: 'false', app.kubernetes.io/instance: shop"))
		f.Expect(read, "update routes app/a", "update routes app/b")
		f.expectLabels("a", "app.kubernetes.io/instance=shop,foreign=f,public=false")
		f.expectLabels("b", "app.kubernetes.io/instance=shop,public=false")

		after := f.Get("Route", "app", "a")
		after.SetLabels(before.GetLabels())
		after.SetManagedFields(before.GetManagedFields())
		after.SetResourceVersion(before.GetResourceVersion())
		if diff := cmp.Diff(before, after); diff != "" {
			t.Errorf("more than labels changed:\n%s", diff)
		}
	})
}

func TestAStaleOrEditedRouteIsRepaired(t *testing.T) {
	fakeapi.Run(t, func(t *testing.T) {
		f := start(t, shop(" True\n", "public: 'false'"), made("a", "public: 'true', old: o"))
		f.Expect(read, "update routes app/a")
		f.expectLabels("a", "public=false")
		f.Apply(made("a", "public: 'true', foreign: f"))
		f.Expect(read, "update routes app/a")
		f.expectLabels("a", "foreign=f,public=false")
	})
}

func TestNothingIsWrittenWithoutOptingIn(t *testing.T) {
	fakeapi.Run(t, func(t *testing.T) {
		f := start(t, shop("-", "public: 'false'"), made("a", "public: 'true'"))
		f.Expect()
		f.ExpectMetric(1, "ior_routes_stale_labels")
		f.Apply(shop("false", "public: 'false'"))
		f.Expect()
		f.Apply(shop("true", "public: 'false'"))
		f.Expect(read, "update routes app/a")
		f.ExpectMetric(0, "ior_routes_stale_labels")
		f.Apply(shop("-", "public: 'true'"))
		f.Expect()
		f.Delete("Ingress", "app", "shop")
		f.Expect()
		f.ExpectEvents()
	})
}

func TestAnInvalidValueRaisesOneEvent(t *testing.T) {
	fakeapi.Run(t, func(t *testing.T) {
		f := start(t, shop("yes", "public: 'false'"), made("a", "public: 'true'"))
		for _, labels := range []string{"a: b", "c: d"} {
			f.Apply(shop("yes", labels))
			f.Expect()
		}
		f.ExpectEvents("Warning InvalidAnnotationValue Ingress app/shop")
	})
}

func TestOtherRoutesAreUntouched(t *testing.T) {
	fakeapi.Run(t, func(t *testing.T) {
		stale := func(name, from, to string) string { return strings.ReplaceAll(made(name, "public: 'true'"), from, to) }
		start(t, shop("true", "public: 'false'"),
			stale("earlier-ingress", "shop-uid", "earlier-uid"),
			stale("a-gateways", "labels: {", "labels: {maistra.io/generated-by: ior, "),
			stale("released", "labels: {", "labels: {maistra.io/generated-by: released, "),
			stale("no-owner", "  ownerReferences:", "  #"),
			stale("not-controlled", "controller: true", "controller: false"),
			stale("other-kind", "networking.k8s.io/v1", "networking.internal.knative.dev/v1alpha1"),
			stale("other-namespace", "namespace: app", "namespace: other"),
		).Expect()
	})
}

// bare writes a Route of which it is not known who wrote what.
func bare(name, labels string) string {
	text, _, _ := strings.Cut(made(name, labels), "  managedFields:")
	return text
}

func TestADroppedLabelLeavesWhoeverWroteIt(t *testing.T) {
	fakeapi.Run(t, func(t *testing.T) {
		f := start(t, shop("true", "public: 'true'"), bare("a", "public: 'true', foreign: f"))
		f.Expect()
		f.Apply(shop("true", ""))
		f.Expect(read, "update routes app/a")
		f.expectLabels("a", "foreign=f")

		// Once it has left, the key is anyone's.
		f.Apply(bare("a", "public: 'false', foreign: f"))
		f.Expect()
	})
}

func TestAnEqualForeignLabelBecomesOurs(t *testing.T) {
	fakeapi.Run(t, func(t *testing.T) {
		f := start(t, shop("true", "foreign: f"), made("a", "foreign: f"))
		f.Expect(read, "update routes app/a")
		if !kube.FieldsByManager(f.Get("Route", "app", "a").GetManagedFields())["ior"].Labels.Has("foreign") {
			t.Fatal("the label was not claimed")
		}
		f.Apply(shop("true", ""))
		f.Expect(read, "update routes app/a")
		f.expectLabels("a", "")
	})
}

// From 4.21 OpenShift copies the labels too, and its write can be seen before the Ingress's.
func TestALaggingCacheDoesNotUndoOpenShiftsCopy(t *testing.T) {
	fakeapi.Run(t, func(t *testing.T) {
		f := start(t, shop("true", "public: 'true'"), made("a", "public: 'true'"))
		f.Expect()
		f.Apply(strings.Replace(shop("true", "public: 'false'"), "annotations: {", "annotations: {"+fakeapi.Unseen+": 'true', ", 1))
		f.Apply(made("a", "public: 'false'"))
		f.Expect(read)
		f.expectLabels("a", "public=false")
	})
}

// OpenShift patches a Route's annotations whenever the Ingress's change, and so races with a label in the same edit.
func TestOpenShiftsOwnPatchIsNoRivalry(t *testing.T) {
	fakeapi.Run(t, func(t *testing.T) {
		f := start(t, shop("true", "public: v"), made("a", "public: v"))
		f.Expect()
		for _, value := range []string{"a", "b", "c", "d"} {
			heal := f.Fail("update", apierrors.NewConflict(route.Resource.GroupResource(), "a", nil))
			f.Apply(shop("true", "public: "+value))
			f.Calls(2)
			patched := f.Get("Route", "app", "a")
			patched.SetAnnotations(map[string]string{"note": value})
			f.Put(patched)
			f.Calls(2)
			heal()
			fakeapi.Eventually(func() bool { return f.Get("Route", "app", "a").GetLabels()["public"] == value })
			f.expectLabels("a", "public="+value)
			f.Calls(0)
		}
		f.ExpectEvents()
		if repairs := f.Metric("ior_route_repairs_total"); repairs != 0 {
			t.Errorf("%v repairs were counted, want none", repairs)
		}
	})
}
