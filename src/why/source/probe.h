/* Probes a Service's targets once from here, by running ep-compute and ep-health on the model. */
#ifndef WHY_SOURCE_PROBE_H
#define WHY_SOURCE_PROBE_H

#include "base/opts.h"
#include "why/source/source.h"

/* They are passed on to ep-health. */
extern const struct opt local_probe_options[];

bool local_probe_is_asked(void);

/* Adds the verdicts to the model. The programs are looked for beside own_path, and then on PATH. */
enum exit_status local_probe(struct model_source *source, const struct item *service,
                             const char *own_path, struct error *err);

#endif
