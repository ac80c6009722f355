//! Which functions run for real in a test, and which are stubbed.

use crate::{Function, Origin};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Treatment {
    /// The file or one of its headers defines it.
    Defined,
    /// A part of the C library that touches nothing but its arguments and `errno`: it runs for real.
    Library,
    /// It runs for real unless the test makes it fail.
    Allocator,
    /// The test says what it does. All that touches the system is here.
    Stub,
}

/// `int (unsigned probe, int infects)`, by which a source with mutants says that a run has come to one, and whether it
/// would make a difference there. It gives 1 if it would, and is switched on.
pub const SWITCH: &str = "__vs_switch";

const ALLOCATORS: &str = "malloc calloc realloc free strdup strndup aligned_alloc";

const LIBRARY: &str = "
    memcpy memmove mempcpy memset memcmp bcmp memchr memrchr bzero explicit_bzero bcopy
    strlen strnlen strcmp strncmp strcasecmp strncasecmp strcpy stpcpy strncpy strcat strncat
    strchr strrchr strstr strspn strcspn strpbrk strtok strtok_r strsep
    atoi atol atoll atof strtol strtoll strtoul strtoull strtoimax strtoumax strtod strtof
    sprintf snprintf vsprintf vsnprintf sscanf abs labs llabs qsort bsearch
    isalnum isalpha isascii isblank iscntrl isdigit isgraph islower isprint ispunct isspace isupper isxdigit
    tolower toupper htons htonl ntohs ntohl
    __ctype_b_loc __ctype_tolower_loc __ctype_toupper_loc __errno_location
    __assert_fail setjmp _setjmp __sigsetjmp alloca";

/// Each also has a `float` form that ends in `f`.
const MATH: &str = "
    acos acosh asin asinh atan atan2 atanh cbrt ceil copysign cos cosh erf erfc exp exp2 expm1 fabs fdim floor fma
    fmax fmin fmod frexp hypot ilogb ldexp llrint llround log log10 log1p log2 logb lrint lround modf nearbyint
    nextafter pow remainder rint round scalbn sin sinh sqrt tan tanh tgamma trunc";

fn lists(names: &str, name: &str) -> bool {
    names.split_ascii_whitespace().any(|listed| listed == name)
}

impl Function {
    /// The names of the library functions and allocators.
    pub fn real_names() -> impl Iterator<Item = String> {
        let floats = MATH.split_ascii_whitespace().map(|double| format!("{double}f"));
        [ALLOCATORS, LIBRARY, MATH].into_iter().flat_map(str::split_ascii_whitespace).map(str::to_owned).chain(floats)
    }

    pub fn treatment(&self) -> Treatment {
        let name = self.name.as_str();
        let is_math = lists(MATH, name) || name.strip_suffix('f').is_some_and(|double| lists(MATH, double));
        if self.body.is_some() {
            Treatment::Defined
        } else if lists(ALLOCATORS, name) {
            Treatment::Allocator
        } else if is_math
            || name == SWITCH
            || lists(LIBRARY, name)
            || (self.ty.is_none() && self.origin == Origin::System)
        {
            Treatment::Library
        } else {
            Treatment::Stub
        }
    }
}
