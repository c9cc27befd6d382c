#!/bin/sh
# Prints the path of helm or promtool, and installs it under .tools if it is not on the PATH.
# It exits 3 if it has no way to install the program.
set -eu
prefix=$(cd "$(dirname "$0")/.." && pwd)/.tools/$1
helm_version=4.2.0

install_helm() {
	if command -v micromamba >/dev/null; then
		micromamba create -y -q -p "$prefix" --override-channels -c conda-forge "kubernetes-helm=$helm_version"
	else
		GOBIN=$prefix/bin go install "helm.sh/helm/v4/cmd/helm@v$helm_version"
	fi
}

# conda-forge has no promtool. This unpacks Debian's package, which needs no root.
install_promtool() (
	command -v apt-get >/dev/null || { echo "Put promtool on the PATH." && exit 3; }
	tmp=$(mktemp -d)
	trap 'rm -rf "$tmp"' EXIT
	cd "$tmp"
	apt="apt-get -qq -o Dir::State::Lists=$tmp -o Dir::Cache=$tmp"
	$apt update
	# Before Debian 13, it is part of the server's package.
	$apt download promtool 2>/dev/null || $apt download prometheus
	dpkg-deb -x ./*.deb .
	install -D usr/bin/promtool "$prefix/bin/promtool"
)

if ! command -v "$1"; then
	[ -x "$prefix/bin/$1" ] || "install_$1" >&2
	echo "$prefix/bin/$1"
fi
