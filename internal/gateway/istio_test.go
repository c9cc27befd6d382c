package gateway

import (
	"fmt"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/yaml"

	"github.com/maistra/ior-labelsync/internal/kube"
)

func summary(h Host) string {
	text := fmt.Sprintf("%s:%d", h.Name, h.Port)
	for _, flag := range []struct {
		set  bool
		text string
	}{
		{h.Redirect, "+redirect"}, {h.RedirectsOthers, "+others"}, {len(h.Shadowed) > 0, "+shadows"},
		{h.NoReencrypt == NeedsSNI, "+sni"}, {h.NoReencrypt == NeedsClientCertificate, "+mutual"},
	} {
		if flag.set {
			text += flag.text
		}
	}
	if h.AlsoTLS != nil {
		text += "&" + summary(*h.AlsoTLS)
	}
	return text
}

func TestServers(t *testing.T) {
	on := func(port int, protocol, tls string) func(string) string {
		return func(hosts string) string {
			return fmt.Sprintf("{port: {number: %d, protocol: %s}, tls: %s, hosts: ['%s']},",
				port, protocol, tls, strings.ReplaceAll(hosts, " ", "', '"))
		}
	}
	var (
		http        = on(80, "HTTP", "null")
		tcp         = on(5432, "TCP", "null")
		redirect    = on(80, "HTTP", "{httpsRedirect: true}")
		noRedirect  = on(80, "HTTP", "{httpsRedirect: false}")
		passthrough = on(443, "TLS", "{}")
		https       = on(443, "HTTPS", "{mode: SIMPLE}")
		otherHTTPS  = on(9443, "HTTPS", "{mode: 1, httpsRedirect: true}")
		mutual      = on(443, "HTTPS", "{mode: MUTUAL}")
	)
	for name, c := range map[string]struct{ servers, want string }{
		"HTTP, then TLS":            {http("a.b") + passthrough("a.b"), "a.b:80&a.b:443"},
		"spelt in two ways":         {http("ns/a.b *") + passthrough("*/A.b ./*"), "ns/a.b:80&*/A.b:443 *:80 ./*:443"},
		"each said twice":           {http("a.b a.b") + passthrough("a.b a.b"), "a.b:80&a.b:443"},
		"no redirect over HTTP":     {http("a.b") + otherHTTPS("a.b") + redirect("*"), "a.b:80&a.b:9443+sni *:80+redirect"},
		"a third server":            {http("a.b") + passthrough("a.b") + otherHTTPS("a.b"), "a.b:80+shadows&a.b:443"},
		"TLS, then HTTP":            {passthrough("a.b") + http("a.b"), "a.b:443+shadows"},
		"TCP, then TLS":             {tcp("a.b") + passthrough("a.b"), "a.b:5432+shadows"},
		"a redirect, then TLS":      {redirect("a.b") + https("a.b"), "a.b:443+redirect+sni"},
		"TLS, then a redirect":      {passthrough("a.b") + redirect("a.b"), "a.b:443+redirect"},
		"a redirect for all":        {redirect("*") + passthrough("a.b *.c"), "*:80+redirect+others a.b:443+redirect *.c:443+redirect"},
		"a redirect for a domain":   {passthrough("ns/X.y.b b c") + redirect("*/*.B"), "ns/X.y.b:443+redirect b:443 c:443 */*.B:80+redirect+others"},
		"a redirect behind TLS":     {passthrough("* a.b") + redirect("*"), "*:443+redirect a.b:443+redirect"},
		"a redirect that is off":    {noRedirect("*") + passthrough("a.b"), "*:80 a.b:443"},
		"no SNI needed":             {https("a.b ./*"), "a.b:443 ./*:443"},
		"nor beside such a server":  {https("a.b") + https("*"), "a.b:443 *:443"},
		"but on another port":       {https("a.b") + otherHTTPS("*"), "a.b:443+sni *:9443+redirect"},
		"a wildcard still needs it": {https("*.b") + passthrough("*"), "*.b:443+sni *:443"},
		"a client certificate":      {mutual("*") + https("a.b"), "*:443+mutual a.b:443+sni"},
	} {
		spec, err := yaml.YAMLToJSON([]byte("servers: [" + c.servers + "]"))
		if err != nil {
			t.Fatal(err)
		}
		source, err := DecodeIstio(&kube.Document{Spec: spec})
		var got []string
		for _, h := range source.Hosts {
			got = append(got, summary(h))
		}
		if err != nil || strings.Join(got, " ") != c.want {
			t.Errorf("%s: got %q (%v), want %q", name, got, err, c.want)
		}
	}
}

func TestIsInternal(t *testing.T) {
	for text, want := range map[string]bool{
		"istio=egressgateway": true, "istio=egress-gateway": true, "app=istio-EgressGateway": true, "app=partneregress": true,
		"istio=cluster-local-gateway": true, "istio=ingressgateway,app=cluster-local": true,
		"istio=ingressgateway": false, "team=egress": false, "app=regression-gateway": false,
	} {
		set, err := labels.ConvertSelectorToLabelsMap(text)
		if got := IsInternal(set); err != nil || got != want {
			t.Errorf("%s: got %t (%v), want %t", text, got, err, want)
		}
	}
}
