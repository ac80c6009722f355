
/* Expected calls. */

enum { MOST_ARGUMENTS = 24 };
/* The results of __builtin_classify_type that are not integers. */
enum { POINTER_CLASS = 5, REAL_CLASS = 8 };

struct argument {
    enum { INTEGER, REAL, POINTER, ANYTHING, SOME_POINTER, SOME_TEXT, SOME_BYTES } kind;
    /* Of the parameter, or the number of SOME_BYTES. */
    size_t size;
    union { long long integer; double real; void *pointer; } as;
};

/* ANY, NOT_NULL, TEXT and BYTES pass for pointers, and are told from other pointers by being on this list. */
static struct matcher {
    struct matcher *next;
    struct argument argument;
} *matchers;

static struct expectation {
    struct expectation *next;
    vs_place place;
    struct vs_stub *stub;
    int count;
    struct argument *arguments;
} *pending, **pending_end = &pending;

static struct vs_stub *first_other_call;
static vs_place other_calls_forbidden_at;

static void *new_matcher(int kind, void *data, size_t size)
{
    struct matcher *matcher = reserve(sizeof *matcher);

    matcher->argument.kind = kind;
    matcher->argument.as.pointer = data;
    matcher->argument.size = size;
    matcher->next = matchers;
    return matchers = matcher;
}

void *vs_any(void)
{
    return new_matcher(ANYTHING, NULL, 0);
}

void *vs_not_null(void)
{
    return new_matcher(SOME_POINTER, NULL, 0);
}

void *vs_text(const char *text)
{
    return new_matcher(SOME_TEXT, copy_of(text, strlen(text) + 1), 0);
}

void *vs_bytes(int first, ...)
{
    va_list rest;
    long long *bytes;
    size_t count = 1, i;

    va_start(rest, first);
    while (va_arg(rest, int) != VS_END)
        count++;
    va_end(rest);
    bytes = reserve(count * sizeof *bytes);
    va_start(rest, first);
    for (i = 0; i < count; i++)
        bytes[i] = i == 0 ? first : va_arg(rest, int);
    va_end(rest);
    return new_matcher(SOME_BYTES, bytes, count);
}

/* Reads what VS_EXPECTED or, `with_sizes`, VS_ACTUAL passed. */
static int read_arguments(va_list *list, int with_sizes, struct argument *arguments)
{
    int count = 0, type_class;

    while ((type_class = va_arg(*list, int)) != VS_END) {
        struct argument *argument = &arguments[count++];
        argument->kind = type_class == POINTER_CLASS ? POINTER : type_class == REAL_CLASS ? REAL : INTEGER;
        if (argument->kind == POINTER)
            argument->as.pointer = va_arg(*list, void *);
        else if (argument->kind == REAL)
            argument->as.real = va_arg(*list, double);
        else
            argument->as.integer = va_arg(*list, long long);
        argument->size = with_sizes ? (size_t)va_arg(*list, int) : 0;
    }
    return count;
}

void vs_expect(vs_place place, struct vs_stub *stub, ...)
{
    struct expectation *expectation = reserve(sizeof *expectation);
    struct argument arguments[MOST_ARGUMENTS];
    struct matcher *matcher;
    va_list list;
    int i;

    va_start(list, stub);
    expectation->count = read_arguments(&list, 0, arguments);
    va_end(list);
    for (i = 0; i < expectation->count; i++)
        for (matcher = matchers; matcher; matcher = matcher->next)
            if (arguments[i].kind == POINTER && arguments[i].as.pointer == matcher)
                arguments[i] = matcher->argument;
    expectation->place = place;
    expectation->stub = stub;
    expectation->arguments = copy_of(arguments, (size_t)expectation->count * sizeof *arguments);
    *pending_end = expectation;
    pending_end = &expectation->next;
}

/* The name of a parameter ends at a space. Past the last one it is empty. */
static const char *param_name(const struct vs_stub *stub, int index)
{
    const char *name = stub->vs_params;

    while (index > 0 && *name)
        index -= *name++ == ' ';
    return name;
}

static void match_argument(vs_place place, const char *what, struct argument actual, struct argument expected)
{
    if (expected.kind == ANYTHING)
        return;
    if (expected.kind == INTEGER && actual.kind == REAL) {
        expected.kind = REAL;
        expected.as.real = (double)expected.as.integer;
    } else if (expected.kind == INTEGER && actual.kind == POINTER) {
        expected.kind = POINTER;
        expected.as.pointer = (void *)(uintptr_t)expected.as.integer;
    }
    if (actual.kind != (expected.kind > POINTER ? POINTER : expected.kind))
        fail(place, "%sthe expected value does not suit the parameter's type", what);

    if (expected.kind == INTEGER && !holds(actual.as.integer, actual.size, expected.as.integer))
        fail_integers(place, what, actual.as.integer, expected.as.integer);
    else if (expected.kind == REAL)
        compare_reals(place, what, actual.as.real, expected.as.real, actual.size);
    else if (expected.kind == POINTER)
        compare_pointers(place, what, actual.as.pointer, expected.as.pointer);
    else if (expected.kind == SOME_POINTER)
        require_pointer(place, what, actual.as.pointer);
    else if (expected.kind == SOME_TEXT)
        compare_texts(place, what, actual.as.pointer, expected.as.pointer);
    else if (expected.kind == SOME_BYTES)
        compare_arrays(place, what, actual.as.pointer, 1, expected.as.pointer, expected.size);
}

static void reject_other_calls(void)
{
    if (other_calls_forbidden_at && first_other_call)
        fail(other_calls_forbidden_at, "expected no further call, got one to %s", first_other_call->vs_name);
}

static void match_call(struct vs_stub *stub, const struct argument *arguments, int count)
{
    struct expectation *expected = pending;
    char what[100];
    int i;

    if (!expected) {
        if (!first_other_call)
            first_other_call = stub;
        reject_other_calls();
        return;
    }
    if (!(pending = expected->next))
        pending_end = &pending;
    if (expected->stub != stub)
        fail(expected->place, "expected a call to %s, got one to %s", expected->stub->vs_name, stub->vs_name);
    if (expected->count != 0 && expected->count != count)
        fail(expected->place, "%d arguments are listed, but the stub records %d", expected->count, count);
    for (i = 0; i < expected->count; i++) {
        const char *name = param_name(stub, i);
        size_t length = 0;
        while (name[length] > ' ' && length < sizeof what - sizeof ": ")
            length++;
        memcpy(what, name, length);
        memcpy(what + length, ": ", sizeof ": ");
        match_argument(expected->place, what, arguments[i], expected->arguments[i]);
    }
}

void vs_check_no_other_calls(vs_place place)
{
    other_calls_forbidden_at = place;
    reject_other_calls();
}

static void require_expected_calls(void)
{
    if (pending)
        fail(pending->place, "expected a call to %s, got none", pending->stub->vs_name);
}
