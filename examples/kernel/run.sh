#!/bin/sh
# Builds add.c for the host, and checks and times it on the simulator. Any arguments go to ascend-rt.
set -eu
example=$(cd "$(dirname "$0")" && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

cc -Wall -Wextra -Werror -shared -fPIC -I "$example/../../sim/include" "$example/add.c" -o add.so
node "$example/make-data.mjs"
node "$example/../../bin/ascend-rt.js" bench kernel add.so --sim --name add --blocks 8 \
  --arg in:x.bin --arg in:y.bin --arg out:4K:z.bin --arg u32:1024 \
  --expect z.bin=golden.bin --tolerance fp32:1e-6 "$@"
