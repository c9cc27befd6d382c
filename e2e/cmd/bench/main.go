// Command bench measures a Route controller on a real API server, against bare
// writers that make the same writes. Run it with `make bench`. It needs Linux's /proc.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"

	"github.com/maistra/ior-labelsync/e2e/internal/cluster"
)

var (
	gateways = flag.Int("gateways", 1000, "Gateways at the first size, each with two hosts and a Pod")
	scale    = flag.Int("scale", 10, "how many times larger the last size is; 1 skips the larger sizes")
	runs     = flag.Int("runs", 7, "runs of each throughput measure and of the plan with routers, of which the median is shown")
	samples  = flag.Int("samples", 500, "samples of each latency when idle")
	only     = flag.String("only", strings.Join(groups, ","), "the groups of measures to take")
)

var groups = []string{"throughput", "large", "growth", "plan"}

func wants(group string) bool { return slices.Contains(strings.Split(*only, ","), group) }

func main() {
	flag.Usage = func() {
		fmt.Fprintln(os.Stderr, "Usage: bench [flags] [command...]\n\n"+
			"The command is the controller to measure, by default ior run --routers. It is given KUBECONFIG and IOR_COPY_LABELS.")
		flag.PrintDefaults()
	}
	flag.Parse()
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run() (err error) {
	if min(*gateways, *scale, *runs, *samples) < 1 {
		return errors.New("every number must be at least 1")
	}
	for group := range strings.SplitSeq(*only, ",") {
		if !slices.Contains(groups, group) {
			return fmt.Errorf("-only: %q is none of %q", group, groups)
		}
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGPIPE)
	defer stop()
	if wants("plan") {
		if err := measurePlan(ctx); err != nil || *only == "plan" {
			return err
		}
	}
	b := &bench{ctx: ctx, command: flag.Args()}
	if len(b.command) == 0 {
		b.command = []string{cluster.IOR(), "run", "--routers", "--leader-elect=false", "--metrics-address=127.0.0.1:0"}
	}
	// A webhook would add the same cost to both sides, and flatter the controller.
	if b.Cluster, err = cluster.Start(cluster.Options{NoAdmission: true}); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, b.Stop()) }()
	defer b.stopController()
	if err := b.connect(); err != nil {
		return err
	}

	if err := b.grow(*gateways); err != nil {
		return err
	}
	if wants("throughput") {
		if err := b.throughput(); err != nil {
			return err
		}
		if err := b.idleWrites(); err != nil {
			return err
		}
	} else if _, err := b.time(2*b.size, added, b.start(withoutZone)); err != nil {
		return err
	}
	p, err := b.newProbe()
	if err == nil && wants("large") {
		if err = p.besideALargeGateway(); err == nil {
			err = b.rename()
		}
	}
	for _, times := range slices.Compact([]int{1, (*scale + 1) / 2, *scale}) {
		if err == nil && wants("growth") {
			err = p.atSize(times * *gateways)
		}
	}
	return err
}

// report prints a figure beside its goal. A miss is no error: speed depends on the machine.
func report(measure, figure, goal string, met bool) {
	switch {
	case goal == "":
	case met:
		goal = "goal: " + goal + ", met"
	default:
		goal = "goal: " + goal + ", MISSED"
	}
	fmt.Printf("  %-44s %-62s %s\n", measure, figure, goal)
}
