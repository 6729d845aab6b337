# shellcheck shell=bash
# The licences of other people's code in a binary, from its link map and the packages' own records.
# Set `version`, and `sysroot` for a cross-build.

# query ROOT ARGUMENT...: dpkg-query, for this machine ("") or for a sysroot.
query() { dpkg-query --admindir "$1/var/lib/dpkg" "${@:2}"; }

# package_line ROOT PACKAGE
package_line() {
    # shellcheck disable=SC2016 # these variables are dpkg-query's
    query "$1" --show --showformat '${source:Package} ${source:Version} ' "$2"
    echo "$1/usr/share/doc/${2%%:*}/copyright"
}

# linked_packages MAP: "SOURCE VERSION COPYRIGHT-FILE" for each source package that gave code.
# The map names an archive's member only if it was taken.
linked_packages() {
    local file root owner
    sed -nE 's|^(/[^(]*\.a)\(.*|\1|p; s|^LOAD (/.*\.o)$|\1|p' "$1" | sort -u |
        while read -r file; do
            [[ $file != "$PWD"/build/* ]] || continue
            file=$(realpath "$file") root=
            [[ -z ${sysroot:-} || $file != "$(realpath "$sysroot")"/* ]] || root=$(realpath "$sysroot")
            owner=$(query "$root" --search "${file#"$root"}") ||
                die "$file is linked in, but belongs to no package, so its licence is not known."
            package_line "$root" "${owner%%: *}"
        done | sort --stable --unique --key 1,1
}

heading() { printf '\n\n%s\n%s\n\n' "$1" "${1//?/=}"; }

# library_notices MAP [PREFACE [PACKAGE...]]: what the LGPL asks, the notice of each package in the
# map or the arguments, and the licences that they cite.
library_notices() {
    local packages package source release copyright licence cited=
    packages=$(linked_packages "$1") || exit
    for package in "${@:3}"; do
        packages+=$'\n'$(package_line "" "$package")
    done
    sed "s/@VERSION@/${version:?}/g" "${2:-scripts/packaging/notices.txt}"
    # shellcheck source=/dev/null
    heading "Source packages of $(source /etc/os-release && echo "$PRETTY_NAME")"
    cut -d' ' -f1,2 --output-delimiter = <<<"$packages"

    while read -r source release copyright; do
        heading "$source $release"
        cat "$copyright" || die "The package $source has lost its notice. Please reinstall it."
        cited+=$(grep -oE 'common-licenses/[[:alnum:].-]*[[:alnum:]]' "$copyright" || true)$'\n'
    done <<<"$packages"

    sed '/^$/d' <<<"$cited" | sort -u | while read -r licence; do
        heading "/usr/share/$licence"
        cat "/usr/share/$licence"
    done
}

# The bundle begins with a comment that web/build.js has gathered from the packages within it.
viewer_notices() {
    heading "The viewer's npm packages"
    sed -n '/^<!--$/,/^-->$/p' web/dist/viewer.html | sed '1,3d; $d' | fold --spaces --width 100
}

program_notices() {
    library_notices "$1"
    viewer_notices
}
