#!/bin/sh
program=@PROGRAM@
# A shell header with a packed program after it. The first call unpacks that into a private cache folder,
# named after its content; later calls only check that the folder is whole, and start it.
case ${1-} in --as=*) program=${1#--as=}; shift ;; esac
asset=$0

whole() {
  [ -O "$1" ] && [ ! -L "$1" ] && [ -O "$1/@HASH@" ] && [ -x "$1/@HASH@/orch-inbox" ] || return
  for file in @FILES@; do
    [ -e "$1/@HASH@/$file" ] || return
  done
}

unpack() (
  umask 077
  mkdir -p "$1" && [ -O "$1" ] && [ ! -L "$1" ] && scratch=$(mktemp -d "$1/unpacking.XXXXXX") || exit
  trap 'rm -rf "$scratch"' EXIT
  trap exit INT TERM HUP
  tail -c +@OFFSET@ "$asset" | gzip -dc | tar -xof - -C "$scratch" && whole "$scratch" || exit
  find "$scratch" -exec sync {} + || sync
  # Renames only: the folder appears whole or not at all, and a first call that loses the race changes nothing.
  if [ -e "$1/@HASH@" ] && ! whole "$1"; then
    for file in orch-inbox @FILES@; do
      [ -e "$1/@HASH@/$file" ] || { mkdir -p "$(dirname "$1/@HASH@/$file")" && mv "$scratch/@HASH@/$file" "$1/@HASH@/$file"; }
    done
  else
    mv "$scratch/@HASH@" "$1/"
  fi
)

start() {
  folder=$1/@HASH@
  shift
  # PyInstaller's executable would set these and start itself a second time.
  own_libraries=${LD_LIBRARY_PATH-}
  export LD_LIBRARY_PATH="$folder/lib" _PYI_ARCHIVE_FILE="$folder/orch-inbox" _PYI_PARENT_PROCESS_LEVEL=-1
  exec "$folder/orch-inbox" "$program" "$asset" "$own_libraries" "$@"
}

cache=${ORCH_CACHE:-${XDG_CACHE_HOME:-${HOME:-/nonexistent}/.cache}/orch-inbox}
whole "$cache" && start "$cache" "$@"

# Agent sandboxes keep the home read-only.
system_path=/usr/bin:/bin:$PATH
user=$(PATH=$system_path id -u)
set_aside=${TMPDIR:-/tmp}/orch-inbox-$user
whole "$set_aside" && start "$set_aside" "$@"
for place in "$cache" "$set_aside" "/var/tmp/orch-inbox-$user"; do
  whole "$place" || (PATH=$system_path; unpack "$place") </dev/null >/dev/null 2>&1
  whole "$place" && start "$place" "$@"
done

why="cannot unpack the program: no cache or temporary folder is writable, executable and has room, or this file is cut short"
case " $* " in
  *" --json "*) echo "{\"ok\":false,\"command\":\"\",\"error\":{\"code\":\"storage\",\"message\":\"$why\",\"hint\":\"Set ORCH_CACHE to a folder of your own.\",\"details\":{}}}" ;;
  *) echo "$program: $why. Set ORCH_CACHE to a folder of your own." >&2 ;;
esac
exit 4
