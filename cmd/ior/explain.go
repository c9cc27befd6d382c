package main

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/maistra/ior-labelsync/cmd/ior/internal/explain"
	"github.com/maistra/ior-labelsync/cmd/ior/internal/input"
	"github.com/maistra/ior-labelsync/cmd/ior/internal/simulate"
)

func newExplainCommand() *cobra.Command {
	f := &inputFlags{reader: input.Cluster{Diagnosis: true}}
	cmd := &cobra.Command{
		Use:   "explain HOST | gateway/NAME | ingress/NAME",
		Short: "Say whether a host is served, and why not",
		Long: `Follow a host from its Gateway or Ingress to its Route, Service, port and Pods.
Show each label's fate, each router's verdict and the rival claims, and end with
the cause and the remedy. Change nothing. What may not be read gets a note.

` + inputHelp + `

Exit 0 if the host is served (with -f: would be); 1 if not; 2 for bad input or
usage, or a cluster that cannot be reached.`,
		Example: `  # Why does this host not answer?
  ior explain shop.example.com

  # Would every host of a Gateway be served?
  ior explain gateway/web -n shop -f manifests/`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 {
				return errors.New("name one host, gateway/NAME or ingress/NAME, and put -f before each file or folder")
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error { return runExplain(cmd, f, args[0]) },
	}
	f.register(cmd, "gateway", "ingress")
	f.registerBase(cmd)
	cmd.Flags().Lookup("namespace").Usage = "namespace of the Gateway or Ingress, if several have its name, and of the manifests that name none"
	return cmd
}

func runExplain(cmd *cobra.Command, f *inputFlags, argument string) error {
	subject, err := explain.ParseSubject(argument)
	if err != nil {
		return err
	}
	if subject.Namespace == "" && cmd.Flags().Changed("namespace") {
		subject.Namespace = f.files.Namespace
	}
	f.reader.Home = subject.Namespace
	in, err := f.input(cmd)
	if err != nil {
		return err
	}
	run, err := simulate.New(in)
	if err != nil {
		return err
	}
	explanation, err := explain.New(run, subject)
	printNotes(cmd, run.AllNotes())
	if err != nil {
		return err
	}
	if err := explanation.Write(cmd.OutOrStdout()); err != nil || explanation.Served {
		return err
	}
	return errReported
}
