package main

import (
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/maistra/ior-labelsync/e2e/internal/cluster"
)

// heldBack is longer than the controller holds back a condition.
const heldBack = 6 * time.Second

// idleWrites counts the writes of any kind that follow events which call for none.
func (b *bench) idleWrites() error {
	if _, err := b.time(2*b.size, added, b.start); err != nil {
		return err
	}
	if err := b.settle(); err != nil {
		return err
	}
	b.stopController()
	var writes atomic.Int32
	proxy, err := cluster.NewProxy(b.Config, func(call cluster.Call) cluster.Fault {
		if call.Writes() {
			writes.Add(1)
		}
		return cluster.Pass
	})
	if err != nil {
		return err
	}
	defer proxy.Close()
	defer b.stopController() // the proxy waits for its connections

	for _, step := range []struct {
		measure string
		act     func() error
	}{
		{"Restart", func() error {
			if err := b.startAt(proxy.Config()); err != nil {
				return err
			}
			return b.controller.WaitForLog(b.ctx, "Controller started", 1)
		}},
		{"Irrelevant edit of every Gateway", func() error { return b.labelAll(cluster.Gateway, "app.kubernetes.io/instance: other") }},
		{"Resync", b.resync},
	} {
		if err := errors.Join(step.act(), b.waitUntilIdle()); err != nil {
			return fmt.Errorf("%s: %w", step.measure, err)
		}
		time.Sleep(heldBack)
		n := writes.Swap(0)
		report(step.measure, fmt.Sprint(n, " writes"), "0", n == 0)
	}
	return b.podReconciles()
}

// resync makes the controller list everything again, by restarting the API server, whose counts then start from 0.
func (b *bench) resync() error {
	// After a later write to etcd, no watch can resume where it was.
	if err := errors.Join(b.Apply(b.ctx, cluster.NamespaceYAML("later")), b.Restart(b.ctx)); err != nil {
		return err
	}
	for _, resource := range []string{"routes", "gateways"} {
		err := cluster.Eventually(b.ctx, 2*patience, func() error {
			time.Sleep(time.Second)
			u, err := b.usage()
			if err == nil && u.requests(`code="200",[^}]*resource="`+resource+`",scope="cluster",[^}]*verb="LIST"`) == 0 {
				err = fmt.Errorf("the controller did not list %s again", resource)
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// podReconciles counts the reconciles that follow a change to every Pod that no Gateway selects.
func (b *bench) podReconciles() error {
	before, known := b.reconciles()
	if !known {
		return nil
	}
	if err := errors.Join(b.labelAll(cluster.Pod, "version: v2"), b.waitUntilIdle()); err != nil {
		return err
	}
	after, _ := b.reconciles()
	report("Change to every unselected Pod", fmt.Sprint(after-before, " reconciles"), "0", after == before)
	return nil
}

func (b *bench) labelAll(kind schema.GroupVersionKind, labels string) error {
	return inParallel(b.size, func(i int) error {
		return b.Patch(b.ctx, cluster.Ref(kind, b.namespaceOf(i), nameOf(i)), "metadata: {labels: {"+labels+"}}")
	})
}
