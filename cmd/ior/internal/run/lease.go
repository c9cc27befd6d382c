package run

import (
	"context"
	"os"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/uuid"
	coordinationv1 "k8s.io/client-go/kubernetes/typed/coordination/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/leaderelection"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
	"k8s.io/client-go/util/retry"

	"github.com/maistra/ior-labelsync/internal/kube"
)

// elected returns a function that calls lead for each term in which this
// process holds the named Lease, until its context ends.
func elected(o Options, lease string, fence *kube.Fence, refusals *leaseRefusals, lead func(context.Context)) (func(context.Context), error) {
	// The Lease has a client of its own, so that --kube-api-qps cannot delay a
	// renewal. A term outlasts its last renewal by at most one request, the retry
	// period and the renew deadline, which together are shorter than the Lease.
	config := rest.CopyConfig(o.Config)
	config.RateLimiter, config.Timeout = nil, o.LeaseDuration/6
	config.Wrap(fence.ObserveRenewals)
	client, err := coordinationv1.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	hostname, err := os.Hostname()
	if err != nil {
		return nil, err
	}
	lock := &resourcelock.LeaseLock{
		LeaseMeta: metav1.ObjectMeta{Namespace: o.LeaseNamespace, Name: lease}, Client: client,
		LockConfig: resourcelock.ResourceLockConfig{Identity: hostname + "_" + string(uuid.NewUUID())},
	}

	var shutdown <-chan struct{}
	var leading sync.Mutex
	elector, err := leaderelection.NewLeaderElector(leaderelection.LeaderElectionConfig{
		Lock: &watchedLock{Interface: lock, refusals: refusals}, LeaseDuration: o.LeaseDuration, RenewDeadline: o.LeaseDuration * 2 / 3, RetryPeriod: o.LeaseDuration * 2 / 15,
		Callbacks: leaderelection.LeaderCallbacks{
			OnStartedLeading: func(term context.Context) {
				leading.Lock()
				defer leading.Unlock()
				lead(until(term, shutdown))
			},
			OnStoppedLeading: func() {},
		},
	})
	return func(ctx context.Context) {
		shutdown = ctx.Done()
		// The Lease is released only after the workers have stopped.
		campaign, resign := context.WithCancel(context.Background())
		go func() {
			<-shutdown
			leading.Lock()
			defer leading.Unlock()
			resign()
		}()
		for campaign.Err() == nil {
			elector.Run(campaign)
		}
		if err := release(lock); err != nil {
			o.Log.Error(err, "Cannot release the Lease, so the next leader waits for it to expire", "lease", lock.Describe())
		}
	}, err
}

// release gives up the Lease if this process holds it. The elector's ReleaseOnCancel does
// not read the Lease first, so it fails if the server stored a renewal that was cut short.
func release(lock resourcelock.Interface) error {
	return retry.RetryOnConflict(retry.DefaultRetry, func() error {
		record, _, err := lock.Get(context.Background())
		if err != nil || record.HolderIdentity != lock.Identity() {
			return err
		}
		record.HolderIdentity = ""
		return lock.Update(context.Background(), *record)
	})
}

// until returns a context that ends with ctx, or when stop is closed.
func until(ctx context.Context, stop <-chan struct{}) context.Context {
	ctx, cancel := context.WithCancel(ctx)
	go func() {
		defer cancel()
		select {
		case <-stop:
		case <-ctx.Done():
		}
	}()
	return ctx
}
