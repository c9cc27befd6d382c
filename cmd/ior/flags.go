package main

import (
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/maistra/ior-labelsync/cmd/ior/internal/scope"
	"github.com/maistra/ior-labelsync/cmd/ior/internal/smcp"
	"github.com/maistra/ior-labelsync/pkg/copylabels"
)

// commonFlags are those that run and plan share.
type commonFlags struct {
	kubeconfig, context     string
	controllers, namespaces []string
	memberRoll, policy      string
}

func (f *commonFlags) register(cmd *cobra.Command, controllers ...string) {
	flags := cmd.Flags()
	flags.StringVar(&f.kubeconfig, "kubeconfig", "", "kubeconfig file (default $KUBECONFIG, ~/.kube/config, then in-cluster)")
	flags.StringVar(&f.context, "context", "", "kubeconfig context")
	flags.StringSliceVar(&f.controllers, "controllers", controllers, "gateway, ingress, or both with a comma")
	flags.StringSliceVar(&f.namespaces, "namespaces", nil, "namespaces to work in, the ingress gateway's among them (default all)")
	flags.StringVar(&f.memberRoll, "member-roll", "", "work in the members of the ServiceMeshMemberRoll `NAMESPACE/NAME`")
	flags.StringVar(&f.policy, "policy", "", "`FILE` with a copyLabels block or a ServiceMeshControlPlane (default $"+copylabels.EnvVar+")")
	complete(cmd, "controllers", "gateway", "ingress", "gateway,ingress")
}

func complete(cmd *cobra.Command, flag string, values ...string) {
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(values, cobra.ShellCompDirectiveNoFileComp)))
}

// check refuses a flag that was given an empty value, as by an unset shell
// variable. Its default would silently widen the scope or drop the policy.
func (f *commonFlags) check(cmd *cobra.Command) (scope.Scope, error) {
	for name, empty := range map[string]bool{"namespaces": len(f.namespaces) == 0, "member-roll": f.memberRoll == "", "policy": f.policy == ""} {
		if empty && cmd.Flags().Changed(name) {
			return scope.Scope{}, fmt.Errorf("--%s is empty; give it a value or leave it out", name)
		}
	}
	return scope.Parse(f.controllers, f.namespaces, f.memberRoll)
}

// readPolicy reads --policy, or else the variable.
func (f *commonFlags) readPolicy() (smcp.File, error) {
	if f.policy != "" {
		return smcp.ReadFile(f.policy)
	}
	policy, err := copylabels.FromEnv()
	return smcp.File{Policy: policy}, err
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
