//! `<math.h>`, computed by the library that the tests will link.

use vouchsafe_ir::Class;
use vouchsafe_solve::{Value, mask};

use super::{Model, ZERO};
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

impl<'p> Machine<'p> {
    fn compute<R: Word>(&mut self, [a, b]: [Value; 2], call: impl FnOnce() -> R) -> Step<'p, Value> {
        self.spend(20)?;
        let (result, errno) = with_errno(call);
        if errno != 0 {
            self.set_errno(errno)?;
        }
        Ok(self.graph().opaque(R::BITS, result.word(), a, b))
    }

    /// A function that gives a second result through its second argument.
    fn split<A: Word, B: Word>(
        &mut self,
        [a, target]: [Value; 2],
        call: unsafe extern "C" fn(A, *mut B) -> A,
    ) -> Step<'p, Value> {
        let mut second = B::from_word(0);
        // SAFETY: these functions only write the one value.
        let first = self.compute([a, ZERO], || unsafe { call(A::from_word(a.word), &mut second) })?;
        let second = self.graph().opaque(B::BITS, second.word(), a, ZERO);
        self.store(target, second, B::BITS / 8, B::BITS / 8, B::CLASS).map(|()| first)
    }
}

macro_rules! functions {
    ($($params:tt -> $result:ty: $($name:ident)*;)*) => {
        unsafe extern "C" {
            $($(safe fn $name $params -> $result;)*)*
        }

        fn plain(name: &str) -> Option<Model> {
            Some(match name {
                $($(stringify!($name) => functions!(@model $name $params),)*)*
                _ => return None,
            })
        }
    };
    (@model $name:ident ($($param:ident: $ty:ty),*)) => {
        |m, _, args| {
            let [$($param),*] = m.arguments(args);
            m.compute(m.arguments(args), || $name($(<$ty>::from_word($param.word)),*))
        }
    };
}

functions! {
    (x: f64) -> f64: acos acosh asin asinh atan atanh cbrt ceil cos cosh erf erfc exp exp2 expm1 fabs floor log log10
        log1p log2 logb nearbyint rint round sin sinh sqrt tan tanh tgamma trunc;
    (x: f32) -> f32: acosf acoshf asinf asinhf atanf atanhf cbrtf ceilf cosf coshf erff erfcf expf exp2f expm1f fabsf
        floorf logf log10f log1pf log2f logbf nearbyintf rintf roundf sinf sinhf sqrtf tanf tanhf tgammaf truncf;
    (x: f64, y: f64) -> f64: atan2 copysign fdim fmax fmin fmod hypot nextafter pow remainder;
    (x: f32, y: f32) -> f32: atan2f copysignf fdimf fmaxf fminf fmodf hypotf nextafterf powf remainderf;
    (x: f64, y: f64, z: f64) -> f64: fma;
    (x: f32, y: f32, z: f32) -> f32: fmaf;
    (x: f64, exponent: i32) -> f64: ldexp scalbn;
    (x: f32, exponent: i32) -> f32: ldexpf scalbnf;
    (x: f64) -> i64: llrint llround lrint lround;
    (x: f32) -> i64: llrintf llroundf lrintf lroundf;
    (x: f64) -> i32: ilogb;
    (x: f32) -> i32: ilogbf;
}

unsafe extern "C" {
    fn frexp(x: f64, exponent: *mut i32) -> f64;
    fn frexpf(x: f32, exponent: *mut i32) -> f32;
    fn modf(x: f64, whole: *mut f64) -> f64;
    fn modff(x: f32, whole: *mut f32) -> f32;
}

pub(super) fn model(name: &str) -> Option<Model> {
    Some(match name {
        "frexp" => |m, _, args| m.split(m.arguments(args), frexp),
        "frexpf" => |m, _, args| m.split(m.arguments(args), frexpf),
        "modf" => |m, _, args| m.split(m.arguments(args), modf),
        "modff" => |m, _, args| m.split(m.arguments(args), modff),
        _ => return plain(name),
    })
}
