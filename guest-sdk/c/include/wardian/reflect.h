// Types that a module was not built against. All that is returned here lasts until the run ends.
#pragma once

#include "types.h"

// A loaded type, or 0 for none.
typedef uint32_t wd_handle;

// Some loaded types.
typedef struct {
    const wd_handle *items;
    size_t len;
} wd_handles;

// Keys and their values, which `wd_attribute` searches.
typedef struct {
    struct wd_attribute {
        wd_string key, value;
    } *items;
    size_t len;
} wd_attributes;

// A field, or a case of an enum. The records here are laid out as the contract has them.
typedef struct {
    // The type is such as `list<entity>`, and empty for a case that carries nothing.
    wd_string name, type;
    // The postcard of its default.
    wd_bytes initial;
    wd_attributes attributes;
    wd_string doc;
} wd_field;

// In the order of their declaration.
typedef struct {
    wd_field *items;
    size_t len;
} wd_fields;

// A newer host may have more kinds, of definitions and of schemas.
typedef enum : uint32_t { WD_DEFINITION_RECORD, WD_DEFINITION_ENUM } wd_definition_kind;
typedef enum : uint32_t { WD_SCHEMA_COMPONENT, WD_SCHEMA_EVENT, WD_SCHEMA_RESOURCE } wd_schema_kind;

// A record or an enum that fields name.
typedef struct {
    wd_string name;
    wd_definition_kind kind;
    wd_fields members;
    wd_string doc;
} wd_definition;

// A component, an event or a resource.
typedef struct {
    // `module:Name`.
    wd_string name;
    wd_schema_kind kind;
    wd_fields fields;
    struct {
        wd_definition *items;
        size_t len;
    } definitions;
    wd_attributes attributes;
    wd_string doc;
} wd_schema;

typedef struct wd_value wd_value;

// What a `wd_value` can hold: an option, a list, a map, a record's fields by name, and an enum's case.
WD_OPTION(wd_maybe_value, wd_value);
WD_LIST(wd_items, wd_value);
WD_MAP(wd_entries, wd_value, wd_value);
WD_MAP(wd_members, wd_string, wd_value);
WD_RECORD(wd_case, (), (wd_string, name), (wd_maybe_value, data));

// A value of any type. Its `tag` is `wd_value_option`, `wd_value_boolean` and so on. An unsigned
// integer is `natural`, a signed one `integer`, a float `real`, and an enum `choice`.
WD_VARIANT(wd_value, (),
    (wd_maybe_value, option), (bool, boolean), (wd_u128, natural), (wd_i128, integer), (double, real),
    (wd_string, string), (wd_bytes, bytes), (wd_entity, entity), (wd_prefab, prefab), (wd_items, list),
    (wd_entries, map), (wd_members, record), (wd_case, choice));

// Every loaded type, in load order.
wd_handles wd_types(void);
// The type called `module:Name`.
wd_handle wd_find_type(const char *name);
// The components of a target that the module may read, or the resources of `WD_WORLD`, ordered by name.
wd_handles wd_components_of(wd_target target);
// A type as its owner declares it.
wd_schema wd_schema_of(wd_handle type);
// The value of an attribute, which is empty for a flag, or null.
const char *wd_attribute(wd_attributes attributes, const char *key);
// A target's value of any type, as a record, or null.
const wd_value *wd_value_of(wd_target target, wd_handle type);
// Whether a target has a component and has not disabled it, as `WD_WITH` asks.
bool wd_has_enabled(wd_target target, wd_handle type);
// Whether two targets both lack a component, or have the same bits in it.
bool wd_have_equal(wd_target a, wd_target b, wd_handle type);
// Gives an entity the value of a component that another entity, or a prefab, has.
bool wd_copy(wd_target from, wd_entity to, wd_handle type);
