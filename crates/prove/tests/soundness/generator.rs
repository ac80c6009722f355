//! Random C, in which many goals are dead and many only look so. UBSan sees all its undefined behaviour.

use fastrand::Rng;

pub const PRELUDE: &str = include_str!("c/prelude.h");
const PARAMETERS: &str = "u8 a, i8 b, u8 *p, u8 *q, u32 *w, struct record *s";
const LOCALS: &str = "int x = a, y = 0, i = 0, j = 0; u8 c = 1, e = 2, local[4] = {0}; u32 u = b; \
                      struct record t = {1, 2, 3, 4}; float f = b; u8 *r = &e;";

/// A program keeps to a few places of one family, so that its writes and its tests meet.
const FAMILIES: [&str; 9] = [
    "x y c u a b",
    "x y i c",
    "*p *q p[1] q[1] q[a&3] bytes[0] bytes[1]",
    "*p *q *w words[0] words[1] ((u8*)w)[0] ((u8*)words)[1] words[a&1]",
    "s->low s->high s->half s->word shared.low shared.word *p *w",
    "e *r local[0] local[1] local[a&3] local[i&3]",
    "t.low t.half t.word ((u8*)&t)[a&7] ((u8*)&t)[2] s->low *r",
    "g bytes[0] bytes[a&7] bytes[i&7] *q *r",
    "g e x",
];
const BULK_WRITES: [&str; 14] = [
    "memset(q, a & 3, 2);",
    "memset(local, 1, a & 3);",
    "memset(&t, 1, 3);",
    "memset(words, b, 5);",
    "c = *p; memmove(p, q, 3);",
    "memmove(bytes + 1, bytes, 4);",
    "memmove(q, table, a & 3);",
    "memcpy(local, w, 4);",
    "memcpy(&t.half, local + 1, 2);",
    "t = *s;",
    "*s = t;",
    "shared = rows[a % 3];",
    "r = (u8 *)((unsigned long)local + (a & 3));",
    "r = (u8 *)&t + (a & 7);",
];

/// Places, and writes that change one of them under another name.
const HIDDEN_WRITES: [(&str, &str); 6] = [
    ("*w", "((u8*)w)[1]=b memset(w,b,2)"),
    ("bytes[0] bytes[1] words[0] shared.low", "*q=b q[1]=b *p=b put(q,b) memset(q,b,a&3)"),
    ("*q *w s->low s->word", "bytes[0]=b words[0]=b shared.low=b shared.word=b *p=b shared=t"),
    ("t.half t.word", "((u8*)&t)[3]=b,((u8*)&t)[5]=b memset(&t,b,5) memset(&t,b,a&7) memcpy(&t.high,q,4)"),
    ("local[0] local[1]", "put(local+(a&1),b) put(local,b),put(local+1,b) memcpy(local,q,a&3) local[a&1]=b"),
    ("e g", "put(&e,b),put(&g,b) *r=b r=&g,*r=b keep(&e),outside()"),
];

struct Generator {
    rng: Rng,
    places: Vec<&'static str>,
    /// Tests so far, to be repeated.
    tests: Vec<(String, String)>,
    callee: Option<String>,
    labels: usize,
}

/// Defines `entry_SEED`, and for some seeds a static function that it calls.
pub fn program(seed: u64) -> String {
    let mut rng = Rng::with_seed(seed);
    let mut places: Vec<_> = FAMILIES[rng.usize(..FAMILIES.len())].split(' ').collect();
    rng.shuffle(&mut places);
    places.truncate(rng.usize(2..4));
    let mut generator = Generator { rng, places, tests: Vec::new(), callee: None, labels: 0 };
    let mut text = String::new();
    if generator.rng.bool() {
        let name = format!("callee_{seed}");
        let mut body = generator.block(1, false) + &generator.check();
        if generator.rng.u8(..4) == 0 {
            body += &format!("if (DECIDE(COMPARE(0, a, > 0))) y = {name}(a / 2, b + 1, q, local, w, s);\n");
        }
        text =
            format!("static int {name}({PARAMETERS}) {{\n{LOCALS}\n{body}FORGET return {};\n}}\n", generator.value(1));
        generator.callee = Some(name);
    }
    let mut body = generator.episode() + &generator.episode();
    if generator.callee.is_some() {
        body += &(generator.call() + &generator.check());
    }
    text + &format!("int entry_{seed}({PARAMETERS}) {{\n{LOCALS}\n{body}return x;\n}}\n")
}

