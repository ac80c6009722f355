
/* Statements that never return. */

static struct {
    jmp_buf resume;
    /* Null unless a CHECK_STOPS_IN or CHECK_HANGS is under way. */
    vs_place place;
    /* Null for CHECK_HANGS. */
    struct vs_stub *stub;
} awaited;

static void resume_test(int signal_number) __attribute__((noreturn));

static void resume_test(int signal_number)
{
    (void)signal_number;
    awaited.place = NULL;
    awaited.stub = NULL;
    _longjmp(awaited.resume, 1);
}

void *vs_await_stop(vs_place place, struct vs_stub *stub)
{
    awaited.place = place;
    awaited.stub = stub;
    return awaited.resume;
}

void *vs_await_hang(vs_place place)
{
    struct sigaction action;

    memset(&action, 0, sizeof action);
    action.sa_handler = resume_test;
    action.sa_flags = SA_NODEFER;
    sigaction(SIGVTALRM, &action, NULL);
    start_timer(ITIMER_VIRTUAL, 0.02);
    return vs_await_stop(place, NULL);
}

static void fail_awaiting(const char *what_happened, const char *name) __attribute__((noreturn));

static void fail_awaiting(const char *what_happened, const char *name)
{
    start_timer(ITIMER_VIRTUAL, 0);
    fail(awaited.place, "expected it to %s%s, but it %s%s", awaited.stub ? "stop in " : "hang",
         awaited.stub ? awaited.stub->vs_name : "", what_happened, name);
}

void vs_returned(void)
{
    fail_awaiting("returned", "");
}

void vs_stop(struct vs_stub *stub)
{
    if (awaited.stub == stub)
        resume_test(0);
    if (awaited.place)
        fail_awaiting("stopped in ", stub->vs_name);
    fprintf(stderr, "stopped in %s, which never returns\n", stub->vs_name);
    end_test(STOPPED_UNASKED);
}

/* Stubs. */

/* Each of `count` values, `times` times. */
struct results {
    struct results *next;
    char *values;
    long count, times;
};

struct action {
    struct action *next;
    enum { WRITE, POINT, SET_ERRNO, FAIL_ALLOCATION, STOP } kind;
    long call;
    int error;
    vs_place place;
    int param;
    long offset;
    void *bytes;
    size_t size;
};

struct vs_script {
    long calls, failing_call;
    struct results *results;
    long results_given;
    void *zero;
    struct action *actions;
    vs_function replacement;
};

static struct vs_script *script_of(struct vs_stub *stub)
{
    if (!stub->vs_script)
        stub->vs_script = reserve(sizeof *stub->vs_script);
    return stub->vs_script;
}

void vs_returns(struct vs_stub *stub, const volatile void *values, size_t bytes, size_t size, long times)
{
    struct results **end = &script_of(stub)->results;

    if (bytes == 0 || times <= 0)
        return;
    while (*end)
        end = &(*end)->next;
    *end = reserve(sizeof **end);
    (*end)->values = copy_of(values, bytes);
    (*end)->count = (long)(bytes / size);
    (*end)->times = times;
}

static void *next_result(struct vs_script *script, size_t size)
{
    struct results *results = script->results;

    if (!results)
        return script->zero ? script->zero : (script->zero = reserve(size));
    if (script->results_given == results->count * results->times && results->next) {
        script->results = results = results->next;
        script->results_given = 0;
    }
    if (script->results_given < results->count * results->times)
        script->results_given++;
    return results->values + (size_t)((script->results_given - 1) / results->times) * size;
}

static struct action *add_action(struct vs_stub *stub, int kind, long call)
{
    struct action **end = &script_of(stub)->actions;

    while (*end)
        end = &(*end)->next;
    *end = reserve(sizeof **end);
    (*end)->kind = kind;
    (*end)->call = call;
    return *end;
}

/* Without bytes, it writes the address that lies `size` bytes past the argument. */
void vs_writes(vs_place place, struct vs_stub *stub, long call, const char *param, long offset,
               const volatile void *bytes, size_t size)
{
    struct action *action = add_action(stub, bytes ? WRITE : POINT, call);
    size_t length = strlen(param);
    const char *name;

    while (name = param_name(stub, action->param), strncmp(name, param, length) != 0 || name[length] > ' ') {
        if (!*name)
            fail(place, "%s has no parameter %s, only: %s", stub->vs_name, param, stub->vs_params);
        action->param++;
    }
    action->place = place;
    action->offset = offset;
    action->bytes = bytes ? copy_of(bytes, size) : NULL;
    action->size = size;
}

void vs_sets_errno(struct vs_stub *stub, long call, int error)
{
    add_action(stub, SET_ERRNO, call)->error = error;
}

void vs_fails(struct vs_stub *stub, long call)
{
    add_action(stub, FAIL_ALLOCATION, call);
}

void vs_stops(struct vs_stub *stub, long call)
{
    add_action(stub, STOP, call);
}

void vs_instead(vs_place place, struct vs_stub *stub, vs_function replacement, const char *why_not)
{
    if (why_not)
        fail(place, "%s", why_not);
    script_of(stub)->replacement = replacement;
}

vs_function vs_route(struct vs_stub *stub, vs_function real);

vs_function vs_route(struct vs_stub *stub, vs_function real)
{
    return stub->vs_script && stub->vs_script->replacement ? stub->vs_script->replacement : real;
}

static void write_through(const struct argument *target, const struct action *action)
{
    if (target->kind != POINTER || !target->as.pointer)
        fail(action->place, "call %ld passed nothing to write through", action->call);
    if (action->kind == POINT) {
        char *address = (char *)target->as.pointer + action->size;
        memcpy((char *)target->as.pointer + action->offset, &address, sizeof address);
    } else {
        memcpy((char *)target->as.pointer + action->offset, action->bytes, action->size);
    }
}

void *vs_call(struct vs_stub *stub, size_t result_size, ...)
{
    struct vs_script *script = script_of(stub);
    struct argument arguments[MOST_ARGUMENTS];
    struct action *action;
    va_list list;
    int count, stops = 0;

    if (!running)
        return next_result(script, result_size);
    va_start(list, result_size);
    count = read_arguments(&list, 1, arguments);
    va_end(list);
    script->calls++;
    match_call(stub, arguments, count);
    for (action = script->actions; action; action = action->next) {
        if (action->call != script->calls)
            continue;
        if (action->kind == WRITE || action->kind == POINT)
            write_through(&arguments[action->param], action);
        else if (action->kind == SET_ERRNO)
            errno = action->error;
        else if (action->kind == FAIL_ALLOCATION)
            script->failing_call = script->calls;
        else
            stops = 1;
    }
    if (stops)
        vs_stop(stub);
    return next_result(script, result_size);
}

void vs_unsupported(struct vs_stub *stub)
{
    fail(NULL, "%s was called, but it has a type that a stub cannot name", stub->vs_name);
}

void vs_check_calls(vs_place place, struct vs_stub *stub, long expected)
{
    if (script_of(stub)->calls != expected)
        fail(place, "expected %ld, got %ld", expected, script_of(stub)->calls);
}

int vs_is_failing(struct vs_stub *stub)
{
    if (!running || script_of(stub)->failing_call != script_of(stub)->calls)
        return 0;
    errno = ENOMEM;
    return 1;
}
