package manifests

import (
	"testing"

	lua "github.com/yuin/gopher-lua"
	"sigs.k8s.io/yaml"
)

// health runs the check as Argo CD runs a custom one, with the base and table libraries but no others that it could use.
func health(t *testing.T, gateway string) string {
	t.Helper()
	var object map[string]any
	must(t, yaml.Unmarshal([]byte(gateway), &object))
	l := lua.NewState(lua.Options{SkipOpenLibs: true})
	defer l.Close()
	lua.OpenBase(l)
	lua.OpenTable(l)
	l.SetGlobal("obj", toLua(l, object))
	must(t, l.DoFile(deploy+"/argocd/health.lua"))
	result := l.Get(-1)
	return l.GetField(result, "status").String() + " " + l.GetField(result, "message").String()
}

func toLua(l *lua.LState, value any) lua.LValue {
	table := l.NewTable()
	switch value := value.(type) {
	case string:
		return lua.LString(value)
	case float64:
		return lua.LNumber(value)
	case []any:
		for _, item := range value {
			table.Append(toLua(l, item))
		}
	case map[string]any:
		for key, item := range value {
			table.RawSetString(key, toLua(l, item))
		}
	default:
		return lua.LNil
	}
	return table
}

func TestArgoCDHealth(t *testing.T) {
	const (
		istio      = "metadata: {generation: 2}\nspec: {selector: {istio: ingressgateway}}\n"
		gatewayAPI = "metadata: {generation: 2}\nspec: {gatewayClassName: istio}\n"

		ours       = "{type: maistra.io/RoutesReady, "
		ready      = ours + "status: 'True', reason: Admitted, message: hosts, observedGeneration: 2}"
		nameTaken  = ours + "status: 'False', reason: NameTaken, message: why, observedGeneration: 2}"
		programmed = "{type: Programmed, status: 'True'}"
		waiting    = "{type: Programmed, status: 'False', reason: Pending}"
		outOfDate  = "Progressing Waiting for the Routes to follow the latest edit"
	)
	status := func(conditions string) string { return "status: {conditions: [" + conditions + "]}" }
	listener := func(condition string) string {
		return "status: {conditions: [" + ready + "], listeners: [{name: a}, {name: b, conditions: [" + condition + "]}]}"
	}

	cases := map[string]string{
		// A Gateway that is not ours keeps the health that Argo CD gives it by itself.
		istio:      "Healthy ",
		gatewayAPI: "Progressing Waiting for the Gateway's controller",

		istio + status("{type: Accepted, status: 'False'}"):                    "Healthy ",
		gatewayAPI + status(programmed):                                        "Healthy ",
		gatewayAPI + status("{type: Accepted, status: 'False', message: why}"): "Degraded Accepted: why",

		gatewayAPI + status(ready+", "+waiting):     "Progressing Pending: ",
		gatewayAPI + status(waiting+", "+nameTaken): "Degraded NameTaken: why",

		gatewayAPI + listener(waiting): "Progressing Listener b: Pending: ",

		gatewayAPI + listener("{type: ResolvedRefs, status: 'False', message: why}"): "Degraded Listener b: ResolvedRefs: why",
	}
	for condition, want := range map[string]string{
		ready:     "Healthy hosts",
		nameTaken: "Degraded NameTaken: why",

		ours + "status: 'False', reason: Pending, message: why}":            "Progressing Pending: why",
		ours + "status: 'False', reason: InternalGateway, message: why}":    "Healthy InternalGateway: why",
		ours + "status: 'True', observedGeneration: '2'}":                   "Healthy ",
		ours + "status: 'True', observedGeneration: '1'}":                   outOfDate,
		ours + "status: 'False', reason: NameTaken, observedGeneration: 1}": outOfDate,
	} {
		cases[istio+status(condition)] = want
		cases[gatewayAPI+status(programmed+", "+condition)] = want
	}
	for gateway, want := range cases {
		if got := health(t, gateway); got != want {
			t.Errorf("%s\ngot %q, want %q", gateway, got, want)
		}
	}
}
