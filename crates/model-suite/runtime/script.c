/* Part of bench.c: runs a call sequence that comes as data, and notes what is new about each call. */

/* What the search has seen, and what it still wants. */
static const uint64_t *goals;
static uint64_t goal_count, is_exploring, salt, fault_count;
static unsigned char *features, *distances;

static struct trace {
    uint64_t position, state, work, event_count, events[MOST_EVENTS][5];
} *trace;

static const uint64_t *script, *script_end;
static struct call {
    uint64_t is_watched, operation, outcome, target, fault, nth, stack, given, expected, of_fault;
} call;
static int stage, is_watching;
static uint64_t calls_made[64];
static struct { uint64_t stack, position, count; } stacks[STACKS];
static const char *stack_base;

static void read_guidance(void)
{
    fault_count = next();
    goal_count = next();
    goals = take(next());
    is_exploring = next();
    if (is_exploring) {
        salt = next();
        memcpy(features, take(FEATURE_BITS / 64), FEATURE_BITS / 8);
        memcpy(distances, take(SITES / 8), SITES);
    }
}

static void note(enum event event, uint64_t a, uint64_t b, uint64_t c)
{
    /* The last places are kept for what must not be lost. */
    if (trace->event_count < MOST_EVENTS - (event == STRUCK || event == FRAME ? 0 : 1024))
        memcpy(trace->events[trace->event_count++], (uint64_t[]){event, trace->position, a, b, c}, sizeof *trace->events);
}

static uint64_t mix(uint64_t one, uint64_t other)
{
    uint64_t mixed = (one ^ other * 0xc2b2ae3d27d4eb4f) * 0x9e3779b97f4a7c15;

    return mixed ^ mixed >> 32;
}

static int is_new(uint64_t feature)
{
    unsigned char *byte = &features[feature / 8], bit = (unsigned char)(1 << feature % 8);

    if (*byte & bit)
        return 0;
    *byte |= bit;
    return 1;
}

static inline void compare(uintptr_t site, uint64_t one, uint64_t other, int bits)
{
    int64_t gap = (int64_t)((one - other) << (64 - bits)) >> (64 - bits);
    uint64_t distance = gap < 0 ? -(uint64_t)gap : (uint64_t)gap;
    unsigned magnitude = 63 - (unsigned)__builtin_clzll(distance | 16);
    /* Exact up to 16, and then in two steps for each doubling. */
    uint64_t rough = distance < 16 ? distance : 8 + 2 * magnitude + (distance >> (magnitude - 1) & 1);

    site = (site ^ site >> 16) % SITES;
    if (rough < distances[site] && distance < 1 << 20) {
        distances[site] = (unsigned char)rough;
        note(NEARER, site << 8 | rough, one, one - (uint64_t)gap);
    }
}

#define TRACE(name, type) \
    void __sanitizer_cov_trace_##name(type one, type other) \
    { \
        if (is_watching) \
            compare((uintptr_t)__builtin_return_address(0), one, other, 8 * sizeof(type)); \
    }
TRACE(cmp1, uint8_t)
TRACE(cmp2, uint16_t)
TRACE(cmp4, uint32_t)
TRACE(cmp8, uint64_t)
TRACE(const_cmp1, uint8_t)
TRACE(const_cmp2, uint16_t)
TRACE(const_cmp4, uint32_t)
TRACE(const_cmp8, uint64_t)

void __sanitizer_cov_trace_switch(uint64_t value, const uint64_t *cases)
{
    for (uint64_t i = 0; is_watching && i < cases[0] && i < 64; i++)
        compare((uintptr_t)__builtin_return_address(0) + 7919 * i, value, cases[2 + i], cases[1] < 64 ? (int)cases[1] : 64);
}

void __sanitizer_cov_bool_flag_init(const _Bool *start, const _Bool *end)
{
    (void)start, (void)end;
}

