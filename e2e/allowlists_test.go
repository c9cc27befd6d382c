package e2e

import (
	"fmt"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/maistra/ior-labelsync/e2e/internal/cluster"
)

// expectAllowlist checks that old and current routers both read this list on a Route.
// An old one knows only ip_whitelist, and a current one prefers ip_allowlist.
func (a admin) expectAllowlist(route *unstructured.Unstructured, want string) {
	a.Helper()
	annotations := a.get(route).GetAnnotations()
	current, has := annotations[ipAllowlist]
	if old := annotations[ipWhitelist]; old != want || has && current != want {
		a.Fatalf("%s has ip_whitelist %q and ip_allowlist %q, want %q", route.GetName(), old, current, want)
	}
}

func annotated(key, value string) string { return fmt.Sprintf("annotations: {%s: %q}", key, value) }

func TestAnAllowlistIsWrittenAsRoutersReadIt(t *testing.T) {
	const two = "10.0.0.0/8 192.168.0.0/16"
	cases := map[string]func(hostCase){
		"newer-name": func(c hostCase) {
			_, route := c.ask(annotated(ipAllowlist, office))
			equal(c, map[string]string{ipAllowlist: office, ipWhitelist: office}, c.annotationsOf(route))
			c.ask(annotated(ipAllowlist, two))
			c.expectAllowlist(route, two)
			c.ask("")
			equal(c, nil, c.annotationsOf(route))
		},
		"older-name": func(c hostCase) {
			_, route := c.ask(allowing(office))
			equal(c, map[string]string{ipWhitelist: office}, c.annotationsOf(route))
		},
		"both-names": func(c hostCase) {
			_, route := c.ask("annotations: {" + ipAllowlist + ": " + office + ", " + ipWhitelist + ": 0.0.0.0/0}")
			c.expectAllowlist(route, office)
		},
		"added-newer-name": func(c hostCase) {
			_, route := c.ask("")
			for _, list := range []string{office, two} {
				c.add(route, annotated(ipAllowlist, list))
				c.expectAllowlist(route, list)
			}
			c.remove(route)
			c.expectAllowlist(route, two)
			c.add(route, "annotations: {"+ipAllowlist+": null}")
			equal(c, nil, c.annotationsOf(route))
		},
		"added-beside-a-copy": func(c hostCase) {
			_, route := c.ask(allowing(office))
			c.add(route, annotated(ipAllowlist, "10.1.0.0/16"))
			c.expectAllowlist(route, "10.1.0.0/16")
			for _, event := range c.eventsAt(c.host) {
				equal(c, true, routeIn(event).GetAnnotations()[ipWhitelist] != "")
			}
		},
	}
	for name, list := range map[string]string{
		"commas": "10.0.0.0/8,192.168.0.0/16", "comma-and-space": "10.0.0.0/8, 192.168.0.0/16",
		"spaces": " " + two + " ", "line-breaks": "10.0.0.0/8\n192.168.0.0/16\n", "windows": "10.0.0.0/8\r\n\t192.168.0.0/16\r\n",
	} {
		cases[name] = func(c hostCase) {
			gateway, route := c.ask(annotated(ipWhitelist, list))
			c.expectProtection(c.host, protection{Allowlist: two})
			c.expectAllowlist(route, two)
			equal(c, 0, len(c.events(gateway, "InvalidAllowlist")))
		}
		cases["added-"+name] = func(c hostCase) {
			_, route := c.ask("")
			c.add(route, annotated(ipWhitelist, list))
			c.expectAllowlist(route, two)
			c.remove(route)
			c.expectAllowlist(route, two)
		}
	}
	g := newGuarded(t)
	g.start("")
	g.runCases(cases)
	g.writes()
	g.start("")
	g.expectNoWrite()
}

func TestAnAllowlistThatCannotWorkClosesTheHost(t *testing.T) {
	refused := func(key, value string, parts ...string) func(hostCase) {
		return func(c hostCase) {
			gateway, _ := c.ask(annotated(key, value))
			c.expectRefused(gateway, c.host, "InvalidAllowlist", parts...)
		}
	}
	// opened is a Route that had no list when its Gateway got this one.
	opened := func(list, want string) func(hostCase) {
		return func(c hostCase) {
			c.ask("")
			gateway, route := c.ask(allowing(list))
			c.expectAllowlist(route, want)
			c.waitForReason(gateway, "InvalidAllowlist")
		}
	}
	const nginx, rightKey = "nginx.ingress.kubernetes.io/whitelist-source-range", "haproxy.router.openshift.io/ip_"
	g := newGuarded(t)
	g.start("")
	g.runCases(map[string]func(hostCase){
		"bad-entry":              refused(ipWhitelist, office+" intranet", "intranet"),
		"bad-mask":               refused(ipAllowlist, "10.0.0.0/33"),
		"empty":                  refused(ipWhitelist, ""),
		"only-commas":            refused(ipWhitelist, " , "),
		"nginx":                  refused(nginx, office, rightKey),
		"near-miss":              refused("haproxy.router.openshift.io/ip-whitelist", office, rightKey),
		"never-worked":           opened(office+" intranet", office),
		"never-worked-all-wrong": opened("intranet", nobody),
		"nginx-beside-a-list": func(c hostCase) {
			gateway, route := c.ask("annotations: {" + nginx + ": " + office + ", " + ipWhitelist + ": " + office + "}")
			c.expectAllowlist(route, office)
			c.expectNoReason(gateway, "InvalidAllowlist")
		},
		"last-list-stays": func(c hostCase) {
			c.ask(allowing(office))
			gateway, route := c.ask("labels: {team: a}, " + allowing("192.0.2.0/24 intranet"))
			c.expectAllowlist(route, office)
			equal(c, "team=a", cluster.Labels(c.get(route)))
			c.waitForCondition(gateway, "False InvalidAllowlist")
			c.remove(route)
			c.expectProtection(c.host, protection{Allowlist: office})
			c.expectRoutesOf(c.host, gateway)
		},
		"added-bad-entry": func(c hostCase) {
			gateway, route := c.ask("")
			c.add(route, allowing("intranet"))
			c.waitForReason(gateway, "InvalidAllowlist")
			c.expectAllowlist(route, "intranet")
			// The host's own line of the condition must not call it guarded.
			for line := range strings.Lines(c.waitForCondition(gateway, "False InvalidAllowlist")) {
				equal(c, false, strings.Contains(line, "routers=") && strings.Contains(line, "allowlist"))
			}
		},
		"line-break-elsewhere": func(c hostCase) {
			gateway, route := c.ask("annotations: {haproxy.router.openshift.io/timeout: \"5m\\n\", note: \"a\\nb\"}")
			equal(c, map[string]string{"note": "a\nb"}, c.annotationsOf(route))
			c.waitForReason(gateway, "InvalidAnnotationValue", "timeout")
		},
	})
}
