#!/bin/sh
# Puts the application in this folder into your menu, and lets it open Flowmill's files.
set -eu
here=$(cd "$(dirname "$0")" && pwd)
share=${XDG_DATA_HOME:-$HOME/.local/share}

mkdir -p "$share/applications" "${XDG_CONFIG_HOME:-$HOME/.config}"
install -D -m 644 "$here/flowmill.svg" "$share/icons/hicolor/scalable/apps/flowmill.svg"
{
  grep -v '^Exec=' "$here/flowmill.desktop"
  printf 'Exec="%s/flowmill" %%f\n' "$here"
} >"$share/applications/flowmill.desktop"
xdg-mime install --mode user --novendor "$here/flowmill.xml"
xdg-mime default flowmill.desktop application/x-flowmill application/x-flowmill-bundle
