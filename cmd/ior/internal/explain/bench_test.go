package explain

import (
	"fmt"
	"strings"
	"testing"
)

func BenchmarkHosts(b *testing.B) {
	for _, gateways := range []int{500, 2000} {
		var text strings.Builder
		for i := 0; i < gateways; i++ {
			fmt.Fprintf(&text, `---
{apiVersion: networking.istio.io/v1, kind: Gateway, metadata: {name: g%[1]d}, spec: {selector: {istio: ingressgateway}, servers: [
  {hosts: [h%[1]d.example.com], port: {name: https, number: 443, protocol: HTTPS}, tls: {mode: SIMPLE, credentialName: c%[1]d}}]}}
---
{apiVersion: networking.istio.io/v1, kind: VirtualService, metadata: {name: v%[1]d}, spec: {hosts: [h%[1]d.example.com], gateways: [g%[1]d],
  http: [{match: [{uri: {prefix: /api}}], route: [{destination: {host: api}}]}, {route: [{destination: {host: web}}]}]}}
`, i)
		}
		run := runOf(b, text.String())
		b.Run(fmt.Sprint(gateways), func(b *testing.B) {
			for i := 0; i < b.N; i++ {
				if hosts := Hosts(run); hosts[0].Verdict != Served {
					b.Fatal(hosts[0])
				}
			}
		})
	}
}
