# shellcheck shell=bash
# The build for Windows, and the zip that is made of it.

# Debian has neither library for Windows. Both DLLs need Microsoft's vcruntime140.dll.
conda_packages=(libsqlite libexpat vc14_runtime)

# conda_record FOLDER PACKAGE FIELD
conda_record() {
    python -c 'import json, sys; print(json.load(sys.stdin)[sys.argv[1]])' "$3" \
        <"$(echo "$1/conda-meta/$2"-[0-9]*.json)"
}

# Sets `dlls` to a folder with those packages, and with their licences as PACKAGE.licence.
need_dlls() {
    local draft package
    dlls=${cache:?}/sysroots/windows-$(cksum <<<"${conda_packages[*]}" | cut -d' ' -f1)
    [[ ! -d $dlls ]] || return 0

    have micromamba || die "The build for Windows needs micromamba, to fetch two libraries."
    say "Unpacking the libraries for Windows into $dlls"
    draft=$dlls.$$
    micromamba create --quiet --yes --prefix "$draft" --platform win-64 --no-deps --always-copy \
        --override-channels --channel conda-forge "${conda_packages[@]}" >/dev/null || return
    for package in "${conda_packages[@]}"; do
        find "$(conda_record "$draft" "$package" extracted_package_dir)/info" \
            \( -name COPYING -o -name LICENSE.TXT \) -path '*/info/licenses/*' -exec cat {} + \
            >"$draft/$package.licence"
    done
    mv -T "$draft" "$dlls" 2>/dev/null || rm -r "$draft" # another run was quicker
}

# configure_windows FOLDER [OPTION...]
configure_windows() {
    need_packages build windows
    need_dlls &&
        cmake -S . -B "$1" -G Ninja -DCMAKE_TOOLCHAIN_FILE=cmake/mingw.cmake \
            -DCLRLENS_DLLS="$dlls" --no-warn-unused-cli "${@:2}" >/dev/null
}

# What the link map cannot show: headers that hold code, and the source of our table of characters.
header_packages=(libc6-dev libutf8proc-dev libxxhash-dev)

windows_notices() {
    local package
    library_notices "$1" scripts/packaging/notices-windows.txt "${header_packages[@]}"
    for package in "${conda_packages[@]}"; do
        heading "$package $(conda_record "$dlls" "$package" version), from conda-forge"
        echo "Licence: $(conda_record "$dlls" "$package" license)"$'\n'
        cat "$dlls/$package.licence"
    done
    viewer_notices
}

# make_zip BUILD: into $work/dist, with everything under a folder of the zip's own name.
make_zip() {
    local name=clrlens-${version:?}-windows-amd64
    local folder=${work:?}/$name
    mkdir "$folder"
    x86_64-w64-mingw32-strip -o "$folder/clrlens.exe" "$1/clrlens.exe"
    cp -r "$1"/*.dll README.md docs "$folder"
    cp LICENSE "$folder/LICENSE.txt"
    windows_notices "$1/clrlens.map" >"$folder/NOTICES.txt"
    chmod -R u=rwX,go=rX "$folder"
    find "$folder" -exec touch --date "@$SOURCE_DATE_EPOCH" {} +
    (cd "$work" && find "$name" -type f | sort | TZ=UTC zip -qX9 "dist/$name.zip" -@)
}
