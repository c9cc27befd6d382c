package main

import (
	"crypto/tls"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/maistra/ior-labelsync/cmd/ior/internal/explain"
)

// fakeRouter sends reply, as it is written, to each request on loopback. It returns its address, and what it was asked.
func fakeRouter(t *testing.T, config *tls.Config, reply string) (address string, asked chan string) {
	asked = make(chan string, 8)
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		sni := ""
		if r.TLS != nil {
			sni = r.TLS.ServerName + " "
		}
		asked <- sni + r.Host + r.URL.Path
		if reply == silence {
			<-r.Context().Done()
			return
		}
		connection, _, _ := w.(http.Hijacker).Hijack()
		_, _ = io.WriteString(connection, strings.ReplaceAll(reply, "\n", "\r\n"))
		_ = connection.Close()
	}))
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	if server.TLS = config; config != nil {
		server.StartTLS()
	} else {
		server.Start()
	}
	t.Cleanup(server.Close)
	return server.Listener.Addr().String(), asked
}

const (
	fromApplication = "HTTP/1.1 404 Not Found\nserver: istio-envoy\nx-envoy-upstream-service-time: 1\ncontent-length: 0\n\n"
	fromGateway     = "HTTP/1.1 404 Not Found\nserver: istio-envoy\ncontent-length: 0\n\n"
	fromRouter      = "HTTP/1.0 503 Service Unavailable\npragma: no-cache\n\nApplication is not available"
	redirectByOne   = "HTTP/1.1 302 Found\nlocation: https://shop.example.com/cart\ncache-control: no-cache\ncontent-length: 0\n\n"
	hangUp, silence = "", "silence"
)

func TestProbeSaysWhoAnswered(t *testing.T) {
	admin := gatewayYAML("shop/web", private, shopHost)
	listed := func(list string) string { return gatewayYAML("shop/web", private+", "+allowlist(list), shopHost) }
	rule := object("v1", "ConfigMap", "ior-system/ior-host-rules", "", `data: {rules.yaml: "[{hosts: [`+shopHost+`], routers: [private]}]"}`)
	for name, c := range map[string]struct {
		input, public, private, want string
		code                         int
	}{
		"served":                    {admin, fromRouter, fromApplication, "router application", 0},
		"open on the wrong router":  {admin, fromApplication, fromApplication, "application application", 1},
		"even if only to a 404":     {admin, fromGateway, fromApplication, "gateway application", 1},
		"not on its own router":     {admin, fromRouter, fromRouter, "router router", 1},
		"stopped at the gateway":    {admin, fromRouter, fromGateway, "router gateway", 1},
		"redirected":                {admin, fromRouter, redirectByOne, "router router", 0},
		"hung up on":                {admin, fromRouter, hangUp, "router router", 1},
		"by its allowlist":          {listed("10.0.0.0/8"), fromRouter, hangUp, "router router", 0},
		"which has our address":     {listed("127.0.0.0/8"), fromRouter, hangUp, "router router", 1},
		"an allowlist with no bite": {listed("10.0.0.0/8"), fromRouter, fromApplication, "router application", 1},
		"against a rule":            {rule + routeYAML("shop/r", "", "host: "+shopHost), fromApplication, fromRouter, "application router", 1},
		"no answer in time":         {admin, fromRouter, silence, "router nobody", 1},
	} {
		c := c
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			public, _ := fakeRouter(t, nil, c.public)
			own, asked := fakeRouter(t, nil, c.private)
			r := ior(c.input+twoRouters, "explain", "http://"+shopHost+"/cart", "-f", "-", "-o", "json", "--probe",
				"--probe-address", "default="+public, "--probe-address", "private="+own)
			r.expect(t, c.code)
			var answer explain.Answer
			if err := json.Unmarshal([]byte(r.stdout), &answer); err != nil {
				t.Fatal(err)
			}
			equal(t, c.want, fmt.Sprint(answer.Probes[0].AnsweredBy, " ", answer.Probes[1].AnsweredBy))
			equal(t, shopHost+"/cart", <-asked)
			equal(t, 0, len(asked))
		})
	}
}

func TestProbeOverTLS(t *testing.T) {
	secure := withServers("shop/web", secureServer)
	address, asked := fakeRouter(t, &tls.Config{}, fromApplication)
	ior(secure, "explain", shopHost, "-f", "-", "--probe", "--probe-address", "default="+address).expect(t, 0, "the application answered at "+address)
	equal(t, shopHost+" "+shopHost+"/", <-asked)

	address, _ = fakeRouter(t, &tls.Config{ClientAuth: tls.RequireAnyClientCert}, fromApplication)
	for mode, code := range map[string]int{"MUTUAL": 0, "SIMPLE": 1} {
		ior(strings.Replace(secure, "SIMPLE", mode, 1), "explain", shopHost, "-f", "-", "--probe", "--probe-address", "default="+address).
			expect(t, code, "the gateway answered", "client certificate")
	}
}

func TestProbeSendsNothingUnlessAsked(t *testing.T) {
	address, asked := fakeRouter(t, nil, fromApplication)
	input := gatewayYAML("shop/web", "", shopHost) + gatewayYAML("shop/all", "", "*.example.org") + twoRouters
	for args, text := range map[string]string{
		shopHost + " --probe-address default=" + address:         "needs --probe",
		shopHost + " --probe --probe-address nowhere=" + address: "there is no router",
		shopHost + " --probe --probe-address default=127.0.0.1":  "is not ROUTER=HOST:PORT",
		shopHost + " --probe": "no router's address is known",
		"gateway/all --probe --probe-address default=" + address: "needs a host",
	} {
		ior(input, append([]string{"explain", "-f", "-"}, strings.Fields(args)...)...).expect(t, 2, text)
	}
	equal(t, 0, len(asked))
}
