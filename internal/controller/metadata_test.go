package controller_test

import (
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/maistra/ior-labelsync/internal/fakeapi"
)

func TestPolicyDecidesLabels(t *testing.T) {
	const labels = `labels: {team: a, net.example.com/zone: z, net.example.com/internal: i, maistra.io/owner: x,
		app.kubernetes.io/instance: book, applyset.kubernetes.io/part-of: set}`
	for name, c := range map[string]struct{ policy, want string }{
		"default":          {"", "net.example.com/internal=i,net.example.com/zone=z,team=a"},
		"disabled":         {"{enabled: false, include: [team]}", ""},
		"exclude wins":     {"{include: ['net.example.com/*', net.example.com/internal], exclude: ['*/internal']}", "net.example.com/zone=z"},
		"a name lifts one": {"{include: ['t*', app.kubernetes.io/instance]}", "app.kubernetes.io/instance=book,team=a"},
		"a star does not":  {"{include: ['app*']}", ""},
		"reserved stays":   {"{include: [maistra.io/owner]}", ""},
	} {
		c := c
		fakeapi.Subtest(t, name, func(t *testing.T) {
			f := newFixture(t, gw(labels, http(host)))
			f.policy = c.policy
			f.start()
			f.Expect(create(host))
			f.expectLabels(host, c.want)
		})
	}
}

func TestOnlyArgosTrackingKeysAreWithheld(t *testing.T) {
	fakeapi.Run(t, func(t *testing.T) {
		f := running(t, `annotations: {argocd.argoproj.io/sync-options: Prune=false, argocd.argoproj.io/tracking-id: x},
		labels: {argocd.argoproj.io/secret-type: x, argocd.argoproj.io/instance: shop}`)
		f.expectLabels(host, "argocd.argoproj.io/secret-type=x")
		// This is also stored format version 1.
		f.expectField(host, "metadata.annotations", `{argocd.argoproj.io/sync-options: Prune=false, maistra.io/original-host: a.example.com,
		maistra.io/copied-labels: argocd.argoproj.io/secret-type, maistra.io/copied-annotations: argocd.argoproj.io/sync-options}`)
		f.ExpectMetric(1, "ior_withheld_labels", "tracking")

		f.Apply(gw("", http(host)))
		f.Expect(update(host))
		f.ExpectMetric(0, "ior_withheld_labels")
	})
}

func TestAGatewayCannotForgeOurKeys(t *testing.T) {
	fakeapi.Run(t, func(t *testing.T) {
		f := running(t, `labels: {maistra.io/gateway-name: other, maistra.io/generated-by: me}, annotations: {maistra.io/original-host: x,
		maistra.io/copied-labels: x, maistra.io/copied-annotations: x, openshift.io/host.generated: 'true', maistra.io/manageRoute: 'true'}`)
		f.expectField(host, "metadata.annotations",
			"{maistra.io/original-host: a.example.com, maistra.io/copied-labels: '', maistra.io/copied-annotations: ''}")
		equal(t, "gw", f.route(host).GetLabels()["maistra.io/gateway-name"])
		equal(t, "ior", f.route(host).GetLabels()["maistra.io/generated-by"])
	})
}

func TestAnnotationsIgnoreThePolicy(t *testing.T) {
	fakeapi.Run(t, func(t *testing.T) {
		f := newFixture(t, gw("annotations: {note: a, old: b}", http(host)))
		f.policy = "enabled: false"
		f.start()
		f.Expect(create(host))
		f.edit(host, "metadata: {annotations: {foreign: f}}")
		f.Expect()
		f.Apply(gw("annotations: {note: c}", http(host)))
		f.Expect(update(host))
		f.expectField(host, "metadata.annotations",
			"{note: c, foreign: f, maistra.io/original-host: a.example.com, maistra.io/copied-labels: '', maistra.io/copied-annotations: note}")
	})
}

func TestLabelsFollowAndForeignOnesStay(t *testing.T) {
	fakeapi.Run(t, func(t *testing.T) {
		f := running(t, "labels: {team: a, tier: web}")
		f.edit(host, "metadata: {labels: {audited: 'yes', zone: theirs}}")
		f.Expect()

		f.Apply(gw("labels: {team: b}", http(host)))
		f.Expect(update(host))
		f.expectLabels(host, "audited=yes,team=b,zone=theirs")

		// The source neither takes a foreign key over, nor removes it.
		f.Apply(gw("labels: {team: b, zone: ours}", http(host)))
		f.ExpectEvents(warning("KeyConflict"))
		f.Apply(gw("labels: {team: b, zone: theirs}", http(host)))
		f.Expect()
		f.Apply(gw("labels: {team: b}", http(host)))
		f.Expect()
		f.expectLabels(host, "audited=yes,team=b,zone=theirs")

		f.Apply(gw("labels: {team: b, zone: ours}", http(host)))
		f.edit(host, "metadata: {labels: {zone: null}}")
		f.Expect(update(host))
		f.expectLabels(host, "audited=yes,team=b,zone=ours")
	})
}

