package ior

import (
	"fmt"
	"os"
	"strconv"
	"strings"

	"github.com/maistra/ior-labelsync/internal/controller"
	"github.com/maistra/ior-labelsync/internal/kube"
	"github.com/maistra/ior-labelsync/internal/planner"
	"github.com/maistra/ior-labelsync/internal/scope"
)

const routersEnvVar = "IOR_ROUTERS"

// settingsFromEnv says of istiod's variables what the flags of `ior run` would. An empty variable counts as unset.
func settingsFromEnv(namespace string) (w controller.WiringConfig, err error) {
	w.StoreNamespace, w.RoutersOff = namespace, routersEnvVar+"=false"
	w.Scope.OwnPodsOnly, _ = strconv.ParseBool(os.Getenv(scope.OwnPodsOnlyEnvVar)) // istiod too takes a bad value for false
	if w.Policy, err = scope.PolicyFromEnv(); err != nil {
		return w, err
	}
	if text := strings.TrimSpace(os.Getenv(scope.GatewayNamespacesEnvVar)); text != "" {
		if w.Scope.GatewayNamespaces, err = planner.ParseNamespaces(strings.Split(text, ",")); err != nil {
			return w, fmt.Errorf("%s: %w", scope.GatewayNamespacesEnvVar, err)
		}
	}
	w.Scope.Trusted = planner.Trusted(w.Scope.GatewayNamespaces, namespace)
	text := kube.Or(strings.TrimSpace(os.Getenv(routersEnvVar)), "true")
	if w.Scope.Routers, err = strconv.ParseBool(text); err != nil {
		return w, fmt.Errorf("%s: %.100q is neither true nor false", routersEnvVar, text)
	}
	return w, nil
}
