package main

import (
	"errors"
	"io"

	"github.com/spf13/cobra"

	"github.com/maistra/ior-labelsync/cmd/ior/internal/report"
)

type listFlags struct {
	inputFlags
	router     string
	remembered bool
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

Exit 0; 2 for bad input or usage, or if you may read none of the Routes.`,
		Example: `  # Which hosts are public, whose are they, and which have no TLS?
  ior list --router default

  # What would a kustomization expose?
  ior list -k overlays/prod -o wide`,
		Args: noArguments,
		RunE: f.list,
	}
	f.register(cmd)
	f.registerBase(cmd)
	f.registerOutput(cmd, []string{"table", "wide", "json"},
		"table, wide (with the Route, its Service, the whole allowlist, the guards and since when it is admitted) or json")
	flags := cmd.Flags()
	flags.StringVar(&f.router, "router", "", "show only the Routes on the router `NAME`, and their state there")
	flags.BoolVar(&f.remembered, "remembered", false, "show what the controller remembers of the Routes that have gone")
	flags.Lookup("namespace").Usage = "namespace of the manifests that name none, and to read if you may not read all"
	return cmd
}

func (f *listFlags) list(cmd *cobra.Command, _ []string) error {
	if f.remembered && f.router != "" {
		return errors.New("--router does not go with --remembered, since a Route that has gone is on no router")
	}
	f.reader.Diagnosis, f.reader.RoutesOnly, f.reader.Home = true, !f.remembered, f.files.Namespace
	run, err := f.simulate(cmd)
	if err != nil {
		return err
	}
	if f.remembered {
		return show(cmd, run, func(w io.Writer) error { return report.WriteRemembered(w, run, f.output) })
	}
	listing, err := report.List(run, f.router)
	if err != nil {
		printNotes(cmd, run)
		return err
	}
	return show(cmd, run, func(w io.Writer) error { return listing.Write(w, f.output) })
}
