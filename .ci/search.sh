# Sourced by the checks of an install. They work in $scratch, outside the checkout.
checkout=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
scratch=$(mktemp -d)
server=
trap '[ -z "$server" ] || kill "$server"; rm -rf "$scratch"' EXIT
port=$(python3 -c 'import socket; print(socket.create_server(("127.0.0.1", 0)).getsockname()[1])')
FOLDWISE_API_KEYS=$(python3 -c 'import secrets; print(secrets.token_hex())')
export FOLDWISE_API_KEYS FOLDWISE_CACHE_DIR=$scratch/cache FOLDWISE_DATABASE_URL=sqlite:///$scratch/foldwise.db
unset PYTHONPATH

# start COMMAND...: serve on loopback until `stop`.
start() {
    "$@" --host 127.0.0.1 --port "$port" &
    server=$!
    call /health --retry 180 --retry-delay 1 --retry-connrefused --no-show-error >/dev/null
}

stop() {
    kill "$server"
    wait "$server" || true
    server=
}

call() {
    curl --silent --show-error --fail --noproxy '*' -H "Authorization: Bearer $FOLDWISE_API_KEYS" \
        "http://127.0.0.1:$port$1" "${@:2}"
}

search_succeeds() {
    call '/cv-jobs?wait=300' -d '{"dataset_id": "iris", "target": "target", "grid": {"max_depth": [1, 3]}}' |
        jq --exit-status '.status == "succeeded" and .result.best.params.max_depth == 3'
}
