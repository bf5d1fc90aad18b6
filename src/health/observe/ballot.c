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

/* Moves each member's newest vote to the front of the array, and returns the members in that
 * order. */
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

/* Which of the present members have seats, and how many seats are left for the others. */
struct seating {
    const bool *is_seated;
    size_t total, vacant;
};

static struct seating seating_of(struct seats present, struct seats seats)
{
    bool *is_seated = scratch_array(present.count + 1, sizeof *is_seated);
    struct seating seating = { is_seated, seats.count ? seats.count : present.count };

    seating.vacant = seating.total;
    for (size_t i = 0; i < present.count; i++) {
        is_seated[i] = seating.vacant > 0 && (!seats.count || has_seat(seats, present.members[i]));
        seating.vacant -= is_seated[i];
    }
    return seating;
}

/* The vote that completes a majority for this master, counting from the newest; or NULL. */
static const struct vote *deciding_vote(const struct vote *votes, size_t count,
                                        struct seating seating, const char *master)
{
    size_t ayes = 0;

    for (size_t i = 0; i < count; i++) {
        if (!text_equal(votes[i].master, master) || (!seating.is_seated[i] && seating.vacant == 0))
            continue;
        seating.vacant -= !seating.is_seated[i];
        if (++ayes * 2 > seating.total)
            return &votes[i];
    }
    return NULL;
}

struct ballot ballot_count(const struct vote *given, size_t count, struct seats seats)
{
    struct vote *votes = scratch_array(count + 1, sizeof *votes);
    struct ballot ballot = { 0 };
    struct seating seating;

    for (size_t i = 0; i < count; i++)
        votes[i] = given[i];
    ballot.present = keep_one_each(votes, count);
    count = ballot.present.count;
    seating = seating_of(ballot.present, seats);
    for (size_t i = 0; i < count && votes[i].master; i++) {
        const struct vote *deciding = text_equal(votes[i].master, ballot.master)
                                          ? NULL
                                          : deciding_vote(votes, count, seating, votes[i].master);

        if (!deciding)
            continue;
        if (ballot.master) /* two groups of newcomers each claim the vacant seats */
            return (struct ballot){ .present = ballot.present };
        ballot.master = deciding->master;
        ballot.at_ms = deciding->at_ms;
    }
    ballot.present_agree =
        ballot.master &&
        deciding_vote(votes, count, seating_of(ballot.present, (struct seats){ 0 }), ballot.master);
    return ballot;
}
