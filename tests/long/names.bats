#!/usr/bin/env bats
# Looking names up in Consul and in servers that stall, with the system's c-ares and with a current one.
# Prepare: scripts/binaries consul && scripts/binaries libraries

load ../helpers/common
load ../helpers/health
load ../helpers/databases

A=192.0.2.11 B=192.0.2.12 FIRST=192.0.2.53 SECOND=192.0.2.54

setup() {
    common_setup
    C_ARES=$(installed libraries ..)
    mkdir current && ln -s "$C_ARES/lib/libcares.so.2" current/
    LD_LIBRARY_PATH=$PWD/current ldd "$(command -v ep-probe)" | grep "$PWD/current/libcares"
}

# with_each_c_ares FUNCTION: calls it with a new prober, which asks $SERVERS, for each of the libraries.
with_each_c_ares() {
    local libraries
    for libraries in /nonexistent "$PWD/current"; do
        echo "with libraries from $libraries"
        rm -f feed && mkfifo feed
        exec {FEED}<>feed
        start prober env LD_LIBRARY_PATH="$libraries" ep-probe --dns-server "$SERVERS" <feed
        "$1"
        exec {FEED}>&-
        finish prober
    done
}

# resolve ID NAME [MEMBER]
resolve() { echo "{\"type\":\"RESOLVE\",\"id\":$1,\"name\":\"$2\",\"families\":[\"IPv4\"]${3:+,$3}}" >&"$FEED"; }

# answers ID FILTER: applies the filter to each answer so far.
answers() { jq -r "select(.id == $1) | $2" prober.out; }
has_answers() { (($(answers "$2" .id | wc -l) >= $1)); }
await_answers() { eventually has_answers $(($(answers "$2" .id | wc -l) + $1)) "$2"; }
last_answer() { answers "$1" '.addresses | join(" ")' | tail -n 1; }

# name_server ADDRESS [OPTION]...: on port 53, logging its queries to ADDRESS.err.
name_server() {
    start "$1" dnsmasq -d -C /dev/null -a "$1" -z -R -h --local=/test/ -q "${@:2}"
    eventually grep -q started "$1.err"
}

# consul_with NAME=COUNT...: a Consul with that many instances of each service, which serves DNS on $FIRST.
consul_with() {
    jq -n '{services: [$ARGS.positional[] | split("=") as [$name, $count] | range($count | tonumber)
        | {$name, id: "\($name)-\(.)", address: "192.0.2.\(100 + .)", port: 5432}]}' --args "$@" >services.json
    start consul "$(installed consul consul)" agent -dev -node test -bind 127.0.0.1 -client $FIRST -dns-port 53 \
        -config-file services.json -hcl 'disable_update_check = true' -log-level info
    eventually -t 60 grep -c 'Synced service' consul.out
    for pair; do eventually prints "${pair#*=}" count_in_dns "${pair%=*}" +tcp; done
}

count_in_dns() { dig +short "${@:2}" @$FIRST "$1.service.consul" | wc -l; }

