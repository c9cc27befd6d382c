package manifests

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// correctInstall has a leader and a second replica in an overlay's namespace. It has no
// Gateway API, an egress gateway, a warning that has ended, and a mesh whose own IOR is on.
var correctInstall = map[string]string{
	`up{job="ior-metrics", pod="a"}`:                               "1",
	`ior_leader{controller="gateway", pod="a"}`:                    "1",
	`ior_leader{controller="gateway", pod="b"}`:                    "0",
	`ior_unused{controller="gateway", pod="a"}`:                    "0",
	`ior_leader{controller="gateway-api", pod="a"}`:                "0",
	`ior_unused{controller="gateway-api", pod="a"}`:                "1",
	`ior_warnings{reason="BuiltInIORActive"}`:                      "1",
	`ior_queue_depth{controller="gateway", pod="a"}`:               "0",
	`ior_queue_depth{controller="gateway", pod="b"}`:               "7",
	`ior_host_rules_valid{pod="a"}`:                                "1",
	`ior_policy_valid{mesh="east/basic"}`:                          "1",
	`ior_warnings{controller="gateway", reason="InternalGateway"}`: "1",
	`ior_warnings{controller="gateway", reason="NoBackend"}`:       "0",
}

func TestAlerts(t *testing.T) {
	var tests []string
	for _, c := range []struct{ series, value, alert string }{
		{`up{job="ior-metrics", pod="a"}`, "1", ""},
		{`up{job="ior-metrics", pod="a"}`, "0", "IORDown"},
		{`ior_leader{controller="gateway", pod="a"}`, "0", "IORNoLeader"},
		{`ior_queue_depth{controller="gateway", pod="a"}`, "1", "IORQueueBacklog"},
		{`ior_policy_valid{mesh="west/basic"}`, "0", "IORPolicyInvalid"},
		{`ior_warnings{controller="gateway", reason="ExposureHeld"}`, "1", "IORProtectionInDoubt"},
		{`ior_host_rules_valid{pod="b"}`, "0", "IORHostRulesInvalid"},
		{`ior_warnings{controller="gateway", reason="StoreFailed"}`, "1", "IORStoreFailed"},
		{`ior_warnings{controller="gateway", reason="RuleBroken"}`, "1", "IORProtectionInDoubt"},
		{`ior_warnings{controller="gateway", reason="HostOwned"}`, "1", "IORProtectionInDoubt"},
		{`ior_warnings{controller="gateway", reason="SideDoor"}`, "1", "IORProtectionInDoubt"},
		{`ior_warnings{controller="gateway", reason="InvalidAllowlist"}`, "1", "IORProtectionInDoubt"},
		{`ior_warnings{controller="ingress", reason="KeyConflict"}`, "2", "IORProtectionInDoubt"},
		{`ior_warnings{controller="gateway", reason="NoBackend"}`, "1", "IORWarningsStanding"},
	} {
		input := []string{steady(c.series, c.value)}
		for series, value := range correctInstall {
			if series != c.series {
				input = append(input, steady(series, value))
			}
		}
		var firing string
		if c.alert != "" {
			firing = fmt.Sprintf(`{labels: '{alertname="%s"}', value: 1}`, c.alert)
		}
		tests = append(tests, fmt.Sprintf(`{interval: 1m, input_series: [%s], promql_expr_test: [{eval_time: 90m,`+
			` expr: 'count by (alertname) (ALERTS{alertstate="firing"})', exp_samples: [%s]}]}`, strings.Join(input, ", "), firing))
	}

	rules, err := json.Marshal(kustomize(t, "namespace: routing", "monitoring")["PrometheusRule routing/ior"]["spec"])
	must(t, err)
	file := filepath.Join(t.TempDir(), "rules.yaml")
	must(t, os.WriteFile(file, rules, 0o600))
	suite := fmt.Sprintf("{rule_files: [%q], tests: [%s]}", file, strings.Join(tests, ", "))
	_, err = output(suite, tool(t, "promtool"), "test", "rules", "/dev/stdin")
	must(t, err)
}

// steady returns a series that has one value for 90 minutes, as promtool reads it.
func steady(series, value string) string {
	return fmt.Sprintf("{series: '%s', values: %s+0x90}", strings.Replace(series, "{", `{namespace="routing", `, 1), value)
}
