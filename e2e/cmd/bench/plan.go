package main

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/procfs"
	"sigs.k8s.io/yaml"

	"github.com/maistra/ior-labelsync/e2e/internal/cluster"
)

// measurePlan runs `ior plan` on large inputs, and reports its processor time and
// peak memory. It needs no cluster.
func measurePlan(ctx context.Context) error {
	for _, c := range []struct{ measure, input, output string }{
		{"3,000 labels on 3,000 hosts", planGateway("web", "labels: {"+repeated("k%d: v", 3000)+"}", 3000), "table"},
		{"700 labels on 700 hosts, as JSON", planGateway("web", "labels: {"+repeated("k%d: v", 700)+"}", 700), "json"},
		{"250 kB on 2,000 hosts, as JSON", planGateway("web", largeAnnotation, 2000), "json"},
		{"250 kB on 130 hosts, as JSON", planGateway("web", largeAnnotation, 130), "json"},
		{"A 20 MiB YAML List", planList(20 << 20), "table"},
	} {
		cost, err := runPlan(ctx, c.input, c.output)
		if err != nil {
			return fmt.Errorf("%s: %w", c.measure, err)
		}
		report(c.measure, cost.String(), "1 GiB", cost.mebibytes < 1024)
	}

	small, large := planRouters(2000), planRouters(20000)
	if err := measureRouters(ctx, "YAML", small, large); err != nil {
		return err
	}
	small, smallErr := jsonList(small)
	large, largeErr := jsonList(large)
	if err := errors.Join(smallErr, largeErr); err != nil {
		return err
	}
	return measureRouters(ctx, "JSON", small, large)
}

// jsonList turns YAML documents into one List.
func jsonList(documents string) (string, error) {
	var items []string
	for _, document := range strings.Split(documents, "---\n")[1:] {
		item, err := yaml.YAMLToJSON([]byte(document))
		if err != nil {
			return "", err
		}
		items = append(items, string(item))
	}
	return `{"apiVersion": "v1", "kind": "List", "items": [` + strings.Join(items, ",\n") + "]}", nil
}

// measureRouters times the plan of large, and compares its processor time with that of small.
func measureRouters(ctx context.Context, format, small, large string) error {
	var elapsed, growth []float64
	for range min(*runs, 3) {
		few, fewErr := runPlan(ctx, small, "json")
		many, manyErr := runPlan(ctx, large, "json")
		if err := errors.Join(fewErr, manyErr); err != nil {
			return fmt.Errorf("with routers: %w", err)
		}
		elapsed, growth = append(elapsed, many.elapsed.Seconds()), append(growth, many.seconds/few.seconds)
	}
	middle := median(elapsed)
	report("20,000 Routes and 5 routers, from "+format, fmt.Sprintf("%.1f s (%.1f to %.1f), %.1f times the CPU of 2,000",
		middle, slices.Min(elapsed), slices.Max(elapsed), quantile(growth, 0.5)), "5 s", middle < 5)
	return nil
}

type planCost struct {
	elapsed time.Duration
	// seconds is processor time.
	seconds, mebibytes float64
	// refused is set if a stated limit stopped the plan.
	refused bool
}

func (c planCost) String() string {
	text := fmt.Sprintf("%.2f CPU-seconds, %.0f MiB", c.seconds, c.mebibytes)
	if c.refused {
		text += ", refused by a limit"
	}
	return text
}

// tailWriter keeps the end of a text, where the findings are.
type tailWriter struct{ text []byte }

func (w *tailWriter) Write(p []byte) (int, error) {
	w.text = append(w.text[max(0, len(w.text)-4096):], p...)
	return len(p), nil
}

func runPlan(ctx context.Context, input, output string) (planCost, error) {
	var out tailWriter
	cmd := exec.CommandContext(ctx, cluster.IOR(), "plan", "-f", "-", "-o", output)
	// An empty environment keeps a policy, or a setting of the garbage collector, out of the figures.
	cmd.Env, cmd.Stdin, cmd.Stdout, cmd.Stderr = []string{}, strings.NewReader(input), &out, &out
	start := time.Now()
	if err := cmd.Start(); err != nil {
		return planCost{}, err
	}
	peak := peakUntilExit(cmd.Process.Pid)
	if err := cmd.Wait(); err != nil {
		return planCost{}, fmt.Errorf("%w: %s", err, out.text)
	}
	return planCost{
		seconds: (cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()).Seconds(), mebibytes: float64(peak) / (1 << 20),
		elapsed: time.Since(start), refused: strings.Contains(string(out.text), "pass the limit"),
	}, nil
}

