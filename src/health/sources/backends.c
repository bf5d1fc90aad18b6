#include "health/sources/backends.h"

#include "check/target.h"

uint64_t backend_id(const struct ip *addr, uint16_t port)
{
    return hash_number(hash_bytes(0, addr, sizeof *addr), port);
}

struct backend *backend_find(const struct backends *all, const struct ip *addr, uint16_t port)
{
    const uint64_t id = backend_id(addr, port);
    struct backend *backend;

    HASH_FIND(hh, all->table, &id, sizeof id, backend);
    return backend;
}

struct backend *backend_of_offer(const struct backends *all, const struct offer *offer)
{
    struct backend *found = NULL;
    struct ip addr;

    if (!ip_parse(offer->endpoint.address, &addr))
        return NULL;
    for (size_t i = 0; i < offer->ports.count && !found; i++)
        found = backend_find(all, &addr, (uint16_t)offer->ports.items[i].number);
    return found ? found : backend_find(all, &addr, 0);
}

void backend_touch(struct backends *all, struct backend *backend)
{
    struct backend_list *list = &all->changed;

    if (backend->changed)
        return;
    if (list->count == list->room) {
        list->room = list->room ? list->room * 2 : 8;
        list->items = xreallocarray(list->items, list->room, sizeof(struct backend *));
    }
    list->items[list->count++] = backend;
    backend->changed = true;
}

static struct backend *backend_for(struct backends *all, const struct ip *addr, uint16_t port)
{
    struct backend *backend = backend_find(all, addr, port);

    if (backend)
        return backend;
    backend = xcalloc(1, sizeof *backend);
    backend->id = backend_id(addr, port);
    backend->addr = *addr;
    backend->seen = observation_none();
    HASH_ADD(hh, all->table, id, sizeof backend->id, backend);
    return backend;
}

static struct listing *listing_find(const struct backends *all, uint64_t key)
{
    struct listing *listing;

    for (size_t at = 0; (listing = hashset_find(&all->listings, key, &at));)
        if (listing->key == key)
            break;
    return listing;
}

static bool has_ended(const struct listing *listing)
{
    return listing->state >= LISTING_ENDED;
}

static void end_listing(struct backends *all, struct listing *listing, enum listing_state state)
{
    hashset_remove(&all->listings, listing->key, listing);
    listing->state = state;
    backend_touch(all, listing->backend);
}

struct endpoint listing_endpoint(const struct listing *listing)
{
    return listing->endpoint ? endpoint_unpack(listing->endpoint) : (struct endpoint){ 0 };
}

void backends_put(struct backends *all, const struct listing *draft, const struct ip *addr,
                  struct ports ports, const struct endpoint *endpoint)
{
    struct backend *backend = backend_for(all, addr, first_port(ports));
    struct listing *listing = listing_find(all, draft->key);
    struct port_set *set = port_set_hold(&all->port_sets, ports);

    if (listing &&
        (listing->backend != backend ||
         (endpoint && !text_equal(listing_endpoint(listing).target.uid, endpoint->target.uid)))) {
        end_listing(all, listing,
                    listing->state == LISTING_MARKED ? LISTING_REPLACED : LISTING_ENDED);
        listing = NULL;
    }
    if (!listing) {
        listing = xmalloc(sizeof *listing);
        *listing = (struct listing){
            .backend = backend, .key = draft->key, .source = draft->source, .state = LISTING_NEW
        };
        LL_APPEND(backend->listings, listing);
        hashset_add(&all->listings, listing->key, listing);
    }
    all->unsorted |= listing->state == LISTING_NEW || listing->rank != draft->rank;
    listing->state = listing->state == LISTING_NEW ? LISTING_NEW : LISTING_STANDS;
    listing->rank = draft->rank;
    listing->server = draft->server;
    listing->own_port = draft->own_port;
    listing->backup = draft->backup;
    listing->connections = draft->connections;
    listing->ready = !endpoint || endpoint_is_ready(endpoint);
    text_replace(&listing->name, draft->name);
    text_replace(&listing->hostname, draft->hostname);
    text_replace(&listing->from, draft->from);
    free(listing->endpoint);
    listing->endpoint = endpoint ? endpoint_pack(endpoint) : NULL;
    port_set_release(&all->port_sets, listing->ports);
    listing->ports = set;
    backend_touch(all, backend);
}

void backends_drop(struct backends *all, uint64_t key)
{
    struct listing *listing = listing_find(all, key);

    if (listing)
        end_listing(all, listing, LISTING_ENDED);
}

void backends_mark(struct backends *all, unsigned sources)
{
    for (struct backend *backend = all->table; backend; backend = backend->hh.next)
        for (struct listing *listing = backend->listings; listing; listing = listing->next)
            if (sources & SOURCE_BIT(listing->source) && !has_ended(listing))
                listing->state = LISTING_MARKED;
}

void backends_sweep(struct backends *all, unsigned replaced)
{
    for (struct backend *backend = all->table; backend; backend = backend->hh.next)
        for (struct listing *listing = backend->listings; listing; listing = listing->next)
            if (listing->state == LISTING_MARKED)
                end_listing(all, listing,
                            replaced & SOURCE_BIT(listing->source) ? LISTING_REPLACED
                                                                   : LISTING_ENDED);
}

static void free_listing(struct backends *all, struct backend *backend, struct listing *listing)
{
    if (!has_ended(listing))
        hashset_remove(&all->listings, listing->key, listing);
    LL_DELETE(backend->listings, listing);
    port_set_release(&all->port_sets, listing->ports);
    free(listing->name);
    free(listing->hostname);
    free(listing->from);
    free(listing->endpoint);
    free(listing);
}

