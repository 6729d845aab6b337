# shellcheck shell=bash
# The libraries of another architecture, unpacked into the cache. Installing them through multiarch
# would tie this machine's own packages to their versions.

# download_closure ARCH FOLDER PACKAGE...: all that they would bring to an empty machine.
download_closure() {
    local arch=$1 state=$2
    mkdir -p "$state"/{lists,archives}/partial
    : >"$state/status"
    local apt=(apt-get -qq -y "-oAPT::Architecture=$arch" "-oAPT::Architectures=$arch"
        "-oDir::State::Lists=$state/lists" "-oDir::State::Status=$state/status"
        "-oDir::Cache=$state" -oDebug::NoLocking=1 -oAcquire::Languages=none)
    "${apt[@]}" update 2>"$state/log" || true # a source may lack the architecture
    "${apt[@]}" install --download-only --no-install-recommends "${@:3}" 2>>"$state/log" ||
        die "$(<"$state/log")
The sources of this machine's apt do not offer the libraries for $arch."
}

# unpack_into ROOT DEB: runs none of its scripts, but leaves the records that dpkg-query reads.
unpack_into() {
    local root=$1 deb=$2 records=$1/var/lib/dpkg name
    name=$(dpkg-deb --field "$deb" Package)
    dpkg-deb --vextract "$deb" "$root" | sed -E 's/^\.//; s|/$||; /^$/d' >"$records/info/$name.list"
    dpkg-deb --info "$deb" shlibs >"$records/info/$name.shlibs" 2>/dev/null || true
    {
        dpkg-deb --field "$deb" Package Version Architecture Source Maintainer Description
        printf 'Status: install ok installed\n\n'
    } >>"$records/status"
}

# need_sysroot ARCH: sets `sysroot` to a folder with the libraries that the build needs.
need_sysroot() {
    local arch=$1 libraries draft deb link
    mapfile -t libraries < <(awk '$1 == "build" && $2 ~ /-dev$/ { print $2 }' scripts/packages.txt)
    sysroot=${cache:?}/sysroots/$arch-$(cksum <<<"${libraries[*]}" | cut -d' ' -f1)
    [[ ! -d $sysroot ]] || return 0

    say "Unpacking the libraries for $arch into $sysroot"
    mkdir -p "$cache/sysroots"
    draft=$(mktemp -d "$sysroot.XXXXXX")
    mkdir -p "$draft/var/lib/dpkg/info"
    download_closure "$arch" "$draft/apt" "${libraries[@]}"
    for deb in "$draft"/apt/archives/*.deb; do
        unpack_into "$draft" "$deb"
    done
    rm -r "$draft/apt"
    find "$draft" -lname '/*' | while read -r link; do
        ln -sfnr "$draft$(readlink "$link")" "$link"
    done
    mv -T "$draft" "$sysroot" 2>/dev/null || rm -r "$draft" # another run was quicker
}
