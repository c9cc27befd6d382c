package planner_test

import "testing"

const (
	lookAlike   = "tenant/a"
	created     = "create istio-system/ingress:http2"
	contradicts = ingress + " spec: {selector: {istio: other}}"
	metrics     = "istio-system/metrics spec: {ports: [{name: metrics, port: 15090}]}"
	inTenant    = "metadata: {namespace: tenant}, spec: {to: {name: a}}"
)

var none = []string{}

func TestWhereANewRouteGoes(t *testing.T) {
	run(t, map[string]testCase{
		"its own namespace first":      {after: world{candidates: []string{ingress, "app/own", lookAlike}}, want: []string{"create app/own:http2"}},
		"then a trusted one":           {after: world{candidates: []string{lookAlike, ingress}}, want: []string{created}},
		"no other, even with no rival": {after: world{candidates: []string{lookAlike}}, want: []string{"BackendAmbiguous"}},
		"not one of two":               {after: world{candidates: []string{lookAlike, "other/a"}}, want: []string{"BackendAmbiguous"}},
		"not while the real one has no Pod": {
			after: world{candidates: []string{lookAlike}, idle: []string{ingress}}, want: []string{"BackendAmbiguous"},
		},
		"not outside the setting": {after: world{candidates: []string{ingress}, trusted: []string{"edge"}}, want: []string{"BackendAmbiguous"}},
		"inside the setting":      {after: world{candidates: []string{ingress, "edge/e"}, trusted: []string{"edge"}}, want: []string{"create edge/e:http2"}},
		"nowhere":                 {after: world{candidates: none}, want: []string{"NoBackend"}},
	})
}

func TestARouteLeavesItsServiceOnlyOnEvidence(t *testing.T) {
	moved := []string{"create app/own:http2", "delete istio-system/ingress Replacement"}
	run(t, map[string]testCase{
		"a better one is none":  {before: &world{}, after: world{candidates: []string{ingress, "app/own"}}},
		"having no Pod is none": {before: &world{}, after: world{candidates: []string{"app/own"}, idle: []string{ingress}}},
		"it is gone":            {before: &world{}, after: world{candidates: []string{"app/own"}}, want: moved},
		"it selects other Pods": {before: &world{}, after: world{candidates: []string{"app/own"}, unselected: []string{ingress}}, want: moved},
		"it contradicts":        {before: &world{}, after: world{candidates: []string{"app/own"}, idle: []string{contradicts}}, want: moved},
		"its namespace first": {
			before: &world{}, after: world{candidates: []string{"app/own", "istio-system/next"}}, want: []string{"update istio-system/next:http2"},
		},
		"not to one without the port": {before: &world{}, after: world{candidates: []string{metrics}}, want: []string{"NoBackend"}},
		"and it does not stay on such a one": {
			before: &world{candidates: []string{metrics}}, after: world{candidates: []string{metrics, ingress}}, want: []string{updated},
		},
		"never out of its Gateway's namespace": {before: &world{candidates: []string{"app/own"}}, want: []string{"NoBackend"}},
		"nor after a deletion, while that has no Pod": {
			before: &world{candidates: []string{"app/own"}}, deleted: true, after: world{idle: []string{"app/own"}}, want: []string{"create app/own:http2"},
		},
		"and a new host waits, with a warning": {before: &world{candidates: []string{"app/own"}}, after: world{servers: http + ", " + other}, want: []string{"NoBackend", "NoBackend"}},
		"nor while the routers are unknown": {
			before: &world{}, after: world{candidates: []string{"app/own"}, routers: map[string]string{}}, want: []string{"NoBackend"},
		},
		"never to a look-alike when it is gone": {before: &world{}, after: world{candidates: []string{lookAlike}}, want: []string{"BackendAmbiguous"}},
		"nor after a deletion while it has no Pod": {
			before: &world{}, deleted: true, after: world{candidates: []string{lookAlike}, idle: []string{ingress + " spec: {selector: {istio: null, app: gw}}"}},
			want: []string{"BackendAmbiguous"},
		},
	})
}

