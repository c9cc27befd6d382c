package main

import (
	"errors"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/maistra/ior-labelsync/cmd/ior/internal/input"
	"github.com/maistra/ior-labelsync/cmd/ior/internal/simulate"
	"github.com/maistra/ior-labelsync/internal/scope"
)

// baseFlags name the manifests and the policy before a change.
type baseFlags struct {
	base                          []string
	baseKustomization, basePolicy string
}

func (f *baseFlags) registerBase(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringSliceVar(&f.base, "base", nil,
		"`PATH` of the manifests before a change, whose Routes stand in for the cluster's; may be repeated")
	flags.StringVar(&f.baseKustomization, "base-kustomize", "", "`FOLDER` with the kustomization before a change")
	cobra.CheckErr(cmd.MarkFlagDirname("base-kustomize"))
	flags.StringVar(&f.basePolicy, "base-policy", "",
		"`FILE` with the policy before the change (default: that of a ServiceMeshControlPlane in --base, else --policy)")
}

func (f *inputFlags) checkBase(cmd *cobra.Command) error {
	changed := cmd.Flags().Changed
	hasBase := changed("base") || changed("base-kustomize")
	switch {
	case changed("base-kustomize") && f.baseKustomization == "":
		return emptyFlag("base-kustomize")
	case changed("base") && len(f.base) == 0:
		return emptyFlag("base")
	case changed("base-policy") && f.basePolicy == "":
		return emptyFlag("base-policy")
	case hasBase && !fromFiles(cmd):
		return errors.New("--base needs the manifests after the change; give them with -f or -k")
	case changed("base-policy") && !hasBase:
		return errors.New("--base-policy needs --base or --base-kustomize")
	case sets.New(f.base...).Has("-") && sets.New(f.files.Paths...).Has("-"):
		return errors.New("only one of --base and -f can be standard input")
	}
	return nil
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
