# shellcheck shell=bash
# Makes Debian packages of staged components. Set `work`, `build`, `version` and `arch`.

maintainer="${DEBFULLNAME:-The clrlens authors} <${DEBEMAIL:-packages@clrlens.invalid}>"

comma_list() { sort -u | paste --serial --delimiters , | sed 's/,/, /g; s/,  /, /g'; }

deb_changelog() {
    printf 'clrlens (%s) stable; urgency=medium\n\n  * Release %s.\n\n -- %s  %s\n' \
        "${version:?}" "$version" "$maintainer" "$(date -uR --date "@$SOURCE_DATE_EPOCH")"
}

# built_using MAP: the source packages whose code is linked in, as Debian's policy wants them named.
built_using() {
    linked_packages "$1" | awk '{ print $1 " (= " $2 ")" }' | comma_list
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

# shared_dependencies LIBRARY: the packages that it needs, as their own records state them.
shared_dependencies() {
    local records=(/var/lib/dpkg/info/*:"$arch".shlibs) name major
    [[ -z ${sysroot:-} ]] || records=("$sysroot"/var/lib/dpkg/info/*.shlibs)
    readelf --dynamic "$1" | sed -nE 's/.*\(NEEDED\).*\[(.*)\.so\.(.*)\]$/\1 \2/p' |
        while read -r name major; do
            sed -n "s/^$name $major //p" "${records[@]}" | grep . ||
                die "No package offers $name.so.$major."
        done | comma_list
}

# development_dependencies PC-FILE: the packages of the modules that it requires.
development_dependencies() {
    local module
    sed -n 's/^Requires.private: //p' "$1" | tr ' ' '\n' | while read -r module; do
        query "${sysroot:-}" --search "*/pkgconfig/$module.pc" | cut -d: -f1
    done | comma_list
}

# Debian keeps libraries one folder deeper, and the pkg-config file's paths are relative.
move_to_multiarch() {
    local -A triplets=([amd64]=x86_64-linux-gnu [arm64]=aarch64-linux-gnu)
    local triplet=${triplets[$arch]} usr
    [[ -d $work/development/usr/lib/pkgconfig ]] || return 0
    sed -i -E 's#^(prefix|includedir)=[^/]*/#&../#' "$work/development/usr/lib/pkgconfig/clrlens.pc"
    for usr in "$work"/{library,development}/usr; do
        mv "$usr/lib" "$usr/$triplet"
        mkdir "$usr/lib"
        mv "$usr/$triplet" "$usr/lib"
    done
}

make_library_debs() {
    local map=$build/libclrlens.map library package dependencies
    move_to_multiarch
    library=$(find "$work/library" -type f -name 'libclrlens.so.*')
    package=libclrlens$(readelf --dynamic "$library" | sed -nE 's/.*\(SONAME\).*\.(.*)\]$/\1/p')

    mkdir -p "$work/library/DEBIAN" "$work/library/usr/share/doc/$package"
    echo "libclrlens ${package#libclrlens} $package (>= $version)" >"$work/library/DEBIAN/shlibs"
    echo "activate-noawait ldconfig" >"$work/library/DEBIAN/triggers"
    library_notices "$map" >"$work/library/usr/share/doc/$package/NOTICES"
    dependencies=$(shared_dependencies "$library")
    make_deb library "$package" "Depends: $dependencies" "Built-Using: $(built_using "$map")"

    mv "$work"/development/usr/share/doc/{clrlens,libclrlens-dev}
    cp "$work/library/usr/share/doc/$package/NOTICES" "$work/development/usr/share/doc/libclrlens-dev"
    dependencies=$(development_dependencies "$(find "$work/development" -name clrlens.pc)")
    make_deb development libclrlens-dev "Depends: $package (= $version), $dependencies"
}
