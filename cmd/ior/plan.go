package main

import (
	"fmt"
	"io"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/maistra/ior-labelsync/cmd/ior/internal/input"
	"github.com/maistra/ior-labelsync/cmd/ior/internal/report"
	"github.com/maistra/ior-labelsync/cmd/ior/internal/simulate"
)

type planFlags struct {
	inputFlags
	output                        string
	gate, showSecrets             bool
	failOn, allow, trackingLabels []string
}

func newPlanCommand() *cobra.Command {
	f := &planFlags{}
	cmd := &cobra.Command{
		Use:   "plan",
		Short: "Show what would happen to the Routes, and change nothing",
		Long: `Show what would happen to each Route, label and annotation, and what the routers
would make of it. Change nothing.

The writes are those of ior run with the same flags. With --base, a finding that
the base has too is shown as standing, and does not fail --check.

` + inputHelp + `

Exit 0; 1 if --check finds a problem; 2 for bad input or usage, or a cluster
that cannot be read.`,
		Example: `  # What would a new policy do to this cluster?
  ior plan --policy smcp.yaml

  # Gate a GitOps repository
  ior plan --base-kustomize old/prod -k new/prod --check

  # Judge a change from Git alone, and let one move through
  ior plan --base old/ -f new/ --check --allow RouterMove=shop/web

  # Print the Routes that a chart's Gateways would get
  helm template shop ./chart | ior plan -f - -n shop -o yaml`,
		Args: noArguments,
		RunE: func(cmd *cobra.Command, _ []string) error { return f.plan(cmd) },
	}
	f.register(cmd)
	f.registerBase(cmd)
	flags := cmd.Flags()
	flags.StringVarP(&f.output, "output", "o", "table",
		"table (changes and findings), wide (every Route and label), yaml (the resulting Routes) or json (the whole plan)")
	flags.BoolVar(&f.gate, "check", false,
		"exit 1 if a host would lose protection, change routers or owners, or not be served, or if that cannot be told")
	flags.StringSliceVar(&f.failOn, "fail-on", nil, "more `TYPES` of finding that fail --check, with commas")
	flags.StringSliceVar(&f.allow, "allow", nil,
		"waive a finding for a Gateway, Ingress or Route, as `TYPE=NAMESPACE/NAME`; may be repeated")
	flags.StringSliceVar(&f.trackingLabels, "tracking-label", nil,
		"a tool's custom tracking `KEY`, such as Argo CD's instanceLabelKey; may be repeated")
	flags.BoolVar(&f.showSecrets, "show-secrets", false,
		"print private keys in -o yaml and -o json, in place of "+input.Redacted)
	complete(cmd, "output", sets.List(sets.KeySet(report.Formats))...)
	complete(cmd, "fail-on", report.FindingTypes()...)
	return cmd
}

func (f *planFlags) plan(cmd *cobra.Command) error {
	options, err := f.options(cmd)
	if err != nil {
		return err
	}
	f.forgives = true
	run, err := f.simulate(cmd)
	if err != nil {
		return err
	}
	if len(f.failOn) > 0 && !f.gate {
		run.Note("--fail-on changes the exit code only with --check")
	}

	result, err := report.Build(run, options)
	if err != nil {
		return err
	}
	if err := f.print(cmd, result); err != nil {
		return err
	}
	if err := result.BadInput(); err != nil {
		return err
	}
	if f.gate && result.Summary.Failures > 0 {
		return failure{result.Failure()}
	}
	return nil
}

// options checks plan's own flags.
func (f *planFlags) options(cmd *cobra.Command) (o report.Options, err error) {
	changed := cmd.Flags().Changed
	switch {
	case report.Formats[f.output] == nil:
		return o, fmt.Errorf("-o %q: choose table, wide, yaml or json", f.output)
	case changed("fail-on") && len(f.failOn) == 0:
		return o, emptyFlag("fail-on")
	case changed("tracking-label") && len(f.trackingLabels) == 0:
		return o, emptyFlag("tracking-label")
	}
	o.ShowSecrets = f.showSecrets
	if o.Trackers, err = simulate.KnownTrackers().With(f.trackingLabels); err != nil {
		return o, fmt.Errorf("--tracking-label: %w", err)
	}
	o.Gate, err = report.ParseGate(f.failOn, f.allow)
	return o, err
}

func (f *planFlags) print(cmd *cobra.Command, result report.Report) error {
	printNotes(cmd, result.Notes)
	if f.output == "yaml" {
		// The Routes alone do not show why a host has none.
		report.WriteFindings(cmd.ErrOrStderr(), result)
	}
	return buffered(cmd, func(w io.Writer) error { return report.Formats[f.output](w, result) })
}
