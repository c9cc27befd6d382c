package gatewayapi_test

import (
	"fmt"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/maistra/ior-labelsync/cmd/ior/internal/gatewayapi"
	"github.com/maistra/ior-labelsync/internal/kube"
)

func decode[T any](t *testing.T, decode func(*kube.Document) (T, error), text string) T {
	t.Helper()
	d := &kube.Document{}
	if err := yaml.Unmarshal([]byte(text), d); err != nil {
		t.Fatal(err)
	}
	decoded, err := decode(d)
	if err != nil {
		t.Fatal(err)
	}
	return decoded
}

func TestHosts(t *testing.T) {
	const (
		anyHost  = "{name: web, port: 80, protocol: HTTP}"
		wildcard = "{name: web, port: 80, protocol: HTTP, hostname: '*.example.com'}"
		shared   = "{name: web, port: 80, protocol: HTTP, allowedRoutes: {namespaces: {from: All}}}"
		ref      = "namespace: app, name: gw"
		all      = "a.example.com:80 b.example.org:80 example.com:80"
	)
	httpRoute := func(namespace, requested, answered, accepted string) string {
		return fmt.Sprintf("{metadata: {namespace: %s}, spec: {hostnames: [b.example.org, a.example.com, example.com, '*.b.example.com'], parentRefs: [{%s}]},"+
			" status: {parents: [{parentRef: {%s}, conditions: [{type: Accepted, status: '%s'}]}]}}", namespace, requested, answered, accepted)
	}
	on := func(parent string) string { return httpRoute("app", parent, parent, "True") }
	for name, c := range map[string]struct{ listeners, route, want string }{
		"an exact hostname":  {"{port: 80, protocol: HTTP, hostname: c.example.com}", on(ref), "c.example.com:80"},
		"TLS decides":        {"{port: 80, protocol: HTTP, hostname: c.com}, {port: 443, protocol: HTTPS, hostname: c.com}", "{}", "c.com:443+TLS+redirect"},
		"in either order":    {"{port: 443, protocol: TLS, hostname: c.com}, {port: 80, protocol: HTTP, hostname: c.com}", "{}", "c.com:443+TLS+redirect"},
		"no router for TCP":  {"{port: 5432, protocol: TCP}", on(ref), ""},
		"no hostname":        {anyHost, on("name: gw"), all},
		"a wildcard":         {wildcard, on(ref), "a.example.com:80"},
		"not accepted":       {anyHost, httpRoute("app", ref, ref, "False"), ""},
		"no longer asked":    {anyHost, httpRoute("app", "name: other", ref, "True"), ""},
		"another Gateway's":  {anyHost, on("name: other"), ""},
		"a Service's":        {anyHost, on("name: gw, group: '', kind: Service"), ""},
		"another listener's": {anyHost, on("name: gw, sectionName: admin"), ""},
		"another port's":     {anyHost, on("name: gw, port: 8080"), ""},
		"a forged status":    {anyHost, httpRoute("tenant", ref, ref, "True"), ""},
		"a shared Gateway":   {shared, httpRoute("tenant", ref, ref, "True"), all},
	} {
		gateway := decode(t, gatewayapi.DecodeGateway, "{metadata: {"+ref+"}, spec: {listeners: ["+c.listeners+"]}}")
		var got []string
		for _, h := range gateway.Describe([]*gatewayapi.HTTPRoute{decode(t, gatewayapi.DecodeHTTPRoute, c.route)}).Hosts {
			text := fmt.Sprintf("%s:%d", h.Name, h.Port)
			if h.Protocol.NeedsTLS() {
				text += "+TLS"
			}
			if h.Redirect {
				text += "+redirect"
			}
			got = append(got, text)
		}
		if strings.Join(got, " ") != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}
