package ior

import (
	"context"
	"fmt"
	"os"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"

	"github.com/maistra/ior-labelsync/internal/controller"
	"github.com/maistra/ior-labelsync/internal/engine"
	"github.com/maistra/ior-labelsync/internal/kube"
	"github.com/maistra/ior-labelsync/internal/planner"
	"github.com/maistra/ior-labelsync/internal/policy"
)

// Config sets up a Controller.
type Config struct {
	engine.Options
	// Gateways delivers *v1alpha3.Gateway, and Services *corev1.Service. Of
	// Pods only the metadata is read. All three are required. Those of
	// NewInformers will do too, and are the safer choice.
	Gateways, Services, Pods kube.Informer
	Policy                   policy.Policy

	// GatewayNamespaces, if set, are the only namespaces whose ingress gateways
	// serve the Gateways of other namespaces.
	GatewayNamespaces []string
	// ControlPlaneNamespace is the one trusted namespace if there are no
	// GatewayNamespaces. It defaults to MemberRoll's, or else to istio-system.
	ControlPlaneNamespace string

	// Revision, if set, is istiod's revision. A Gateway whose istio.io/rev
	// label names another is left alone, and so are its Routes.
	Revision *string
	// WatchNamespaces, if set, limits the mesh to the namespaces given to
	// SetNamespaces, which calls it to point the informers at them.
	WatchNamespaces func(namespaces []string)
	// MemberRoll names the ServiceMeshMemberRoll that can prove that a namespace
	// has left the mesh. Without it, such a namespace keeps its Routes.
	MemberRoll *types.NamespacedName
	// Namespaces, if set, limits the mesh to the namespaces that match
	// SetDiscoverySelectors. Only their metadata is read.
	Namespaces kube.Informer
}

// GatewayNamespacesEnvVar is the variable that gives istiod Config.GatewayNamespaces, with commas.
const GatewayNamespacesEnvVar = "IOR_GATEWAY_NAMESPACES"

// GatewayNamespacesFromEnv parses IOR_GATEWAY_NAMESPACES. It returns none if that is unset or empty.
func GatewayNamespacesFromEnv() ([]string, error) {
	text := strings.TrimSpace(os.Getenv(GatewayNamespacesEnvVar))
	if text == "" {
		return nil, nil
	}
	namespaces, err := planner.ParseNamespaces(strings.Split(text, ","))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", GatewayNamespacesEnvVar, err)
	}
	return namespaces, nil
}

// Controller keeps Routes in step with Gateways. Create one for the life of the
// process, and call Run for each term of leadership.
type Controller struct{ inner *controller.Controller }

// New registers the controller with its informers. It writes nothing until Run.
func New(config Config) (*Controller, error) {
	if config.ControlPlaneNamespace == "" && config.MemberRoll != nil {
		config.ControlPlaneNamespace = config.MemberRoll.Namespace
	}
	inner, err := controller.New(controller.Config{
		Options: config.Options, Kind: controller.Istio(config.Client, config.Gateways, config.Services, config.Pods),
		Policy: config.Policy, Trust: planner.NewTrust(config.GatewayNamespaces, config.ControlPlaneNamespace), Revision: config.Revision,
		WatchNamespaces: config.WatchNamespaces, MemberRoll: config.MemberRoll, Namespaces: config.Namespaces,
	})
	if err == nil {
		err = controller.SetPolicyValid(config.Metrics, true)
	}
	if err != nil {
		return nil, err
	}
	return &Controller{inner}, nil
}

// Run waits for the informers, reconciles every Gateway and Route, and then
// follows changes until ctx ends. It returns once no write is in flight.
func (c *Controller) Run(ctx context.Context) { c.inner.Run(ctx) }

// HasSynced reports whether the informers have synced, whether or not Run is running.
func (c *Controller) HasSynced() bool { return c.inner.HasSynced() }

// SetNamespaces sets the mesh's member namespaces, and passes them to
// Config.WatchNamespaces. It makes the controller a member roll's listener.
//
// A namespace that joins is ignored until the informers have synced it. One that
// is dropped keeps its Gateways' Routes until Config.MemberRoll no longer names it.
func (c *Controller) SetNamespaces(namespaces []string) { c.inner.SetNamespaces(namespaces) }

// SetDiscoverySelectors limits the mesh to the namespaces that match any of
// selectors, or to all if there are none. A namespace that stops matching keeps
// its Routes. It needs Config.Namespaces. On an error nothing changes.
func (c *Controller) SetDiscoverySelectors(selectors []*metav1.LabelSelector) error {
	var compiled []labels.Selector
	for i, selector := range selectors {
		one, err := metav1.LabelSelectorAsSelector(selector)
		if err != nil {
			return fmt.Errorf("discoverySelectors[%d]: %w", i, err)
		}
		compiled = append(compiled, one)
	}
	return c.inner.SetSelectors(compiled)
}
