package controller_test

import (
	"strings"
	"testing"
	"time"

	"github.com/maistra/ior-labelsync/internal/fakeapi"
)

func TestRepairsAtOnce(t *testing.T) {
	fakeapi.Run(t, func(t *testing.T) {
		f := running(t, "labels: {team: a}")
		want := f.route(host).Object["spec"]
		for _, damage := range []string{
			"metadata: {labels: {team: null}}",
			"metadata: {labels: {maistra.io/gateway-name: null}}",
			"metadata: {annotations: {maistra.io/original-host: other.example.com}}",
			"spec: {host: other.example.com}",
			"spec: {port: {targetPort: https}, tls: {termination: passthrough}}",
		} {
			f.edit(host, damage)
			f.Expect(update(host))
			f.expectLabels(host, "team=a")
			equal(t, want, f.route(host).Object["spec"])
		}
		f.Delete("Route", "istio-system", nameOf(host))
		f.Expect(create(host))
	})
}

func TestKeepsWhatIsNotItsOwn(t *testing.T) {
	fakeapi.Run(t, func(t *testing.T) {
		f := running(t, "")
		f.edit(host, `{metadata: {finalizers: [example.com/hold], ownerReferences: [{apiVersion: v1, kind: ConfigMap, name: c, uid: u}]},
		spec: {to: {weight: 7}, httpHeaders: {actions: {request: [{name: X}]}}, tls: {termination: edge, externalCertificate: {name: c}}}}`)
		f.Expect()
		want := f.route(host)

		f.Apply(gw("labels: {team: a}", http(host)))
		f.Expect(update(host))
		got := f.route(host)
		equal(t, want.Object["spec"], got.Object["spec"])
		equal(t, want.GetFinalizers(), got.GetFinalizers())
		equal(t, want.GetOwnerReferences(), got.GetOwnerReferences())
	})
}

func TestTheNameOfACertificatesSecretOutlivesTheRoute(t *testing.T) {
	fakeapi.Run(t, func(t *testing.T) {
		const tls = "{termination: edge, externalCertificate: {name: c}}"
		f := running(t, "")
		f.edit(host, "spec: {tls: "+tls+"}")
		f.skip(time.Second)
		f.stop()
		f.Delete("Route", "istio-system", nameOf(host))
		f.start()
		f.Expect(create(host))
		f.expectField(host, "spec.tls", tls)
	})
}

func TestAGeneratedHostStays(t *testing.T) {
	fakeapi.Run(t, func(t *testing.T) {
		f := newFixture(t, gw("", http("*")))
		f.start()
		f.Expect(create("*"))
		f.edit("*", "{metadata: {annotations: {openshift.io/host.generated: 'true'}}, spec: {host: generated.example.com}}")
		f.Expect()
		f.Apply(gw("", https("*")))
		f.Expect(update("*"))
		f.expectField("*", "spec.host", "generated.example.com")
		equal(t, "true", f.route("*").GetAnnotations()["openshift.io/host.generated"])
	})
}

func TestTLSChangesInPlace(t *testing.T) {
	fakeapi.Run(t, func(t *testing.T) {
		f := running(t, "")
		for _, step := range []struct{ server, port, tls string }{
			{https(host), "https", "{termination: passthrough}"},
			{strings.Replace(https(host), "mode: SIMPLE", "httpsRedirect: true", 1), "https", "{termination: passthrough, insecureEdgeTerminationPolicy: Redirect}"},
			{https(host), "https", "{termination: passthrough}"},
			{http(host), "http2", "null"},
		} {
			f.Apply(gw("", step.server))
			f.Expect(update(host))
			f.expectField(host, "spec.port.targetPort", step.port)
			f.expectField(host, "spec.tls", step.tls)
		}
	})
}

func TestARespeltHostKeepsItsRoute(t *testing.T) {
	fakeapi.Run(t, func(t *testing.T) {
		f := running(t, "")
		for _, spelling := range []string{"app/a.example.com", "A.Example.com"} {
			f.Apply(gw("", http(spelling)))
			f.Expect(update(host))
			equal(t, spelling, f.route(host).GetAnnotations()["maistra.io/original-host"])
		}
	})
}

func TestAnImmutableFieldNeedsANewRoute(t *testing.T) {
	fakeapi.Run(t, func(t *testing.T) {
		f := running(t, "")
		f.edit(host, "{metadata: {labels: {foreign: f}}, spec: {wildcardPolicy: Subdomain}}")
		// The new one comes first, and so has another name.
		const second = host + "#1"
		f.Expect(getGateway, getRoute, create(second), remove(host))
		f.expectField(second, "spec.wildcardPolicy", "None")
		f.expectLabels(second, "foreign=f")
	})
}

func TestALongGeneratedHostGetsAShorterUniqueName(t *testing.T) {
	fakeapi.Run(t, func(t *testing.T) {
		long := strings.Repeat("n", 40)
		f := newFixture(t)
		for _, name := range []string{long + "-one", long + "-two"} {
			f.Apply(strings.Replace(gw("", http("*")), "name: gw", "name: "+name, 1))
		}
		f.start()
		equal(t, 2, len(f.Calls(2)))
		routes := f.List("Route")
		equal(t, 2, len(routes))
		for _, r := range routes {
			equal(t, 63, len(r.GetName()+"-istio-system"))
		}
		f.restart()
		f.Expect()
	})
}

func TestAShadowedServerIsReportedOnce(t *testing.T) {
	fakeapi.Run(t, func(t *testing.T) {
		f := newFixture(t, gw("", https(host), http(host)))
		f.start()
		f.Expect(create(host))
		f.Apply(gw("labels: {team: a}", https(host), http(host)))
		f.Expect(update(host))
		f.expectField(host, "spec.tls", "{termination: passthrough}")
		f.ExpectEvents(warning("ServerShadowed"))
		equal(t, 1, f.Logged("ServerShadowed"))
	})
}

func TestAHostThatOpenShiftRefusesDelaysNoOther(t *testing.T) {
	fakeapi.Run(t, func(t *testing.T) {
		f := newFixture(t, gw("", http("under_score.example.com", strings.Repeat("x", 64)+".example.com", host)))
		f.start()
		f.Expect(create(host))
		f.ExpectEvents(warning("RouteRefused"), warning("RouteRefused"))
	})
}
