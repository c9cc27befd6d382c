package main

import (
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/maistra/ior-labelsync/internal/policy"
	"github.com/maistra/ior-labelsync/internal/scope"
)

// commonFlags are those that every command shares.
type commonFlags struct {
	scope                                 scope.Flags
	kubeconfig, context, revision, policy string
}

func (f *commonFlags) register(cmd *cobra.Command) {
	flags, s := cmd.Flags(), &f.scope
	flags.StringVar(&f.kubeconfig, "kubeconfig", "", "kubeconfig file (default $KUBECONFIG, ~/.kube/config, then in-cluster)")
	flags.StringVar(&f.context, "context", "", "kubeconfig context")
	flags.StringSliceVar(&s.Controllers, "controllers", scope.Controllers(),
		"any of gateway (Istio's), gateway-api and ingress, with commas")
	flags.StringSliceVar(&s.Namespaces, "namespaces", nil, "work in these namespaces, the ingress gateway's among them, and find no mesh")
	flags.BoolVar(&s.AllNamespaces, "all-namespaces", false, "work in all namespaces, and find no mesh")
	flags.StringArrayVar(&s.MemberRolls, "member-roll", nil, "work in the members of the ServiceMeshMemberRoll `NAMESPACE/NAME`")
	flags.StringArrayVar(&s.NamespaceSelectors, "namespace-selector", nil, "limit the mesh to the namespaces that match a label `SELECTOR`; if repeated, any of them")
	flags.StringVar(&f.revision, "revision", "", "leave alone the Gateways whose istio.io/rev label is not `NAME`")
	flags.StringSliceVar(&s.GatewayNamespaces, "gateway-namespaces", nil,
		"the only namespaces that hold shared ingress gateways (default each control plane's; with a scope flag, the roll's or istio-system)")
	flags.BoolVar(&s.Routers, "routers", true, "read IngressControllers; false says that no router selects Routes by label")
	flags.StringVar(&f.policy, "policy", "", "`FILE` with the policy, or with a ServiceMeshControlPlane (default $"+
		policy.EnvVar+" and $"+policy.AnnotationsEnvVar+", else each mesh's own)")
	complete(cmd, "controllers", append(scope.Controllers(), "gateway,ingress")...)
}

func complete(cmd *cobra.Command, flag string, values ...string) {
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(values, cobra.ShellCompDirectiveNoFileComp)))
}

// neverEmpty names the flags, of any command, that refuse an empty value, as from an unset shell variable. Their
// defaults would silently widen the scope, drop the policy or weaken the check.
var neverEmpty = []string{
	"namespaces", "gateway-namespaces", "member-roll", "revision", "policy", "kustomize", "base", "base-kustomize", "base-policy",
	"fail-on", "tracking-label", "router", "output-dir",
}

// parse returns the scope, and the policy from --policy or else from the variables.
func (f *commonFlags) parse(cmd *cobra.Command) (s scope.Scope, policy scope.PolicyFile, err error) {
	flags := cmd.Flags()
	for _, name := range neverEmpty {
		if flag := flags.Lookup(name); flags.Changed(name) && (flag.Value.String() == "" || flag.Value.String() == "[]") {
			return s, policy, fmt.Errorf("--%s is empty; give it a value or leave it out", name)
		}
	}
	if f.revision != "" {
		f.scope.Revision = &f.revision
	}
	f.scope.DefaultControllers = !flags.Changed("controllers")
	if s, err = scope.Parse(f.scope); err != nil {
		return s, policy, err
	}
	if f.policy != "" {
		policy, err = scope.ReadPolicyFile(f.policy)
	} else {
		policy, err = scope.PolicyFromEnv()
	}
	return s, policy, err
}

// cluster returns the client configuration, and its namespace.
func (f *commonFlags) cluster() (*rest.Config, string, error) {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath = f.kubeconfig
	loader := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, &clientcmd.ConfigOverrides{CurrentContext: f.context})
	config, err := loader.ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return nil, "", errors.New("no cluster is configured; set --kubeconfig or KUBECONFIG")
	} else if err != nil {
		return nil, "", fmt.Errorf("kubeconfig: %w", err)
	}
	config.QPS, config.UserAgent = -1, "ior/"+currentVersion()
	// One line for each distinct warning, not one for each Route.
	config.WarningHandler = rest.NewWarningWriter(os.Stderr, rest.WarningWriterOptions{Deduplicate: true})
	namespace, _, err := loader.Namespace()
	return config, namespace, err
}
