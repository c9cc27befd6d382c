// Command argocd syncs one application once with Argo CD's engine, with label
// tracking and pruning, and prints a line for each resource.
//
//	argocd APPLICATION <manifests
//
// It is a module of its own because the engine needs old Kubernetes libraries.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/argoproj/gitops-engine/pkg/cache"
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
	if len(os.Args) != 2 || os.Getenv("KUBECONFIG") == "" {
		return errors.New("usage: KUBECONFIG=FILE argocd APPLICATION <manifests")
	}
	application := os.Args[1]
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
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	results, err := argo.Sync(ctx, targets, func(r *cache.Resource) bool { return r.Info == true }, "HEAD", "default",
		sync.WithPrune(true), sync.WithLogr(logr.Discard()))
	for _, result := range results {
		fmt.Println(result.Status, result.ResourceKey.Kind, result.ResourceKey.Name)
	}
	return err
}
