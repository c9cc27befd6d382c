package ior_test

import (
	"context"
	"errors"
	"fmt"
	"testing"

	"github.com/maistra/ior-labelsync/internal/fakeapi"
	"github.com/maistra/ior-labelsync/ior"
)

func TestGatewayNamespacesFromEnv(t *testing.T) {
	for text, want := range map[string]string{
		" ":           "[] <nil>",
		"edge, dmz\n": "[dmz edge] <nil>",
		"edge,":       `[] IOR_GATEWAY_NAMESPACES: "" is not a namespace name`,
		"[edge, dmz]": `[] IOR_GATEWAY_NAMESPACES: "[edge" is not a namespace name`,
	} {
		t.Setenv(ior.GatewayNamespacesEnvVar, text)
		if got := fmt.Sprint(ior.GatewayNamespacesFromEnv()); got != want {
			t.Errorf("%q: got %s, want %s", text, got, want)
		}
	}
}

func TestAnInvalidPolicyIsReported(t *testing.T) {
	observer, options := fakeapi.New(t, nil).Observe()
	observer.Lead(func(ctx context.Context) {
		ior.ReportInvalidPolicy(ctx, errors.New("exclude[0] is bad"), options.Log, options.Metrics)
	})
	if !fakeapi.Eventually(func() bool { return observer.Logged("exclude[0] is bad") == 1 }) {
		t.Error("the cause was not logged")
	}
	observer.ExpectMetric(0, "ior_policy_valid")
}
