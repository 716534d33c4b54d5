#!/bin/sh
set -- --as=@PROGRAM@ "$@"
# A shell header with a packed program after it. The first call unpacks that into a private cache folder,
# named after its content; later calls only check that the folder is whole, and start it.
case ${2-} in --as=*) shift ;; esac

# Setting a variable that the caller exported would change it for every child. So the caller's values go along as
# arguments, and entry.py puts them back. A new variable must be added to BORROWED in pack.py.
set -- @BORROWED@ "$@"
_asset=$0

whole() {
  [ -O "$1" ] && [ ! -L "$1" ] && [ -O "$1/@HASH@" ] && [ -x "$1/@HASH@/orch-inbox" ] || return
  for _file in @FILES@; do
    [ -s "$1/@HASH@/$_file" ] || return
  done
  for _file in @EMPTY_FILES@; do
    [ -e "$1/@HASH@/$_file" ] || return
  done
}

unpack() (
  umask 077
  mkdir -p "$1" && [ -O "$1" ] && [ ! -L "$1" ] && _scratch=$(mktemp -d "$1/unpacking.XXXXXX") || exit
  trap 'rm -rf "$_scratch"' EXIT
  trap exit INT TERM HUP
  # Hidden from git, as the packed folder is. Not so "$1", which may hold the caller's own files.
  echo '*' >"$_scratch/.gitignore" && mkdir "$_scratch/@HASH@" || exit
  tail -c +@OFFSET@ "$_asset" | gzip -dc | tar -xmof - -C "$_scratch/@HASH@" && whole "$_scratch" || exit
  find "$_scratch" -exec sync {} + || sync
  # Renames only: the folder appears whole or not at all, and a first call that loses the race changes nothing.
  if [ -e "$1/@HASH@" ] && ! whole "$1"; then
    (cd "$_scratch" && find @HASH@ ! -type d) | while read -r _file; do
      [ -s "$1/$_file" ] || { mkdir -p "$1/${_file%/*}" && mv -f "$_scratch/$_file" "$1/$_file"; }
    done
  else
    mv "$_scratch/@HASH@" "$1/"
  fi
)

start() {
  _folder=$1/@HASH@
  shift
  # PyInstaller's executable would set the first three and start itself a second time. The rest would mislead it.
  export LD_LIBRARY_PATH="$_folder/lib" _PYI_ARCHIVE_FILE="$_folder/orch-inbox" _PYI_PARENT_PROCESS_LEVEL=-1
  unset _PYI_APPLICATION_HOME_DIR _PYI_LINUX_PROCESS_NAME _PYI_SPLASH_IPC PYINSTALLER_RESET_ENVIRONMENT
  exec "$_folder/orch-inbox" "$_asset" "$@"
}

# The last absolute path wins. A relative one would leave a copy in every folder that a call runs in.
_cache=/dev/null # no folder, not even for root
for _place in "${HOME:+$HOME/.cache/orch-inbox}" "${XDG_CACHE_HOME:+$XDG_CACHE_HOME/orch-inbox}" "${ORCH_CACHE-}"; do
  case $_place in /*) _cache=$_place ;; esac
done
whole "$_cache" && start "$_cache" "$@"

# Agent sandboxes keep the home read-only.
_path=/usr/bin:/bin:$PATH
_user=$(PATH=$_path; id -u)
case ${TMPDIR-} in /*) _aside=$TMPDIR/orch-inbox-$_user ;; *) _aside=/tmp/orch-inbox-$_user ;; esac
whole "$_aside" && start "$_aside" "$@"
for _place in "$_cache" "$_aside" "/var/tmp/orch-inbox-$_user"; do
  whole "$_place" || (PATH=$_path; unpack "$_place") </dev/null >/dev/null 2>&1
  whole "$_place" && start "$_place" "$@"
done

shift @BORROWED_COUNT@
_why="cannot unpack the program: no cache or temporary folder is writable, executable and has room, or this file is cut short"
_hint="Set ORCH_CACHE to the absolute path of a folder of your own."
case " $* " in
  *" --json "*) echo "{\"ok\":false,\"command\":\"\",\"error\":{\"code\":\"storage\",\"message\":\"$_why\",\"hint\":\"$_hint\",\"details\":{}}}" ;;
  *) echo "${1#--as=}: $_why. $_hint" >&2 ;;
esac
exit 4
