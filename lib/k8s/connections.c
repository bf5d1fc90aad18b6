#include "k8s/connections.h"

#include "base/mem.h"

static const char *const names[] = {
    [CONNECTIONS_KEEP] = "keep", [CONNECTIONS_DRAINED] = "drained", [CONNECTIONS_CLOSE] = "close"
};

const char *connections_name(enum connections word)
{
    return names[word];
}

enum connections connections_named(const char *name, enum connections fallback)
{
    for (size_t word = 0; word < COUNT_OF(names); word++)
        if (text_equal(names[word], name))
            return (enum connections)word;
    return fallback;
}

struct connection_notes connection_notes_read(const cJSON *annotations)
{
    const char *words = json_filled(annotations, ANNOTATION_CONNECTIONS);

    return (struct connection_notes){ words ? json_parse(span_of(words), NULL) : NULL,
                                      json_filled(annotations, ANNOTATION_DRAINED) };
}

bool connection_notes_drain(struct connection_notes notes, const char *address)
{
    for (const char *p = notes.drained; p && *p; p += *p == ',') {
        const struct span item = { p, strcspn(p, ",") };

        if (span_is(item, address))
            return true;
        p += item.len;
    }
    return false;
}

enum connections connections_word(struct connection_notes notes, const struct endpoint *endpoint)
{
    const bool is_spared = endpoint->serving == TRI_TRUE || endpoint->terminating == TRI_TRUE;

    if (endpoint_is_ready(endpoint) || !endpoint->address)
        return CONNECTIONS_KEEP;
    return connections_named(json_string(notes.words, endpoint->address),
                             connection_notes_drain(notes, endpoint->address) ? CONNECTIONS_DRAINED
                             : is_spared                                      ? CONNECTIONS_KEEP
                                                                              : CONNECTIONS_CLOSE);
}
