// From what the macros have registered to the module's declaration. All of it lasts for good.
#include "internal.h"

typedef struct {
    void *items;
    size_t len;
} list;

typedef struct {
    wd_string name;
    list queries;
    wd_attributes options;
} declared_function;

#define PUSH(buffer, T, ...) wd_append(buffer, &(T){__VA_ARGS__}, sizeof(T))
#define LIST(buffer, T) {(T *)(buffer).items, (buffer).len / sizeof(T)}
#define SCALAR(type, spelling, form) {.id_ = #type, .name = spelling, .form_ = WD_FORM_##form##_, .size_ = sizeof(type)}

static wd_type scalars[] = {
    SCALAR(bool, "bool", RAW), SCALAR(float, "f32", RAW), SCALAR(double, "f64", RAW),
    SCALAR(uint8_t, "u8", RAW), SCALAR(uint16_t, "u16", UNSIGNED), SCALAR(uint32_t, "u32", UNSIGNED),
    SCALAR(uint64_t, "u64", UNSIGNED), SCALAR(wd_u128, "u128", UNSIGNED), SCALAR(unsigned, "u32", UNSIGNED),
    SCALAR(int8_t, "i8", RAW), SCALAR(int16_t, "i16", SIGNED), SCALAR(int32_t, "i32", SIGNED),
    SCALAR(int64_t, "i64", SIGNED), SCALAR(wd_i128, "i128", SIGNED), SCALAR(int, "i32", SIGNED),
    SCALAR(wd_entity, "entity", UNSIGNED), SCALAR(wd_owned, "owned-entity", UNSIGNED),
    SCALAR(wd_prefab, "prefab", UNSIGNED), SCALAR(wd_timer, "u64", UNSIGNED),
    SCALAR(wd_string, "string", STRING), SCALAR(wd_bytes, "bytes", BYTES), SCALAR(wd_nothing, "", NOTHING),
};

static wd_type *types, **last_type = &types;
static wd_buffer functions[ROLES];
wd_function **wd_functions[ROLES];

void wd_add_type_(wd_type *type) {
    // A header's types come once for each file that includes it.
    if (type->next_ || last_type == &type->next_) return;
    *last_type = type;
    last_type = &type->next_;
}

void wd_add_function_(wd_function *function) {
    int role = function->handler_     ? HANDLERS
               : function->listener_  ? LISTENERS
               : function->migration_ ? MIGRATIONS
                                      : SYSTEMS;
    wd_append(&functions[role], &function, sizeof function);
    wd_functions[role] = (wd_function **)functions[role].items;
}

static wd_string text(const char *string) { return (wd_string){string ? string : "", string ? strlen(string) : 0}; }

static wd_string lasting(wd_string string) {
    return (wd_string){memcpy(wd_heap(string.len), string.text, string.len), string.len};
}

static const char *name_of(const wd_type *type) {
    return type->former ? type->former : type->name ? type->name : type->id_;
}

static wd_type *find_type(const wd_type *owner, const wd_member *member) {
    for (size_t i = 0; i < sizeof scalars / sizeof *scalars; i++)
        if (!strcmp(scalars[i].id_, member->type_)) return &scalars[i];
    for (wd_type *type = types; type; type = type->next_)
        if (type->form_ >= WD_FORM_RECORD_ && !strcmp(type->id_, member->type_)) return type;
    wd_panic("`%s%s%s` has the type `%s`, which Wardian cannot store; use bool, float, double, an integer of "
             "<stdint.h>, wd_string, wd_bytes, wd_entity, wd_owned, wd_prefab, wd_timer, or a type from WD_RECORD, "
             "WD_ENUM, WD_VARIANT, WD_ARRAY, WD_LIST, WD_MAP or WD_OPTION",
        owner->id_, member->id_ ? "." : "", member->id_ ? member->id_ : "", member->type_);
}

static wd_string spelling(const wd_type *type) {
    bool holds = type->form_ >= WD_FORM_ARRAY_ && type->form_ <= WD_FORM_BOX_;
    if (!holds) return text(name_of(type));
    const char *item = spelling(type->members_[0].resolved_).text;
    switch (type->form_) {
    case WD_FORM_ARRAY_: return wd_format("array<%s, %zu>", item, type->length_);
    case WD_FORM_LIST_: return wd_format("list<%s>", item);
    case WD_FORM_MAP_: return wd_format("map<%s, %s>", item, spelling(type->members_[1].resolved_).text);
    case WD_FORM_OPTION_: return wd_format("option<%s>", item);
    default: return text(item);
    }
}

static wd_string trimmed(const char *start, const char *end) {
    while (start < end && *start == ' ') start++;
    while (start < end && end[-1] == ' ') end--;
    return (wd_string){start, (size_t)(end - start)};
}

// Adds each item between commas, as the value of `key` or else as `key=value`.
static void add_items(wd_buffer *out, const char *key, const char *items) {
    for (const char *end; items && *items; items = end + (*end == ',')) {
        end = items + strcspn(items, ",");
        const char *equals = items + strcspn(items, ",=");
        if (key) PUSH(out, struct wd_attribute, text(key), trimmed(items, end));
        else PUSH(out, struct wd_attribute, trimmed(items, equals), trimmed(equals + (equals < end), end));
    }
}

static wd_attributes attributes_of(const char *items) {
    wd_buffer out = {0};
    add_items(&out, NULL, items);
    return (wd_attributes)LIST(out, struct wd_attribute);
}

