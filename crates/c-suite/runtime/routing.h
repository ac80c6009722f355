
/* A routed function's name is a macro. On a line that has a vs_site_ it becomes a choice, made at run time, between
 * the function and its stub. On any other line, such as that of its definition, it stays itself. */
#define VS_SITE_(level, line, f) vs_site_##level##_##line##_##f
#define VS_SITE(level, line, f) VS_SITE_(level, line, f)
#define VS_SECOND(first, second, ...) second
#define VS_PICK(...) VS_SECOND(__VA_ARGS__)
#define VS_ROUTE(f) ((__typeof__(&f))vs_route(&vs_stub_##f, (void (*)(void))f))

/* A pointer to an old-style function has no prototype. */
#ifdef __clang__
#if __has_warning("-Wdeprecated-non-prototype")
#pragma clang diagnostic ignored "-Wdeprecated-non-prototype"
#endif
#endif

struct vs_stub;
void (*vs_route(struct vs_stub *, void (*)(void)))(void);
