package kube

import (
	"context"
	"math"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
	"k8s.io/utils/clock"
)

// ConfigMapWatch follows the ConfigMaps of one namespace, and keeps no copy of them. It makes one call at a time.
type ConfigMapWatch struct {
	Client        Client[*corev1.ConfigMapList]
	FieldSelector string
	// Listed is given all that there were at a resource version. That comes first, and again after a gap in the watch.
	Listed func(all []*corev1.ConfigMap, version string)
	// Set and Deleted are given each later change.
	Set, Deleted func(*corev1.ConfigMap)
	// Failed is given the error of each list that fails. The list is tried again.
	Failed func(error)
}

// Run returns when ctx ends.
func (w ConfigMapWatch) Run(ctx context.Context) {
	reflector := cache.NewReflector(paged{&cache.ListWatch{
		ListFunc: func(opts metav1.ListOptions) (runtime.Object, error) {
			// A reflector asks for any version, which may be from the past.
			opts.FieldSelector, opts.ResourceVersion = w.FieldSelector, ""
			list, err := w.Client.List(ctx, opts)
			if err != nil && ctx.Err() == nil {
				w.Failed(err)
			}
			return list, err
		},
		WatchFunc: func(opts metav1.ListOptions) (watch.Interface, error) {
			opts.FieldSelector = w.FieldSelector
			return w.Client.Watch(ctx, opts)
		},
	}}, &corev1.ConfigMap{}, configMapSink{watch: w}, 0)
	reflector.WatchListPageSize = 100 // without it, only the first list comes in pages
	backoff := wait.Backoff{Duration: 250 * time.Millisecond, Factor: 2, Steps: math.MaxInt, Cap: 15 * time.Second}
	// Until ends only with ctx. Without the right to watch, the lists alone keep the caller up to date.
	_ = backoff.DelayWithReset(clock.RealClock{}, 2*time.Minute).Until(ctx, true, true, func(context.Context) (bool, error) {
		_ = reflector.ListAndWatch(ctx.Done())
		return false, nil
	})
}

// configMapSink is the part of a cache.Store that a reflector with no resync calls.
type configMapSink struct {
	cache.Store
	watch ConfigMapWatch
}

func (s configMapSink) Add(obj any) error { return s.Update(obj) }

func (s configMapSink) Update(obj any) error {
	s.watch.Set(obj.(*corev1.ConfigMap))
	return nil
}

func (s configMapSink) Delete(obj any) error {
	s.watch.Deleted(obj.(*corev1.ConfigMap))
	return nil
}

func (s configMapSink) Replace(objects []any, version string) error {
	all := make([]*corev1.ConfigMap, len(objects))
	for i, obj := range objects {
		all[i] = obj.(*corev1.ConfigMap)
	}
	s.watch.Listed(all, version)
	return nil
}
