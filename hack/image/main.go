// Command image packs static Linux builds of ior into one multi-architecture
// OCI image. It needs no container engine, and the image has no base.
//
//	image -version VERSION -layout FOLDER [-push REGISTRY/NAME:TAG] ARCH=FILE...
//
// It pushes with the credentials that docker login or podman login has saved.
// It is a module of its own so that its dependencies stay out of the command's.
package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"os"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/remote"
)

type options struct {
	version, layout, push string
	// programs holds one ARCH=FILE for each architecture.
	programs []string
}

func main() {
	var o options
	flag.StringVar(&o.version, "version", "dev", "the version to label the image with")
	flag.StringVar(&o.layout, "layout", "", "the `FOLDER` to write the image to, as an OCI layout")
	flag.StringVar(&o.push, "push", "", "push the image to `REGISTRY/NAME:TAG` too")
	flag.Parse()
	o.programs = flag.Args()
	if err := run(o, os.Stdout); err != nil {
		fmt.Fprintln(os.Stderr, "image:", err)
		os.Exit(1)
	}
}

func run(o options, out io.Writer) error {
	if o.layout == "" || len(o.programs) == 0 {
		return errors.New("give -layout, and at least one ARCH=FILE")
	}
	index, err := newIndex(o.version, o.programs)
	if err != nil {
		return err
	}
	digest, err := index.Digest()
	if err != nil {
		return err
	}
	// Tools take each entry of a layout's own index for a separate image, so ours is nested in it.
	folder, err := layout.Write(o.layout, empty.Index)
	if err != nil {
		return err
	}
	if err := folder.AppendIndex(index); err != nil {
		return err
	}
	if o.push == "" {
		_, err = fmt.Fprintln(out, "Built", digest)
		return err
	}

	tag, err := parseTag(o.push)
	if err != nil {
		return err
	}
	if err := remote.WriteIndex(tag, index, remote.WithAuthFromKeychain(authn.DefaultKeychain)); err != nil {
		return fmt.Errorf("pushing %s: %w", tag, err)
	}
	_, err = fmt.Fprintf(out, "Pushed %s@%s\n", tag, digest)
	return err
}

// parseTag refuses a name with no registry, which would otherwise mean Docker Hub.
func parseTag(text string) (name.Tag, error) {
	tag, err := name.NewTag(text, name.StrictValidation)
	if err != nil {
		return tag, fmt.Errorf("%q is not of the form REGISTRY/NAME:TAG: %w", text, err)
	}
	return tag, nil
}
