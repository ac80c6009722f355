//! Random C programs that end, read nothing uninitialised, and are undefined only in ways that the sanitizers see.

use fastrand::Rng;

use crate::expressions::{Generator, INTEGERS, REALS};
use crate::harness::{Build, Case, Tally};
use crate::{pick, pick_word, samples, seeds};

const PROGRAMS_IN_A_BUILD: usize = 50;
const CALLS_OF_A_PROGRAM: usize = 12;

/// The functions that every program has. They differ through its types.
const COMMON: &str = "
static u64 @fold(struct @record r) { return mix(mix(mix(mix(bits(r.real), r.m0), r.m1), r.m2), r.m3); }
static struct @record @changed(struct @record r, @element by) { r.m1 ^= by; r.real += by; return r; }
static @element @recurse(int n, @element seed) { return n ? @recurse(n - 1, seed ^ n) / 2 ^ seed : seed; }
static u64 @sum(const char *kinds, ...) {
  va_list list; u64 sum = 0;
  for (va_start(list, kinds); *kinds; kinds++)
    sum = mix(sum, *kinds == 'i' ? va_arg(list, int) : *kinds == 'l' ? va_arg(list, long)
      : *kinds == 'd' ? bits(va_arg(list, double)) : @fold(va_arg(list, struct @record)));
  va_end(list); return sum;
}
";

const ENTRY: &str = "
CASE(@run) {
  struct @record first = {.m0 = d, .m1 = e, .m2 = f, .m3 = g, .real = (int)h}, second = @s;
  @element shared[4] = {h, i, j};
  struct outcome out = {@f2(a, b, as_double(c), first, &second, shared)};
  u64 all[] = {@g0, @g1, bits(@real), @u.whole, @nest.tag, @fold(@s), @fold(@nest.inner[0]), @fold(@nest.inner[1]),
    @fold(first), @fold(second)};
  for (int k = 0; k < 10; k++) out.state = mix(out.state, all[k]);
  for (int k = 0; k < 4; k++) out.state = mix(mix(mix(mix(out.state, shared[k]), @array[k]), @grid[0][k]), @grid[1][k]);
  return out;
}";

impl Generator {
    fn program(&mut self) -> String {
        let declarations = self.declarations();
        let [a, b, result] = [(); 3].map(|()| self.integer_type());
        let real = pick(&mut self.rng, &REALS);
        let params = format!("{a} v0, {b} v1, {real} x, struct @record s, struct @record *ps, @element *p");
        let mut text = declarations + COMMON;
        for (index, result) in [result, result, "u64"].into_iter().enumerate() {
            self.helpers = index;
            text += &format!("static {result} @f{index}({params}) {{\n{}}}\n", self.body(2 + index));
        }
        text + ENTRY
    }

    fn member(&mut self, index: usize, is_packed: bool) -> String {
        let (ty, most): (_, u8) = pick(&mut self.rng, &[("int", 32), ("unsigned", 32), ("uint8_t", 8), ("long", 64)]);
        // Never more than 64 packed bits in a row: see `known_gaps`.
        let most = if is_packed { most.min(16) } else { most };
        if self.rng.bool() {
            format!("{ty} m{index} : {}; ", self.rng.u8(1..=most))
        } else {
            format!("{} m{index}; ", self.integer_type())
        }
    }

    fn declarations(&mut self) -> String {
        let is_packed = self.rng.u8(..4) == 0;
        let mut members = Vec::from_iter((0..4).map(|index| self.member(index, is_packed)));
        members.push(format!("{} real; ", pick(&mut self.rng, &REALS)));
        self.rng.shuffle(&mut members);
        let (members, packed) = (members.concat(), if is_packed { "__attribute__((packed))" } else { "" });
        // Bytes are written over these, which a `_Bool` would not survive.
        let [element, part, cell, entry] = [(); 4].map(|()| pick(&mut self.rng, &INTEGERS[1..]));
        let [g0, g1, tag] = [(); 3].map(|()| self.integer_type());
        let [k0, k1, k2, k3] = [(); 4].map(|()| self.constant());
        let (low, high) = (self.rng.u8(1..20), self.rng.u8(1..20));
        format!(
            "typedef {element} @element;
struct {packed} @record {{ {members}}};
union @pun {{ u64 whole; {part} part; short halves[4]; uint8_t bytes[4];
  struct {{ int low : {low}; unsigned high : {high}; }} fields; }};
static {g0} @g0 = {k0}; {g1} @g1; static double @real = 2.5;
static @element @array[4] = {{{k1}, {k2}}}, *@pointer = &@array[2]; {cell} @grid[2][4] = {{{{{k3}}}, {{1, {k0}}}}};
static const {entry} @table[8] = {{{k0}, {k1}, 0, {k2}, {k3}, 5}};
static struct @record @s = {{.m0 = {k1}, .m2 = {k3}, .real = -1.5}}; static union @pun @u = {{{k2}}};
static struct {{ {tag} tag; struct @record inner[2]; }} @nest = {{1, {{[1].m3 = {k0}}}}};"
        )
    }

    fn body(&mut self, length: usize) -> String {
        let ([v2, v3], real) = ([(); 2].map(|()| self.integer_type()), pick(&mut self.rng, &REALS));
        let (constant, statements) = (self.constant(), self.block(length, 2, false));
        format!(
            "{v2} v2 = s.m0; {v3} v3 = p[1]; {real} y = v1; @element local[4] = {{v0, {constant}, v1}};
union @pun u = {{v0}};
{statements}return mix(mix(mix(mix(v0, v1), mix(v2, v3)), mix(bits(x), bits(y))),
  mix(mix(u.whole, @fold(s)), mix(mix(local[0], local[1]), mix(local[2], local[3]))));\n"
        )
    }

