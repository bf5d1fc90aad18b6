#include "health/observe/ballot.h"

#include "base/mem.h"

static bool has_seat(struct seats seats, uint64_t member)
{
    for (size_t i = 0; i < seats.count; i++)
        if (seats.members[i] == member)
            return true;
    return false;
}

static int newest_first(const void *left, const void *right)
{
    const struct vote *a = left, *b = right;

    if (!a->master != !b->master)
        return a->master ? -1 : 1;
    return (a->at_ms < b->at_ms) - (a->at_ms > b->at_ms);
}

/* Leaves each member's newest vote, and returns the members. */
static struct seats keep_one_each(struct vote *votes, size_t count)
{
    uint64_t *members = scratch_array(count, sizeof *members);
    struct seats present = { members, 0 };

    qsort(votes, count, sizeof *votes, newest_first);
    for (size_t i = 0; i < count; i++) {
        if (has_seat(present, votes[i].member))
            continue;
        votes[present.count] = votes[i];
        members[present.count++] = votes[i].member;
    }
    return present;
}

/* The vote that completes a majority for this master, counting from the newest; or NULL. */
static const struct vote *deciding_vote(const struct vote *votes, struct seats present,
                                        struct seats seats, const char *master)
{
    size_t vacant = seats.count, ayes = 0;

    for (size_t i = 0; i < present.count; i++)
        vacant -= has_seat(seats, votes[i].member);
    for (size_t i = 0; i < present.count; i++) {
        const bool is_seated = has_seat(seats, votes[i].member);

        if (!text_equal(votes[i].master, master) || (!is_seated && vacant == 0))
            continue;
        vacant -= !is_seated;
        if (++ayes * 2 > seats.count)
            return &votes[i];
    }
    return NULL;
}

struct ballot ballot_count(const struct vote *given, size_t count, struct seats seats)
{
    struct vote *votes = scratch_array(count + 1, sizeof *votes);
    struct ballot ballot = { 0 };

    for (size_t i = 0; i < count; i++)
        votes[i] = given[i];
    ballot.present = keep_one_each(votes, count);
    for (size_t i = 0; i < ballot.present.count && votes[i].master; i++) {
        const struct vote *deciding = deciding_vote(
            votes, ballot.present, seats.count ? seats : ballot.present, votes[i].master);

        if (!deciding || text_equal(deciding->master, ballot.master))
            continue;
        if (ballot.master) /* two groups of newcomers each claim the vacant seats */
            return (struct ballot){ .present = ballot.present };
        ballot.master = deciding->master;
        ballot.at_ms = deciding->at_ms;
    }
    ballot.present_agree =
        ballot.master && deciding_vote(votes, ballot.present, ballot.present, ballot.master);
    return ballot;
}
