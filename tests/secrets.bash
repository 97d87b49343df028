# shellcheck shell=bash
# For the tests of secrets.

# token SEED: a made-up value that looks random, starts with CANARY, and is the same each time.
token() { echo "CANARY$(echo "$1" | openssl sha256 -binary | base64 | tr -dc A-Za-z0-9 | head -c 34)"; }

# seen_files [RUN_OPTION...]: the project's files as the jail lists them, but for git's own and numbers.txt.
seen_files() { jail "$@" 'find . -name .git -prune -o -type f ! -name numbers.txt -printf "%P\n" | LC_ALL=C sort'; }
