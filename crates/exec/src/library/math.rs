//! `<math.h>`, computed by the library that the tests will link.

use std::ffi::c_void;
use std::sync::LazyLock;

use vouchsafe_ir::Class;
use vouchsafe_solve::{Value, mask, to_float};

use super::{Model, ZERO};
use crate::Stop;
use crate::machine::{Machine, Step};

/// The result of a call of the C library, and the `errno` that it set.
pub(super) fn with_errno<T>(call: impl FnOnce() -> T) -> (T, i32) {
    // SAFETY: the location is this thread's own.
    unsafe { *libc::__errno_location() = 0 };
    let result = call();
    (result, std::io::Error::last_os_error().raw_os_error().unwrap_or(0))
}

/// A C scalar as a word.
trait Word: Copy {
    const BITS: u8 = 8 * size_of::<Self>() as u8;
    const CLASS: Class;
    fn from_word(word: u64) -> Self;
    fn word(self) -> u64;
}

macro_rules! words {
    ($($ty:ty: $class:ident, $from:expr, $to:expr;)*) => {$(
        impl Word for $ty {
            const CLASS: Class = Class::$class;
            fn from_word(word: u64) -> Self {
                $from(word)
            }
            fn word(self) -> u64 {
                $to(self)
            }
        }
    )*};
}

words! {
    f64: Float, f64::from_bits, f64::to_bits;
    f32: Float, |word| f32::from_bits(word as u32), |real: f32| real.to_bits().into();
    i32: Int, |word| word as i32, |integer: i32| integer as u64 & mask(32);
    i64: Int, |word| word as i64, |integer: i64| integer as u64;
}

/// A function that gives a second result through its second argument.
type Splitter<A, B> = extern "C" fn(A, &mut B) -> A;

type Chooser<A> = extern "C" fn(A, A) -> A;

impl<'p> Machine<'p> {
    fn compute<R: Word>(&mut self, [a, b, c]: [Value; 3], call: impl FnOnce() -> R) -> Step<'p, Value> {
        self.spend(20)?;
        let b = if c.is_constant() { b } else { self.graph().opaque(R::BITS, b.word, b, c) };
        let (result, errno) = with_errno(call);
        if errno != 0 {
            self.set_errno(errno)?;
        }
        Ok(self.graph().opaque(R::BITS, result.word(), a, b))
    }

    /// `fmax` or `fmin`. A compiler's inline code and libm differ on a signalling NaN, and on zeros of opposite signs.
    fn extreme<A: Word>(&mut self, [a, b]: [Value; 2], call: Chooser<A>) -> Step<'p, Value> {
        let quiet_bit = 1 << if A::BITS == 32 { 22 } else { 51 };
        let signals = |value: Value| to_float(value.word, A::BITS).is_nan() && value.word & quiet_bit == 0;
        if signals(a) || signals(b) || (a.word != b.word && to_float(a.word, A::BITS) == to_float(b.word, A::BITS)) {
            return Err(Stop::Implausible);
        }
        self.compute([a, b, ZERO], || call(A::from_word(a.word), A::from_word(b.word)))
    }

    fn split<A: Word, B: Word>(&mut self, [a, target]: [Value; 2], call: Splitter<A, B>) -> Step<'p, Value> {
        let mut second = B::from_word(0);
        let first = self.compute([a, ZERO, ZERO], || call(A::from_word(a.word), &mut second))?;
        let second = self.graph().opaque(B::BITS, second.word(), a, ZERO);
        self.store(target, second, B::BITS / 8, B::BITS / 8, B::CLASS).map(|()| first)
    }
}

/// A function of the system's libm, whose C type is `$ty`.
///
/// Linking by name would give Rust's own `cbrt`, `sqrt`, `fmod` and others, which round differently and set no `errno`.
macro_rules! from_libm {
    ($name:ident: $ty:ty) => {{
        // SAFETY: the names are terminated, the library is never closed, and the type is the function's.
        static FUNCTION: LazyLock<Option<$ty>> = LazyLock::new(|| unsafe {
            let library = std::ptr::NonNull::new(libc::dlopen(c"libm.so.6".as_ptr(), libc::RTLD_NOW))?;
            let function = libc::dlsym(library.as_ptr(), concat!(stringify!($name), "\0").as_ptr().cast());
            std::mem::transmute::<*mut c_void, Option<$ty>>(function)
        });
        FUNCTION.ok_or(Stop::Unmodelled(stringify!($name)))
    }};
}

macro_rules! functions {
    ($($params:tt -> $result:ty: $($name:ident)*;)*) => {
        fn plain(name: &str) -> Option<Model> {
            Some(match name {
                $($(stringify!($name) => functions!(@model $name $params -> $result),)*)*
                _ => return None,
            })
        }
    };
    (@model $name:ident ($($param:ident: $ty:ty),*) -> $result:ty) => {
        |m, _, args| {
            let function = from_libm!($name: extern "C" fn($($ty),*) -> $result)?;
            let [$($param),*] = m.arguments(args);
            m.compute(m.arguments(args), || function($(<$ty>::from_word($param.word)),*))
        }
    };
}

functions! {
    (x: f64) -> f64: acos acosh asin asinh atan atanh cbrt ceil cos cosh erf erfc exp exp2 expm1 fabs floor log log10
        log1p log2 logb nearbyint rint round sin sinh sqrt tan tanh tgamma trunc;
    (x: f32) -> f32: acosf acoshf asinf asinhf atanf atanhf cbrtf ceilf cosf coshf erff erfcf expf exp2f expm1f fabsf
        floorf logf log10f log1pf log2f logbf nearbyintf rintf roundf sinf sinhf sqrtf tanf tanhf tgammaf truncf;
    (x: f64, y: f64) -> f64: atan2 copysign fdim fmod hypot nextafter pow remainder;
    (x: f32, y: f32) -> f32: atan2f copysignf fdimf fmodf hypotf nextafterf powf remainderf;
    (x: f64, y: f64, z: f64) -> f64: fma;
    (x: f32, y: f32, z: f32) -> f32: fmaf;
    (x: f64, exponent: i32) -> f64: ldexp scalbn;
    (x: f32, exponent: i32) -> f32: ldexpf scalbnf;
    (x: f64) -> i64: llrint llround lrint lround;
    (x: f32) -> i64: llrintf llroundf lrintf lroundf;
    (x: f64) -> i32: ilogb;
    (x: f32) -> i32: ilogbf;
}

pub(super) fn model(name: &str) -> Option<Model> {
    Some(match name {
        "fmax" => |m, _, args| m.extreme(m.arguments(args), from_libm!(fmax: Chooser<f64>)?),
        "fmin" => |m, _, args| m.extreme(m.arguments(args), from_libm!(fmin: Chooser<f64>)?),
        "fmaxf" => |m, _, args| m.extreme(m.arguments(args), from_libm!(fmaxf: Chooser<f32>)?),
        "fminf" => |m, _, args| m.extreme(m.arguments(args), from_libm!(fminf: Chooser<f32>)?),
        "frexp" => |m, _, args| m.split(m.arguments(args), from_libm!(frexp: Splitter<f64, i32>)?),
        "frexpf" => |m, _, args| m.split(m.arguments(args), from_libm!(frexpf: Splitter<f32, i32>)?),
        "modf" => |m, _, args| m.split(m.arguments(args), from_libm!(modf: Splitter<f64, f64>)?),
        "modff" => |m, _, args| m.split(m.arguments(args), from_libm!(modff: Splitter<f32, f32>)?),
        _ => return plain(name),
    })
}