func TestWhatCrossesIntoAnotherNamespace(t *testing.T) {
	own := &world{candidates: []string{"app/own"}, metadata: "labels: {team: a}"}
	shared := world{metadata: "labels: {team: b}", labelPolicy: "exclude: [secret]", unselected: []string{"app/own"}}
	blocked := []string{"update app/own:http2 team=b", "MoveBlocked"}
	run(t, map[string]testCase{
		"no key that someone added": {
			before: own, edit: "metadata: {labels: {secret: s}, annotations: {note: n1}}", after: shared,
			want: []string{"update app/own:http2 secret=s,team=b @note=n1", created + " team=b", "delete app/own Replacement"},
		},
		"no forbidden label that is passed off as a copy": {
			before: own, edit: "metadata: {labels: {secret: s}, annotations: {maistra.io/copied-labels: 'secret,team'}}",
			after: world{metadata: "annotations: {route.openshift.io/reconcile-labels: 'false'}", labelPolicy: shared.labelPolicy,
				annotationPolicy: "enabled: false", unselected: shared.unselected},
			want: []string{"update app/own:http2 team=a", created + " team=a", "delete app/own Replacement"},
		},
		"no other backend": {before: own, edit: "spec: {alternateBackends: [{kind: Service, name: prometheus}]}", after: shared, want: blocked},
		"no path":          {before: own, edit: "spec: {path: /admin}", after: shared, want: []string{"update app/own:http2 /admin team=b", "MoveBlocked"}},
		"no key": {
			before: own, edit: "spec: {tls: {termination: edge, key: KEY}}", after: shared, want: []string{"update app/own:http2 edge KEY team=b", "MoveBlocked"},
		},
		"a generated host": {
			before: &world{servers: "{hosts: ['*'], port: {number: 80}}"}, edit: "spec: {host: made.apps.example.com}",
			after: world{servers: "{hosts: ['*'], port: {number: 80}}", candidates: []string{"app/own"}},
			want:  []string{"create app/own:http2 host=made.apps.example.com", "delete istio-system/ingress Replacement"},
		},
		"no host that a tenant chose": {
			before: &world{servers: "{hosts: ['*'], port: {number: 80}}", candidates: []string{"app/own"}}, edit: "spec: {host: console.example.com}",
			after: world{servers: "{hosts: ['*'], port: {number: 80}}", unselected: []string{"app/own"}}, want: []string{"MoveBlocked"},
		},
	})
}

func TestRoutesThatAreNotOurs(t *testing.T) {
	relabelled := world{metadata: "labels: {team: a}"}
	relabel := updated + " team=a"
	run(t, map[string]testCase{
		"a look-alike gets nothing": {before: &world{}, copies: []string{inTenant}, after: relabelled, want: []string{relabel, "RouteIgnored"}},
		"and lends nothing":         {before: &world{}, edit: inTenant, after: relabelled, want: []string{created + " team=a", "RouteIgnored"}},
		"nor after its deletion": {
			before: &world{}, edit: "metadata: {namespace: tenant, labels: {router: public}}", deleted: true, after: world{}, want: []string{created},
		},
		"an unseen one holds nothing up": {before: &world{}, edit: inTenant, unseen: true, after: world{}, want: []string{created}},
		"but our own gets no twin":       {before: &world{}, unseen: true, after: world{candidates: []string{"app/own"}}},
		"even with no rival": {
			before: &world{}, edit: inTenant, after: world{metadata: "labels: {team: a}", candidates: []string{lookAlike}}, want: []string{"RouteIgnored", "BackendAmbiguous"},
		},
		"a renamed one with another host is not adopted": {before: &world{}, edit: "metadata: {name: renamed}, spec: {host: b.example.com}", want: []string{created}},
		"a clone with a path": {
			before: &world{}, copies: []string{"metadata: {name: acme}, spec: {path: /.well-known, to: {name: solver}}"}, after: relabelled, want: []string{relabel},
		},
		"a clone with the name of a Route that ours replaced": {
			before: &world{}, edit: "metadata: {annotations: {maistra.io/replaces: istio-system/acme}}",
			copies: []string{"metadata: {name: acme}, spec: {path: /.well-known, to: {name: solver}}"},
		},
		"a clone beside ours": {before: &world{}, copies: []string{"metadata: {name: copy}"}, after: relabelled, want: []string{relabel}},
		"a clone with an owner": {
			before: &world{}, edit: "metadata: {name: copy, ownerReferences: [{kind: Challenge, name: c, controller: true}]}", after: world{}, want: []string{created},
		},
		"a renamed one is adopted": {before: &world{}, edit: "metadata: {name: renamed}", after: relabelled, want: []string{relabel}},
		"a clone outlives the Gateway": {
			before: &world{}, copies: []string{"metadata: {name: acme}, spec: {path: /.well-known}"}, after: world{gone: true},
			want: []string{"delete istio-system/ingress SourceGone"},
		},
		"a released one is left alone":        {before: &world{}, edit: "metadata: {labels: {maistra.io/generated-by: released}}", after: relabelled},
		"a released one outlives the Gateway": {before: &world{}, edit: "metadata: {labels: {maistra.io/generated-by: released}}", after: world{gone: true}},
	})
}
