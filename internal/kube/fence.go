package kube

import (
	"errors"
	"net/http"
	"sync/atomic"
	"time"

	"k8s.io/utils/clock"
)

// ErrFenced is the error of a write that a Fence stopped.
var ErrFenced = errors.New("the Lease may have expired, so nothing is written")

// Fence stops a replica's writes once its Lease may have expired. Leader
// election alone does not: a leader that wakes from a long pause goes on working
// until its next renewal has failed, beside the replica that has taken over.
//
// Its two methods are for rest.Config.Wrap.
type Fence struct {
	clock clock.PassiveClock
	// validFor is shorter than the Lease, to leave time for a write to arrive.
	validFor time.Duration
	renewed  atomic.Pointer[time.Time]
}

// NewFence returns a Fence that is closed until it sees the first renewal.
func NewFence(leaseDuration time.Duration) *Fence {
	return &Fence{clock: clock.RealClock{}, validFor: leaseDuration * 2 / 3}
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(request *http.Request) (*http.Response, error) { return f(request) }

func isWrite(request *http.Request) bool {
	return request.Method != http.MethodGet && request.Method != http.MethodHead
}

// ObserveRenewals wraps the transport of the client that holds the Lease. Every
// write that succeeds counts as a renewal, so use that client for nothing else.
func (f *Fence) ObserveRenewals(next http.RoundTripper) http.RoundTripper {
	return roundTripper(func(request *http.Request) (*http.Response, error) {
		// The other replicas' clocks for the Lease cannot have started before this.
		sent := f.clock.Now()
		response, err := next.RoundTrip(request)
		if err == nil && isWrite(request) && response.StatusCode < http.StatusMultipleChoices {
			f.renewed.Store(&sent)
		}
		return response, err
	})
}

// GuardWrites wraps the transport of a client whose writes need the Lease.
func (f *Fence) GuardWrites(next http.RoundTripper) http.RoundTripper {
	return roundTripper(func(request *http.Request) (*http.Response, error) {
		if !isWrite(request) || f.open() {
			return next.RoundTrip(request)
		}
		if request.Body != nil {
			_ = request.Body.Close() // a RoundTripper must, even on an error
		}
		return nil, ErrFenced
	})
}

func (f *Fence) open() bool {
	// The monotonic clock can stand still while a machine is suspended, and the
	// wall clock can be set back, so both have to agree.
	now, renewed := f.clock.Now(), f.renewed.Load()
	return renewed != nil && now.Sub(*renewed) < f.validFor && now.Round(0).Sub(*renewed) < f.validFor
}
