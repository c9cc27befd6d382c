package run

import (
	"bytes"
	"context"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
)

// leaseRefusals holds, by Lease, the API server's refusal to let this process use it, as when its namespace has been
// deleted. Nothing else shows that no replica can lead. An outage is no refusal, since it would make every replica unready.
type leaseRefusals struct{ byLease sync.Map }

// first returns one of the refusals that stand, or nil.
func (r *leaseRefusals) first() (refusal error) {
	r.byLease.Range(func(_, err any) bool {
		refusal = err.(error)
		return false
	})
	return refusal
}

// watchedLock is a lock that keeps its entry in refusals up to date.
type watchedLock struct {
	resourcelock.Interface
	refusals *leaseRefusals
	lastRead []byte
}

func (l *watchedLock) Get(ctx context.Context) (*resourcelock.LeaderElectionRecord, []byte, error) {
	record, raw, err := l.Interface.Get(ctx)
	// A Lease that is missing is created next. One that has changed shows that some replica can write it.
	if !apierrors.IsNotFound(err) && (err != nil || !bytes.Equal(raw, l.lastRead)) {
		l.lastRead = raw
		_ = l.note(err)
	}
	return record, raw, err
}

func (l *watchedLock) Create(ctx context.Context, record resourcelock.LeaderElectionRecord) error {
	return l.note(l.Interface.Create(ctx, record))
}

func (l *watchedLock) Update(ctx context.Context, record resourcelock.LeaderElectionRecord) error {
	return l.note(l.Interface.Update(ctx, record))
}

func (l *watchedLock) note(err error) error {
	if err == nil {
		l.refusals.byLease.Delete(l.Describe())
	} else if apierrors.IsForbidden(err) || apierrors.IsUnauthorized(err) || apierrors.IsNotFound(err) {
		l.refusals.byLease.Store(l.Describe(), err)
	}
	return err
}
