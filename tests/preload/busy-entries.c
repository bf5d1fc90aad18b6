/* As Linux before 6.1.32 does for an offloaded flow, refuses to delete any entry of the connection
 * table. */
#include <dlfcn.h>
#include <errno.h>
#include <libnetfilter_conntrack/libnetfilter_conntrack.h>

int nfct_query(struct nfct_handle *handle, const enum nf_conntrack_query query, const void *data)
{
    int (*real)(struct nfct_handle *, enum nf_conntrack_query, const void *);

    if (query == NFCT_Q_DESTROY) {
        errno = EBUSY;
        return -1;
    }
    *(void **)&real = dlsym(RTLD_NEXT, "nfct_query");
    return real(handle, query, data);
}
