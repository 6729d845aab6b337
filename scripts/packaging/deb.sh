# shellcheck shell=bash
# Makes Debian packages of staged components. Set `work`, `build`, `version` and `arch`.

maintainer="${DEBFULLNAME:-The clrlens authors} <${DEBEMAIL:-packages@clrlens.invalid}>"

deb_changelog() {
    printf 'clrlens (%s) stable; urgency=medium\n\n  * Release %s.\n\n -- %s  %s\n' \
        "${version:?}" "$version" "$maintainer" "$(date -uR --date "@$SOURCE_DATE_EPOCH")"
}

# built_using MAP: the source packages whose code is linked in, as Debian's policy wants them named.
built_using() {
    linked_packages "$1" | awk '{ printf "%s%s (= %s)", (NR > 1 ? ", " : ""), $1, $2 }'
}

# make_deb COMPONENT PACKAGE FIELD...: scripts/packaging/COMPONENT.control has the constant fields.
make_deb() {
    local root=${work:?}/$1 package=$2
    local documents=$root/usr/share/doc/$package template=scripts/packaging/$1

    mkdir -p "$root/DEBIAN" "$documents"
    rm -f "$documents/LICENSE"
    cat LICENSE >"$documents/copyright"
    [[ ! -f $documents/NOTICES ]] ||
        printf '\nNOTICES has the licences of the libraries within.\n' >>"$documents/copyright"
    deb_changelog | gzip --best --no-name >"$documents/changelog.gz"
    [[ ! -f $template.lintian ]] ||
        install -D -m 644 "$template.lintian" "$root/usr/share/lintian/overrides/$package"

    (cd "$root" && find usr -type f -print0 | sort -z | xargs -0 md5sum) >"$root/DEBIAN/md5sums"
    printf '%s\n' "Package: $package" "Source: clrlens" "Version: $version" \
        "Architecture: ${arch:?}" "Maintainer: $maintainer" "Priority: optional" \
        "Installed-Size: $(installed_size "$root/usr")" "${@:3}" |
        cat - "$template.control" >"$root/DEBIAN/control"
    find "$root" -exec touch --no-dereference --date "@$SOURCE_DATE_EPOCH" {} +
    dpkg-deb --root-owner-group -Zxz --build "$root" "$work/dist" >/dev/null
}

# In KiB. Unlike du's answer, it does not depend on the file system.
installed_size() {
    find "$1" -printf '%y %s\n' |
        awk '{ sum += $1 == "f" ? int(($2 + 1023) / 1024) : 1 } END { print sum }'
}

make_program_deb() {
    local share=$work/program/usr/share
    gzip --best --no-name "$share/man/man1/clrlens.1"
    mv "$share/zsh/site-functions" "$share/zsh/vendor-completions"
    make_deb program clrlens "Built-Using: $(built_using "${build:?}/clrlens.map")"
}
