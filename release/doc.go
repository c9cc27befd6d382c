// Package release has no code. Its imports keep in the lock the modules that only the unit tests use, since
// go mod tidy does not read the tests of another module.
package release

import (
	_ "github.com/evanphx/json-patch"
	_ "github.com/google/go-cmp/cmp"
)
