//! What we only guess about CTRL. The interpreter asks here whenever a run depends on such a guess.

macro_rules! rules {
    ($($rule:ident $name:literal $guess:literal $other:literal $probe:literal)+) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Rule { $($rule),+ }

        impl Rule {
            pub const ALL: &[Self] = &[$(Self::$rule),+];
            const TEXTS: &[[&str; 4]] = &[$([$name, $guess, $other, $probe]),+];
        }
    };
}

// Each has its name, our guess, the other behaviour that the interpreter can follow if it knows one, and the body of a
// function whose result shows which holds.
rules! {
    Octal "octal" "a leading 0 makes a number octal" "it is decimal"
        "return 010;"
    UntypedResult "untyped-result" "a function without a type that returns nothing gives 0" ""
        "return untyped();"
    OtherReference "other-reference" "a & parameter binds a variable of another type, which keeps its type" ""
        "string s; setFive(s); return s;"
    OpenElements "open-elements" "an element of a dyn_anytype or a mapping takes the type of each new value" "it keeps its first type"
        r#"dyn_anytype a; a[1] = 1; a[1] = "2"; mapping m; m[1] = 1; m[1] = "2"; return makeDynMixed(a[1], m[1]);"#
    Ranking "ranking" "an int beside a uint counts as a uint" "the uint counts as an int"
        "int i = -1; uint u = 1; return i < u;"
    Overflow "overflow" "integers wrap around" ""
        "int i = 2147483647; return makeDynInt(i + 1, i * 2);"
    NegativeDivision "negative-division" "/ and % round towards 0" ""
        "int i = -7; return makeDynInt(i / 2, i % 2);"
    FloatToInt "float-to-int" "a float loses its fraction as an integer" "it is rounded"
        "int i = 2.75; int k = -2.75; return makeDynInt(i, k);"
    FloatText "float-text" "a float reads as all the digits that it needs" "it reads as at most 6"
        "return (string)1234.56789;"
    NumericPrefix "numeric-prefix" "a string that only starts with a number counts as that number" "it counts as 0"
        r#"return (int)"12ab";"#
    TextToBool "text-to-bool" "TRUE, true and numbers other than 0 are the strings that are true" "all but FALSE, false, 0 and the empty one are"
        r#"return makeDynBool((bool)"TRUE", (bool)"true", (bool)"2", (bool)"0", (bool)"FALSE", (bool)"x", (bool)"");"#
    TextAndNumber "text-and-number" "a string beside a number counts as a number, except for +" "the number counts as a string in a comparison"
        r#"string s = "10"; return makeDynBool(s < 9, 9 > s, s == 10.0, "x" == 0);"#
    TextIndex "text-index" "a character outside a string is 0, and one inside may be set" "one outside throws"
        r#"string s = "ab"; s[0] = 'c'; return s + (int)s[5];"#
    ScalarToList "scalar-to-list" "one value becomes a list of one, and the empty string an empty list" "the empty string becomes a list of one too"
        r#"dyn_string a = "x | y"; dyn_string b = ""; return makeDynInt(dynlen(a), dynlen(b));"#
    Impossible "impossible-conversion" "a conversion that is impossible gives the type's default" ""
        "mapping m; int i = 5; i = m; int k = 5; k = makeDynInt(7); return makeDynInt(i, k);"
    Gaps "gaps" "storing far past the end of a list fills the gap with defaults" ""
        "dyn_int a; a[3] = 1; return a;"
    ReferenceGrows "reference-grows" "passing a missing element to a & parameter adds it" "it throws"
        "dyn_int a; setFive(a[1]); return a;"
    AppendRow "append-row" "a list that is appended to a list of lists becomes one row" ""
        "dyn_dyn_int a; dynAppend(a, makeDynInt(1, 2)); return dynlen(a);"
    RemovePastEnd "remove-past-end" "dynRemove past the end gives -1 and changes nothing" ""
        "dyn_int a = makeDynInt(1); int r = dynRemove(a, 2); return makeDynInt(r, dynlen(a));"
    SplitEmpty "split-empty" "strsplit of the empty string gives no piece" "it gives one"
        r#"return dynlen(strsplit("", ","));"#
    SubstrRange "substr-range" "substr clips a length that is too long, and gives nothing before the start" ""
        r#"return substr("abc", 1, 9) + "," + substr("abc", -1, 2);"#
    EmptyNeedle "empty-needle" "strpos finds the empty string at once, and strreplace never" "strpos never finds it"
        r#"string s = "ab"; int n = strreplace(s, "", "x"); return s + n + strpos("ab", "");"#
    MissingKey "missing-key" "reading a missing key throws" "it gives an empty value"
        r#"mapping m; string s = m["k"]; return s;"#
    MappingOrder "mapping-order" "a mapping keeps the order of insertion; no generated test depends on that" ""
        r#"return mappingKeys(makeMapping("b", 1, "a", 2, "c", 3));"#
    Catching "catching" "catch takes the interpreter's own errors, such as a bad index" "they end the script"
        "dyn_int a; try { return a[1]; } catch { return getErrorCode(getLastException()); }"
    TimeText "time-text" "a time reads as YYYY.MM.DD hh:mm:ss.mmm, in UTC" ""
        "time t = 86400; return (string)t;"
    PointerAssignment "pointer-assignment" "assigning to a shared_ptr that is not null overwrites what it points to" "it points elsewhere"
        "shared_ptr<int> p = new int(1); shared_ptr<int> r = p; p = new int(2); int i = r; return i;"
    Virtual "virtual" "every method is virtual" ""
        "ProbeChild child; return child.ask();"
}

impl Rule {
    /// What the probes use.
    pub const HELPERS: &str = "untyped() { }
void setFive(int &i) { i = 5; }
class ProbeParent { public int kind() { return 1; } public int ask() { return kind(); } };
class ProbeChild : ProbeParent { public int kind() { return 2; } };
";

    pub fn name(self) -> &'static str {
        Self::TEXTS[self as usize][0]
    }

    pub fn guess(self) -> &'static str {
        Self::TEXTS[self as usize][1]
    }

    pub fn other(self) -> Option<&'static str> {
        Some(Self::TEXTS[self as usize][2]).filter(|it| !it.is_empty())
    }

    pub fn probe(self) -> &'static str {
        Self::TEXTS[self as usize][3]
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Rules(u64);

impl Rules {
    pub fn has(self, rule: Rule) -> bool {
        self.0 >> rule as u8 & 1 == 1
    }

    pub fn add(&mut self, rule: Rule) {
        self.0 |= 1 << rule as u8;
    }

    pub fn count(self) -> u32 {
        self.0.count_ones()
    }

    pub fn iter(self) -> impl Iterator<Item = Rule> {
        Rule::ALL.iter().copied().filter(move |&rule| self.has(rule))
    }
}

impl FromIterator<Rule> for Rules {
    fn from_iter<I: IntoIterator<Item = Rule>>(rules: I) -> Self {
        Self(rules.into_iter().fold(0, |all, rule| all | 1 << rule as u8))
    }
}
