#!/usr/bin/env bats
# In an installed tree, every command has a manual, and every link leads somewhere.

load ../../helpers/common
load ../../helpers/shipping

setup_file() {
    export TREE=$BATS_FILE_TMPDIR/usr
    install_built "$TREE"
}

prose() { awk '/^ *```/ { fenced = !fenced; next } !fenced' "$1"; }

# The anchors that GitHub makes of a page's headings.
anchors() { prose "$1" | sed -nE 's/^#+ //p' | tr 'A-Z ' 'a-z-' | tr -cd 'a-z0-9_\n-'; }

# Those of the lines "PAGE LINK" on stdin that lead nowhere.
dead_links() {
    local page link file
    while read -r page link; do
        file=$(dirname "$page")/${link%%#*}
        [[ $link != '#'* ]] || file=$page
        if [[ ! -e $file ]] || { [[ $link == *'#'* ]] && ! anchors "$file" | grep -qxF -- "${link#*#}"; }; then
            echo "$page: $link"
        fi
    done
}

@test "no symbolic link is dead, and every command has a manual under its own name" {
    local command
    assert_equal "$(find "$TREE" -xtype l)" ""
    for command in "$TREE"/bin/*; do assert [ -s "$TREE/share/man/man1/${command##*/}.1" ]; done
    cmp "$TREE/share/man/man1/kubectl-why.1" "$ROOT/man/endpipe-why.1"
}

@test "kubectl finds the plugin" {
    run -0 env PATH="$TREE/bin:$SYSTEM_PATH" "$KUBEBUILDER_ASSETS/kubectl" why --help
    assert_output --partial --timeline
}

@test "every link in the installed pages leads to an installed file, and to a heading that is there" {
    local page
    cd "$TREE/share/doc/endpipe"
    for page in *.md */*.md; do
        prose "$page" | grep -oE '\]\([^): ]+\)' | sed -E "s|^..(.*).$|$page \1|"
    done >"$BATS_TEST_TMPDIR/links"
    (($(wc -l <"$BATS_TEST_TMPDIR/links") > 20))
    run -0 dead_links <"$BATS_TEST_TMPDIR/links"
    assert_output ""
}
