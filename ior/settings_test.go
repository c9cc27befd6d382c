package ior

import (
	"fmt"
	"testing"
)

func TestSettingsFromEnv(t *testing.T) {
	for _, c := range []struct{ variable, value, want string }{
		{"IOR_GATEWAY_NAMESPACES", " ", "[] true"},
		{"IOR_GATEWAY_NAMESPACES", "edge, dmz\n", "[dmz edge] true"},
		{"IOR_GATEWAY_NAMESPACES", "edge,", `IOR_GATEWAY_NAMESPACES: "" is not a namespace name`},
		{"IOR_GATEWAY_NAMESPACES", "[edge, dmz]", `IOR_GATEWAY_NAMESPACES: "[edge" is not a namespace name`},
		{"IOR_ROUTERS", "", "[] true"},
		{"IOR_ROUTERS", "False\n", "[] false"},
		{"IOR_ROUTERS", "off", `IOR_ROUTERS: "off" is neither true nor false`},
	} {
		c := c
		t.Run(c.variable+"="+c.value, func(t *testing.T) {
			t.Setenv(c.variable, c.value)
			s, err := settingsFromEnv("istio-system")
			got := fmt.Sprint(s.Scope.GatewayNamespaces, s.Scope.Routers)
			if err != nil {
				got = err.Error()
			}
			if got != c.want {
				t.Errorf("got %s, want %s", got, c.want)
			}
		})
	}
}
