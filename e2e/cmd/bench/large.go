package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/maistra/ior-labelsync/e2e/internal/cluster"
)

// largeGateway measures what one Gateway with many hosts costs.
func (b *bench) largeGateway() error {
	if _, err := b.time(2*b.size, added, b.start); err != nil {
		return err
	}
	if err := b.settle(); err != nil {
		return err
	}
	p, err := b.newProbe()
	if err != nil {
		return err
	}
	if err := p.besideALargeGateway(); err != nil {
		return err
	}
	return b.rename()
}

// large returns a function that gives the Gateway named large n hosts, all on one server.
func (b *bench) large(domain string, n int) func() error {
	hosts := make([]string, n)
	for i := range hosts {
		hosts[i] = fmt.Sprintf("host%d.%s.example.com", i, domain)
	}
	return func() error { return b.Apply(b.ctx, gatewayYAML(edge, "large", strings.Join(hosts, "', '"))) }
}

func ofLarge(want watch.EventType) wanted {
	return func(event watch.EventType, route metav1.Object) bool {
		return event == want && route.GetLabels()["maistra.io/gateway-name"] == "large"
	}
}

func (b *bench) deleteLarge(hosts int) error {
	_, err := b.time(hosts, ofLarge(watch.Deleted), func() error { return b.Client.Delete(b.ctx, cluster.Ref(cluster.Gateway, edge, "large")) })
	return err
}

// besideALargeGateway measures other Gateways' latency while one is being written.
func (p *probe) besideALargeGateway() error {
	const hosts = 2000
	l, _, err := p.during(hosts, ofLarge(watch.Added), p.large("new", hosts))
	if err != nil {
		return err
	}
	l.report("beside 2,000 hosts", 10)
	return p.deleteLarge(hosts)
}

// rename compares the processor time for renaming every host of a Gateway, at two sizes.
func (b *bench) rename() error {
	var seconds [2][]float64
	for i, hosts := range []int{150, 1500} {
		if _, err := b.time(hosts, ofLarge(watch.Added), b.large("first", hosts)); err != nil {
			return err
		}
		for run := range 3 {
			if err := b.waitUntilIdle(); err != nil {
				return err
			}
			before, beforeErr := b.controllerCPU()
			_, err := b.time(hosts, ofLarge(watch.Deleted), b.large(fmt.Sprint("run", run), hosts))
			idleErr := b.waitUntilIdle()
			after, afterErr := b.controllerCPU()
			if err := errors.Join(beforeErr, err, idleErr, afterErr); err != nil {
				return err
			}
			seconds[i] = append(seconds[i], after-before)
		}
		if err := b.deleteLarge(hosts); err != nil {
			return err
		}
	}
	small, large := quantile(seconds[0], 0.5), quantile(seconds[1], 0.5)
	report("Renaming 1,500 hosts against 150", fmt.Sprintf("%.2f s of CPU against %.2f s: %.1f times (%.1f to %.1f)", large, small, large/small,
		slices.Min(seconds[1])/slices.Max(seconds[0]), slices.Max(seconds[1])/slices.Min(seconds[0])), "15 times", large/small <= 15)
	return nil
}
