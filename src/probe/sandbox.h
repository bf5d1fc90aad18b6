/* Confines the prober, before it reads any profile or any reply from a target. */
#ifndef PROBE_SANDBOX_H
#define PROBE_SANDBOX_H

/* Warns if the kernel cannot confine the process fully, or dies under --require-confinement. */
void sandbox_enter(void);

#endif
