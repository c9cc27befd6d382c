package patches_test

import (
	"crypto/sha1"
	"fmt"
	"go/format"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func eachChange(t *testing.T, check func(series string, c change)) {
	for _, series := range []string{"istio", "istio-operator"} {
		for _, c := range loadSeries(t, series) {
			check(series, c)
		}
	}
}

func TestOnlyAdditionsParse(t *testing.T) {
	old, updated := strings.Repeat("1", 40), strings.Repeat("2", 40)
	valid := "Subject\n\ndiff --git a/f b/f\nindex " + old + ".." + updated + " 100644\n--- a/f\n+++ b/f\n@@ -3,0 +4 @@\n+ours\n"
	if _, err := parsePatch("valid", valid); err != nil {
		t.Fatal(err)
	}
	for name, edit := range map[string][2]string{
		"header text":    {" @@\n", " @@ func theirs() {\n"},
		"context":        {"@@ -3,0 +4 @@\n", "@@ -3 +3,2 @@\n theirs\n"},
		"context after":  {"+ours\n", "+ours\n theirs\n"},
		"removal":        {"@@ -3,0 +4 @@\n", "@@ -4 +4 @@\n-theirs\n"},
		"hidden removal": {"+ours", "-theirs"},
		"short hash":     {old, old[:7]},
		"rename":         {"b/f", "b/g"},
		"wrong count":    {"+4 @@", "+4,2 @@"},
		"wrong position": {"+4 @@", "+5 @@"},
	} {
		if _, err := parsePatch(name, strings.ReplaceAll(valid, edit[0], edit[1])); err == nil {
			t.Errorf("%s: accepted", name)
		}
	}
}

// The base of a second patch to a file would be in no clone of the fork.
func TestEachFileGetsAdditionsFromOnePatch(t *testing.T) {
	changedBy := map[string]string{}
	eachChange(t, func(series string, c change) {
		if len(c.hunks) == 0 {
			t.Errorf("%s adds nothing to %s", c.patch, c.path)
		}
		if other := changedBy[series+"/"+c.path]; other != "" {
			t.Errorf("%s and %s both change %s", other, c.patch, c.path)
		}
		changedBy[series+"/"+c.path] = c.patch
	})
}

func TestOnlyBundlesAreOptional(t *testing.T) {
	eachChange(t, func(_ string, c change) {
		if strings.HasPrefix(c.path, "manifests-") != strings.HasSuffix(c.patch, ".optional.patch") {
			t.Errorf("%s changes %s: the files that older releases lack, and no others, belong in an optional patch", c.patch, c.path)
		}
	})
}

// apply.sh knows by this hash that a file is already there.
func TestNewFilesMatchTheirHash(t *testing.T) {
	eachChange(t, func(_ string, c change) {
		got := blobHash(strings.Join(c.hunks, ""))
		if c.creates() && got != c.newBlob {
			t.Errorf("%s: %s hashes to %s, but its index line says %s", c.patch, c.path, got, c.newBlob)
		}
	})
}

func TestNewGoFilesAreFormatted(t *testing.T) {
	eachChange(t, func(_ string, c change) {
		if !c.creates() || !strings.HasSuffix(c.path, ".go") {
			return
		}
		source := strings.Join(c.hunks, "")
		if formatted, err := format.Source([]byte(source)); err != nil {
			t.Errorf("%s: %s: %v", c.patch, c.path, err)
		} else if diff := cmp.Diff(source, string(formatted)); diff != "" {
			t.Errorf("%s: %s needs gofmt:\n%s", c.patch, c.path, diff)
		}
	})
}

// blobHash returns the name that git gives a file's content.
func blobHash(content string) string {
	return fmt.Sprintf("%x", sha1.Sum([]byte(fmt.Sprintf("blob %d\x00%s", len(content), content))))
}
