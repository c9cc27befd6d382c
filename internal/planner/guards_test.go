package planner_test

import "testing"

var sharded = map[string]string{
	"default": "routeSelector: {matchExpressions: [{key: router, operator: NotIn, values: [private]}]}",
	"private": "routeSelector: {matchLabels: {router: private}}",
}

const (
	whitelisted = "annotations: {haproxy.router.openshift.io/ip_whitelist: 10.0.0.0/8}"
	open        = "annotations: {haproxy.router.openshift.io/ip_whitelist: 0.0.0.0/0}"
)

func TestAPolicyNeverWeakensARoute(t *testing.T) {
	private := &world{metadata: "labels: {router: private, team: a}"}
	withholding := func(routers map[string]string) world {
		return world{metadata: private.metadata, labelPolicy: "enabled: false", routers: routers}
	}
	held := []string{created + " router=private", "ExposureHeld"}
	run(t, map[string]testCase{
		"the guard stays":                   {before: private, after: withholding(sharded), want: []string{updated + " router=private", "ExposureHeld"}},
		"until the Gateway drops it":        {before: private, after: world{labelPolicy: "enabled: false", routers: sharded}, want: []string{updated}},
		"or someone takes it off the Route": {before: private, edit: "metadata: {labels: {router: null}}", after: withholding(sharded), want: []string{updated}},
		"unknown routers hold every label":  {before: private, after: withholding(map[string]string{}), want: []string{"ExposureHeld"}},
		"no routers hold none":              {before: private, after: withholding(nil), want: []string{updated}},
		"a deleted Route returns with it":   {before: private, deleted: true, after: withholding(sharded), want: held},
		"after a restart too":               {before: private, remembered: true, after: withholding(sharded), want: held},
		"it passes to a renamed Gateway": {
			before: private, after: world{name: "app/new", metadata: private.metadata, labelPolicy: "enabled: false", routers: sharded},
			want: []string{updated + " router=private", "ExposureHeld"},
		},
		"a new host is not made public":     {after: withholding(sharded), want: []string{"ExposureHeld"}},
		"nor while the routers are unknown": {after: withholding(map[string]string{}), want: []string{"ExposureHeld"}},
		"but is made if it enters none":     {after: withholding(map[string]string{"private": sharded["private"]}), want: []string{created}},
		"tracking keys hold nothing up": {
			after: world{metadata: "labels: {app.kubernetes.io/instance: i, maistra.io/owner: o}", routers: map[string]string{}}, want: []string{created},
		},
		"no Route is made without its allowlist": {after: world{metadata: whitelisted, annotationPolicy: "enabled: false"}, want: []string{"ExposureHeld"}},
		"an allowlist stays under its old name": {
			before: &world{metadata: whitelisted},
			after:  world{metadata: "annotations: {haproxy.router.openshift.io/ip_allowlist: 10.0.0.0/8}", annotationPolicy: "enabled: false"},
			want:   []string{"ExposureHeld"},
		},
	})
}

func TestSomeoneElsesKeyWins(t *testing.T) {
	const theirs = "metadata: {labels: {router: private}, " + whitelisted + "}"
	stored := func(manager string) string {
		return "metadata: {annotations: {maistra.io/copied-labels: null, maistra.io/copied-annotations: null}, " +
			"labels: {router: private, app.kubernetes.io/instance: i}, managedFields: [{manager: " + manager +
			", fieldsV1: {'f:metadata': {'f:labels': {'f:maistra.io/generated-by': {}, 'f:old': {}}}}}]}"
	}
	old := &world{metadata: "labels: {old: o, team: a}"}
	run(t, map[string]testCase{
		"over the Gateway's":      {before: &world{}, edit: theirs, after: world{metadata: "labels: {router: public}, " + open}, want: []string{"KeyConflict"}},
		"an equal one is no copy": {before: &world{}, edit: theirs, after: world{metadata: "labels: {router: private}, " + whitelisted}},
		"under the allowlist's other name": {
			before: &world{}, edit: theirs, after: world{metadata: "annotations: {haproxy.router.openshift.io/ip_allowlist: 0.0.0.0/0}"}, want: []string{"KeyConflict"},
		},
		"an edited copy is repaired": {
			before: &world{metadata: "labels: {router: public}"}, edit: "metadata: {labels: {router: private}}", after: world{metadata: "labels: {router: public}"},
			want: []string{updated + " router=public"},
		},
		"without a record, stock's keys are the copies": {
			before: old, edit: stored("pilot-discovery"), after: world{metadata: "labels: {team: b}"}, want: []string{updated + " router=private,team=a", "KeyConflict"},
		},
		"and after a restore, the Gateway's are": {
			before: old, edit: stored("velero"), after: world{metadata: "labels: {team: b}"}, want: []string{updated + " old=o,router=private,team=b"},
		},
	})
}