bool listing_is_probed(const struct listing *listing, const struct check *check)
{
    if (listing->source == SOURCE_BORROWED)
        return false;
    return listing->source == SOURCE_POD ? check->probes_pods : check->probes_targets;
}

/* Ranks the listings of one backend. A backend is ready if any source makes it so, so a listing
 * that needs no probe is preferred. Under a role the probed listing is preferred, since a probe
 * that says no beats every source. */
static unsigned preference(const struct listing *listing, const struct check *check)
{
    const bool decides = listing_is_probed(listing, check) == (check->role != ROLE_NONE);

    return (unsigned)listing->ready << 5 | (unsigned)decides << 4 |
           (unsigned)!listing->backup << 3 |
           (unsigned)(listing_endpoint(listing).terminating != TRI_TRUE) << 2 | listing->source;
}

static bool describes_better(const struct listing *one, const struct listing *other,
                             const struct check *check)
{
    if (preference(one, check) != preference(other, check))
        return preference(one, check) > preference(other, check);
    return one->rank != other->rank ? one->rank < other->rank : one->key < other->key;
}

struct listing *backend_best_listing(const struct backend *backend, const struct check *check)
{
    struct listing *best = NULL, *listing;

    LL_FOREACH(backend->listings, listing)
        if (!has_ended(listing) && (!best || describes_better(listing, best, check)))
            best = listing;
    return best;
}

/* A pod or Node that was made anew at the same address is another server. */
static bool is_remade(const struct listing *before, const struct listing *now)
{
    const char *old = listing_endpoint(before).target.uid,
               *present = listing_endpoint(now).target.uid;

    return has_ended(before) && now->state == LISTING_NEW && old && present &&
           strcmp(old, present) != 0;
}

void backend_stop_probing(struct backend *backend)
{
    request_close(&backend->request);
    height_free(backend->height);
    backend->height = NULL;
    free(backend->lag);
    backend->lag = NULL;
}

static void forget_probes(struct backend *backend)
{
    backend_stop_probing(backend);
    observation_clear(&backend->seen);
    backend->choice = (struct choice){ 0 };
    backend->joined_ready = TRI_UNSET;
    backend->probe_hash = 0;
}

bool backend_settle(struct backends *all, struct backend *backend, const struct check *check)
{
    struct listing *best = backend_best_listing(backend, check), *listing, *next;

    if (!best)
        return false;
    if (is_remade(backend->listings, best))
        forget_probes(backend);
    all->unsorted |= best != backend->listings;
    backend->backup = best->backup;
    LL_FOREACH_SAFE(backend->listings, listing, next) {
        if (has_ended(listing)) {
            free_listing(all, backend, listing);
            continue;
        }
        listing->state = LISTING_STANDS;
        backend->backup &= listing->backup || !listing->ready;
    }
    LL_DELETE(backend->listings, best);
    LL_PREPEND(backend->listings, best);
    return true;
}

void backend_inherit(struct backend *backend, struct published_state state)
{
    backend->newcomer = false;
    backend->joined_ready = state.listed ? tristate_of(state.ready) : TRI_UNSET;
    backend->choice = choice_published(state);
    backend->seen.known = true;
    backend->seen.up = backend->choice.serving;
}

void backend_remove(struct backends *all, struct backend *backend)
{
    forget_probes(backend);
    while (backend->listings)
        free_listing(all, backend, backend->listings);
    HASH_DEL(all->table, backend);
    backend->gone = true;
    backend_touch(all, backend);
}

void backends_forget_changes(struct backends *all)
{
    for (size_t i = 0; i < all->changed.count; i++) {
        all->changed.items[i]->changed = false;
        if (all->changed.items[i]->gone)
            free(all->changed.items[i]);
    }
    free(all->changed.items);
    all->changed = (struct backend_list){ 0 };
}

static int in_list_order(const struct backend *left, const struct backend *right)
{
    const struct listing *a = left->listings, *b = right->listings;

    if (a->rank != b->rank)
        return a->rank < b->rank ? -1 : 1;
    if (a->name && b->name && strcmp(a->name, b->name) != 0)
        return strcmp(a->name, b->name);
    return memcmp(&left->addr, &right->addr, sizeof left->addr);
}

void backends_sort(struct backends *all)
{
    if (all->unsorted)
        HASH_SRT(hh, all->table, in_list_order);
    all->unsorted = false;
}

const char *backend_title(const struct backend *backend)
{
    return target_format(&(struct target){ NULL, backend->addr, backend->listings->own_port });
}

const char *backend_address(const struct backend *backend)
{
    return target_format(
        &(struct target){ NULL, backend->addr, first_port(backend_ports(backend)) });
}

static bool has_item(const char *words, struct target item)
{
    return list_has_word(words, target_format(&item));
}

bool backend_is_named_in(const struct backend *backend, const char *words)
{
    if (has_item(words, (struct target){ NULL, backend->addr }) ||
        list_has_word(words, backend_address(backend)))
        return true;
    for (const struct listing *one = backend->listings; one; one = one->next) {
        const char *host = one->source == SOURCE_LISTED ? one->name : NULL;

        if (list_has_word(words, one->name) || list_has_word(words, one->hostname) ||
            has_item(words, (struct target){ host, backend->addr, one->own_port, one->hostname }) ||
            (one->from &&
             (has_item(words, (struct target){ .service = one->from }) ||
              has_item(words, (struct target){ .service = strchr(one->from, '/') + 1 }))))
            return true;
    }
    return false;
}