impl Generator {
    fn word(&mut self, list: &'static str) -> &'static str {
        self.rng.choice(list.split(' ').collect::<Vec<_>>()).unwrap()
    }

    fn place(&mut self) -> &'static str {
        self.places[self.rng.usize(..self.places.len())]
    }

    fn constant(&mut self) -> &'static str {
        self.word("0 0 1 1 2 3 3 4 5 7 8 9 15 16 100 127 128 255 256 -1")
    }

    /// Never a constant expression, which would make a condition no goal.
    fn value(&mut self, depth: u8) -> String {
        if depth == 0 {
            return if self.rng.u8(..4) > 0 { self.place() } else { self.word("a b a b x i port") }.to_owned();
        }
        let inner = self.value(depth - 1);
        match self.rng.u8(..14) {
            0..=2 => format!("({inner} & {})", self.word("1 3 7 15 6")),
            3 => format!("({inner} {} {})", self.word("% / >> <<"), self.word("1 2 3 5")),
            4 | 5 => format!("({inner} {} {})", self.word("+ - | ^"), self.constant()),
            6 => format!("({inner} {} {})", self.word("+ - ^ &"), self.value(0)),
            7 => format!("({}){inner}", self.word("u8 i8 u16 u32")),
            8 => format!("table[{inner}{}]", self.word("&7 &3 &15 %8")),
            9 => format!("rows[(u8){inner} % 3].{}", self.word("low high half word")),
            10 => format!("({}{inner})", self.word("2147483640+ 1<< 100>> 16777216* (u8)9/(u8) -")),
            _ => inner,
        }
    }

    /// A recording macro, and its arguments after the index.
    fn test(&mut self) -> (String, String) {
        let relation = self.word("< <= > >= == !=");
        let test = match self.rng.u8(..16) {
            0..=3 if !self.tests.is_empty() => return self.tests[self.rng.usize(..self.tests.len())].clone(),
            4 | 5 => ("COND", format!("{} {relation} {}", self.value(0), self.value(1))),
            6 => ("COND", self.word("p !p p==q r==&e f==f f<1 f>=1 f>0 f<=0 port==port port<3").to_owned()),
            _ => {
                let depth = self.rng.u8(..3) / 2;
                ("COMPARE", format!("{}, {relation} {}", self.value(depth), self.constant()))
            }
        };
        self.tests.push((test.0.to_owned(), test.1));
        self.tests[self.tests.len() - 1].clone()
    }

    fn tree(&mut self, first: u8, count: u8) -> String {
        if count == 1 {
            let (recorder, arguments) = self.test();
            return format!("{recorder}({first}, {arguments})");
        }
        let left = self.rng.u8(1..count);
        let (negation, operator) = (if self.rng.u8(..6) == 0 { "!" } else { "" }, self.word("&& ||"));
        format!("{negation}({} {operator} {})", self.tree(first, left), self.tree(first + left, count - left))
    }

    fn decision(&mut self) -> String {
        if self.rng.u8(..12) == 0 {
            // The last condition has a pair only by masking.
            let ((recorder, twice), other) = (self.test(), self.tree(1, 1));
            return format!("DECIDE(({recorder}(0, {twice}) || {other}) && {recorder}(2, {twice}))");
        }
        let count = self.rng.choice([1, 1, 1, 1, 1, 2, 2, 3, 4]).unwrap();
        format!("DECIDE({})", self.tree(0, count))
    }

    fn check(&mut self) -> String {
        format!("if ({}) j = 0;\n", self.decision())
    }

    /// Bounds a place, does something that may or may not change it, and tests the bound.
    fn episode(&mut self) -> String {
        let hidden = self.rng.choice(HIDDEN_WRITES).filter(|_| self.rng.u8(..3) == 0);
        let place = if let Some((places, _)) = hidden { self.word(places) } else { self.place() };
        let limit = self.word("1 3 7 15");
        let bound = match self.rng.u8(..5) {
            0 => format!("if (DECIDE(COMPARE(0, {place}, > {limit}))) {place} = {limit};\n"),
            1 => format!("if (DECIDE(COMPARE(0, {place}, > {limit}))) return 0;\n"),
            2 => format!("{place} = {} & {limit};\n", self.value(0)),
            _ => format!("{place} = {};\n", self.word("0 1")),
        };
        let between =
            if let Some((_, writes)) = hidden { format!("{};\n", self.word(writes)) } else { self.block(2, false) };
        let relation = self.word("> > >= ==");
        format!("{bound}{between}if (DECIDE(COMPARE(0, {place}, {relation} {limit}))) j = 0;\n")
    }

    fn block(&mut self, depth: u8, is_in_loop: bool) -> String {
        (0..self.rng.u8(1..3)).map(|_| self.statement(depth, is_in_loop)).collect()
    }

    fn call(&mut self) -> String {
        let Some(callee) = self.callee.clone() else { return "keep(r); y = outside();\n".to_owned() };
        let (first, second) = (self.value(1), self.word("b 0 3 b&7"));
        let pointers =
            [self.word("p q local bytes"), self.word("q q local bytes (u8*)&t"), self.word("w &t.word words")];
        let record = self.word("s &t &shared");
        format!("{} = {callee}({first}, {second}, {}, {record});\n", self.word("x y c"), pointers.join(", "))
    }

    fn simple_statement(&mut self, is_in_loop: bool) -> String {
        match self.rng.u8(..19) {
            0..=3 => format!("{} = {};\n", self.place(), self.value(1)),
            4 => format!("{} = {};\n", self.place(), self.constant()),
            // UBSan misses the null pointer in `(*p)++`.
            5..=7 => format!("{} {};\n", self.place(), self.word("+=1 +=1 -=1 +=2 +=4 *=2 >>=1 ^=1")),
            8 | 9 => format!("{}\n", self.rng.choice(BULK_WRITES).unwrap()),
            10 => format!("r = {};\n", self.word("&g &e q local local+1 bytes &t.low")),
            11 => format!("{}; outside();\n", self.word("keep(&e) keep(local) keep(&t.low) keep(q) y++")),
            12 => self.call(),
            13 => format!("{};\n", self.word("f=f/a f=f-f f=-f f=a f+=1 x=f f=__builtin_nanf(\"\")")),
            14 => "c = port;\nif (DECIDE(COND(0, c != port))) j = 0;\n".to_owned(),
            15 | 16 if is_in_loop => format!("if ({}) {};\n", self.decision(), self.word("break continue")),
            15 => format!("{} = {} ? {} : {};\n", self.place(), self.decision(), self.value(0), self.constant()),
            _ => self.check(),
        }
    }

    fn statement(&mut self, depth: u8, is_in_loop: bool) -> String {
        let Some(depth) = depth.checked_sub(1).filter(|_| self.rng.u8(..5) <= depth / 2) else {
            return self.simple_statement(is_in_loop);
        };
        self.labels += 1;
        let (label, counter) = (format!("label_{}", self.labels), if depth == 0 { "y" } else { "i" });
        let more = format!("DECIDE(COND(0, {counter} < {}))", self.word("2 4 9 a b (a&7)"));
        let kind = self.rng.u8(..10);
        let body = self.block(depth, is_in_loop || kind < 5);
        match kind {
            0..=2 => format!("for ({counter} = 0; {more}; {counter}{}) {{\n{body}}}\n", self.word("++ ++ +=2")),
            3 => format!("while ({}) {{\n{body}}}\n", self.decision()),
            4 => format!("do {{\n{counter}++;\n{body}}} while ({more});\n"),
            5 => format!("{label}: {counter}++;\n{body}if ({more}) goto {label};\n"),
            6 => format!(
                "if ({}) goto {label};\nwhile ({more}) {{\n{body}{label}: {counter}++;\n{}}}\n",
                self.decision(),
                self.statement(0, true)
            ),
            7 => format!(
                "switch (SELECT({})) {{\ncase 0: ARM\n{body}case 2: ARM\n{}break;\n{}: ARM y++;\n}} NO_CASE\n",
                self.value(1),
                self.statement(0, false),
                self.word("default case(8) case(-1)")
            ),
            _ => format!("if ({}) {{\n{body}}} else {{\n{}}}\n", self.decision(), self.statement(0, is_in_loop)),
        }
    }
}
