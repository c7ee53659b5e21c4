// Values to and from postcard and rows, by their types' descriptions.
#include "internal.h"

enum { MAX_FIXED_SIZE = 256 };

// As the macros of `types.h` lay them out.
typedef struct {
    uint8_t *items;
    size_t len;
} list;

typedef struct {
    uint8_t *keys, *values;
    size_t len;
} map;

#define AT(value, offset) ((uint8_t *)(value) + (offset))

static const wd_type *item(const wd_type *type, size_t index) { return type->members_[index].resolved_; }

// Adds the leaves of a value at `offset`, and says whether it is fixed. `size` counts their bytes.
static bool add_leaves(const wd_type *type, size_t offset, wd_buffer *leaves, size_t *size) {
    switch (type->form_) {
    case WD_FORM_RECORD_:
        for (size_t i = 0; i < type->count_; i++)
            if (!add_leaves(item(type, i), offset + type->members_[i].offset_, leaves, size)) return false;
        return true;
    case WD_FORM_ARRAY_:
        for (size_t i = 0; i < type->length_; i++)
            if (!add_leaves(item(type, 0), offset + i * item(type, 0)->size_, leaves, size)) return false;
        return true;
    case WD_FORM_ENUM_:
        for (size_t i = 0; i < type->count_; i++)
            if (item(type, i)->form_ != WD_FORM_NOTHING_) return false;
        break;
    case WD_FORM_RAW_:
    case WD_FORM_UNSIGNED_:
    case WD_FORM_SIGNED_:
        break;
    default:
        return false;
    }
    wd_append(leaves, &(wd_leaf){offset, type->size_}, sizeof(wd_leaf));
    return (*size += type->size_) <= MAX_FIXED_SIZE;
}

wd_layout *wd_measure(const wd_type *type) {
    wd_layout *layout = wd_heap(sizeof *layout);
    layout->loose = wd_heap(type->count_ * sizeof *layout->loose);
    wd_buffer leaves = {0};
    for (const wd_member *member = type->members_; member < type->members_ + type->count_; member++) {
        size_t before = leaves.len, size = 0;
        if (add_leaves(member->resolved_, member->offset_, &leaves, &size)) {
            layout->fixed_size += size;
        } else {
            leaves.len = before;
            layout->loose[layout->loose_count++] = member;
        }
    }
    layout->leaves = (wd_leaf *)leaves.items;
    layout->leaf_count = leaves.len / sizeof(wd_leaf);
    return layout;
}

static void put_varint(wd_buffer *out, wd_u128 value) {
    uint8_t bytes[19];
    size_t len = 0;
    for (; value > 127; value >>= 7) bytes[len++] = (uint8_t)value | 128;
    bytes[len++] = (uint8_t)value;
    wd_append(out, bytes, len);
}

static wd_u128 take_varint(const uint8_t **from) {
    wd_u128 value = 0;
    for (unsigned shift = 0;; shift += 7) {
        uint8_t byte = *(*from)++;
        value |= (wd_u128)(byte & 127) << shift;
        if (byte < 128) return value;
    }
}

static const void *defaults_of(const wd_type *type) {
    void *value = wd_alloc(type->size_);
    wd_default_(type, value);
    return value;
}

static void encode_all(const wd_type *type, const void *items, size_t count, wd_buffer *out) {
    for (size_t i = 0; i < count; i++) wd_encode(type, AT(items, i * type->size_), out);
}

void wd_encode(const wd_type *type, const void *value, wd_buffer *out) {
    const list *many = value;
    const map *entries = value;
    void *const *pointer = value;
    wd_u128 number = 0;
    switch (type->form_) {
    case WD_FORM_ENUM_:
        memcpy(&number, value, 4);
        if (number >= type->count_) wd_panic("%u is no case of `%s`", (unsigned)number, type->id_);
        put_varint(out, number);
        return wd_encode(item(type, number), AT(value, type->members_[number].offset_), out);
    case WD_FORM_ARRAY_:
        return encode_all(item(type, 0), value, type->length_, out);
    case WD_FORM_LIST_:
        put_varint(out, many->len);
        return encode_all(item(type, 0), many->items, many->len, out);
    case WD_FORM_MAP_:
        put_varint(out, entries->len);
        for (size_t i = 0; i < entries->len; i++) {
            wd_encode(item(type, 0), entries->keys + i * item(type, 0)->size_, out);
            wd_encode(item(type, 1), entries->values + i * item(type, 1)->size_, out);
        }
        return;
    case WD_FORM_OPTION_:
        put_varint(out, *pointer != NULL);
        return encode_all(item(type, 0), *pointer, *pointer != NULL, out);
    case WD_FORM_BOX_:
        return wd_encode(item(type, 0), *pointer ? *pointer : defaults_of(item(type, 0)), out);
    case WD_FORM_BYTES_:
    case WD_FORM_STRING_:
        put_varint(out, many->len);
        return wd_append(out, many->items, many->len);
    case WD_FORM_NOTHING_:
    case WD_FORM_RAW_:
        return wd_append(out, value, type->size_);
    case WD_FORM_UNSIGNED_:
        memcpy(&number, value, type->size_);
        return put_varint(out, number);
    case WD_FORM_SIGNED_:
        number = *AT(value, type->size_ - 1) > 127 ? ~number : 0;
        memcpy(&number, value, type->size_);
        return put_varint(out, number << 1 ^ -(number >> 127));
    default:
        for (size_t i = 0; i < type->count_; i++) wd_encode(item(type, i), AT(value, type->members_[i].offset_), out);
    }
}

