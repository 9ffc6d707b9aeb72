#!/bin/sh
# Train one example in an environment of its own: examples/run.sh tianshou|torchrl|rllib
# It fails unless the trained policy beats `random`. PYTHON picks the interpreter.
set -eu
cd "$(dirname "$0")/.."
case "${1:-}" in
    tianshou) framework="tianshou==2.1.0" ;;
    torchrl) framework="torchrl==0.15.0" ;;
    rllib) framework="ray[rllib]==2.61.0" ;;
    *) echo "usage: $0 tianshou|torchrl|rllib" >&2; exit 2 ;;
esac
torch="torch==2.13.0"
venv=".venv-$1"
wanted="$torch $framework $(cksum < pyproject.toml)"
if [ "$(cat "$venv/installed" 2>/dev/null)" != "$wanted" ]; then
    "${PYTHON:-python3}" -m venv "$venv"
    "$venv/bin/python" -m pip install --quiet "$torch"
    "$venv/bin/python" -m pip install --quiet "$torch" "$framework" --editable .  # named again, so it stays
    echo "$wanted" > "$venv/installed"
fi
exec "$venv/bin/python" "examples/with_$1.py"
