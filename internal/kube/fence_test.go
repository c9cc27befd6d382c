package kube

import (
	"errors"
	"net/http"
	"testing"
	"time"

	testingclock "k8s.io/utils/clock/testing"
)

func TestAFenceIsOpenOnlyShortlyAfterARenewal(t *testing.T) {
	clock, fence := testingclock.NewFakeClock(time.Now()), NewFence(15*time.Second)
	fence.clock = clock
	send := func(wrap func(http.RoundTripper) http.RoundTripper, method string, status int, takes time.Duration) error {
		response, err := wrap(roundTripper(func(*http.Request) (*http.Response, error) {
			clock.Step(takes)
			return &http.Response{StatusCode: status, Body: http.NoBody}, nil
		})).RoundTrip(&http.Request{Method: method})
		if err != nil {
			return err
		}
		return response.Body.Close()
	}
	lease := func(method string, status int, takes time.Duration) func() {
		return func() { _ = send(fence.ObserveRenewals, method, status, takes) }
	}
	for _, step := range []struct {
		name string
		do   func()
		open bool
	}{
		{"at first", func() {}, false},
		{"reading the Lease", lease(http.MethodGet, http.StatusOK, 0), false},
		{"losing the race for it", lease(http.MethodPut, http.StatusConflict, 0), false},
		{"renewing it", lease(http.MethodPut, http.StatusOK, 0), true},
		{"9 seconds on", func() { clock.Step(9 * time.Second) }, true},
		{"10 seconds on", func() { clock.Step(time.Second) }, false},
		{"a pause within a renewal", lease(http.MethodPut, http.StatusOK, time.Minute), false},
	} {
		step.do()
		if err := send(fence.GuardWrites, http.MethodDelete, http.StatusOK, 0); errors.Is(err, ErrFenced) == step.open {
			t.Errorf("%s: a write gives %v", step.name, err)
		}
		if err := send(fence.GuardWrites, http.MethodGet, http.StatusOK, 0); err != nil {
			t.Errorf("%s: a read gives %v", step.name, err)
		}
	}
}
