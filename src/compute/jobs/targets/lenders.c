#include "compute/jobs/targets/lenders.h"

#include "k8s/labels.h"
#include "k8s/subsets.h"

static struct ports copy_ports(struct ports ports)
{
    struct port *items = xcalloc(ports.count + 1, sizeof *items);

    for (size_t i = 0; i < ports.count; i++)
        items[i] = (struct port){ .name = xstrdup(ports.items[i].name),
                                  .protocol = xstrdup(ports.items[i].protocol),
                                  .number = ports.items[i].number };
    return (struct ports){ items, ports.count };
}

static void free_ports(struct ports ports)
{
    for (size_t i = 0; i < ports.count; i++) {
        free((char *)ports.items[i].name);
        free((char *)ports.items[i].protocol);
    }
    free((struct port *)ports.items);
}

static struct lent_endpoint read_endpoint(const struct lent_slice *slice, struct endpoint endpoint,
                                          struct connection_notes notes)
{
    const enum connections word = connections_word(notes, &endpoint);
    struct lent_endpoint lent = { .slice = slice, .ready = endpoint_is_ready(&endpoint) };
    struct buf text = { 0 };

    endpoint.hint_zone = endpoint.hint_node = NULL;
    endpoint_add(&text, &endpoint);
    lent.packed = endpoint_pack(&endpoint);
    lent.address = endpoint_unpack(lent.packed).address;
    if (word != connections_word((struct connection_notes){ 0 }, &endpoint))
        lent.connections = connections_name(word);
    lent.hash = hash_bytes(slice->ports_hash + slice->family + word, text.p, text.len);
    buf_free(&text);
    return lent;
}

static struct lent_slice *add_slice(struct lender_index *lenders, struct lender *lender,
                                    const char *key, struct span text)
{
    const struct scratch_mark mark = scratch_mark();
    const cJSON *json = json_tree(text);
    const struct offers offers = offers_read(json);
    const struct connection_notes notes =
        connection_notes_read(json_at(json, "metadata.annotations"));
    struct lent_slice *slice = xcalloc(1, sizeof *slice + offers.count * sizeof *slice->endpoints);

    slice->key = xstrdup(key);
    slice->lender = lender;
    slice->family = family_named(json_string(json, "addressType"));
    slice->ports = copy_ports(ports_read(json_array(json, "ports")));
    slice->ports_hash = ports_hash(slice->ports);
    for (; slice->count < offers.count; slice->count++) {
        struct lent_endpoint *lent = &slice->endpoints[slice->count];

        *lent = read_endpoint(slice, offers.items[slice->count].endpoint, notes);
        hashset_add(&lender->by_address, hash_text(0, lent->address), lent);
    }
    DL_APPEND(lender->slices, slice);
    TABLE_ADD(lenders->slices, slice->key, slice);
    scratch_release(mark);
    return slice;
}

static void drop_slice(struct lender_index *lenders, struct lent_slice *slice)
{
    for (struct lent_endpoint *lent = slice->endpoints; lent < slice->endpoints + slice->count;
         lent++) {
        hashset_remove(&slice->lender->by_address, hash_text(0, lent->address), lent);
        free(lent->packed);
    }
    DL_DELETE(slice->lender->slices, slice);
    HASH_DEL(lenders->slices, slice);
    free_ports(slice->ports);
    free(slice->key);
    free(slice);
}

void loan_begin(struct lender_index *lenders, struct loan *loan, const struct directory *directory,
                const char *key)
{
    const struct scratch_mark mark = scratch_mark();
    const struct seen_slice *seen;

    HASH_FIND_STR(lenders->by_key, key, loan->lender);
    if (!loan->lender) {
        loan->lender = xcalloc(1, sizeof *loan->lender + strlen(key) + 1);
        stpcpy(loan->lender->key, key);
        TABLE_ADD(lenders->by_key, loan->lender->key, loan->lender);
        DL_FOREACH(directory_slices(directory, key), seen) {
            add_slice(lenders, loan->lender, seen->key, span_of(seen->text));
            scratch_release(mark);
        }
    }
    DL_APPEND(loan->lender->loans, loan);
}

void loan_end(struct lender_index *lenders, struct loan *loan)
{
    struct lender *lender = loan->lender;

    DL_DELETE(lender->loans, loan);
    loan->lender = NULL;
    if (lender->loans)
        return;
    while (lender->slices)
        drop_slice(lenders, lender->slices);
    HASH_DEL(lenders->by_key, lender);
    free(lender);
}

const struct lent_endpoint *lender_find(const struct lender *lender, const char *address,
                                        size_t *cursor)
{
    const uint64_t hash = hash_text(0, address);
    const struct lent_endpoint *lent;

    while ((lent = hashset_find(&lender->by_address, hash, cursor)))
        if (strcmp(lent->address, address) == 0)
            break;
    return lent;
}

static bool has_endpoint(const struct lent_slice *slice, const struct lent_endpoint *wanted)
{
    const struct lent_endpoint *lent;

    for (size_t at = 0; (lent = lender_find(slice->lender, wanted->address, &at));)
        if (lent->slice == slice && lent->hash == wanted->hash)
            return true;
    return false;
}

/* Tells the borrowers of the endpoints that this version of a slice has and the other version
 * lacks. The other version may be NULL. */
static void tell_difference(const struct lent_slice *slice, const struct lent_slice *other)
{
    const bool is_reshaped = !other || other->lender != slice->lender || other->count == 0 ||
                             other->ports_hash != slice->ports_hash ||
                             other->family != slice->family;
    struct slice_difference difference = { slice, scratch_array(slice->count, sizeof(char *)), 0,
                                           is_reshaped };
    const struct scratch_mark mark = scratch_mark();
    struct loan *loan;

    for (size_t i = 0; i < slice->count; i++)
        if (is_reshaped || !has_endpoint(other, &slice->endpoints[i]))
            difference.addresses[difference.count++] = slice->endpoints[i].address;
    if (difference.count == 0)
        return;
    DL_FOREACH(slice->lender->loans, loan) {
        loan->changed(loan, &difference);
        scratch_release(mark);
    }
}

void lenders_update(struct lender_index *lenders, const struct change *change)
{
    const char *owner = json_filled(json_at(change->json, "metadata.labels"), LABEL_SERVICE_NAME);
    const char *key = table_key(change->id.namespace, change->id.name);
    struct lent_slice *before, *after = NULL;
    struct lender *lender = NULL;

    HASH_FIND_STR(lenders->slices, key, before);
    if (owner) {
        const char *owner_key = table_key(change->id.namespace, owner);

        HASH_FIND_STR(lenders->by_key, owner_key, lender);
    }
    if (lender) {
        after = add_slice(lenders, lender, key, change->text);
        tell_difference(after, before);
    }
    if (before) {
        tell_difference(before, after);
        drop_slice(lenders, before);
    }
}
