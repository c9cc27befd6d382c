// Command mirror is an example of an operator that uses labelsync. It copies
// each ConfigMap labelled mirror.example.com/publish=true to another namespace.
//
//	mirror --from NAMESPACE --to NAMESPACE [--include-labels PATTERN,...]
//
// An owner reference cannot cross namespaces, so the copy has none. Argo CD
// would therefore prune it, if it carried its parent's tracking label.
package main

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"strings"

	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client/config"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/manager/signals"
	metrics "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"github.com/maistra/ior-labelsync/pkg/labelsync"
)

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "mirror:", err)
		os.Exit(1)
	}
}

func run() error {
	labels := labelsync.Rules{Reserved: []string{publishLabel, sourceLabel}}
	from := flag.String("from", "", "the namespace of the ConfigMaps")
	to := flag.String("to", "", "the namespace of their copies")
	flag.Func("include-labels", "comma-separated patterns of the labels to copy (default all but tracking labels)", func(text string) error {
		labels.Include = append(labels.Include, strings.Split(text, ",")...)
		return nil
	})
	flag.Parse()
	if *from == "" || *to == "" || *from == *to {
		return errors.New("--from and --to must name two different namespaces")
	}
	syncer, err := labelsync.NewSyncer(labelsync.Options{Labels: labels})
	if err != nil {
		return err
	}

	log.SetLogger(klog.Background())
	restConfig, err := config.GetConfig()
	if err != nil {
		return err
	}
	mgr, err := manager.New(restConfig, manager.Options{
		Cache:   cache.Options{DefaultNamespaces: map[string]cache.Config{*from: {}, *to: {}}},
		Metrics: metrics.Options{BindAddress: "0"},
	})
	if err != nil {
		return err
	}
	r := &reconciler{client: mgr.GetClient(), syncer: syncer, from: *from, to: *to}
	if err := r.addTo(mgr); err != nil {
		return err
	}
	return mgr.Start(signals.SetupSignalHandler())
}
