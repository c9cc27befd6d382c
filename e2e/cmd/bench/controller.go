package main

import (
	"errors"
	"flag"
	"fmt"
	"time"

	"github.com/prometheus/procfs"
	"k8s.io/client-go/rest"

	"github.com/maistra/ior-labelsync/e2e/internal/cluster"
)

// start starts the controller, of which none must be running.
func (b *bench) start() error { return b.startAt(b.Config) }

func (b *bench) startAt(server *rest.Config) (err error) {
	command := flag.Args()
	if len(command) == 0 {
		command = []string{cluster.IOR(), "run", "--leader-elect=false", "--leader-elect-namespace=" + home, "--metrics-address=127.0.0.1:0"}
	}
	b.controller, err = b.Run(server, "", command...)
	return err
}

func (b *bench) stopController() {
	if b.controller != nil {
		_ = b.controller.Stop() // how it exits is not measured
		b.controller = nil
	}
}

// startAndRest starts the controller unless it is running, and returns once it is idle.
func (b *bench) startAndRest() error {
	if b.controller == nil {
		if err := b.start(); err != nil {
			return err
		}
	}
	return errors.Join(b.controller.WaitForLog(b.ctx, "Controller started", 1), b.waitUntilIdle())
}

func (b *bench) waitUntilIdle() error { return b.waitForPause(500 * time.Millisecond) }

// waitForPause returns once the controller has used next to no processor time for as long as pause.
func (b *bench) waitForPause(pause time.Duration) error {
	last := -1.0
	for deadline := time.Now().Add(10 * time.Minute); time.Now().Before(deadline) && b.ctx.Err() == nil; time.Sleep(pause) {
		now, err := b.controllerCPU()
		if err != nil || now-last < 0.02*pause.Seconds() {
			return err
		}
		last = now
	}
	return errors.New("the controller does not come to rest")
}

// controllerCPU returns the seconds of processor time that the controller has used. The scheduler counts them for
// each thread in nanoseconds, while the figure for the process moves in steps of 10 ms.
func (b *bench) controllerCPU() (seconds float64, _ error) {
	threads, err := procfs.AllThreads(b.controller.PID())
	if err != nil {
		return 0, fmt.Errorf("the controller has exited: %w\n%s", err, b.controller.Log())
	}
	for _, thread := range threads {
		stat, err := thread.Schedstat()
		if err != nil {
			return 0, err
		}
		seconds += float64(stat.RunningNanoseconds) / 1e9
	}
	return seconds, nil
}

// peakMemory returns the most that the controller has had resident, in MiB.
func (b *bench) peakMemory() (float64, error) {
	process, err := procfs.NewProc(b.controller.PID())
	if err != nil {
		return 0, err
	}
	status, err := process.NewStatus()
	return float64(status.VmHWM) / (1 << 20), err
}

// reconciles reads the controller's own count. Only `ior run` is known to have one.
func (b *bench) reconciles() (n int, known bool) {
	_, page, err := b.controller.Get("/metrics")
	return int(cluster.Sum(page, "ior_reconcile_duration_seconds_count")), err == nil
}
