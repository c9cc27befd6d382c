package ior

import (
	"fmt"
	"os"
	"strconv"
	"strings"

	"github.com/maistra/ior-labelsync/internal/planner"
	"github.com/maistra/ior-labelsync/internal/policy"
	"github.com/maistra/ior-labelsync/internal/scope"
)

const (
	gatewayNamespacesEnvVar = "IOR_GATEWAY_NAMESPACES"
	routersEnvVar           = "IOR_ROUTERS"
)

// settings are what istiod's variables say. An empty variable counts as unset.
type settings struct {
	policy               policy.Policy
	gatewayNamespaces    []string
	routers, ownPodsOnly bool
}

func settingsFromEnv() (settings, error) {
	s := settings{routers: true}
	s.ownPodsOnly, _ = strconv.ParseBool(os.Getenv(scope.OwnPodsOnlyEnvVar)) // istiod too takes a bad value for false
	var err error
	if s.policy, err = policy.FromEnv(); err != nil {
		return settings{}, err
	}
	if text := strings.TrimSpace(os.Getenv(gatewayNamespacesEnvVar)); text != "" {
		if s.gatewayNamespaces, err = planner.ParseNamespaces(strings.Split(text, ",")); err != nil {
			return settings{}, fmt.Errorf("%s: %w", gatewayNamespacesEnvVar, err)
		}
	}
	if text := strings.TrimSpace(os.Getenv(routersEnvVar)); text != "" {
		if s.routers, err = strconv.ParseBool(text); err != nil {
			return settings{}, fmt.Errorf("%s: %.100q is neither true nor false", routersEnvVar, text)
		}
	}
	return s, nil
}
