#!/usr/bin/env bats
# The service directories under the real s6 and runit, set up as docs/supervisors.md says.

load ../../helpers/common
load ../../helpers/shipping
load ../../helpers/supervisors

@test "s6: when any stage is killed, the whole pipeline comes back" { survives_each_stage s6; }
@test "s6: the service is ready only after the first sync" { is_ready_only_after_sync s6; }

@test "runit: the service runs as its user, logs, restarts, and down leaves no process" { runs_and_goes_down runit; }
@test "runit: a configuration error leaves the service down" { stays_down_on_wrong_settings runit; }
