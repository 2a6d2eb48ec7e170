/* Growable arrays of any type. A zeroed array is empty; growing moves the items. */
#pragma once

#include <string.h>

#include "proc/base/allocate.h"

#define ARRAY(type)             \
    struct {                    \
        type *items;            \
        size_t count, capacity; \
    }

/* Makes room for `wanted` items and zeroes those from `count` on. */
NEVER_NULL void *array_grow(void *items, size_t count, size_t *capacity, size_t wanted,
                            size_t size);

/* Extends the array with zeroed items until it holds `wanted`. */
#define array_extend(array, wanted)                                                         \
    do {                                                                                    \
        size_t wanted_ = (wanted);                                                          \
        if (wanted_ > (array)->count) {                                                     \
            (array)->items = array_grow((array)->items, (array)->count, &(array)->capacity, \
                                        wanted_, sizeof(__typeof__(*(array)->items)));      \
            (array)->count = wanted_;                                                       \
        }                                                                                   \
    } while (0)

/* Appends a zeroed item and gives its address. */
#define array_push(array)                                                                  \
    ((array)->items = array_grow((array)->items, (array)->count, &(array)->capacity,       \
                                 (array)->count + 1, sizeof(__typeof__(*(array)->items))), \
     &(array)->items[(array)->count++])

#define array_last(array) (&(array)->items[(array)->count - 1])

/* Removes an item and keeps the order of the rest. */
#define array_remove(array, index)                                                   \
    ((array)->count--, memmove(&(array)->items[index], &(array)->items[(index) + 1], \
                               ((array)->count - (index)) * sizeof(__typeof__(*(array)->items))))

#define array_each(item, array)                              \
    for (__typeof__(*(array)->items) *item = (array)->items; \
         item && item < (array)->items + (array)->count; item++)

#define array_sort(array, compare)                                                             \
    ((array)->count                                                                            \
         ? qsort((array)->items, (array)->count, sizeof(__typeof__(*(array)->items)), compare) \
         : (void)0)

/* The first `index` from `from` at which `before` is false, or `to`. It must stay false after. */
#define bisect(index, from, to, before)        \
    ({                                         \
        size_t low_ = (from), high_ = (to);    \
        while (low_ < high_) {                 \
            size_t index = (low_ + high_) / 2; \
            if (before)                        \
                low_ = index + 1;              \
            else                               \
                high_ = index;                 \
        }                                      \
        low_;                                  \
    })

#define array_free(array) \
    (free((array)->items), (array)->items = NULL, (array)->count = (array)->capacity = 0)

typedef ARRAY(double) number_array;
typedef ARRAY(char *) text_array;

/* Frees each text too. */
void text_array_free(text_array *texts);

#define AUTO_TEXTS __attribute__((cleanup(text_array_free)))
/* An array's items come first in it. */
#define AUTO_NUMBERS AUTO_FREE

/* The sign of a - b, for comparison functions. */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))
