package controller_test

import (
	"testing"
	"time"

	"github.com/maistra/ior-labelsync/internal/fakeapi"
)

func TestTheConditionCostsOneWriteAndOneReconcile(t *testing.T) {
	fakeapi.Run(t, func(t *testing.T) {
		const reconciles = "ior_reconcile_duration_seconds"
		f := running(t, "")
		f.skip(time.Second)
		equal(t, 0, len(f.StatusWrites(0)))

		before := f.Metric(reconciles)
		f.edit(host, "status: {ingress: [{routerName: default, conditions: [{type: Admitted, status: 'True'}]}]}")
		f.skip(time.Hour)
		f.Expect()
		equal(t, 1, len(f.StatusWrites(0)))
		// The other is for the router's verdict.
		equal(t, 2, f.Metric(reconciles)-before)

		f.restart()
		f.skip(time.Hour)
		f.Expect()
		equal(t, 0, len(f.StatusWrites(0)))
	})
}
