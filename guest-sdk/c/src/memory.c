// The heap, the memory of one run, and growing buffers.
#include <stdarg.h>
#include <stdio.h>

#include "internal.h"

enum { BLOCK = 1 << 16, ALIGNMENT = 16 };

typedef struct block {
    struct block *older;
    size_t used, size;
    alignas(ALIGNMENT) uint8_t bytes[];
} block;

static block *newest;
bool wd_keeps_answers;

static void *found(void *memory) {
    if (!memory) {
        static const char message[] = "it is out of memory";
        wd_host_panicking(message, sizeof message - 1);
        __builtin_trap();
    }
    return memory;
}

void *wd_heap(size_t size) { return found(calloc(1, size + 1)); }

void *wd_alloc(size_t size) {
    size = size < SIZE_MAX / 2 ? (size + ALIGNMENT) & -ALIGNMENT : (size_t)found(NULL);
    if (!newest || newest->size - newest->used < size) {
        size_t room = size > BLOCK ? size : BLOCK;
        block *fresh = found(malloc(sizeof(block) + room));
        *fresh = (block){newest, 0, room};
        newest = fresh;
    }
    newest->used += size;
    return memset(newest->bytes + newest->used - size, 0, size);
}

void wd_free_run(void) {
    while (newest && (newest->older || newest->size > BLOCK)) {
        block *older = newest->older;
        free(newest);
        newest = older;
    }
    if (newest) newest->used = 0;
}

// The adapter for WASI takes its own state from here too, and keeps that for good.
__attribute__((export_name("cabi_realloc"))) void *wd_realloc(void *old, size_t old_size, size_t align, size_t size) {
    if (wd_keeps_answers) return old ? memcpy(wd_alloc(size), old, old_size < size ? old_size : size) : wd_alloc(size);
    return found(align > ALIGNMENT ? aligned_alloc(align, size) : realloc(old, size + 1));
}

void wd_append(wd_buffer *out, const void *bytes, size_t len) {
    if (out->capacity - out->len < len) {
        out->capacity = 2 * (out->len + len);
        out->items = found(len < SIZE_MAX / 4 ? realloc(out->items, out->capacity) : NULL);
    }
    if (len) memcpy(out->items + out->len, bytes, len);
    out->len += len;
}

size_t wd_open_chunk(wd_buffer *out) {
    wd_append(out, &(uint32_t){0}, 4);
    return out->len;
}

void wd_close_chunk(wd_buffer *out, size_t start) { memcpy(out->items + start - 4, &(uint32_t){out->len - start}, 4); }

wd_bytes wd_take_chunk(const uint8_t **from) {
    uint32_t len;
    memcpy(&len, *from, 4);
    *from += 4 + len;
    return (wd_bytes){(uint8_t *)*from - len, len};
}

wd_bytes wd_keep(wd_buffer *buffer) {
    wd_bytes kept = {wd_alloc(buffer->len), buffer->len};
    if (kept.len) memcpy(kept.items, buffer->items, kept.len);
    free(buffer->items);
    *buffer = (wd_buffer){0};
    return kept;
}

static wd_string format_list(const char *format, va_list arguments) {
    va_list again;
    va_copy(again, arguments);
    int len = vsnprintf(NULL, 0, format, arguments);
    size_t size = len > 0 ? (size_t)len : 0;
    char *text = wd_alloc(size);
    vsnprintf(text, size + 1, format, again);
    va_end(again);
    return (wd_string){text, size};
}

#define FORMATTED(format) \
    ({ \
        va_list arguments; \
        va_start(arguments, format); \
        wd_string text = format_list(format, arguments); \
        va_end(arguments); \
        text; \
    })

wd_string wd_format(const char *format, ...) { return FORMATTED(format); }

void wd_log(wd_level level, const char *format, ...) {
    wd_string line = FORMATTED(format);
    wd_host_log(level, line.text, line.len);
}

void wd_fail(const char *format, ...) { wd_refuse(WD_OTHER, FORMATTED(format)); }

void wd_panic(const char *format, ...) {
    wd_string message = FORMATTED(format);
    wd_host_panicking(message.text, message.len);
    __builtin_trap();
}
