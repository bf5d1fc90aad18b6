# What one pool went through, as JSON. It reads three files: the values that the true primary holds, the output of
# the scout, which asked the new primary directly, and the output of the pool. Both outputs are those of bench-pool.
# A statement has succeeded if it was acknowledged and, where the pool writes, the true primary holds its value.

FILENAME == "stored" { stored[$1]; next }

FILENAME == "scout.out" {
    if ($5 == "acknowledged" && !promoted_ms) promoted_ms = $3
    next
}

$5 != "acknowledged" { next }

writes && !($2 in stored) { lost++; next }

{
    if ($1 in succeeded_ms && $4 - succeeded_ms[$1] > outage_ms) outage_ms = $4 - succeeded_ms[$1]
    succeeded_ms[$1] = $4
    # The scout asks every 25 ms, so the pool may be a little ahead of it.
    if (promoted_ms && $3 > promoted_ms - 30 && (!arrived_ms || $3 < arrived_ms)) arrived_ms = $3
}

END {
    for (member in succeeded_ms) {
        waiting_ms = ended_ms - succeeded_ms[member]
        if (waiting_ms > outage_ms) outage_ms = waiting_ms
        stranded += waiting_ms > 2000
    }
    printf "{\"outage_ms\":%d,\"lost\":%d,\"stranded\":%d,\"sessions_left\":%d,\"pickup_ms\":%s}\n",
        outage_ms, lost, stranded, sessions_left, arrived_ms ? arrived_ms - promoted_ms : "null"
}
