package main

import (
	"archive/tar"
	"encoding/json"
	"io"
	"log"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/validate"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// newOptions returns options for two programs, each of which holds the name of its architecture.
func newOptions(t *testing.T) options {
	o := options{version: "v1", layout: t.TempDir()}
	for _, arch := range []string{"amd64", "arm64"} {
		file := filepath.Join(t.TempDir(), "ior")
		must(t, os.WriteFile(file, []byte(arch), 0o600))
		o.programs = append(o.programs, arch+"="+file)
	}
	return o
}

func TestEachArchitecturePullsItsOwnProgram(t *testing.T) {
	t.Setenv("DOCKER_CONFIG", t.TempDir())
	server := httptest.NewServer(registry.New(registry.Logger(log.New(io.Discard, "", 0))))
	defer server.Close()
	o := newOptions(t)
	o.push = server.Listener.Addr().String() + "/net/ior:v1"
	var out strings.Builder
	must(t, run(o, &out))

	pushed, err := name.ParseReference(strings.Fields(out.String())[1])
	must(t, err)
	for _, arch := range []string{"amd64", "arm64"} {
		image, err := remote.Image(pushed, remote.WithPlatform(v1.Platform{OS: "linux", Architecture: arch}))
		must(t, err)
		must(t, validate.Image(image))
		files := tar.NewReader(mutate.Extract(image))
		header, err := files.Next()
		must(t, err)
		program, err := io.ReadAll(files)
		must(t, err)
		if header.Name != "ior" || header.Mode != 0o555 || string(program) != arch {
			t.Errorf("the image for %s has %s, with mode %o and content %q", arch, header.Name, header.Mode, program)
		}
	}
}

func TestTheImageRunsAsTheContainerfileSays(t *testing.T) {
	containerfile, err := os.ReadFile("../../Containerfile")
	must(t, err)
	image, err := newImage("v1", "amd64", "main.go")
	must(t, err)
	file, err := image.ConfigFile()
	must(t, err)
	entrypoint, err := json.Marshal(file.Config.Entrypoint)
	must(t, err)
	cmd, err := json.Marshal(file.Config.Cmd)
	must(t, err)
	_, lastStage, _ := strings.Cut(string(containerfile), "FROM scratch")
	for _, line := range []string{"USER " + file.Config.User, "ENTRYPOINT " + string(entrypoint), "CMD " + string(cmd)} {
		if !strings.Contains(lastStage, line+"\n") {
			t.Errorf("the Containerfile's last stage lacks %q", line)
		}
	}
}

func TestTheSameProgramsGiveTheSameDigest(t *testing.T) {
	var first, second strings.Builder
	must(t, run(newOptions(t), &first))
	must(t, run(newOptions(t), &second))
	if first.String() != second.String() || !strings.Contains(first.String(), "sha256:") {
		t.Errorf("got %q, and then %q", first.String(), second.String())
	}
}

func TestANameNeedsItsRegistryAndTag(t *testing.T) {
	for _, target := range []string{"ior", "ior:v1", "team/ior:v1", "registry.example.com/ior"} {
		if tag, err := parseTag(target); err == nil {
			t.Errorf("%s was read as %s", target, tag.Name())
		}
	}
}