    fn block(&mut self, most: usize, depth: u32, is_in_loop: bool) -> String {
        let length = self.rng.usize(most.div_ceil(2)..=most);
        (0..length).map(|_| self.statement(depth, is_in_loop) + "\n").collect()
    }

    fn statement(&mut self, depth: u32, is_in_loop: bool) -> String {
        let Some(below) = depth.checked_sub(1) else { return self.simple_statement() };
        self.labels += 1;
        let (n, condition, times) = (self.labels, self.condition(2), self.rng.u8(1..4));
        let mut block = |is_loop: bool| self.block(2, below, is_in_loop || is_loop);
        let (first, second, repeated) = (block(false), block(false), block(true));
        match self.rng.u8(..16) {
            0 | 1 => format!("if {condition} {{\n{first}}} else {{\n{second}}}"),
            2 => format!("for (int k{n} = 0; k{n} < {times}; k{n}++) {{\n{repeated}}}"),
            3 => format!("{{ int k{n} = {times}; do {{\n{repeated}}} while (k{n}-- && {condition}); }}"),
            4 => format!("if {condition} goto skip{n};\n{first}skip{n}:;"),
            5 => format!("{{ int k{n} = {times}; again{n}:;\n{first}if (k{n}-- && {condition}) goto again{n}; }}"),
            6 | 7 => {
                let (value, last) = (self.integer(1), self.simple_statement());
                let mut labels = ["case 0", "case 1: case -1", "case 2 ... 4", "default"];
                self.rng.shuffle(&mut labels);
                let arm = |(label, arm)| format!("{label}:; {arm}{}", pick(&mut self.rng, &["", "break;\n"]));
                let arms: String = labels.into_iter().zip([first, second, last]).map(arm).collect();
                format!("switch ({value} % 6) {{\n{arms}}}")
            }
            8 | 9 if is_in_loop => format!("if {condition} {};", pick_word(&mut self.rng, "break continue")),
            10 if depth == 1 => format!("if {condition} return {};", self.integer(2)),
            _ => self.simple_statement(),
        }
    }

    fn simple_statement(&mut self) -> String {
        let (place, value, dares) = (self.integer_place(2), self.integer(2), self.dares());
        let [to, from] = [(); 2].map(|()| pick_word(&mut self.rng, "local @array p"));
        let count = format!("({value} & 3) * sizeof *p");
        match self.rng.u8(..17) {
            0 | 1 if dares => format!("{place} {}= {value};", pick_word(&mut self.rng, "+ - * / %")),
            0 if self.rng.bool() => format!("{place} {}= {value};", pick_word(&mut self.rng, "& | ^")),
            0 | 1 => format!("{place} {}= (u64){value};", pick_word(&mut self.rng, "+ - *")),
            2 => format!("v3 = {place}{};", pick_word(&mut self.rng, "++ --")),
            3 | 4 => format!("{} {} {};", self.real_place(), pick_word(&mut self.rng, "= += *="), self.real(2)),
            5 => format!("{} = {};", self.record(), self.record()),
            6 => format!("{} = @changed({}, {value});", self.record(), self.record()),
            7 => format!("memset({to} + {}, v1, {count});", 1 + u8::from(dares)),
            8 => format!("memmove({to} + 1, {from} + {}, {count});", 2 * u8::from(dares)),
            9 => format!("memcpy(&u, {from}, {value} & 3);"),
            10 => format!("p = {to};"),
            11 => format!("for (@element *q = {to}, *end = q + 4; q < end; q += 2) *q ^= {value};"),
            12 => {
                // Never mixed signs: see `known_gaps`.
                let op = pick_word(&mut self.rng, "add sub mul");
                format!("v2 = __builtin_{op}_overflow((@element)v0, (@element){value}, p);")
            }
            13 => format!(
                "{{ @element any[({value} & 3) + {}]; any[0] = v0; v1 ^= *any + sizeof any; }}",
                u8::from(!dares)
            ),
            _ => format!("{place} = {};", self.integer(3)),
        }
    }
}

fn case(seed: u64) -> Case {
    let mut generator = Generator { rng: Rng::with_seed(seed), helpers: 0, labels: 0 };
    let source = format!("/* seed {seed} */\n{}", generator.program());
    let rng = &mut generator.rng;
    let call = |_| std::array::from_fn(|at| if at == 2 { samples::real(rng).to_bits() } else { samples::integer(rng) });
    Case { source, calls: (0..CALLS_OF_A_PROGRAM).map(call).collect() }
}

#[test]
fn random_programs_run_as_they_do_natively() {
    let mut tally = Tally::default();
    for batch in Vec::from_iter(seeds(100)).chunks(PROGRAMS_IN_A_BUILD) {
        tally.compare(&Vec::from_iter(batch.iter().copied().map(case)), Build::Sanitized, &[]);
    }
    tally.require_agreement(50);
    assert!(10 * tally.faults.values().sum::<usize>() >= tally.runs(), "too few runs were undefined");
    assert!(50 * tally.declined <= tally.runs(), "too many runs were declined");
    for kind in ["signed_overflow", "division_by_zero", "shift", "float_cast", "out_of_bounds"] {
        assert!(tally.faults.contains_key(kind), "no run ended in {kind}");
    }
}
