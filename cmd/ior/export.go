package main

import (
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/maistra/ior-labelsync/cmd/ior/internal/report"
	"github.com/maistra/ior-labelsync/cmd/ior/internal/simulate"
	"github.com/maistra/ior-labelsync/internal/route"
)

type exportFlags struct {
	inputFlags
	dir       string
	hostRules bool
}

func newExportCommand() *cobra.Command {
	f := &exportFlags{}
	cmd := &cobra.Command{
		Use:   "export",
		Short: "Print the Gateways' Routes, or their guards, as manifests for Git",
		Long: `Print the Routes of the Gateways as manifests for Git. Change nothing in the cluster.

Applying a manifest hands its Route over: the Route keeps its UID, and the
controller leaves it alone, even when its Gateway goes. To hand it back, set its
label maistra.io/generated-by to ior. The manifests hold no key or certificate.

With --host-rules, print the ConfigMap of host rules instead, with a rule added for
each guard that Git could not rebuild. Applying it changes no host's exposure.

` + inputHelp + `

Exit 0; 1 if --host-rules meets a guard that no rule can declare; 2 for bad input
or usage, or a cluster that cannot be read.`,
		Example: `  # A file for each Route of a mesh, and a kustomization
  ior export --member-roll istio-system/default --policy smcp.yaml --output-dir routes/

  # Move the guards that were added by hand into Git
  ior export --host-rules >host-rules.yaml

  # The Routes that a folder's Gateways would get
  ior export -f manifests/ >routes.yaml`,
		Args: noArguments,
		RunE: f.export,
	}
	f.register(cmd)
	cmd.Flags().StringVar(&f.dir, "output-dir", "", "write a file for each Route, and a kustomization, in `FOLDER`")
	cmd.Flags().BoolVar(&f.hostRules, "host-rules", false, "print host rules for the guards that exist only on a Route or in the store")
	cmd.MarkFlagsMutuallyExclusive("host-rules", "output-dir")
	cobra.CheckErr(cmd.MarkFlagDirname("output-dir"))
	return cmd
}

func (f *exportFlags) export(cmd *cobra.Command, _ []string) error {
	run, err := f.simulate(cmd)
	if err != nil {
		return err
	}
	if f.hostRules {
		return exportHostRules(cmd, run)
	}
	manifests := report.Manifests(run)
	if f.dir == "" {
		return show(cmd, run, func(w io.Writer) error { return report.WriteManifests(w, manifests...) })
	}
	printNotes(cmd, run)
	if err := report.WriteFolder(f.dir, manifests); err != nil {
		return fmt.Errorf("--output-dir: %w", err)
	}
	cmd.PrintErrf("Routes written to %s: %d\n", route.Printable(f.dir), len(manifests))
	return nil
}

func exportHostRules(cmd *cobra.Command, run *simulate.Run) error {
	problems, err := report.WriteHostRules(cmd.OutOrStdout(), run)
	printNotes(cmd, run)
	for _, problem := range problems {
		cmd.PrintErrln("not declared:", route.Printable(problem))
	}
	if err == nil && len(problems) > 0 {
		return failure{errors.New("the rules that were printed are safe to apply, but do not rebuild these hosts")}
	}
	return err
}