/* Where the calls that are under way will return to, the innermost first. */
static int walk_stack(const uintptr_t *frame, uintptr_t *addresses)
{
    extern char __executable_start[], __etext[];
    int count = 0;

    /* Another thread's stack is out of these bounds. */
    while (count < MOST_FRAMES && (const char *)frame < stack_base && stack_base - (const char *)frame < 8 << 20) {
        const uintptr_t *outer = (const uintptr_t *)frame[0];

        if (frame[1] >= (uintptr_t)__executable_start && frame[1] < (uintptr_t)__etext)
            addresses[count++] = frame[1];
        if (outer <= frame || (uintptr_t)outer % 8 != 0)
            break;
        frame = outer;
    }
    return count;
}

/* Whether this call of a function that faults can strike is to fail. */
static int choose_scripted_call(int function)
{
    uintptr_t addresses[MOST_FRAMES];
    uint64_t stack = 0, nth;
    int depth;

    for (uint64_t fault = 0; stage == 1 && fault < fault_count; fault++)
        calls_made[fault] += vs_model.faults[fault].kind->functions >> function & 1;
    if (stage != 1 || !(armed || (is_watching && call.target == NO_FAULT)))
        return 0;
    /* The first is in vs_fault. */
    depth = walk_stack(__builtin_frame_address(0), addresses);
    for (int i = 1; i < depth; i++)
        stack = mix(stack, addresses[i]);
    stack = (uint32_t)stack;
    if (stacks[stack % STACKS].stack != stack || stacks[stack % STACKS].position != trace->position) {
        stacks[stack % STACKS].stack = stack;
        stacks[stack % STACKS].position = trace->position;
        stacks[stack % STACKS].count = 0;
    }
    nth = ++stacks[stack % STACKS].count;
    if (armed) {
        if (!(armed->functions >> function & 1) || (call.target == NTH ? calls_made[call.fault] != call.nth : stack != call.stack || nth != call.nth))
            return 0;
        note(STRUCK, calls_made[call.fault], stack, nth);
        for (int i = 1; i < depth; i++)
            note(FRAME, addresses[i], 0, 0);
        return 1;
    }
    /* After the first round of points, others than the first call from each place get their turn. */
    for (uint64_t fault = 0; (salt == 0 || mix(salt, stack + nth) % 8 == 0) && fault < fault_count; fault++) {
        uint64_t news = 0;

        for (int i = 1; vs_model.faults[fault].kind->functions >> function & 1 && i + 1 < depth; i++)
            news += (uint64_t)is_new(FEATURE_BITS / 2 + mix(mix(addresses[i], addresses[i + 1]), fault << 8 | (uint64_t)function) % (FEATURE_BITS / 2));
        if (news) {
            note(POINT, fault, stack, nth);
            for (int i = 1; i + 1 < depth; i++)
                note(FEATURE, FEATURE_BITS / 2 + mix(mix(addresses[i], addresses[i + 1]), fault << 8 | (uint64_t)function) % (FEATURE_BITS / 2), 0, 0);
        }
    }
    return 0;
}

static void note_counters(int has_faults)
{
    static unsigned char is_noted[1 << 20];
    const uint64_t *goal = goals;

    for (uint64_t i = 0; i < goal_count; i++, goal += 3 + 2 * goal[2]) {
        int64_t sum = 0;

        for (uint64_t term = 0; term < goal[2]; term++)
            sum += (int64_t)(counters[goal[3 + 2 * term]] * goal[4 + 2 * term]);
        if (sum > 0 && (goal[1] || !has_faults) && !is_noted[i % sizeof is_noted]++)
            note(GOAL, goal[0], 0, 0);
    }
    for (size_t i = 0; is_exploring && i < counter_count; i++) {
        uint64_t feature = counters[i] ? (16 * i + (counters[i] >> 15 ? 15 : 63 - (unsigned)__builtin_clzll(counters[i]))) % (FEATURE_BITS / 2) : 0;

        if (counters[i] && is_new(feature))
            note(FEATURE, feature, 0, 0);
    }
    for (uint64_t fault = 0; !is_exploring && fault < fault_count; fault++)
        note(CALLS, fault, calls_made[fault], 0);
}

