#!/bin/sh
# Prints the folder that holds kube-apiserver, etcd and kubectl, and installs them under .tools if need be.
set -eu
tools=$(cd "$(dirname "$0")/.." && pwd)/.tools
version=1.34

if [ -n "${KUBEBUILDER_ASSETS:-}" ]; then
	cd "$KUBEBUILDER_ASSETS" && pwd
elif command -v micromamba >/dev/null; then
	if [ ! -e "$tools/k8s/installed-$version" ]; then
		echo "Installing Kubernetes $version and etcd from conda-forge into .tools" >&2
		micromamba create -y -q -p "$tools/k8s" --override-channels -c conda-forge \
			"kubernetes-server=$version" "kubernetes-client=$version" etcd >&2
		touch "$tools/k8s/installed-$version"
	fi
	echo "$tools/k8s/bin"
else
	go run sigs.k8s.io/controller-runtime/tools/setup-envtest@v0.25.3 use "$version" --bin-dir "$tools/envtest" -p path
fi
