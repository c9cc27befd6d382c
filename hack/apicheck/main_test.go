package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

const released = `package p

const Name = "ior"

var Default Options

type Options struct {
	Workers int
	secret  string
}

func (Options) Valid() bool { return true }

type Cache struct{ items []string }

type Informer interface{ HasSynced() bool }

func New(o Options) *Cache { return nil }
`

func writeModule(t *testing.T, source string) string {
	t.Helper()
	dir := t.TempDir()
	for name, text := range map[string]string{"go.mod": "module example.com/m\n\ngo 1.20\n", "go.sum": "", "p.go": source} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func TestCheck(t *testing.T) {
	description := t.TempDir()
	if err := describe(writeModule(t, released), description); err != nil {
		t.Fatal(err)
	}
	for name, c := range map[string]struct{ before, after, want string }{
		"no change":                    {"", "", ""},
		"a new field":                  {"Workers int", "Workers, Retries int", ""},
		"another unexported field":     {"items []string", "index map[string]int", ""},
		"a renamed function":           {"func New", "func Make", "New: removed"},
		"a new parameter":              {"o Options)", "o Options, more ...int)", "New: changed"},
		"a constant's value":           {`"ior"`, `"other"`, "Name: value changed"},
		"a variable's type":            {"Default Options", "Default *Options", "Default: changed"},
		"a field's type":               {"Workers int", "Workers uint", "Options.Workers: changed"},
		"a pointer receiver":           {"(Options) Valid", "(*Options) Valid", "Options.Valid: removed"},
		"a method in an interface":     {"HasSynced() bool", "HasSynced() bool; Run()", "Informer.Run: added"},
		"a struct that == cannot take": {"secret  string", "secret []byte", "old is comparable, new is not"},
		"code that does not compile":   {"return nil", "return", "not enough return values"},
	} {
		t.Run(name, func(t *testing.T) {
			err := check(writeModule(t, strings.Replace(released, c.before, c.after, 1)), description)
			if (err == nil) != (c.want == "") || err != nil && !strings.Contains(err.Error(), c.want) {
				t.Errorf("got %v, want %q", err, c.want)
			}
		})
	}
}

func TestAnEmptyDescriptionIsAnError(t *testing.T) {
	if err := check(writeModule(t, released), t.TempDir()); err == nil || !strings.Contains(err.Error(), "no importable package") {
		t.Errorf("got %v", err)
	}
}

func TestDescribeRefusesWhatItCannotDescribe(t *testing.T) {
	module := writeModule(t, "package p\n\ntype base struct{ Promoted int }\n\ntype T struct{ base }\n")
	if err := describe(module, t.TempDir()); err == nil || !strings.Contains(err.Error(), "T.Promoted") {
		t.Errorf("got %v", err)
	}
}
