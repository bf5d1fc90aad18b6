#include "why/model/quantity.h"

#include <math.h>

#include "base/mem.h"

/* Kubernetes rounds to thousandths too, so sums of them compare exactly. */
static double rounded(double amount)
{
    return round(amount * 1000) / 1000;
}

double quantity_of(const cJSON *quantity)
{
    static const struct {
        const char *suffix;
        double factor;
    } units[] = { { "", 1 },        { "m", 1e-3 },    { "k", 1e3 },     { "M", 1e6 },
                  { "G", 1e9 },     { "T", 1e12 },    { "P", 1e15 },    { "Ki", 0x1p10 },
                  { "Mi", 0x1p20 }, { "Gi", 0x1p30 }, { "Ti", 0x1p40 }, { "Pi", 0x1p50 } };
    char *suffix = "";
    const double number = cJSON_IsString(quantity) ? strtod(quantity->valuestring, &suffix)
                                                   : cJSON_GetNumberValue(quantity);

    for (size_t i = 0; i < COUNT_OF(units) && number > 0; i++)
        if (strcmp(suffix, units[i].suffix) == 0)
            return rounded(number * units[i].factor);
    return 0;
}

double pod_quantity(const cJSON *spec, const char *part, const char *resource)
{
    const cJSON *containers = json_array(spec, "containers"), *container;
    double sum = 0;

    cJSON_ArrayForEach(container, containers)
        sum += quantity_of(json_get(json_get(json_get(container, "resources"), part), resource));
    return rounded(sum);
}

const char *quantity_text(double amount, const char *resource)
{
    if (strstr(resource, "memory") || strstr(resource, "storage"))
        return amount >= 0x1p30 ? scratch_printf("%.4gGi", amount / 0x1p30)
                                : scratch_printf("%.4gMi", amount / 0x1p20);
    return amount == floor(amount) ? scratch_printf("%.0f", amount)
                                   : scratch_printf("%.0fm", amount * 1000);
}