static void *decode_all(const wd_type *type, void *items, size_t count, const uint8_t **from) {
    for (size_t i = 0; i < count; i++) wd_decode(type, AT(items, i * type->size_), from);
    return items;
}

static void *room_for(const wd_type *type, size_t count) {
    size_t size;
    return wd_alloc(__builtin_mul_overflow(type->size_, count, &size) ? SIZE_MAX : size);
}

void wd_decode(const wd_type *type, void *value, const uint8_t **from) {
    list *many = value;
    map *entries = value;
    wd_u128 number;
    switch (type->form_) {
    case WD_FORM_ENUM_:
        number = take_varint(from);
        memcpy(value, &number, 4);
        return wd_decode(item(type, number), AT(value, type->members_[number].offset_), from);
    case WD_FORM_ARRAY_:
        decode_all(item(type, 0), value, type->length_, from);
        return;
    case WD_FORM_LIST_:
        many->len = take_varint(from);
        many->items = decode_all(item(type, 0), room_for(item(type, 0), many->len), many->len, from);
        return;
    case WD_FORM_MAP_:
        entries->len = take_varint(from);
        entries->keys = room_for(item(type, 0), entries->len);
        entries->values = room_for(item(type, 1), entries->len);
        for (size_t i = 0; i < entries->len; i++) {
            wd_decode(item(type, 0), entries->keys + i * item(type, 0)->size_, from);
            wd_decode(item(type, 1), entries->values + i * item(type, 1)->size_, from);
        }
        return;
    case WD_FORM_OPTION_:
    case WD_FORM_BOX_:
        number = type->form_ == WD_FORM_BOX_ || take_varint(from);
        *(void **)value = number ? decode_all(item(type, 0), room_for(item(type, 0), 1), 1, from) : NULL;
        return;
    case WD_FORM_BYTES_:
    case WD_FORM_STRING_:
        many->len = take_varint(from);
        many->items = memcpy(wd_alloc(many->len), *from, many->len);
        *from += many->len;
        return;
    case WD_FORM_NOTHING_:
    case WD_FORM_RAW_:
        memcpy(value, *from, type->size_);
        *from += type->size_;
        return;
    case WD_FORM_UNSIGNED_:
    case WD_FORM_SIGNED_:
        number = take_varint(from);
        if (type->form_ == WD_FORM_SIGNED_) number = number >> 1 ^ -(number & 1);
        memcpy(value, &number, type->size_);
        return;
    default:
        for (size_t i = 0; i < type->count_; i++) wd_decode(item(type, i), AT(value, type->members_[i].offset_), from);
    }
}

void wd_default_(const wd_type *type, void *value) {
    memset(value, 0, type->size_);
    if (type->defaults) {
        memcpy(value, type->defaults, type->size_);
    } else if (type->form_ == WD_FORM_STRING_) {
        *(wd_string *)value = WD_STR("");
    } else if (type->form_ == WD_FORM_ARRAY_) {
        for (size_t i = 0; i < type->length_; i++) wd_default_(item(type, 0), AT(value, i * item(type, 0)->size_));
    } else if (type->form_ == WD_FORM_BOX_) {
        *(const void **)value = defaults_of(item(type, 0));
    } else if (type->form_ <= WD_FORM_ENUM_) {
        for (size_t i = 0; i < (type->form_ == WD_FORM_ENUM_ ? 1 : type->count_); i++) {
            const uint8_t *initial = (const uint8_t *)type->members_[i].initial_.text;
            void *field = AT(value, type->members_[i].offset_);
            initial ? wd_decode(item(type, i), field, &initial) : wd_default_(item(type, i), field);
        }
    }
}

void wd_put_row(const wd_type *type, const void *value, wd_buffer *out) {
    const wd_layout *layout = type->layout_;
    if (!value) value = defaults_of(type);
    for (size_t i = 0; i < layout->leaf_count; i++)
        wd_append(out, AT(value, layout->leaves[i].offset), layout->leaves[i].width);
    for (size_t i = 0; i < layout->loose_count; i++) {
        size_t start = wd_open_chunk(out);
        wd_encode(layout->loose[i]->resolved_, AT(value, layout->loose[i]->offset_), out);
        wd_close_chunk(out, start);
    }
}

void wd_take_row(const wd_type *type, void *value, const uint8_t *columns, size_t row, size_t count,
                 const uint8_t **loose) {
    const wd_layout *layout = type->layout_;
    for (size_t i = 0; i < layout->leaf_count; i++) {
        wd_leaf leaf = layout->leaves[i];
        memcpy(AT(value, leaf.offset), columns + row * leaf.width, leaf.width);
        columns += count * leaf.width;
    }
    wd_take_loose(type, value, loose);
}

void wd_take_loose(const wd_type *type, void *value, const uint8_t **from) {
    const wd_layout *layout = type->layout_;
    for (size_t i = 0; i < layout->loose_count; i++) {
        *from += 4;
        wd_decode(layout->loose[i]->resolved_, AT(value, layout->loose[i]->offset_), from);
    }
}

void wd_from_row(const wd_type *type, void *value, const uint8_t *row) {
    wd_take_row(type, value, row, 0, 1, &(const uint8_t *){row + type->layout_->fixed_size});
}
