//! Lowered code must compute what native code does.

use std::process::Command;

use crate::{File, function, machine, output};

const PRELUDE: &str = "
typedef unsigned long u64;
#define D(word) (((union { u64 u; double d; }){ word }).d)
#define F(word) (((union { unsigned u; float f; }){ word }).f)
#define BITS(x) (((union { double d; u64 u; }){ x }).u)
#define OVERFLOWS(op, T) T r; int over = __builtin_##op##_overflow((T)a, (T)b, &r); return (u64)r * 2 + over;
#define CLASSES(x, n) (__builtin_isfpclass(x, 1 << n) | __builtin_isfpclass(x, 0x3ff ^ 1 << n) << 1) << 2 * n
#define ALL_CLASSES(x) CLASSES(x, 0) | CLASSES(x, 1) | CLASSES(x, 2) | CLASSES(x, 3) | CLASSES(x, 4) \\
    | CLASSES(x, 5) | CLASSES(x, 6) | CLASSES(x, 7) | CLASSES(x, 8) | CLASSES(x, 9)
";

/// The bodies of functions of `u64 a, u64 b`.
const BODIES: &str = "
return (a > b) | (a >= b) << 1 | ((long)a > (long)b) << 2 | ((long)a >= (long)b) << 3 | ((signed char)a < (short)b) << 4;
return (D(a) == D(b)) | (D(a) != D(b)) << 1 | (D(a) > D(b)) << 2 | (D(a) >= D(b)) << 3 | (F(a) <= F(b)) << 4;
return __builtin_islessgreater(D(a), D(b)) | __builtin_isunordered(D(a), D(b)) << 1 | !D(a) << 2;
return BITS(-D(a)) ^ BITS(__builtin_fabs(D(b))) >> 1;
return BITS(__builtin_copysign(D(a), D(b)));
return ALL_CLASSES(D(a));
return ALL_CLASSES(F(a));
return __builtin_isnan(D(a)) | __builtin_isfinite(F(a)) << 1 | __builtin_isnormal(D(a)) << 2 | !__builtin_signbit(D(a)) << 3;
return __builtin_fpclassify(0, 1, 2, 3, 4, D(a)) * 8 + __builtin_isinf_sign(D(b));
return __builtin_bswap64(a) + __builtin_bswap16(b) + __builtin_popcountl(a) + __builtin_parity(b) + __builtin_ffsl(a);
return __builtin_clzl(a | 1) * 64 + __builtin_ctz(b | 1u << 31);
return __builtin_rotateleft64(a, b) ^ __builtin_rotateright32(a, b) ^ __builtin_rotateleft8(a, b);
return __builtin_abs((short)a) + __builtin_elementwise_min(a, b) * 3 + __builtin_elementwise_max((long)a, (long)b);
OVERFLOWS(add, int)
OVERFLOWS(add, unsigned)
OVERFLOWS(sub, long)
OVERFLOWS(sub, u64)
OVERFLOWS(mul, long)
OVERFLOWS(mul, u64)
int r; return __builtin_add_overflow((unsigned)a, (int)b, &r) + r * 2ul;
_Atomic u64 x = a; u64 old = x++; x ^= b; __c11_atomic_compare_exchange_strong(&x, &a, 7, 5, 5); return x + a * 3 + old;
struct { u64 low : 5, wide : 35; long sign : 3; } s; s.low = a; s.wide = b; s.sign = a; return s.low + s.wide * s.sign;
u64 old = a++; b = a + (a = 0, old); return b + (old = 3, old) + a;
u64 t = a; a = b; b = t; t = a--; return a * 3 + b * 5 + t;
for (int i = 0; i < 5; i++) { u64 next = a + b; a = b; b = next; } return a;
u64 x = a + ({ a = b; a + 1; }); return x ^ a;
u64 v[a % 4 + 1]; u64 *p = v; while (p < v + a % 4 + 1) *p++ = b++; return (p - v) + p[-1];
void *to = a & 1 ? &&odd : &&even; goto *to; odd: return b; even: return ~b;
return __builtin_expect(a, 0) + __builtin_constant_p(b) + (a ?: b);
";

const WORDS: [u64; 16] = [
    0,
    1,
    37,
    0x7fff_ffff,
    0x8000_0000,
    0x7f80_0000,
    0xff80_0001,
    0x3ff0_0000_3f80_0000,
    0x7ff0_0000_0000_0000,
    0x7ff0_0000_0000_0001,
    0x7ff8_0000_8000_0001,
    0x8000_0000_0000_0000,
    0x8000_0000_bf80_0000,
    0xc008_0000_ff80_0000,
    0xfff0_0000_0000_0000,
    u64::MAX,
];

#[test]
fn results_equal_those_of_native_code() {
    let bodies: Vec<_> = BODIES.trim().lines().collect();
    let mut text = format!("{PRELUDE}\n");
    let mut prints = String::new();
    for (index, body) in bodies.iter().enumerate() {
        text += &format!("u64 f{index}(u64 a, u64 b) {{ {body} }}\n");
        prints += &format!("EACH(i) EACH(j) __builtin_printf(\"%lu\\n\", f{index}(words[i], words[j]));\n");
    }
    let words = WORDS.map(|word| format!("{word:#x}")).join(", ");
    text += &format!("#define EACH(i) for (int i = 0; i < {}; i++)\n", WORDS.len());
    text += &format!("int main(void) {{ u64 words[] = {{ {words} }};\n{prints} }}\n");
    let file = File::new(text);
    let (program, native) = (file.program(), output(&mut Command::new(file.build(&[]))));

    let mut expected = native.lines().map(|line| line.parse::<u64>().ok());
    for (index, body) in bodies.iter().enumerate() {
        let id = function(&program, &format!("f{index}"));
        for args in WORDS.iter().flat_map(|&a| WORDS.map(|b| [a, b])) {
            let run = machine::run(&program, id, &args, |name, _| panic!("{body} calls {name}"));
            assert_eq!(Some(run.result), expected.next().flatten(), "{body} on {args:x?}");
        }
    }
}
