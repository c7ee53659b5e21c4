// Types by their handles, as `reflect.h` has them.
#include "internal.h"

wd_handles wd_types(void) {
    wd_handles all;
    KEEPING(wd_host_types(&all));
    return all;
}

wd_handle wd_find_type(const char *name) {
    wd_answer answer;
    wd_host_find_type(name, strlen(name), &answer);
    return answer.tag ? answer.word[1] : 0;
}

wd_handles wd_components_of(wd_target target) {
    wd_settle(0);
    wd_handles all;
    KEEPING(wd_host_components_of(wd_bits(target), &all));
    return all;
}

// To the host, 0 is the first type that the module declares.
static wd_handle checked(wd_handle type) {
    if (!type)
        wd_panic("expected the handle of a type, found 0; `wd_find_type` gives that for one which is not loaded");
    return type;
}

wd_schema wd_schema_of(wd_handle type) {
    wd_schema schema;
    KEEPING(wd_host_schema_of(checked(type), &schema));
    return schema;
}

const char *wd_attribute(wd_attributes attributes, const char *key) {
    for (size_t i = 0; i < attributes.len; i++)
        if (!strcmp(attributes.items[i].key.text, key)) return attributes.items[i].value.text;
    return NULL;
}

const wd_value *wd_value_of(wd_target target, wd_handle type) {
    wd_settle(ALL_TYPES);
    wd_answer answer;
    wd_host_get_value(wd_bits(target), checked(type), &answer);
    if (!wd_accepted(&answer, 1) || !(uint8_t)answer.word[1]) return NULL;
    wd_value *value = wd_alloc(sizeof *value);
    wd_decode(&wd_type_wd_value, value, &(const uint8_t *){(const uint8_t *)answer.word[2]});
    free((void *)answer.word[2]);
    return value;
}

bool wd_has_enabled(wd_target target, wd_handle type) {
    wd_settle(ALL_TYPES);
    wd_bytes row;
    if (!wd_fetch(target, checked(type), &row)) return false;
    free(row.items);
    wd_answer answer;
    wd_host_is_enabled(wd_bits(target), type, &answer);
    return wd_accepted(&answer, 1) && (uint8_t)answer.word[1];
}

bool wd_have_equal(wd_target a, wd_target b, wd_handle type) {
    wd_settle(ALL_TYPES);
    wd_bytes first, second;
    bool are_equal = wd_fetch(a, checked(type), &first) == wd_fetch(b, type, &second) && wd_same(first, second);
    free(first.items);
    free(second.items);
    return are_equal;
}

bool wd_copy(wd_target from, wd_entity to, wd_handle type) {
    wd_settle(ALL_TYPES);
    wd_bytes row;
    if (!wd_fetch(from, checked(type), &row)) {
        wd_refuse(WD_NO_COMPONENT, wd_format("there is no `%s` to copy", wd_schema_of(type).name.text));
        return false;
    }
    bool is_set = wd_set_now(to, type, row);
    wd_take_up(ALL_TYPES);
    free(row.items);
    return is_set;
}
