package cluster

import (
	"context"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
)

// The other kinds that attach to a Gateway API Gateway.
var (
	GRPCRoute   = HTTPRoute.GroupVersion().WithKind("GRPCRoute")
	TLSRoute    = HTTPRoute.GroupVersion().WithKind("TLSRoute")
	ListenerSet = HTTPRoute.GroupVersion().WithKind("ListenerSet")

	// AlphaTLSRoute and XListenerSet are those that InstallExperimental adds.
	AlphaTLSRoute = TLSRoute.GroupKind().WithVersion("v1alpha2")
	XListenerSet  = schema.GroupVersionKind{Group: "gateway.networking.x-k8s.io", Version: "v1alpha1", Kind: "XListenerSet"}
)

var experimentalSource = crdSource{
	module: "sigs.k8s.io/gateway-api@v1.3.0",
	sum:    "h1:q6okN+/UKDATola4JY7zXzx40WO4VISk7i9DIfOvr9M=",
	files: []string{
		"config/crd/experimental/gateway.networking.k8s.io_tlsroutes.yaml",
		"config/crd/experimental/gateway.networking.x-k8s.io_xlistenersets.yaml",
	},
}

// InstallExperimental adds TLSRoute and XListenerSet to a running cluster, as Gateway API 1.3 has them.
func (c *Cluster) InstallExperimental() error {
	paths, err := experimentalSource.paths()
	if err == nil {
		_, err = envtest.InstallCRDs(c.Config, envtest.CRDInstallOptions{Paths: paths, MaxTime: c.env.CRDInstallOptions.MaxTime})
	}
	return err
}

// AttachmentYAML is a route of any kind with one parent. parentRef is YAML in flow style, without its braces.
func AttachmentYAML(route *unstructured.Unstructured, parentRef string, hostnames ...string) string {
	rules := ""
	if route.GetKind() == TLSRoute.Kind {
		rules = "rules: [{backendRefs: [{name: app, port: 443}]}]"
	}
	return objectYAML(route, fmt.Sprintf("parentRefs: [{%s}], hostnames: ['%s'], %s", parentRef, strings.Join(hostnames, "', '"), rules))
}

// ListenerSetYAML is a ListenerSet of either kind.
func ListenerSetYAML(set *unstructured.Unstructured, parentRef string, listeners ...string) string {
	return objectYAML(set, fmt.Sprintf("parentRef: {%s}, listeners: [%s]", parentRef, strings.Join(listeners, ", ")))
}

func objectYAML(ref *unstructured.Unstructured, spec string) string {
	return fmt.Sprintf("---\n{apiVersion: %s, kind: %s, metadata: {namespace: %s, name: %s}, spec: {%s}}\n",
		ref.GetAPIVersion(), ref.GetKind(), ref.GetNamespace(), ref.GetName(), spec)
}

// ConditionYAML is a list of one condition, whose reason is Test.
func ConditionYAML(kind, status string) string {
	return fmt.Sprintf("[{type: %s, status: '%s', reason: Test, message: '', lastTransitionTime: '2026-01-01T00:00:00Z'}]", kind, status)
}

// SetAccepted writes the status of a route or a ListenerSet as Istio would. For "" it leaves a route with no entry.
func (c *Cluster) SetAccepted(ctx context.Context, object *unstructured.Unstructured, parentRef, status string) error {
	text := fmt.Sprintf("parents: [{parentRef: {%s}, controllerName: istio.io/gateway-controller, conditions: %s}]",
		parentRef, ConditionYAML("Accepted", status))
	switch {
	case strings.HasSuffix(object.GetKind(), ListenerSet.Kind):
		text = "conditions: " + ConditionYAML("Accepted", status)
	case status == "":
		text = "parents: []"
	}
	return c.SetStatus(ctx, object.DeepCopy(), "{"+text+"}")
}
