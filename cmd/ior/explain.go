package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/maistra/ior-labelsync/cmd/ior/internal/explain"
	"github.com/maistra/ior-labelsync/cmd/ior/internal/simulate"
)

type explainFlags struct {
	inputFlags
	output string
}

func newExplainCommand() *cobra.Command {
	f := &explainFlags{}
	cmd := &cobra.Command{
		Use:   "explain HOST | URL | gateway/NAME | ingress/NAME | route/NAME",
		Short: "Say whether a host is served, and why not",
		Long: `Follow a host from its Gateway or Ingress to its Route, Service, port and Pods.
Show each label's fate, each router's verdict and the rival claims, and end with
the cause and the remedy. For a URL, judge its scheme and path too. Change nothing.

Rights in your own namespace are enough: where you may not read a Gateway's
Routes, its condition maistra.io/RoutesReady stands in for them.

` + inputHelp + `

Exit 0 if the host is served (from manifests: would be); 1 if not; 2 if that
cannot be told from what you may read, or for bad input or usage.`,
		Example: `  # Why does this URL not answer?
  ior explain https://shop.example.com/cart

  # Would every host of a Gateway be served?
  ior explain gateway/web -n shop -f manifests/`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 {
				return errors.New("name one host, URL, gateway/NAME, ingress/NAME or route/NAME, and put -f before each file or folder")
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error { return f.explain(cmd, args[0]) },
	}
	f.register(cmd)
	f.registerBase(cmd)
	cmd.Flags().StringVarP(&f.output, "output", "o", "text", "text or json")
	cmd.Flags().Lookup("namespace").Usage = "namespace of the named object, of the manifests that name none, and to read if you may not read all"
	complete(cmd, "output", "text", "json")
	return cmd
}

func (f *explainFlags) explain(cmd *cobra.Command, argument string) error {
	if f.output != "text" && f.output != "json" {
		return fmt.Errorf("-o %q: choose text or json", f.output)
	}
	subject, err := explain.ParseSubject(argument)
	if err != nil {
		return err
	}
	if subject.Namespace == "" && cmd.Flags().Changed("namespace") {
		subject.Namespace = f.files.Namespace
	}
	f.reader.Diagnosis, f.reader.Home, f.reader.Focus = true, subject.Namespace, subject.Focus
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

	write := explanation.Write
	if f.output == "json" {
		write = explanation.WriteJSON
	}
	if err := write(cmd.OutOrStdout()); err != nil {
		return err
	}
	switch explanation.Verdict() {
	case explain.NotServed:
		return reported(1)
	case explain.Unknown:
		return reported(2)
	}
	return nil
}
