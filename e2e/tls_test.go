package e2e

import (
	"crypto/tls"
	"debug/buildinfo"
	"errors"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"k8s.io/client-go/rest"

	"github.com/maistra/ior-labelsync/e2e/internal/cluster"
)

// Go gives a program the defaults of the version in its go.mod, and those of 1.20 allow 3DES, RSA key exchange and SHA-1.
func TestTheCommandHasCurrentTLSDefaults(t *testing.T) {
	t.Parallel()
	a := admin{t, shared}
	hellos := make(chan *tls.ClientHelloInfo, 1)
	server := httptest.NewUnstartedServer(http.NotFoundHandler())
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.TLS = &tls.Config{GetConfigForClient: func(hello *tls.ClientHelloInfo) (*tls.Config, error) {
		select {
		case hellos <- hello:
		default:
		}
		return nil, errors.New("the test needs only the client's first message")
	}}
	server.StartTLS()
	defer server.Close()

	p, err := a.Cluster.Run(&rest.Config{Host: server.URL}, "", cluster.IOR(), "plan")
	a.must(err)
	if err := p.Wait(); err == nil || len(hellos) == 0 {
		t.Fatalf("ior plan should have failed its handshake: %v\n%s", err, p.Log())
	}
	hello := <-hellos
	for _, suite := range tls.InsecureCipherSuites() {
		if slices.Contains(hello.CipherSuites, suite.ID) {
			t.Errorf("the command offers %s", suite.Name)
		}
	}
	for _, scheme := range []tls.SignatureScheme{tls.PKCS1WithSHA1, tls.ECDSAWithSHA1} {
		if slices.Contains(hello.SignatureSchemes, scheme) {
			t.Errorf("the command offers %s", scheme)
		}
	}

	// The build records each default that differs from its toolchain's.
	info, err := buildinfo.ReadFile(cluster.IOR())
	a.must(err)
	for _, setting := range info.Settings {
		if setting.Key == "DefaultGODEBUG" && strings.HasPrefix(info.GoVersion, "go1.26") {
			t.Errorf("the command keeps the defaults of an older Go: %s", setting.Value)
		}
	}
}
