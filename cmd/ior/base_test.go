package main

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func TestBaseStandsInForTheCluster(t *testing.T) {
	public, hidden := gatewayYAML("shop/web", "", shopHost), gatewayYAML("shop/web", private, shopHost)
	moved := []string{"!RouterMove shop/web", "NewHost shop/web"}
	held := []string{"!ExposureHeld shop/web"}
	standing := []string{"ExposureHeld shop/web"}
	byHand := routeYAML("other/by-hand", "", "host: "+shopHost)
	withholding := "---\n" + controlPlane("enabled: true, copyLabels: {exclude: [router]}")
	for name, c := range map[string]struct {
		before, after string
		want          []string
	}{
		"no change":                   {twoRouters + hidden, twoRouters + hidden, nil},
		"a dropped label":             {twoRouters + hidden, twoRouters + public, moved},
		"routers given once":          {hidden, twoRouters + public, moved},
		"a new policy":                {twoRouters + hidden, twoRouters + hidden + withholding, held},
		"a policy that was there":     {twoRouters + hidden + withholding, twoRouters + hidden + withholding, standing},
		"a wider router":              {twoRouters + hidden, twoRouters + routerYAML("default", "") + hidden, moved},
		"a new Gateway":               {twoRouters, twoRouters + public, []string{"NewHost shop/web"}},
		"a removed Gateway":           {twoRouters + public, twoRouters, []string{"!HostRemoved shop/web"}},
		"a rename that drops a label": {twoRouters + hidden, twoRouters + gatewayYAML("shop/new", "", shopHost), []string{"!RouterMove shop/new", "NewHost shop/new"}},
		"a newcomer is the younger":   {public, gatewayYAML("a/web", "", shopHost) + public, []string{"!HostOwned a/web"}},
		"so is a new Route manifest":  {public, public + byHand, []string{"!NotAdmitted other/by-hand"}},
		"and an old one is the older": {byHand, public + byHand, []string{"!NotAdmitted shop/web"}},
		"a removed Route manifest":    {twoRouters + byHand, twoRouters, []string{"!HostRemoved other/by-hand"}},
		"handing a Route to Git":      {public, ior(public, "export", "-f", "-").stdout, nil},
		"an Ingress that opted in":    {twoRouters + ingressYAML("shop/web", optIn+private, shopHost), twoRouters + ingressYAML("shop/web", optIn, shopHost), moved},
		"an Ingress that did not":     {twoRouters + ingressYAML("shop/web", "", shopHost), twoRouters + ingressYAML("shop/web", private, shopHost), []string{"StaleLabels shop/web"}},
		"a removed Ingress":           {twoRouters + ingressYAML("shop/web", "", shopHost), twoRouters, []string{"!HostRemoved shop/web"}},
	} {
		t.Run(name, func(t *testing.T) {
			equal(t, c.want, findingTypes(planOf(t, c.after, "--base", writeFile(t, "base.yaml", c.before))))
		})
	}

	base, policy := writeFile(t, "base.yaml", twoRouters+hidden), writeFile(t, "p.yaml", "exclude: [router]")
	equal(t, standing, findingTypes(planOf(t, hidden, "--base", base, "--policy", policy)))
	equal(t, held, findingTypes(planOf(t, hidden, "--base", base, "--policy", policy, "--base-policy", writeFile(t, "p.yaml", "{}"))))
	equal(t, []string{"NewHost shop/web"}, findingTypes(planOf(t, hidden, "--base", t.TempDir())))
	ior(public, "explain", shopHost, "-f", "-", "--base", base).expect(t, 0, "- router=private")
	ior(public, "plan", "-f", "-", "--base", writeFile(t, "base.yaml", "")).expect(t, 2, "--base: there is no object")
}

// TestTheRecipeInTheGuide runs the script in docs/gitops.md on a repository with two commits.
func TestTheRecipeInTheGuide(t *testing.T) {
	_, recipe, found := strings.Cut(readFile(t, "docs/gitops.md"), "```sh\n#!/bin/sh\n")
	if recipe, _, _ = strings.Cut(recipe, "```"); !found {
		t.Fatal("the guide has no script")
	}
	bin := t.TempDir()
	self, err := os.Executable()
	if err = errors.Join(err, os.Symlink(self, filepath.Join(bin, "ior"))); err != nil {
		t.Fatal(err)
	}

	hidden := gatewayYAML("shop/web", private, shopHost)
	for name, c := range map[string]struct {
		after, trailer string
		code           int
		text           string
	}{
		"a harmless label":    {gatewayYAML("shop/web", "labels: {router: private, team: a}", shopHost), "", 0, "0 to create, 1 to update"},
		"a dropped label":     {gatewayYAML("shop/web", "", shopHost), "", 1, "leaves router private and enters router default"},
		"an intended move":    {gatewayYAML("shop/web", "", shopHost), "Allow-Finding: RouterMove=shop/web", 0, "(allowed)"},
		"a waiver stays text": {gatewayYAML("shop/web", "", shopHost), "Allow-Finding: * --help", 2, `"* --help" is not TYPE=`},
		"a claimed host":      {hidden + gatewayYAML("a/web", private, shopHost), "", 1, "HostOwned: Gateway a/web"},
		"a removed host":      {"", "", 1, "HostRemoved"},
		"a broken file":       {"a: [", "", 2, "gateway.yaml"},
	} {
		t.Run(name, func(t *testing.T) {
			repository := t.TempDir()
			sh := func(script string) result {
				cmd := exec.Command("sh", "-c", script, "check-routes")
				cmd.Dir, cmd.Env = repository, []string{"PATH=" + bin + ":" + os.Getenv("PATH"), "TMPDIR=" + t.TempDir(), "BASE=main", "GIT_CONFIG_NOSYSTEM=1"}
				out, err := cmd.CombinedOutput()
				if cmd.ProcessState == nil {
					t.Fatal(err)
				}
				return result{code: cmd.ProcessState.ExitCode(), stdout: string(out)}
			}
			const commit = "git add -A && git -c user.name=test -c user.email=test@example.com commit -qm change -m "
			gateway := filepath.Join(repository, "manifests/shop/gateway.yaml")
			writeFile(t, filepath.Join(repository, "manifests/routers.yaml"), twoRouters)
			writeFile(t, gateway, hidden)
			// An earlier change's waiver has no effect.
			sh("git init -q && git checkout -qb main && "+commit+"'Allow-Finding: RouterMove=shop/web'").expect(t, 0)
			writeFile(t, gateway, c.after)
			sh("git checkout -qb change && "+commit+"'"+c.trailer+"'").expect(t, 0)
			sh(recipe).expect(t, c.code, c.text)
		})
	}
}
