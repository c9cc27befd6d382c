package planner_test

import (
	"fmt"
	"strings"
	"testing"
)

const (
	updated   = "update istio-system/ingress:http2"
	whitelist = "@haproxy.router.openshift.io/ip_whitelist"
)

func hosts(prefix string, n int) string {
	names := make([]string, n)
	for i := range names {
		names[i] = fmt.Sprintf("%s%d.example.com", prefix, i)
	}
	return "{hosts: [" + strings.Join(names, ", ") + "], port: {number: 80, protocol: HTTP}}"
}

func TestWhatIsCopied(t *testing.T) {
	const both = "labels: {team: a, tier: web}, annotations: {note: n1, haproxy.router.openshift.io/ip_whitelist: 0.0.0.0/0, %s}"
	with := func(annotation string) string { return fmt.Sprintf(both, annotation) }
	everything := &world{metadata: with("")}
	run(t, map[string]testCase{
		"no setting changes nothing": {before: everything, after: *everything},
		"the policy takes an annotation back": {
			before: everything, after: world{metadata: with(""), annotationPolicy: "exclude: [note]"}, want: []string{updated + " team=a,tier=web " + whitelist + "=0.0.0.0/0"},
		},
		"and leaves the administrator's value": {
			before: &world{}, edit: "metadata: {annotations: {haproxy.router.openshift.io/ip_whitelist: 10.0.0.0/8}}",
			after: world{metadata: with(""), annotationPolicy: "include: [note]"},
			want:  []string{updated + " team=a,tier=web @haproxy.router.openshift.io/ip_whitelist=10.0.0.0/8,@note=n1"},
		},
		"the Gateway withholds more": {
			before: everything, after: world{metadata: with("maistra.io/exclude-labels: ' tier, ', maistra.io/exclude-annotations: '*'")},
			want: []string{updated + " team=a " + whitelist + "=0.0.0.0/0", "ExposureHeld"},
		},
		"but never less": {
			after: world{metadata: "labels: {team: a, tier: web}, annotations: {maistra.io/exclude-labels: tier}", labelPolicy: "exclude: [team]"},
			want:  []string{created + " @maistra.io/exclude-labels=tier"},
		},
		"a bad pattern keeps the copies": {
			before: &world{metadata: "labels: {team: a}"}, after: world{metadata: "labels: {team: b}, annotations: {maistra.io/exclude-labels: 'a b'}"},
			want: []string{updated + " team=a @maistra.io/exclude-labels=a b", "InvalidAnnotationValue"},
		},
		"and makes no Route": {after: world{metadata: "annotations: {maistra.io/exclude-annotations: 'a b'}"}, want: []string{"InvalidAnnotationValue"}},
		"a deleted Route returns with what kept it private": {
			before: &world{metadata: "labels: {old: o}"}, deleted: true,
			edit: "metadata: {labels: {router: private, app.kubernetes.io/instance: i}, annotations: {note: n1, haproxy.router.openshift.io/timeout: 5s}}",
			want: []string{created + " router=private @haproxy.router.openshift.io/timeout=5s"},
		},
	})
}

func TestLabelsWaitForNothingElse(t *testing.T) {
	public := &world{metadata: "labels: {router: public}"}
	huge := "labels: {router: private}, annotations: {big: " + strings.Repeat("x", 256<<10-10) + "}"
	run(t, map[string]testCase{
		"annotations near the limit": {before: public, after: world{metadata: huge}, want: []string{updated + " router=private", "RouteRefused"}},
		"a spec that does not decode": {
			before: public, after: world{metadata: "labels: {router: private}", servers: "{hosts: [b.example.com], port: {number: -1}}"},
			want: []string{updated + " router=private", "InvalidGateway"},
		},
		"no backend": {
			before: public, after: world{metadata: "labels: {router: private}", candidates: none}, want: []string{updated + " router=private", "NoBackend"},
		},
		"too much to copy makes no Route": {
			after: world{metadata: "annotations: {big: " + strings.Repeat("x", 200<<10) + "}", servers: hosts("h", 200)}, want: []string{"RouteRefused"},
		},
	})
}
