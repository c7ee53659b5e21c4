// Components, events and resources, and the types of their fields.
//
// A field can be a bool, a float, a double, an integer of <stdint.h>, a type below, or a type that a
// macro below has declared. The macros may stand in a header that several files include.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// The integers of 128 bits.
typedef unsigned __int128 wd_u128;
typedef __int128 wd_i128;

// A reference to an entity, which may dangle.
typedef uint64_t wd_entity;
// An entity that is part of this one, and is despawned, cloned and moved with it.
typedef uint64_t wd_owned;
// A prefab. It is a target for reads and events too.
typedef uint64_t wd_prefab;
// A running timer. It can be kept in a field.
typedef uint64_t wd_timer;
// An entity, a prefab or `WD_WORLD`.
typedef uint64_t wd_target;

// No entity, prefab or timer.
#define WD_NONE ((uint64_t)0)
// The target that has the resources.
#define WD_WORLD UINT64_MAX

// UTF-8. One from the host also ends in a zero byte, and lasts until the run ends.
typedef struct {
    const char *text;
    size_t len;
} wd_string;

// Any bytes.
typedef struct {
    uint8_t *items;
    size_t len;
} wd_bytes;

// A string literal as a `wd_string`.
#define WD_STR(literal) ((wd_string){"" literal, sizeof(literal) - 1})

// Declares a struct that entities can have:
//
//     WD_COMPONENT(Oil, (.attributes = "public=write", .defaults = &(Oil){.seconds = 60}),
//         (float, seconds, .attributes = "state"),
//         (wd_string, brand));
//
// The type's options are those of `wd_type`, and may be just `()`. A field's are those of `wd_member`.
#define WD_COMPONENT(T, options, ...) WD_STRUCT_(T, WD_FORM_COMPONENT_, options, __VA_ARGS__)
// The same, for a message to handlers.
#define WD_EVENT(T, options, ...) WD_STRUCT_(T, WD_FORM_EVENT_, options, __VA_ARGS__)
// The same, for data of which the world has one value.
#define WD_RESOURCE(T, options, ...) WD_STRUCT_(T, WD_FORM_RESOURCE_, options, __VA_ARGS__)
// The same, for the type of a field. For one that holds itself, write `typedef struct T T;` first.
#define WD_RECORD(T, options, ...) WD_STRUCT_(T, WD_FORM_RECORD_, options, __VA_ARGS__)

// `WD_ENUM(Mood, (), calm, angry)` declares a `uint32_t`, and the constants `Mood_calm` and `Mood_angry`.
#define WD_ENUM(T, options, ...) \
    typedef uint32_t T; \
    enum { WD_EACH_(WD_CONSTANT_, T, __VA_ARGS__) }; \
    WD_DEFINE_(T, WD_FORM_ENUM_, options, WD_EACH_(WD_CASE_, T, __VA_ARGS__))

// An enum whose cases may carry data. `WD_VARIANT(Shape, (), (wd_nothing, dot), (float, circle))` has
// a `tag`, which is `Shape_dot` or `Shape_circle`, and a union with a member for each.
#define WD_VARIANT(T, options, ...) \
    typedef struct T T; \
    enum { WD_EACH_(WD_TAG_, T, __VA_ARGS__) }; \
    struct T { \
        uint32_t tag; \
        union { WD_EACH_(WD_FIELD_, T, __VA_ARGS__) }; \
    }; \
    WD_DEFINE_(T, WD_FORM_ENUM_, options, WD_EACH_(WD_MEMBER_, T, __VA_ARGS__))

// What a case carries if it carries no data.
typedef struct {
} wd_nothing;

