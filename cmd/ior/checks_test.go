package main

import (
	"fmt"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
)

// Each file in testdata/checks has lines of the form "# check: ARGUMENTS => STATUS WORDS". FILE stands for the file,
// and BASE for the one of the same name that ends in .base.yaml. The output has each word, and lacks each one after a !.
func TestChecks(t *testing.T) {
	paths, err := filepath.Glob("../../testdata/checks/*.yaml")
	if err != nil || len(paths) == 0 {
		t.Fatal("there is no file to check: ", err)
	}
	for _, path := range paths {
		if strings.HasSuffix(path, ".base.yaml") {
			continue
		}
		checks := captures(`(?m)^# check: (.*)$`, readFile(t, strings.TrimPrefix(path, "../../")))
		if len(checks) == 0 {
			t.Errorf("%s has no check", path)
		}
		files := strings.NewReplacer("FILE", path, "BASE", strings.TrimSuffix(path, ".yaml")+".base.yaml")
		for i, check := range checks {
			t.Run(fmt.Sprint(filepath.Base(path), "/", i+1), func(t *testing.T) {
				t.Log(check)
				command, outcome, _ := strings.Cut(check, " => ")
				words := strings.Fields(outcome)
				status, err := strconv.Atoi(words[0])
				if err != nil {
					t.Fatal(err)
				}
				r := ior("", strings.Fields(files.Replace(command))...)
				r.expect(t, status)
				for _, word := range words[1:] {
					if unwanted, negated := strings.CutPrefix(word, "!"); negated {
						r.lacks(t, unwanted)
					} else {
						r.expect(t, r.code, word)
					}
				}
			})
		}
	}
}