static wd_fields fields_of(const wd_type *type) {
    wd_buffer out = {0};
    for (const wd_member *member = type->members_; member < type->members_ + type->count_; member++) {
        wd_buffer initial = {0};
        if (type->defaults && type->form_ != WD_FORM_ENUM_)
            wd_encode(member->resolved_, (const uint8_t *)type->defaults + member->offset_, &initial);
        else wd_append(&initial, member->initial_.text, member->initial_.len);
        PUSH(&out, wd_field, text(member->name ? member->name : member->id_), lasting(spelling(member->resolved_)),
            LIST(initial, uint8_t), attributes_of(member->attributes), text(member->doc));
    }
    return (wd_fields)LIST(out, wd_field);
}

static void add_definitions(const wd_type *type, wd_buffer *seen, wd_buffer *out) {
    for (size_t i = 0; i < type->count_; i++) {
        const wd_type *inner = type->members_[i].resolved_, **known = (const wd_type **)seen->items;
        size_t at = 0, count = seen->len / sizeof inner;
        while (at < count && known[at] != inner) at++;
        if (at < count) continue;
        wd_append(seen, &inner, sizeof inner);
        if (inner->form_ <= WD_FORM_ENUM_)
            PUSH(out, wd_definition, text(name_of(inner)), inner->form_ == WD_FORM_ENUM_, fields_of(inner),
                 text(inner->doc));
        add_definitions(inner, seen, out);
    }
}

static wd_schema schema_of(const wd_type *type) {
    wd_buffer seen = {0}, definitions = {0};
    add_definitions(type, &seen, &definitions);
    free(seen.items);
    wd_string name = type->of ? lasting(wd_format("%s:%s", type->of, name_of(type))) : text(name_of(type));
    return (wd_schema){name, (wd_schema_kind)type->form_, fields_of(type), LIST(definitions, wd_definition),
                       attributes_of(type->attributes), text(type->doc)};
}

static list terms_of(const wd_query *query) {
    uint32_t *terms = wd_heap(query->count_ * 8);
    for (size_t i = 0; i < query->count_; i++) {
        terms[2 * i] = query->terms_[i].op_;
        terms[2 * i + 1] = query->terms_[i].type_ ? query->terms_[i].type_->index_ : 0;
    }
    return (list){terms, query->count_};
}

static void add_option(wd_buffer *out, const char *key, bool is_set, const char *value) {
    if (is_set) PUSH(out, struct wd_attribute, text(key), lasting(text(value)));
}

static declared_function function_of(const wd_function *function) {
    wd_buffer queries = {0}, options = {0};
    for (size_t i = 0; i < sizeof function->queries / sizeof *function->queries && function->queries[i]; i++) {
        list terms = terms_of(function->queries[i]);
        wd_append(&queries, &terms, sizeof terms);
    }
    add_items(&options, "before", function->before);
    add_items(&options, "after", function->after);
    add_items(&options, "replace", function->replaces);
    add_option(&options, "every", function->every, wd_format("%u", function->every).text);
    add_option(&options, "priority", function->priority, wd_format("%d", function->priority).text);
    add_items(&options, "runs-on", function->runs_on);
    add_option(&options, "off", function->off, "");
    add_option(&options, "if-any", function->if_any, "");
    add_option(&options, "per-row", function->per_row, "");
    add_option(&options, "required", function->required, "");
    add_option(&options, "group", !function->system_ && !function->type_, "");
    wd_string name = text(function->name ? function->name : function->id_);
    return (declared_function){name, LIST(queries, list), LIST(options, struct wd_attribute)};
}

static void add_declared(wd_buffer *out, int role, const wd_function *one) {
    if (role == MIGRATIONS) {
        wd_schema both[] = {schema_of(one->type_), schema_of(one->after_)};
        return wd_append(out, both, sizeof both);
    }
    declared_function function = function_of(one);
    wd_append(out, &function, sizeof function);
    if (role == SYSTEMS) {
        wd_string stage = text(one->stage ? one->stage : "update");
        return wd_append(out, &stage, sizeof stage);
    }
    PUSH(out, uint32_t, one->type_->index_);
    if (role == LISTENERS) return PUSH(out, uint32_t, one->only ? one->only : 2 * WD_CHANGE_DISABLED - 1);
    list filter = terms_of(&one->filter);
    wd_append(out, &filter, sizeof filter);
}

void *wd_describe(void) {
    static list declaration[1 + ROLES];
    if (declaration[0].len) return declaration;
    for (wd_type *type = types; type; type = type->next_) {
        type->index_ = UINT32_MAX;
        for (size_t i = 0; i < type->count_; i++) type->members_[i].resolved_ = find_type(type, &type->members_[i]);
    }
    wd_buffer schemas = {0};
    for (wd_type *type = types; type; type = type->next_) {
        if (type->form_ >= WD_FORM_RECORD_) continue;
        type->layout_ = wd_measure(type);
        if (type->former) continue;
        type->index_ = schemas.len / sizeof(wd_schema);
        wd_schema schema = schema_of(type);
        wd_append(&schemas, &schema, sizeof schema);
    }
    declaration[0] = (list)LIST(schemas, wd_schema);
    for (int role = 0; role < ROLES; role++) {
        wd_buffer out = {0};
        size_t count = functions[role].len / sizeof(wd_function *);
        for (size_t i = 0; i < count; i++) add_declared(&out, role, wd_functions[role][i]);
        declaration[1 + role] = (list){out.items, count};
    }
    return declaration;
}
