# shellcheck shell=sh
# Moves each finished incident to $DESTINATION/$NODE. Unfinished ones lie in a hidden folder.
trap 'exit 0' TERM INT
while :; do
    for incident in "$INCIDENTS"/*/incident.json; do
        [ -f "$incident" ] || continue
        folder=${incident%/*}
        remote=$DESTINATION/$NODE/${folder##*/}
        # incident.json goes last, so that on either side it marks a folder that is whole.
        rclone copy --config /dev/null --exclude /incident.json "$folder" "$remote" &&
            rclone copy --config /dev/null "$incident" "$remote" &&
            rm -r "$folder"
    done
    sleep "$INTERVAL" &
    wait $!
done
