// Command argocd syncs one application once with Argo CD's engine, with label
// tracking and pruning, and prints a line for each resource. With -diff it
// changes nothing, and prints a line for each resource that is out of sync.
//
//	argocd [-diff] APPLICATION <manifests
//
// It is a module of its own because the engine needs old Kubernetes libraries.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/argoproj/gitops-engine/pkg/cache"
	"github.com/argoproj/gitops-engine/pkg/diff"
	"github.com/argoproj/gitops-engine/pkg/engine"
	"github.com/argoproj/gitops-engine/pkg/sync"
	"github.com/argoproj/gitops-engine/pkg/utils/kube"
	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/tools/clientcmd"
)

// trackingLabel is Argo CD's default before 3.0.
const trackingLabel = "app.kubernetes.io/instance"

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "argocd:", err)
		os.Exit(1)
	}
}

func run() error {
	diffOnly := flag.Bool("diff", false, "only print what is out of sync")
	if flag.Parse(); flag.NArg() != 1 || os.Getenv("KUBECONFIG") == "" {
		return errors.New("usage: KUBECONFIG=FILE argocd [-diff] APPLICATION <manifests")
	}
	application := flag.Arg(0)
	config, err := clientcmd.BuildConfigFromFlags("", os.Getenv("KUBECONFIG"))
	if err != nil {
		return err
	}
	config.QPS = -1
	text, err := io.ReadAll(os.Stdin)
	if err != nil {
		return err
	}
	targets, err := kube.SplitYAML(text)
	if err != nil {
		return err
	}
	for _, target := range targets {
		target.SetLabels(labels.Merge(target.GetLabels(), labels.Set{trackingLabel: application}))
	}

	live := cache.NewClusterCache(config, cache.SetLogr(logr.Discard()),
		cache.SetPopulateResourceInfoHandler(func(u *unstructured.Unstructured, isRoot bool) (any, bool) {
			tracked := isRoot && u.GetLabels()[trackingLabel] == application
			return tracked, tracked
		}))
	argo := engine.NewEngine(config, live, engine.WithLogr(logr.Discard()))
	stop, err := argo.Run()
	if err != nil {
		return err
	}
	defer stop()
	if *diffOnly {
		return printDiff(live, targets)
	}
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	results, err := argo.Sync(ctx, targets, isTracked, "HEAD", "default",
		sync.WithPrune(true), sync.WithLogr(logr.Discard()))
	for _, result := range results {
		fmt.Println(result.Status, result.ResourceKey.Kind, result.ResourceKey.Name)
	}
	return err
}

func isTracked(r *cache.Resource) bool { return r.Info == true }

func printDiff(live cache.ClusterCache, targets []*unstructured.Unstructured) error {
	tracked, err := live.GetManagedLiveObjs(targets, isTracked)
	if err != nil {
		return err
	}
	pairs := sync.Reconcile(targets, tracked, "default", live)
	diffs, err := diff.DiffArray(pairs.Target, pairs.Live, diff.WithLogr(logr.Discard()))
	if err != nil {
		return err
	}
	for i, object := range pairs.Target {
		// One that has no manifest would be pruned.
		if object == nil {
			fmt.Println("OutOfSync", pairs.Live[i].GetKind(), pairs.Live[i].GetName())
		} else if diffs.Diffs[i].Modified {
			fmt.Println("OutOfSync", object.GetKind(), object.GetName())
		}
	}
	return nil
}
