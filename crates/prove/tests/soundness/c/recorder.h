/* Stands before the native copy of random programs, and notes what their runs meet. */
#define NATIVE
static void saw_branch(int line, int index, int value);
static void saw_vector(int line, unsigned evaluated, unsigned values, int outcome);
static void saw_value(int line, int index, long value);
static unsigned char any_byte(void);
/* The line of a switch that has not arrived at a label yet. */
static int switching;

#define port any_byte()
#define DECIDE(tree) ({ \
    unsigned evaluated = 0, values = 0; \
    int outcome = !!(tree); \
    saw_vector(__LINE__, evaluated, values, outcome); \
    outcome; })
#define COND(index, test) ({ \
    int holds = !!(test); \
    evaluated |= 1 << index, values |= holds << index; \
    saw_branch(__LINE__, index, holds); \
    holds; })
#define COMPARE(index, value, with) COND(index, ({ \
    __auto_type tested = (value); \
    saw_value(__LINE__, index, tested); \
    tested with; }))
#define SELECT(value) ({ int selector = (value); switching = __LINE__; selector; })
#define ARM if (switching) saw_branch(__LINE__, 0, 1); switching = 0;
#define NO_CASE if (switching) saw_branch(switching, 0, 1); switching = 0;
/* A kept pointer must not outlive its local. */
#define FORGET keep(0);
