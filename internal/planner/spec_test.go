package planner_test

import (
	"testing"

	"github.com/maistra/ior-labelsync/internal/gateway"
)

func terminated(how string) string {
	return "annotations: {route.openshift.io/termination: " + how + "}"
}

func TestTheGatewayChoosesTheTermination(t *testing.T) {
	edge := world{metadata: terminated("edge")}
	reencrypt := world{metadata: terminated("reencrypt"), servers: https, host: func(h *gateway.Host) { h.NoReencrypt = "" }}
	needsSNI := world{metadata: terminated("reencrypt"), servers: https}
	run(t, map[string]testCase{
		"edge":      {before: &world{}, after: edge, want: []string{"update istio-system/ingress:http2 edge Redirect @route.openshift.io/termination=edge"}},
		"no longer": {before: &edge, want: []string{"update istio-system/ingress:http2"}},
		"reencrypt": {after: reencrypt, want: []string{"create istio-system/ingress:https reencrypt Redirect @route.openshift.io/termination=reencrypt"}},
		"a server that needs SNI": {
			after: needsSNI, want: []string{"create istio-system/ingress:https passthrough @route.openshift.io/termination=reencrypt", "ReencryptUnserved"},
		},
		"leaves passthrough as it is": {
			before: &world{servers: https}, after: needsSNI,
			want: []string{"update istio-system/ingress:https passthrough @route.openshift.io/termination=reencrypt", "ReencryptUnserved"},
		},
		"and reencrypt too": {before: &reencrypt, after: needsSNI, want: []string{"ReencryptUnserved"}},
		"back to passthrough": {
			before: &reencrypt, after: world{servers: https}, want: []string{"update istio-system/ingress:https passthrough"},
		},
		"edge is not for a TLS server": {
			after: world{metadata: terminated("edge"), servers: https}, want: []string{"create istio-system/ingress:https passthrough @route.openshift.io/termination=edge"},
		},
		"reencrypt is not for one that passes TLS on": {
			after: world{metadata: terminated("reencrypt"), servers: "{hosts: [a.example.com], port: {number: 443, protocol: TLS}, tls: {mode: PASSTHROUGH}}"},
			want:  []string{"create istio-system/ingress:https passthrough @route.openshift.io/termination=reencrypt"},
		},
		"a misspelling keeps it": {
			before: &edge, after: world{metadata: terminated("egde")},
			want: []string{"update istio-system/ingress:http2 edge Redirect @route.openshift.io/termination=egde", "InvalidAnnotationValue"},
		},
	})
}

func TestNothingOfSomeoneElsesIsErased(t *testing.T) {
	private := world{metadata: "labels: {router: private}", servers: https}
	run(t, map[string]testCase{
		"reencrypt in front of TLS": {
			before: &world{servers: https}, edit: "spec: {tls: {termination: reencrypt, key: KEY}}", after: private,
			want: []string{"update istio-system/ingress:https reencrypt KEY router=private"},
		},
		"edge in front of a plain server": {before: &world{}, edit: "spec: {tls: {termination: edge, key: KEY}}"},
		"a key, when the server turns to TLS": {
			before: &world{}, edit: "spec: {tls: {termination: edge, key: KEY}}", after: private,
			want: []string{"update istio-system/ingress:http2 edge KEY router=private", "SpecConflict"},
		},
		"a path":  {before: &world{}, edit: "spec: {path: /shop}", after: private, want: []string{"update istio-system/ingress:http2 /shop router=private", "SpecConflict"}},
		"headers": {before: &world{}, edit: "spec: {httpHeaders: {actions: {request: [{name: X}]}}}", after: world{servers: https}, want: []string{"SpecConflict"}},
		"a key on an edge Route of ours": {
			before: &world{metadata: terminated("edge")}, edit: "spec: {tls: {key: KEY}}",
			want: []string{"update istio-system/ingress:http2 edge Redirect KEY", "SpecConflict"},
		},
	})
}

func TestPorts(t *testing.T) {
	const (
		onCustomPort = "{hosts: [a.example.com], port: {number: 8081, protocol: HTTP}}"
		withCustom   = ingress + " spec: {ports: [{name: http2, port: 80, targetPort: 8080}, {name: admin, port: 8081}]}"
	)
	run(t, map[string]testCase{
		"a server on the targetPort": {after: world{servers: "{hosts: [a.example.com], port: {number: 8080, protocol: HTTP}}"}, want: []string{created}},
		"stock's name hides it":      {after: world{servers: onCustomPort, candidates: []string{withCustom}}, want: []string{created, "PortMismatch"}},
		"unless the Gateway asks": {
			after: world{servers: onCustomPort, candidates: []string{withCustom}, metadata: "annotations: {maistra.io/target-port: admin}"},
			want:  []string{"create istio-system/ingress:admin @maistra.io/target-port=admin"},
		},
		"but only for the servers that it leads to": {
			after: world{candidates: []string{withCustom}, metadata: "annotations: {maistra.io/target-port: admin}"},
			want:  []string{created + " @maistra.io/target-port=admin"},
		},
		"no such port": {
			after: world{metadata: "annotations: {maistra.io/target-port: nope}"}, want: []string{created + " @maistra.io/target-port=nope", "InvalidAnnotationValue"},
		},
		"TCP":           {after: world{servers: "{hosts: [a.example.com], port: {number: 80, protocol: TCP}}"}, want: []string{created, "PortMismatch"}},
		"an empty host": {after: world{servers: "{hosts: [null], port: {number: 80}}"}, want: []string{"RouteRefused"}},
		"a Service that Istio ignores comes last": {
			after: world{candidates: []string{"istio-system/a metadata: {labels: {experimental.istio.io/disable-gateway-port-translation: 'true'}}", ingress}},
			want:  []string{created},
		},
		"a redirect on gRPC": {
			after: world{servers: "{hosts: [a.example.com], port: {number: 80, protocol: GRPC}, tls: {httpsRedirect: true}}, " + https},
			want:  []string{"create istio-system/ingress:https passthrough Redirect"},
		},
	})
}
