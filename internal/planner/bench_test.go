package planner_test

import (
	"fmt"
	"testing"

	"github.com/maistra/ior-labelsync/internal/planner"
)

func BenchmarkRenamingEveryHost(b *testing.B) {
	for _, n := range []int{150, 1500} {
		c := newCluster()
		c.sync(b, world{servers: hosts("old", n)})
		in := c.gather(b, world{servers: hosts("new", n)})
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			for i := 0; i < b.N; i++ {
				if changes := planner.Plan(in).Changes; len(changes) != 2*len(in.Routes) {
					b.Fatalf("%d changes", len(changes))
				}
			}
		})
	}
}

// Ten times the hosts and the Services must cost about ten times as much.
func BenchmarkServicesThatLackThePort(b *testing.B) {
	for _, n := range []int{200, 2000} {
		w := world{servers: hosts("h", n)}
		for i := 0; i < n; i++ {
			w.candidates = append(w.candidates, fmt.Sprintf("istio-system/metrics%d spec: {ports: [{name: metrics, port: 15090}]}", i))
		}
		c := newCluster()
		c.sync(b, world{servers: w.servers})
		in := c.gather(b, w)
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			for i := 0; i < b.N; i++ {
				if warnings := planner.Plan(in).Warnings; len(warnings) == 0 {
					b.Fatal("no host lacks its port")
				}
			}
		})
	}
}
