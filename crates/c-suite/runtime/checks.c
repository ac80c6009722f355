
/* Checks. */

static void fail_integers(vs_place place, const char *what, long long actual, long long expected)
{
    fail(place, "%sexpected %lld (0x%llx), got %lld (0x%llx)", what, expected, (unsigned long long)expected, actual,
         (unsigned long long)actual);
}

/* Whether an integer of `size` bytes holds `expected`, read as either signed or unsigned. */
static int holds(long long actual, size_t size, long long expected)
{
    long long range;

    if (size >= sizeof actual)
        return actual == expected;
    range = 1LL << 8 * size;
    return expected >= -range / 2 && expected < range && ((actual ^ expected) & (range - 1)) == 0;
}

static uint64_t encoding(double value, size_t size)
{
    float narrow = (float)value;
    uint32_t narrow_bits;
    uint64_t bits;

    memcpy(&narrow_bits, &narrow, sizeof narrow);
    memcpy(&bits, &value, sizeof value);
    return size == sizeof narrow ? narrow_bits : bits;
}

static void compare_reals(vs_place place, const char *what, double actual, double expected, size_t size)
{
    uint64_t a = encoding(actual, size), b = encoding(expected, size);
    int digits = size == sizeof(float) ? 9 : 17, close;

    if (size == sizeof(float))
        expected = (float)expected;
    if (isnan(actual) || isnan(expected))
        close = isnan(actual) && isnan(expected);
    else if (isinf(actual) || isinf(expected))
        close = a == b;
    else
        close = (a > b ? a - b : b - a) <= 4; /* Encodings of opposite signs are far apart, zeros included. */
    if (!close)
        fail(place, "%sexpected %.*g, got %.*g", what, digits, expected, digits, actual);
}

static void compare_pointers(vs_place place, const char *what, const void *actual, const void *expected)
{
    if (actual != expected)
        fail(place, "%sexpected %p, got %p", what, expected, actual);
}

static void require_pointer(vs_place place, const char *what, const void *actual)
{
    if (!actual)
        fail(place, "%sexpected a pointer, got NULL", what);
}

static void compare_texts(vs_place place, const char *what, const char *actual, const char *expected)
{
    require_pointer(place, what, actual);
    if (strcmp(actual, expected) != 0)
        fail(place, "%sexpected \"%s\", got \"%.200s\"", what, expected, actual);
}

static long long load_integer(const char *address, size_t size)
{
    union { uint8_t u8; uint16_t u16; uint32_t u32; long long wide; } value;

    memcpy(&value, address, size);
    return size == 1 ? value.u8 : size == 2 ? value.u16 : size == 4 ? value.u32 : value.wide;
}

static void compare_arrays(vs_place place, const char *what, const char *actual, size_t size,
                           const long long *expected, size_t count)
{
    char element[160];
    size_t i;

    require_pointer(place, what, actual);
    if (size > sizeof *expected)
        fail(place, "%sits elements are wider than long long", what);
    for (i = 0; i < count; i++) {
        long long value = load_integer(actual + i * size, size);
        if (!holds(value, size, expected[i])) {
            snprintf(element, sizeof element, "%.100selement %lu: ", what, (unsigned long)i);
            fail_integers(place, element, value, expected[i]);
        }
    }
}

void vs_check(vs_place place, int condition)
{
    if (!condition)
        fail(place, "expected true, got false");
}

void vs_check_eq(vs_place place, long long actual, long long expected)
{
    if (actual != expected)
        fail_integers(place, "", actual, expected);
}

void vs_check_real(vs_place place, double actual, double expected, size_t size)
{
    compare_reals(place, "", actual, expected, size);
}

void vs_check_ptr(vs_place place, const volatile void *actual, const volatile void *expected)
{
    compare_pointers(place, "", (const void *)actual, (const void *)expected);
}

void vs_check_not_null(vs_place place, const volatile void *actual)
{
    require_pointer(place, "", (const void *)actual);
}

void vs_check_str(vs_place place, const volatile void *actual, const char *expected)
{
    compare_texts(place, "", (const char *)actual, expected);
}

void vs_check_array(vs_place place, const volatile void *actual, size_t size, const long long *expected, size_t bytes)
{
    compare_arrays(place, "", (const char *)actual, size, expected, bytes / sizeof *expected);
}