func TestChangesWhileDownAreCaughtUp(t *testing.T) {
	fakeapi.Run(t, func(t *testing.T) {
		f := running(t, "labels: {team: a, tier: web, zone: z}")
		f.stop()
		f.Apply(gw("labels: {tier: web, zone: z}", http(host)))
		f.start()
		f.Expect(update(host))
		f.expectLabels(host, "tier=web,zone=z")

		f.policy = "exclude: [tier]"
		f.restart()
		f.Expect(update(host))
		f.expectLabels(host, "zone=z")
	})
}

func TestNoWriteWithoutADifference(t *testing.T) {
	fakeapi.Run(t, func(t *testing.T) {
		f := running(t, "labels: {team: a, app.kubernetes.io/instance: one}")
		stamp := f.route(host).GetLabels()["maistra.io/gateway-resourceVersion"]
		equal(t, f.Get("Gateway", "app", "gw").GetResourceVersion(), stamp)

		f.Apply(gw("labels: {team: a, app.kubernetes.io/instance: two}", http(host)))
		f.Expect()
		f.Apply(gw("labels: {team: a}, annotations: {kubectl.kubernetes.io/last-applied-configuration: x}", http(host), http(host)))
		f.Expect()
		f.edit(host, "status: {ingress: [{routerName: default}]}")
		f.Expect()
		f.restart()
		f.Expect()
		equal(t, stamp, f.route(host).GetLabels()["maistra.io/gateway-resourceVersion"])

		f.Apply(gw("labels: {team: b}", http(host)))
		f.Expect(update(host))
		equal(t, f.Get("Gateway", "app", "gw").GetResourceVersion(), f.route(host).GetLabels()["maistra.io/gateway-resourceVersion"])
	})
}

func TestOwnershipWithoutARecord(t *testing.T) {
	const managedFields = `managedFields: [
  {manager: pilot-discovery, operation: Update, fieldsV1: {'f:metadata': {'f:labels': {'f:maistra.io/generated-by': {}, 'f:stale': {}},
    'f:annotations': {'f:stale': {}}}}},
  {manager: kubectl, operation: Update, fieldsV1: {'f:metadata': {'f:labels': {'f:foreign': {}, 'f:app.kubernetes.io/instance': {}}}}}],`
	for name, c := range map[string]struct{ managedFields, record, labels, staleAnnotation string }{
		"from managedFields":    {managedFields, "", "foreign=f,team=a", ""},
		"with a damaged record": {managedFields, "maistra.io/copied-labels: 'foreign, ?'", "foreign=f,team=a", ""},
		"with neither":          {"", "", "foreign=f,stale=s,team=a", "s"},
	} {
		c := c
		fakeapi.Subtest(t, name, func(t *testing.T) {
			f := newFixture(t, gw("labels: {team: a, app.kubernetes.io/instance: book}", http(host)), `
apiVersion: route.openshift.io/v1
kind: Route
metadata: {namespace: istio-system, name: `+nameOf(host)+`, `+c.managedFields+`
  annotations: {stale: s, maistra.io/original-host: a.example.com, `+c.record+`},
  labels: {maistra.io/generated-by: ior, maistra.io/gateway-name: gw, maistra.io/gateway-namespace: app,
    stale: s, foreign: f, app.kubernetes.io/instance: book}}
spec: {host: a.example.com, to: {name: istio-ingressgateway}, port: {targetPort: http2}}`)
			f.start()
			f.Expect(update(host))
			f.expectLabels(host, c.labels)
			equal(t, "team", f.route(host).GetAnnotations()["maistra.io/copied-labels"])
			equal(t, c.staleAnnotation, f.route(host).GetAnnotations()["stale"])
		})
	}
}

func TestFrozenLabels(t *testing.T) {
	fakeapi.Run(t, func(t *testing.T) {
		const frozen = "annotations: {route.openshift.io/reconcile-labels: 'false'}, "
		f := running(t, frozen+"labels: {team: a, tier: web}")
		f.expectLabels(host, "team=a,tier=web")

		f.Apply(gw(frozen+"labels: {team: b, zone: z}", http(host, "b.example.com")))
		f.Expect(create("b.example.com"))
		f.expectLabels(host, "team=a,tier=web")
		f.expectLabels("b.example.com", "team=b,zone=z")

		f.policy = "exclude: [tier]"
		f.restart()
		f.Expect(update(host))
		f.expectLabels(host, "team=a")

		f.Apply(gw("labels: {team: b, zone: z}", http(host, "b.example.com")))
		f.Expect(update(host), update("b.example.com"))
		f.expectLabels(host, "team=b,zone=z")
	})
}

