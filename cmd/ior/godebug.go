//go:build go1.26

// A program gets the run-time defaults of the Go version in its go.mod. Ours has
// to say 1.20 for istiod's sake, which would turn 3DES and SHA-1 back on in TLS.
// An older toolchain does not know the version below, and skips this file.
//go:debug default=go1.26

package main
