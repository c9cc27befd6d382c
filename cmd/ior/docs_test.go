package main

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// filesEndingIn returns the text of the project's files, by their path from its root.
func filesEndingIn(t *testing.T, suffix string, folders ...string) map[string]string {
	t.Helper()
	files := map[string]string{}
	for _, folder := range folders {
		err := fs.WalkDir(os.DirFS("../.."), folder, func(path string, entry fs.DirEntry, err error) error {
			switch {
			case err != nil:
			case entry.IsDir() && path != "." && strings.HasPrefix(entry.Name(), "."):
				return fs.SkipDir
			case strings.HasSuffix(path, suffix) && !strings.HasSuffix(path, "_test.go"):
				files[path] = readFile(t, path)
			}
			return err
		})
		if err != nil {
			t.Fatal(err)
		}
	}
	return files
}

// captures returns the first group of each match.
func captures(pattern, text string) (found []string) {
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
		found = append(found, match[1])
	}
	return found
}

func productCode(t *testing.T) string {
	var code strings.Builder
	for _, text := range filesEndingIn(t, ".go", "cmd", "internal", "ior", "pkg") {
		code.WriteString(text)
	}
	return code.String()
}

func commands() map[string]*cobra.Command {
	return map[string]*cobra.Command{"run": newRunCommand(), "plan": newPlanCommand(), "explain": newExplainCommand(), "export": newExportCommand(), "list": newListCommand()}
}

func TestTheReferenceHasEveryFlag(t *testing.T) {
	for name, cmd := range commands() {
		page := "docs/plan.md"
		if name == "run" {
			page = "docs/operating.md"
		}
		cmd.Flags().VisitAll(func(f *pflag.Flag) {
			if !regexp.MustCompile("(?m)^\\| [^|]*`--?" + f.Name + "[ `]").MatchString(readFile(t, page)) {
				t.Errorf("%s has no row for ior %s --%s", page, name, f.Name)
			}
		})
	}
}

func TestTheReferenceHasEveryNameInTheCode(t *testing.T) {
	code := productCode(t)
	_, findings, _ := strings.Cut(code, "// The types of Finding")
	findings, _, _ = strings.Cut(findings, ")")
	for _, kind := range []struct {
		name, page string
		names      []string
	}{
		{"reason", "docs/operating.md docs/routers.md docs/troubleshooting.md", captures(`\bReason\w+ += "(\w+)"`, code)},
		{"finding", "docs/plan.md", captures(`= "(\w+)"`, findings)},
		{"cause", "docs/plan.md", captures(`\bCause += "(\w+)"`, code)},
		{"metric", "docs/operating.md", captures(`"(ior_\w+)"`, code)},
		{"variable", "docs/operating.md docs/gateways.md", captures(`= "(IOR_\w+)"`, code)},
		{"rule", "docs/policy.md", captures(`Rule += "([a-z-]+)"`, code)},
		{"key", "docs/gateways.md docs/guards.md docs/meshes.md docs/routers.md", captures(`= "((?:maistra|route\.openshift)\.io/[\w-]+)"`, code)},
	} {
		if len(kind.names) < 3 {
			t.Errorf("the test finds only %q of the code's %ss", kind.names, kind.name)
		}
		var text string
		for _, page := range strings.Fields(kind.page) {
			text += readFile(t, page)
		}
		for _, name := range kind.names {
			if !strings.Contains(text, "`"+name+"`") && !strings.Contains(text, "`"+name+":") {
				t.Errorf("%s lacks the %s %s", kind.page, kind.name, name)
			}
		}
	}
}

func TestTheDocsQuoteRealLogLines(t *testing.T) {
	_, section, _ := strings.Cut(readFile(t, "docs/troubleshooting.md"), "## Nothing is written")
	code, lines := productCode(t), captures("(?m)^\\| `([^`]+)`", section)
	for _, line := range lines {
		if !strings.Contains(code, `"`+line) {
			t.Errorf("no log line starts with %q", line)
		}
	}
	if len(lines) == 0 {
		t.Error("the page quotes none")
	}
}

func TestTheReadmeShowsRealOutput(t *testing.T) {
	readme := readFile(t, "README.md")
	shown := captures("(?s)\\$ ior plan -f testdata/copy-labels\n(.*?)\\.\\.\\.", readme)
	if r := ior("", "plan", "-f", "../../testdata/copy-labels"); len(shown) != 1 || !strings.HasPrefix(r.stdout, shown[0]) {
		t.Errorf("the README should show the start of:\n%s", r.stdout)
	}
	if !strings.Contains(readme, readFile(t, "testdata/copy-labels/mesh.yaml")) {
		t.Error("the README's control plane is not that of the example")
	}
}

func TestTheLibrarysGuideShowsItsExample(t *testing.T) {
	example := captures("(?s)```go\n(.*?)```", readFile(t, "docs/library.md"))
	if len(example) != 1 || !strings.Contains(strings.ReplaceAll(readFile(t, "e2e/examples/mirror/example_test.go"), "\n\t", "\n"), example[0]) {
		t.Errorf("the guide's Go is not that of the example: %q", example)
	}
}

func TestTheDocsCommandsHaveRealFlags(t *testing.T) {
	for page, text := range filesEndingIn(t, ".md", ".") {
		for _, line := range captures("\\bior ((?:run|plan|explain|export|list) [^`|#\n]*)", strings.ReplaceAll(text, "\\\n", "")) {
			cmd := commands()[strings.Fields(line)[0]]
			for _, flag := range captures(` --([a-z-]+)`, line) {
				if cmd.Flags().Lookup(flag) == nil && flag != "help" {
					t.Errorf("%s: ior %s has no flag --%s", page, cmd.Name(), flag)
				}
			}
		}
	}
}

func TestTheDocsLinksResolve(t *testing.T) {
	pages := filesEndingIn(t, ".md", ".")
	// GitHub makes an anchor of each heading in this way.
	punctuation := regexp.MustCompile(`[^\w -]`)
	hasAnchor := func(page, anchor string) bool {
		for _, heading := range captures(`(?m)^#+ (.*)$`, pages[page]) {
			if strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(heading), ""), " ", "-") == anchor {
				return true
			}
		}
		return false
	}
	for page, text := range pages {
		for _, link := range captures(`\]\(([^):]+)\)`, text) {
			target, anchor, _ := strings.Cut(link, "#")
			if target == "" {
				target = filepath.Base(page)
			}
			target = filepath.Join(filepath.Dir(page), target)
			if _, err := os.Stat(filepath.Join("../..", target)); err != nil || anchor != "" && !hasAnchor(target, anchor) {
				t.Errorf("%s: the link %s leads nowhere", page, link)
			}
		}
		if strings.HasPrefix(page, "docs/") && !strings.Contains(pages["README.md"], "("+page+")") {
			t.Errorf("the README does not list %s", page)
		}
	}
}
