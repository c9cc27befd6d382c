#!/bin/sh
# Brings release/go.mod and go.sum in step with the command's imports. With --check, it only reports a difference.
#
# Go would take a newly imported module at the root go.mod's version, which is as old as istiod's. So each module is
# first raised to the version that e2e/go.mod has. No version is ever lowered.
set -eu
cd "$(dirname "$0")/../release"
tmp=$(mktemp -d)
trap 'rm -r "$tmp"' EXIT

cp go.mod go.sum "$tmp"
sed -n '/^require (/,/^)/p' ../e2e/go.mod >>"$tmp/go.mod"
go mod tidy -modfile "$tmp/go.mod"

if [ "${1:-}" != --check ]; then
	cp "$tmp/go.mod" "$tmp/go.sum" .
elif ! diff -u go.mod "$tmp/go.mod" || ! diff -u go.sum "$tmp/go.sum"; then
	echo "The lock in release/ is out of date. Run make lock, and commit the result." >&2
	exit 1
fi
