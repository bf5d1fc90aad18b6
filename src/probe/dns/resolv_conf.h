/* Follows the name servers in /etc/resolv.conf.
 *
 * The file may be replaced by a rename. Landlock could allow for that only by opening all of /etc
 * to the prober, with any kubeconfig in it. So a small child process reads the file. The prober can
 * ask the child only for the list of servers, and passes it no parameters. */
#ifndef PROBE_RESOLV_CONF_H
#define PROBE_RESOLV_CONF_H

#include <stdbool.h>

/* Call before the prober is confined. The child ends when the prober does. */
void resolv_conf_start_reader(void);

/* Whether the file differs from what it was at the last call. */
bool resolv_conf_changed(void);

/* Each as ADDRESS:PORT, with commas between. In scratch. */
const char *resolv_conf_servers(void);

#endif