// peakUntilExit returns the most bytes that a child has had resident. The figure
// that Wait gives starts from the parent's own, so it cannot be used.
func peakUntilExit(pid int) (peak uint64) {
	process, err := procfs.NewProc(pid)
	for ; err == nil; time.Sleep(5 * time.Millisecond) {
		var status procfs.ProcStatus
		// A process that has exited has no memory.
		if status, err = process.NewStatus(); status.VmHWM == 0 {
			break
		}
		peak = status.VmHWM
	}
	return peak
}

var largeAnnotation = "annotations: {large: " + strings.Repeat("x", 250_000) + "}"

// repeated fills format with each number below n, and puts commas between.
func repeated(format string, n int) string {
	items := make([]string, n)
	for i := range items {
		items[i] = fmt.Sprintf(format, i)
	}
	return strings.Join(items, ", ")
}

func planGateway(name, metadata string, hosts int) string {
	return fmt.Sprintf("---\napiVersion: networking.istio.io/v1\nkind: Gateway\nmetadata: {namespace: shop, name: %s, %s}\nspec: {selector: {istio: ingressgateway},"+
		" servers: [{port: {number: 80, protocol: HTTP}, hosts: [%s]}]}\n", name, metadata, repeated("h%d."+name+".example.com", hosts))
}

// planList returns a List of Gateways of at least size bytes, as kubectl prints one.
func planList(size int) string {
	var list strings.Builder
	list.WriteString("apiVersion: v1\nkind: List\nitems:\n")
	for i := 0; list.Len() < size; i++ {
		fmt.Fprintf(&list, `- apiVersion: networking.istio.io/v1
  kind: Gateway
  metadata:
    labels:
      team: team-%d
    name: gateway-%[1]d
    namespace: shop
  spec:
    selector:
      istio: ingressgateway
    servers:
    - hosts:
      - host-%[1]d.example.com
      port:
        name: http
        number: 80
        protocol: HTTP
`, i)
	}
	return list.String()
}

// planRouters returns five routers, and Gateways that have all of their Routes.
// Half of the Gateways have become private since, so their Routes move.
func planRouters(routes int) string {
	var text strings.Builder
	for name, spec := range map[string]string{
		"default": "routeSelector: {matchExpressions: [{key: private, operator: DoesNotExist}]}",
		"private": "routeSelector: {matchLabels: {private: 'true'}}",
		"wild":    "routeAdmission: {wildcardPolicy: WildcardsAllowed}",
		"open":    "routeAdmission: {namespaceOwnership: InterNamespaceAllowed}",
		"north":   "namespaceSelector: {matchLabels: {zone: north}}",
	} {
		fmt.Fprintf(&text, "---\n{apiVersion: operator.openshift.io/v1, kind: IngressController, metadata: {name: %s}, spec: {%s}}\n", name, spec)
	}
	for i := range routes / 2 {
		name := fmt.Sprint("g", i)
		text.WriteString(planGateway(name, []string{"", "labels: {private: 'true'}"}[i%2], 2))
		for h := range 2 {
			host := fmt.Sprintf("h%d.%s.example.com", h, name)
			fmt.Fprintf(&text, "---\napiVersion: route.openshift.io/v1\nkind: Route\nmetadata: {namespace: istio-system, name: %s, labels: {maistra.io/generated-by: ior,"+
				" maistra.io/gateway-namespace: shop, maistra.io/gateway-name: %s, maistra.io/gateway-resourceVersion: '1'}, annotations: {maistra.io/original-host: %s,"+
				" maistra.io/copied-labels: '', maistra.io/copied-annotations: ''}}\nspec: {host: %[3]s, port: {targetPort: http2},"+
				" to: {kind: Service, name: istio-ingressgateway}}\n", cluster.RouteName("shop", name, host), name, host)
		}
	}
	return text.String()
}
