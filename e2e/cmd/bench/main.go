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
	"syscall"

	"github.com/maistra/ior-labelsync/e2e/internal/cluster"
)

var (
	gateways = flag.Int("gateways", 1000, "Gateways at the first size, each with two hosts and a Pod")
	scale    = flag.Int("scale", 10, "how many times larger the last size is; 1 skips the larger sizes")
	runs     = flag.Int("runs", 9, "runs of each throughput measure, of which the median is shown")
	samples  = flag.Int("samples", 1000, "samples of each latency")
)

func main() {
	flag.Usage = func() {
		fmt.Fprintln(os.Stderr, "Usage: bench [flags] [command...]\n\n"+
			"The command is the controller to measure, by default ior run. It is given KUBECONFIG and IOR_COPY_LABELS.")
		flag.PrintDefaults()
	}
	flag.Parse()
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run() (err error) {
	if min(*gateways, *scale, *runs, *samples) < 1 || *samples > 2**gateways {
		return errors.New("every flag must be at least 1, and -samples at most twice -gateways")
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGPIPE)
	defer stop()
	b := &bench{ctx: ctx, command: flag.Args()}
	if len(b.command) == 0 {
		b.command = []string{cluster.IOR(), "run", "--leader-elect=false", "--metrics-address=127.0.0.1:0"}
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
	if err := b.throughput(); err != nil {
		return err
	}
	if err := b.idleWrites(); err != nil {
		return err
	}
	return b.growth()
}

// report prints a figure beside its goal. A miss is no error: speed depends on the machine.
func report(measure, figure, goal string, met bool) {
	verdict := "MISSED"
	if met {
		verdict = "met"
	}
	fmt.Printf("  %-34s %-58s goal: %s, %s\n", measure, figure, goal, verdict)
}
