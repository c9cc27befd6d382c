package kube

import (
	"context"
	"errors"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
)

// How often to look for an API that is not installed, and in the end to try one that is forbidden.
const installPoll, forbiddenPoll = 5 * time.Second, 15 * time.Second

// errStopped ends the list of a namespace that is no longer watched.
var errStopped = errors.New("the informer has stopped")

// retrying is a Client that tells its part how each list went.
type retrying[List runtime.Object] struct {
	Client[List]
	part *part
}

// List waits for a missing API or a missing right, because the informer would log each failure for ever. It returns
// only the first refusal, for the informer to log, and not even that if the informer is quiet.
func (c retrying[List]) List(ctx context.Context, opts metav1.ListOptions) (list List, _ error) {
	p, backoff := c.part, wait.Backoff{Duration: time.Second, Factor: 2, Steps: 5, Cap: forbiddenPoll}
	for {
		err := p.informer.absence.ask(func() (err error) {
			list, err = c.Client.List(ctx, opts)
			return err
		})
		last, delay := p.listErr.Swap(&err), installPoll
		switch {
		case err == nil && p.informer.listed != nil && (last == nil || *last != nil):
			go p.announce()
			return list, err
		case apierrors.IsNotFound(err):
		case !apierrors.IsForbidden(err), !p.informer.quiet && (last == nil || !apierrors.IsForbidden(*last)):
			return list, err
		default:
			delay = backoff.Step()
		}
		select {
		case <-p.stop:
			return list, errStopped
		case <-time.After(delay):
		}
	}
}

func (p *part) announce() {
	if WaitUntil(p.stop, p.delivered) {
		p.informer.listed()
	}
}

// absence lets the parts of an informer share the answer that its API is not installed, so that one asks for all.
type absence struct {
	mu    sync.Mutex
	err   error
	until time.Time
}

// ask makes the request, unless some part has just been told NotFound or is asking again.
func (a *absence) ask(request func() error) error {
	a.mu.Lock()
	if err := a.err; err != nil && time.Now().Before(a.until) {
		a.mu.Unlock()
		return err
	}
	a.until = time.Now().Add(installPoll)
	a.mu.Unlock()

	err := request()
	a.mu.Lock()
	defer a.mu.Unlock()
	if err == nil || apierrors.IsNotFound(err) {
		a.err = err
	}
	return err
}
