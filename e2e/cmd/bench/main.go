// Command bench measures a Route controller on a real API server, against bare
// writers that make the same writes. Run it with `make bench`. It needs Linux's /proc.
package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"maps"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"
)

var (
	gateways = flag.Int("gateways", 1000, "Gateways for bulk, each with two hosts and a Pod; the other groups' sizes follow it")
	scale    = flag.Int("scale", 10, "how many times as many Gateways the group scale has")
	meshes   = flag.Int("meshes", 40, "meshes in the group scale")
	runs     = flag.Int("runs", 15, "pairs of runs in the group bulk; commands are run at most three times")
	samples  = flag.Int("samples", 200, "samples of each latency, where the load does not end by itself")
	only     = flag.String("only", "scale,noisy,httproutes,guards,meshes,bulk,idle,plan", "the groups of measures to take")
)

// groups each start what they need.
var groups = map[string]func(context.Context) error{
	"bulk": func(ctx context.Context) error { return on(ctx, world{1, 120, *gateways, false}, (*bench).bulk) },
	"scale": func(ctx context.Context) error {
		return on(ctx, world{*meshes, 120, *scale * *gateways, false}, (*bench).atScale)
	},
	"noisy": func(ctx context.Context) error {
		return on(ctx, world{1, 20, 1 + *gateways/5, false}, (*bench).noisyTenant)
	},
	"idle": func(ctx context.Context) error {
		return on(ctx, world{1, 20, 1 + *gateways/5, false}, (*bench).idleWrites)
	},
	"httproutes": func(ctx context.Context) error { return on(ctx, world{1, 120, 0, true}, (*bench).oneMoreHTTPRoute) },
	"guards":     func(ctx context.Context) error { return on(ctx, world{1, 1, 0, false}, (*bench).oneMoreGuard) },
	"meshes":     func(ctx context.Context) error { return on(ctx, world{}, (*bench).oneMoreControlPlane) },
	"plan":       measurePlan,
}

func main() {
	flag.Usage = func() {
		fmt.Fprintln(os.Stderr, "Usage: bench [flags] [command...]\n\n"+
			"The command is the controller to measure, by default ior run. It is given KUBECONFIG.")
		flag.PrintDefaults()
	}
	flag.Parse()
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run() error {
	if min(*gateways, *scale, *meshes, *runs, *samples) < 1 {
		return errors.New("every number must be at least 1")
	}
	names := strings.Split(*only, ",")
	for _, name := range names {
		if groups[name] == nil {
			return fmt.Errorf("-only: %q is none of %q", name, slices.Sorted(maps.Keys(groups)))
		}
	}
	// The programs that are measured inherit the environment.
	if err := errors.Join(os.Unsetenv("GOGC"), os.Unsetenv("GOMEMLIMIT")); err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGPIPE)
	defer stop()
	var failed error
	for _, name := range names {
		if ctx.Err() != nil {
			return ctx.Err()
		}
		fmt.Println(name)
		began := time.Now()
		if err := groups[name](ctx); err != nil {
			fmt.Println("  FAILED:", err)
			failed = errors.New("not every measure could be taken")
		}
		fmt.Printf("  (%s took %s)\n", name, time.Since(began).Round(time.Second))
	}
	return failed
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
	fmt.Printf("  %-56s %-66s %s\n", measure, figure, goal)
}

// spread words the median and the range of values.
func spread(format string, values []float64) string {
	return fmt.Sprintf(format+" ("+format+" to "+format+")", median(values), slices.Min(values), slices.Max(values))
}

func median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

func quantile[T cmp.Ordered](values []T, q float64) T {
	return slices.Sorted(slices.Values(values))[int(q*float64(len(values)-1)+0.5)]
}
