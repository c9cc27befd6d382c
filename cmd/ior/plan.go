package main

import (
	"bufio"
	"errors"
	"fmt"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/maistra/ior-labelsync/cmd/ior/internal/dryrun"
	"github.com/maistra/ior-labelsync/cmd/ior/internal/fate"
	"github.com/maistra/ior-labelsync/cmd/ior/internal/manifest"
	"github.com/maistra/ior-labelsync/cmd/ior/internal/output"
	"github.com/maistra/ior-labelsync/cmd/ior/internal/preview"
	"github.com/maistra/ior-labelsync/cmd/ior/internal/scope"
	"github.com/maistra/ior-labelsync/cmd/ior/internal/smcp"
)

type planFlags struct {
	inputFlags
	output, basePolicy                  string
	gate, showSecrets                   bool
	base, failOn, allow, trackingLabels []string
}

func newPlanCommand() *cobra.Command {
	f := &planFlags{}
	cmd := &cobra.Command{
		Use:   "plan",
		Short: "Show what would happen to the Routes, and change nothing",
		Long: `Show what would happen to each Route, label and annotation, and what the routers
would make of it. Change nothing.

The writes are those of ior run with the same flags. By default plan covers
Gateways and Ingresses, but run only Gateways, so give both the same --controllers.

` + inputHelp + `

Exit 0; 1 if --check finds a problem; 2 for bad input or usage, or a cluster or
Gateway that cannot be read.`,
		Example: `  # What would a new policy do to this cluster?
  ior plan --policy smcp.yaml

  # Gate a GitOps repository
  kustomize build overlays/prod | ior plan -f - --check

  # Judge a change from Git alone, and let one move through
  ior plan --base old/ -f new/ --check --fail-on HostTakeover --allow RouterMove=shop/web

  # Print the Routes that a chart's Gateways would get
  helm template shop ./chart | ior plan -f - -n shop -o yaml`,
		Args: noArguments,
		RunE: func(cmd *cobra.Command, _ []string) error { return f.plan(cmd) },
	}
	f.register(cmd, "gateway", "ingress")
	flags := cmd.Flags()
	flags.StringVarP(&f.output, "output", "o", "table", "table, wide (every Route and label), yaml (the resulting Routes) or json (the whole plan)")
	flags.BoolVar(&f.gate, "check", false, "exit 1 if a Route would carry a tracking key, move between routers or be refused")
	flags.StringSliceVar(&f.failOn, "fail-on", nil, "more `TYPES` of finding that fail --check, with commas")
	flags.StringSliceVar(&f.allow, "allow", nil, "waive a finding for a Gateway or Ingress, as `TYPE=NAMESPACE/NAME`; may be repeated")
	flags.StringSliceVar(&f.base, "base", nil, "`PATH` of the manifests before a change, whose Routes stand in for the cluster's; may be repeated")
	flags.StringVar(&f.basePolicy, "base-policy", "", "`FILE` with the policy before the change (default: that of a ServiceMeshControlPlane in --base, else --policy)")
	flags.StringSliceVar(&f.trackingLabels, "tracking-label", nil, "a tool's custom tracking `KEY`, such as Argo CD's instanceLabelKey; may be repeated")
	flags.BoolVar(&f.showSecrets, "show-secrets", false, "print private keys in -o yaml and -o json, in place of "+output.Redacted)
	complete(cmd, "output", sets.List(sets.KeySet(preview.Formats))...)
	complete(cmd, "fail-on", preview.FindingTypes()...)
	return cmd
}

func (f *planFlags) plan(cmd *cobra.Command) error {
	options, err := f.options(cmd)
	if err != nil {
		return err
	}
	in, err := f.input(cmd)
	if err != nil {
		return err
	}
	if len(f.base) > 0 {
		if in.Base, err = f.readBase(in.Scope); err != nil {
			return fmt.Errorf("--base: %w", err)
		}
	}
	run, err := dryrun.New(in)
	if err != nil {
		return err
	}
	if len(f.failOn) > 0 && !f.gate {
		run.Note("--fail-on changes the exit code only with --check")
	}

	report := preview.Build(run, options)
	if err := f.print(cmd, report); err != nil {
		return err
	}
	if f.gate && report.Summary.Failures > 0 {
		return failure{fmt.Errorf("findings that fail --check: %d", report.Summary.Failures)}
	}
	if names := report.Unreadable(); len(names) > 0 {
		return fmt.Errorf("the plan is incomplete, because %s cannot be read", output.Some(names))
	}
	return nil
}

// options checks plan's own flags.
func (f *planFlags) options(cmd *cobra.Command) (o preview.Options, err error) {
	changed := cmd.Flags().Changed
	switch {
	case preview.Formats[f.output] == nil:
		return o, fmt.Errorf("-o %q: choose table, wide, yaml or json", f.output)
	case changed("base") && len(f.base) == 0, changed("base-policy") && f.basePolicy == "", changed("fail-on") && len(f.failOn) == 0,
		changed("tracking-label") && len(f.trackingLabels) == 0:
		// An unset shell variable must not weaken a gate.
		return o, errors.New("one of --base, --base-policy, --fail-on and --tracking-label is empty; give it a value or leave it out")
	case changed("base") && !changed("filename"):
		return o, errors.New("--base needs the manifests after the change; give them with -f")
	case changed("base-policy") && !changed("base"):
		return o, errors.New("--base-policy needs --base")
	case sets.New(f.base...).Has("-") && sets.New(f.files.Paths...).Has("-"):
		return o, errors.New("only one of --base and -f can be standard input")
	}
	o.ShowSecrets = f.showSecrets
	if o.Trackers, err = fate.KnownTrackers().With(f.trackingLabels); err != nil {
		return o, fmt.Errorf("--tracking-label: %w", err)
	}
	o.Gate, err = preview.ParseGate(f.failOn, f.allow)
	return o, err
}

func (f *planFlags) readBase(s scope.Scope) (_ *dryrun.Input, err error) {
	files, base := f.files, &dryrun.Input{}
	files.Paths, files.EmptyFolders = f.base, true
	if base.Objects, err = manifest.FromFiles(files, s); err != nil {
		return nil, err
	}
	if f.basePolicy == "" {
		return base, f.choosePolicy(base, true)
	}
	file, err := smcp.ReadFile(f.basePolicy)
	base.Policy = file.Policy
	return base, err
}

func (f *planFlags) print(cmd *cobra.Command, report preview.Report) error {
	printNotes(cmd, report.Notes)
	if f.output == "yaml" {
		// The Routes alone do not show why a host has none.
		preview.WriteFindings(cmd.ErrOrStderr(), report)
	}
	out := bufio.NewWriter(cmd.OutOrStdout())
	if err := preview.Formats[f.output](out, report); err != nil {
		return err
	}
	return out.Flush()
}
