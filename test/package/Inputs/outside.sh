# Source this to work in a temporary folder, far from the checkout and its nnc, with the
# application's files in "my app".
outside=$(mktemp -d)
trap 'rm -rf "$outside"' EXIT
cp -r "$(dirname "${BASH_SOURCE[0]}")/app" "$outside/my app"
cd "$outside" || exit
PATH=${PATH#*:}
export CCACHE_BASEDIR=$outside
