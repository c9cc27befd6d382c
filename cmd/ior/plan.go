package main

import (
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/maistra/ior-labelsync/cmd/ior/internal/input"
	"github.com/maistra/ior-labelsync/cmd/ior/internal/report"
	"github.com/maistra/ior-labelsync/cmd/ior/internal/simulate"
)

type planFlags struct {
	inputFlags
	options                       report.Options
	check                         bool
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
		RunE: f.plan,
	}
	f.register(cmd)
	f.registerBase(cmd)
	f.registerOutput(cmd, []string{"table", "wide", "yaml", "json"},
		"table (changes and findings), wide (every Route and label), yaml (the resulting Routes) or json (the whole plan)")
	flags := cmd.Flags()
	flags.BoolVar(&f.check, "check", false,
		"exit 1 if a host would lose protection, change routers or owners, or not be served, or if that cannot be told")
	flags.StringSliceVar(&f.failOn, "fail-on", nil, "more `TYPES` of finding that fail --check, with commas")
	flags.StringSliceVar(&f.allow, "allow", nil,
		"waive a finding for a Gateway, Ingress or Route, as `TYPE=NAMESPACE/NAME`; may be repeated")
	flags.StringSliceVar(&f.trackingLabels, "tracking-label", nil,
		"a tool's custom tracking `KEY`, such as Argo CD's instanceLabelKey; may be repeated")
	flags.BoolVar(&f.options.ShowSecrets, "show-secrets", false, "print private keys in -o yaml and -o json, in place of "+input.Redacted)
	complete(cmd, "fail-on", report.FindingTypes()...)
	return cmd
}

func (f *planFlags) plan(cmd *cobra.Command, _ []string) (err error) {
	if f.options.Trackers, err = simulate.KnownTrackers().With(f.trackingLabels); err != nil {
		return fmt.Errorf("--tracking-label: %w", err)
	}
	if f.options.Gate, err = report.ParseGate(f.failOn, f.allow); err != nil {
		return err
	}
	f.forgives = true
	run, err := f.simulate(cmd)
	if err != nil {
		return err
	}
	if len(f.failOn) > 0 && !f.check {
		run.Note("--fail-on changes the exit code only with --check")
	}
	result, err := report.Build(run, f.options)
	if err != nil {
		return err
	}
	if err := show(cmd, run, func(w io.Writer) error {
		if f.output == "yaml" {
			// The Routes alone do not show why a host has none.
			report.WriteFindings(cmd.ErrOrStderr(), result)
		}
		return result.Write(w, f.output)
	}); err != nil {
		return err
	}
	if result.BadInput == nil && f.check && result.Summary.Failures > 0 {
		return failure{result.Failure()}
	}
	return result.BadInput
}