static void clear_counters(void)
{
    uint64_t work = 0;

    for (size_t i = 0; i < counter_count; i++)
        work += counters[i];
    trace->work += work;
    memset(counters, 0, counter_count * sizeof *counters);
}

void *vs_native(uint64_t index, size_t size)
{
    static void *natives[MOST_NATIVES];

    return natives[index % MOST_NATIVES] ? natives[index % MOST_NATIVES] : (natives[index % MOST_NATIVES] = allocate(size));
}

int vs_next_checks(void)
{
    static int has_faults;
    const struct vs_script_fault *fault = call.target == NO_FAULT ? NULL : &vs_model.faults[call.fault];
    int error = errno;

    if (++stage == 2) {
        is_watching = 0;
        has_faults |= fault != NULL;
        if (fault)
            vs_stop_failing();
        if (call.is_watched)
            note_counters(has_faults);
        errno = error;
        vs_holes += call.given;
        if (fault && fault->may_go_unnoticed && fault->may_fail)
            vs_try();
        if (!fault || fault->may_go_unnoticed)
            return (int)call.outcome;
        stage++;
    }
    if (stage > 3 || !fault || !fault->may_fail)
        return -1;
    if (vs_is_trying)
        vs_tried(VS_USUAL);
    vs_holes += call.expected;
    return vs_state == VS_UNDECIDED ? VS_FIRST_FAULT + (int)call.fault : -1;
}

static __attribute__((noinline)) void make_call(void)
{
    memcpy(&call, script, sizeof call);
    vs_holes = script + sizeof call / 8;
    script = vs_holes + call.given + call.expected + call.of_fault;
    trace->position++;
    if (call.is_watched)
        clear_counters();
    memset(calls_made, 0, sizeof calls_made);
    if (call.target != NO_FAULT)
        vs_fail_call(vs_model.faults[call.fault].kind, 1);
    stack_base = (const char *)__builtin_frame_address(0);
    stage = 1;
    is_watching = call.is_watched && is_exploring;
    vs_model.operations[call.operation]();
}

static void interpret(void)
{
    choose_call = choose_scripted_call;
    vs_model.before_each();
    while (script < script_end) {
        uint64_t instruction = *script++, operand = instruction == CALL ? 0 : *script++;

        switch (instruction) {
        case CALL:
            make_call();
            break;
        case RECOVER:
            if (vs_state == VS_UNDECIDED)
                vs_model.faults[operand].recover();
            break;
        case TRY:
            vs_try();
            break;
        case TRIED:
            vs_tried(operand);
            break;
        case DECIDE:
            vs_otherwise(operand);
            break;
        case SKIP_UNLESS:
            trace->position += vs_state == operand ? 0 : script[1];
            script += 2 + (vs_state == operand ? 0 : script[0]);
            break;
        default:
            trace->state = vs_state;
            vs_needs(operand);
            trace->state = VS_UNDECIDED;
        }
    }
    /* It may rely on clean-up, which only a whole test has. */
    if (*script_end)
        vs_model.after_each();
    clear_counters();
}

static void run_script(void)
{
    uint64_t length = next();

    script = take(length + 1);
    script_end = script + length;
    vs_data = (char *)take(next());
    trace->position = trace->state = trace->work = trace->event_count = 0;
    run(interpret);
    trace->event_count = trace->event_count <= MOST_EVENTS ? trace->event_count : 0;
    put(result->verdict);
    put((uint64_t)result->line);
    memcpy(output, trace, 8 * (4 + 5 * trace->event_count));
    output += 4 + 5 * trace->event_count;
}