func TestUnmanagedGatewaysKeepTheirRoutes(t *testing.T) {
	for value, events := range map[string][]string{"false": nil, "no thanks": {warning("InvalidAnnotationValue")}} {
		value, events := value, events
		fakeapi.Subtest(t, value, func(t *testing.T) {
			f := running(t, "labels: {team: a}")
			for _, team := range []string{"b", "c"} {
				f.Apply(gw("labels: {team: "+team+"}, annotations: {maistra.io/manageRoute: '"+value+"'}", http("b.example.com")))
				f.Expect()
			}
			f.expectLabels(host, "team=a")
			f.ExpectEvents(events...)
		})
	}
}

func TestAContestedRouteIsReported(t *testing.T) {
	fakeapi.Run(t, func(t *testing.T) {
		f := running(t, "labels: {team: a}")
		for i := 0; i < 4; i++ {
			f.edit(host, "metadata: {labels: {team: theirs}, managedFields: [{manager: pilot-discovery, operation: Update}]}")
			f.Expect(update(host))
		}
		f.ExpectEvents(warning("RouteContested"))
		equal(t, 1, f.Logged(`field manager \"pilot-discovery\"`))
		f.ExpectMetric(4, "ior_route_repairs_total")
	})
}

func TestAWebhookThatUndoesOurWriteIsReported(t *testing.T) {
	fakeapi.Run(t, func(t *testing.T) {
		f := running(t, "")
		f.Mutate(func(u *unstructured.Unstructured) {
			unstructured.RemoveNestedField(u.Object, "metadata", "labels", "team")
		})
		f.Apply(gw("labels: {team: a}", http(host)))
		f.ExpectEvents(warning("RouteContested"))
		f.Expect(update(host))

		// A new label does not wait for the one that keeps being stripped.
		f.Apply(gw("labels: {team: a, router: private}", http(host)))
		f.Expect(update(host))
		f.expectLabels(host, "router=private")
	})
}

func TestAWebhookThatChangesAnImmutableFieldCausesNoLoop(t *testing.T) {
	fakeapi.Run(t, func(t *testing.T) {
		const wildcard = "*.example.com"
		f := newFixture(t, gw("", http(wildcard)))
		f.Mutate(func(u *unstructured.Unstructured) {
			must(t, unstructured.SetNestedField(u.Object, "None", "spec", "wildcardPolicy"))
		})
		f.start()
		f.ExpectEvents(warning("RouteContested"))
		equal(t, []string{create(wildcard), create(wildcard + "#1"), remove(wildcard)}, f.writes())
	})
}

func TestADeletedRouteReturnsWithWhatKeptItPrivate(t *testing.T) {
	fakeapi.Run(t, func(t *testing.T) {
		f := running(t, "labels: {team: a}")
		f.edit(host, `metadata: {labels: {router: private, app.kubernetes.io/instance: book},
		annotations: {haproxy.router.openshift.io/ip_allowlist: 10.0.0.0/8, note: n1}}`)
		f.Expect(update(host)) // for older routers
		f.Delete("Route", "istio-system", nameOf(host))
		f.Expect(create(host))
		f.expectLabels(host, "router=private,team=a")
		f.expectField(host, "metadata.annotations", `{haproxy.router.openshift.io/ip_allowlist: 10.0.0.0/8,
		maistra.io/original-host: a.example.com, maistra.io/copied-labels: team,
		haproxy.router.openshift.io/ip_whitelist: 10.0.0.0/8, maistra.io/copied-annotations: haproxy.router.openshift.io/ip_whitelist}`)
	})
}

func TestARejectionIsReportedAndCausesNoWrite(t *testing.T) {
	fakeapi.Run(t, func(t *testing.T) {
		f := running(t, "")
		f.edit(host, "status: {ingress: [{routerName: default, conditions: [{type: Admitted, status: 'False', reason: HostAlreadyClaimed}]}]}")
		f.ExpectEvents(warning("RouteNotAdmitted"))
		f.ExpectMetric(1, "ior_routes_not_admitted")
		f.edit(host, "status: {ingress: [{routerName: default, conditions: [{type: Admitted, status: 'True'}]}]}")
		f.ExpectMetric(0, "ior_routes_not_admitted")
		f.Expect()
	})
}

func TestGatewayEditsAreNoRepairs(t *testing.T) {
	fakeapi.Run(t, func(t *testing.T) {
		f := running(t, "")
		for _, team := range []string{"a", "b", "c", "d"} {
			f.Apply(gw("labels: {team: "+team+"}", http(host)))
			f.Expect(update(host))
		}
		f.ExpectEvents()
		f.ExpectMetric(0, "ior_route_repairs_total")
		f.ExpectMetric(4, "ior_route_writes_total", "update", "success")
	})
}
