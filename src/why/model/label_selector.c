#include "why/model/label_selector.h"

#include "base/mem.h"

static bool add_expression(struct selector *selector, const cJSON *expression)
{
    static const char *const operators[] = { [SELECT_IN] = "In",
                                             [SELECT_NOT_IN] = "NotIn",
                                             [SELECT_EXISTS] = "Exists",
                                             [SELECT_ABSENT] = "DoesNotExist" };
    const cJSON *values = json_array(expression, "values"), *value;

    for (enum selector_op op = SELECT_IN; op < COUNT_OF(operators); op++) {
        struct requirement *requirement;

        if (strcmp(json_text(expression, "operator"), operators[op]) != 0)
            continue;
        requirement = selector_add(selector, json_text(expression, "key"), op);
        cJSON_ArrayForEach(value, values)
            if (cJSON_IsString(value))
                requirement_add_value(requirement, value->valuestring);
        return true;
    }
    return false;
}

bool label_selector_read(const cJSON *json, struct selector *selector)
{
    const cJSON *expressions = json_array(json, "matchExpressions"), *expression;

    selector_add_map(selector, json_object(json, "matchLabels"));
    cJSON_ArrayForEach(expression, expressions)
        if (!add_expression(selector, expression))
            return false;
    return true;
}
