package gatewayapi

import (
	"fmt"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/yaml"

	"github.com/maistra/ior-labelsync/internal/gateway"
	"github.com/maistra/ior-labelsync/internal/kube"
)

func document(t testing.TB, text string) *kube.Document {
	t.Helper()
	d := &kube.Document{}
	if err := yaml.Unmarshal([]byte(text), d); err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	return d
}

// newGateway returns the opted-in Gateway app/gw. fields are those beside its metadata.
func newGateway(t testing.TB, fields string) *Gateway {
	t.Helper()
	g, err := DecodeGateway(document(t,
		"{metadata: {namespace: app, name: gw, annotations: {maistra.io/manageRoute: 'true'}}, "+fields+"}"))
	if err != nil {
		t.Fatal(err)
	}
	return g
}

// surround returns the Surroundings of app/gw. Each object is a year younger than the last.
func surround(t testing.TB, objects ...string) Surroundings {
	t.Helper()
	var index Index
	for i, text := range objects {
		d := document(t, text)
		d.CreationTimestamp.Time = d.CreationTimestamp.AddDate(2000+i, 0, 0)
		if d.Name == "" {
			d.Name = fmt.Sprint("route", i)
		}
		for _, api := range Attachments {
			if api.Kind == d.Kind {
				a, err := DecodeAttachment(api, d)
				if err != nil {
					t.Fatal(err)
				}
				index.Set(a)
			}
		}
	}
	return Surroundings{Attachments: index.Of(key{Namespace: "app", Name: "gw"}), Labels: func(name string) (labels.Set, bool) {
		return labels.Set{"tier": name}, name != "unknown"
	}}
}

// says is a list of conditions, from such as "Accepted=True Programmed=False".
func says(text string) string {
	var all []string
	for _, item := range strings.Fields(text) {
		kind, status, _ := strings.Cut(item, "=")
		all = append(all, fmt.Sprintf("{type: %s, status: '%s', reason: Why}", kind, status))
	}
	return "[" + strings.Join(all, ", ") + "]"
}

const gw = "namespace: app, name: gw"

// routeOf is a route with one parent. Its status is left out for "".
func routeOf(kind, namespace, parent, accepted, spec string) string {
	status := ""
	if accepted != "" {
		status = fmt.Sprintf("{parentRef: {%s}, conditions: %s}", parent, says("Accepted="+accepted))
	}
	return fmt.Sprintf("{kind: %s, metadata: {namespace: %s}, spec: {parentRefs: [{%s}], %s}, status: {parents: [%s]}}",
		kind, namespace, parent, spec, status)
}

// on is an accepted HTTPRoute in the Gateway's namespace.
func on(parent, spec string) string { return routeOf("HTTPRoute", "app", parent, "True", spec) }

func setOf(namespace, conditions, listeners string) string {
	return fmt.Sprintf("{kind: ListenerSet, metadata: {namespace: %s, name: set}, spec: {parentRef: {%s}, listeners: [%s]},"+
		" status: {conditions: %s}}", namespace, gw, listeners, says(conditions))
}

// summary gives each host as HOST:PORT and its flags, and then each host that has a warning as !HOST.
func summary(s *gateway.Source) string {
	var all []string
	for _, h := range s.Hosts {
		text := fmt.Sprintf("%s:%d", h.Name, h.Port)
		for _, flag := range []struct {
			set  bool
			text string
		}{
			{h.Redirect, "+redirect"}, {h.Unconfirmed, "+unconfirmed"}, {h.Rejected, "+rejected"}, {len(h.Shadowed) > 0, "+shadows"},
			{h.Doubt.TLS, "?tls"}, {h.Doubt.Plain, "?plain"}, {h.Doubt.Redirect, "?redirect"},
		} {
			if flag.set {
				text += flag.text
			}
		}
		all = append(all, text)
	}
	for _, w := range s.Warnings {
		all = append(all, "!"+w.Host)
	}
	return strings.Join(all, " ")
}
