package main

import (
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
)

// growth measures latency and memory at the first size, the last, and halfway.
func (b *bench) growth() error {
	first := b.size
	var small latencies
	var sizes, memory []float64
	for _, size := range slices.Compact([]int{first, first * (*scale + 1) / 2, first * *scale}) {
		if err := b.rewriteAll(size); err != nil {
			return err
		}
		l, err := b.latency()
		if err != nil {
			return err
		}
		if size == first {
			small = l
		} else {
			edit, repair := l.edit.Seconds()/small.edit.Seconds(), l.repair.Seconds()/small.repair.Seconds()
			report("p99 against the first size", fmt.Sprintf("edit %.2f times, return %.2f times, bare write %.2f times",
				edit, repair, l.bare.Seconds()/small.bare.Seconds()), "1.5 times", max(edit, repair) <= 1.5)
		}
		if err := b.podReconciles(); err != nil {
			return err
		}

		peak, err := b.peakMemory()
		if err != nil {
			return err
		}
		figure := fmt.Sprintf("%.0f MiB", peak)
		if n := len(sizes); n > 0 {
			figure += fmt.Sprintf(", %.1f KiB for each Gateway added", (peak-memory[n-1])*1024/(float64(size)-sizes[n-1]))
		}
		report("Peak resident memory", figure, "400 MiB", peak <= 400)
		sizes, memory = append(sizes, float64(size)), append(memory, peak)
	}
	return nil
}

// rewriteAll leaves a controller that has read size Gateways' Routes and updated them all, which is its peak of memory.
func (b *bench) rewriteAll(size int) error {
	start := b.start("")
	if size > b.size {
		if err := b.grow(size); err != nil {
			return err
		}
	}
	hasZone := func(event watch.EventType, route metav1.Object) bool { return !lostZone(event, route) }
	if _, err := b.time(2*size, hasZone, start); err != nil {
		return err
	}
	if _, err := b.time(2*size, lostZone, b.start(withoutZone)); err != nil {
		return err
	}
	return b.waitUntilIdle()
}
