package planner_test

import (
	"encoding/json"
	"fmt"
	"math/rand"
	"net"
	"strings"
	"testing"

	"github.com/maistra/ior-labelsync/internal/route"
)

// annotated returns a world whose Gateway has one annotation.
func annotated(key, value string) world {
	text, _ := json.Marshal(map[string]string{key: value})
	return world{metadata: "annotations: " + string(text)}
}

func listing(text string) world { return annotated(route.WhitelistAnnotation, text) }

func TestAnAllowlistWorksOrTheHostIsClosed(t *testing.T) {
	const two = " " + whitelist + "=10.0.0.0/8 192.0.2.1"
	invalid, good := []string{"InvalidAllowlist"}, listing("10.0.0.0/8")
	added := func(key, value string) string { return "metadata: {" + annotated(key, value).metadata + "}" }
	run(t, map[string]testCase{
		"commas":                    {after: listing("10.0.0.0/8,192.0.2.1"), want: []string{created + two}},
		"a YAML block":              {after: listing(" 10.0.0.0/8\r\n192.0.2.1\n"), want: []string{created + two}},
		"a bad entry":               {after: listing("10.0.0.0/8 office"), want: invalid},
		"no entry":                  {after: listing(" "), want: invalid},
		"the last good list stays":  {before: &good, after: listing("0.0.0.0/0 office"), want: invalid},
		"on a deleted Route too":    {before: &good, deleted: true, after: listing("office"), want: []string{created + allowlist, "InvalidAllowlist"}},
		"or else the valid entries": {before: &world{}, after: listing("10.0.0.0/8 office"), want: []string{updated + allowlist, "InvalidAllowlist"}},
		"or else nobody":            {before: &world{}, after: listing("office"), want: []string{updated + " " + whitelist + "=0.0.0.0/32", "InvalidAllowlist"}},
		"older routers get it":      {after: annotated(route.AllowlistAnnotation, "10.0.0.0/8"), want: []string{created + bothNames("10.0.0.0/8")}},

		"an added list is tidied":        {before: &world{}, edit: added(route.WhitelistAnnotation, "10.0.0.0/8,\n192.0.2.1"), want: []string{updated + two}},
		"its bad entry is only reported": {before: &world{}, edit: added(route.WhitelistAnnotation, "10.0.0.0/8 office"), want: invalid},
		"older routers get that too": {
			before: &good, edit: added(route.AllowlistAnnotation, "192.0.2.1"), after: good, want: []string{updated + bothNames("192.0.2.1"), "KeyConflict"},
		},

		"nginx's key":  {after: annotated("nginx.ingress.kubernetes.io/whitelist-source-range", "10.0.0.0/8"), want: invalid},
		"AWS's key":    {after: annotated("alb.ingress.kubernetes.io/inbound-cidrs", "10.0.0.0/8, 192.0.2.1"), want: invalid},
		"a hyphen":     {after: annotated("haproxy.router.openshift.io/ip-whitelist", "10.0.0.0/8"), want: invalid},
		"a typo":       {after: annotated("haproxy.router.openshift.io/ip_whtielst", "10.0.0.0/8"), want: invalid},
		"no prefix":    {after: annotated("ip_allowlist", "10.0.0.0/8"), want: invalid},
		"no addresses": {after: annotated("example.com/allowlist", "x"), want: []string{created + " @example.com/allowlist=x"}},
		"beside a list that works": {
			after: world{metadata: "annotations: {haproxy.org/whitelist: 10.0.0.0/8}", annotationPolicy: "enabled: false", rules: "{hosts: ['*'], allowlist: [192.0.2.1]}"},
			want:  []string{created + bothNames("192.0.2.1")},
		},
		"a line break in another key": {after: annotated("haproxy.router.openshift.io/timeout", "5s\n"), want: []string{created, "InvalidAnnotationValue"}},
	})
}

// network reads one entry as a router does, and returns nil if it is none.
func network(entry string) *net.IPNet {
	if ip := net.ParseIP(entry); ip != nil {
		return &net.IPNet{IP: ip, Mask: net.CIDRMask(128, 128)}
	}
	_, parsed, _ := net.ParseCIDR(entry)
	return parsed
}

// admittedBy models how routers read a Route's list, and returns nil if they admit everyone. One before 4.18 knows only
// the older name, and ignores a list with any bad entry. A later one skips such an entry.
func admittedBy(t *testing.T, annotations map[string]string, old bool) (networks []*net.IPNet) {
	text := annotations[route.WhitelistAnnotation]
	if newer, present := annotations[route.AllowlistAnnotation]; present && !old {
		text = newer
	}
	if strings.ContainsAny(text, "\r\n") {
		t.Errorf("%q would stop an older router", text)
	}
	if text != strings.TrimSpace(text) {
		return nil
	}
	for _, entry := range strings.Split(text, " ") {
		if parsed := network(entry); parsed != nil {
			networks = append(networks, parsed)
		} else if old && entry != "" {
			return nil
		}
	}
	return networks
}

func TestNoAllowlistAdmitsMoreThanWasWritten(t *testing.T) {
	entries := []string{
		"10.0.0.0/8", "10.1.2.3/16", "192.0.2.1", "0.0.0.0/0", "2001:db8::/32", "2001:DB8::1", "::ffff:192.0.2.9", "::ffff:10.0.0.0/104", "fe80::1%eth0",
		"office", "10.0.0.0/33", "10.0.0.0/08", "10.0.0.0/+8", "010.0.0.1", "10.0.0", "10.0.0.1-10.0.0.9", "[10.0.0.1]", "'10.0.0.1'", "#", "10.0.0.1;", "",
	}
	separators := []string{" ", " ", "  ", ",", ", ", "\n", "\r\n", "\t", "\u00a0", "\x00", ";", ""}
	random, made := rand.New(rand.NewSource(1)), 0
	for i := 0; i < 1500; i++ {
		text, limit := "", 8+random.Intn(2)*(len(entries)-8)
		for n := random.Intn(4); n >= 0; n-- {
			text += separators[random.Intn(len(separators))] + entries[random.Intn(limit)]
		}
		// Whatever could be read as an address in the text counts as written.
		written := strings.FieldsFunc(text, func(r rune) bool { return !strings.ContainsRune("0123456789abcdefABCDEF.:/", r) })
		c := newCluster()
		if i%2 == 0 {
			c.sync(t, world{}) // the Route exists, and has no list
		}
		c.sync(t, annotated([]string{route.AllowlistAnnotation, route.WhitelistAnnotation}[random.Intn(2)], text))
		for _, r := range c.all() {
			made += i % 2
			for _, old := range []bool{true, false} {
				if err := admitsOnly(admittedBy(t, r.Annotations, old), written); err != nil {
					t.Fatalf("%q gives %q, and with an old router (%t) %v", text, r.Annotations, old, err)
				}
			}
		}
	}
	if made < 100 {
		t.Errorf("only %d lists got a new Route", made)
	}
}

func admitsOnly(admitted []*net.IPNet, written []string) error {
	if len(admitted) == 0 {
		return fmt.Errorf("everyone is admitted")
	}
	size := func(n *net.IPNet) int {
		ones, bits := n.Mask.Size()
		return bits - ones
	}
	for _, have := range admitted {
		covered := have.String() == "0.0.0.0/32"
		for _, entry := range written {
			want := network(entry)
			covered = covered || want != nil && want.Contains(have.IP) && size(want) >= size(have)
		}
		if !covered {
			return fmt.Errorf("%s is admitted", have)
		}
	}
	return nil
}
