//! The objects of one run. Each byte has a tag that says where its value came from.

mod access;
mod bounds;
mod bulk;
mod draw;
mod typing;

use vouchsafe_ir::TypeId;
use vouchsafe_solve::{Value, address};

use crate::image::FIRST_DYNAMIC;
use crate::{Holder, ObjectId};

/// The most bytes on either side of its pointer that an input array may have.
pub(crate) const LARGEST_INPUT: i64 = 140_000;

/// A tag is one of these, or a term's number above the byte's place in it.
pub(crate) mod tag {
    pub const CONSTANT: u32 = 0;
    /// A part of a pointer that depends on no input.
    pub const POINTER: u32 = 1;
    pub const UNINITIALISED: u32 = 2;
    /// An input that has not been read. The byte holds its default.
    pub const UNDRAWN: u32 = 3;
    pub const FIRST_TERM: u32 = 8;
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Storage {
    #[default]
    Local,
    Heap,
    Global,
    /// A parameter or a stub's result.
    Value,
    /// What an input pointer points to. It grows as it is used.
    Pointee,
    /// Variable arguments or registers: each part has the type of its first use.
    Loose,
}

/// The type and the extent of an object.
#[derive(Clone, Copy, Debug, Default)]
pub struct Shape {
    pub storage: Storage,
    /// It is an array of these, with element 0 at `origin`.
    pub element: Option<TypeId>,
    pub origin: i64,
    pub start: i64,
    pub end: i64,
    /// The strictest alignment that a use relied on.
    pub align: u8,
    /// It was freed, or its function returned.
    pub is_dead: bool,
}

/// A range that a stub may have written.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Havoc {
    pub start: i64,
    pub end: i64,
    pub element: TypeId,
    pub holder: Holder,
    pub epoch: u32,
}

#[derive(Default)]
pub(crate) struct Object {
    pub id: ObjectId,
    pub shape: Shape,
    /// The type came from a use and not from a declaration.
    pub is_guessed: bool,
    pub has_draws: bool,
    /// The bytes from `shape.start` on, as far as they have been needed.
    pub bytes: Vec<u8>,
    pub tags: Vec<u32>,
    /// The tag of the bytes after those.
    pub fill: u32,
    /// How many bytes may be used without looking at `havocs`.
    pub plain: usize,
    pub havocs: Vec<Havoc>,
    /// For each byte, the epoch of the last havoc that it has been settled against.
    pub epochs: Vec<u32>,
}

#[derive(Default)]
pub(crate) struct Memory {
    /// The first `live` are this run's; the rest keep their buffers for later.
    pub objects: Vec<Object>,
    pub live: usize,
    /// For each object that is not dynamic, one more than its place in `objects`; 0 if this run has not touched it.
    places: Vec<u32>,
    /// The places of the locals of all frames.
    pub locals: Vec<usize>,
    pub epoch: u32,
}

impl Memory {
    pub fn clear(&mut self) {
        for object in &self.objects[..self.live] {
            if let Some(place) = self.places.get_mut(object.id as usize) {
                *place = 0;
            }
        }
        self.locals.clear();
        (self.live, self.epoch) = (0, 0);
    }

    #[inline]
    pub fn place(&self, id: ObjectId) -> Option<usize> {
        let place = match id.checked_sub(FIRST_DYNAMIC) {
            Some(dynamic) => dynamic as usize,
            None => (*self.places.get(id as usize)? as usize).wrapping_sub(1),
        };
        (place < self.live).then_some(place)
    }

    /// Adds an object with no bytes yet; without an id, a dynamic one.
    pub fn add(&mut self, id: Option<ObjectId>, shape: Shape, fill: u32) -> usize {
        let place = self.live;
        self.live += 1;
        if self.objects.len() < self.live {
            self.objects.push(Object::default());
        }
        if let Some(id) = id {
            if self.places.len() <= id as usize {
                self.places.resize(id as usize + 16, 0);
            }
            self.places[id as usize] = self.live as u32;
        }
        let object = &mut self.objects[place];
        object.bytes.clear();
        object.tags.clear();
        object.havocs.clear();
        object.epochs.clear();
        (object.id, object.shape, object.fill) = (id.unwrap_or(FIRST_DYNAMIC + place as u32), shape, fill);
        (object.is_guessed, object.has_draws, object.plain) = (false, false, 0);
        place
    }

    pub fn end_locals(&mut self, keep: usize) {
        self.locals.drain(keep..).for_each(|place| self.objects[place].kill());
    }
}

impl Object {
    pub fn address(&self) -> Value {
        address(self.id, 0).into()
    }

    pub fn kill(&mut self) {
        (self.shape.is_dead, self.plain) = (true, 0);
    }

    /// Whether a stub may have written a byte since the run last used it.
    pub fn is_havocked(&self, at: usize) -> bool {
        let (offset, epoch) = (self.shape.start + at as i64, self.epochs.get(at).copied().unwrap_or(0));
        self.havocs.iter().any(|havoc| (havoc.start..havoc.end).contains(&offset) && epoch < havoc.epoch)
    }

    /// Gives the bytes up to `end` their storage, and says how many that added.
    pub fn materialise(&mut self, end: i64) -> usize {
        let (had, whole) = (self.bytes.len(), (self.shape.end - self.shape.start) as usize);
        let length = ((end - self.shape.start) as usize).next_multiple_of(256).min(whole).max(had);
        self.bytes.resize(length, 0);
        self.tags.resize(length, self.fill);
        if self.havocs.is_empty() {
            self.plain = length;
        } else {
            self.epochs.resize(length, 0);
        }
        length - had
    }

    /// Moves the start down to `start`.
    pub fn extend_down(&mut self, start: i64) {
        let added = (self.shape.start - start) as usize;
        self.bytes.splice(..0, std::iter::repeat_n(0, added));
        self.tags.splice(..0, std::iter::repeat_n(self.fill, added));
        if !self.havocs.is_empty() {
            self.epochs.splice(..0, std::iter::repeat_n(0, added));
        }
        self.shape.start = start;
    }

    #[inline]
    pub fn word(&self, at: usize, size: usize) -> u64 {
        read_word(&self.bytes, at, size)
    }

    #[inline]
    pub fn put(&mut self, at: usize, size: usize, value: Value, constant_tag: u32) {
        let (first, step) = if value.is_constant() { (constant_tag, 0) } else { (value.term << 3, 1) };
        let mut put = |size: usize| {
            self.bytes[at..at + size].copy_from_slice(&value.word.to_le_bytes()[..size]);
            self.tags[at..at + size].iter_mut().zip(0..).for_each(|(tag, byte)| *tag = first + step * byte);
        };
        // With a constant size each of these is a few instructions.
        match size {
            1 => put(1),
            4 => put(4),
            8 => put(8),
            _ => put(size),
        }
    }
}

#[inline]
pub(crate) fn read_word(bytes: &[u8], at: usize, size: usize) -> u64 {
    match bytes[at..].first_chunk::<8>() {
        Some(&eight) => u64::from_le_bytes(eight) & vouchsafe_solve::mask(8 * size as u8),
        None => bytes[at..at + size].iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte)),
    }
}
