/* In a container, k8s-apply is process 1, and so inherits each process whose parent has ended, such
 * as a child of a prober that was killed. Each would stay as a zombie until it is waited for. */
#ifndef APPLY_ORPHANS_H
#define APPLY_ORPHANS_H

/* Does nothing unless this is process 1. */
void orphans_start_reaping(void);

#endif
