#!/bin/sh
# Install, upgrade or remove the wearwatch service. Running it twice does no harm.
set -eu

usage() {
    cat <<'END'
usage: install.sh [install | upgrade] [--wheels DIR] [--extras LIST] [--root DIR]
       install.sh remove [--purge] [--root DIR]

  --wheels DIR   install with no network, from a folder made by: pip wheel . --wheel-dir DIR
  --extras LIST  such as metrics, or tools
  --root DIR     only lay the files out under DIR; leave users and systemd alone
  --purge        also delete the configuration, and all that the agent has learnt and stored
END
}

fail() {
    echo "install.sh: $*" >&2
    exit 1
}

action=install wheels='' extras='' root='' purge=''
while [ $# -gt 0 ]; do
    case $1 in
        install | upgrade | remove) action=$1 ;;
        --wheels) wheels=${2:?--wheels needs a folder} && shift ;;
        --extras) extras="[${2:?--extras needs a list}]" && shift ;;
        --root) root=$(realpath -m "${2:?--root needs a folder}") && shift ;;
        --purge) purge=yes ;;
        -h | --help) usage && exit 0 ;;
        *) usage >&2 && exit 2 ;;
    esac
    shift
done

source=$(cd "$(dirname "$0")/.." && pwd)
home=$root/opt/wearwatch
config=$root/etc/wearwatch/wearwatch.toml
unit=$root/etc/systemd/system/wearwatch.service
command=$root/usr/local/bin/wearwatch
umask 022

[ -n "$root" ] || [ "$(id -u)" = 0 ] || fail "run it as root"

on_this_system() { [ -z "$root" ]; }
with_systemd() { on_this_system && [ -d /run/systemd/system ]; }

remove() {
    if with_systemd && [ -e "$unit" ]; then systemctl disable --now wearwatch; fi
    rm -rf "$home" "$unit" "$command"
    if with_systemd; then systemctl daemon-reload; fi
    if [ -n "$purge" ]; then
        rm -rf "$root/etc/wearwatch" "$root/var/lib/wearwatch"
        if on_this_system && id wearwatch >/dev/null 2>&1; then userdel wearwatch; fi
        echo "removed, with its configuration and state"
    else
        echo "removed; $root/etc/wearwatch and $root/var/lib/wearwatch are kept"
    fi
}

# Each release gets a new environment. The service moves to it only once it has read the configuration and models.
build() {
    python=${PYTHON:-python3}
    "$python" -c 'import sys; sys.exit(sys.version_info < (3, 11))' || fail "Python 3.11 or later is needed; set PYTHON"
    if on_this_system; then
        case $("$python" -c 'import os, sys; print(os.path.realpath(sys.executable))') in
            /home/* | /root/*) fail "the service cannot see a Python in a home folder; set PYTHON=/usr/bin/python3" ;;
        esac
    fi
    mkdir -p "$home"
    release=$(mktemp -d "$home/release-XXXXXX")
    trap 'rm -rf "$release"' EXIT
    chmod 755 "$release"
    "$python" -m venv "$release" || fail "cannot make a virtual environment; on Debian, install python3-venv"
    if [ -n "$wheels" ]; then
        "$release/bin/python" -m pip install --quiet --no-index --find-links "$wheels" "wearwatch$extras"
    else
        "$release/bin/python" -m pip install --quiet "$source$extras"
    fi
    [ -e "$config" ] || "$release/bin/wearwatch" init --service --config "$config" 2>/dev/null
    "$release/bin/wearwatch" check --offline --config "$config" || fail "the check failed; the service is as it was"
    trap - EXIT
}

switch() {
    previous=$(readlink "$home/current" || true)
    if on_this_system && ! id wearwatch >/dev/null 2>&1; then
        useradd --system --user-group --no-create-home --home-dir /var/lib/wearwatch --shell /usr/sbin/nologin wearwatch
    fi
    mkdir -p "$(dirname "$unit")" "$(dirname "$command")"
    cp "$source/deploy/wearwatch.service" "$unit"
    ln -sfn "$(basename "$release")" "$home/next"
    mv -T "$home/next" "$home/current"
    ln -sfn "$home/current/bin/wearwatch" "$command"
    if with_systemd; then
        systemctl daemon-reload
        systemctl enable --quiet wearwatch
        systemctl try-restart wearwatch
    fi
    for old in "$home"/release-*; do
        [ "$old" = "$release" ] || [ "$(basename "$old")" = "$previous" ] || rm -rf "$old"
    done
    echo "installed $("$command" --version)"
    [ -n "$previous" ] || echo "edit $config, then run: systemctl start wearwatch"
}

if [ "$action" = remove ]; then
    remove
else
    # An upgrade keeps the extras that were asked for before.
    [ -n "$extras" ] || extras=$(cat "$home/current/extras" 2>/dev/null || true)
    build
    echo "$extras" >"$release/extras"
    switch
fi
