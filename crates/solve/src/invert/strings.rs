//! Works out the string that would give a wanted result, and pushes it back to the inputs.

use bstr::ByteSlice;

use super::{Inverter, Lean, Want};
use crate::{Op, StringOp, Term, Value, signed};

const LONGEST: usize = 300;

fn pieces<'a>(string: &'a [u8], delimiters: &'a [u8]) -> Vec<&'a [u8]> {
    string.split(|byte| delimiters.contains(byte)).collect()
}

/// A string that matches. `any` stands for each `*`.
fn instance(pattern: &[u8], any: &[u8]) -> Vec<u8> {
    let (mut string, mut rest) = (Vec::new(), pattern.iter().copied());
    while let Some(byte) = rest.next() {
        match byte {
            b'*' => string.extend(any),
            b'?' => string.push(b'1'),
            b'\\' => string.extend(rest.next()),
            b'[' => string.extend(Vec::from_iter(rest.by_ref().take_while(|&it| it != b']')).first()),
            _ => string.push(byte),
        }
    }
    string
}

impl Inverter<'_> {
    /// Turns an operator that gives a word.
    pub(super) fn of_strings(&mut self, op: StringOp, term: &Term, want: Want) -> bool {
        let (graph, word) = (self.graph, want.filled(term.word));
        let (operands, number) = (graph.list(term), signed(word, term.bits));
        let (subject, now) = (operands[0], graph.bytes(operands[0]));
        let other = operands.get(1).copied().unwrap_or_default();
        match op {
            StringOp::Equal if word == 1 => {
                self.either(|this| this.want_string(subject, graph.bytes(other)), |this| this.want_string(other, now))
                    || self.want_any([b"1", &b""[..]], |this, common| {
                        this.want_string(subject, common) && this.want_string(other, common)
                    })
            }
            StringOp::Equal => self.either(|this| this.change_string(subject), |this| this.change_string(other)),
            StringOp::Less => {
                let (low, high) = if word == 1 { (subject, other) } else { (other, subject) };
                self.want_string(high, &[graph.bytes(low), b"2"].concat()) || self.want_string(low, b"")
            }
            StringOp::Length => {
                usize::try_from(number).is_ok_and(|length| self.want_length(subject, length, want.lean))
            }
            StringOp::Find => self.want_found(operands, number, want.lean),
            StringOp::Pieces => {
                usize::try_from(number).is_ok_and(|count| self.want_pieces(subject, graph.bytes(other), count))
            }
            StringOp::Matches if word == 1 => {
                let any: &[u8] = if self.rng.bool() { b"Pump1" } else { graph.bytes(other) };
                self.want_any([any, b""], |this, any| this.want_string(other, &instance(now, any)))
                    || self.want_string(subject, b"*")
            }
            StringOp::Matches => {
                self.want_any([b"other", &b""[..]], |this, it| this.want_string(other, it))
                    || self.change_string(subject)
            }
            StringOp::CharAt => {
                let (mut string, at) = (now.to_vec(), (other.word as usize).min(LONGEST));
                string.resize(string.len().max(at + 1), b'a');
                string[at] = word as u8;
                self.want_string(subject, if word == 0 { &string[..at] } else { &string })
            }
            StringOp::ToInteger => self.want_string(subject, number.to_string().as_bytes()),
            StringOp::ToReal => {
                f64::from_bits(word).is_finite()
                    && self.want_string(subject, f64::from_bits(word).to_string().as_bytes())
            }
            StringOp::ToBool => {
                let spellings: [&[u8]; 2] = if word == 1 { [b"TRUE", b"1"] } else { [b"FALSE", b"0"] };
                self.want_any(spellings, |this, it| this.want_string(subject, it))
            }
            _ => false,
        }
    }

    fn want_any<T>(&mut self, candidates: impl IntoIterator<Item = T>, way: impl Fn(&mut Self, T) -> bool) -> bool {
        candidates.into_iter().any(|candidate| self.attempt(|this| way(this, candidate)))
    }

    fn want_length(&mut self, subject: Value, length: usize, lean: Lean) -> bool {
        let now = self.graph.bytes(subject);
        if length > LONGEST || (length == 1 && now.is_empty() && lean == Lean::Up && self.change_string(subject)) {
            return length <= LONGEST;
        }
        let filler = Vec::from_iter((b'a'..=b'z').cycle().take(length.saturating_sub(now.len())));
        let kept = length.min(now.len());
        let candidates = [[&now[..kept], &filler].concat(), [&filler, &now[now.len() - kept..]].concat()];
        self.want_any(candidates, |this, it| this.want_string(subject, &it))
    }

    fn want_found(&mut self, operands: &[Value], place: i64, lean: Lean) -> bool {
        let (subject, needle, start) = (operands[0], operands[1], operands[2].word as usize);
        let (now, sought) = (self.graph.bytes(subject), self.graph.bytes(needle));
        let without = if sought.is_empty() { now.to_vec() } else { now.replace(sought, "") };
        let Ok(place) = usize::try_from(place) else {
            return (without != now && self.want_string(subject, &without)) || self.want_string(needle, b"other");
        };
        let kept = if now.find(sought).is_some_and(|at| at >= start) { &without[..] } else { now };
        let (head, tail) = kept.split_at(place.min(kept.len()));
        let padding = b"a".repeat(place.min(LONGEST) - head.len().min(LONGEST));
        let mut candidates = vec![[head, &padding, sought, tail].concat(), [head, &padding, sought].concat()];
        if lean == Lean::Up {
            // A delimiter mostly has something on both sides.
            let stem: &[u8] = if now.is_empty() { b"Pump1" } else { now };
            let usual = match sought {
                b":" => [b"dist_1:", stem].concat(),
                b"." => [stem, b".value"].concat(),
                _ => [stem, sought, b"b"].concat(),
            };
            candidates.insert(usize::from(self.rng.u8(..4) == 0), usual);
            candidates.push([now, sought].concat());
        }
        self.want_any(candidates, |this, it| this.want_string(subject, &it))
            || (!tail.is_empty() && self.want_string(needle, tail))
    }

    fn want_pieces(&mut self, subject: Value, delimiters: &[u8], count: usize) -> bool {
        let (now, Some(delimiter)) = (self.graph.bytes(subject), delimiters.get(..1).filter(|_| count <= LONGEST / 4))
        else {
            return false;
        };
        let old = pieces(now, delimiters);
        let piece = |index: usize| match old.get(index) {
            Some(old) if !old.is_empty() || index + 1 < count => old.to_vec(),
            _ => vec![b'a' + (index % 26) as u8],
        };
        let mut candidates = vec![Vec::from_iter((0..count).map(piece)).join(delimiter)];
        candidates
            .extend(count.checked_sub(old.len()).map(|more| [&[b"a", delimiter].concat().repeat(more), now].concat()));
        self.want_any(candidates, |this, it| this.want_string(subject, &it))
    }

    /// Gives a string any other text.
    fn change_string(&mut self, value: Value) -> bool {
        let (graph, term) = (self.graph, self.graph.term(value));
        let (Op::String(op), Some(fuel)) = (term.op, self.fuel.checked_sub(1)) else { return false };
        self.fuel = fuel;
        match (op, graph.list(term)) {
            (StringOp::Input, &[var, unset]) => (self.rng.bool() && self.change_string(unset)) || self.change(var),
            (StringOp::Join, &[one, other]) => {
                self.either(|this| this.change_string(one), |this| this.change_string(other))
            }
            (StringOp::Unless, &[string, bit]) => self.change_string(string) || self.change(bit),
            (StringOp::Like, &[string]) => self.change_string(string),
            (StringOp::FromInteger | StringOp::FromBool | StringOp::FromChar, &[word]) => self.change(word),
            _ => {
                let now = graph.bytes(value);
                let others = [[now, b"1"].concat(), b"x".repeat(now.len()), now[..now.len() / 2].to_vec()];
                self.want_any(others, |this, other| other != now && this.want_string(value, &other))
            }
        }
    }

    fn want_string(&mut self, value: Value, wanted: &[u8]) -> bool {
        let (graph, term) = (self.graph, self.graph.term(value));
        let now = graph.bytes(value);
        let (Op::String(op), Some(fuel)) =
            (term.op, self.fuel.checked_sub(1).filter(|_| now != wanted && wanted.len() <= LONGEST))
        else {
            return now == wanted;
        };
        self.fuel = fuel;
        let number = || wanted.to_str().ok();
        self.attempt(|this| match (op, graph.list(term)) {
            (StringOp::Input, &[var, unset]) => {
                (!unset.is_constant() && this.rng.u8(..4) != 0 && this.want_string(unset, wanted))
                    || this.variables.word_for_string(wanted).is_some_and(|word| this.want(var, Want::exactly(word)))
            }
            (StringOp::Join, &[one, other]) => {
                let keeping = [
                    wanted.strip_suffix(graph.bytes(other)).map(<[u8]>::len),
                    wanted.starts_with(graph.bytes(one)).then(|| graph.bytes(one).len()),
                ];
                let any = (0..=wanted.len()).filter(|_| !one.is_constant() && !other.is_constant());
                let splits = keeping.into_iter().flatten().chain(any);
                this.want_any(splits, |this, at| {
                    this.want_string(other, &wanted[at..]) && this.want_string(one, &wanted[..at])
                })
            }
            (StringOp::Slice, &[whole, start, length]) => {
                let (mut head, start) = (graph.bytes(whole).to_vec(), start.word as usize);
                let keeps_tail = wanted.len() as u64 == length.word || !length.is_constant();
                let tail = head.get(start + now.len()..).filter(|_| keeps_tail).unwrap_or_default().to_vec();
                head.resize(start.min(LONGEST), b'a');
                (wanted.len() as u64 <= length.word || !length.is_constant())
                    && this.want_string(whole, &[&head, wanted, &tail].concat())
            }
            (StringOp::Piece, &[whole, delimiters, index]) => {
                let (all, delimiters, index) = (graph.bytes(whole), graph.bytes(delimiters), index.word as usize);
                let start: usize = pieces(all, delimiters).iter().take(index).map(|it| it.len() + 1).sum();
                // An empty piece at the end counts only before a delimiter.
                let tail = if wanted.is_empty() && start + now.len() == all.len() {
                    &delimiters[..1.min(delimiters.len())]
                } else {
                    &all[start + now.len()..]
                };
                wanted.find_byteset(delimiters).is_none()
                    && this.want_string(whole, &[&all[..start], wanted, tail].concat())
            }
            (StringOp::Like, &[string]) => this.want_string(string, wanted),
            (StringOp::Unless, &[string, bit]) => this.want_string(string, wanted) || this.change(bit),
            (StringOp::FromInteger, &[word]) => number()
                .and_then(|it| it.parse::<i64>().ok())
                .is_some_and(|it| this.want(word, Want::exactly(it as u64))),
            (StringOp::FromReal, &[word]) => number()
                .and_then(|it| it.parse::<f64>().ok())
                .is_some_and(|it| this.want(word, Want::exactly(it.to_bits()))),
            (StringOp::FromBool, &[bit]) => matches!(wanted, b"TRUE" | b"FALSE") && this.change(bit),
            (StringOp::FromChar, &[byte]) => wanted.len() == 1 && this.want(byte, Want::exactly(wanted[0].into())),
            _ => false,
        })
    }
}
