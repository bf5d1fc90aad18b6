#!/usr/bin/env bats
# Bash completion, as installed.

load ../../helpers/common
load ../../helpers/shipping

setup_file() {
    install_built "$BATS_FILE_TMPDIR/usr"
    export PATH=$BATS_FILE_TMPDIR/usr/bin:$PATH SHARE=$BATS_FILE_TMPDIR/usr/share
}

# offered WORD...: the completions of the last word, on one line.
offered() {
    bash -c '. "$SHARE/bash-completion/completions/$1"
        COMP_WORDS=("$@") COMP_CWORD=$(($# - 1))
        read -r _ _ function _ < <(complete -p "$1")
        "$function" "$1"
        printf "%s\n" "${COMPREPLY[@]}" | sort | xargs' bash "$@"
}

@test "every option of every program and pipeline is offered" {
    local name
    for name in $(programs) $(pipelines | sed 's/^/endpipe-/'); do
        run -0 offered "$name" --
        assert_output "$(options_of "$name" | sort | xargs)"
        assert_output --partial --version
    done
}

@test "jobs and resources are offered" {
    prints slices offered ep-compute sl
    prints "endpoints endpointslices" offered k8s-watch pods end
    prints "" offered endpipe-slices ""
}

@test "an option's value is offered, after a space or an equals sign" {
    mkdir config-dir
    touch config-file
    prints "config-dir config-file" offered endpipe-slices --kubeconfig con
    prints "config-dir config-file" offered k8s-watch --kubeconfig = con
    prints "endpipe upstream" offered ep-compute --manager =
    prints "" offered k8s-watch -n ""
}

@test "contexts come from the kubeconfig" {
    echo '{"contexts":[{"name":"staging","context":{}},{"name":"production","context":{}}]}' >config
    KUBECONFIG=config prints staging offered endpipe-slices --context st
}

@test "in an interactive shell, Tab completes a pipeline's option" {
    printf '. %q\nendpipe-slices --vers\t\nexit\n' "$SHARE/endpipe/completion.bash" >keys
    HOME=$PWD TERM=dumb run -0 script -qec 'bash --norc -i' /dev/null <keys
    assert_output --partial "endpipe-slices (endpipe) "
}
