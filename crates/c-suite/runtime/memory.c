
/* Memory. In the test file the allocators' names lead to their stubs, so the real ones are reached from here. */

void *vs_malloc(size_t size) { return malloc(size); }
void *vs_calloc(size_t count, size_t size) { return calloc(count, size); }
void *vs_realloc(void *memory, size_t size) { return realloc(memory, size); }
void *vs_aligned_alloc(size_t alignment, size_t size) { return aligned_alloc(alignment, size); }
char *vs_strdup(const char *text) { return strdup(text); }
char *vs_strndup(const char *text, size_t most) { return strndup(text, most); }

void vs_free(void *memory)
{
    int saved_errno = errno;

    free(memory);
    errno = saved_errno;
}

void *vs_new(const volatile void *bytes, size_t size, size_t alignment)
{
    int saved_errno = errno;
    void *object;

    if (posix_memalign(&object, alignment < 16 ? 16 : alignment, size) != 0)
        fail(NULL, "out of memory");
    errno = saved_errno;
    return memcpy(object, (const void *)bytes, size);
}

static struct mapping {
    struct mapping *next;
    size_t start, end;
} *mappings;

/* Maps the pages from `start` to `end` that none of `earlier` has. */
static void map_pages(vs_place place, size_t start, size_t end, const struct mapping *earlier)
{
    if (start >= end)
        return;
    if (earlier) {
        map_pages(place, start, end < earlier->start ? end : earlier->start, earlier->next);
        map_pages(place, start > earlier->end ? start : earlier->end, end, earlier->next);
    } else if (mmap((void *)start, end - start, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)
               != (void *)start) {
        /* Only a hint: MAP_FIXED would replace whatever else is there. */
        fail(place, "the memory at 0x%lx is not available", (unsigned long)start);
    }
}

void vs_map_registers(vs_place place, size_t address, size_t size)
{
    /* Below, only root may map; above, ASan keeps its shadow. */
    const size_t lowest = 0x10000, highest = 0x70000000, page = (size_t)getpagesize();
    struct mapping *mapping = reserve(sizeof *mapping);

    if (address < lowest || address > highest || size > highest - address)
        fail(place, "registers must lie between 0x%lx and 0x%lx", (unsigned long)lowest, (unsigned long)highest);
    mapping->start = address / page * page;
    mapping->end = (address + size + page - 1) / page * page;
    map_pages(place, mapping->start, mapping->end, mappings);
    mapping->next = mappings;
    mappings = mapping;
}

float vs_float_bits(unsigned bits)
{
    float value;

    memcpy(&value, &bits, sizeof value);
    return value;
}

double vs_double_bits(unsigned long long bits)
{
    double value;

    memcpy(&value, &bits, sizeof value);
    return value;
}

int *vs_errno(void)
{
    return &errno;
}
