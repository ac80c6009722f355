/* What the operations of a model need to be called from a script, with their values in holes. */
#include "vouchsafe_model.h"

#define VS_INT(hole) ((long long)VS_EXACT(hole))
#define VS_EXACT(hole) (*(const vs_exact *)VS_TEXT(hole))
#define VS_TEXT(hole) (vs_data + vs_holes[hole])
#define VS_BYTES(hole) ((void *)VS_TEXT(hole))
#define VS_NATIVE(hole, ...) (*(__typeof__(__VA_ARGS__) *)vs_native(vs_holes[hole], sizeof(__VA_ARGS__)))

typedef __int128 vs_exact __attribute__((aligned(8)));

/* The checks of a fault are numbered after those of any outcome. */
enum { VS_FIRST_FAULT = 64 };

struct vs_script_fault {
    const struct vs_fault_kind *kind;
    int may_go_unnoticed, may_fail;
    void (*recover)(void);
};

struct vs_script_model {
    void (*before_each)(void), (*after_each)(void);
    void (*const *operations)(void);
    const struct vs_script_fault *faults;
};

extern const struct vs_script_model vs_model;
extern const uint64_t *vs_holes;
extern char *vs_data;

void *vs_native(uint64_t index, size_t size);
/* Which checks are due after a call, one list at a time. Negative once none is. */
int vs_next_checks(void);
