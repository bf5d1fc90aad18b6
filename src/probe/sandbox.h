/* What the prober may still do once it starts to read profiles, and what targets send. */
#ifndef PROBE_SANDBOX_H
#define PROBE_SANDBOX_H

/* Warns if the kernel cannot confine the process fully, or dies under --require-confinement. */
void sandbox_enter(void);

#endif
