// Command ior makes OpenShift Routes from Istio Gateways, keeps the labels of
// Ingress Routes in step, and previews, explains, lists and exports the result.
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

	"github.com/maistra/ior-labelsync/internal/route"
)

// version is set by `make dist`.
var version string

// failure is an error that is not the input's fault, and exits 1 rather than 2.
type failure struct{ error }

// reported is the exit code for what the command's output has already described.
type reported int

func (r reported) Error() string { return fmt.Sprintf("exit code %d", int(r)) }

func main() {
	code := execute(os.Args[1:], os.Stdin, os.Stdout, os.Stderr)
	klog.Flush()
	os.Exit(code)
}

func execute(args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	root := &cobra.Command{
		Use:   "ior",
		Short: "Make OpenShift Routes from Gateways, with the right labels",
		Long: `Make OpenShift Routes from Istio's and Gateway API's Gateways, and keep the labels
of those and of Ingresses' Routes in step. With no flag, each command finds every
mesh on the cluster. Only run changes anything there.`,
		Example: `  # Show which hosts are exposed, by whom, and with what protection
  ior list

  # Find out why a URL is not served
  ior explain https://shop.example.com/

  # Fail a pull request that would move, open or remove a host
  ior plan --base-kustomize old/prod -k new/prod --check

  # Run the controllers
  ior run`,
		Version:       currentVersion(),
		SilenceErrors: true, SilenceUsage: true,
	}
	root.AddCommand(newPlanCommand(), newExplainCommand(), newListCommand(), newExportCommand(), newRunCommand(), &cobra.Command{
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
	var code reported
	if err == nil || errors.As(err, &code) {
		return int(code)
	}
	_, _ = fmt.Fprintln(stderr, "error:", route.Printable(strings.Join(strings.Fields(err.Error()), " ")))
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
