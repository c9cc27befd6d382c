#!/usr/bin/env bash
# Applies a patch series to a checkout of a Maistra fork, and stages the result.
# The result is built in an index of its own, so a refusal leaves the checkout as it was.
set -euo pipefail
shopt -s nullglob

readonly module=github.com/maistra/ior-labelsync
readonly module_copy=third_party/ior-labelsync
readonly base_branch=maistra-2.5

refuse() {
  printf '%s\n' "$@" >&2
  exit 1
}

usage() {
  printf '%s\n' "$1" \
    "usage: make apply-istio FORK=DIR      or  patches/apply.sh istio DIR" \
    "       make apply-operator FORK=DIR   or  patches/apply.sh istio-operator DIR" >&2
  exit 2
}

check_git() {
  local major minor
  IFS=. read -r major minor _ <<<"$(git version | cut -d' ' -f3)"
  # An older git tries line numbers before a merge, and misplaces a hunk that has no context.
  ((major > 2 || minor >= 32)) || refuse "This needs git 2.32 or later: upgrade git $major.$minor."
}

enter_fork() {
  local advice="Set FORK to the top folder of a git clone of maistra/$series, on a 2.5 branch."
  cd -- "$fork" 2>/dev/null || refuse "$fork is not a folder. $advice"
  local prefix
  prefix=$(git rev-parse --show-toplevel >/dev/null && git rev-parse --show-prefix) ||
    refuse "$fork is not a git checkout. $advice"
  [[ -z $prefix ]] || refuse "$fork is inside another checkout. $advice"
  git cat-file -e "HEAD:$landmark" 2>/dev/null ||
    refuse "$fork is not maistra/$series 2.5: its HEAD has no $landmark. $advice"
}

# Prints "blob path" for each file that a patch changes but does not create.
bases() {
  awk '/^index / { split($2, blobs, ".") } /^--- a\// { print blobs[1], substr($0, 7) }' "$1"
}

# Prints "blob path" for each file that a patch creates.
creations() {
  awk '/^index / { split($2, blobs, ".") } /^\+\+\+ b\// && blobs[1] ~ /^0+$/ { print blobs[3], substr($0, 7) }' "$1"
}

# An optional patch is skipped on a commit that has none of its files.
is_skipped() {
  [[ $1 == *.optional.patch ]] || return 1
  local path
  while read -r _ path; do
    ! git cat-file -e "HEAD:$path" 2>/dev/null || return 1
  done < <(bases "$1")
}

# Without a base, git applies a hunk by line number, perhaps in the wrong place, and reports success.
check_bases() {
  local blob path deepen=
  [[ $(git rev-parse --is-shallow-repository) == false ]] || deepen=" --unshallow"
  while read -r blob path; do
    git cat-file -e "$blob" 2>/dev/null ||
      refuse "$fork lacks the version of $path that ${1##*/} is based on. Fetch it, and run this again:" \
        "  git -C $(printf %q "$fork") fetch$deepen https://github.com/maistra/$series $base_branch"
  done < <(bases "$1")
}

# Runs git on the index that holds the result.
result() { GIT_INDEX_FILE=$tmp/index git "$@"; }

add_patch() {
  local blob path present options=(--cached --3way --unidiff-zero --whitespace=nowarn)
  # A merge takes in lines that are there already, but not a file.
  while read -r blob path; do
    present=$(result rev-parse -q --verify ":$path") || continue
    [[ $present == "$blob" ]] ||
      refuse "$fork has a different $path from the one in ${1##*/}, and nothing was changed." \
        "Revert the commits that brought it, and run this again."
    options+=("--exclude=$path")
  done < <(creations "$1")
  result apply "${options[@]}" "$1" >"$tmp/log" 2>&1 ||
    refuse "$(grep -v -e '^Falling back' -e 'cleanly\.$' "$tmp/log")" \
      "${1##*/} does not apply to this commit, and nothing was changed." \
      "Check out a 2.5 branch. If another version of the series is committed here, revert it first."
}

add_file() {
  local blob
  blob=$(git hash-object -w --no-filters -- "$1")
  result update-index --add --cacheinfo 100644 "$blob" "$2"
}

# Prints the folder of each package of this module that the given Go files or patches import.
imports() {
  sed -nE "s|^\+?(import)?[[:space:]]*([[:alnum:]_.]+ )?\"$module/([^\"]+)\"( +//.*)?\$|\3|p" "$@"
}

