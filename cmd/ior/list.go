package main

import (
	"bufio"
	"fmt"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/maistra/ior-labelsync/cmd/ior/internal/report"
	"github.com/maistra/ior-labelsync/cmd/ior/internal/simulate"
)

type listFlags struct {
	inputFlags
	output, router string
}

func newListCommand() *cobra.Command {
	f := &listFlags{}
	cmd := &cobra.Command{
		Use:   "list",
		Short: "Show what is exposed now",
		Long: `Show a row for each Route, whoever made it: its host, source, routers, TLS,
allowlist and state. From manifests, the Routes that their Gateways and Ingresses
would get are listed too, as Planned. Change nothing.

` + inputHelp + `

Exit 0; 2 for bad input or usage, or a cluster that cannot be read.`,
		Example: `  # Which hosts are public, whose are they, and which have no TLS?
  ior list --router default

  # What would a kustomization expose?
  ior list -k overlays/prod -o wide`,
		Args: noArguments,
		RunE: func(cmd *cobra.Command, _ []string) error { return f.list(cmd) },
	}
	f.register(cmd)
	f.registerBase(cmd)
	flags := cmd.Flags()
	flags.StringVarP(&f.output, "output", "o", "table",
		"table, wide (with the Route, its Service and the whole allowlist) or json")
	flags.StringVar(&f.router, "router", "", "show only the Routes on the router `NAME`, and their state there")
	flags.Lookup("namespace").Usage = "namespace of the manifests that name none, and to read if you may not read all"
	complete(cmd, "output", sets.List(sets.KeySet(report.ListFormats))...)
	return cmd
}

func (f *listFlags) list(cmd *cobra.Command) error {
	write := report.ListFormats[f.output]
	switch {
	case write == nil:
		return fmt.Errorf("-o %q: choose table, wide or json", f.output)
	case cmd.Flags().Changed("router") && f.router == "":
		return emptyFlag("router")
	}
	f.reader.Diagnosis, f.reader.RoutesOnly = true, true
	if cmd.Flags().Changed("namespace") {
		f.reader.Home = f.files.Namespace
	}
	in, err := f.input(cmd)
	if err != nil {
		return err
	}
	run, err := simulate.New(in)
	if err != nil {
		return err
	}
	listing, err := report.List(run, f.router)
	printNotes(cmd, run.AllNotes())
	if err != nil {
		return err
	}
	out := bufio.NewWriter(cmd.OutOrStdout())
	if err := write(out, listing); err != nil {
		return err
	}
	return out.Flush()
}
