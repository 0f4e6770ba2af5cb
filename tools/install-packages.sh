#!/bin/sh
# Installs those of the named Debian packages that are missing.
set -eu

if ! command -v apt-get >/dev/null; then
  echo "There is no apt-get here, so this system's equivalents are taken to be installed: $*" >&2
  exit 0
fi

missing=
for package in "$@"; do
  if ! dpkg-query -W -f '${db:Status-Status}\n' "$package" 2>/dev/null | grep -qx installed; then
    missing="$missing $package"
  fi
done
[ -n "$missing" ] || exit 0

echo "Installing$missing"
sudo=
[ "$(id -u)" -eq 0 ] || sudo=sudo
# One unreachable source must not stop the others from serving.
$sudo apt-get update -qq || true
# shellcheck disable=SC2086 # The names are separate words.
$sudo env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends $missing
