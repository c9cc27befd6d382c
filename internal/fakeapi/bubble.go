package fakeapi

import (
	"os"
	"testing"
	"testing/synctest"
	"time"
	_ "unsafe" // for go:linkname

	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
)

// Every informer waits on this channel, on which nothing is ever sent. In istiod's client-go it is made outside the
// bubble, so the informer would never count as blocked. A nil channel does the same job.
//
//go:linkname neverExitWatch k8s.io/client-go/tools/cache.neverExitWatch
var neverExitWatch <-chan time.Time

func init() {
	neverExitWatch = nil
	// One of these handlers sleeps under a lock that all tests would share.
	utilruntime.ErrorHandlers = nil
	// A bubble needs the timers of Go 1.23, which the `go 1.20` in go.mod turns off.
	if err := os.Setenv("GODEBUG", os.Getenv("GODEBUG")+",asynctimerchan=0"); err != nil {
		panic(err)
	}
}

// Run runs a test in a bubble of package synctest, in parallel with others. There, time passes only while every
// goroutine is blocked, so time.Sleep costs nothing and waits for all earlier work. A goroutine that leaks is a failure.
//
// A goroutine that waits for a mutex does not count as blocked. A test hangs if that mutex is held across a sleep.
func Run(t *testing.T, test func(t *testing.T)) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		// This runs last, and lets the timers of what has been stopped run out.
		t.Cleanup(func() { time.Sleep(time.Minute) })
		test(t)
	})
}

// Subtest is t.Run for a test in a bubble.
func Subtest(t *testing.T, name string, test func(t *testing.T)) {
	t.Run(name, func(t *testing.T) { Run(t, test) })
}

// Settle is the barrier before a check that nothing happened. It returns once the controller has done all that it can
// without waiting for longer than its polls and its first retries do.
func Settle() {
	time.Sleep(100 * time.Millisecond)
	synctest.Wait()
}

// Eventually reports whether condition comes to hold. It gives up before a grace could have ended.
func Eventually(condition func() bool) bool {
	for deadline := time.Now().Add(10 * time.Second); !condition(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			return false
		}
	}
	return true
}
