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
	"golang.org/x/exp/slices"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/maistra/ior-labelsync/cmd/ior/internal/input"
	"github.com/maistra/ior-labelsync/cmd/ior/internal/simulate"
	"github.com/maistra/ior-labelsync/internal/kube"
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
	// reader says how to read a cluster. If its Home is "", that is the context's namespace.
	reader             input.Cluster
	appsDomain, output string
	// These name the manifests and the policy before a change.
	base                          []string
	baseKustomization, basePolicy string
	// forgives goes on without a manifest in a folder that cannot be read, since the base may have the same fault.
	forgives bool
}

func (f *inputFlags) register(cmd *cobra.Command) {
	f.commonFlags.register(cmd)
	flags := cmd.Flags()
	flags.StringSliceVarP(&f.files.Paths, "filename", "f", nil, "file, folder, or - for standard input; may be repeated")
	flags.StringVarP(&f.files.Kustomization, "kustomize", "k", "", "render the kustomization in `FOLDER`, as kubectl does")
	flags.BoolVarP(&f.files.Recursive, "recursive", "R", false, "read the folders within -f folders")
	flags.StringVarP(&f.files.Namespace, "namespace", "n", "", "namespace of the manifests that name none")
	flags.Lookup("namespace").DefValue = "default" // the value stays empty, since the check reports a namespace that is only assumed
	flags.StringVar(&f.reader.StoreNamespace, "leader-elect-namespace", "",
		"the controller's namespace, which has its host rules and its store (default "+input.DeployNamespace+"; as in ior run if that is out of scope)")
	flags.StringVar(&f.appsDomain, "apps-domain", "", "the `DOMAIN` of generated hosts (default that of the default IngressController)")
	cobra.CheckErr(cmd.MarkFlagDirname("kustomize"))
}

func (f *inputFlags) registerBase(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringSliceVar(&f.base, "base", nil,
		"`PATH` of the manifests before a change, whose Routes stand in for the cluster's; may be repeated")
	flags.StringVar(&f.baseKustomization, "base-kustomize", "", "`FOLDER` with the kustomization before a change")
	flags.StringVar(&f.basePolicy, "base-policy", "",
		"`FILE` with the policy before the change (default: that of a ServiceMeshControlPlane in --base, else --policy)")
	cobra.CheckErr(cmd.MarkFlagDirname("base-kustomize"))
}

// registerOutput adds -o, which takes only formats. The first is the default.
func (f *inputFlags) registerOutput(cmd *cobra.Command, formats []string, usage string) {
	cmd.Flags().StringVarP(&f.output, "output", "o", formats[0], usage)
	complete(cmd, "output", sets.List(sets.New(formats...))...)
	cmd.PreRunE = func(*cobra.Command, []string) error {
		if last := len(formats) - 1; !slices.Contains(formats, f.output) {
			return fmt.Errorf("-o %q: choose %s or %s", f.output, strings.Join(formats[:last], ", "), formats[last])
		}
		return nil
	}
}

// noArguments catches a file that was given without -f.
func noArguments(_ *cobra.Command, args []string) error {
	if len(args) > 0 {
		return fmt.Errorf("unexpected argument %q; put -f before each file or folder", args[0])
	}
	return nil
}

