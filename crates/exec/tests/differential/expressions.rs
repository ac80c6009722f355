//! Random C expressions over the variables that `programs` declares.

use fastrand::Rng;

use crate::{pick, pick_word, samples};

pub const INTEGERS: [&str; 12] = [
    "_Bool",
    "char",
    "int8_t",
    "uint8_t",
    "short",
    "uint16_t",
    "int",
    "unsigned",
    "long",
    "u64",
    "long long",
    "unsigned long long",
];
pub const REALS: [&str; 2] = ["float", "double"];

pub struct Generator {
    pub rng: Rng,
    /// How many helper functions are defined so far.
    pub helpers: usize,
    pub labels: usize,
}

impl Generator {
    /// Whether to leave out the guard that keeps an operation defined.
    pub fn dares(&mut self) -> bool {
        self.rng.u8(..5) == 0
    }

    pub fn integer_type(&mut self) -> &'static str {
        pick(&mut self.rng, &INTEGERS)
    }

    pub fn constant(&mut self) -> String {
        let word = samples::integer(&mut self.rng);
        if self.rng.bool() { (word % 100).to_string() } else { format!("({}){word:#x}", self.integer_type()) }
    }

    /// Into four elements. It misses by one at most, because ASan sees only so far.
    pub fn index(&mut self, depth: u32) -> String {
        match self.integer(depth) {
            _ if self.rng.u8(..3) == 0 => self.rng.u8(..4).to_string(),
            index if self.dares() => format!("(int)((unsigned){index} % 5)"),
            index => format!("({index} & 3)"),
        }
    }

    pub fn record(&mut self) -> &'static str {
        pick_word(&mut self.rng, "s (*ps) @s @nest.inner[0] @nest.inner[v1&1]")
    }

    pub fn integer_place(&mut self, depth: u32) -> String {
        match self.rng.u8(..14) {
            0 if depth > 0 => format!("{}[{}]", pick_word(&mut self.rng, "local @array p"), self.index(depth - 1)),
            1 if depth > 0 => format!("(*(p + {}))", self.index(depth - 1)),
            2 if depth > 0 => format!("@grid[v0 & 1][{}]", self.index(depth - 1)),
            3 if depth > 0 => format!("{}.bytes[{}]", pick_word(&mut self.rng, "u @u"), self.index(depth - 1)),
            4 | 5 => format!("{}.m{}", self.record(), self.rng.u8(..4)),
            6 => pick_word(&mut self.rng, "u.whole u.part u.halves[1] u.fields.low u.fields.high @u.part").to_owned(),
            7 => pick_word(&mut self.rng, "@g0 @g1 @nest.tag (*@pointer)").to_owned(),
            _ => format!("v{}", self.rng.u8(..4)),
        }
    }

    pub fn real_place(&mut self) -> &'static str {
        pick_word(&mut self.rng, "x x y y @real s.real ps->real")
    }

    fn scalar(&mut self, depth: u32) -> String {
        if self.rng.u8(..4) == 0 { self.real(depth) } else { self.integer(depth) }
    }

    pub fn condition(&mut self, depth: u32) -> String {
        let below = depth.saturating_sub(1);
        match self.rng.u8(..7) {
            0 | 1 if depth > 0 => {
                format!("({} {} {})", self.condition(below), pick_word(&mut self.rng, "&& ||"), self.condition(below))
            }
            2 => format!("(!{})", self.scalar(below)),
            _ => format!("({} {} {})", self.scalar(below), self.comparison(), self.scalar(below)),
        }
    }

    fn comparison(&mut self) -> &'static str {
        pick_word(&mut self.rng, "< <= > >= == !=")
    }

    pub fn integer(&mut self, depth: u32) -> String {
        let Some(below) = depth.checked_sub(1) else { return self.integer_place(0) };
        // Never two constants: see `known_gaps`.
        let (a, ty) = (self.integer(below), self.integer_type());
        let b = if self.rng.u8(..3) == 0 { self.constant() } else { self.integer(below) };
        let (dares, unsigned) = (self.dares(), pick_word(&mut self.rng, "(unsigned) (u64)"));
        let mut op = |list| pick_word(&mut self.rng, list);
        let (sum, quotient, shift, bitwise) = (op("+ - *"), op("/ %"), op("<< >>"), op("& | ^"));
        match self.rng.u8(..21) {
            0 | 1 if dares => format!("({a} {sum} {b})"),
            18 => format!("(({}){a} {sum} {b})", pick_word(&mut self.rng, "int long")),
            0 => format!("((u64){a} {sum} {b})"),
            1 => format!("((short){a} {sum} (int8_t){b})"),
            2 if dares => format!("({a} {quotient} {b})"),
            2 => format!("({a} {quotient} ({b} | 1))"),
            3 if dares => format!("({a} {shift} ({b} % 70))"),
            3 => format!("({unsigned}{a} {shift} ({b} & 31))"),
            4 => format!("({a} >> ({b} & 31))"),
            5 => format!("({a} {bitwise} {b})"),
            6 => format!("({}{a})", pick_word(&mut self.rng, "- ~ + !")),
            7 | 8 => format!("(({ty}){a})"),
            9 => self.condition(below),
            10 => format!("({} ? {a} : {b})", self.condition(below)),
            11 if dares => format!("(({ty}){})", self.real(below)),
            11 => format!("(x > -1 && x < 127 ? ({ty})x : bits({}))", self.real(below)),
            12 if self.helpers > 0 => self.call(&a, &b, below),
            13 => format!("@table[{a} & 7]"),
            14 => format!("(p + ({a} & 3) {} &p[{b} & 3])", pick_word(&mut self.rng, "- < >= ==")),
            15 => {
                let name = pick_word(&mut self.rng, "popcount popcountl clz clzl ctz ctzl bswap16 bswap32 bswap64");
                format!("__builtin_{name}({a} | {})", u8::from(!dares))
            }
            16 => format!("@sum(\"idlr\", (int){a}, (double){}, (long){b}, {})", self.real(below), self.record()),
            17 => format!("@recurse({a} & 7, {b})"),
            _ => self.integer_place(depth),
        }
    }

    fn call(&mut self, a: &str, b: &str, depth: u32) -> String {
        let [one, other] = [(); 2].map(|()| self.rng.usize(..self.helpers));
        let callee = if one == other { format!("@f{one}") } else { format!("(v2 & 1 ? @f{one} : &@f{other})") };
        format!("{callee}({a}, {b}, {}, {}, &{}, p)", self.real(depth), self.record(), self.record())
    }

    pub fn real(&mut self, depth: u32) -> String {
        let Some(below) = depth.checked_sub(1) else { return self.real_place().to_owned() };
        let (a, op) = (self.real(below), pick_word(&mut self.rng, "+ - * /"));
        match self.rng.u8(..7) {
            0 | 1 => format!("({a} {op} {})", self.scalar(below)),
            2 => format!("({a} {op} {})", pick_word(&mut self.rng, "0.0 0.1 0.1f 3.0f 1e30f 1e300 4294967296.0")),
            3 | 4 => format!("(({}){})", pick(&mut self.rng, &REALS), self.scalar(below)),
            5 => format!("({}({a}))", pick_word(&mut self.rng, "- fabs floor truncf")),
            _ => format!("({} ? {a} : {})", self.condition(below), self.real(below)),
        }
    }
}
