package cluster

import (
	"context"
	_ "embed"
	"fmt"
	"slices"
	"strings"
	"time"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"
)

// The kinds of control plane. The methods here play the part of their operators.
var (
	ControlPlane  = schema.GroupVersionKind{Group: "maistra.io", Version: "v2", Kind: "ServiceMeshControlPlane"}
	Istio         = schema.GroupVersionKind{Group: "sailoperator.io", Version: "v1", Kind: "Istio"}
	IstioRevision = schema.GroupVersionKind{Group: "sailoperator.io", Version: "v1", Kind: "IstioRevision"}
)

// MeshCRDs has the names, scopes, versions and subresources of the operators' CRDs, and the fields that bear on Routes.
//
//go:embed meshes.yaml
var MeshCRDs string

func meshCRDs() (crds []*apiextensionsv1.CustomResourceDefinition, err error) {
	err = each(MeshCRDs, func(u *unstructured.Unstructured) error {
		crds = append(crds, &apiextensionsv1.CustomResourceDefinition{})
		return runtime.DefaultUnstructuredConverter.FromUnstructured(u.Object, crds[len(crds)-1])
	})
	return crds, err
}

const memberOf = "maistra.io/member-of"

// Mesh is a mesh of Service Mesh 2, whose control plane is named basic. It needs Options.ControlPlanes.
type Mesh struct {
	Namespace string
	// Members must exist already.
	Members     []string
	ClusterWide bool
	// IOR turns on the IOR in its istiod.
	IOR bool
	// Settings is the value of the annotation maistra.io/openshift-route, if it is to have one.
	Settings string
	// Spec is more fields of the spec, as flow-style YAML.
	Spec string
}

// Ref returns the mesh's ServiceMeshControlPlane.
func (m Mesh) Ref() *unstructured.Unstructured { return Ref(ControlPlane, m.Namespace, "basic") }

func settingsYAML(settings string) string {
	if settings == "" {
		return ""
	}
	return fmt.Sprintf("annotations: {maistra.io/openshift-route: %q}", settings)
}

// ApplyMesh makes or changes a control plane and its member roll, and leaves them as the operator would.
func (c *Cluster) ApplyMesh(ctx context.Context, m Mesh) error {
	mode := "MultiTenant"
	if m.ClusterWide {
		mode = "ClusterWide"
	}
	spec := fmt.Sprintf("{version: v2.5, mode: %s, gateways: {enabled: true, openshiftRoute: {enabled: %t}}, %s}", mode, m.IOR, m.Spec)
	err := c.Apply(ctx, NamespaceYAML(m.Namespace)+fmt.Sprintf("---\n{apiVersion: maistra.io/v2, kind: ServiceMeshControlPlane,"+
		" metadata: {namespace: %s, name: basic, %s}, spec: %s}\n", m.Namespace, settingsYAML(m.Settings), spec))
	if err != nil {
		return err
	}
	applied := strings.Replace(spec, "mode: MultiTenant, ", "", 1)
	if err := c.SetStatus(ctx, m.Ref(), "{appliedSpec: "+applied+"}"); err != nil {
		return err
	}
	return c.SetMembers(ctx, m.Namespace, m.Members...)
}

// SetMembers sets the member roll in a namespace, and the label that the operator gives to each configured member.
func (c *Cluster) SetMembers(ctx context.Context, controlPlane string, members ...string) error {
	list := "[" + strings.Join(members, ", ") + "]"
	err := c.Apply(ctx, fmt.Sprintf("{apiVersion: maistra.io/v1, kind: ServiceMeshMemberRoll,"+
		" metadata: {namespace: %s, name: default}, spec: {members: %s}}", controlPlane, list))
	if err != nil {
		return err
	}
	labelled := &unstructured.UnstructuredList{}
	labelled.SetGroupVersionKind(Namespace)
	if err := c.Client.List(ctx, labelled, client.MatchingLabels{memberOf: controlPlane}); err != nil {
		return err
	}
	missing := append([]string{controlPlane}, members...)
	for _, namespace := range labelled.Items {
		if i := slices.Index(missing, namespace.GetName()); i >= 0 {
			missing = slices.Delete(missing, i, i+1)
		} else if err := c.Patch(ctx, &namespace, "metadata: {labels: {"+memberOf+": null}}"); err != nil {
			return err
		}
	}
	for _, name := range missing {
		if err := c.Patch(ctx, Ref(Namespace, "", name), "metadata: {labels: {"+memberOf+": "+controlPlane+"}}"); err != nil {
			return err
		}
	}
	return c.SetStatus(ctx, Ref(MemberRoll, controlPlane, "default"),
		fmt.Sprintf("{observedGeneration: 1, members: %s, configuredMembers: %[1]s}", list))
}

// SetStatus replaces an object's status, which is written as YAML.
func (c *Cluster) SetStatus(ctx context.Context, object *unstructured.Unstructured, status string) error {
	body, err := yaml.YAMLToJSON([]byte("[{op: add, path: /status, value: " + status + "}]"))
	if err != nil {
		return err
	}
	return c.Client.Status().Patch(ctx, object.DeepCopy(), client.RawPatch(types.JSONPatchType, body))
}

// Mesh3 is a mesh of Service Mesh 3. It needs Options.ControlPlanes.
type Mesh3 struct {
	// Name is the Istio's, and Namespace is istiod's.
	Name, Namespace string
	// Revision is the name of the active IstioRevision, which is Name by default. Earlier ones stay.
	Revision string
	// Labels is the matchLabels of its discovery selector, as flow-style YAML. Without it, the mesh has every namespace.
	Labels string
	// Settings is the value of the annotation maistra.io/openshift-route, if it is to have one.
	Settings string
}

// Ref returns the mesh's Istio.
func (m Mesh3) Ref() *unstructured.Unstructured { return Ref(Istio, "", m.Name) }

// ApplyMesh3 makes or changes an Istio and its active revision.
func (c *Cluster) ApplyMesh3(ctx context.Context, m Mesh3) error {
	values := "{}"
	if m.Labels != "" {
		values = "{meshConfig: {discoverySelectors: [{matchLabels: {" + m.Labels + "}}]}}"
	}
	if m.Revision == "" {
		m.Revision = m.Name
	}
	spec := fmt.Sprintf("{version: v1.24.3, namespace: %s, values: %s}", m.Namespace, values)
	err := c.Apply(ctx, fmt.Sprintf("{apiVersion: sailoperator.io/v1, kind: Istio, metadata: {name: %s, %s}, spec: %s}",
		m.Name, settingsYAML(m.Settings), spec))
	if err != nil {
		return err
	}
	istio, err := c.Get(ctx, m.Ref())
	if err != nil {
		return err
	}
	return c.Apply(ctx, fmt.Sprintf("{apiVersion: sailoperator.io/v1, kind: IstioRevision, metadata: {name: %s, ownerReferences:"+
		" [{apiVersion: sailoperator.io/v1, kind: Istio, name: %s, uid: '%s', controller: true}]}, spec: %s}",
		m.Revision, m.Name, istio.GetUID(), spec))
}

// LockYAML writes the leader lock of the IOR in a namespace's istiod.
func LockYAML(namespace string, renewed time.Time) string {
	return fmt.Sprintf("---\n{apiVersion: v1, kind: ConfigMap, metadata: {namespace: %s, name: ior-leader, annotations:"+
		` {control-plane.alpha.kubernetes.io/leader: '{"holderIdentity":"istiod-basic-0","leaseDurationSeconds":30,"renewTime":%q}'}}}`+"\n",
		namespace, renewed.UTC().Format(time.RFC3339))
}