# Prints the Go files that istiod compiles: those of the packages that the patches import, directly or not.
# This reads the sources, because go list may download modules.
imported_files() (
  cd "$root"
  local packages file next=0
  # shellcheck disable=SC2207
  packages=($(imports patches/istio/*.patch))
  while ((next < ${#packages[@]})); do
    if [[ " ${packages[*]:0:next} " != *" ${packages[next]} "* ]]; then
      for file in "${packages[next]}"/*.go; do
        [[ $file != *_test.go ]] || continue
        echo "$file"
        # shellcheck disable=SC2207
        packages+=($(imports "$file"))
      done
    fi
    next=$((next + 1))
  done
)

# Prints the commit of this module that the files in $tmp/files are from.
source_commit() (
  cd "$root"
  local commit
  if [[ ! -e .git ]] || ! commit=$(git rev-parse -q --verify HEAD); then
    echo "unknown, as the source was not a git checkout"
  elif [[ -n $(xargs git --no-optional-locks status --porcelain -- <"$tmp/files") ]]; then
    echo "$commit, with uncommitted changes"
  else
    echo "$commit"
  fi
)

# The module is not published, and the fork builds in a container that sees only the checkout.
add_module() {
  local path
  result ls-files -z -- "$module_copy" | result update-index -z --force-remove --stdin
  printf '%s\n' go.mod go.sum >"$tmp/files"
  imported_files >>"$tmp/files"
  [[ ! -f $root/LICENSE ]] || echo LICENSE >>"$tmp/files"
  while IFS= read -r path; do
    add_file "$root/$path" "$module_copy/$path"
  done <"$tmp/files"
  printf '%s\n' "This is a copy of part of $module, made by its patches/apply.sh. Do not edit it." \
    "Commit: $(source_commit)" >"$tmp/ORIGIN"
  add_file "$tmp/ORIGIN" "$module_copy/ORIGIN"
}

require_module() {
  git cat-file blob HEAD:go.mod >"$tmp/go.mod"
  local older
  older=$(LC_ALL=C awk -f "$root/patches/rank.awk" -f "$root/patches/older.awk" "$root/go.mod" "$tmp/go.mod")
  [[ -z $older ]] || refuse "$older" "$module would raise these versions in $fork, so nothing was changed. Check out a 2.5 branch."

  if ! grep -qF "$module" "$tmp/go.mod"; then
    printf '\nrequire %s v0.0.0\n\nreplace %s => ./%s\n' "$module" "$module" "$module_copy" >>"$tmp/go.mod"
  elif ! grep -qF "$module => ./$module_copy" "$tmp/go.mod"; then
    refuse "The go.mod in $fork takes $module from somewhere else. Remove its lines there, commit, and run this again."
  fi
  add_file "$tmp/go.mod" go.mod

  git cat-file blob HEAD:go.sum | LC_ALL=C awk -f "$root/patches/rank.awk" -f "$root/patches/sums.awk" "$root/go.sum" - >"$tmp/go.sum"
  add_file "$tmp/go.sum" go.sum
}

is_applied() {
  [[ $1 != "$(git rev-parse 'HEAD^{tree}')" ]] || return 0
  result update-index -q --refresh >/dev/null
  result diff-files --quiet
}

check_out() {
  local changes
  changes=$(git status --porcelain --untracked-files=normal)
  [[ -z $changes ]] || refuse "$changes" "$fork has uncommitted changes. Commit them, or run git stash -u there, and run this again."
  git read-tree -m -u HEAD "$1" && return
  # The tree was clean, and the other index lists every file that may have been written.
  result read-tree --reset -u HEAD
  git update-index -q --refresh >/dev/null 2>&1 || true
  refuse "git could not write to $fork, and nothing was changed. Fix the error above, and run this again."
}

series=${1-}
fork=${2-}
# Not every shell expands the tilde in FORK=~/dir.
[[ $fork != \~/* ]] || fork=$HOME/${fork#*/}
case $series in
istio) landmark=pilot/pkg/config/kube/ior ;;
istio-operator) landmark=pkg/apis/maistra/v2 ;;
*) usage "The series must be istio or istio-operator." ;;
esac
[[ -n $fork ]] || usage "FORK is missing: name your checkout of maistra/$series."
(($# == 2)) || usage "Too many arguments: quote a path that has spaces."

check_git
# A hook or a rebase exports variables that would point git at another repository.
# shellcheck disable=SC2046
unset CDPATH $(git rev-parse --local-env-vars)
root=$(cd -- "$(dirname -- "${BASH_SOURCE[0]}")/.." && pwd)
enter_fork
tmp=$(mktemp -d)
trap 'rm -rf "$tmp"' EXIT

result read-tree HEAD
for patch in "$root/patches/$series"/*.patch; do
  if is_skipped "$patch"; then
    echo "Skipping ${patch##*/}: this commit has none of its files."
  else
    check_bases "$patch"
    add_patch "$patch"
  fi
done
if [[ $series == istio ]]; then
  require_module
  add_module
fi
tree=$(result write-tree)

if is_applied "$tree"; then
  echo "The $series series is already applied to $fork."
  exit
fi
check_out "$tree"
echo "Applied the $series series to $fork. The changes are staged, ready to commit."
if [[ $series == istio && -f vendor/modules.txt ]]; then
  echo "This checkout has a vendor folder: run go mod vendor there before you build."
fi
