#include "diagnose/rules.h"

#include "model/alloc.h"
#include "model/text.h"

#define ADDRESS_OF(name) &(name),
const struct rule *const rules[] = { RULES(ADDRESS_OF) OTHER_RULES(ADDRESS_OF) };
const size_t rule_count = COUNT_OF(((const struct rule *[]){ RULES(ADDRESS_OF) })), all_rule_count = COUNT_OF(rules);

_Static_assert(COUNT_OF(rules) <= MAX_RULES, "struct settings has no room for every rule");

int rule_find(const char *name)
{
    for (size_t i = 0; i < all_rule_count; i++)
        if (text_equal(rules[i]->name, name))
            return (int)i;
    return -1;
}

bool rule_needs_trace(const char *name)
{
    const int rule = rule_find(name);

    return rule >= 0 && rules[rule]->check_trace;
}

int rule_position(const struct rule *rule)
{
    int position = 0;

    while (rules[position] != rule)
        position++;
    return position;
}
