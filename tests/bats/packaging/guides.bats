#!/usr/bin/env bats
# That the guides and the tests keep up with each other. Nothing here runs an example.
# shellcheck disable=SC2016 # awk gets its program in single quotes

load ../../helpers/common
load ../../helpers/shipping

# unmarked PAGE: each heading that has commands or YAML with no "not run by a test" in the paragraph before.
unmarked() {
    awk '/^```/ && !fenced && /^```(sh|bash|console|yaml)?$/ && before !~ /not run by a test/ { print heading }
        /^```/ { fenced = !fenced; before = ""; next }
        fenced { next }
        /^#+ / { heading = $0; sub(/^#+ /, "", heading) }
        /./ { before = (last == "" ? "" : before " ") $0 }
        { last = $0 }' "$1" | uniq
}

@test "every block of commands in a guide is named by a test, or marked as not run" {
    local page heading unrun=
    grep -rhE '\b(follow|example|recipe|serve|as_user|steps=|story=)' "$ROOT"/tests/{bats,helpers,long} \
        --include '*.bats' --include '*.bash' | grep -v '^[#@]' | tr "\"'" '  ' | sed 's/$/ /' >calls
    for page in "$ROOT/README.md" "$ROOT"/docs/*.md; do
        [[ $page != */architecture.md && $page != */performance.md ]] || continue
        while read -r heading; do
            # helpers/deploy.bash follows "After PIPELINE" for each pipeline.
            [[ $heading == After\ * ]] || grep -qF " ${heading//\'/ } " calls || unrun+="${page##*/}: $heading; "
        done < <(unmarked "$page")
    done
    assert_equal "$unrun" ""
}

@test "every example that a test names is in its guide" {
    local page heading number
    grep -rhoE "\b(follow|example) [a-z./A-Z-]+ ('[^']+'|\"[^\"\$]+\")( [0-9])?" "$ROOT"/tests/{bats,helpers,long} \
        --include '*.bats' --include '*.bash' --exclude guides.bats |
        sed -E "s/^[a-z]+ ([^ ]+) .(.*)['\"] ?/\1|\2|/" | sort -u >named
    (($(wc -l <named) > 20))
    while IFS='|' read -r page heading number; do
        example "$page" "$heading" "$number" >/dev/null
    done <named
}
