package run

import (
	"bytes"
	"context"
	"errors"
	"os"
	"sync"
	"sync/atomic"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/uuid"
	coordinationv1 "k8s.io/client-go/kubernetes/typed/coordination/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/leaderelection"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
	"k8s.io/client-go/util/retry"

	"github.com/maistra/ior-labelsync/internal/kube"
)

// lease is the lock that one controller holds while it writes.
type lease struct {
	resourcelock.LeaseLock
	fence    *kube.Fence
	lastRead []byte
	// refusal is the API server's to let this process use the Lease, as when its namespace has been deleted. Nothing
	// else shows that no replica can lead. An outage is no refusal, since it would make every replica unready.
	refusal atomic.Pointer[error]
}

func (l *lease) connect(o Options, name string) (err error) {
	// The Lease has a client of its own, so that --kube-api-qps cannot delay a
	// renewal. A term outlasts its last renewal by at most one request, the retry
	// period and the renew deadline, which together are shorter than the Lease.
	l.fence = kube.NewFence(o.LeaseDuration)
	config := rest.CopyConfig(o.REST)
	config.RateLimiter, config.Timeout = nil, o.LeaseDuration/6
	config.Wrap(l.fence.ObserveRenewals)
	l.Client, err = coordinationv1.NewForConfig(config)
	hostname, hostnameErr := os.Hostname()
	l.LeaseMeta.Namespace, l.LeaseMeta.Name, l.LockConfig.Identity = o.StoreNamespace, name, hostname+"_"+string(uuid.NewUUID())
	return errors.Join(err, hostnameErr)
}

// campaign calls lead for each term in which this process holds the Lease, until ctx ends.
func (l *lease) campaign(ctx context.Context, o Options, lead func(context.Context)) {
	// The Lease is renewed until the workers have stopped.
	var leading sync.Mutex
	campaign, resign := context.WithCancel(context.Background())
	go func() {
		<-ctx.Done()
		leading.Lock()
		defer leading.Unlock()
		resign()
	}()
	config := leaderelection.LeaderElectionConfig{
		Lock: l, LeaseDuration: o.LeaseDuration, RenewDeadline: o.LeaseDuration * 2 / 3, RetryPeriod: o.LeaseDuration * 2 / 15,
		Callbacks: leaderelection.LeaderCallbacks{
			OnStartedLeading: func(term context.Context) {
				leading.Lock()
				defer leading.Unlock()
				lead(until(term, ctx.Done()))
			},
			OnStoppedLeading: func() {},
		},
	}
	for campaign.Err() == nil {
		leaderelection.RunOrDie(campaign, config) // any positive duration gives a valid config
	}
	if err := retry.RetryOnConflict(retry.DefaultRetry, l.release); err != nil {
		o.Log.Error(err, "Cannot release the Lease, so the next leader waits for it to expire", "lease", l.Describe())
	}
}

// release gives up the Lease if this process holds it. The elector's ReleaseOnCancel does
// not read the Lease first, so it fails if the server stored a renewal that was cut short.
func (l *lease) release() error {
	record, _, err := l.LeaseLock.Get(context.Background())
	if err != nil || record.HolderIdentity != l.Identity() {
		return err
	}
	record.HolderIdentity = ""
	return l.LeaseLock.Update(context.Background(), *record)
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

func (l *lease) Get(ctx context.Context) (*resourcelock.LeaderElectionRecord, []byte, error) {
	record, raw, err := l.LeaseLock.Get(ctx)
	// A Lease that is missing is created next. One that has changed shows that some replica can write it.
	if !apierrors.IsNotFound(err) && (err != nil || !bytes.Equal(raw, l.lastRead)) {
		l.lastRead = raw
		_ = l.note(err)
	}
	return record, raw, err
}

func (l *lease) Create(ctx context.Context, record resourcelock.LeaderElectionRecord) error {
	return l.note(l.LeaseLock.Create(ctx, record))
}

func (l *lease) Update(ctx context.Context, record resourcelock.LeaderElectionRecord) error {
	return l.note(l.LeaseLock.Update(ctx, record))
}

// note keeps refusal up to date with the outcome of a request, and returns that.
func (l *lease) note(err error) error {
	if err == nil {
		l.refusal.Store(nil)
	} else if apierrors.IsForbidden(err) || apierrors.IsUnauthorized(err) || apierrors.IsNotFound(err) {
		l.refusal.Store(&err)
	}
	return err
}