// simulate reads the input and plans it.
func (f *inputFlags) simulate(cmd *cobra.Command) (*simulate.Run, error) {
	collectLessOften()
	s, policy, err := f.parse(cmd)
	if err != nil {
		return nil, err
	}
	in, changed := simulate.Input{Diagnosis: f.reader.Diagnosis}, cmd.Flags().Changed
	fromFiles, hasBase := changed("filename") || changed("kustomize"), changed("base") || changed("base-kustomize")
	domain := strings.ToLower(strings.Trim(f.appsDomain, " ."))
	switch {
	case changed("apps-domain") && len(validation.IsDNS1123Subdomain(domain)) > 0:
		err = fmt.Errorf("--apps-domain: %.100q is not a domain such as apps.example.com", f.appsDomain)
	case changed("leader-elect-namespace") && len(validation.IsDNS1123Label(f.reader.StoreNamespace)) > 0:
		err = fmt.Errorf("--leader-elect-namespace: %.100q is not a namespace name", f.reader.StoreNamespace)
	case changed("namespace") && len(validation.IsDNS1123Label(f.files.Namespace)) > 0:
		err = fmt.Errorf("-n: %.100q is not a namespace name", f.files.Namespace)
	case changed("namespace") && !fromFiles && !in.Diagnosis:
		err = errors.New("-n applies to manifests given with -f; to read part of the cluster, use --namespaces")
	case hasBase && !fromFiles:
		err = errors.New("--base needs the manifests after the change; give them with -f or -k")
	case changed("base-policy") && !hasBase:
		err = errors.New("--base-policy needs --base or --base-kustomize")
	case slices.Contains(f.base, "-") && slices.Contains(f.files.Paths, "-"):
		err = errors.New("only one of --base and -f can be standard input")
	case fromFiles && s.MemberRoll != nil:
		err = errors.New("--member-roll needs the cluster, which is not contacted with -f; use --namespaces")
	case fromFiles:
		f.files.Stdin, f.files.StoreNamespace = cmd.InOrStdin(), f.reader.StoreNamespace
		if in.Objects, err = input.FromFiles(f.files, s); err == nil {
			err = in.FindMeshes(policy, f.policy != "")
		}
	default:
		in.Objects, err = f.readCluster(cmd, s, policy)
	}
	if err != nil {
		return nil, err
	}
	in.AppsDomain = domain
	if hasBase {
		if in.Base, err = f.readBase(s, policy); err != nil {
			return nil, fmt.Errorf("--base: %w", err)
		}
	}
	for _, omitted := range in.Omissions {
		if omitted.Err != nil && !f.forgives {
			return nil, omitted.Err
		}
	}
	return simulate.New(in)
}

func (f *inputFlags) readBase(s scope.Scope, policy scope.PolicyFile) (_ *simulate.Input, err error) {
	files, base := f.files, &simulate.Input{}
	files.Paths, files.Kustomization, files.IsBase = f.base, f.baseKustomization, true
	if base.Objects, err = input.FromFiles(files, s); err != nil {
		return nil, err
	}
	if f.basePolicy != "" {
		if policy, err = scope.ReadPolicyFile(f.basePolicy); err != nil {
			return nil, err
		}
	}
	return base, base.FindMeshes(policy, f.basePolicy != "")
}

func (f *inputFlags) readCluster(cmd *cobra.Command, s scope.Scope, policy scope.PolicyFile) (*input.Objects, error) {
	config, namespace, err := f.cluster()
	if err != nil {
		return nil, fmt.Errorf("%w, or %s from files with -f", err, cmd.Name())
	}
	config.Timeout = time.Minute
	cluster := f.reader
	cluster.Config, cluster.Policy, cluster.Home = config, policy, kube.Or(cluster.Home, namespace)
	// The store is never searched for, since a tenant could plant one.
	cluster.StoreNamespace = kube.Or(cluster.StoreNamespace, controllerNamespace(s, input.DeployNamespace, namespace))
	return cluster.Read(cmd.Context(), s)
}

// collectLessOften trades memory for time in a command that soon exits, as long as it stays well under 1 GiB.
func collectLessOften() {
	if os.Getenv("GOGC") == "" && os.Getenv("GOMEMLIMIT") == "" {
		debug.SetGCPercent(300)
		debug.SetMemoryLimit(768 << 20)
	}
}

// show prints the notes, and then what write gives.
func show(cmd *cobra.Command, run *simulate.Run, write func(io.Writer) error) error {
	printNotes(cmd, run)
	out := bufio.NewWriter(cmd.OutOrStdout())
	return errors.Join(write(out), out.Flush())
}

func printNotes(cmd *cobra.Command, run *simulate.Run) {
	for _, note := range run.AllNotes() {
		cmd.PrintErrln("note:", route.Printable(note))
	}
}
