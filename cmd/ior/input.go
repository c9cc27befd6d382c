package main

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime/debug"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/maistra/ior-labelsync/cmd/ior/internal/input"
	"github.com/maistra/ior-labelsync/cmd/ior/internal/simulate"
	"github.com/maistra/ior-labelsync/internal/route"
	"github.com/maistra/ior-labelsync/internal/scope"
)

// inputHelp describes inputFlags.
var inputHelp = fmt.Sprintf(`With -f or -k, read manifests (at most %d MiB) and contact no cluster. Otherwise
read the cluster. With no scope flag, find the meshes there as `+"`ior run`"+` does, each
with the policy in its control plane, unless --policy gives one for all.`, input.MaxMiB)

// inputFlags are those by which the read-only commands find their objects and policy.
type inputFlags struct {
	commonFlags
	files input.Files
	baseFlags
	// reader says how to read a cluster. If its Home is "", that is the context's namespace.
	reader     input.Cluster
	appsDomain string
	// forgives goes on without a manifest in a folder that cannot be read, since the base may have the same fault.
	forgives bool
}

func (f *inputFlags) register(cmd *cobra.Command) {
	f.commonFlags.register(cmd)
	flags := cmd.Flags()
	flags.StringSliceVarP(&f.files.Paths, "filename", "f", nil, "file, folder, or - for standard input; may be repeated")
	flags.StringVarP(&f.files.Kustomization, "kustomize", "k", "", "render the kustomization in `FOLDER`, as kubectl does")
	flags.BoolVarP(&f.files.Recursive, "recursive", "R", false, "read the folders within -f folders")
	flags.StringVarP(&f.files.Namespace, "namespace", "n", "default", "namespace of the manifests that name none")
	flags.StringVar(&f.reader.StoreNamespace, "leader-elect-namespace", "",
		"the controller's namespace, which has its host rules and its store (default "+input.DeployNamespace+"; as in ior run if that is out of scope)")
	flags.StringVar(&f.appsDomain, "apps-domain", "", "the `DOMAIN` of generated hosts (default that of the default IngressController)")
	cobra.CheckErr(cmd.MarkFlagDirname("kustomize"))
}

// fromFiles reports whether manifests stand in for the cluster.
func fromFiles(cmd *cobra.Command) bool {
	return cmd.Flags().Changed("filename") || cmd.Flags().Changed("kustomize")
}

// noArguments catches a file that was given without -f.
func noArguments(_ *cobra.Command, args []string) error {
	if len(args) > 0 {
		return fmt.Errorf("unexpected argument %q; put -f before each file or folder", args[0])
	}
	return nil
}

func (f *inputFlags) input(cmd *cobra.Command) (in simulate.Input, err error) {
	collectLessOften()
	s, err := f.check(cmd)
	if err == nil {
		err = f.checkBase(cmd)
	}
	domain := strings.ToLower(strings.Trim(f.appsDomain, " ."))
	switch {
	case err != nil:
		return in, err
	case cmd.Flags().Changed("apps-domain") && len(validation.IsDNS1123Subdomain(domain)) > 0:
		return in, fmt.Errorf("--apps-domain: %.100q is not a domain such as apps.example.com", f.appsDomain)
	case cmd.Flags().Changed("kustomize") && f.files.Kustomization == "":
		return in, emptyFlag("kustomize")
	case cmd.Flags().Changed("leader-elect-namespace") && len(validation.IsDNS1123Label(f.reader.StoreNamespace)) > 0:
		return in, fmt.Errorf("--leader-elect-namespace: %.100q is not a namespace name", f.reader.StoreNamespace)
	case len(validation.IsDNS1123Label(f.files.Namespace)) > 0:
		return in, fmt.Errorf("-n: %.100q is not a namespace name", f.files.Namespace)
	case fromFiles(cmd) && s.MemberRoll != nil:
		return in, errors.New("--member-roll needs the cluster, which is not contacted with -f; use --namespaces")
	case fromFiles(cmd):
		if !cmd.Flags().Changed("namespace") {
			f.files.Namespace = ""
		}
		f.files.Stdin, f.files.StoreNamespace = cmd.InOrStdin(), f.reader.StoreNamespace
		if in.Objects, err = input.FromFiles(f.files, s); err != nil {
			return in, err
		}
	case cmd.Flags().Changed("namespace") && !f.reader.Diagnosis:
		return in, errors.New("-n applies to manifests given with -f; to read part of the cluster, use --namespaces")
	}

	in.Diagnosis = f.reader.Diagnosis
	policy, err := f.readPolicy()
	if err != nil {
		return in, err
	}
	if in.Objects == nil {
		f.reader.Policy = policy
		in.Objects, err = f.readCluster(cmd, s)
	} else {
		err = in.FindMeshes(policy, f.policy != "")
	}
	if err != nil {
		return in, err
	}
	in.AppsDomain = domain
	if len(f.base) > 0 || f.baseKustomization != "" {
		if in.Base, err = f.readBase(s, policy); err != nil {
			return in, fmt.Errorf("--base: %w", err)
		}
	}
	for _, omitted := range in.Omissions {
		if omitted.Err != nil && !f.forgives {
			return in, omitted.Err
		}
	}
	return in, nil
}

// simulate reads the input and plans it.
func (f *inputFlags) simulate(cmd *cobra.Command) (*simulate.Run, error) {
	in, err := f.input(cmd)
	if err != nil {
		return nil, err
	}
	return simulate.New(in)
}

func (f *inputFlags) readCluster(cmd *cobra.Command, s scope.Scope) (*input.Objects, error) {
	config, namespace, err := f.cluster()
	if err != nil {
		return nil, fmt.Errorf("%w, or %s from files with -f", err, cmd.Name())
	}
	config.Timeout = time.Minute
	cluster := f.reader
	cluster.Config = config
	if cluster.Home == "" {
		cluster.Home = namespace
	}
	// The store is never searched for, since a tenant could plant one.
	if cluster.StoreNamespace == "" && s.Contains(input.DeployNamespace) {
		cluster.StoreNamespace = input.DeployNamespace
	} else if cluster.StoreNamespace == "" {
		cluster.StoreNamespace = controllerNamespace(s, namespace)
	}
	return cluster.Read(cmd.Context(), s)
}

// collectLessOften trades memory for time in a command that soon exits, as long as it stays well under 1 GiB.
func collectLessOften() {
	if os.Getenv("GOGC") == "" && os.Getenv("GOMEMLIMIT") == "" {
		debug.SetGCPercent(300)
		debug.SetMemoryLimit(768 << 20)
	}
}

// buffered lets write print to standard output in small pieces.
func buffered(cmd *cobra.Command, write func(io.Writer) error) error {
	out := bufio.NewWriter(cmd.OutOrStdout())
	return errors.Join(write(out), out.Flush())
}

func printNotes(cmd *cobra.Command, notes []string) {
	for _, note := range notes {
		cmd.PrintErrln("note:", route.Printable(note))
	}
}
