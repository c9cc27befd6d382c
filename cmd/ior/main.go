// Command ior makes OpenShift Routes from Istio Gateways, keeps the labels of
// Ingress Routes in step, and previews, explains and exports the result.
package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"runtime/debug"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/klog/v2"

	"github.com/maistra/ior-labelsync/cmd/ior/internal/output"
)

// version is set by `make dist`.
var version string

// failure is an error that is not the input's fault, and exits 1 rather than 2.
type failure struct{ error }

// errReported is a failure that the command's output has already described.
var errReported = errors.New("see above")

func main() {
	code := execute(os.Args[1:], os.Stdin, os.Stdout, os.Stderr)
	klog.Flush()
	os.Exit(code)
}

func execute(args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	root := &cobra.Command{
		Use:   "ior",
		Short: "Make OpenShift Routes from Istio Gateways, with the right labels",
		Example: `  # Preview the Routes for a folder of manifests
  ior plan -f manifests/

  # Find out why a host is not served
  ior explain shop.example.com

  # Run the Gateway and Ingress controllers
  ior run --controllers=gateway,ingress`,
		Version:       currentVersion(),
		SilenceErrors: true, SilenceUsage: true,
	}
	root.AddCommand(newPlanCommand(), newExplainCommand(), newExportCommand(), newRunCommand(), &cobra.Command{
		Use: "version", Short: "Print the version", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			_, err := fmt.Fprintf(cmd.OutOrStdout(), "ior %s %s %s/%s\n", root.Version, runtime.Version(), runtime.GOOS, runtime.GOARCH)
			return err
		},
	})
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w; see %s --help", err, cmd.CommandPath())
	})
	root.SetArgs(args)
	root.SetIn(stdin)
	root.SetOut(stdout)
	root.SetErr(stderr)

	err := root.Execute()
	if err == nil {
		return 0
	} else if errors.Is(err, errReported) {
		return 1
	}
	_, _ = fmt.Fprintln(stderr, "error:", output.Printable(strings.Join(strings.Fields(err.Error()), " ")))
	if errors.As(err, &failure{}) {
		return 1
	}
	return 2
}

func currentVersion() string {
	if info, ok := debug.ReadBuildInfo(); ok && version == "" {
		return info.Main.Version
	}
	return version
}
