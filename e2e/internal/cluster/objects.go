package cluster

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"
)

// The kinds that the controllers work with.
var (
	Route   = schema.GroupVersionKind{Group: "route.openshift.io", Version: "v1", Kind: "Route"}
	Gateway = schema.GroupVersionKind{Group: "networking.istio.io", Version: "v1beta1", Kind: "Gateway"}
	Ingress = schema.GroupVersionKind{Group: "networking.k8s.io", Version: "v1", Kind: "Ingress"}
	Service = schema.GroupVersionKind{Version: "v1", Kind: "Service"}
	Pod     = schema.GroupVersionKind{Version: "v1", Kind: "Pod"}
	Event   = schema.GroupVersionKind{Version: "v1", Kind: "Event"}

	ConfigMap         = schema.GroupVersionKind{Version: "v1", Kind: "ConfigMap"}
	Namespace         = schema.GroupVersionKind{Version: "v1", Kind: "Namespace"}
	MemberRoll        = schema.GroupVersionKind{Group: "maistra.io", Version: "v1", Kind: "ServiceMeshMemberRoll"}
	IngressController = schema.GroupVersionKind{Group: "operator.openshift.io", Version: "v1", Kind: "IngressController"}
	// APIGateway is Gateway API's Gateway.
	APIGateway = schema.GroupVersionKind{Group: "gateway.networking.k8s.io", Version: "v1", Kind: "Gateway"}
	HTTPRoute  = schema.GroupVersionKind{Group: "gateway.networking.k8s.io", Version: "v1", Kind: "HTTPRoute"}
)

// Ref returns an object that has only its kind and name.
func Ref(kind schema.GroupVersionKind, namespace, name string) *unstructured.Unstructured {
	u := &unstructured.Unstructured{}
	u.SetGroupVersionKind(kind)
	u.SetNamespace(namespace)
	u.SetName(name)
	return u
}

func each(text string, visit func(*unstructured.Unstructured) error) error {
	for decoder := utilyaml.NewYAMLToJSONDecoder(strings.NewReader(text)); ; {
		u := &unstructured.Unstructured{}
		if err := decoder.Decode(u); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if u.GetKind() == "" {
			continue
		}
		if err := visit(u); err != nil {
			return fmt.Errorf("%s %s: %w", u.GetKind(), u.GetName(), err)
		}
	}
}

// Apply applies the objects in a YAML text, on the server's side.
func (c *Cluster) Apply(ctx context.Context, text string) error {
	return each(text, func(u *unstructured.Unstructured) error {
		return c.Client.Apply(ctx, client.ApplyConfigurationFromUnstructured(u), client.FieldOwner("author"), client.ForceOwnership)
	})
}

// Create creates the objects in a YAML text, as the named field manager.
func (c *Cluster) Create(ctx context.Context, manager, text string) error {
	return each(text, func(u *unstructured.Unstructured) error { return c.Client.Create(ctx, u, client.FieldOwner(manager)) })
}

// Patch sends a merge patch, written as YAML, as a person with kubectl would.
func (c *Cluster) Patch(ctx context.Context, object *unstructured.Unstructured, patch string) error {
	body, err := yaml.YAMLToJSON([]byte(patch))
	if err != nil {
		return err
	}
	return c.Client.Patch(ctx, object, client.RawPatch(types.MergePatchType, body), client.FieldOwner("kubectl-patch"))
}

// SetReady says in a Pod's status whether it is ready, as a kubelet would.
func (c *Cluster) SetReady(ctx context.Context, pod *unstructured.Unstructured, ready metav1.ConditionStatus) error {
	body := fmt.Appendf(nil, `{"status": {"conditions": [{"type": "Ready", "status": %q}]}}`, ready)
	return c.Client.Status().Patch(ctx, pod, client.RawPatch(types.MergePatchType, body))
}

// Get reads the object that ref names.
func (c *Cluster) Get(ctx context.Context, ref *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	u := Ref(ref.GroupVersionKind(), "", "")
	return u, c.Client.Get(ctx, client.ObjectKeyFromObject(ref), u)
}

// List reads the objects of a kind in a namespace, or in all for "".
func (c *Cluster) List(ctx context.Context, kind schema.GroupVersionKind, namespace string) ([]unstructured.Unstructured, error) {
	list := &unstructured.UnstructuredList{}
	list.SetGroupVersionKind(kind)
	err := c.Client.List(ctx, list, client.InNamespace(namespace))
	return list.Items, err
}

// Labels returns an object's labels, less maistra.io/*, as "a=1,b=2".
func Labels(object metav1.Object) string {
	set := labels.Set{}
	for key, value := range object.GetLabels() {
		if !strings.HasPrefix(key, "maistra.io/") {
			set[key] = value
		}
	}
	return set.String()
}

// Field returns a string within an object, by a path such as spec.to.name.
func Field(object *unstructured.Unstructured, path string) string {
	value, _, _ := unstructured.NestedString(object.Object, strings.Split(path, ".")...)
	return value
}

// RouteName is the name that IOR gives the Route for a Gateway's host.
func RouteName(namespace, gateway, host string) string {
	sum := sha256.Sum256([]byte(host))
	return fmt.Sprintf("%s-%s-%x", namespace, gateway, sum[:8])
}
