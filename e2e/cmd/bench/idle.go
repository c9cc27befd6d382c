package main

import (
	"errors"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/maistra/ior-labelsync/e2e/internal/cluster"
)

// idleWrites counts the writes that follow events which call for none.
func (b *bench) idleWrites() error {
	for _, step := range []struct {
		measure string
		count   func() (int, error)
	}{
		{"Restart", func() (int, error) { return b.countWrites(b.start(withoutZone)) }},
		{"Irrelevant edit of every Gateway", func() (int, error) {
			return b.countWrites(func() error { return b.labelAll(cluster.Gateway, "app.kubernetes.io/instance: other") })
		}},
		{"Resync", b.resync},
	} {
		writes, err := step.count()
		if err != nil {
			return fmt.Errorf("%s: %w", step.measure, err)
		}
		report(step.measure, fmt.Sprint(writes, " writes"), "0", writes == 0)
	}
	return nil
}

// resync makes the controller list everything again, by restarting the API server, whose counts then start from 0.
func (b *bench) resync() (int, error) {
	// After a later write to etcd, no watch can resume where it was.
	if err := errors.Join(b.Apply(b.ctx, cluster.NamespaceYAML("later")), b.Restart(b.ctx)); err != nil {
		return 0, err
	}
	for _, resource := range []string{"routes", "gateways"} {
		err := cluster.Eventually(b.ctx, 2*patience, func() error {
			time.Sleep(time.Second)
			lists, err := b.requests(`code="200",[^}]*resource="` + resource + `",scope="cluster",[^}]*verb="LIST"`)
			if err == nil && lists == 0 {
				err = fmt.Errorf("the controller did not list %s again", resource)
			}
			return err
		})
		if err != nil {
			return 0, err
		}
	}
	if err := b.waitUntilIdle(); err != nil {
		return 0, err
	}
	return b.requests(routeWrites)
}

// podReconciles counts the reconciles that follow a change to every Pod that no Gateway selects.
func (b *bench) podReconciles() error {
	if err := b.waitUntilIdle(); err != nil {
		return err
	}
	before, known := b.reconciles()
	if !known {
		return nil
	}
	if err := errors.Join(b.labelAll(cluster.Pod, fmt.Sprint("version: v", b.size)), b.waitUntilIdle()); err != nil {
		return err
	}
	after, _ := b.reconciles()
	report("Change to every unselected Pod", fmt.Sprint(after-before, " reconciles"), "0", after == before)
	return nil
}

func (b *bench) labelAll(kind schema.GroupVersionKind, labels string) error {
	return inParallel(b.size, func(i int) error {
		return b.Patch(b.ctx, cluster.Ref(kind, namespaceOf(i), nameOf(i)), "metadata: {labels: {"+labels+"}}")
	})
}
