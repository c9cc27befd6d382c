package main

import (
	"bufio"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/maistra/ior-labelsync/cmd/ior/internal/report"
	"github.com/maistra/ior-labelsync/cmd/ior/internal/simulate"
	"github.com/maistra/ior-labelsync/internal/route"
)

type exportFlags struct {
	inputFlags
	dir string
}

func newExportCommand() *cobra.Command {
	f := &exportFlags{}
	cmd := &cobra.Command{
		Use:   "export",
		Short: "Print the Gateways' Routes as manifests for Git",
		Long: `Print the Routes of the Gateways as manifests for Git. Change nothing in the cluster.

Applying a manifest hands its Route over: the Route keeps its UID, and the
controller leaves it alone, even when its Gateway goes. To hand it back, set its
label maistra.io/generated-by to ior. The manifests hold no key or certificate.

` + inputHelp + `

Exit 0; 2 for bad input or usage, or a cluster that cannot be read.`,
		Example: `  # A file for each Route of a mesh, and a kustomization
  ior export --member-roll istio-system/default --policy smcp.yaml --output-dir routes/

  # The Routes that a folder's Gateways would get
  ior export -f manifests/ >routes.yaml`,
		Args: noArguments,
		RunE: func(cmd *cobra.Command, _ []string) error { return f.export(cmd) },
	}
	f.register(cmd)
	cmd.Flags().StringVar(&f.dir, "output-dir", "", "write a file for each Route, and a kustomization, in `FOLDER`")
	cobra.CheckErr(cmd.MarkFlagDirname("output-dir"))
	return cmd
}

func (f *exportFlags) export(cmd *cobra.Command) error {
	if cmd.Flags().Changed("output-dir") && f.dir == "" {
		return emptyFlag("output-dir")
	}
	in, err := f.input(cmd)
	if err != nil {
		return err
	}
	run, err := simulate.New(in)
	if err != nil {
		return err
	}
	manifests := report.Manifests(run)
	printNotes(cmd, run.AllNotes())

	if f.dir != "" {
		if err := report.WriteFolder(f.dir, manifests); err != nil {
			return fmt.Errorf("--output-dir: %w", err)
		}
		cmd.PrintErrf("Routes written to %s: %d\n", route.Printable(f.dir), len(manifests))
		return nil
	}
	out := bufio.NewWriter(cmd.OutOrStdout())
	for _, manifest := range manifests {
		if err := report.WriteManifest(out, manifest); err != nil {
			return err
		}
	}
	return out.Flush()
}
