// Package patches_test checks the patch series and the script that applies them, with no fork at hand.
package patches_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
)

const noBlob = "0000000000000000000000000000000000000000"

// change is what one patch adds to one file.
type change struct {
	patch, path      string
	oldBlob, newBlob string
	hunks            []string
}

func (c change) creates() bool { return c.oldBlob == noBlob }

var (
	fileHeader = regexp.MustCompile(`^diff --git a/(\S+) b/(\S+)\n(?:new file mode 100644\n)?` +
		`index ([0-9a-f]{40})\.\.([0-9a-f]{40})(?: 100644| 100755)?\n--- (\S+)\n\+\+\+ (\S+)\n`)
	hunkHeader = regexp.MustCompile(`^@@ -(\d+),0 \+(\d+)(?:,(\d+))? @@\n`)
)

// parsePatch accepts a description followed by additions, and nothing else: no
// context, no removal, no text after a hunk's header.
func parsePatch(name, text string) ([]change, error) {
	description, _, found := strings.Cut(text, "\n\ndiff --git ")
	if !found || strings.Contains("\n"+description, "\ndiff ") || strings.Contains(description, "\n@@") {
		return nil, fmt.Errorf("%s: want a description, a blank line and a diff", name)
	}
	var changes []change
	for rest := text[len(description)+2:]; rest != ""; {
		m := fileHeader.FindStringSubmatch(rest)
		if m == nil {
			line, _, _ := strings.Cut(rest, "\n")
			return nil, fmt.Errorf("%s: %q starts neither an addition nor a header with full hashes", name, line)
		}
		c := change{patch: name, path: m[1], oldBlob: m[3], newBlob: m[4]}
		from := "a/" + c.path
		if c.creates() {
			from = "/dev/null"
		}
		if m[2] != c.path || m[5] != from || m[6] != "b/"+c.path {
			return nil, fmt.Errorf("%s: %s is renamed or deleted", name, c.path)
		}
		var err error
		if c.hunks, rest, err = parseHunks(rest[len(m[0]):]); err != nil {
			return nil, fmt.Errorf("%s: %s: %w", name, c.path, err)
		}
		changes = append(changes, c)
	}
	return changes, nil
}

func parseHunks(text string) (hunks []string, rest string, err error) {
	number := func(digits string) int {
		n, err := strconv.Atoi(digits)
		if err != nil {
			return 1 // git omits a count of one
		}
		return n
	}
	added := 0
	for m := hunkHeader.FindStringSubmatch(text); m != nil; m = hunkHeader.FindStringSubmatch(text) {
		if number(m[2]) != number(m[1])+added+1 {
			return nil, "", fmt.Errorf("the line numbers in %q do not add up", m[0])
		}
		text = text[len(m[0]):]
		var hunk strings.Builder
		for i := number(m[3]); i > 0; i-- {
			var line string
			if line, text, _ = strings.Cut(text, "\n"); !strings.HasPrefix(line, "+") {
				return nil, "", fmt.Errorf("%q is not an added line", line)
			}
			hunk.WriteString(line[1:] + "\n")
			added++
		}
		hunks = append(hunks, hunk.String())
	}
	return hunks, text, nil
}

func loadSeries(t *testing.T, series string) []change {
	t.Helper()
	names, err := filepath.Glob(filepath.Join(series, "*.patch"))
	if err != nil || len(names) == 0 {
		t.Fatalf("no patches in %s: %v", series, err)
	}
	var all []change
	for _, name := range names {
		changes, err := parsePatch(name, readFile(t, name))
		must(t, err)
		all = append(all, changes...)
	}
	return all
}

// addedTo returns the text that a series adds to one file.
func addedTo(t *testing.T, series, path string) string {
	t.Helper()
	for _, c := range loadSeries(t, series) {
		if c.path == path {
			return strings.Join(c.hunks, "")
		}
	}
	t.Fatalf("the %s series does not change %s", series, path)
	return ""
}

func readFile(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	must(t, err)
	return string(content)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
