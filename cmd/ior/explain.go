package main

import (
	"errors"
	"fmt"
	"net"

	"github.com/spf13/cobra"

	"github.com/maistra/ior-labelsync/cmd/ior/internal/explain"
	"github.com/maistra/ior-labelsync/internal/kube"
)

type explainFlags struct {
	inputFlags
	probe          bool
	probeAddresses map[string]string
}

func newExplainCommand() *cobra.Command {
	f := &explainFlags{}
	cmd := &cobra.Command{
		Use:   "explain HOST | URL | gateway/NAME | ingress/NAME | route/NAME",
		Short: "Say whether a host is served, and why not",
		Long: `Follow a request from the router to the application: the Route, its Service and
Pods, the gateway's server and certificate, the VirtualService or HTTPRoute, and
its destination. Print a line for each hop, stop at the first that fails, and end
with the cause and the remedy. For a URL, judge its scheme and path too. A hop that
cannot be judged is "not checked", and leaves the verdict alone. Change nothing,
and send no request to the host without --probe.

Rights in your own namespace are enough: where you may not read a Gateway's
Routes, its condition maistra.io/RoutesReady stands in for them.

` + inputHelp + `

Exit 0 if the host is served (from manifests: would be); 1 if not, or if --probe
finds a router that does not do what it should; 2 if that cannot be told from
what you may read, or for bad input or usage.`,
		Example: `  # Why does this URL not answer?
  ior explain https://shop.example.com/cart

  # Is it closed on the public router, and open on the private one?
  ior explain https://admin.example.com/ --probe

  # Would every host of a Gateway be served?
  ior explain gateway/web -n shop -f manifests/`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 {
				return errors.New("name one host, URL, gateway/NAME, ingress/NAME or route/NAME, and put -f before each file or folder")
			}
			return nil
		},
		RunE: f.explain,
	}
	f.register(cmd)
	f.registerBase(cmd)
	f.registerOutput(cmd, []string{"text", "json"}, "text or json")
	cmd.Flags().BoolVar(&f.probe, "probe", false, "send one GET through each router, and say who answered within "+explain.ProbeTimeout.String())
	cmd.Flags().StringToStringVar(&f.probeAddresses, "probe-address", nil,
		"with --probe, reach a router at this address, given as `ROUTER=HOST:PORT`; may be repeated")
	cmd.Flags().Lookup("probe-address").DefValue = ""
	cmd.Flags().Lookup("namespace").Usage = "namespace of the named object, of the manifests that name none, and to read if you may not read all"
	return cmd
}

func (f *explainFlags) explain(cmd *cobra.Command, args []string) error {
	for router, address := range f.probeAddresses {
		if host, port, err := net.SplitHostPort(address); err != nil || router == "" || host == "" || port == "" {
			return fmt.Errorf("--probe-address: %.300q is not ROUTER=HOST:PORT", router+"="+address)
		} else if !f.probe {
			return errors.New("--probe-address needs --probe")
		}
	}
	subject, err := explain.ParseSubject(args[0])
	if err != nil {
		return err
	}
	subject.Namespace = kube.Or(subject.Namespace, f.files.Namespace)
	f.reader.Diagnosis, f.reader.Home, f.reader.Focus = true, subject.Namespace, subject.Focus
	run, err := f.simulate(cmd)
	if err != nil {
		return err
	}
	explanation, err := explain.New(run, subject)
	printNotes(cmd, run)
	if err == nil && f.probe {
		err = explanation.Probe(cmd.Context(), f.probeAddresses)
	}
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
	switch verdict := explanation.Verdict(); {
	case verdict == explain.NotServed, verdict == explain.Served && explanation.ProbeFailed():
		return reported(1)
	case verdict == explain.Unknown:
		return reported(2)
	}
	return nil
}
