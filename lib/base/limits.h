/* Every limit on input, in one place. Each is well above what an API server accepts or sends. */
#ifndef BASE_LIMITS_H
#define BASE_LIMITS_H

enum {
    MAX_LINE_BYTES = 32 << 20, /* a 3 MiB object can grow sixfold when the server escapes it */
    MAX_JSON_DEPTH = 200,
    MAX_YAML_NODES = 500000,          /* that aliases may add to one file */
    MAX_LABELS = 4096,                /* on one object */
    MAX_ANNOTATIONS = 4096,           /* on one object, of those that k8s-watch prints */
    MAX_ANNOTATION_BYTES = 256 << 10, /* of all annotations of one object: the server's own limit */
    MAX_PORTS = 20000,                /* on one Service or slice: the server's own limit */
    MAX_ENDPOINTS_A_SLICE = 1000,     /* the server's own limit */
    MAX_CONFIG_BYTES = 16 << 20,      /* a kubeconfig, certificate or token file */
    MAX_REPLY_BYTES = 1024 << 20,     /* one page of a listing */
    MAX_DUMP_BYTES = 1024 << 20,      /* all of an input that has no START */
};

/* On one Endpoints object that is to be mirrored. */
enum {
    MAX_MIRRORED_PAIRS = 1000000,    /* of an address and a port */
    MAX_MIRRORED_SUBSETS = 1000,     /* once grouped by port */
    MAX_MIRRORED_ADDRESSES = 100000, /* in all of those subsets */
};

/* On what a Service's annotations can ask of health checks, and on what a target can answer. */
enum {
    MAX_TARGETS = 1000,         /* of one Service, backups and names' addresses included */
    MAX_CHECK_BYTES = 8 << 20,  /* of the record that tells ep-health about one Service */
    MAX_ADDRESSES_A_NAME = 128, /* of both families */
    /* Memory Leases of primaries, for one namespace's deleted Services. */
    MAX_UNUSED_MEMORIES = 500,
    MAX_SELECTOR_TERMS = 256,    /* in one selector, and values in one of its sets */
    MAX_SETTING_BYTES = 1024,    /* of one check annotation */
    MAX_PROBE_BYTES = 1 << 20,   /* of an HTTP reply's head, or a whole send-expect reply */
    MAX_KEPT_BYTES = 64 << 10,   /* of its body, searched for check-body or a height */
    MAX_HEADER_BYTES = 16 << 10, /* of one line of its head */
    MAX_GTID_BYTES = 8 << 10,    /* of a GTID set; a longer one is treated as unknown */
};

#endif
