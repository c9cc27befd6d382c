package main

import (
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/metadata"

	"github.com/maistra/ior-labelsync/cmd/ior/internal/manifest"
	"github.com/maistra/ior-labelsync/cmd/ior/internal/preview"
	"github.com/maistra/ior-labelsync/cmd/ior/internal/scope"
)

type planFlags struct {
	commonFlags
	files  manifest.Files
	output string
	gate   bool
}

func newPlanCommand() *cobra.Command {
	f := &planFlags{}
	cmd := &cobra.Command{
		Use:   "plan",
		Short: "Show what run would do, and change nothing",
		Long: fmt.Sprintf(`Show what would happen to each Route and each label, and change nothing.

With -f, read manifests (at most %d MiB) and contact no cluster. Without it, read
the cluster. The policy is --policy, else that of a ServiceMeshControlPlane among
the manifests, else $IOR_COPY_LABELS, else the default.

Exit 0; 1 if --check finds a problem; 2 for bad input or usage, or a cluster
that cannot be read.`, manifest.MaxMiB),
		Example: `  # What would a new policy do to this cluster?
  ior plan --policy smcp.yaml

  # Gate a GitOps repository
  kustomize build overlays/prod | ior plan -f - --check

  # Print the Routes that a chart's Gateways would get
  helm template shop ./chart | ior plan -f - -n shop -o yaml`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) > 0 {
				return fmt.Errorf("unexpected argument %q; put -f before each file or folder", args[0])
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, _ []string) error { return f.plan(cmd) },
	}
	f.register(cmd, "gateway", "ingress")
	flags := cmd.Flags()
	flags.StringSliceVarP(&f.files.Paths, "filename", "f", nil, "file, folder, or - for standard input; may be repeated")
	flags.BoolVarP(&f.files.Recursive, "recursive", "R", false, "read the folders within -f folders")
	flags.StringVarP(&f.files.Namespace, "namespace", "n", "default", "namespace of the manifests that name none")
	flags.StringVarP(&f.output, "output", "o", "table", "table, wide (every Route and label), yaml (the resulting Routes) or json (the whole plan)")
	flags.BoolVar(&f.gate, "check", false, "exit 1 if a Route would carry a tracking key, move between routers or be refused")
	complete(cmd, "output", sets.List(sets.KeySet(preview.Formats))...)
	return cmd
}

func (f *planFlags) plan(cmd *cobra.Command) error {
	write := preview.Formats[f.output]
	if write == nil {
		return fmt.Errorf("-o %q: choose table, wide, yaml or json", f.output)
	}
	in, err := f.input(cmd)
	if err != nil {
		return err
	}
	report := preview.Build(in)
	for _, note := range report.Notes {
		cmd.PrintErrln("note:", preview.Printable(note))
	}
	if f.output == "yaml" {
		// The Routes alone do not show why a host has none.
		preview.WriteFindings(cmd.ErrOrStderr(), report)
	}
	if err := write(cmd.OutOrStdout(), report); err != nil {
		return err
	}
	if f.gate && report.Summary.Failures > 0 {
		return failure{fmt.Errorf("findings that fail --check: %d", report.Summary.Failures)}
	}
	return nil
}

func (f *planFlags) input(cmd *cobra.Command) (in preview.Input, err error) {
	if in.Scope, err = f.check(cmd); err != nil {
		return in, err
	}
	if cmd.Flags().Changed("filename") {
		if in.Scope.MemberRoll != nil {
			return in, errors.New("--member-roll needs the cluster, which is not contacted with -f; use --namespaces")
		}
		f.files.Stdin = cmd.InOrStdin()
		if in.Objects, err = manifest.FromFiles(f.files); err != nil {
			return in, err
		}
		if f.policy == "" {
			if in.ControlPlane, err = in.Objects.ControlPlane(); err != nil {
				return in, err
			}
		}
	} else if cmd.Flags().Changed("namespace") {
		return in, errors.New("-n applies to manifests given with -f; to read part of the cluster, use --namespaces")
	}

	if in.ControlPlane != nil && in.ControlPlane.Policy != nil {
		in.Policy = *in.ControlPlane.Policy
	} else {
		file, err := f.readPolicy()
		if err != nil {
			return in, err
		}
		in.Policy, in.ControlPlane = file.Policy, file.ControlPlane
	}
	if in.Objects == nil {
		in.Objects, err = f.readCluster(cmd, in.Scope)
	}
	return in, err
}

func (f *planFlags) readCluster(cmd *cobra.Command, s scope.Scope) (*manifest.Objects, error) {
	config, _, err := f.cluster()
	if err != nil {
		return nil, fmt.Errorf("%w, or plan from files with -f", err)
	}
	config.Timeout = time.Minute
	var cluster manifest.Cluster
	if cluster.Dynamic, err = dynamic.NewForConfig(config); err != nil {
		return nil, err
	}
	if cluster.Metadata, err = metadata.NewForConfig(config); err != nil {
		return nil, err
	}
	return cluster.Read(cmd.Context(), s)
}
