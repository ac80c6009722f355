//! A program that makes a test's calls of a library, and writes their results and its buffers to descriptor 3.
//!
//! It is made for each test, so no compiler is needed and no code comes from the vendor.

mod file;
mod instructions;

use std::collections::BTreeMap;

use vouchsafe_binary::Machine;
use vouchsafe_run::{Argument, Bytes, Case, Expected, Returns};

use self::instructions::{Operand, Text};
use crate::{Objection, Shipped, object};

const MOST_ARGUMENTS: usize = 8;
const MOST_BYTES: usize = 32 << 20;

/// The program's data starts with a word for each result, and then has the buffers. That much is its report.
pub(crate) struct Driver {
    pub program: Vec<u8>,
    buffers: BTreeMap<String, (usize, usize)>,
    reported: usize,
}

struct Data<'a> {
    bytes: Vec<u8>,
    buffers: &'a BTreeMap<String, (usize, usize)>,
    /// The words that the loader fills with the address of a function.
    imports: Vec<(String, usize)>,
}

impl Data<'_> {
    fn add(&mut self, bytes: &[u8]) -> usize {
        let offset = self.bytes.len();
        self.bytes.extend(bytes);
        self.bytes.resize((self.bytes.len() + 1).next_multiple_of(16), 0);
        offset
    }

    fn import(&mut self, name: &str) -> usize {
        let offset = self.add(&[]);
        self.imports.push((name.to_owned(), offset));
        offset
    }

    /// That of `size` bytes inside a buffer.
    fn offset(&self, buffer: &str, offset: u32, size: usize) -> Result<usize, Objection> {
        let found = self.buffers.get(buffer).filter(|it| offset as usize + size <= it.1);
        found.map_or_else(
            || object("malformed", format!("it has no buffer {buffer:?} of that size")),
            |it| Ok(it.0 + offset as usize),
        )
    }

    fn operand(&mut self, argument: &Argument, calls_made: usize) -> Result<Operand, Objection> {
        Ok(match argument {
            Argument::Integer(number) => Operand::Word(self.add(&number.to_le_bytes())),
            Argument::Real { real } => Operand::Word(self.add(&real.to_le_bytes())),
            Argument::Float { float } => Operand::Word(self.add(&float.to_le_bytes())),
            Argument::Text { text } => Operand::Address(self.add(&text.0)),
            Argument::Address { buffer, offset } => Operand::Address(self.offset(buffer, *offset, 0)?),
            Argument::Load { load } => Operand::Word(self.offset(load, 0, 8)?),
            Argument::Result { result } if *result < calls_made => Operand::Word(8 * result),
            Argument::Result { .. } => return object("malformed", "a call is passed a result that there is not yet"),
        })
    }
}

impl Driver {
    pub fn new(machine: Machine, library: &Shipped, case: &Case) -> Result<Self, Objection> {
        let (mut buffers, mut reported) = (BTreeMap::new(), (8 * case.calls.len()).next_multiple_of(16));
        for (name, buffer) in &case.buffers {
            buffers.insert(name.clone(), (reported, buffer.bytes.0.len().max(buffer.size as usize)));
            reported = (reported + buffers[name].1 + 1).next_multiple_of(16);
        }
        if reported > MOST_BYTES || case.calls.len() > Case::MOST_CALLS {
            return object(
                "oversized",
                format!("it has more than {} calls, or more than 32 MiB of buffers", Case::MOST_CALLS),
            );
        }
        let (mut data, mut text) =
            (Data { bytes: vec![0; reported], buffers: &buffers, imports: Vec::new() }, Text::new(machine));
        case.buffers.iter().for_each(|(name, buffer)| {
            data.bytes[buffers[name].0..][..buffer.bytes.0.len()].copy_from_slice(&buffer.bytes.0)
        });
        for (index, call) in case.calls.iter().enumerate() {
            if !library.elf.exports.contains(&call.function) {
                return object("test-subject", format!("{} exports no function {:?}", library.name, call.function));
            }
            for store in &call.stores {
                let size = if store.size == 4 { 4 } else { 8 };
                text.store(data.operand(&store.value, index)?, data.offset(&store.buffer, store.offset, size)?, size);
            }
            let (reals, words): (Vec<_>, Vec<_>) =
                call.args.iter().partition(|it| matches!(it, Argument::Real { .. } | Argument::Float { .. }));
            if reals.len().max(words.len()) > MOST_ARGUMENTS || call.stores.iter().any(|it| ![4, 8].contains(&it.size))
            {
                return object(
                    "malformed",
                    format!("a call may have {MOST_ARGUMENTS} integers and pointers, and stores of 4 or 8 bytes"),
                );
            }
            let [reals, words] = [reals, words]
                .map(|all| all.into_iter().map(|it| data.operand(it, index)).collect::<Result<Vec<_>, _>>());
            text.call(data.import(&call.function), &words?, &reals?, 8 * index);
        }
        let [three, length, zero, spare] = [3, reported as u64, 0, 0].map(|it| data.add(&it.to_le_bytes()));
        text.call(
            data.import("write"),
            &[Operand::Word(three), Operand::Address(0), Operand::Word(length)],
            &[],
            spare,
        );
        text.call(data.import("exit"), &[Operand::Word(zero)], &[], spare);
        let program = file::assemble(machine, &library.name, text, &data.bytes, &data.imports);
        Ok(Self { program, buffers, reported })
    }

    /// Adds nothing if the program has not come to its end.
    pub fn add_report(&self, case: &Case, report: &[u8], seen: &mut Expected) {
        if report.len() != self.reported {
            return;
        }
        let result = |(returns, word): (Returns, i64)| match returns {
            Returns::Void => None,
            Returns::Int8 => Some((word as i8).into()),
            Returns::Int16 => Some((word as i16).into()),
            Returns::Int32 => Some((word as i32).into()),
            Returns::Uint8 => Some((word as u8).into()),
            Returns::Uint16 => Some((word as u16).into()),
            Returns::Uint32 => Some((word as u32).into()),
            Returns::Int64 => Some(word),
            Returns::Handle => Some((word != 0).into()),
        };
        seen.results = case
            .calls
            .iter()
            .map(|it| it.returns)
            .zip(report.as_chunks().0.iter().map(|it| i64::from_le_bytes(*it)))
            .map(result)
            .collect();
        seen.buffers = self
            .buffers
            .iter()
            .map(|(name, &(offset, size))| (name.clone(), Bytes(report[offset..][..size].to_vec())))
            .collect();
    }
}
