package main

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/maistra/ior-labelsync/e2e/internal/cluster"
)

// manyHosts writes a Gateway in the namespace noisy with n hosts, all on one server.
func manyHosts(name string, n int) string {
	hosts := make([]string, n)
	for i := range hosts {
		hosts[i] = fmt.Sprintf("host%d.%s.example.com", i, name)
	}
	return gatewayYAML(noisy, name, strings.Join(hosts, "', '"))
}

func ofNoisy(want watch.EventType) wanted {
	return func(event watch.EventType, route metav1.Object) bool {
		return event == want && route.GetLabels()["maistra.io/gateway-namespace"] == noisy
	}
}

// noisyTenant measures the latency of other teams while one keeps the controller busy.
func (b *bench) noisyTenant() error {
	if _, err := b.time(2*b.size, added, b.start); err != nil {
		return err
	}
	p, err := b.newProbe()
	if err := errors.Join(err, b.settle()); err != nil {
		return err
	}
	if err := p.besideRelabelling(max(1, *gateways*160/1000), 20); err != nil {
		return err
	}
	hosts := 2 * *gateways
	l, err := p.during(hosts, ofNoisy(watch.Added), func() error { return b.Apply(b.ctx, manyHosts("large", hosts)) })
	if err != nil {
		return err
	}
	l.report(fmt.Sprintf("beside %d new hosts", hosts))
	if l, err = p.during(2*b.size+hosts, lostZone, b.setPolicy(withoutZone)); err == nil {
		l.report("in the backlog of a policy edit")
	}
	return err
}

// besideRelabelling samples while the noisy team gives each of its Gateways a new label, again and again.
func (p *probe) besideRelabelling(gateways, hosts int) error {
	_, err := p.time(gateways*hosts, ofNoisy(watch.Added), func() error {
		return inParallel(gateways, func(i int) error { return p.Apply(p.ctx, manyHosts(fmt.Sprint("noisy", i), hosts)) })
	})
	if err != nil {
		return err
	}
	ctx, stop := context.WithCancel(p.ctx)
	defer stop()
	var loop errgroup.Group
	loop.Go(func() (err error) {
		for i := 0; err == nil && ctx.Err() == nil; i++ {
			gateway := cluster.Ref(cluster.Gateway, noisy, fmt.Sprint("noisy", i%gateways))
			err = p.Patch(p.ctx, gateway, fmt.Sprintf("metadata: {labels: {round: r%d}}", i))
		}
		return err
	})
	// The samples begin once the team's writes are under way.
	_, warmUpErr := p.time(gateways, ofNoisy(watch.Modified), func() error { return nil })
	before, beforeErr := p.usage()
	l, err := p.sample(func(taken int) bool { return taken < *samples })
	after, afterErr := p.usage()
	stop()
	if err := errors.Join(warmUpErr, beforeErr, err, afterErr, loop.Wait()); err != nil {
		return err
	}
	l.report(fmt.Sprintf("beside %d relabelled Gateways", gateways))
	report("  meanwhile", fmt.Sprint(after.writes-before.writes, " writes of Routes"), "", true)
	return p.waitUntilIdle()
}