// Declares `T` as an array of `count` items.
#define WD_ARRAY(T, Item, count) \
    typedef Item T[count]; \
    WD_DEFINE_(T, WD_FORM_ARRAY_, (.length_ = count), {.type_ = #Item})

// Declares `T` as any number of items.
#define WD_LIST(T, Item) \
    typedef struct { \
        Item *items; \
        size_t len; \
    } T; \
    WD_DEFINE_(T, WD_FORM_LIST_, (), {.type_ = #Item})

// Declares `T` as keys and their values. It keeps its order, and no key may come twice.
#define WD_MAP(T, Key, Value) \
    typedef struct { \
        Key *keys; \
        Value *values; \
        size_t len; \
    } T; \
    WD_DEFINE_(T, WD_FORM_MAP_, (), {.type_ = #Key}, {.type_ = #Value})

// A pointer that is null for none.
#define WD_OPTION(T, Item) \
    typedef Item *T; \
    WD_DEFINE_(T, WD_FORM_OPTION_, (), {.type_ = #Item})

// A pointer that other modules see as the value itself, for a case that holds its own enum. Null is the default.
#define WD_BOX(T, Item) \
    typedef Item *T; \
    WD_DEFINE_(T, WD_FORM_BOX_, (), {.type_ = #Item})

// A value with its type's defaults. A plain initializer has zeros instead.
#define WD_DEFAULT(T) \
    ({ \
        T value_; \
        wd_default_(&wd_type_##T, &value_); \
        value_; \
    })

typedef struct wd_type wd_type;

// The options of a field.
typedef struct {
    // Its comment, for other modules' bindings.
    const char *doc;
    // Such as "index, was=hp".
    const char *attributes;
    // What the host calls it, if not what C does.
    const char *name;

    const char *id_, *type_;
    size_t offset_;
    // The postcard of its default, in generated bindings.
    wd_string initial_;
    wd_type *resolved_;
} wd_member;

typedef enum {
    WD_FORM_COMPONENT_,
    WD_FORM_EVENT_,
    WD_FORM_RESOURCE_,
    WD_FORM_RECORD_,
    WD_FORM_ENUM_,
    WD_FORM_ARRAY_,
    WD_FORM_LIST_,
    WD_FORM_MAP_,
    WD_FORM_OPTION_,
    WD_FORM_BOX_,
    WD_FORM_BYTES_,
    WD_FORM_STRING_,
    WD_FORM_NOTHING_,
    // Its bytes as they are, a varint, and a zigzag varint.
    WD_FORM_RAW_,
    WD_FORM_UNSIGNED_,
    WD_FORM_SIGNED_,
} wd_form_;

// The options of a type.
struct wd_type {
    // Its comment, for other modules' bindings.
    const char *doc;
    // Such as "public=write, version=2".
    const char *attributes;
    // What the host calls it, if not what C does.
    const char *name;
    // The module that owns it, if another does.
    const char *of;
    // Makes it an earlier shape of the type with this name, for a migration.
    const char *former;
    // Points to a value of the struct, whose fields are the defaults.
    const void *defaults;

    const char *id_;
    wd_form_ form_;
    size_t size_, length_, count_;
    wd_member *members_;
    wd_type *next_;
    uint32_t index_;
    struct wd_layout *layout_;
};

void wd_add_type_(wd_type *type);
void wd_default_(const wd_type *type, void *value);

#define WD_DEFINE_(T, form, options, ...) \
    __attribute__((weak)) wd_type wd_type_##T = { \
        .id_ = #T, \
        .form_ = form, \
        .size_ = sizeof(T), \
        .members_ = (wd_member[]){__VA_ARGS__}, \
        .count_ = sizeof((wd_member[]){__VA_ARGS__}) / sizeof(wd_member), \
        WD_OPEN_ options}; \
    __attribute__((constructor)) static void wd_add_##T##_(void) { wd_add_type_(&wd_type_##T); } \
    extern wd_type wd_type_##T

#define WD_STRUCT_(T, form, options, ...) \
    typedef struct T T; \
    struct T { WD_EACH_(WD_FIELD_, T, __VA_ARGS__) }; \
    WD_DEFINE_(T, form, options, WD_EACH_(WD_MEMBER_, T, __VA_ARGS__))

#define WD_OPEN_(...) __VA_ARGS__
#define WD_CALL_(macro, ...) macro(__VA_ARGS__)
#define WD_FIELD_(T, field) WD_FIELD_OF_ field
#define WD_FIELD_OF_(type, id, ...) type id;
#define WD_MEMBER_(T, field) WD_CALL_(WD_MEMBER_OF_, T, WD_OPEN_ field)
#define WD_MEMBER_OF_(T, type, id, ...) {.id_ = #id, .type_ = #type, .offset_ = offsetof(T, id), __VA_ARGS__},
#define WD_TAG_(T, field) WD_CALL_(WD_TAG_OF_, T, WD_OPEN_ field)
#define WD_TAG_OF_(T, type, id, ...) T##_##id,
#define WD_CONSTANT_(T, id) T##_##id,
#define WD_CASE_(T, id) {.id_ = #id, .type_ = "wd_nothing"},

// A macro cannot call itself, so each step leaves the next for another scan. There are over 256 of those.
#define WD_EACH_(macro, T, ...) __VA_OPT__(WD_SCAN_(WD_STEP_(macro, T, __VA_ARGS__)))
#define WD_STEP_(macro, T, first, ...) macro(T, first) __VA_OPT__(WD_NEXT_ WD_LATER_(macro, T, __VA_ARGS__))
#define WD_LATER_ ()
#define WD_NEXT_() WD_STEP_
#define WD_SCAN_(...) WD_SCAN_43_(WD_SCAN_43_(WD_SCAN_43_(WD_SCAN_43_(WD_SCAN_43_(WD_SCAN_43_(__VA_ARGS__))))))
#define WD_SCAN_43_(...) WD_SCAN_7_(WD_SCAN_7_(WD_SCAN_7_(WD_SCAN_7_(WD_SCAN_7_(WD_SCAN_7_(__VA_ARGS__))))))
#define WD_SCAN_7_(...) WD_SAME_(WD_SAME_(WD_SAME_(WD_SAME_(WD_SAME_(WD_SAME_(__VA_ARGS__))))))
#define WD_SAME_(...) __VA_ARGS__

// What an entity is called. It need not be unique.
WD_COMPONENT(wd_name, (.of = "wardian", .name = "Name"), (wd_string, value));

// Where an instance of a prefab came from. It is read-only.
WD_COMPONENT(wd_persistence_info, (.of = "wardian", .name = "PersistenceInfo"),
    (wd_prefab, prefab), (wd_entity, parent), (bool, persisted), (bool, root));
