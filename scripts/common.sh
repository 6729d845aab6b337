# shellcheck shell=bash
# What the scripts share. Sourcing it moves to the top of the checkout.

set -euo pipefail
trap 'exit 130' INT # or else bash goes on after a command that handles Ctrl-C itself
cd "$(dirname "${BASH_SOURCE[0]}")/.."

cache=${CLRLENS_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/clrlens}
failed_steps=
export DOTNET_CLI_TELEMETRY_OPTOUT=1 DOTNET_NOLOGO=1 DOTNET_GENERATE_ASPNET_CERTIFICATE=false

say() { printf '%s\n' "$*" >&2; }
die() { say "$*"; exit 1; }
have() { command -v "$1" >/dev/null; }

# The distribution's Python, since it is the one that sees the distribution's packages.
python() { /usr/bin/python3 "$@"; }

can_install() { have apt-get && { ((EUID == 0)) || have sudo; }; }

# SYSTEMD_OFFLINE keeps a package, such as lttng-tools, from starting its daemon.
apt_get() {
    local command=(env DEBIAN_FRONTEND=noninteractive SYSTEMD_OFFLINE=1 apt-get -qq -y "$@")
    ((EUID == 0)) || command=(sudo "${command[@]}")
    "${command[@]}" >/dev/null
}

update_package_lists() {
    [[ -n ${lists_are_fresh:-} ]] || apt_get update || say "Going on with the old package lists."
    lists_are_fresh=1
}

is_installed() { [[ $(dpkg-query -W -f '${db:Status-Status}\n' "$1" 2>/dev/null) == installed* ]]; }
is_offered() { [[ $(LC_ALL=C apt-cache policy "^${1//+/[+]}\$") =~ Candidate:\ [0-9] ]]; }

install_packages() {
    say "Installing $*"
    apt_get install --no-install-recommends "$@"
}

# need_packages PURPOSE...: installs what packages.txt lists for these purposes.
need_packages() {
    local purpose package missing=() offered=()
    while read -r purpose package _; do
        if [[ " $* " == *" $purpose "* ]] && ! is_installed "$package"; then
            missing+=("$package")
        fi
    done <scripts/packages.txt
    ((${#missing[@]})) || return 0

    if ! have apt-get; then
        say "This is not Debian or Ubuntu. Assuming that it has their: ${missing[*]}"
        return
    fi
    can_install || die "As root, please run: apt-get install ${missing[*]}"
    update_package_lists
    for package in "${missing[@]}"; do
        if is_offered "$package"; then
            offered+=("$package")
        else
            say "This distribution does not offer $package; going on without it."
        fi
    done
    ((${#offered[@]} == 0)) || install_packages "${offered[@]}"
}

have_sdk() { have dotnet && dotnet --list-sdks | grep -E '^([89]|[1-9][0-9])\.' >/dev/null; }

install_distribution_sdk() {
    can_install || return
    update_package_lists
    local package
    for package in dotnet-sdk-{10,9,8}.0; do
        if is_offered "$package"; then
            install_packages "$package"
            return
        fi
    done
    return 1
}

install_conda_sdk() {
    have micromamba || return
    say "Installing the .NET SDK from conda-forge into $cache/sdk"
    micromamba create --quiet --yes --prefix "$cache/sdk" \
        --override-channels --channel conda-forge 'dotnet>=8' >/dev/null
}

# Puts a .NET SDK, version 8 or later, on PATH.
need_dotnet() {
    need_packages dotnet
    have_sdk && return
    if [[ -x $cache/sdk/lib/dotnet/dotnet ]] || { ! install_distribution_sdk && install_conda_sdk; }
    then
        export DOTNET_ROOT=$cache/sdk/lib/dotnet PATH=$cache/sdk/lib/dotnet:$PATH
        # This SDK cannot find the ICU library beside it, and building needs none.
        export DOTNET_SYSTEM_GLOBALIZATION_INVARIANT=1
    fi
    have_sdk || die "The samples need the .NET SDK, version 8 or later, and none could be installed.
Put its 'dotnet' on PATH (https://dotnet.microsoft.com/download), or install micromamba, with
which this script fetches the SDK itself. Then run it again."
}

# Installs Node, and what web/package-lock.json lists. Fails without Node 18 or later.
need_web() {
    have npm || need_packages npm
    have npm && (($(node --print 'parseInt(process.versions.node)') >= 18)) || return
    [[ web/node_modules/.package-lock.json -nt web/package-lock.json ]] ||
        npm ci --prefix web --ignore-scripts --no-audit --no-fund --loglevel=error >/dev/null
}

# What is still missing afterwards skips the viewer's tests, and in CI fails them.
need_browser() {
    have "${CLRLENS_CHROMIUM:-chromium}" || need_packages browser
    need_web || say "The viewer's tests need Node 18 or later, and the packages of web/."
}

# configure_checked FOLDER [OPTION...]: a build with the unit tests, sanitisers and warnings as errors.
configure_checked() {
    cmake -S . -B "$1" -G Ninja -DCMAKE_BUILD_TYPE=Debug \
        -DCLRLENS_TESTS=ON -DCLRLENS_SANITIZE=ON -DCLRLENS_WERROR=ON "${@:2}" >/dev/null
}

# compile FOLDER [TARGET...]: shows progress on a terminal, and elsewhere only what went wrong.
compile() {
    if [[ -t 1 ]]; then
        ninja -C "$@"
    else
        ninja -C "$@" | sed -E '/^(\[[0-9]+\/[0-9]+\] |ninja: (Entering|no work))/d'
    fi
}

# step NAME COMMAND...: runs and times a command. A failure is kept for finish_steps.
step() {
    local name=$1 started=$SECONDS outcome=ok
    shift
    if ! "$@"; then
        outcome=FAILED
        failed_steps+=${failed_steps:+, }$name
    fi
    say "== $name: $outcome, $((SECONDS - started)) s"
}

finish_steps() { [[ -z $failed_steps ]] || die "== Failed after $SECONDS s: $failed_steps"; }
