package main

import "testing"

// Each step fails unless the API server comes to show what its title says.
func TestTheDemoRunsToItsEnd(t *testing.T) {
	t.Chdir("../..")
	if err := run(); err != nil {
		t.Fatal(err)
	}
}
