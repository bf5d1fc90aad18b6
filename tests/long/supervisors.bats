#!/usr/bin/env bats
# Each check of tests/bats/packaging/supervisors.bats, under the other supervisor.

load ../helpers/common
load ../helpers/shipping
load ../helpers/supervisors

@test "s6: the service runs as its user, logs, restarts, and down leaves no process" { runs_and_goes_down s6; }
@test "s6: a configuration error leaves the service down" { stays_down_on_wrong_settings s6; }
@test "runit: when any stage is killed, the whole pipeline comes back" { survives_each_stage runit; }
@test "runit: the service is ready only after the first sync" { is_ready_only_after_sync runit; }
