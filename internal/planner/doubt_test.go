package planner_test

import (
	"testing"

	"github.com/maistra/ior-labelsync/internal/gateway"
	"github.com/maistra/ior-labelsync/internal/planner"
)

const (
	otherHTTP = "{hosts: [b.example.org], port: {number: 80, protocol: HTTP}}"
	optedIn   = "annotations: {maistra.io/manageRoute: 'true'}"
)

func TestADoubtChangesNoRoute(t *testing.T) {
	doubt := func(d gateway.Doubt) func(*gateway.Host) { return func(h *gateway.Host) { h.Doubt = d } }
	plain, secure := world{}, world{servers: https}
	redirected := world{servers: https, host: func(h *gateway.Host) { h.Redirect = true }}
	maybeTLS := world{host: doubt(gateway.Doubt{TLS: true})}
	maybeRedirected := world{servers: https, host: doubt(gateway.Doubt{Redirect: true})}
	run(t, map[string]testCase{
		"TLS stays":               {before: &secure, after: maybeTLS},
		"and is not added":        {before: &plain, after: maybeTLS},
		"a first Route is plain":  {after: maybeTLS, want: []string{"create istio-system/ingress:http2"}},
		"a plain Route stays so":  {before: &plain, after: world{servers: https, host: doubt(gateway.Doubt{Plain: true})}},
		"a redirect stays":        {before: &redirected, after: maybeRedirected},
		"and is not added either": {before: &secure, after: maybeRedirected},
		"labels follow": {
			before: &secure, after: world{metadata: "labels: {router: private}", host: maybeTLS.host},
			want: []string{"update istio-system/ingress:https passthrough router=private"},
		},
		"a host that may be unread stays": {
			before: &plain, after: world{servers: otherHTTP, unread: []string{"*.com"}},
			want: []string{"create istio-system/ingress:http2 host=b.example.org", "HostsUnknown"},
		},
		"any other goes": {
			before: &plain, after: world{servers: otherHTTP, unread: []string{"*.org"}},
			want: []string{"create istio-system/ingress:http2 host=b.example.org", "delete istio-system/ingress HostGone"},
		},
	})
}

func TestADeletedRouteDoesNotReturnWithoutTheTLSThatIsInDoubt(t *testing.T) {
	in := testCase{before: &world{servers: https}, deleted: true}.cluster(t).gather(t, world{host: func(h *gateway.Host) { h.Doubt.TLS = true }})
	if result := planner.Plan(in); len(result.Changes) > 0 || len(result.Returning) != 1 {
		t.Errorf("got the writes %q, and %v to return", writes(result.Plan), result.Returning)
	}
}

func TestAGatewayThatAsksForRoutesAndGetsNone(t *testing.T) {
	unconfirmed := world{metadata: optedIn, host: func(h *gateway.Host) { h.Unconfirmed = true }}
	run(t, map[string]testCase{
		"no host":             {after: world{metadata: optedIn, servers: "{}"}, want: []string{"NoHosts"}},
		"none is accepted":    {after: unconfirmed, want: []string{"NoHosts"}},
		"its Route stays":     {before: &world{metadata: optedIn}, after: unconfirmed},
		"one that never asks": {after: world{servers: "{}"}},
	})
}

func TestAnInternalGatewayGetsNoNewRoute(t *testing.T) {
	const egress = "istio-system/egress"
	internal := world{internal: []string{ingress}}
	run(t, map[string]testCase{
		"by its Pods":        {after: internal, want: []string{"InternalGateway"}},
		"unless it opts in":  {after: world{metadata: optedIn, internal: internal.internal}, want: []string{"create istio-system/ingress:http2"}},
		"its Routes stay":    {before: &world{}, after: internal, want: []string{"InternalGateway"}},
		"beside an ingress":  {after: world{candidates: []string{egress, ingress}, internal: []string{egress}}, want: []string{"create istio-system/ingress:http2"}},
		"a tenant's is none": {after: world{candidates: []string{"tenant/egress", ingress}, internal: []string{"tenant/egress"}}, want: []string{"create istio-system/ingress:http2"}},
		"no Route moves there": {
			before: &world{}, after: world{candidates: []string{egress}, internal: []string{egress}}, want: []string{"InternalGateway", "NoBackend"},
		},
	})
}
