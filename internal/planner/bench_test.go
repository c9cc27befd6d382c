package planner_test

import (
	"fmt"
	"testing"

	"github.com/maistra/ior-labelsync/internal/planner"
)

func BenchmarkRenamingEveryHost(b *testing.B) {
	for _, n := range []int{150, 1500} {
		in := world{servers: hosts("new", n)}.input(b)
		in.Routes = outcome(nil, planner.Plan(world{servers: hosts("old", n)}.input(b)).Plan)
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			for i := 0; i < b.N; i++ {
				if changes := planner.Plan(in).Changes; len(changes) != 2*len(in.Routes) {
					b.Fatalf("%d changes", len(changes))
				}
			}
		})
	}
}
