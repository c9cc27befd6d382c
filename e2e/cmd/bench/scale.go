package main

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/maistra/ior-labelsync/e2e/internal/cluster"
)

// atScale measures latency, memory and the commands on a large cluster.
func (b *bench) atScale() error {
	if err := b.addRules(min(*gateways, b.size)); err != nil {
		return err
	}
	if _, err := b.time(2*b.size, added, b.start); err != nil {
		return err
	}
	p, err := b.newProbe()
	if err != nil {
		return err
	}
	if err := b.reportMemory("Peak memory, making every Route"); err != nil {
		return err
	}
	b.stopController()
	guardErr := inParallel(2*b.size/10, func(n int) error { return b.guardRoute(10 * n) })
	if err := errors.Join(guardErr, b.admit()); err != nil {
		return err
	}
	if err := b.commands(); err != nil {
		return err
	}

	// As after an upgrade, this controller finds every Route admitted, and has the store and the conditions to write.
	if err := errors.Join(b.startAndRest(), b.settle()); err != nil {
		return err
	}
	l, err := p.sample(func(taken int) bool { return taken < *samples })
	if err != nil {
		return err
	}
	l.report("idle")
	return b.reportMemory("Peak memory, with guards and conditions")
}

func (b *bench) reportMemory(measure string) error {
	peak, err := b.peakMemory()
	if err == nil {
		report(measure, fmt.Sprintf("%.0f MiB", peak), "256 MiB", peak <= 256)
	}
	return err
}

// commands compares the commands that read a whole cluster with one list of its Routes.
func (b *bench) commands() error {
	const goal = 1.5
	host := hostOf(b.size/2, 0)
	kubectl := filepath.Join(os.Getenv("KUBEBUILDER_ASSETS"), "kubectl")
	commands := [][]string{{kubectl, "get", "routes", "-A", "-o", "json"}, {cluster.IOR(), "explain", host}, {cluster.IOR(), "list"}}
	seconds := make([][]float64, len(commands))
	for range min(*runs, 3) {
		for i, command := range commands {
			var stdout, stderr bytes.Buffer
			cmd := exec.CommandContext(b.ctx, command[0], command[1:]...)
			cmd.Env = []string{"KUBECONFIG=" + b.Admin, "KUBECACHEDIR=" + filepath.Join(b.Dir, "cache")}
			cmd.Stdout, cmd.Stderr = &stdout, &stderr
			began := time.Now()
			err := cmd.Run()
			seconds[i] = append(seconds[i], time.Since(began).Seconds())
			if err != nil || !bytes.Contains(stdout.Bytes(), []byte(host)) {
				return errors.Join(fmt.Errorf("%s does not show %s: %.2000s%.2000s", cmd, host, &stdout, &stderr), err)
			}
		}
	}
	for i := 1; i < len(commands); i++ {
		times := ratios(seconds[i], seconds[0])
		report("ior "+commands[i][1], fmt.Sprintf("%.1f s, kubectl %.1f s: %s times", median(seconds[i]), median(seconds[0]), spread("%.2f", times)),
			fmt.Sprint(goal, " times"), median(times) <= goal)
	}
	return nil
}