@test "the prober's lookups compile without a warning against current headers" {
    cc -std=c11 -D_GNU_SOURCE -Wall -Werror -fsyntax-only -I"$C_ARES/include" -I"$ROOT/lib" -I"$ROOT/src" \
        "$(pkg-config --cflags libcjson | xargs)" "$ROOT"/src/probe/dns/*.c
}

@test "Consul: every answer has all the instances, though a datagram has only some" {
    consul_with few=8 many=100
    prints 3 count_in_dns few +noedns +ignore
    (($(count_in_dns many +bufsize=1232 +ignore) < 100))
    gets_them_all() {
        resolve 1 few.service.consul
        resolve 2 many.service.consul
        resolve 3 many.service.consul '"srv":true'
        for id in 1 2 3; do eventually has_answers 3 $id; done
        assert_equal "$(answers 1 '.addresses | length' | sort -u)" 8
        assert_equal "$(answers 2 '.addresses | length' | sort -u)" 100
        assert_equal "$(answers 3 '.records | length' | sort -u)" 100
    }
    SERVERS=$FIRST with_each_c_ares gets_them_all
}

@test "Consul behind a firewall that drops TCP: a list that fits a datagram is whole, and a longer one is not cut" {
    consul_with few=8 many=100
    keeps_them_all() {
        resolve 2 many.service.consul
        await_answers 1 2
        nft 'add table ip firewall; add chain ip firewall input { type filter hook input priority 0; }
            add rule ip firewall input tcp dport 53 drop'
        resolve 1 few.service.consul
        await_answers 3 1
        eventually grep 'too large for UDP' prober.out
        nft delete table ip firewall
        assert_equal "$(answers 1 '.addresses | length' | sort -u)" 8
        assert_equal "$(answers 2 'select(has("error") | not) | .addresses | length' | sort -u)" 100
    }
    SERVERS=$FIRST with_each_c_ares keeps_them_all
}

@test "after the first name server has missed a query, it is still asked first" {
    name_server $FIRST -T 1 --host-record=db.test,$A
    name_server $SECOND
    returns_to_the_first() {
        resolve 1 db.test
        await_answers 1 1
        kill -STOP "$(<$FIRST.pid)"
        eventually prints '' last_answer 1
        kill -CONT "$(<$FIRST.pid)"
        for id in {2..9}; do resolve "$id" db.test; done
        for id in {2..9}; do
            eventually has_answers 1 "$id"
            assert_equal "$(answers "$id" '.addresses[0]' | sort -u)" $A
        done
    }
    SERVERS=$FIRST,$SECOND with_each_c_ares returns_to_the_first
}

@test "a name server that has been quick still gets its two seconds" {
    name_server $FIRST -T 30 --host-record=db.test,$A
    name_server $SECOND
    # It fails, and is tried again, if this machine was too slow to end the stall in time.
    survives_a_stall() {
        local id=$((100 + RANDOM)) began=${EPOCHREALTIME/./}
        kill -STOP "$(<$FIRST.pid)"
        resolve $id db.test
        sleep 0.8
        kill -CONT "$(<$FIRST.pid)"
        ((${EPOCHREALTIME/./} - began < 1500000)) && eventually has_answers 1 $id && echo $id >stalled
    }
    waits_for_the_first() {
        for id in {1..5}; do resolve "$id" db.test; eventually has_answers 1 "$id"; done
        eventually survives_a_stall
        assert_equal "$(answers "$(<stalled)" '.addresses[0]' | sort -u)" $A
    }
    SERVERS=$FIRST,$SECOND with_each_c_ares waits_for_the_first
}

@test "no answer is cached, so a name with a long time to live is seen to move" {
    sees_the_move() {
        name_server $FIRST -T 3000 --host-record=db.test,$A
        resolve 1 db.test
        eventually prints $A last_answer 1
        stop $FIRST
        name_server $FIRST -T 3000 --host-record=db.test,$B
        resolve 2 db.test
        eventually has_answers 1 2
        prints $B last_answer 2
        stop $FIRST
    }
    SERVERS=$FIRST with_each_c_ares sees_the_move
}

@test "a name server that refuses is passed over, and the error is the same when all do" {
    name_server $FIRST
    name_server $SECOND --host-record=db.example,$A
    goes_on() {
        resolve 1 db.example
        resolve 2 other.example
        eventually prints $A last_answer 1
        eventually has_answers 1 2
        assert_equal "$(answers 2 .error | sort -u)" "every name server is down, failed or refused"
    }
    SERVERS=$FIRST,$SECOND with_each_c_ares goes_on
}

@test "the dns check of a CoreDNS whose upstream is silent passes only with a name that it answers itself" {
    start upstream socat -u UDP-RECV:53,bind=$SECOND OPEN:queries,creat
    printf '%s\n' '.:53 {' "bind $FIRST" 'hosts /dev/null {' "$A health.test" fallthrough '}' "forward . $SECOND" '}' >Corefile
    start coredns coredns -conf Corefile
    eventually probe 0 --check dns --check-name health.test $FIRST:53
    probe 1 --check dns --timeout 500ms $FIRST:53
    assert_output --partial timeout
    eventually test -s queries
}
