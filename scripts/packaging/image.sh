# shellcheck shell=bash
# Makes an OCI image of the staged program, with no container engine. Set `work`, `version` and `arch`.

make_image() {
    local root=${work:?}/image-root layout=$work/image created
    local image=$layout:${version:?}
    created=$(date -u --iso-8601=seconds --date "@$SOURCE_DATE_EPOCH")

    need_packages image
    install -D "$work/program/usr/bin/clrlens" "$root/usr/bin/clrlens"
    install -D -m 644 -t "$root/usr/share/doc/clrlens" "$work"/program/usr/share/doc/clrlens/{LICENSE,NOTICES}
    install -d -m 1777 "$root/tmp"
    archive "$root" >"$work/layer.tar"

    umoci init --layout "$layout"
    umoci new --image "$image"
    umoci raw add-layer --image "$image" --no-history "$work/layer.tar"
    umoci config --image "$image" --no-history --created "$created" --os linux \
        --architecture "${arch:?}" --config.env PATH=/usr/bin --config.entrypoint /usr/bin/clrlens \
        --config.cmd watch --config.label org.opencontainers.image.title=clrlens \
        --config.label "org.opencontainers.image.version=$version"
    umoci gc --layout "$layout"
    chmod -R u=rwX,go=rX "$layout"
    archive "$layout" >"$work/dist/clrlens-$version-linux-$arch.oci.tar"
}
