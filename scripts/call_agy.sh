#!/bin/sh
# Finds a Python for call_agy.py, which does the rest.
self=$0
while [ -L "$self" ]; do
    target=$(readlink -- "$self")
    case $target in
        /*) self=$target ;;
        *) self=$(dirname -- "$self")/$target ;;
    esac
done
case $self in
    */*) scripts=${self%/*} ;;
    *) scripts=. ;;
esac

recorded=
if [ -f "$scripts/../.agy-fsm-python" ]; then
    IFS= read -r recorded <"$scripts/../.agy-fsm-python"
fi

for python in "$recorded" "$scripts/../.venv/bin/python" python3 python python3.14 python3.13 python3.12 python3.11; do
    if [ -n "$python" ] && command -v "$python" >/dev/null; then
        exec "$python" "$scripts/call_agy.py" "$@"
    fi
done
echo "call_agy: no Python is on PATH. Install Python 3.11 or newer." >&2
exit 3
